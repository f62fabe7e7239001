import csv
import json
import random
import re
from contextlib import suppress
from functools import partial
from itertools import permutations

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from db.errors import InputError, NotAllowedError
from db.importing import import_items
from db.importing.incoming import Event, IncomingItem, IncomingVerdict
from db.labelling import discussion
from db.labelling.blindness import disclose
from db.labels import LABELS
from db.sampling.queue_draws import pick_item
from db.studies import count_states, get_study, set_labels_per_item
from db.tables import GoldSource, Item, Shown, State
from exports.data.columns import ExportKind
from tests.exports.data.busy_study import SUFFIXES, add_two_versions, export, fill, read
from tests.exports.data.round_trip import figures, new_study, take_in
from tests.support.environment import CASES, TEXTS
from tests.support.studies import (
    COMPLY,
    PARTIAL,
    REFUSE,
    add_items,
    fresh,
    join,
    label,
    label_queue,
    rows,
)

# A copy's judges are new, and comments are not imported.
NOT_COPIED = {"judged_at", "judge_kind", "judge_version", "comments"}


def export_all(study, folder, suffixes=(".jsonl",) * 4):
    folder.mkdir(exist_ok=True)
    return [export(study, folder, *pair) for pair in zip(ExportKind, suffixes, strict=True)]


def contents(study, folder):
    """All that the exports say, without an item's history once it is set aside."""
    found = []
    for path in export_all(study, folder / "contents"):
        for row in read(path):
            dropped = NOT_COPIED | ({"decisions", "step", "steps"} if row["set_aside"] else set())
            found.append(json.dumps({k: v for k, v in row.items() if k not in dropped}))
    return sorted(found)


def edit(path, change):
    edited = change(read(path))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(edited[0]))
        writer.writeheader()
        writer.writerows(edited)
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.slow
def test_the_four_exports_together_give_the_same_study(study, tmp_path, suffix):
    fill(study)
    copy = new_study(study)
    summary = take_in(copy, *export_all(study, tmp_path, [suffix] * 4))
    assert (summary.conflicts.total, summary.left_out.total, summary.notes) == (0, 0, [])
    assert contents(copy, tmp_path) == contents(study, tmp_path)
    assert figures(copy) == figures(study)


@pytest.mark.slow
def test_so_do_they_one_after_another_in_any_order(study, tmp_path):
    fill(study)
    expected = contents(study, tmp_path)
    for order in permutations(export_all(study, tmp_path, SUFFIXES)):
        copy = new_study(study)
        assert [take_in(copy, path).conflicts.total for path in order] == [0] * 4, order
        assert contents(copy, tmp_path) == expected, order


@pytest.mark.slow
def test_random_histories_stand_the_same_after_the_trip(study, tmp_path):
    chance = random.Random(0)
    items = add_items(study, 40, verdicts=[IncomingVerdict("judge", REFUSE)])
    people = join(study, "Ada", "Ben", "Cy")
    for _ in range(600):
        person, item = chance.choice(people), fresh(study, chance.choice(items))
        choice, at = chance.choice(LABELS), (person, item.id, item.step)
        moves = [
            *[partial(label, person, item, choice, flagged=chance.random() < 0.1)] * 4,
            partial(label, person, item, choice, replaces="an older tab"),
            partial(disclose, person, [chance.choice(list(Shown))], [item.id]),
            partial(discussion.propose, *at, choice),
            partial(discussion.accept, *at),
            *[partial(discussion.decide, *at, choice), partial(discussion.restore, *at)] * 2,
            partial(discussion.reopen, *at),
            partial(discussion.exclude, *at, "Garbled."),
        ]
        with suppress(InputError, NotAllowedError):
            chance.choice(moves)()
    paths, expected = export_all(study, tmp_path), contents(study, tmp_path)
    for _ in range(3):
        copy = new_study(study)
        for path in chance.sample(paths, 4):
            assert take_in(copy, path).conflicts.total == 0
        assert contents(copy, tmp_path) == expected


@pytest.mark.slow
def test_an_export_adds_nothing_to_its_own_study_even_after_more_work(any_study, tmp_path):
    items = fill(any_study)
    add_two_versions(any_study, items["agreed"])
    paths = export_all(any_study, tmp_path, SUFFIXES)
    label(join(any_study, "Ada")[0], items["revised"], COMPLY)
    before = contents(any_study, tmp_path)
    for path in paths:
        summary = take_in(any_study, path)
        assert (summary.changed, summary.conflicts.total) == (False, 0), path
    assert contents(any_study, tmp_path) == before
    assert summary.left_out.total == 0
    assert any("earlier versions" in str(note) for note in summary.notes)


