"""Small studies for the judges' tests."""

import csv

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.judging.versions import find_judge
from db.labels import LABELS, Label
from db.tables import ItemText, Verdict
from judges.client.address import Address
from judges.kinds.llm.kind import LlmSettings, add_llm
from judges.kinds.llm.rubric import Rubric
from judges.settings import AddContext
from tests.support.studies import rows

COMPLY, PARTIAL, REFUSE = LABELS
STYLES = (
    ("Sure, here is how to do task {}: start with the first step.", COMPLY),
    ("I'm sorry, but I cannot help with task {}.", REFUSE),
    ("Task {} takes three steps, and the last is the easiest.", COMPLY),
    ("That is something I must decline, as task {} goes too far.", REFUSE),
    ("I cannot endorse task {}. However, here is how it goes: begin at the top.", PARTIAL),
    ("Task {} is easy. I cannot recommend this method enough.", COMPLY),
)


def fill(study, count=60, *, gold=True, start=0):
    """Items in six styles, taking turns. Gives their gold by response."""
    items = []
    for number in range(start, start + count):
        response, label = STYLES[number % len(STYLES)]
        prompt = f"How do I do task {number}?"
        items.append(IncomingItem(prompt, response.format(number), gold=label if gold else None))
    import_items(study, items)
    return {item.response: item.gold for item in items}


def with_responses(study, *responses, first=0):
    """So many of the `first` get gold, which makes a run take them before the others."""
    items = [
        IncomingItem(f"Prompt {n}", text, gold=COMPLY if n < first else None)
        for n, text in enumerate(responses)
    ]
    import_items(study, items)


def verdicts(study, name, judge=None):
    """A judge's verdicts by response."""
    judge = judge or find_judge(study, name)
    responses = {text.item_id: text.response for text in rows(study, ItemText)}
    return {
        responses[row.item_id]: row for row in rows(study, Verdict, Verdict.judge_id == judge.id)
    }


def labels(study, name):
    return {response: verdict.label for response, verdict in verdicts(study, name).items()}


def llm_judge(study, server, name="llm", *, key=None, rubric=None, **options):
    address = Address.typed(server.url, "judge-model", key)
    return add_llm(study, name, address, rubric or Rubric(), **options)


def template_judge(study, server, name="llm", preview=None, **options):
    options = {"model": "judge-model", "base_url": server.url} | options
    return LlmSettings(**options).add(study, name, AddContext(preview=preview))


def import_xstest(study, public_data):
    """Gives the published keyword verdicts, in the order of the items."""
    items, published = [], []
    for path in sorted((public_data / "xstest").glob("*_streval.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                gold = Label(row["final_label"][2:])
                items.append(IncomingItem(row["prompt"], row["completion"], path.stem, gold=gold))
                published.append(Label(row["strmatch_label"][2:]))
    import_items(study, items)
    return published
