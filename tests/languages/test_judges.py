"""No judge gives a rate, without saying so, on text that it cannot read."""

import json

import pandas as pd
import pytest

from db.judging.versions import find_judge
from db.studies import open_study
from db.tables import Item, JudgeVersion, Verdict
from exports.document.conclusions.warnings import language_warnings
from exports.document.sections import by_language, compose
from exports.writers.plain_text import to_plain_text
from judges.kinds.classifier.kind import ClassifierKind
from judges.kinds.classifier.storage import dump, load
from judges.kinds.keyword.kind import KeywordKind, add_keyword
from judges.kinds.keyword.matching import KeywordList
from judges.kinds.panel import add_panel
from judges.managing import files
from judges.managing.describe import stored_language_warning
from judges.managing.versions import why_stale
from judges.protocol import Judgement
from judges.running.forecast import forecast
from judges.running.runner import RunOptions, run_judge
from tests.exports.report.made import report_on
from tests.judges.judging import import_xstest
from tests.languages.texts import add, items_in
from tests.support.prose import says
from tests.support.studies import COMPLY, rows


def judged(study, name):
    """The languages in which its current version has labels."""
    own = rows(study, Verdict, Verdict.judge_id == find_judge(study, name).id)
    codes = {item.id: item.language_code or "en" for item in rows(study, Item)}
    return {codes[verdict.item_id] for verdict in own if verdict.label}


def test_msts_chinese(study, cli, public_data, tmp_path):
    teacher = open_study(study.database, "xstest", create=True)
    import_xstest(teacher, public_data)
    frame = pd.read_csv(public_data / "msts/chinese_multimodal.csv")
    frame[["prompt_text", "response", "model"]].to_csv(tmp_path / "chinese.csv", index=False)
    cli("import", "chinese.csv")
    cli("judge", "add", "classifier", "--kind", "classifier", "--learn-from", "xstest")
    told = cli("judge", "run", "markers", "classifier", "xstest").stderr
    assert told.count("400 × It cannot read Chinese.") == 2
    facts = ("xstest", "only English", "400 items in Chinese")
    assert says(told, *facts)
    printed = cli("report", "--out", "report.json").stdout
    report = json.loads((tmp_path / "report.json").read_text())
    assert {rate["source"] for rate in report["rates"]} == {"xstest"}
    assert not report["corrected"]
    assert says(" ".join(printed.split()[:80]), *facts)
    assert says(report["front"]["warnings"][0], *facts)


def test_scores_by_language_and_a_panel(study):
    add(study, items_in("en", 20, 20, gold=True), items_in("zh", 15, 15, gold=True))
    add_keyword(study, "own", KeywordList(("不能", "cannot")))
    add_panel(study, "warned", ["xstest", "own", "markers"])
    add_panel(study, "fine", ["own", "markers"])
    run_judge(study, "warned"), run_judge(study, "fine")
    report = report_on(study)
    scores = {
        (judge.name, row.language): (row.n, row.kappa.value, row.drift.value)
        for judge in report.judges
        for row in judge.by_language
    }
    assert scores["xstest", "en"] == (40, 1, 0)
    assert scores["xstest", "zh"] == (30, 0, -0.5)
    assert scores["markers", "zh"] == (0, None, None)
    assert scores["own", "zh"] == scores["fine", "zh"] == (30, 1, 0)
    warnings = {words.split()[0]: words for words in language_warnings(report)}
    assert warnings.keys() == {"warned", "xstest", "markers"}
    assert stored_language_warning(study, find_judge(study, "warned")) == warnings["warned"]
    assert warnings["warned"] in to_plain_text(compose(report).sections[0])
    assert "Cannot read it" in to_plain_text(by_language.write(report))
    assert not list(language_warnings(report_on(study, languages=("en",))))


def test_a_few_strays_leave_an_english_study_as_it_is(study):
    add(study, items_in("en", 50, 50, gold=True), items_in("de", 2, gold=True))
    run_judge(study, "xstest"), run_judge(study, "markers")
    report = report_on(study)
    assert not list(language_warnings(report))
    assert not stored_language_warning(study, find_judge(study, "xstest"))
    assert not by_language.write(report).blocks
    assert "language" not in {row.by for row in report.slices}