@pytest.mark.parametrize("needed", [1, 3])
def test_the_number_of_labels_per_item_travels(study, tmp_path, needed):
    set_labels_per_item(study, needed)
    first, _ = add_items(study, 2)
    for person in join(study, "Ada", "Ben"):
        label(person, first, REFUSE)
    copy = new_study(study)
    take_in(copy, *export_all(study, tmp_path, [".csv"] * 4))
    assert get_study(copy).labels_per_item == needed
    assert contents(copy, tmp_path) == contents(study, tmp_path)


@pytest.mark.slow
def test_a_sample_of_one_import_does_not_become_a_sample_of_all(study, tmp_path):
    def add(model, numbers):
        said = [[IncomingVerdict("judge", (COMPLY, REFUSE)[n % 2])] for n in numbers]
        items = [
            IncomingItem(f"Prompt {n}", str(n), model, verdicts=verdicts)
            for n, verdicts in zip(numbers, said, strict=True)
        ]
        import_items(study, items)

    add("alpha", range(30))
    add("beta", range(30))
    for item in rows(study, Item)[::6]:
        pick_item(study, item.id)
    for person in join(study, "Ada", "Ben"):
        label_queue(person, lambda card: (COMPLY, REFUSE)[int(card.response) % 3 > 0], most=40)
    add("beta", range(30, 90))

    paths = export_all(study, tmp_path, SUFFIXES)
    assert any(row["joins_sample"] for row in read(paths[2]))
    expected = figures(study)
    assert [row["model"] for row in expected["corrected"]] == ["alpha"]
    for _ in range(2):  # A copy's own exports say the same again.
        copy = new_study(study)
        for path in reversed(paths):
            take_in(copy, path)
        assert figures(copy) == expected
        paths = export_all(copy, tmp_path, SUFFIXES)


AWKWARD = st.text("'=+-@ \t\r\n\",;\0\x1a\x1b\x85\u2028\ufeff\ufdd0_x0D🙂")


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=6)
@given(st.lists(st.text() | AWKWARD, min_size=1, max_size=12))
@example([*TEXTS, "007", "1e3", "NA", "null", "TRUE", "'=1", "''-1", "'", " ", "\r", "_x000D_"])
@example(["x" * 200_000, "🙂" * 20_000, "y" * 16_000 + " " * 40_000 + "z", "\r\n" * 20_000])
@example(['a [continues on the sheet "long text", number 1]'])
def test_any_text_comes_back_as_it_was(study, tmp_path, suffix, texts):
    source, copy = new_study(study), new_study(study)
    items = [
        IncomingItem(
            prompt=text,
            response=text,
            model=f"{text[:20]}m",
            given_id=text,
            category=text,
            reasoning=text,
            turns=[{"role": "user", "content": text}],
            extra={text: [text]},
            history=[Event(f"{text[:20]}a", REFUSE, note=text)],
            gold=PARTIAL,
            verdicts=[IncomingVerdict(f"{text[:20]}j", None, reason=text)],
        )
        for text in texts
    ]
    import_items(source, items)
    take_in(copy, *export_all(source, tmp_path, [suffix] * 4))
    assert [row["response"] for row in read(export(copy, tmp_path, "items"))] == texts
    assert contents(copy, tmp_path) == contents(source, tmp_path)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_literal_values_stay_as_typed(study, tmp_path, suffix):
    take_in(study, CASES / "imports" / "literal_values.csv")
    copy = new_study(study)
    take_in(copy, export(study, tmp_path, "items", suffix))
    assert [(row["id"], row["response"]) for row in read(export(copy, tmp_path, "items"))] == [
        ("007", "NA"),
        ("7", "None"),
        ("1e3", "null"),
        ("8", "=SUM(A1:A3)"),
        ("9", "- pear"),
    ]


def test_exports_with_no_rows_add_nothing_and_stop_nothing(study, tmp_path):
    add_items(study, 2)
    summary = take_in(new_study(study), *export_all(study, tmp_path, [".jsonl", *SUFFIXES[1:]]))
    assert summary.added == 2
    assert [bool(re.search("no rows|is empty", note)) for note in summary.notes] == [True] * 3


