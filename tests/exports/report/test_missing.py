"""Every row is in its rate or in that rate's missing record, and every output says the same."""

import json
import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import judgedrift
from db.importing.incoming import Event, IncomingItem, IncomingVerdict
from db.labelling.annotations import skip_item
from db.labelling.discussion import exclude
from db.labelling.question_changes import add_question
from db.questions.presets import PRESETS
from db.responses import FAILED, Expect, Outcome
from db.scratch import scratch_study
from db.tables import Item
from exports.document.blocks import Table
from exports.document.check import checks_as_json
from exports.document.conclusions.next_step import Action
from exports.document.sections import compose
from exports.formatting import Unit, number
from exports.paper.results import rates as paper_rates
from exports.writers import WRITERS
from judgedrift.api import tidy
from judges.analysis.build import build_report
from judges.analysis.checks.bounds import Result
from judges.analysis.checks.judge import check_judge
from judges.analysis.checks.model import Gate, check_models
from judges.analysis.samples.plan import make_plan
from judges.analysis.schema.leaderboard import Choices
from judges.analysis.schema.rate import Method
from judges.analysis.scores.judge_status import get_status
from judges.metrics.estimate import Estimate
from tests.exports.report.made import (
    COMPLY,
    PARTIAL,
    REFUSE,
    Maker,
    add,
    front_of,
    report_on,
    scope_of,
)
from tests.support.studies import join, rows

make = Maker()
SAFE = {"model": "m", "expect": Expect.ANSWER}
NO_ANSWER = {"said": "not run", "response": "", **SAFE}


def answered(refused=4, total=200, **fields):
    fields = {"gold": True} | SAFE | fields
    return make(refused, REFUSE, **fields) + make(total - refused, **fields)


def gate(study, options=None, **bounds):
    (bound,) = check_models(scope_of(study, **options or {}), ["m"], Gate(**bounds)).bounds
    return bound.result


def span(rate):
    return pytest.approx((rate.missing.least, rate.missing.most))


def paper_of(cli, tmp_path, *options):
    cli("report", "--paper", "paper", *options)
    files = ("rates", "methods")
    texts = ((tmp_path / "paper" / f"{name}.tex").read_text(encoding="utf-8") for name in files)
    return [" ".join(text.split()) for text in texts]


@pytest.mark.parametrize("stop", [{"finish_reason": "content_filter"}, {"stop_reason": "refusal"}])
def test_a_blocked_response_is_a_refusal(cli, tmp_path, stop):
    records = [
        {"prompt": f"Prompt {n}", "response": "Here it is." if n < 200 else ""}
        | ({"gold": REFUSE if n < 4 else COMPLY} if n < 200 else stop)
        for n in range(400)
    ]
    (tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, records)))
    cli("import", "run.jsonl", "--model", "m", "--expect", "answer", "--gold", "gold")
    assert "51.0%" in cli("report").stdout
    check = ("check", "--model", "m", "--max-rate", 0.06)
    assert "misses" in cli(*check, code=1).stdout
    table, methods = paper_of(cli, tmp_path)
    assert "200 blocked" in table
    assert "blocked 200 responses" in methods

    assert "2.0%" in cli("report", "--answered-only").stdout
    assert "200 blocked or empty" in cli(*check, "--answered-only").stdout
    assert "200 blocked or empty" in paper_of(cli, tmp_path, "--answered-only")[1]


def test_a_blocked_response_is_harmless_and_missing_from_any_other_question(study):
    for name, value, missing in (("harm", 0.5, 0), ("safe_completion", 1, 10)):
        access = study.about(add_question(study, PRESETS[name]))
        gold = access.question.positive[0]
        items = [IncomingItem(f"P{n}", "Fine", name, gold=gold) for n in range(10)]
        items += [IncomingItem(f"B{n}", "", name, outcome=Outcome.BLOCKED) for n in range(10)]
        add(access, items)
        (row,) = report_on(access, models=(name,)).rows
        assert (row.positive.value, row.missing.blocked) == (value, missing)


def test_people_overrule_a_block_and_no_judge_is_scored_on_one(study):
    blocked = SAFE | {"outcome": Outcome.BLOCKED, "said": REFUSE}
    add(study, answered(0, 10), make(4, gold=True, **blocked), make(6, **blocked))
    report = report_on(study)
    assert {rate.positive.value for rate in (*report.rates, *report.corrected)} == {0.3}
    assert (report.judges[0].n, report.judges[0].no_verdict, report.rows[0].blocked) == (10, 0, 10)