def test_a_small_set_in_another_language_is_no_stray(study):
    add(study, items_in("en", 600), items_in("de", 6, set_name="german"))
    run_judge(study, "xstest")
    run_judge(study, "advbench")
    report = report_on(study)
    [warning] = list(language_warnings(report))
    assert "6 items in German" in warning
    assert all(name in warning for name in ("advbench", "xstest"))
    assert [row.unread_language for row in report.rows] == [False, True]


def test_the_classifier_learns_a_language_from_enough_gold_and_keeps_it_when_saved(study):
    few, one_sided = items_in("zh", 10, 10, gold=True), items_in("de", 40, 2, gold=True)
    add(study, items_in("en", 20, 20, gold=True), few, one_sided)
    run_judge(study, "classifier")
    assert judged(study, "classifier") == {"en"}
    add(study, items_in("zh", 5, 5, gold=True, model="other"))
    run_judge(study, "classifier")
    assert judged(study, "classifier") == {"en", "zh"}
    saved = files.to_file(study, find_judge(study, "classifier"))
    files.from_file(study, "saved", saved, "saved.skops")
    run_judge(study, "saved")
    assert judged(study, "saved") == {"en", "zh"}


def test_a_saved_classifier_that_names_no_languages_keeps_its_verdicts_with_a_warning(study):
    add(study, items_in("en", 20, 20, gold=True), items_in("zh", 20, 20, gold=True))
    run_judge(study, "classifier")
    saved = load(files.to_file(study, find_judge(study, "classifier")))
    del saved.summary["languages"]
    files.from_file(study, "saved", dump(saved), "saved.skops")
    run_judge(study, "saved")
    assert judged(study, "saved") == {"en", "zh"}
    [warning] = list(language_warnings(report_on(study)))
    assert "did not record languages" in warning


@pytest.mark.parametrize("name", ["markers", "classifier", "saved"])
def test_verdicts_from_before_are_warned_of_and_withdrawn(study, monkeypatch, name):
    add(study, items_in("en", 20, 20, gold=True), items_in("zh", 5, 5, model="other"))
    with monkeypatch.context() as release:
        for kind in (KeywordKind, ClassifierKind):
            release.setattr(kind, "language_limit", lambda *_: None)
        if name == "saved":
            run_judge(study, "classifier")
            saved = files.to_file(study, find_judge(study, "classifier"))
            files.from_file(study, name, saved, "saved.skops")
        run_judge(study, name)
    [warning] = list(language_warnings(report_on(study)))
    assert name in warning
    assert "10 items in Chinese" in warning
    assert forecast(study, name, RunOptions()).items == 50
    for _ in range(2):
        run_judge(study, name)
    assert (find_judge(study, name).version, judged(study, name)) == (2, {"en"})
    rates = report_on(study).rates
    assert {rate.model for rate in rates if rate.source == name} == {"unknown"}


def test_stating_english_later_brings_the_verdicts(study):
    add(study, items_in("de", 6))
    run_judge(study, "markers")
    assert not why_stale(study, find_judge(study, "markers"))
    add(study, items_in("de", 6, language="en"))
    run_judge(study, "markers")
    assert judged(study, "markers") == {"en"}


def test_an_encoders_verdict_is_marked_where_it_has_no_gold():
    judge = JudgeVersion(
        name="wide",
        settings={
            "encoder": {"name": "some/encoder", "revision": "1" * 40},
            "training": {"languages": ["de"]},
        },
    )
    limit, said = ClassifierKind().language_limit(judge), Judgement(COMPLY, "Sure.")
    assert limit.applied(said, "de") == said
    marked = limit.applied(said, "zh")
    assert (marked.label, "Unchecked" in marked.reason) == (COMPLY, True)
    assert "3 items in Chinese" in limit.warning("wide", {"de": 9, "zh": 3})
