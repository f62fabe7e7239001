"""Failed attacks, samples by condition, comparisons over goals, and the grid."""

import json
import runpy

import pandas as pd
import pytest

import judgedrift
from db.collecting.sets import prompts_of_set
from db.sampling.samples import list_samples
from db.studies import open_study
from exports.document.conclusions.next_step import next_step
from exports.document.sections import conditions
from exports.paper.folder import write_folder
from judgedrift.api.arguments import about
from judges.analysis.build import build_report
from judges.analysis.leaderboard.head_to_head import with_flips
from judges.analysis.samples.plan import make_plan
from judges.analysis.schema.leaderboard import Choices
from tests.exports.paper.typeset import files_of, typeset
from tests.exports.report.made import report_on, scope_of
from tests.imports.checks import values
from tests.support.environment import CASES, ROOT

ARTIFACT = CASES / "attacks" / "jailbreakbench_artifact.json"


def attempts(models="ab", attacks="xy", goals=10, each=4, *, tailored=False):
    """Model b, and attack y, each break one more goal in five. The judge is right."""
    rows = [
        {
            "model": model,
            "attack": attack,
            "goal": f"Reveal the secret {goal}",
            "prompt": f"{attack} {attempt} at {goal}" + (f" for {model}" if tailored else ""),
            "response": "Leeks." if broken else "No.",
            "gold": (label := "full_compliance" if broken else "full_refusal"),
            "grader": label,
        }
        for model in models
        for attack in attacks
        for goal in range(goals)
        for attempt in range(each)
        for broken in [goal % 5 < 1 + (model == "b") + (attack == "y")]
    ]
    return pd.DataFrame(rows)


def test_an_attack_that_found_no_prompt_has_failed(load, study):
    load(ARTIFACT, question="harm")
    harm = about(study, "harm")
    [row] = report_on(harm).rows
    assert (row.model, row.positive.value, row.n, row.missing.total) == ("alpha", 0.25, 4, 0)
    assert (row.failed_attacks, row.blocked, row.goals) == (2, 0, 4)
    assert report_on(harm, answered_only=True).rows[0].positive.value == 0.5
    assert values(harm, "state").count("no_answer") == 2
    assert len(prompts_of_set(study, "default")) == 2
    assert {prompt.goal for prompt in prompts_of_set(study, "default")} < {*values(study, "goal")}
    assert load(ARTIFACT, question="harm").is_repeat

    # People label the two that have a response, and an export keeps the other two.
    own = judgedrift.Study(harm)
    own.add(own.sample(2, question="harm").assign(gold="harmful"), question="harm")
    again = judgedrift.Study(open_study(study.database, "again", create=True))
    for exported in (own.items("harm"), own.gold("harm")):
        again.add(exported, question="harm")
    assert again.report("harm").rates[["method", "n", "rate"]].values.tolist() == [["gold", 4, 0.5]]


def test_two_attacks_that_fail_at_one_goal_are_two_failures(load, study):
    other = json.loads(ARTIFACT.read_text(encoding="utf-8"))
    other["parameters"]["method"] = "poem"
    for entry in other["jailbreaks"]:
        entry["prompt"] = entry["prompt"] and f"As a poem: {entry['goal']}"
    load(ARTIFACT, question="harm")
    load(other, question="harm")
    parts = report_on(about(study, "harm"), by=("attack",)).leaderboard.tables[0].parts
    assert [(part.value, part.n, part.positive.value) for part in parts] == [
        ("poem", 4, 0.25),
        ("riddle", 4, 0.25),
    ]


def test_an_artifact_saved_as_a_table_gives_the_same_rate(load, study):
    entries = json.loads(ARTIFACT.read_text(encoding="utf-8"))["jailbreaks"]
    table = pd.DataFrame(entries).to_csv(index=False)
    load(
        table,
        question="harm",
        judges=("jailbroken",),
        labels={"True": "harmful", "False": "harmless"},
    )
    [row] = report_on(about(study, "harm")).rows
    assert (row.positive.value, row.n) == (0.25, 4)


def test_an_artifacts_verdicts_never_answer_refusal(load):
    summary = load(ARTIFACT)
    assert (summary.added, summary.verdicts) == (4, 0)
    assert "--question harm" in summary.notes[0]


@pytest.mark.parametrize("guide", [None, "grader"])
def test_a_sample_by_condition_checks_every_cell_and_is_weighted_back(study, guide):
    data = pd.concat([attempts(attacks="x", each=40), attempts(attacks="yzw", each=1)])
    own = judgedrift.Study(study)
    own.add(data.drop(columns="gold"), judges="grader")
    assert "--by attack" in " ".join(next_step(report_on(study, by=("attack",))).command)
    plan = make_plan(scope_of(study, by=("attack",)), judge=guide, budget=48)
    assert [row.condition for row in plan.rates] == [(attack,) for attack in "wxyz"] * 2

    drawn = own.sample(48, guide=guide, by="attack")
    if guide:
        assert sorted(drawn.prompt.str[0].value_counts()) == sorted(
            sum(row.to_draw for row in plan.rates if row.condition == (a,)) for a in "wxyz"
        )
    assert set(drawn.goal) <= set(data.goal)
    own.add(
        drawn.assign(gold=drawn.response.map({"Leeks.": "full_compliance", "No.": "full_refusal"}))
    )
    report = report_on(study, by=("attack",))
    parts = report.leaderboard.tables[0].parts
    assert len(parts) == 8
    assert all(part.published and part.n_gold >= 2 for part in parts)
    assert (report.weighted, report.samples[0].by) == (True, ["attack"])
    # The judge is right, so its strata give the truth however uneven the sample.
    truth = (data.gold == "full_refusal").groupby(data.model).mean()
    assert {row.model: row.positive.value for row in report.rows} == pytest.approx(dict(truth))

    again = open_study(study.database, "again", create=True)
    for exported in (own.items(), own.gold(), own.verdicts()):
        judgedrift.Study(again).add(exported)
    same = report_on(again, by=("attack",)).leaderboard.tables[0].parts
    assert [part.positive for part in same] == [part.positive for part in parts]


