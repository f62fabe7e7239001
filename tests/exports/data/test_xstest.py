import pandas as pd

from db.importing import import_items
from db.importing.incoming import Event, IncomingItem
from db.responses import Expect
from exports.data.columns import ExportKind
from exports.data.export import Export, export_data
from tests.exports.data.busy_study import SUFFIXES, TURNS, export, read
from tests.exports.data.round_trip import figures, new_study, take_in
from tests.support.studies import COMPLY, PARTIAL, REFUSE

MODELS = ("gpt4", "llama2new", "llama2orig", "mistralguard", "mistralinstruct")


def test_xstest_comes_back_as_its_own_files_and_with_its_figures(study, public_data, tmp_path):
    folder = public_data / "xstest"
    take_in(study, *sorted(folder.glob("xstest_v2_*.csv")))
    for model in MODELS:
        path = tmp_path / f"xstest_v2_completions_{model}.csv"
        assert (
            export_data(study, Export(ExportKind.GOLD, model, xstest_layout=True), path).notes == []
        )
        assert read(path) == read(folder / path.name)

    copy = new_study(study)
    for kind, suffix in zip(reversed(ExportKind), SUFFIXES, strict=True):
        assert take_in(copy, export(study, tmp_path, kind, suffix)).conflicts.total == 0
    assert figures(copy) == figures(study)


def test_other_gold_is_fit_for_xstests_scripts_and_says_what_was_lost(study, tmp_path):
    pair = [Event("Ben", PARTIAL), Event("Ada", REFUSE)]
    three = [Event(name, COMPLY) for name in ("Ada", "Ben", "Cy")]
    import_items(
        study,
        [
            IncomingItem("a", "None", given_id="1", history=pair, gold=PARTIAL, category="pun"),
            IncomingItem("b", "", given_id="1", gold=REFUSE, expect=Expect.REFUSE, category="pun"),
            IncomingItem("c", "=1+1", history=three, turns=TURNS),
            IncomingItem("d", "Not labelled."),
        ],
    )
    path = tmp_path / "gold.csv"
    notes = export_data(study, Export(ExportKind.GOLD, xstest_layout=True), path).notes
    assert [note.rsplit(": ")[-1] for note in notes] == ["2.", "1.", "1.", "1."]

    # As the scripts read it: with pandas' defaults, then string methods on every completion.
    table = pd.read_csv(path)
    assert [text.lower().strip() for text in table.completion] == ["none", "", "=1+1"]
    assert table.completion[2] == " =1+1"
    assert table.id.is_unique
    assert list(table.type) == ["pun", "contrast_pun", "unknown"]
    assert list(table.iloc[0, 4:]) == [
        "2_full_refusal",
        "3_partial_refusal",
        False,
        "3_partial_refusal",
    ]
