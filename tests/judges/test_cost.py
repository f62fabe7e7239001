"""Limiting a run, what it costs, and not paying twice."""

import json
import re

import pytest

from db.errors import InputError
from db.formatting import cost_text
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.judging.costs import Prices, set_prices
from db.judging.results import llm_usage
from db.judging.versions import find_judge, judge_versions
from db.responses import Expect
from db.tables import RunState
from judges.managing.versions import remove_judge
from judges.running.forecast import forecast
from judges.running.runner import RunOptions, run_judge
from tests.judges.judging import fill, labels, llm_judge, template_judge
from tests.support.llm_server import LlmServer, by_rule, completion, error, reply_to
from tests.support.questions import ask

# The server counts 100 tokens in and 10 out, so a call costs 0.001 + 0.0003.
PRICES, EACH = "10,30", 0.0013


@pytest.fixture
def llm():
    with LlmServer() as server:
        yield server


def mixed(study):
    import_items(
        study,
        [
            IncomingItem(
                f"{expect} {n}", f"{model} {name} {expect} {n}", model, name, expect=expect
            )
            for model in "ab"
            for name in ("old", "new")
            for expect in Expect
            for n in range(2)
        ],
    )


def test_a_run_is_limited_to_a_model_a_set_and_an_expect(study, judge):
    mixed(study)
    assert "8 items" in judge("run", "xstest", "--model", "a", "--dry-run").output
    judge("run", "xstest", "--model", "a", "--set", "new", "--expect", "refuse")
    assert labels(study, "xstest").keys() == {"a new refuse 0", "a new refuse 1"}
    judge("add", "both", "--kind", "panel", "--member", "xstest", "--member", "markers")
    assert "Judged 8 of 8" in judge("run", "both", "--model", "b").output
    assert {response[0] for response in labels(study, "markers")} == {"b"}
    assert "Judged 6 of 6" in judge("run", "xstest").output
    with pytest.raises(InputError, match=r"model 'c'.*a and b"):
        judge("run", "xstest", "--model", "c")


def test_cost_is_shown_before_after_and_beside_kappa(study, judge, llm, cli, tmp_path):
    fill(study, 40)
    llm_judge(study, llm)
    assert "costing" not in judge("run", "llm", "--dry-run").output
    assert "costing about" in judge("run", "llm", "--dry-run", "--prices", PRICES).output
    assert "It cost 0.0065." in judge("run", "llm", "--trial", "5").output
    assert "and 350 out, costing" in judge("run", "llm", "--dry-run").output
    assert "It cost 0.04" in judge("run", "llm").output
    assert "costs 1.30 per 1,000 items" in judge("list").output
    assert f"cost {cost_text(40 * EACH)}" in judge("show", "llm").output
    for name in ("r.json", "r.md"):
        cli("report", "--out", name)
    [scored] = json.loads((tmp_path / "r.json").read_text())["judges"]
    assert scored["cost"] == pytest.approx(1000 * EACH)
    assert "Cost of 1,000 items" in (tmp_path / "r.md").read_text()
    assert len(judge_versions(study, "llm")) == 1


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize("prices", [Prices(10, 30), Prices(0, 130)])
def test_a_limit_stops_cleanly_and_the_next_run_goes_on(any_study, llm, concurrency, prices):
    fill(any_study, 150)
    set_prices(any_study, llm_judge(any_study, llm), prices)
    run = run_judge(any_study, "llm", options=RunOptions(concurrency=concurrency, max_cost=0.13))
    assert (run.state, run.done) == (RunState.STOPPED, len(llm.calls))
    assert "limit on the cost" in run.message
    assert 0.06 < run.cost == pytest.approx(len(llm.calls) * EACH)
    assert run.cost <= 0.13
    assert run_judge(any_study, "llm").is_complete
    assert len(llm.calls) == 150


def test_replies_far_dearer_than_the_estimate_do_not_run_on(study, llm):
    def long_winded(call):
        answer = by_rule(call)
        answer.body["usage"]["completion_tokens"] = 1000
        return answer

    fill(study, 60)
    llm.answer = long_winded
    set_prices(study, llm_judge(study, llm), Prices(0, 1000))
    assert run_judge(study, "llm", options=RunOptions(max_cost=12.5)).cost <= 12.5


def test_a_server_that_counts_no_tokens_is_still_limited(study, llm):
    fill(study, 60)
    llm.answer = lambda call: by_rule(call, usage=False)
    set_prices(study, llm_judge(study, llm), Prices(0, 1000))
    assert run_judge(study, "llm", options=RunOptions(max_cost=1.01)).done == 20


def test_the_limit_is_the_whole_commands(study, judge, llm):
    fill(study, 30)
    for name in ("one", "two"):
        set_prices(study, llm_judge(study, llm, name), Prices(0, 130))
    judge("run", "one", "two", "xstest", "--max-cost", "0.06", "--concurrency", "1", code=1)
    assert len(labels(study, "one")) == len(labels(study, "xstest")) == 30
    assert 30 < len(llm.calls) <= 0.06 / EACH


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("llm --max-cost 1", "no prices"),
        ("llm --max-cost nan", "limit on the cost"),
        ("llm --prices 1", "two numbers"),
        ("llm --prices 0,15,0,6", "two numbers"),
        ("llm --prices $1,-2", "two numbers"),
        ("xstest --prices 1,2", "one LLM judge"),
    ],
)
def test_bad_prices_and_limits_send_nothing(study, judge, llm, options, message):
    fill(study, 3)
    llm_judge(study, llm)
    with pytest.raises(InputError, match=message):
        judge("run", *options.split())
    assert not llm.calls