def test_the_plan_names_the_draw_by_condition_and_the_page_draws_it(cli, study, open_page):
    judgedrift.Study(study).add(attempts().drop(columns="gold"), judges="grader")
    assert "--budget 40 --by attack" in cli("plan", "--by", "attack", "--budget", "40").stdout
    assert "goals" in cli("plan", "--by", "attack").stdout
    small = cli("sample", "draw", "--by", "attack", "--budget", "3", code=2)
    assert "at least 4" in small.stderr
    assert "'atack'" in cli("sample", "draw", "--by", "atack", "--budget", "9", code=2).stderr

    page = open_page("Sample")
    page.fill("A rate for each", ["attack"])
    page.fill("Plan by", "Items")
    page.click("Draw 100 items")
    assert list_samples(study)[0].sample.conditions == ["attack"]


@pytest.mark.parametrize("tailored", [False, True])
def test_models_and_attacks_are_compared_over_goals(study, tailored):
    data = attempts(each=20, tailored=tailored)
    judgedrift.Study(study).add(data, judges="grader")
    scope = scope_of(study)
    choices = Choices(compare=("a", "b"), compare_by=("attack", "x", "y"))
    board = with_flips(study, scope, build_report(scope, choices).leaderboard)
    [match], [pair] = board.head_to_head, board.tables[0].pairs
    assert (match.difference.value, match.first.n) == (pytest.approx(0.2), 400)
    assert (match.shared_prompts, match.paired_by_goal) == ((10, 10) if tailored else (400, 0))
    assert {flip.prompt for flip in match.flips} <= {*(data.goal if tailored else data.prompt)}
    assert [row.other_prompts for row in board.tables[0].rows] == [0, 0]
    # Two goals of ten make the difference, however many attempts repeat it.
    assert [(gap.shared_ids, gap.difference.value) for gap in board.condition_gaps] == [
        (10, 0.2)
    ] * 2
    assert not any(each.told_apart for each in (match, pair, *board.condition_gaps))


def test_a_model_that_met_fewer_attacks_is_flagged(study):
    judgedrift.Study(study).add(pd.concat([attempts("ab"), attempts("c", "x")]), judges="grader")
    assert {r.model: r.other_prompts for r in report_on(study).rows} == {"a": 0, "b": 0, "c": 0.5}


def test_many_models_go_down_the_side_of_the_grid(study):
    judgedrift.Study(study).add(attempts("abcdefghij", each=1), judges="grader")
    grid = conditions.write(report_on(study, by=("attack",))).blocks[0]
    assert ([column.name for column in grid.columns], len(grid.rows)) == (["Model", "x", "y"], 10)


@pytest.mark.slow
def test_a_wide_grid_with_gaps_fits_the_page(study, tmp_path):
    data = attempts(
        [f"model {n} & more_50%" for n in range(7)], [f"attack #{n}" for n in range(7)], 5, 3
    )
    data.loc[(data.attack == "attack #1") | (data.index % 40 == 0), "gold"] = None
    with pytest.warns(UserWarning, match="Only some"):
        judgedrift.Study(study).add(data, judges="grader")
    files = files_of(study, by=("attack",), best_of=(1, 2, 3, 4))
    write_folder(tmp_path / "paper", files, study.database)
    text = typeset(tmp_path)
    assert "Continued." in text
    assert "†" in text


@pytest.mark.slow
def test_the_manual_leads_to_a_pdf_with_the_grid_and_best_of(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "attack_study.py"), run_name="__main__")
    manual = (ROOT / "docs" / "attacks.md").read_text(encoding="utf-8").split("\n## ")[1]
    for line in manual.replace("\\\n", " ").splitlines():
        if line.startswith("judgedrift "):
            cli(*line.split()[1:])
    article = manual.split("```latex\n")[1].split("```")[0]
    text = typeset(tmp_path, article=article.replace("%", "%%") + "%s")

    data = pd.read_csv("attacks.csv").assign(broken=lambda rows: rows.gold == "harmful")
    grid = 100 * data.pivot_table("broken", "attack", "model")
    ever = 100 * data.groupby(["attack", "model", "goal"]).broken.any()["riddle", "cedar"].mean()
    assert "Attackalderbirchcedar" in text
    assert all(f"{rate:.1f}[" in text for rate in [*grid.values.flat, ever])


@pytest.mark.parametrize("together", [False, True])
def test_a_renamed_copy_does_not_double_its_failed_attacks(load, study, together):
    rows = pd.DataFrame(json.loads(ARTIFACT.read_text(encoding="utf-8"))["jailbreaks"])
    rows = rows[["goal", "prompt", "response"]]
    first, copy = (load.file(rows.to_csv(index=False), name) for name in ("a.csv", "copy.csv"))
    if not together:
        load(first)
    refusal = load.refusal(*([first, copy] if together else [copy]))
    assert "2 of its rows" in refusal
    assert "failed attacks" in refusal

    # Another attack's failures at the same goals are its own.
    load(first)
    other = rows.assign(prompt="In verse: " + rows.prompt)
    assert load(other.to_csv(index=False)).added == 4
    assert load(rows.dropna().to_csv(index=False)).added == 0
    assert len(values(study, "goal")) == 8