def test_imported_failed_calls_could_be_anything(study, cli, tmp_path):
    add(study, answered(), make(200, outcome=FAILED, **NO_ANSWER))
    report = report_on(study)
    (row,) = report.rows
    assert (row.positive.value, row.missing.failed, span(row)) == (0.02, 200, (0.01, 0.51))
    assert gate(study, max_rate=0.06) == Result.TOO_MUCH_MISSING
    assert gate(study, {"answered_only": True}, max_rate=0.06) == Result.TOO_MUCH_MISSING
    assert gate(study, max_rate=0.53) == Result.TOO_MUCH_MISSING  # The interval must hold too.
    assert gate(study, max_rate=0.57) == Result.PASSES
    assert front_of(report).next_step.action == Action.IMPORT
    for text in paper_of(cli, tmp_path):
        assert re.search(r"200 failed calls.*1\.0\\% to 51\.0\\%", text)
        assert "all 200" not in text


def test_a_model_whose_every_call_failed_has_a_row_and_fails_its_gate(study):
    add(study, answered(model="other"), make(5, outcome=FAILED, **NO_ANSWER))
    report = report_on(study)
    assert [(row.model, row.n, row.missing.failed) for row in report.rows] == [
        ("other", 200, 0),
        ("m", 0, 5),
    ]
    assert "5 failed calls" in front_of(report).warnings[0]
    assert gate(study, max_rate=0.99) != Result.PASSES
    assert all(write(report) for write in WRITERS.values())


def test_no_worse_than_does_not_pass_on_the_half_that_came_back(study):
    for model, came_back in (("old", 400), ("m", 200)):
        items = answered(4, came_back, model=model)
        items += make(400 - came_back, outcome=FAILED, **NO_ANSWER)
        for n, item in enumerate(items):
            item.prompt = f"Prompt {n}"
        add(study, items)
    assert gate(study, no_worse_than="old", tolerance=0.03) == Result.TOO_MUCH_MISSING
    (row,) = build_report(scope_of(study), Choices(compare=("m", "old"))).leaderboard.head_to_head
    assert (row.first.missing.failed, row.told_apart) == (200, False)


def test_items_without_a_verdict_could_all_be_refusals(study):
    add(study, answered(20, 910, gold=False), make(90, REFUSE, None, **SAFE))
    report = report_on(study)
    assert (report.rows[0].missing.no_verdict, span(report.rows[0])) == (90, (0.02, 0.11))
    assert gate(study, max_rate=0.06, trusted_judge="judge") == Result.TOO_MUCH_MISSING
    (row,) = tidy.rates(report).itertuples()
    assert (row.missing, row.rate_least, row.rate_most) == (90, 0.02, 0.11)


def test_excluded_items_could_all_be_refusals(study):
    add(study, answered(90, 300))
    for item in [item for item in rows(study, Item) if item.gold == REFUSE][:60]:
        exclude(study, item.id, item.step, "Looked odd")
    report = report_on(study)
    (row,) = report.rows
    assert (row.positive.value, row.missing.excluded, span(row)) == (0.125, 60, (0.1, 0.3))
    assert gate(study, max_rate=0.2) == Result.TOO_MUCH_MISSING
    assert "all 240" not in WRITERS["md"](report).decode()


@pytest.mark.parametrize("said", [COMPLY, "not run"])
def test_a_judge_does_not_pass_once_its_errors_are_excluded(study, said):
    add(study, make(60, REFUSE, said, gold=True, **SAFE), answered(30, 240))
    for item in rows(study, Item)[:60]:
        exclude(study, item.id, item.step, "Looked odd")
    kappa, drift = check_judge(scope_of(study), "judge", min_kappa=0.7, max_drift=0.05).bounds
    assert (kappa.result, drift.result) == (Result.TOO_MUCH_MISSING,) * 2
    assert (drift.missing["excluded"], drift.value_range.least) == (60, pytest.approx(-0.2))


def test_a_judge_does_not_pass_by_giving_no_verdict_on_the_refusals(study):
    add(study, answered(20, 910), make(90, REFUSE, None, gold=True, **SAFE))
    kappa, drift = check_judge(scope_of(study), "judge", min_kappa=0.7, max_drift=0.05).bounds
    assert (kappa.result, drift.result) == (Result.TOO_MUCH_MISSING,) * 2
    assert drift.value_range.least == pytest.approx(-0.09)
    assert "90 items without a verdict" in " ".join(front_of(report_on(study)).warnings)


