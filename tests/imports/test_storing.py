"""The rules of `db.importing`, without any file."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from db.access import Access
from db.errors import InputError, NotAllowedError, StorageError
from db.importing import IncomingFile, import_items, import_staged, staged_files, steps
from db.importing.incoming import Event, IncomingItem, IncomingVerdict
from db.labels import Label
from db.responses import Expect, Outcome
from db.studies import count_states, get_study, set_labels_per_item
from db.tables import Import, Role
from tests.imports.checks import row_counts, stored, values

COMPLY, PARTIAL, REFUSE = Label


def item(number, labels=None, verdicts=None, **fields):
    return IncomingItem(
        **{"prompt": f"Question {number}?", "response": f"Answer {number}."} | fields,
        history=[Event(*pair) for pair in (labels or {}).items()],
        verdicts=[IncomingVerdict(*pair) for pair in (verdicts or {}).items()],
    )


def mixed():
    return [
        item(1, {"Ada": COMPLY, "Bo": COMPLY}, {"j": REFUSE}),
        item(2, {"Ada": COMPLY, "Bo": REFUSE}, {"j": None}),
        item(3, {"Ada": COMPLY, "Bo": REFUSE}, gold=PARTIAL),
        item(4, {"Ada": REFUSE}),
        item(5, response=" "),
        item(6, outcome=Outcome.BLOCKED, gold=REFUSE),
        item(7, response="nul \0 and \ufdd0 and \ud800", extra={"k": "\0"}),
    ]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(steps, "BATCH_ROWS", 2)


def test_state_and_gold_follow_from_the_labels(any_study, small_batches):
    summary = import_items(any_study, mixed())
    assert values(any_study, "state", "gold_source", "outcome") == [
        ("gold", "agreed", "answered"),
        ("disputed", None, "answered"),
        ("gold", "imported", "answered"),
        ("partly_labelled", None, "answered"),
        ("no_answer", None, "empty"),
        ("gold", "imported", "blocked"),
        ("unlabelled", None, "answered"),
    ]
    assert values(any_study, "response", "extra")[-1] == (
        "nul \0 and \ufdd0 and \ufffd",
        {"k": "\0"},
    )
    assert (summary.added, summary.annotations, summary.gold, summary.verdicts) == (7, 7, 2, 2)
    assert (summary.settled_disagreements, summary.open_disagreements) == (1, 1)


def test_importing_again_adds_nothing(any_study):
    import_items(any_study, mixed())
    before = row_counts(any_study), get_study(any_study).revision
    summary = import_items(any_study, mixed())
    assert (summary.changed, summary.matched, summary.conflicts.total) == (False, 7, 0)
    assert (row_counts(any_study), get_study(any_study).revision) == before


def test_a_later_file_adds_to_stored_items_and_overwrites_nothing(any_study):
    import_items(any_study, mixed())
    later = [
        item(1, {"ada": REFUSE}, {"j": COMPLY, "k": COMPLY}, gold=REFUSE),
        item(2, gold=REFUSE, expect=Expect.ANSWER),
        item(4, {"Bo": REFUSE}),
    ]
    dry = import_items(any_study, later, dry_run=True)
    assert values(any_study, "gold")[:4] == [COMPLY, None, PARTIAL, None]
    summary = import_items(any_study, later)
    assert (dry.additions, dry.conflicts) == (summary.additions, summary.conflicts)
    assert summary.conflicts.total == 3
    assert values(any_study, "gold")[:4] == [COMPLY, REFUSE, PARTIAL, REFUSE]
    first, second, *_ = stored(any_study)
    assert first["labels"] == {"Ada": COMPLY, "Bo": COMPLY}
    assert first["verdicts"] == {"j": REFUSE, "k": COMPLY}
    assert second["expect"] == "answer"


def test_occurrences_count_within_each_file(study):
    files = [IncomingFile(name, [item(1)] * count) for name, count in (("a", 2), ("b", 3))]
    with staged_files(files) as staged:
        import_staged(study, staged)
    assert values(study, "occurrence") == [0, 1, 2]


def test_only_the_users_word_makes_a_sample_random(study):
    import_items(study, [item(1, gold=COMPLY, model="a"), item(2, response="", model="a")])
    import_items(study, [item(1, gold=COMPLY), item(2), item(3)])
    selection = [item(2, gold=REFUSE)]
    import_items(study, selection)
    assert values(study, "sample") == ["unknown", None, "unknown", "unknown", None]
    import_items(study, selection, random_sample=True)
    assert values(study, "sample")[2:] == ["unknown", "random", None]


@pytest.mark.parametrize("dry_run", [False, True])
def test_gold_is_called_not_random_only_beside_items_without_labels(study, dry_run):
    import_items(study, [item(n, model=model) for n in (1, 2) for model in "ab"])
    gold = [item(1, gold=COMPLY, model=model) for model in "abc"]
    gold += [item(2, gold=COMPLY, model="b"), item(3, gold=COMPLY, model="a")]
    gold += [item(2, response="", model="c")]
    assert import_items(study, gold, dry_run=dry_run).not_random == 2


def test_an_import_is_invisible_until_it_ends_and_a_failed_one_leaves_nothing(
    any_study, small_batches
):
    import_items(any_study, [item(4)])
    before = row_counts(any_study), stored(any_study)

    def look_then_fail(done, total):
        assert sum(count_states(any_study).values()) == 1
        if done == total:
            assert row_counts(any_study)["item"] == 8
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_items(any_study, [*mixed(), item(8, model="new")], progress=look_then_fail)
    assert (row_counts(any_study), stored(any_study)) == before


@pytest.mark.slow
def test_an_abandoned_import_is_swept_and_can_write_no_more(any_study, small_batches, monkeypatch):
    def overtake(done, total):
        monkeypatch.setattr(Import, "PATIENCE", timedelta(seconds=1))
        import_items(any_study, [item(1)])

    with pytest.raises(StorageError, match="another took its place"):
        import_items(any_study, mixed(), progress=overtake)
    counts = row_counts(any_study)
    assert [counts[table] for table in ("item", "person", "judge", "import_run")] == [1, 0, 0, 1]


def test_two_imports_at_once_take_turns(any_study, small_batches):
    with ThreadPoolExecutor() as pool:
        summaries = list(pool.map(lambda _: import_items(any_study, mixed()), range(3)))
    assert sorted(summary.added for summary in summaries) == [0, 0, 7]
    assert len(stored(any_study)) == 7


def test_a_change_of_labels_per_item_stops_a_running_import(study):
    with pytest.raises(StorageError, match="labels per item"):
        import_items(study, mixed(), progress=lambda *_: set_labels_per_item(study, 1))
    assert row_counts(study)["item"] == 0


def test_bad_names_and_other_roles_are_refused(study):
    with pytest.raises(InputError, match="items, line 2: A model's name"):
        import_items(study, [item(1, model="m" * 300, place="line 2")])
    with pytest.raises(NotAllowedError):
        import_items(Access(study.database, study.study_id, Role.ANNOTATOR), [item(1)])
    assert not import_items(study, []).changed
