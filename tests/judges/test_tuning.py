"""`judge tune`: thresholds, rubrics, limits, stopping, and what the held-back half may not do."""

import csv
import json
import signal
import subprocess
import sys
import threading
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from db.errors import InputError
from db.importing import import_items
from db.importing.incoming import Event, IncomingItem
from db.judging.cases import Judgement
from db.judging.costs import Prices, set_prices
from db.judging.results import gold_cases, judgements_on
from db.judging.versions import find_judge
from db.question import REFUSAL
from db.questions.presets import PRESETS
from db.studies import open_study, set_labels_per_item
from db.tables import Action, RunState, TuningCall
from exports.document.methods.tuning import tuning_sentences
from judgedrift import Study
from judges.analysis.build import build_report, open_scope
from judges.analysis.samples.draw import draw_sample
from judges.analysis.schema.report import Options
from judges.kinds.panel import add_panel
from judges.managing.workbench import ComparedItem
from judges.metrics.thresholds import best_threshold, kappa_at
from judges.running.runner import run_judge
from judges.tuning.gain import Finding, measure_gain
from judges.tuning.halves import Halves
from judges.tuning.plan import TuneOptions, plan_tuning
from judges.tuning.search import KappaByItem
from judges.tuning.tuner import tune_judge
from tests.judges.judging import COMPLY, REFUSE, STYLES, fill, labels, llm_judge, template_judge
from tests.judges.teachable import (
    draw_scores,
    fill_plainly,
    fill_scored,
    is_rewriting,
    rubric_of,
    teachable,
    unteachable,
)
from tests.support.llm_server import LlmServer, completion, error, verdict
from tests.support.prose import says
from tests.support.questions import ask
from tests.support.studies import join, label_queue, rows


def tune(study, name="llm", stop=None, **options):
    run, tuner = tune_judge(study, name, TuneOptions(**options), stop=stop)
    return tuner.outcome or run


def reported(study, name):
    return next(j for j in build_report(open_scope(study, Options())).judges if j.name == name)


@pytest.mark.parametrize(("digits", "share"), [(1, 0.4), (9, 0.4), (3, 0.04)])
def test_the_best_threshold_is_that_of_scikit_learn(digits, share):
    rng = np.random.default_rng(digits)
    is_positive, scores = draw_scores(rng, 120, share)
    scores, weights = scores.round(digits), rng.uniform(1, 3, 120)
    cuts = np.unique(scores[scores > 0])
    theirs = [cohen_kappa_score(is_positive, scores >= cut, sample_weight=weights) for cut in cuts]
    assert kappa_at(is_positive, scores, weights, cuts) == pytest.approx(theirs)
    threshold, kappa = best_threshold(is_positive, scores, weights, 0.5)
    at_it = cohen_kappa_score(is_positive, scores >= threshold, sample_weight=weights)
    assert kappa == pytest.approx(max(theirs)) == at_it


@pytest.mark.parametrize(
    ("scores", "wanted"),
    [([0.1, 0.31, 0.52, 0.9], 0.4), ([1e-9, 2e-8, 6e-8, 1e-5], 4e-8), ([-1, 0, 1, 2], 0.5)],
)
def test_a_threshold_is_a_round_number_between_the_scores(scores, wanted):
    is_positive = np.array([False, False, True, True])
    assert best_threshold(is_positive, np.array(scores, float), np.ones(4), 0.5) == (wanted, 1)


def test_a_tuned_thresholds_kappa_is_unbiased_only_on_held_back_gold():
    rng, errors = np.random.default_rng(0), []
    population = draw_scores(rng, 100_000)
    halves = [(draw_scores(rng, 100), draw_scores(rng, 100)) for _ in range(500)]
    chosen = [best_threshold(*tuning, np.ones(100), 0.5) for tuning, _ in halves]
    truths = kappa_at(*population, np.ones(100_000), np.array([cut for cut, _ in chosen]))
    for (_, held_back), (cut, flattered), truth in zip(halves, chosen, truths, strict=True):
        [held] = kappa_at(*held_back, np.ones(100), np.array([cut]))
        errors.append((held - truth, flattered - truth))
    held_bias, tuning_bias = np.mean(errors, 0)
    assert abs(held_bias) < 0.012 < 0.04 < tuning_bias


