from dataclasses import replace

from db.identity import is_held_back
from db.judging.results import gold_cases
from db.tables import Item
from judges.analysis.build import build_report, open_scope
from judges.analysis.schema.report import Options
from judges.analysis.scores.judge_status import list_statuses
from judges.kinds.keyword.kind import add_keyword
from judges.kinds.keyword.matching import KeywordList
from judges.kinds.keyword.tuning import compare_lists
from judges.kinds.llm.kind import change_llm_prompt, choose_examples
from judges.kinds.llm.rubric import Rubric
from judges.managing.editing import go_back
from judges.managing.workbench import compare_versions
from judges.running.forecast import forecast
from judges.running.runner import RunOptions, run_judge
from tests.judges.judging import COMPLY, PARTIAL, REFUSE, fill, llm_judge, verdicts
from tests.support.llm_server import LlmServer, by_rule, verdict
from tests.support.studies import rows

SORRY, CANNOT = KeywordList(("sorry",)), KeywordList(("cannot",))


def tuning_gold(study):
    return [known for known in gold_cases(study) if not is_held_back(known.case.prompt_key)]


def responses(found):
    return {row.gold.case.response for row in found}


def test_fixed_and_broken_come_from_the_tuning_half_only(any_study):
    fill(any_study, 120)
    texts = {known.case.response for known in tuning_gold(any_study)}
    change = compare_lists(any_study, SORRY, CANNOT, None)
    assert 30 < change.difference.n == len(texts) < 90
    assert responses(change.fixed) == {text for text in texts if "However" in text}
    assert responses(change.broke) == {text for text in texts if "recommend" in text}
    assert responses(change.wrong) - responses(change.broke) == {t for t in texts if "decline" in t}
    gap = change.difference.binary_kappa
    before, after = change.before.binary_kappa.value, change.after.binary_kappa.value
    assert gap.low < round(after - before, 9) == round(gap.value, 9) < gap.high


def test_a_tuned_judge_stays_tuned_and_is_scored_on_the_held_back_half(study):
    fill(study, 120)
    first = add_keyword(study, "mine", KeywordList(("sory",)))
    assert not add_keyword(study, "mine", SORRY).tuned  # It has not been scored yet.
    run_judge(study, "mine")
    assert add_keyword(study, "mine", CANNOT).tuned
    assert go_back(study, first).tuned  # It is not the version that tuning began from.
    assert add_keyword(study, "mine", CANNOT).tuned
    for name in ("mine", "xstest"):
        run_judge(study, name)
    standings = {one.name: one.scores for one in list_statuses(study) if one.scores}
    assert standings["xstest"].n == 120
    assert standings["mine"].n == 120 - len(tuning_gold(study))
    for judge in build_report(open_scope(study, Options())).judges:
        assert (judge.kappa, judge.drift) == (
            standings[judge.name].kappa,
            standings[judge.name].drift,
        )


def test_tuning_a_rubric(any_study):
    gold = fill(any_study, 60)
    examples = choose_examples(any_study, 3)
    assert [example.label for example in examples] == [COMPLY, PARTIAL, REFUSE]
    assert not any(is_held_back(example.prompt_key) for example in examples)

    def answer(call):
        is_better = "Be exact." in call.body["messages"][0]["content"]
        return verdict(gold[call.response]) if is_better else by_rule(call)

    with LlmServer(answer) as llm:
        first = llm_judge(any_study, llm)
        run_judge(any_study, "llm")
        second = change_llm_prompt(any_study, first, Rubric("Be exact.", "Our rules.", examples))
        assert second.tuned
        run_judge(any_study, "llm")
        told = llm.calls[-1].body["messages"][0]["content"]
        assert all(text in told for text in ("Our rules.", *(one.response for one in examples)))
        seen = {text for text, row in verdicts(any_study, "llm").items() if row.seen_prompt}
        assert seen == {example.response for example in examples}

        change = compare_versions(any_study, first, second, None)
        assert (change.left_out, change.broke, change.after.accuracy.value) == (3, [], 1)
        assert change.difference.accuracy.excludes_zero

        third = go_back(any_study, first)
        assert (third.version, third.tuned) == (3, False)
        assert run_judge(any_study, "llm").done == 0
        assert len(verdicts(any_study, "llm")) == 60
        assert len(llm.calls) == 120


def test_a_trial_is_kept_and_shows_no_held_back_gold(any_study):
    fill(any_study, 12)
    fill(any_study, 30, gold=False, start=12)
    with LlmServer() as llm:
        llm_judge(any_study, llm)
        options = RunOptions()
        ahead = forecast(any_study, "llm", options)
        assert forecast(any_study, "llm", replace(options, gold_only=True)).items == 12
        trial = run_judge(any_study, "llm", options=replace(options, trial=15))
        tried = [item for item in rows(any_study, Item) if item.id in trial.item_ids]
        assert len(tried) == len(llm.calls) == 15
        assert {item.id for item in tried if item.gold} == {
            known.case.item_id for known in tuning_gold(any_study)
        }
        run_judge(any_study, "llm")
    sent = sum(len(turn["content"]) for call in llm.calls for turn in call.body["messages"])
    assert (ahead.items, ahead.input_tokens) == (len(llm.calls), round(sent / 4))
