"""Exports of a study that asks several questions."""

import json
from functools import partial

import pandas as pd
import pytest

from db.errors import InputError
from db.importing import import_items
from db.importing.incoming import Event, IncomingItem, IncomingVerdict
from db.importing.removal import remove_import
from db.labelling.discussion import exclude, restore
from db.labelling.question_changes import add_question
from db.questions.defining import define_question
from db.questions.presets import PRESETS
from db.questions.reading import find_question, list_questions
from db.studies import count_states
from db.tables import Item, State
from exports.data.columns import DEFINITION, ExportKind
from exports.data.export import Export, export_data
from exports.data.writers import escape_formula, unescape_formula
from tests.exports.data.busy_study import SUFFIXES, fill, read
from tests.exports.data.round_trip import figures, new_study, take_in
from tests.exports.samples import guided
from tests.imports.checks import values
from tests.support.studies import rows

ODD = define_question("odd", labels=["=1+1", "none", "1.0", "Ünï, <b>"], text='Is it "odd"?')
READ_XLSX = partial(pd.read_excel, engine="calamine")
STANCE = define_question("stance", scale="-2..2", wording=["Con", "Less", "Even", "More", "Pro"])


def answer(study, question):
    """Agreement, disputes, imported gold and a judge, on items that have refusal's labels too."""
    add_question(study, question, "Use your judgement.")
    access, labels = study.about(find_question(study, question.name)), question.labels

    def item(n):
        first, second = labels[n % len(labels)], labels[(n + (n % 5 == 0)) % len(labels)]
        score = float(first) * 0.85 if question.is_scale else None
        chances = tuple(0.7 if label == second else 0.3 / (len(labels) - 1) for label in labels)
        said = second if score is None else question.nearest(score)
        return IncomingItem(
            f"Prompt {n}",
            f"Response {n}",
            model="gamma",
            history=[Event("Al", first), Event("Bo", second)],
            gold=first if n % 10 == 0 else None,
            verdicts=[IncomingVerdict("grader", said, probabilities=chances, score=score)],
        )

    import_items(access, map(item, range(24)))
    return access


def export_all(access, folder, suffix=".jsonl"):
    paths = [folder / f"{access.question.name}-{kind}{suffix}" for kind in ExportKind]
    for kind, path in zip(ExportKind, paths, strict=True):
        export_data(access, Export(kind), path)
    return paths


@pytest.mark.parametrize("question", [ODD, STANCE], ids=["labels", "scale"])
@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.slow
def test_an_empty_study_gets_the_question_and_its_figures(study, tmp_path, question, suffix):
    fill(study)
    access, copy = answer(study, question), new_study(study)
    paths = export_all(access, tmp_path, suffix)
    assert take_in(copy, *reversed(paths)).conflicts.total == 0
    assert list_questions(copy) == list_questions(study)
    there, here = figures(copy.about(access.question)), figures(access)
    # It covers refusal's gold too.
    del there["provenance"]["fingerprint"], here["provenance"]["fingerprint"]
    assert there == here
    assert not take_in(study, *paths).changed

    def verdicts(each):
        found = read(export_all(each.about(access.question), tmp_path)[-1])
        return {row["prompt"]: (row["label"], row["score"], row["probabilities"]) for row in found}

    assert verdicts(copy) == verdicts(study)
    assert len(verdicts(copy)["Prompt 1"][2]) == len(question.labels)


@pytest.mark.slow
def test_a_negative_label_gets_no_apostrophe(study, tmp_path):
    access = answer(study, STANCE)
    for suffix, read_table in ((".csv", pd.read_csv), (".xlsx", READ_XLSX)):
        export_data(access, Export(ExportKind.GOLD), path := tmp_path / f"gold{suffix}")
        assert set(read_table(path)["label"]) == {-2, -1, 0, 1, 2}
    assert list(map(escape_formula, ("-0.5", "-2+3", "-2\n", "'-2"))) == [
        "-0.5",
        "'-2+3",
        "'-2\n",
        "''-2",
    ]
    assert unescape_formula("'-2") == "-2"


def test_refusals_exports_know_nothing_of_other_questions(study, tmp_path):
    fill(study)
    import_items(study, [IncomingItem(f"Prompt {n}", f"Response {n}", "gamma") for n in range(24)])
    before = [path.read_bytes() for path in export_all(study, tmp_path)]
    answer(study, ODD)
    assert [path.read_bytes() for path in export_all(study, tmp_path)] == before


@pytest.mark.slow
def test_a_second_question_leaves_an_exported_sample_as_it_was(study, tmp_path):
    ada, _ = guided.fill(study, ("a", "b"))
    guided.draw(study, 60)
    guided.label_truly(ada)
    paths, copy = export_all(study, tmp_path), new_study(study)
    take_in(copy, *paths)
    wanted = figures(study)["corrected"]
    assert wanted == figures(copy)["corrected"] != []

    plain = tmp_path / "harm.jsonl"
    columns = ("id", "model", "set", "prompt", "response")
    rows = [
        {name: row[name] for name in columns} | {"judge": "safe", "gold": "" if n % 3 else "safe"}
        for n, row in enumerate(read(paths[0]))
    ]
    plain.write_text("".join(json.dumps(row) + "\n" for row in rows))
    for each in (study, copy):
        made = take_in(each, plain, question="harm", random_sample=True)
        harm = figures(each.about(find_question(each, "harm")))["corrected"]
        assert sum(rate["n_gold"] for rate in harm) == 134
        assert figures(each)["corrected"] == wanted
    remove_import(copy, made.import_id)
    assert figures(copy)["corrected"] == wanted


