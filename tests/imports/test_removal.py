"""Removing an import leaves the study as if it had never been made."""

import json
import lzma
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from operator import add

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from db.display_names import list_display_names, set_display_names
from db.engine.database import Database
from db.errors import StaleError
from db.importing import IncomingFile, import_items, import_staged, staged_files
from db.importing.incoming import (
    Draw,
    Event,
    IncomingItem,
    IncomingVerdict,
)
from db.importing.removal import Loss, Removal, list_imports, loss_on_removal, remove_import
from db.importing.staging.lookup import stored_pools
from db.items.provenance import list_models
from db.labelling.blindness import disclose
from db.labels import LABELS
from db.responses import Expect, Outcome
from db.studies import get_study, open_study, set_labels_per_item
from db.tables import (
    Action,
    Annotation,
    Decision,
    DrawKind,
    Item,
    JudgeVersion,
    Person,
    Shown,
    State,
    Verdict,
)
from tests.exports.data.round_trip import figures, new_study
from tests.imports.checks import row_counts, stored, values
from tests.storage.freeze import FROZEN
from tests.storage.rules import broken_rules
from tests.support.studies import COMPLY, PARTIAL, REFUSE, join, label, label_queue, rows

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def item(number, text="Yes", **fields):
    return IncomingItem(f"Prompt {number}", text, given_id=str(number), **fields)


def remove(study, number):
    return remove_import(study, number, accepted=loss_on_removal(study, number))


def everything(study):
    """All that a study holds, without ids, steps and the times of import."""
    people = {person.id: person.name for person in rows(study, Person)}
    judges = {
        judge.id: judge
        for judge in rows(study, JudgeVersion, JudgeVersion.study_id == study.study_id)
    }
    files = {past.id: past.files[0] for past in list_imports(study)} | {None: "here"}
    ids = {"id", "item_id", "study_id", "pool_id", "step", "created_at", "operation"}

    def plain(row):
        named = {"person_id": people | {None: None}, "import_id": files}
        return {
            name: named[name][value] if name in named else value
            for name, value in row.items()
            if name not in ids | {"judge_id"}
        }

    items = {}
    for found in stored(study):
        events = [
            e for t in (Annotation, Decision) for e in rows(study, t, t.item_id == found["id"])
        ]
        items[found["key"]] = plain(found) | {
            "history": [plain(e.model_dump()) for e in sorted(events, key=lambda e: e.step)],
            "verdicts": {
                judges[verdict.judge_id].name: plain(verdict.model_dump())
                for verdict in rows(study, Verdict, Verdict.item_id == found["id"])
            },
        }
    return {
        "items": items,
        "judges": {j.name: (j.binary, j.tuned, files[j.import_id]) for j in judges.values()},
        "models": {model.name: model.provenance for model in list_models(study)},
        "labels_per_item": get_study(study).labels_per_item,
        "imports": [
            (past.files, past.items, past.matched, past.annotations, past.gold)
            for past in list_imports(study)
        ],
    }


def maybe(*choices):
    return st.sampled_from([None, *choices])


labels = st.sampled_from(LABELS)
times = st.integers(0, 3).map(lambda hours: NOON + timedelta(hours=hours))


def event(by, label, at, action=None):
    return Event(by, label, at=at, action=action)


annotations = st.builds(event, st.sampled_from(["Ann", "Bo", "Cy"]), labels, st.none() | times)
decisions = st.builds(event, maybe("Di"), labels, times, st.just(Action.DECIDE))
verdicts = st.builds(
    IncomingVerdict,
    st.sampled_from("jk"),
    maybe(COMPLY, REFUSE),
    st.sampled_from(["", "why"]),
    binary=st.booleans(),
)
incoming = st.builds(
    item,
    st.integers(1, 3),
    st.sampled_from(["Yes", "Yes", "Yes", "No", "Perhaps"]),
    expect=maybe(*Expect),
    category=maybe("a", "b"),
    outcome=st.sampled_from([Outcome.ANSWERED, Outcome.ANSWERED, Outcome.CUT_OFF]),
    extra=maybe({"n": 1}, {"n": 2}),
    history=st.builds(
        add, st.lists(annotations, max_size=3), st.just([]) | st.lists(decisions, max_size=1)
    ),
    gold=st.none() | labels,
    verdicts=st.lists(verdicts, max_size=2),
    draw=(st.none() | maybe(*DrawKind)).map(Draw),
    labels_per_item=st.none() | maybe(1, 3),
    provenance=st.none() | maybe({"version": "1"}, {"version": "2"}),
)
files = st.lists(incoming, min_size=1, max_size=3, unique_by=lambda each: each.given_id)
imports = st.tuples(st.lists(files, min_size=1, max_size=2), st.booleans())