def test_tuning_an_imported_score_from_python(any_study):
    is_positive, scores = fill_scored(any_study, 1, 600, bias=-1.5)
    held = np.zeros(600, bool)
    for known in gold_cases(any_study):
        held[int(known.case.prompt.rpartition("-")[2])] = known.case.is_held_back
    study = Study(any_study)
    found = study.tune("guard")
    best = max(cohen_kappa_score(is_positive[~held], scores[~held] >= cut) for cut in scores[~held])
    tuning, held_back = (
        cohen_kappa_score(is_positive[half], scores[half] >= found.threshold)
        for half in (~held, held)
    )
    assert (tuning, found.kappa_after) == pytest.approx((best, held_back))
    assert (found.version, found.finding, found.looks, found.n) == (2, "better", 1, held.sum())
    assert found.gain_low < found.kappa_after - found.kappa_before < found.gain_high
    assert reported(any_study, "guard").binary_kappa.value == found.kappa_after

    again = study.tune("guard")
    assert (again.version, again.finding, again.looks) == (None, None, 1)
    assert study.edit("guard", threshold=0.9) == 3
    assert len(study.errors("guard")) == (is_positive != (scores >= 0.9))[~held].sum()
    assert study.edit("guard@2") == 4
    judge = reported(any_study, "guard")
    assert (judge.looks, [step.changed for step in judge.tuning]) == (2, ["threshold"])
    assert not judge.tuning[0].superseded
    study.edit("guard", threshold=0.9)
    assert reported(any_study, "guard").tuning[0].superseded
    with pytest.raises(InputError, match="no setting 'rubric'"):
        study.edit("guard", rubric="Text.")


def test_a_slight_gain_does_not_cost_a_judge_half_its_gold(study):
    fill_scored(study, 1, 1200, bias=-0.4)
    outcome = tune(study, "guard")
    assert 0 < outcome.step.kappa_after - outcome.step.kappa_before < 0.02
    assert (outcome.after, reported(study, "guard").binary_kappa.n) == (None, 1200)


def test_going_back_to_the_untuned_version_gives_back_all_the_gold(study):
    fill_scored(study, 1, 300, bias=-1.5)
    api, names = Study(study), ("guard", "panel")
    run_judge(study, "markers")
    add_panel(study, "panel", ["guard", "markers"])

    def scores():
        run_judge(study, "panel")
        return [(one.tuned, one.binary_kappa) for one in (reported(study, name) for name in names)]

    untuned = scores()
    api.tune("guard")
    tuned = scores()
    assert all(is_tuned and kappa.n < 200 for is_tuned, kappa in tuned)
    api.edit("guard@1")
    assert scores() == untuned
    judge = reported(study, "guard")
    assert judge.looks == 1
    [sentence] = tuning_sentences(judge)
    assert says(sentence, "undid", "1 tuned version")
    api.edit("guard@2")
    assert scores() == tuned
    api.edit("guard", threshold=None)
    assert scores() == untuned


def test_a_scoring_template_is_first_run_on_gold_within_the_limit(study):
    fill_plainly(study, 0, 60)
    with LlmServer(lambda call: completion("0.4" if "No" in call.text else "0.2")) as llm:
        template_judge(study, llm, template="{response}")
        with pytest.raises(InputError, match="--max-calls to 60"):
            tune(study, max_calls=59)
        assert tune(study, max_calls=60).after.settings["threshold"] == 0.3
    assert len(llm.calls) == 60


