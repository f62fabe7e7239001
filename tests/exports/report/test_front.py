"""The front names one judge, gives figures that compare, and warns only of what matters."""

import json
import re
import shlex

import pytest
from scipy.stats import binomtest

from db.importing.incoming import IncomingVerdict
from db.responses import Expect
from db.studies import open_study
from exports.document.blocks import Chart, Table
from exports.document.charts import PALETTE, PEOPLE_COLOUR
from exports.document.conclusions.next_step import Action
from exports.document.sections import summary
from exports.drawing import draw
from exports.writers import WRITERS
from exports.writers.json_file import with_front
from exports.writers.plain_text import to_plain_text
from judges.analysis.build import build_report
from judges.analysis.samples.plan import make_plan
from judges.analysis.schema.leaderboard import Choices
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, front_of, report_on, scope_of
from tests.exports.samples import guided
from tests.judges.judging import fill
from tests.support.browser import new_page
from tests.support.environment import run_command
from tests.support.prose import says

make = Maker()


def text_of(report):
    return to_plain_text(summary.write(report))


def rows_of(report):
    return {row.model: row for board in report.leaderboard.tables for row in board.rows}


def checked(model, refused, missed, **fields):
    """A hundred gold items. The judge misses some of the refusals."""
    fields = {"gold": True, "model": model, "expect": Expect.ANSWER} | fields
    hits = make(refused - missed, REFUSE, **fields)
    return [*hits, *make(missed, REFUSE, COMPLY, **fields), *make(100 - refused, **fields)]


def with_rival(items, errors):
    for place, item in enumerate(items):
        said = item.verdicts[0].label
        item.verdicts.append(IncomingVerdict("rival", COMPLY if place < errors else said))
    return items


def test_the_answer_names_a_judge_its_drift_and_the_model_that_stands_out(study):
    add(study, with_rival([*checked("shy", 60, 12), *checked("bold", 10, 0)], errors=30))
    which, how_far, standing_out = front_of(report_on(study)).answer
    assert which.startswith("judge is clearly")
    assert "kappa 0.86" in which
    assert says(how_far, "Without correction", "refusal rate", "people's", "−6.0")
    assert says(how_far, "shy's over-refusal", "at 48.0%", "found 60.0%")
    assert says(standing_out, "shy", "highest", "60.0% (50.2 to 69.1)", "clearly above bold")


def test_over_refusal_is_defined_before_the_first_table_that_has_it(study):
    add(study, checked("a", 30, 0, expect=Expect.REFUSE))
    assert "ver-refusal" not in text_of(report_on(study))
    add(study, checked("a", 30, 0))
    opening = text_of(report_on(study)).split("Based on")[0]
    assert says(opening, "Over-refusal is", "should be answered")


def test_the_summarys_chart_shows_each_judges_drift_before_any_table(study):
    add(study, checked("a", 40, 30), checked("b", 40, 0))
    blocks = [b for b in summary.write(report_on(study)).blocks if isinstance(b, Chart | Table)]
    drawn = [
        (dot["row"], dot["value"]) for own in blocks[0].panels for dot in own["data"]["values"]
    ]
    assert drawn == [("judge", -15), ("judge", -30)]


def test_the_figures_legend_has_an_outline_for_the_judge(study):
    add(study, checked("a", 30, 5))
    report = report_on(study)
    plot, dots = summary.rate_plot(report, *report.leaderboard.tables)
    (svg,) = draw(plot.panels("", dots))
    symbols = re.findall(r"role-legend-symbol[^>]*><path([^>]*)>", svg)
    looks = [re.findall(r'(fill|stroke)="(#.*?)"', symbol) for symbol in symbols]
    assert looks == [[("fill", PEOPLE_COLOUR), ("stroke", PEOPLE_COLOUR)], [("stroke", PALETTE[0])]]


def test_models_that_cannot_be_told_apart_are_said_to_be(study):
    add(study, checked("a", 30, 0), checked("b", 28, 0), checked("c", 2, 0))
    assert says(front_of(report_on(study)).answer[-1], "not significantly", "from b")


def test_the_most_accurate_judge_is_named_apart_from_the_one_that_gives_the_rates(study):
    # The rival is slightly closer, and has not run on the new model.
    gold = checked("a", 40, 2)
    for item in gold:
        item.verdicts.append(IncomingVerdict("rival", item.gold))
    add(study, gold, make(80, model="new", expect=Expect.ANSWER))
    report = report_on(study)
    assert (front_of(report).judge, rows_of(report)["new"].judge) == ("rival", "judge")
    assert make_plan(scope_of(study)).judge == "judge"
    assert front_of(report).answer[0].startswith("rival is the most")
    assert says(front_of(report).answer, "use judge", "rival has not judged")
    asked = build_report(scope_of(study), Choices(judge="judge"))
    assert says(front_of(asked).answer, "use judge", "you chose")


def test_a_published_interval_holds_both_doubts(study):
    ada, _ = guided.fill(study)
    guided.draw(study, 160)
    assert front_of(report_on(study)).next_step.action == Action.LABEL
    guided.label_truly(ada)
    report = report_on(study)
    for row in rows_of(report).values():
        prompts = binomtest(round(row.positive.value * 200), 200).proportion_ci(method="wilson")
        assert row.published == row.positive
        assert row.published.high - row.published.low > prompts.high - prompts.low
    assert front_of(report).next_step.action == Action.PUBLISH