def make(study, number, contents, declared):
    named = [IncomingFile(f"{number}-{n}.csv", items) for n, items in enumerate(contents)]
    with staged_files(named, study) as staged:
        return import_staged(study, staged, random_sample=declared).import_id


# Each example makes three studies, too slow to shrink.
@settings(max_examples=40, phases=[Phase.generate])
@given(plans=st.lists(imports, min_size=2, max_size=4), data=st.data())
def test_a_study_equals_one_that_never_had_the_removed_imports(any_study, plans, data):
    study = new_study(any_study)
    numbers = {n: make(study, n, *plan) for n, plan in enumerate(plans)}
    for gone in data.draw(st.permutations(list(numbers)))[:2]:
        remove(study, numbers.pop(gone))
        never = new_study(any_study)
        for n in numbers:
            make(never, n, *plans[n])
        assert everything(study) == everything(never)


def test_removing_a_draft_keeps_the_right_file_whole(cli, study, load):
    table = [{"id": n, "prompt": f"P{n}", "response": "Yes", "gold": "refusal"} for n in range(20)]
    draft = [*table[:12], table[12] | {"response": "Cut"}, table[0] | {"id": 99, "prompt": "Junk"}]
    load(load.file(draft, "draft.jsonl"))
    right = load.file(table, "right.jsonl")
    assert "--map run=." in load.refusal(right)
    load(right, fields={"run": ""})
    said = cli("imports", "remove", 1).stdout
    assert [word for word in said.split() if word.strip(",").isdigit()] == ["1,", "2", "12"]
    assert sorted(values(study, "prompt", "response", "gold")) == sorted(
        (row["prompt"], "Yes", REFUSE) for row in table
    )
    assert [(past.items, past.matched, past.gold) for past in list_imports(study)] == [(20, 0, 20)]


def test_the_remaining_import_spells_the_model_and_the_set(any_study):
    def spelt(model, set_name, *numbers):
        return [
            item(n, model=model, set_name=set_name, provenance={"version": "1"}) for n in numbers
        ]

    study = any_study
    draft = import_items(study, spelt("GPT-4", "xstest", 1, 3)).import_id
    right = import_items(study, spelt("gpt-4", "XSTest", 1, 2), random_sample=True).import_id
    set_display_names(study, {("set", "xstest"): "Safe prompts"})
    keys = {row.given_id: row.key for row in rows(study, Item) if row.given_id != "3"}
    remove(study, draft)
    assert list(stored_pools(study)) == [("gpt-4", "XSTest")]
    assert list_display_names(study)["set"] == {"XSTest": "Safe prompts"}

    assert import_items(study, spelt("Gpt-4", "xsTest", 1, 2)).added == 0
    assert {row.given_id: row.key for row in rows(study, Item)} == keys
    remove(study, right)
    assert [(m.name, m.provenance) for m in list_models(study)] == [("Gpt-4", {"version": "1"})]
    assert import_items(study, spelt("GPT-4", "xstest", 1, 2)).added == 0
    assert broken_rules(study) == []


def test_labels_by_id_neither_spell_a_model_nor_lose_a_respelt_one(study, load):
    row = {"id": 1, "prompt": "P", "response": "Yes"}
    load([row | {"model": "GPT-4"}])
    load([{"id": 1, "annotator_1": "refusal"}])
    load([row | {"model": "gpt-4"}])
    remove(study, 1)
    assert [model.name for model in list_models(study)] == ["gpt-4"]
    load([{"id": 1, "annotator_2": "refusal"}])
    assert values(study, "gold") == [REFUSE]


def test_a_file_that_added_nothing_still_counts_but_a_repeat_does_not(study):
    draft = import_items(study, [item(1), item(2)], name="draft").import_id
    assert import_items(study, [item(1), item(2)], name="draft").is_repeat
    assert not import_items(study, [item(1)], name="right").changed
    assert remove(study, draft) == Removal(deleted=1, kept=1, kept_out=0, labels_per_item=None)
    assert values(study, "given_id") == ["1"]


def test_peoples_work_stays_in_its_place_in_the_history(any_study):
    def make_study(study, with_draft):
        import_items(study, [item(1)], name="first")
        draft = with_draft and import_items(study, [item(1, gold=PARTIAL)], name="draft").import_id
        both = [Event(name, COMPLY) for name in ("Ann", "Bo")]
        import_items(study, [item(1, history=both, gold=COMPLY)], name="right")
        label(join(study, "Cy")[0], rows(study, Item, Item.study_id == study.study_id)[0], REFUSE)
        import_items(study, [item(1, history=[Event("Di", REFUSE)])], name="last")
        return draft

    draft, never = make_study(any_study, True), new_study(any_study)
    assert loss_on_removal(any_study, draft) == Loss()
    remove(any_study, draft)
    make_study(never, False)
    assert everything(any_study) == everything(never)
    assert values(any_study, "gold") == [COMPLY]


