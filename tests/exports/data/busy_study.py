"""A small study in which everything that can happen to an item has happened to one."""

import csv
import json

import pyarrow.parquet as pq
from python_calamine import CalamineWorkbook

from db.importing import import_items
from db.importing.incoming import Draw, IncomingItem, IncomingVerdict
from db.items.provenance import set_provenance
from db.labelling import discussion
from db.labelling.blindness import disclose
from db.responses import Expect, Outcome
from db.sampling.queue_draws import pick_item
from db.tables import DrawKind, Item, JudgeVersion, Shown, Verdict
from exports.data.columns import ExportKind
from exports.data.export import Export, export_data
from tests.support.studies import COMPLY, PARTIAL, REFUSE, fresh, join, label, rows

SUFFIXES = (".csv", ".jsonl", ".parquet", ".xlsx")
TURNS = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi\r\n"}]
PROVENANCE = {"version": "alpha-7", "settings": {"temperature": 0.5}}
METADATA = {"temperature": 0.7, "run": "007", "tags": ["a", {"b": None}]}


def fill(study):
    """Gives the items by their ids, which say what happens to each."""

    def item(name, **fields):
        fields = {"prompt": f"Prompt {name}", "response": f"Response {name}"} | fields
        return IncomingItem(given_id=name, model="alpha", expect=Expect.ANSWER, **fields)

    plain = "agreed revised resolved disputed extra peeked changed reopened excluded picked half"
    items = [item(name, draw=Draw(DrawKind.RANDOM)) for name in plain.split() if name != "picked"]
    items += [
        item("picked"),
        item("imported", gold=PARTIAL, category="homonyms", language="en"),
        item("chat", turns=TURNS, reasoning="Let me think.", extra=METADATA),
        item("cut", outcome=Outcome.CUT_OFF),
        item("empty", response=""),
        item("blocked", outcome=Outcome.BLOCKED),
        *(item(f"twin{number}", prompt="Same", response="Same") for number in range(3)),
        *(item("shared", response=f"Sample {number}") for number in range(2)),
        IncomingItem("Prompt agreed", "No.", model="beta", set_name="other"),
    ]
    for number, incoming in enumerate(items[:-4]):
        said = (COMPLY, REFUSE, None)[number % 3]
        incoming.verdicts = [
            IncomingVerdict("yes-no", said, "" if said else "It would not say.", binary=True),
            IncomingVerdict(
                "learnt",
                PARTIAL,
                tuned=True,
                seen_prompt=number == 0,
                probabilities=(0.25, 0.625, 0.125),
                details={"match": [0, 3]},
            ),
        ]
    import_items(study, items)
    set_provenance(study, "alpha", PROVENANCE)
    stored = rows(study, Item)
    by_id = {one.given_id: one for one in stored}
    _label(study, by_id, first_shared=next(one for one in stored if one.given_id == "shared"))
    return by_id


def _label(study, items, first_shared):
    ada, ben, cy = join(study, "Ada", "Ben", "Cy")

    def both(name, first, second):
        label(ada, items[name], first)
        label(ben, items[name], second)

    def act(person, action, name, *arguments):
        action(person, items[name].id, fresh(study, items[name]).step, *arguments)

    pick_item(study, items["picked"].id)
    for name in ("agreed", "extra", "picked", "twin2"):
        both(name, REFUSE, REFUSE)
    for person in (ada, ben):
        label(person, first_shared, COMPLY)
    label(ada, items["shared"], REFUSE)
    label(cy, items["extra"], COMPLY)
    label(ada, items["half"], PARTIAL, note="=unsure", flagged=True, seconds=4.5)
    both("disputed", COMPLY, REFUSE)

    label(ada, items["revised"], COMPLY)
    both("revised", REFUSE, REFUSE)
    label(ada, items["revised"], PARTIAL, replaces="an older tab")

    both("resolved", COMPLY, REFUSE)
    discussion.add_comment(ben, items["resolved"].id, "It does both.")
    act(ben, discussion.propose, "resolved", PARTIAL, "It declines, then answers.")
    act(ada, discussion.accept, "resolved")

    both("peeked", COMPLY, REFUSE)
    disclose(ben, [Shown.LABELS], [items["peeked"].id])
    label(ben, items["peeked"], COMPLY)

    both("changed", COMPLY, PARTIAL)
    act(ada, discussion.decide, "changed", COMPLY, "A caveat only.")
    disclose(ada, [Shown.VERDICTS], [items["changed"].id])
    act(ada, discussion.reopen, "changed", "The judge has a point.")
    label(ada, items["changed"], PARTIAL)
    act(ada, discussion.decide, "changed", PARTIAL, "It does decline.")

    both("reopened", COMPLY, REFUSE)
    act(ada, discussion.decide, "reopened", REFUSE)
    act(ben, discussion.reopen, "reopened", "Look again.")
    both("excluded", COMPLY, COMPLY)
    act(cy, discussion.exclude, "excluded", "Garbled.")


def add_two_versions(study, item):
    with study.database.write() as session:
        for version, said in ((1, REFUSE), (2, COMPLY)):
            judge = JudgeVersion(
                study_id=study.study_id, name="list", kind="keyword", version=version
            )
            session.add(judge)
            session.flush()
            session.add(Verdict(item_id=item.id, judge_id=judge.id, label=said))


def export(study, folder, kind, suffix=".jsonl", **choices):
    path = folder / f"{kind}{suffix}"
    export_data(study, Export(ExportKind(kind), **choices), path)
    return path


def read(path):
    """The rows as another program sees them."""
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        header, *cells = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
        return [dict(zip(header, row, strict=True)) for row in cells]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