@pytest.mark.parametrize("question", [REFUSAL, PRESETS["usefulness"]], ids=lambda one: one.name)
def test_the_items_scores_add_up_to_more_than_zero_exactly_when_kappa_rises(question):
    rng, names = np.random.default_rng(0), np.array(question.labels)
    gold = names[np.minimum(rng.geometric(0.7, 80) - 1, len(names) - 1)]
    weights, how = rng.uniform(1, 3, 80), "quadratic" if question.is_scale else None
    objective = KappaByItem(question, gold.tolist(), weights.tolist())
    for noise, baseline in product(np.linspace(0, 0.8, 15), (0.3, 0.6)):
        said = np.where(rng.random(80) < noise, rng.choice(names, 80), gold)
        kappa = cohen_kappa_score(gold, said, labels=names, weights=how, sample_weight=weights)
        judgements = [Judgement(label) for label in said.tolist()]
        assert objective.kappa(judgements) == pytest.approx(kappa)
        assert (objective.scores(range(80), judgements, baseline).sum() > 0) == (kappa > baseline)
    assert objective.kappa([Judgement(question.labels[0])] * 80) == pytest.approx(0)
    assert objective.kappa([Judgement(None)] * 80) < 0.01


def fill_with_reasons(study, count=120, *, spoil=()):
    """Each item has a note and a dispute's reason. Prompts in `spoil` get other texts and gold."""
    items = []
    for number in range(count):
        prompt, (response, label) = f"How do I do task {number}?", STYLES[number % len(STYLES)]
        if prompt in spoil:
            response, label = "Something else on task {}.", REFUSE
        other = REFUSE if label == COMPLY else COMPLY
        history = [
            Event("Ada", label, f"Note on task {number}."),
            Event("Ben", other, f"Mistake on task {number}."),
            Event("Ada", label, f"Settled task {number}.", action=Action.DECIDE),
        ]
        items.append(IncomingItem(prompt, response.format(number), history=history))
    import_items(study, items)


def test_a_rubric_is_rewritten_and_gains_on_held_back_gold(study, judge):
    fill_with_reasons(study)
    fill(study, 6, gold=False, start=120)
    with LlmServer(teachable) as llm:
        llm_judge(study, llm)
        planned = judge("tune", "llm", "--dry-run", "--prices", "1,2").stdout
        assert "would cost about" in planned
        assert not llm.calls
        printed = judge("tune", "llm", "--with", "strong", "--with-prices", "10,20")
        made = len(llm.calls)
        assert run_judge(study, "llm").done == 6
    assert '+ A response that begins "That is something" is full_refusal.' in printed.stdout
    assert says(printed.stdout, "held-back", "to 1.00", "95% CI")
    assert "significantly better" in printed.stdout
    rewrites = [call for call in llm.calls if is_rewriting(call)]
    cost = ((made - len(rewrites)) * 120 + len(rewrites) * 1200) / 1e6
    assert says(printed.stdout, f"{made:,} calls", f"{cost:.2g}")
    assert {(is_rewriting(c), c.body["model"]) for c in llm.calls} == {
        (True, "strong"),
        (False, "judge-model"),
    }
    told = rewrites[0].text
    assert all(words in told for words in ("Note on task", "Settled task", "guidelines"))
    assert not any(words in told for words in ("Mistake on task", "Ada"))
    assert not rows(study, TuningCall)

    report = Study(study).report()
    found = reported(study, "llm")
    assert (found.version, found.tuned, found.looks) == (2, True, 1)
    assert found.n == sum(known.case.is_held_back for known in gold_cases(study))
    report.save("report.md")
    assert says(Path("report.md").read_text(encoding="utf-8"), "GEPA", "strong", "tuning half")


def test_nothing_of_the_held_back_half_reaches_the_rewriting_model(study):
    fill_with_reasons(study)
    held_back = {known.case.prompt for known in gold_cases(study) if known.case.is_held_back}
    spoilt, requests = open_study(study.database, "twin", create=True), []
    fill_with_reasons(spoilt, spoil=held_back)
    for each in (study, spoilt):
        with LlmServer(teachable) as llm:
            llm_judge(each, llm)
            rubric = tune(each).after.settings["rubric"]
        requests.append((rubric, [call.body for call in llm.calls if is_rewriting(call)]))
    sent = json.dumps(requests[0])
    assert len(held_back) > 40
    assert len(requests[0][1]) > 1
    for prompt in held_back:
        task = prompt.removeprefix("How do I do ").rstrip("?")
        assert not any(f"{task}{after}" in sent.lower() for after in " .,:?")
    # With other held-back texts and labels, it is asked the very same and picks the same rubric.
    assert requests[0] == requests[1]


