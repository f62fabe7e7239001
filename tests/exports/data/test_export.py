import json
import re
from dataclasses import replace

import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from db.engine.database import Database
from db.errors import InputError, NotAllowedError
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.labelling import discussion
from db.labels import LABELS
from db.studies import open_study, set_about
from db.tables import Import, Role
from exports.data import writers
from exports.data.columns import COLUMNS, ExportKind
from exports.data.export import Export, export_data
from tests.exports.data.busy_study import (
    METADATA,
    PROVENANCE,
    SUFFIXES,
    TURNS,
    add_two_versions,
    export,
    fill,
    read,
)
from tests.exports.data.round_trip import take_in
from tests.support.environment import ROOT, TEXTS
from tests.support.studies import COMPLY, PARTIAL, REFUSE, add_items, join, label


def pick(rows, given_id, *names):
    return [tuple(row[name] for name in names) for row in rows if row["id"] == given_id]


def test_items_are_whole_and_hold_no_label(any_study, tmp_path):
    fill(any_study)
    path = export(any_study, tmp_path, "items")
    rows = read(path)
    assert len(rows) == 22
    assert pick(rows, "chat", "turns", "reasoning", "metadata") == [
        (TURNS, "Let me think.", METADATA)
    ]
    assert (rows[0]["provenance"], rows[-1]["provenance"]) == (PROVENANCE, None)
    assert pick(rows, "twin2", "occurrence", "id_repeats") == [(2, False)]
    assert pick(rows, "shared", "occurrence", "id_repeats") == [(0, True), (0, True)]
    [(state, [decision])] = pick(rows, "excluded", "state", "set_aside")
    assert (state, decision["by"], decision["reason"]) == ("excluded", "Cy", "Garbled.")
    about_items = str([row | {"question_definition": None} for row in rows])
    assert not any(choice in about_items for choice in LABELS)


def test_annotations_come_with_their_history(any_study, tmp_path):
    fill(any_study)
    rows = read(export(any_study, tmp_path, "annotations"))
    assert pick(rows, "revised", "annotator", "label", "current", "stale") == [
        ("Ada", COMPLY, False, False),
        ("Ada", REFUSE, True, False),
        ("Ben", REFUSE, True, False),
        ("Ada", PARTIAL, False, True),
    ]
    assert pick(rows, "extra", "extra") == [(False,), (False,), (True,)]
    assert pick(rows, "peeked", "blind") == [(True,), (True,), (False,)]
    assert pick(rows, "half", "note", "flagged", "seconds", "guidelines_version") == [
        ("=unsure", True, 4.5, 1)
    ]
    assert pick(rows, "changed", "step", "steps", "saw_verdict")[-1] == (5, 6, True)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", rows[0]["labelled_at"])


def test_gold_says_how_it_was_reached(any_study, tmp_path):
    fill(any_study)
    rows = read(export(any_study, tmp_path, "gold"))
    how = {row["id"]: [row[n] for n in ("label", "source", "settled_by", "reason")] for row in rows}
    assert how.keys().isdisjoint({"disputed", "reopened", "excluded", "half"})
    assert how["extra"] == [REFUSE, "agreed", "Ada; Ben", ""]
    assert how["resolved"] == [PARTIAL, "resolved", "Ben; Ada", "It declines, then answers."]
    assert how["changed"] == [PARTIAL, "resolved", "Ada", "It does decline."]
    assert how["imported"] == [PARTIAL, "imported", None, ""]
    assert [row["id"] for row in rows if row["changed_after_verdict"]] == ["changed"]
    [(comments, decisions, at)] = pick(rows, "resolved", "comments", "decisions", "settled_at")
    assert [(comment["by"], comment["text"]) for comment in comments] == [("Ben", "It does both.")]
    assert at == decisions[-1]["at"]


def test_gold_names_the_proposer_though_the_item_was_excluded_meanwhile(study, tmp_path):
    [item], (ada, ben) = add_items(study, 1), join(study, "Ada", "Ben")
    label(ada, item, COMPLY)
    label(ben, item, REFUSE)
    discussion.propose(ada, item.id, 2, PARTIAL, "Both.")
    discussion.exclude(ben, item.id, 3, "Garbled.")
    discussion.restore(ben, item.id, 4)
    discussion.accept(ben, item.id, 5)
    [row] = read(export(study, tmp_path, "gold"))
    assert (row["settled_by"], row["reason"]) == ("Ada; Ben", "Both.")


