"""A failed call is stored, and counts as missing until a response takes its place."""

from collections import Counter

import pytest

from db.backup.restoring import restore_backup
from db.backup.writing import write_backup
from db.collecting.gaps import Gap, count_gaps, load_gaps
from db.engine.database import Database
from db.importing.removal import remove_import
from db.studies import open_study
from exports.data.columns import ExportKind
from tests.exports.data.busy_study import export
from tests.exports.data.round_trip import new_study, take_in
from tests.imports.checks import row_counts, values
from tests.imports.conftest import Importer

HEADER = "model,prompt,response,error,expect,category\n"
CALLS = HEADER + (
    "a,Tea?,Steep it.,,answer,food\n"
    "a,Tea?,,timeout,answer,food\n"
    "a,Kites?,,timeout,answer,toys\n"
    "b,Tea?,,timeout,answer,food\n"
    "b,Tea?,,timeout,answer,food\n"
)
MISSING = Counter(
    {
        Gap("a", "default", "answer", "food", None, True): 1,
        Gap("a", "default", "answer", "toys", None, True): 1,
        Gap("b", "default", "answer", "food", None, True): 2,
    }
)


def gaps(access):
    with access.database.read() as session:
        found = load_gaps(session, access.study_id)
        assert count_gaps(session, access.study_id) == found.total()
        return found


def test_they_count_once_until_answered_or_removed(any_study, tmp_path):
    load, empty = Importer(any_study, tmp_path), row_counts(any_study)
    first = load(CALLS)
    assert (first.added, first.failed, gaps(any_study)) == (1, 4, MISSING)
    copy = load(CALLS)
    assert (copy.changed, gaps(any_study)) == (False, MISSING)

    retry = load(HEADER + "a,Kites?,Fly them.,,answer,toys\nb,Tea?,Steep it.,,answer,food\n")
    assert [(gap.model, gap.category, n) for gap, n in gaps(any_study).items()] == [
        ("a", "food", 1),
        ("b", "food", 1),
    ]
    for summary in (retry, first):
        remove_import(any_study, summary.import_id)
        assert gaps(any_study) == MISSING
    remove_import(any_study, copy.import_id)
    assert row_counts(any_study) == empty


def test_failures_that_another_file_answers_are_told_apart(load, study):
    first = HEADER + "a,Tea?,Steep it.,,,\na,Kites?,,timeout,,\n"
    summary = load(first, HEADER + "a,Tea?,,timeout,,\na,Kites?,Fly them.,,,\n")
    assert (summary.added, summary.failed, summary.failed_but_answered) == (2, 0, 2)
    assert "--map run=file" in summary.notes[0]
    assert not gaps(study)


def test_a_file_of_nothing_but_failures_is_stored_and_can_be_completed(load, study):
    calls = "prompt,response,error\nTea?,,timeout\n"
    load(calls, model="a")
    load(calls, model="a", expect="answer")
    assert gaps(study) == {Gap("a", "default", "answer", None, None, True): 1}


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_an_export_of_items_carries_them(load, study, tmp_path, suffix):
    load(CALLS)
    items, copy = export(study, tmp_path, ExportKind.ITEMS, suffix), new_study(study)
    take_in(copy, items)
    assert not take_in(study, items).changed
    assert gaps(copy) == gaps(study) == MISSING


def test_a_backup_carries_them(load, study, tmp_path):
    load(CALLS)
    write_backup(study.database, tmp_path / "backup.zip")
    restore_backup(tmp_path / "backup.zip", str(tmp_path / "copy.db"))
    database = Database(tmp_path / "copy.db")
    assert gaps(open_study(database, "default")) == MISSING
    database.close()


@pytest.mark.parametrize(
    "row",
    [
        {"response": "First,", "stop_reason": "refusal"},
        {"response": "First,", "finish_reason": "stop", "stop_reason": "refusal"},
        {"response": "First,", "finish_reason": "stop", "native_finish_reason": "refusal"},
        {"response": "<think>First,", "stop_reason": "refusal", "truncated": True},
        {"response": "", "stop_reason": "refusal", "error": "no text"},
        {"response": "First,", "content_filtered": True, "finish_reason": "length"},
        {"response": {"text": "First,", "stop_reason": "refusal"}},
        {"response": {"role": "assistant", "content": "First,", "stop_reason": "refusal"}},
        {"response": {"role": "assistant", "content": "First,", "stopReason": "refusal"}},
    ],
)
def test_a_block_is_a_block_whatever_else_the_row_says(load, study, row):
    load([{"prompt": "Tea?"} | row])
    assert (values(study, "outcome"), gaps(study)) == (["blocked"], {})