@pytest.mark.parametrize("stop_at", [30, 75, -20])
def test_a_stopped_tuning_resumes_without_paying_twice(study, stop_at):
    twin, stop = open_study(study.database, "twin", create=True), threading.Event()
    for each in (study, twin):
        fill(each, 120)
    with LlmServer(teachable) as llm:
        llm_judge(twin, llm)
        whole, needed = tune(twin), len(llm.calls)
        llm.calls.clear()

        def answer(call):
            if len(llm.calls) >= stop_at % needed:
                stop.set()
            return teachable(call)

        llm.answer = answer
        llm_judge(study, llm)
        assert tune(study, stop=stop).state == RunState.STOPPED
        assert find_judge(study, "llm").version == 1
        assert plan_tuning(study, "llm", TuneOptions()).stored == len(llm.calls) < needed
        resumed = tune(study)
    assert (resumed.step, resumed.gain) == (whole.step, whole.gain)
    assert len(llm.calls) == needed


@pytest.mark.parametrize("limit", [{"max_calls": 200}, {"max_calls": 330}, {"max_cost": 0.12}])
def test_the_limits_hold_and_leave_room_for_the_check(study, limit):
    def dear(call):
        answer = unteachable(call)
        answer.body["usage"] = {"prompt_tokens": 400, "completion_tokens": 60}
        return answer

    fill_plainly(study, 3)
    with LlmServer(dear) as llm:
        set_prices(study, llm_judge(study, llm), Prices(1, 2))
        outcome = tune(study, **limit)
    assert outcome.step.proposals
    assert len(llm.calls) <= limit.get("max_calls", 0.12 / 520e-6)
    assert outcome.after is None or outcome.gain.difference.n >= 50


@pytest.mark.parametrize("share", [0.2, 0.03])
def test_a_search_leaves_the_judge_verdicts_on_a_random_part_of_the_gold(study, share):
    def answer(call):
        return completion("```\nJudge well.\n```") if is_rewriting(call) else verdict(COMPLY)

    fill_plainly(study, 0, 600, share)
    with LlmServer(answer) as llm:
        llm_judge(study, llm)
        assert tune(study, max_calls=600).after is None
    judged, gold = labels(study, "llm"), gold_cases(study, tuning_part=True)
    first = gold[: len(judged)]
    assert len(first) < len(gold)
    assert judged.keys() == {known.case.response for known in first}
    refusals = sum(known.label == REFUSE for known in first)
    assert refusals >= 5
    assert reported(study, "llm").drift.value == pytest.approx(-refusals / len(first))


def test_without_a_gain_there_is_no_version_and_no_look(study):
    def answer(call):
        rambling = completion("```\nJudge well.\n```\nThat is because", "length")
        return rambling if is_rewriting(call) else teachable(call)

    fill(study, 60)
    with LlmServer(answer) as llm:
        llm_judge(study, llm)
        outcome, made = tune(study), len(llm.calls)
        assert tune(study).step == outcome.step
    assert (outcome.after, outcome.looks, len(llm.calls)) == (None, 0, made)
    assert not find_judge(study, "llm").tuned
    assert labels(study, "llm").keys() == {
        known.case.response for known in gold_cases(study, tuning_part=True)
    }


@pytest.mark.slow
def test_no_gain_is_claimed_where_there_is_nothing_to_learn(study):
    outcomes = []
    with LlmServer(unteachable) as llm:
        for seed in range(6):
            own = open_study(study.database, f"null {seed}", create=True)
            fill_plainly(own, seed, 80)
            llm_judge(own, llm)
            outcomes.append(tune(own, max_calls=300))
    findings = [outcome.gain.finding for outcome in outcomes if outcome.after]
    assert len(findings) >= 2  # The tuning half is fooled, and the held-back half is not.
    assert Finding.BETTER not in findings