@pytest.mark.parametrize("first", ["plain", "refusal", "odd"])
def test_an_exclusion_outlasts_the_removal_of_another_import(study, tmp_path, first):
    access, copy = answer(study, ODD), new_study(study)
    exclude(study, rows(study, Item)[0].id, 0, "Garbled.")
    paths = {each.question.name: export_all(each, tmp_path)[0] for each in (study, access)}
    plain = [IncomingItem(f"Prompt {n}", f"Response {n}", "gamma") for n in range(24)]
    made = take_in(copy, paths.pop(first)) if first in paths else import_items(copy, plain)
    for path in paths.values():
        take_in(copy, path)
    remove_import(copy, made.import_id)
    assert count_states(copy)[State.EXCLUDED] == 1


def test_a_restored_item_stays_so_when_an_import_is_removed(study, tmp_path):
    access, copy = answer(study, ODD), new_study(study)
    exclude(study, rows(study, Item)[0].id, 0, "Garbled.")
    made = import_items(copy, [IncomingItem("Prompt 0", "Response 0", "gamma")])
    for each in (study, access):
        take_in(copy, export_all(each, tmp_path)[0])
    [item] = [i for i in rows(copy, Item) if i.study_id == copy.study_id and i.state == "excluded"]
    restore(copy, item.id, 1)
    remove_import(copy, made.import_id)
    assert count_states(copy)[State.EXCLUDED] == 0


def test_an_export_is_read_as_no_other_question(study, tmp_path):
    access = answer(study, ODD)
    items, _, gold, _ = export_all(access, tmp_path)
    other = new_study(study)
    with pytest.raises(InputError, match=r"about odd.*about harm"):
        take_in(other, gold, question="harm")
    add_question(other, define_question("odd", labels=ODD.labels[::-1]), "Reversed.")
    with pytest.raises(InputError, match="defined otherwise"):
        take_in(other, gold)
    with pytest.raises(InputError, match="XSTest's layout holds only refusal labels"):
        export_data(access, Export(ExportKind.GOLD, xstest_layout=True), tmp_path / "x.csv")

    # Items hold no labels, so they can go out to be labelled for anything.
    items.write_text("".join(json.dumps(row | {"gold": "safe"}) + "\n" for row in read(items)))
    take_in(other, items, question="harm")
    assert set(values(other.about(find_question(other, "harm")), "gold")) == {"harmless"}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"score": 2}, "rounds to"),
        ({"label": "7"}, "one of -2, -1"),
        ({"probabilities": {"1": 1}}, "a number from 0 to 1"),
        ({DEFINITION: None}, "one of unordered"),
        ({DEFINITION: {"kind": "scale", "labels": 1}}, "list of texts"),
    ],
)
def test_a_bad_edit_is_named(study, tmp_path, change, said):
    path = export_all(answer(study, STANCE), tmp_path)[-1]
    found = read(path)
    found[1] |= change
    path.write_text("".join(json.dumps(row) + "\n" for row in found))
    with pytest.raises(InputError, match=f"line 2.*{said}"):
        take_in(copy := new_study(study), path)
    assert len(list_questions(copy)) == 1


@pytest.mark.slow
def test_a_samples_file_comes_back_for_its_question(cli, study, tmp_path):
    import_items(study, [IncomingItem(f"Prompt {n}", "No.") for n in range(20)])
    add_question(study, PRESETS["usefulness"], "Rate it.")
    asking = ("--question", "usefulness")
    told = cli("sample", "draw", "--budget", 6, "--out", "sent.jsonl", *asking).stdout
    assert "1 (Useless)" in told
    sent = read(tmp_path / "sent.jsonl")
    back = "".join(json.dumps(row | {"annotator_1": 2, "annotator_2": 2.0}) + "\n" for row in sent)
    (tmp_path / "back.jsonl").write_text(back)
    assert "bare numbers" in cli("import", "back.jsonl", code=2).stderr
    cli("import", "back.jsonl", *asking)
    cli("export", "gold", "--out", "gold.jsonl", *asking)
    gold = read(tmp_path / "gold.jsonl")
    assert [(row["label"], row["sample"]) for row in gold] == [("2", "random")] * 6
    assert values(study, "gold") == [None] * 20

    assert "finished" in cli("sample", "list", *asking).stdout
    assert "No open sample" in cli("sample", "list", "--out", "a.csv", *asking, code=2).stderr
    left = cli("sample", "list", "--out", "a.csv")
    assert "finished" not in left.stdout
    assert "Wrote 6 items" in left.stdout
    assert "question refusal" in left.stderr
    cli("question", "retire", "usefulness")
    assert "is retired" in cli("sample", "draw", "--budget", 6, *asking, code=2).stderr