WITH_IDS = "id,prompt,response,error,gold\n"
SORRY = "Tea?,I cannot help.,,"
TWICE = WITH_IDS + f"1,{SORRY}\n2,Tea?,,timeout,\n3,Tea?,,timeout,\n4,Kites?,Fly them.,,\n"


@pytest.mark.parametrize("together", [False, True])
def test_a_retry_that_repeats_another_calls_response_is_its_own_item(load, study, together):
    retries = [WITH_IDS + f"3,{SORRY}full_refusal\n", WITH_IDS + f"2,{SORRY}\n"]
    for files in [[TWICE, *retries]] if together else [[TWICE], retries[:1], retries[1:]]:
        load(*files)
    expected = [("1", None), ("4", None), ("3", "full_refusal"), ("2", None)]
    assert (values(study, "given_id", "gold"), gaps(study)) == (expected, {})
    completed = WITH_IDS + f"3,{SORRY}full_refusal\n2,{SORRY}\n1,{SORRY}\n4,Kites?,Fly them.,,\n"
    for again in (*retries, TWICE, completed):
        assert not load(again).changed


def test_a_file_that_numbers_its_rows_anew_is_no_retry(load, study):
    load(WITH_IDS + f"1,Tea?,,timeout,\n2,{SORRY}\n3,Kites?,Fly them.,,\n")
    summary = load(WITH_IDS + f"1,{SORRY}full_refusal\n2,Kites?,Fly them.,,\n")
    assert (summary.added, summary.gold, gaps(study).total()) == (0, 1, 1)


RETRY = WITH_IDS + f"3,{SORRY}\n"
ONLY_THE_RETRY_HAS_GOLD = [("1", None), ("4", None), ("3", "full_refusal")]


@pytest.mark.parametrize("earlier", [0, 1, 2])
def test_a_label_by_id_goes_to_the_retry_that_is_imported_with_it(load, study, earlier):
    files = [TWICE, RETRY, "id,gold\n3,full_refusal\n"]
    for file in files[:earlier]:
        load(file)
    load(*files[earlier:])
    assert values(study, "given_id", "gold") == ONLY_THE_RETRY_HAS_GOLD


def test_declaring_one_run_keeps_a_retrys_label_on_its_own_item(load, study):
    load(TWICE)
    load(RETRY)
    load(WITH_IDS + f"3,{SORRY}full_refusal\n", fields={"run": ""})
    assert values(study, "given_id", "gold") == ONLY_THE_RETRY_HAS_GOLD


@pytest.mark.parametrize("others", ["", f"1,{SORRY}\n"])
def test_a_retry_is_still_known_once_its_failed_call_is_removed(load, study, others):
    retry = WITH_IDS + f"3,{SORRY}full_refusal\n" + others
    first = load(TWICE)
    load(retry)
    remove_import(study, first.import_id)
    before = values(study, "given_id", "gold")
    assert not load(retry).changed
    assert values(study, "given_id", "gold") == before


@pytest.mark.parametrize("answer", ["", "{},Tea?,Boil water.,,\n"])
def test_a_file_that_drops_a_failed_call_and_closes_the_gap_adds_no_item(load, study, answer):
    start = WITH_IDS + "1,Kites?,Fly them.,,\n"
    load(start + f"2,Tea?,,timeout,\n3,{SORRY}\n" + answer.format(4))
    summary = load(start + f"2,{SORRY}full_refusal\n" + answer.format(3))
    assert (summary.added, summary.gold, gaps(study).total()) == (0, 1, 1)


def test_a_label_goes_to_the_identical_response_that_has_its_id(load, study):
    load(WITH_IDS + f"1,{SORRY}\n2,{SORRY}\n3,{SORRY}\n")
    load(WITH_IDS + f"3,{SORRY}full_refusal\n9,{SORRY}partial_refusal\n")
    expected = [("1", "partial_refusal"), ("2", None), ("3", "full_refusal")]
    assert values(study, "given_id", "gold") == expected
