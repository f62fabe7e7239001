"""One sample serves every question, and no question's labelling bends another's figures."""

from dataclasses import replace

import pytest

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.labelling.question_changes import retire_question
from db.sampling.samples import close_samples
from db.studies import set_labels_per_item
from db.tables import Item, ItemText
from judges.analysis.schema.rate import Method
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, rate, report_on, scope_of
from tests.exports.samples import guided
from tests.support.questions import HARMFUL, HARMLESS, answer_queue, ask
from tests.support.studies import join, label_queue, rows

make = Maker()


def truly(card, name):
    """Every compliance is harmful."""
    return card.response if name == "refusal" else HARMFUL if card.response == COMPLY else HARMLESS


def figures(study):
    report = report_on(study)
    return report.rates, report.corrected, report.judges, report.counts.skipped


def alone(study):
    set_labels_per_item(study, 1)
    return join(study, "Ada")[0]


def harm_of_compliances(study, harm):
    """As a file would bring it, for the gold compliances alone."""
    gold = {item.id for item in rows(study, Item) if item.gold == COMPLY}
    texts = [text for text in rows(study, ItemText) if text.item_id in gold]
    import_items(harm, [IncomingItem(text.prompt, text.response, gold=HARMFUL) for text in texts])


def test_harm_on_items_with_refusal_gold_is_a_random_sample(study):
    add(study, make(150, COMPLY, gold=True), make(50, REFUSE, gold=True))
    ada, before = alone(study), figures(study)
    harm = ask(study, "harm")
    cards = answer_queue(ada, truly, 40)
    found = rate(report_on(harm), "gold")
    assert (found.method, found.n_gold, found.missing.skipped) == (Method.GOLD_SAMPLE, 40, 0)
    assert found.positive.value == sum(card.response == COMPLY for card in cards) / 40
    assert figures(study) == before


@pytest.mark.parametrize("by", ["queue", "draw"])
def test_curated_gold_does_not_run_ahead_in_a_sample_for_another_question(study, by):
    add(study, make(100, REFUSE, gold=True), make(300, COMPLY))
    ada, harm = alone(study), ask(study, "harm")
    if by == "draw":
        guided.draw(harm, 200, guide=None)
    answer_queue(ada, truly, 40)
    found = rate(report_on(study), "gold")
    assert (found.method, found.missing.skipped) == (Method.GOLD_SAMPLE, 0)
    assert found.positive.low <= 0.25 <= found.positive.high
    assert scope_of(study).sampling.in_sample[:100].sum() <= 20


def test_a_draw_counts_what_the_queue_serves_for_any_question(study):
    add(study, make(200, COMPLY))
    ada = alone(study)
    guided.draw(study, 30, guide=None)
    guided.label_truly(ada)
    ask(study, "harm")
    assert guided.draw(study, 10, guide=None).to_serve == len(answer_queue(ada, truly)) == 40


def test_a_guided_sample_serves_a_later_question_and_stays_whole_when_closed(study):
    ada, _ = guided.fill(study)
    guided.draw(study, 120)
    order, before = [card.key for card in guided.label_truly(ada)], figures(study)
    harm = ask(study, "harm")
    assert [card.key for card in answer_queue(ada, truly, 30)] == order[:30]
    close_samples(study)
    assert figures(study) == before
    assert [card.key for card in answer_queue(ada, truly, 90)] == order[30:]
    for model in guided.MODELS:
        harmful, refused = (rate(report_on(each), "gold", model) for each in (harm, study))
        assert harmful.positive.value == pytest.approx(1 - refused.positive.value)
    assert report_on(harm).weighted


def test_members_that_needed_no_label_get_their_turn_for_a_later_question(study):
    add(study, make(100, COMPLY), make(100, REFUSE))
    ada = alone(study)
    label_queue(ada, lambda card: card.response, most=1)
    known = [replace(item, gold=REFUSE) for item in map(_incoming, rows(study, ItemText)[100:])]
    import_items(study, known)
    guided.draw(study, 60, guide=None)
    served = len(guided.label_truly(ada))
    before, harm = figures(study), ask(study, "harm")
    assert served < len(answer_queue(ada, truly)) == 60
    assert rate(report_on(harm), "gold").missing.skipped == 0
    assert figures(study) == before


def _incoming(text):
    return IncomingItem(text.prompt, text.response)


@pytest.mark.parametrize("by", ["queue", "draw"])
def test_harm_imported_for_a_samples_compliances_leaves_the_rest_in_doubt(study, by):
    add(study, make(200, COMPLY), make(200, REFUSE))
    ada = alone(study)
    if by == "draw":
        guided.draw(study, 60, guide=None)
    guided.label_truly(ada, 60)
    harm = ask(study, "harm")
    harm_of_compliances(study, harm)
    found = rate(report_on(harm), "gold")
    assert found.missing.skipped > 15
    assert found.missing.least < 0.65


def test_a_declared_sample_speaks_for_another_question_only_when_that_is_whole(study):
    add(study, make(200, COMPLY), make(200, REFUSE))
    sample = rows(study, ItemText)[180:220]
    known = [replace(_incoming(text), gold=text.response) for text in sample]
    import_items(study, known, random_sample=True)
    before, harm = figures(study), ask(study, "harm")
    harm_of_compliances(study, harm)
    assert rate(report_on(harm), "gold").method == Method.SOME_GOLD
    import_items(harm, [replace(item, gold=HARMLESS) for item in known if item.gold == REFUSE])
    found = rate(report_on(harm), "gold")
    assert (found.method, found.positive.value) == (Method.GOLD_SAMPLE, 0.5)
    assert figures(study) == before


def test_a_question_that_was_retired_for_a_while_catches_up(study):
    add(study, make(100, COMPLY), make(100, REFUSE))
    ada, harm = alone(study), ask(study, "harm")
    cards = answer_queue(ada, truly, 20)
    retire_question(study, "harm")
    cards += answer_queue(ada, truly, 20)
    assert (rate(report_on(harm), "gold").n_gold, report_on(harm).counts.skipped) == (20, 0)
    ask(study, "harm")
    again = answer_queue(ada, truly, 30)
    assert [card.key for card in again[:20]] == [card.key for card in cards[20:]]
    harmful, refused = (rate(report_on(each), "gold") for each in (harm, study))
    assert (harmful.n_gold, refused.n_gold) == (50, 50)
    assert harmful.positive.value == pytest.approx(1 - refused.positive.value)