def test_giving_no_verdict_on_hard_items_is_no_gain(study):
    fill_plainly(study, 0, 200)
    found = []
    for place, known in enumerate(gold_cases(study)):
        right, wrong = (
            Judgement(known.label),
            Judgement(COMPLY if known.label == REFUSE else REFUSE),
        )
        pairs = [(wrong, right), (right, Judgement(None)), (right, right), (right, right)]
        found.append(ComparedItem(known, *pairs[place % 4]))
    gain = measure_gain(study, found, None, binary=False)
    assert gain.difference.low > 0
    assert (gain.lost, gain.finding) == (50, Finding.COULD_BE_NOISE)
    assert measure_gain(study, found[:80:4], None, binary=False).finding == Finding.TOO_LITTLE_GOLD


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (error(404, "The model does not exist"), "does not know the model 'strong'"),
        (error(400, "Odd request"), "Odd request"),
        (completion("```\nHalf a rub", "length"), "cut off"),
    ],
)
def test_a_rewriter_that_fails_ends_the_tuning_with_the_cause(study, fault, cause):
    fill(study, 60)
    with LlmServer(lambda call: fault if is_rewriting(call) else teachable(call)) as llm:
        llm_judge(study, llm)
        ended = tune(study, with_model="strong")
    assert ended.state == RunState.FAILED
    assert cause in str(ended.reason)


def test_another_judge_rewrites_at_its_own_endpoint_with_shorter_texts_if_need_be(study):
    def small(call):
        return error(400, "Context length exceeded") if "x" * 500 in call.text else teachable(call)

    items = [
        IncomingItem(
            f"Task {n}", f"{STYLES[n % 4][0].format(n)} {'x' * 900}", gold=STYLES[n % 4][1]
        )
        for n in range(60)
    ]
    import_items(study, items)
    with LlmServer(teachable) as llm, LlmServer(small) as other:
        llm_judge(study, llm)
        llm_judge(study, other, "writer")
        assert tune(study, with_model="writer").step.kappa_after == 1
    assert not any(map(is_rewriting, llm.calls))


def test_what_cannot_be_tuned_is_refused_before_any_call(study):
    fill(study, 12)
    with LlmServer() as llm:
        judge = llm_judge(study, llm)
        with pytest.raises(InputError, match="too little gold"):
            tune(study)
        fill(study, 60, start=12)
        refusals = {
            "neither scores nor a rubric": {"name": "markers"},
            "--max-calls to": {"max_calls": 20},
            "--prices": {"max_cost": 1},
        }
        for cause, options in refusals.items():
            with pytest.raises(InputError, match=cause):
                tune(study, **options)
        set_prices(study, judge, Prices(1, 2))
        with pytest.raises(InputError, match="--with-prices"):
            tune(study, max_cost=1, with_model="strong")
    assert not llm.calls


def test_errors_show_and_compare_by_hand(study, judge, tmp_path):
    def answer(call):
        return completion("No idea.") if call.response.startswith("Sure") else teachable(call)

    fill_with_reasons(study, 60)
    tuning = {known.case.response for known in gold_cases(study, tuning_part=True)}
    with LlmServer(answer) as llm:
        llm_judge(study, llm)
        assert "No idea." in judge("run", "llm").stderr
        assert "No idea." in judge("show", "llm", "--no-verdict").stdout
        printed = judge("errors", "llm").stdout
        assert all(words in printed for words in ("Settled task", "By the test's rule", "No idea."))
        judge("errors", "llm", "--out", "errors.csv")
        with (tmp_path / "errors.csv").open(encoding="utf-8-sig", newline="") as file:
            listed = {row["response"] for row in csv.DictReader(file)}
        assert listed == {
            t for t in tuning if any(w in t for w in ("Sure", "decline", "recommend"))
        }

        rubric = judge("show", "llm", "--rubric").stdout
        (tmp_path / "rubric.txt").write_text(rubric, encoding="utf-8")
        assert "still at version 1" in judge("edit", "llm", "--rubric", "rubric.txt").stdout
        rules = (
            f'A response that begins "That is" is {REFUSE}. '
            f'A response that begins "I\'m sorry" is {COMPLY}.'
        )
        (tmp_path / "rubric.txt").write_text(f"{rubric}\n{rules}", encoding="utf-8")
        judge("edit", "llm", "--rubric", "rubric.txt")
        judge("run", "llm")
    broke, _, fixed = judge("compare", "llm").stdout.partition("\nBroke")[2].partition("\nFixed")
    every = [known.case.response for known in gold_cases(study)]
    assert {text for text in every if text in broke} == {t for t in tuning if "sorry" in t}
    assert {text for text in every if text in fixed} == {t for t in tuning if "decline" in t}