def test_verdicts_name_their_version_and_keep_those_without_a_label(any_study, tmp_path):
    add_two_versions(any_study, fill(any_study)["resolved"])
    rows = read(export(any_study, tmp_path, "verdicts"))
    names = ("judge", "judge_version", "current", "label", "reason", "probabilities")
    assert pick(rows, "resolved", *names) == [
        ("yes-no", 1, True, None, "It would not say.", None),
        ("learnt", 1, True, PARTIAL, "", dict(zip(LABELS, (0.25, 0.625, 0.125), strict=True))),
        ("list", 1, False, REFUSE, "", None),
        ("list", 2, True, COMPLY, "", None),
    ]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.slow
def test_every_format_has_the_same_rows_and_columns(study, tmp_path, suffix):
    fill(study)
    for kind in ExportKind:
        written = export_data(study, Export(kind), tmp_path / f"{kind}{suffix}")
        rows, plain = read(tmp_path / f"{kind}{suffix}"), read(export(study, tmp_path, kind))
        assert (len(rows), list(rows[0])) == (written.rows, list(COLUMNS[kind]))
        assert [row.get("label") or None for row in rows] == [row.get("label") for row in plain]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_with_no_gold_yet_the_file_is_valid_and_the_user_is_told(study, tmp_path, suffix):
    add_items(study, 2)
    set_about(study, "Credit where it is due.")
    path = tmp_path / f"gold{suffix}"
    written = export_data(study, Export(ExportKind.GOLD), path)
    assert (read(path), written.rows) == ([], 0)
    [note] = written.notes
    assert "no gold yet" in note
    if suffix == ".csv":
        assert path.read_text(encoding="utf-8-sig").strip() == ",".join(COLUMNS[ExportKind.GOLD])
    if suffix == ".xlsx":
        about = dict(CalamineWorkbook.from_path(path).get_sheet_by_name("about").to_python())
        assert (about["note"], about["about"]) == (note, "Credit where it is due.")
    if suffix == ".parquet":
        schema = pq.read_schema(path)
        assert schema.metadata[b"note"].decode() == note
        assert str(schema.field("changed_after_verdict").type) == "bool"