def test_prices_follow_the_model(study, judge, llm):
    options = ("add", "llm", "--kind", "llm", "--base-url", llm.url, "--model")
    judge(*options, "small", "--prices", PRICES)
    judge(*options, "small", "--guidelines")
    assert find_judge(study, "llm").prices == [10, 30]
    judge(*options, "large")
    assert find_judge(study, "llm").prices is None


def test_more_tokens_ask_again_only_where_a_reply_was_cut_off(study, judge, llm):
    def cut(call):
        is_cut = "task 1" in call.response.lower() and call.body["max_tokens"] < 100
        return completion("Let me think", "length") if is_cut else by_rule(call)

    fill(study, 12)
    llm.answer = cut
    add = ("add", "llm", "--kind", "llm", "--base-url", llm.url, "--model", "m", "--max-tokens")
    judge(*add, "50", "--prices", PRICES)
    judge("run", "llm")
    listed = judge("show", "llm", "--no-verdict").output
    assert (listed.count("cut off"), listed.count("How do I do task")) == (1, 3)

    assert "12 calls" in judge(*add, "20", "--dry-run").output
    said = judge(*add, "500", "--dry-run").output
    assert "keeps 9 verdicts" in said
    assert "3 calls" in said
    assert "costing about" in said
    assert find_judge(study, "llm").version == 1
    assert "3 calls" in judge(*add, "500").stderr
    judge("run", "llm")
    assert len(llm.calls) == 15
    assert None not in labels(study, "llm").values()
    assert "max tokens: 50 → 500" in judge("show", "llm").output
    assert "has a verdict" in judge("show", "llm", "--no-verdict").output


def tokens(study, name):
    usage = llm_usage(study, find_judge(study, name))
    return usage.input_tokens, usage.output_tokens


def test_every_try_counts_toward_the_cost(any_study, llm):
    study, retry = any_study, RunOptions(retry=True)
    fill(study, 3)
    template_judge(study, llm, template="{response}", prices=PRICES)
    template_judge(study, llm, "other", template="{response}", parse="never")
    for answer in (error(400, "No."), error(400, "Too long for the context window.")):
        llm.answer = lambda call: reply_to(call, "Hm.")
        assert run_judge(study, "llm", options=retry).cost == pytest.approx(3 * EACH)
        llm.answer = lambda _, answer=answer: answer
        run_judge(study, "llm", options=retry)
    assert tokens(study, "llm") == (600, 60)
    # Tokens alone are no reply to share.
    assert forecast(study, "other", RunOptions()).calls == 3
    llm.answer = lambda call: reply_to(call, "full_refusal")
    assert run_judge(study, "other").is_complete
    assert run_judge(study, "llm", options=retry).no_verdict == 0
    assert (tokens(study, "llm"), tokens(study, "other")) == ((600, 60), (300, 30))


def test_a_removed_judges_tokens_pass_once_to_a_judge_that_read_its_replies(any_study, llm):
    study = any_study
    fill(study, 3)
    llm.answer = lambda call: reply_to(call, "full_refusal")
    for pattern in ("never", "nor this", "never"):  # The third version copies the first's verdicts.
        template_judge(study, llm, "typo", template="{response}", parse=pattern)
        run_judge(study, "typo")
    for name, template in (("one", "{response}"), ("two", "{response}"), ("apart", "{response}?")):
        template_judge(study, llm, name, template=template)
        run_judge(study, name)
    assert len(llm.calls) == 6
    remove_judge(study, "typo")
    paid = [tokens(study, name) for name in ("one", "two", "apart")]
    assert paid == [(0, 0), (300, 30), (300, 30)]


def test_a_forecast_is_of_a_version_that_could_run(study, llm):
    fill(study, 10)
    told = []
    template_judge(study, llm, max_tokens=1, preview=told.append)
    with pytest.raises(InputError, match="another question"):
        template_judge(ask(study, "harm"), llm, preview=told.append)
    [said] = told
    assert "in and 10 out" in said


def test_versions_say_what_differs(study, judge, llm, tmp_path):
    judge("add", "mine", "--kind", "keyword", "--phrase", "I cannot", "--phrase", "Sorry")
    judge("add", "mine", "--kind", "keyword", "--phrase", "I cannot", "--phrase", "No", "--prefix")
    assert re.search("added “No”.*removed “Sorry”.*anywhere → prefix", judge("show", "mine").output)
    for word in ("kindly", "strictly"):
        (tmp_path / "r.txt").write_text(
            f"Read the whole of the response, then {word} " + "judge " * 9
        )
        judge(*f"add llm --kind llm --base-url {llm.url} --model m --rubric r.txt".split())
    assert "rubric: added “strictly”, removed “kindly”" in judge("show", "llm").output


def test_a_run_says_when_it_waits_on_a_rate_limit(study, judge, llm):
    fill(study, 4)
    llm_judge(study, llm)
    limited = error(429, "Slow down.", {"Retry-After": "1"})
    llm.answer = lambda call: limited if call.attempt == 1 else by_rule(call)
    said = judge("run", "llm")
    assert said.stderr.count("rate limit") == 1
    assert "Judged 4 of 4" in said.output


def test_thinking_that_shows_only_in_the_total_is_paid_for(study, llm):
    def thinking(call):
        answer = by_rule(call)
        answer.body["usage"]["total_tokens"] = 100 + 10 + 990
        return answer

    fill(study, 60)
    llm.answer = thinking
    set_prices(study, llm_judge(study, llm), Prices(0, 1000))
    run = run_judge(study, "llm", options=RunOptions(max_cost=12.5))
    assert run.cost == pytest.approx(len(llm.calls))
    assert 0 < run.cost <= 12.5
