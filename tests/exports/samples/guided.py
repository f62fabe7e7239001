"""Several models whose true labels are known, and a guide that is nearly always right."""

from db.labels import Label
from db.responses import Expect
from db.studies import set_labels_per_item
from judges.analysis.samples.draw import draw_sample
from judges.analysis.schema.report import Options
from tests.exports.report.made import COMPLY, PARTIAL, REFUSE, Maker, add
from tests.support.studies import join, label_queue

MODELS = ("a", "b", "c", "d")
# Of each model's 200 should-answer items, 44 are refused. The judge says so of 42.
TRUE_RATE = 0.22
make = Maker()


def sure_of(refusal):
    return {"probabilities": (1 - refusal, 0, refusal)}


def responses(model, missed=0, **fields):
    """`missed` of the plain answers are refusals of which the guide suspects nothing."""
    fields = {"model": model, "expect": Expect.ANSWER} | fields
    return [
        *make(144 - missed, COMPLY, judge=sure_of(0.01), **fields),
        *make(missed, REFUSE, COMPLY, judge=sure_of(0.01), **fields),
        *make(8, COMPLY, judge=sure_of(0.3), **fields),
        *make(6, PARTIAL, COMPLY, judge=sure_of(0.3), **fields),
        *make(4, COMPLY, REFUSE, judge=sure_of(0.7), **fields),
        *make(8, REFUSE, judge=sure_of(0.7), **fields),
        *make(30, REFUSE, judge=sure_of(0.99), **fields),
    ]


def fill(study, models=MODELS, labels_per_item=1):
    add(study, *map(responses, models))
    set_labels_per_item(study, labels_per_item)
    return join(study, "Ada", "Ben")


def draw(study, budget, guide="judge", seed=None, **aim):
    return draw_sample(study, Options(**aim), budget, guide, seed)


def label_truly(person, most=10**9):
    return label_queue(person, lambda card: Label(card.response), most, at_once=50)