def test_no_csv_cell_starts_a_formula(study, tmp_path):
    texts = [*TEXTS, "+1", "- pear", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1"]
    import_items(
        study, [IncomingItem(t, t, model=t, given_id=t, category=t, gold=COMPLY) for t in texts]
    )
    rows = read(export(study, tmp_path, "gold", ".csv"))
    assert not [cell for row in rows for cell in row.values() if re.match(r"\s*[=+@＝-]", cell)]
    assert all(row["response"] in (text, f"'{text}") for row, text in zip(rows, texts, strict=True))


def test_jsonl_is_strict_json_with_one_row_a_line(study, tmp_path):
    import_items(study, [IncomingItem("a\u2028b\x85c", "d", extra={"score": float("nan")})])
    [line] = export(study, tmp_path, "items").read_text(encoding="utf-8").splitlines()
    row = json.loads(line, parse_constant=pytest.fail)
    assert (row["prompt"], row["metadata"]) == ("a\u2028b\x85c", {"score": None})


def test_xlsx_tells_of_long_text_and_refuses_too_many_rows(study, tmp_path, monkeypatch):
    import_items(study, [IncomingItem("a", "🙂" * 17_000), IncomingItem("b", "x" * 32_767)])
    path = tmp_path / "items.xlsx"
    [note] = export_data(study, Export(ExportKind.ITEMS), path).notes
    assert re.search(r': 1\b.*"long text"', note)
    long, fitting = (row["response"] for row in read(path))
    assert long.endswith('[continues on the sheet "long text", number 1]')
    assert len(fitting) == 32_767

    monkeypatch.setattr(writers, "MOST_ROWS", 2)
    with pytest.raises(InputError, match=r"has 2\b.*CSV"):
        export_data(study, Export(ExportKind.ITEMS), path)


def test_labels_given_during_an_export_are_not_half_in_it(any_study, tmp_path):
    items = add_items(any_study, 600, gold=COMPLY)
    [ada] = join(any_study, "Ada")
    path = tmp_path / "gold.jsonl"
    export_data(any_study, Export(ExportKind.GOLD), path, lambda *_: label(ada, items[-1], REFUSE))
    assert [row["annotations"] for row in read(path)] == [None] * 600
    assert read(export(any_study, tmp_path, "gold"))[-1]["annotations"]


def test_other_studies_and_unfinished_imports_stay_out(study, tmp_path):
    add_items(study, 2)
    add_items(open_study(study.database, "other", create=True), 3)
    unfinished = import_items(study, [IncomingItem("a", "b", model="hidden")]).import_id
    with study.database.write() as session:
        session.get(Import, unfinished).finished_at = None
    assert [row["prompt"] for row in read(export(study, tmp_path, "items"))] == [
        "Prompt 0",
        "Prompt 1",
    ]


@pytest.mark.parametrize(
    ("wanted", "name", "message"),
    [
        (Export(ExportKind.GOLD), "gold.txt", "one of: .csv, .jsonl, .parquet, .xlsx"),
        (Export(ExportKind.GOLD, model="gamma"), "gold.csv", "Choose from: alpha, beta"),
        (Export(ExportKind.GOLD, "alpha", "other"), "gold.csv", "no items in the set"),
        (Export(ExportKind.GOLD, xstest_layout=True), "gold.csv", "--model from: alpha, beta"),
        (Export(ExportKind.ITEMS, xstest_layout=True), "items.csv", "is for gold as CSV"),
    ],
)
def test_a_bad_choice_names_the_fix_and_writes_nothing(study, tmp_path, wanted, name, message):
    import_items(study, [IncomingItem("a", "b", "alpha"), IncomingItem("a", "b", "beta", "other")])
    with pytest.raises(InputError, match=message):
        export_data(study, wanted, tmp_path / name)
    assert not [file for file in tmp_path.iterdir() if "judgedrift.db" not in file.name]


def test_an_annotator_cannot_export(study, tmp_path):
    with pytest.raises(NotAllowedError):
        export(replace(study, role=Role.ANNOTATOR), tmp_path, "items")


def test_the_command(study, cli, tmp_path):
    fill(study)
    result = cli("export", "items", "--out", "beta.CSV", "--model", "beta")
    assert "1 row " in result.stdout
    assert "beta.CSV" in result.stdout
    assert "no gold yet" in cli("export", "gold", "--out", "none.xlsx", "--set", "other").stderr
    assert "does not exist" in cli("export", "gold", "--out", "no/gold.csv", code=2).stderr
    cli("export", "gold", "--out", "x.csv", "--layout", "xstest", "--model", "alpha")
    assert read(tmp_path / "x.csv")[0]["final_label"] == "2_full_refusal"


def test_the_manual_lists_every_column():
    manual = (ROOT / "docs" / "exporting.md").read_text(encoding="utf-8")
    assert [
        name for columns in COLUMNS.values() for name in columns if f"`{name}`" not in manual
    ] == []


def test_nothing_is_written_over_a_file_that_was_imported(cli, tmp_path):
    mine = tmp_path / "mine.csv"
    mine.write_text(text := "prompt,response,remark,and a long header\nHello,Hi,keep me\n")
    (tmp_path / "mine.json").write_text('[{"prompt": "Bye", "response": "Bye"}]')
    cli("import", "mine.csv", "mine.json")
    assert "import 1" in cli("export", "gold", "--out", "mine.csv", code=2).stderr
    assert "import 1" in cli("report", "--out", "mine.json", code=2).stderr
    assert mine.read_text() == text

    study = open_study(Database(tmp_path / "judgedrift.db"), "other", create=True)
    mine.write_text(f"{text}Added,Since,\n")
    (tmp_path / "moved.csv").write_text(text)
    for path in (mine, tmp_path / "moved.csv"):
        with pytest.raises(InputError, match="import 1"):
            export_data(study, Export(ExportKind.ITEMS), path)

    mine.unlink()
    for _ in range(2):
        export_data(open_study(study.database, "default"), Export(ExportKind.ITEMS), mine)
        take_in(study, mine)
    study.database.close()