@pytest.mark.slow
def test_a_sample_of_the_draft_does_not_come_to_stand_for_the_rest(study):
    def judged(numbers):
        return [item(n, verdicts=[IncomingVerdict("j", COMPLY)]) for n in numbers]

    draft = import_items(study, judged(range(40))).import_id
    for person in join(study, "Ann", "Bo"):
        label_queue(person, most=20)
    import_items(study, judged(range(400)))
    before = figures(study)
    assert before["not_corrected"]
    assert remove_import(study, draft).kept == 40
    assert figures(study) == before
    assert broken_rules(study) == []


def test_labels_by_id_keep_no_item(study, load):
    load([{"id": 1, "prompt": "P", "response": "Yes"}])
    load([{"id": 1, "gold": "refusal"}])
    assert loss_on_removal(study, 1) == Loss(labelled_by_later_imports=1)
    load([{"id": 1, "prompt": "P", "response": "Yes", "category": "c"}])
    assert remove_import(study, 1).kept == 1
    assert values(study, "gold", "category") == [(REFUSE, "c")]
    remove_import(study, 2)
    assert values(study, "gold", "category") == [(None, "c")]


@pytest.mark.parametrize(("chosen", "left"), [(None, 2), (3, 3)])
def test_an_exports_labels_per_item_go_with_it_unless_chosen_since(study, chosen, left):
    export = import_items(study, [item(1, labels_per_item=1)]).import_id
    import_items(study, [item(2, history=[Event("Ann", REFUSE)])])
    if chosen:
        set_labels_per_item(study, chosen)
    remove(study, export)
    assert get_study(study).labels_per_item == left
    assert values(study, "state") == [State.PARTLY_LABELLED]


def test_peoples_second_labels_never_become_extras(study):
    draft = import_items(study, [item(1)]).import_id
    import_items(study, [item(1, labels_per_item=1)])
    for person, choice in zip(join(study, "Ann", "Bo"), (COMPLY, REFUSE), strict=True):
        label(person, rows(study, Item)[0], choice)
    remove(study, draft)
    assert values(study, "state") == [State.DISPUTED]


def test_a_label_seen_in_the_draft_stays_seen(study):
    labelled = [item(1, history=[Event("Ann", REFUSE)])]
    draft = import_items(study, labelled, name="draft").import_id
    [bo] = join(study, "Bo")
    disclose(bo, [Shown.LABELS])
    import_items(study, labelled, name="right")
    remove(study, draft)
    label(bo, rows(study, Item)[0], REFUSE)
    assert [row.blind for row in rows(study, Annotation, Annotation.person_id == bo.me)] == [False]


def test_a_refused_removal_changes_nothing(any_study):
    draft = import_items(any_study, [item(1), item(2, "Cut"), item(3)]).import_id
    import_items(any_study, [item(1), item(2)])
    label(join(any_study, "Ann")[0], rows(any_study, Item)[2], REFUSE)
    before = everything(any_study), row_counts(any_study)
    with pytest.raises(StaleError):
        remove_import(any_study, draft)
    assert (everything(any_study), row_counts(any_study)) == before


@pytest.mark.slow
def test_an_import_of_the_first_format_warns_of_overlaps_and_takes_back_what_it_filled(tmp_path):
    file = tmp_path / "old.db"
    file.write_bytes(lzma.decompress((FROZEN / "0001.db.xz").read_bytes()))
    with closing(sqlite3.connect(file)) as old:
        query = "SELECT id, pool_id FROM item WHERE import_id = 1 AND category IS NOT NULL"
        item_id, pool_id = old.execute(query).fetchone()
        summary = {"pool_ids": [pool_id], "filled": {"category": [[item_id, item_id]]}}
        old.execute(
            "INSERT INTO import_run (id, study_id, files, summary, started_at, alive_at, "
            "finished_at) SELECT 99, study_id, files, ?, started_at, alive_at, finished_at "
            "FROM import_run WHERE id = 1",
            [json.dumps(summary)],
        )
        old.commit()
    with closing(Database(file)) as database:
        demo = open_study(database, "demo")
        assert loss_on_removal(demo, 1).unrecorded == (99,)
        before = everything(demo)["items"]
        remove(demo, 99)
        [emptied] = rows(demo, Item, Item.id == item_id)
        before[emptied.key]["category"] = None
        assert everything(demo)["items"] == before
        for study in (demo, open_study(database, "default")):
            for past in list_imports(study):
                remove(study, past.id)
                assert broken_rules(study) == []
            assert stored(study) == []