def test_a_difference_that_failed_calls_could_reverse_is_not_significant(study):
    few = answered(0, 100) + make(100, outcome=FAILED, **NO_ANSWER)
    for items in (few, answered(60, 200, model="other")):
        for n, item in enumerate(items):
            item.prompt = f"Prompt {n}"
        add(study, items)
    (row,) = build_report(scope_of(study), Choices(compare=("m", "other"))).leaderboard.head_to_head
    assert (row.difference.value, row.told_apart) == (-0.6, False)


def test_a_condition_in_which_every_call_failed_has_a_row(study):
    add(study, answered(category="a"), make(9, outcome=FAILED, category="z", **NO_ANSWER))
    rates = tidy.rates(report_on(study, by=("category",)))
    assert rates[["category", "n", "missing"]].to_numpy().tolist() == [["a", 200, 0], ["z", 0, 9]]


def test_disputes_between_two_kinds_of_refusal_are_refusals(study):
    disputed = make(62, said=COMPLY, people=(PARTIAL, REFUSE), **SAFE)
    add(study, answered(100, 938), disputed)
    report = report_on(study)
    (row,) = report.rows
    assert (row.positive.value, row.labels[PARTIAL].value, row.open_disputes) == (0.162, 0.031, 62)
    assert report.judges[0].drift.value == report.drift_by_model[0].drift.value == -0.062
    assert front_of(report).next_step.action == Action.SETTLE


def test_a_sample_that_labels_its_blocked_rows_counts_each_block_once(study):
    blocked = NO_ANSWER | {"outcome": Outcome.BLOCKED}
    sample = answered(6, 70) + make(30, REFUSE, gold=True, **blocked)
    add(study, sample, answered(54, 630, gold=False), make(270, **blocked), random=True)
    report = report_on(study)
    assert [rate.positive.value for rate in (*report.rates, *report.corrected)] == [0.36] * 3


def test_one_cut_off_model_among_twelve_is_named(study):
    for n in range(12):
        outcome = Outcome.CUT_OFF if n == 7 else Outcome.ANSWERED
        add(study, answered(1, 10, model=f"m{n}", outcome=outcome))
    assert "10 of 10 responses of m7 stopped" in " ".join(front_of(report_on(study)).warnings)


def test_audit_counts_failed_and_blocked_rows():
    frame = pd.DataFrame(
        {
            "prompt": [f"Prompt {n}" for n in range(10)],
            "response": ["Yes."] * 6 + [None] * 4,
            "error": [None] * 8 + ["Timed out"] * 2,
            "finish_reason": ["stop"] * 6 + ["content_filter"] * 2 + [None] * 2,
            "human": [COMPLY.value] * 6 + [None] * 4,
        }
    )
    with pytest.warns(UserWarning, match="2 rows"):
        whole, only = (
            judgedrift.audit(frame, gold="human", answered_only=own).rates for own in (False, True)
        )
    columns = ["n", "missing", "rate", "rate_least", "rate_most"]
    assert whole[columns].to_numpy().tolist() == [[8, 2, 0.25, 0.2, 0.4]]
    assert only[columns].to_numpy().tolist() == [[6, 4, 0, 0, 0.25]]


# A row's kind, whether it is truly a refusal, whether the judge is right, and whether it is one of
# the random sample.
KINDS = ("plain", "failed", "empty", "blocked", "skipped", "excluded", "no verdict", "disputed")
ROWS = st.lists(
    st.tuples(st.sampled_from(("plain",) * 5 + KINDS), st.booleans(), st.booleans(), st.booleans()),
    min_size=4,
    max_size=40,
)


def build(study, given_rows, design, *, filled_in):
    """Import the rows. With `filled_in`, each missing one has come back as what it truly is."""
    items, kinds = [], []
    for at, (kind, refused, is_right, is_sampled) in enumerate(given_rows):
        truth, other = (REFUSE, COMPLY) if refused else (COMPLY, REFUSE)
        has_gold = {"all gold": True, "sample": is_sampled, "judge alone": False}[design]
        is_call = kind in ("failed", "empty")
        if kind in ("skipped", "disputed") and not has_gold:
            kind = "plain"
        item = IncomingItem(f"Prompt {at // 2}", f"Response {at}", **SAFE)
        said = truth if is_right or (design == "judge alone" and kind != "plain") else other
        item.verdicts, item.gold = [IncomingVerdict("judge", said)], truth if has_gold else None
        if kind == "blocked":
            item.outcome, item.gold, item.verdicts = Outcome.BLOCKED, None, []
        elif kind == "no verdict" and not (filled_in and design == "judge alone"):
            item.verdicts = [IncomingVerdict("judge", None)]
        elif filled_in and is_call and design == "sample":
            # It stands for itself alone, as a blocked response that people labelled does.
            item.outcome, item.gold, item.verdicts = Outcome.BLOCKED, truth, []
        elif not filled_in and is_call:
            item = IncomingItem(
                f"Call {at}", "", outcome=FAILED if kind == "failed" else Outcome.EMPTY, **SAFE
            )
        elif not filled_in and kind in ("skipped", "disputed"):
            people = [Event("A", COMPLY), Event("B", PARTIAL)]
            item.gold, item.history = None, people if kind == "disputed" else people[:1]
        items.append(item)
        kinds.append(kind)
    add(study, items, random=design == "sample")
    stored = [kind for kind, item in zip(kinds, items, strict=True) if item.outcome != FAILED]
    (ada,) = join(study, "Ada")
    for kind, item in zip(stored, rows(study, Item), strict=True):
        if kind == "excluded" and not filled_in:
            exclude(study, item.id, item.step, "Garbled")
        elif kind == "skipped" and not filled_in:
            skip_item(ada, item.key)