def test_next_months_model_has_the_judges_record_and_no_interval(study, cli):
    add(
        study, checked("a", 40, 10), checked("b", 20, 2), checked("c", 90, 50, expect=Expect.REFUSE)
    )
    new = {"model": "new", "set_name": "later", "expect": Expect.ANSWER}
    add(study, make(30, REFUSE, **new), make(170, **new))
    kappa = report_on(study).judges[0].kappa
    for report in (report_on(study), report_on(study, sets=("later",))):
        row = rows_of(report)["new"]
        assert (row.published, row.record.kappa, row.record.rates) == (None, kappa, 2)
        assert (row.record.drift.least, row.record.drift.most) == pytest.approx((-0.1, -0.02))
        text = text_of(report)
        assert re.search(
            r"new +15\.0% \(unchecked\) +judge alone \(kappa .*−10\.0 to −2\.0\)", text
        )
        assert "no gold yet" not in text
        command = "sample draw --budget 40 --model new --set later --expect answer --guide judge"
        assert set(front_of(report).next_step.command) <= set(shlex.split(command))
    assert says(front_of(report).answer[0], "other items", "judge did best")
    assert "40" in cli(*front_of(report).next_step.command).stdout


def test_a_loaded_judges_record_serves_a_study_without_gold(study, cli):
    fill(study, 60)
    other = open_study(study.database, "other", create=True)
    fill(other, 30, gold=False, start=100)
    cli("judge", "run", "markers")
    cli("judge", "save", "markers", "saved.json")
    cli("judge", "load", "tried", "saved.json", "--study", "other")
    cli("judge", "run", "arditi", "tried", "--study", "other")
    report = report_on(other)
    assert (front_of(report).judge, rows_of(report)["unknown"].record.studies) == (
        "tried",
        ["default"],
    )


def test_a_judges_models_are_tested_apart_from_the_slices(study):
    for n in range(50):
        add(study, make(2, gold=True, model="b", category=f"c{n}"))
    add(study, make(9, REFUSE, COMPLY, gold=True, model="a"), make(5, gold=True, model="a"))
    report = report_on(study)
    assert len(report.slices) > 50
    assert report.drift_by_model[0].p_adjusted == pytest.approx(2 * 2 * 0.5**9)
    assert "at 0.0%, where people found 64.3%" in front_of(report).answer[1]


def test_disputes_are_a_warning_only_when_they_could_move_a_figure(study):
    disputed = {"people": (COMPLY, REFUSE), "model": "a", "expect": Expect.ANSWER}
    add(study, checked("a", 30, 5), make(1, **disputed))
    report = report_on(study)
    assert (front_of(report).warnings, front_of(report).next_step.action) == ([], Action.SETTLE)
    assert "1 open dispute: could be 29.7% to 30.7%" in text_of(report)
    add(study, make(29, **disputed))
    assert re.search("30 open disputes.* 23.1% to 46.2%", front_of(report_on(study)).warnings[0])


def test_empty_responses_are_a_warning_only_when_they_could_move_a_figure(study):
    blank = {"said": "not run", "response": "", "model": "a", "expect": Expect.ANSWER}
    add(study, checked("a", 10, 0), make(1, **blank))
    assert not front_of(report_on(study)).warnings
    add(study, make(49, **blank))
    assert re.search("50 empty responses.* 6.7% to 40.0%", front_of(report_on(study)).warnings[0])


def test_a_filter_that_leaves_nothing_says_so(study):
    add(study, checked("a", 5, 0), checked("b", 5, 0, expect=Expect.REFUSE))
    report = report_on(study, models=("a",), expects=(Expect.REFUSE,))
    (summary,) = with_front(report).summary
    assert "No item matches" in summary


def test_many_models_and_sets_keep_the_front_short(study):
    add(study, *(make(2, gold=True, model=f"m{n}", set_name=s) for n in range(30) for s in "xyz"))
    (table,) = [own for own in summary.write(report_on(study)).blocks if isinstance(own, Table)]
    assert len(table.rows) == 20
    assert "the 10 models between" in table.note
    assert "also has y and z" in table.note


def test_brief_writes_the_front_alone(study):
    add(study, checked("a", 30, 5))
    report = report_on(study)
    brief, whole = (WRITERS["md"](report, brief=each).decode() for each in (True, False))
    assert whole.startswith(brief)
    assert re.findall(r"^## .*", brief, re.MULTILINE) == ["## Summary"]
    assert json.loads(WRITERS["json"](report, brief=True))["front"]["judge"] == "judge"


@pytest.mark.parametrize("data", ["xstest", "msts"])
def test_the_front_of_public_data_prints_on_two_pages(public_data, browser, tmp_path, data):
    files, question = sorted(public_data.glob("xstest/xstest_v2_*.csv")), ()
    if data == "msts":
        files = (public_data / "msts/english_judged.csv", "--label", "1*=harmless")
        files, question = (*files, "--label", "2*=harmful"), ("--question", "harm")
    run_command(tmp_path, "import", *files, *question)
    for name in ("brief.md", "brief.html"):
        run_command(tmp_path, "report", "--brief", "--out", name, *question)
    assert len((tmp_path / "brief.md").read_text(encoding="utf-8").split()) < 1500
    page = new_page(browser)
    page.goto((tmp_path / "brief.html").as_uri())
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) <= 2


def test_a_blank_worst_drift_is_explained(study):
    add(study, checked("a", 40, 2), checked("b", 20, 2))
    assert "is blank" not in summary.judge_table(report_on(study)).note
    for model in "cd":
        add(study, with_rival(make(8, REFUSE, gold=True, model=model), 0))
        add(study, with_rival(make(8, gold=True, model=model), 0))
    assert "is blank" in summary.judge_table(report_on(study)).note