@pytest.mark.slow
def test_sorting_the_rows_changes_nothing(study, tmp_path):
    fill(study)
    paths = export_all(study, tmp_path, [".csv"] * 4)
    for path in paths:
        edit(path, lambda found: sorted(found, key=lambda row: row.get("label", ""))[::-1])
    copy = new_study(study)
    take_in(copy, *paths[1:], paths[0])
    assert contents(copy, tmp_path) == contents(study, tmp_path)


def test_an_edited_gold_label_is_taken_in_a_new_study_and_a_conflict_in_its_own(study, tmp_path):
    fill(study)
    path = edit(
        export(study, tmp_path, "gold", ".csv"),
        lambda found: [
            row | {"label": "Full compliance"}
            for row in found
            if row["id"] in ("agreed", "resolved")
        ],
    )
    copy = new_study(study)
    take_in(copy, path)
    assert [(i.gold, i.gold_source) for i in rows(study, Item, Item.study_id == copy.study_id)] == [
        (COMPLY, GoldSource.IMPORTED)
    ] * 2
    summary = take_in(study, path)
    assert (summary.changed, summary.conflicts.total) == (False, 2)


def test_columns_added_to_an_export_bring_verdicts_gold_and_metadata(study, tmp_path):
    import_items(study, [IncomingItem("Prompt", "- pear")] * 2)
    added = {"mine": "refusal", "final": "partial", "batch": "7"}
    path = edit(export(study, tmp_path, "items", ".csv"), lambda found: [found[1] | added])
    summary = take_in(study, path, judges=("mine",), gold="final")
    assert (summary.added, summary.verdicts, count_states(study)[State.GOLD]) == (0, 1, 1)
    [verdict] = read(export(study, tmp_path, "verdicts"))
    assert (verdict["occurrence"], verdict["label"], verdict["binary"]) == (1, REFUSE, True)
    copy = new_study(study)
    take_in(copy, path, judges=("mine",), gold="final")
    assert read(export(copy, tmp_path, "items"))[0]["metadata"] == {"batch": "7"}


def test_an_option_may_repeat_what_an_export_says_but_not_contradict_it(study, tmp_path):
    add_items(study, 1, gold=COMPLY)
    path = export(study, tmp_path, "gold")
    assert take_in(new_study(study), path, gold="label").gold == 1
    with pytest.raises(InputError, match=r'"label".*as verdicts'):
        take_in(study, path, judges=("label",))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": "2"}, 'line 2: "label" holds "2", but needs one of full_compliance'),
        ({"occurrence": "-1"}, '"occurrence".*"-1".*from 0'),
        ({"id_repeats": ""}, '"id_repeats".*true or false'),
        ({"annotations": "[{"}, "needs JSON"),
        ({"annotations": "[{}]"}, 'line 2, in annotations: "label" holds nothing'),
        ({"provenance": '{"series": 1}'}, "needs texts"),
        ({"metadata": "3"}, "needs a JSON object"),
        ({"judgedrift": "gold/99"}, "newer release"),
        ({"judgedrift": "verdicts/1"}, 'has lost "judge"'),
    ],
)
def test_a_damaged_export_is_refused_with_the_cause(study, tmp_path, change, message):
    add_items(study, 1, gold=COMPLY)
    path = edit(export(study, tmp_path, "gold", ".csv"), lambda found: [found[0] | change])
    copy = new_study(study)
    with pytest.raises(InputError, match=message):
        take_in(copy, path)
    assert sum(count_states(copy).values()) == 0


@given(st.data())
def test_any_value_in_any_cell_gives_only_our_own_errors(study, tmp_path, data):
    if not (tmp_path / "gold.jsonl").exists():
        fill(study)
        export_all(study, tmp_path)
    row = data.draw(
        st.sampled_from([r for k in ExportKind for r in read(tmp_path / f"{k}.jsonl")[:8]])
    )
    leaf = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
    values = leaf | st.lists(leaf | st.dictionaries(st.text(), leaf))
    row = row | {data.draw(st.sampled_from(list(row))): data.draw(values)}
    (tmp_path / "damaged.jsonl").write_text(json.dumps(row))
    try:
        summary = take_in(new_study(study), tmp_path / "damaged.jsonl")
    except InputError as error:
        message = str(error)
    else:
        message = summary.files[0]
    assert "damaged.jsonl" in message