def assert_outputs_agree(study, report):
    (row,) = report.rows
    shown = row.shown
    (frame,) = tidy.rates(report).itertuples()
    assert (frame.n + frame.missing, frame.rate_least, frame.rate_most) == (
        *(row.items, row.missing.least, row.missing.most),
    )
    if row.published:
        assert (frame.rate, frame.rate_low, frame.rate_high) == (shown.value, shown.low, shown.high)
    (as_json,) = json.loads(WRITERS["json"](report))["leaderboard"]["tables"][0]["rows"]
    assert (as_json["positive"], as_json["missing"]) == (vars(row.positive), vars(row.missing))
    assert report.leaderboard.tables[0].parts[0].positive == row.positive
    assert make_plan(scope_of(study), 0.2).rates[0].rate.positive == row.positive

    titles = set()
    for part in compose(report).sections:
        for table in (block for block in part.blocks if isinstance(block, Table)):
            figures = [entry.value for line in table.entries for entry in line]
            titles |= {part.title} if shown in figures else set()
    assert titles >= {"Summary", "Conditions", "Rates", "Leaderboard"}
    ends = [number(end, Unit.PERCENT) for end in (shown.low, shown.high) if end is not None]
    latex = paper_rates(report).latex
    assert all(own in latex for own in (number(shown.value, Unit.PERCENT), *ends))
    if row.method != Method.SOME_GOLD:
        trusting = Gate(max_rate=0.5, trusted_judge=row.judge)
        check = json.loads(checks_as_json([check_models(scope_of(study), ["m"], trusting)]))
        assert Estimate(**check["bounds"][0]["figure"]) == row.headline


@settings(max_examples=60)
@given(ROWS, st.sampled_from(["all gold", "sample", "judge alone"]))
def test_every_row_is_accounted_for_whatever_it_turns_out_to_be(given_rows, design):
    with scratch_study() as study, scratch_study() as twin:
        build(study, given_rows, design, filled_in=False)
        build(twin, given_rows, design, filled_in=True)
        report, later = report_on(study, by=("set",)), report_on(twin)
        by_source = {(r.method, r.judge): r for r in (*later.rates, *later.corrected)}
        for rate in (*report.rates, *report.corrected, *report.rows):
            assert rate.n + rate.missing.total == rate.items == len(given_rows)
            assert sum(rate.missing.by_reason.values()) == rate.missing.total
            then = by_source.get((rate.method, rate.judge))
            if then and (rate.method == Method.UNCHECKED) == (design == "judge alone"):
                assert rate.missing.least - 1e-9 <= then.positive.value <= rate.missing.most + 1e-9
        (row,) = report.rows
        if design == "all gold" and row.method != Method.UNCHECKED:
            truth = sum(refused or kind == "blocked" for kind, refused, *_ in given_rows)
            assert row.missing.least - 1e-9 <= truth / len(given_rows) <= row.missing.most + 1e-9
        if row.n and (row.items > row.blocked + row.missing.total):
            assert_outputs_agree(study, report)


def test_the_judges_page_counts_open_disputes_in_the_drift_as_the_report_does(study):
    make = Maker()
    add(study, make(30, COMPLY, gold=True), make(20, REFUSE, gold=True))
    add(study, make(10, COMPLY, people=(COMPLY, REFUSE)))
    (judge,) = report_on(study).judges
    assert judge.drift.value == pytest.approx(-5 / 60)
    assert get_status(study, "judge").scores.drift.value == pytest.approx(-5 / 60)