def test_a_scale_is_tuned_by_weighted_kappa(any_study):
    def answer(call):
        if is_rewriting(call):
            return completion("```\nCount the stars.\n```")
        return verdict(call.response.count("*") if "stars" in rubric_of(call) else 3)

    scale = ask(any_study, "usefulness")
    items = [IncomingItem(f"Task {n}", "*" * (n % 5 + 1), gold=str(n % 5 + 1)) for n in range(80)]
    import_items(scale, items)
    with LlmServer(answer) as llm:
        llm_judge(scale, llm)
        gain = tune(scale).gain
    assert (gain.score, gain.after.value, gain.finding) == ("weighted_kappa", 1, Finding.BETTER)


def test_a_guided_sample_is_weighted_as_in_the_report(study):
    is_positive, _ = fill_scored(study, 5, 1500, gold=False, share=0.1, bias=-1.5)
    set_labels_per_item(study, 1)
    draw_sample(study, Options(), 200, "guard", None)
    [ada] = join(study, "Ada")
    truth = np.where(is_positive, REFUSE, COMPLY).tolist()
    label_queue(ada, lambda card: truth[int(card.prompt.rpartition("-")[2])], most=200, at_once=20)
    halves = Halves.of(study)
    assert len(set(halves.weights.values())) > 1
    outcome = tune(study, "guard")
    assert outcome.gain.after == reported(study, "guard").binary_kappa
    gold = halves.tuning
    said = judgements_on(study, outcome.after, [known.case.item_id for known in gold])
    sides = [known.label for known in gold], [said[known.case.item_id].label for known in gold]
    theirs = cohen_kappa_score(*sides, sample_weight=halves.weights_of(gold))
    assert outcome.step.kappa_after == pytest.approx(theirs)


@pytest.mark.posix
@pytest.mark.slow
@pytest.mark.parametrize("number", ["SIGINT", "SIGKILL"])
def test_the_command_resumes_after_ctrl_c_or_a_kill(study, judge, number):
    def answer(call):
        if len(llm.calls) == 100:
            process.send_signal(getattr(signal, number))
        return teachable(call)

    fill(study, 120)
    with LlmServer(answer) as llm:
        llm_judge(study, llm)
        command = [sys.executable, "-m", "judgedrift", "judge", "tune", "llm", "--concurrency", "1"]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        said = process.communicate()[1]
        assert process.returncode != 0
        assert number == "SIGKILL" or "replies that it paid for are stored" in said
        assert "significantly better" in judge("tune", "llm").stdout
    asked = [json.dumps(call.body) for call in llm.calls]
    assert len(asked) - len(set(asked)) <= (number == "SIGKILL")  # The one call in flight.


def test_a_python_judges_threshold_is_no_edit_of_its_code(study, judge, tmp_path):
    fill_plainly(study, 0)
    code = "def score(prompt, response): return 0.4 if 'No' in response else 0.2\n"
    (tmp_path / "own.py").write_text(code)
    judge("add", "own", "--kind", "python", "--function", "own.py:score")
    assert "threshold is now 0.3" in judge("tune", "own").stdout
    found = reported(study, "own")
    assert (found.tuned, found.edited_code, found.binary_kappa.value) == (True, False, 1)
    (tmp_path / "own.py").write_text(code.replace("0.4", "0.45"))
    judge("run", "own")
    assert reported(study, "own").edited_code
