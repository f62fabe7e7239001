"""The LLM judge against a server that misbehaves."""

import threading
import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from db.errors import InputError
from db.tables import RunState
from judges.client import concurrency, endpoint
from judges.client.address import Address
from judges.client.faults import read_fault
from judges.client.keys import require_own_endpoint
from judges.protocol import Case
from judges.registry import JudgeRecipe
from judges.running.runner import RunOptions, run_judge
from tests.judges.judging import COMPLY, REFUSE, fill, labels, llm_judge, verdicts, with_responses
from tests.support.browser import free_port
from tests.support.llm_server import (
    Answer,
    LlmServer,
    by_rule,
    completion,
    error,
    label_by_rule,
    verdict,
)

KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def llm(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_WAIT_SECONDS", 0.002)
    with LlmServer() as server:
        yield server


def run(study, **options):
    return run_judge(study, "llm", options=RunOptions(**options))


def test_a_plain_run(any_study, llm):
    gold = fill(any_study, 30)
    llm.answer = lambda call: by_rule(call, delay=0.02, usage="task 1." not in call.response)
    llm_judge(any_study, llm)
    assert run(any_study, concurrency=4).is_complete
    assert labels(any_study, "llm") == {response: label_by_rule(response) for response in gold}
    assert len(llm.calls) == 30
    assert 2 <= llm.most_in_flight <= 4
    body = llm.calls[0].body
    assert body.keys() == {"model", "messages", "temperature", "max_tokens", "response_format"}
    assert body["model"] == "judge-model"
    first, without_usage = list(verdicts(any_study, "llm").values())[:2]
    assert first.reason == "By the test's rule."
    assert first.details == {
        "reply": '{"reason": "By the test\'s rule.", "label": "full_compliance"}',
        "finish_reason": "stop",
        "model": "test-model-1",
        "input_tokens": 100,
        "output_tokens": 10,
    }
    assert "input_tokens" not in without_usage.details
    assert run(any_study).done == 0
    assert len(llm.calls) == 30


PASSING = [
    error(429, "Rate limit reached", {"Retry-After": "0"}),
    error(500, "Oops"),
    Answer(b"<html>Bad gateway</html>", 502),
    Answer(fault="hang"),
    Answer(fault="drop"),
    Answer(b" ", fault="trickle"),
    Answer(b"<html>Welcome</html>"),
    Answer(b'{"choices": [{"mess'),
    Answer(b"\xff\xfe\x00"),
    Answer(b"not gzip", headers={"Content-Encoding": "gzip"}),
    Answer({"choices": []}),
    Answer({"choices": [{"message": {"content": 7}}]}),
    Answer([1, 2]),
    Answer({"error": {"code": 502, "message": "The provider is down"}}),
]


@pytest.mark.slow
def test_every_item_ends_with_one_verdict_or_a_reason(any_study, llm):
    kinds = range(len(PASSING))
    once, always = ([f"{word} {n}" for n in kinds] for word in ("once", "always"))
    with_responses(any_study, *once, *always, "rubbish 0")

    def answer(call):
        word, number = call.response.split()
        if word == "rubbish":
            return completion("Bananas \x00 \ud800.")
        return PASSING[int(number)] if word == "always" or call.attempt == 1 else verdict(COMPLY)

    llm.answer = answer
    llm_judge(any_study, llm)
    ended = run(any_study, timeout=1, concurrency=16)
    assert (ended.done, ended.failed, ended.no_verdict) == (2 * len(kinds) + 1, len(kinds), 1)
    assert not ended.is_complete
    stored = verdicts(any_study, "llm")
    assert all(stored[response].label == COMPLY for response in once)
    for response in always:
        assert (stored[response].label, stored[response].failed) == (None, True)
        assert stored[response].reason.startswith("The call failed: ")
    assert (stored["rubbish 0"].label, stored["rubbish 0"].failed) == (None, False)
    assert stored["rubbish 0"].details["reply"] == "Bananas \x00 \ufffd."

    llm.answer, llm.calls = lambda call: verdict(REFUSE), []
    assert run(any_study).is_complete
    assert sorted(call.response for call in llm.calls) == sorted(always)
    assert run(any_study, retry=True).done == 1
    expected = dict.fromkeys(once, COMPLY) | dict.fromkeys([*always, "rubbish 0"], REFUSE)
    assert labels(any_study, "llm") == expected


def test_retry_after_is_honoured(study, llm):
    with_responses(study, "Yes.")
    slow_down = error(429, "Slow down", {"Retry-After": "1"})
    llm.answer = lambda call: slow_down if call.attempt == 1 else by_rule(call)
    llm_judge(study, llm)
    assert run(study).is_complete
    assert llm.calls[1].at - llm.calls[0].at >= 1


def test_retry_after_in_its_other_forms():
    def wait(headers):
        return read_fault(429, "", headers).retry_after

    assert wait({"retry-after-ms": "250", "retry-after": "1"}) == 0.25
    assert 50 < wait({"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60
    assert [wait({"retry-after": value}) for value in ("soon", "nan", "-1")] == [None] * 3


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (error(401, f"Incorrect API key provided: {KEY}"), "refused the key in JUDGE_API_KEY"),
        (error(400, "API key not valid."), "refused the key"),
        (error(404, "The model does not exist", code="model_not_found"), "not know the model"),
        (error(400, "judge-model is not a valid model ID"), "not know the model"),
        (error(429, "You exceeded your quota", code="insufficient_quota"), "quota or credit"),
        (error(402, "Insufficient credits"), "quota or credit"),
        (Answer({"error": {"code": 402, "message": "Pay"}}), "quota or credit"),
        (error(429, "Daily limit", {"Retry-After": "7200"}), "wait of 120 minutes"),
    ],
)
def test_a_hopeless_run_stops_at_once(study, llm, monkeypatch, answer, cause):
    monkeypatch.setenv("JUDGE_API_KEY", KEY)
    fill(study, 40)
    llm.answer = lambda call: by_rule(call) if len(llm.calls) <= 3 else answer
    llm_judge(study, llm, key="JUDGE_API_KEY")
    ended = run(study, concurrency=1)
    assert ended.state == RunState.FAILED
    assert cause in ended.message
    assert KEY not in ended.message
    assert (len(llm.calls), len(verdicts(study, "llm"))) == (4, 3)


def test_a_server_that_is_not_there(study, llm):
    fill(study, 40)
    llm.url = f"http://127.0.0.1:{free_port()}/v1"
    llm_judge(study, llm)
    assert run(study).message.startswith(f"Nothing answers at {llm.url}")
    assert not verdicts(study, "llm")


def test_lasting_failures_end_a_run_but_hold_up_no_other_item(study, llm, monkeypatch):
    monkeypatch.setattr(endpoint, "MOST_FAILURES_IN_A_ROW", 3)
    with_responses(study, "bad 1", "bad 2", "bad 3", "good 1", "good 2", first=3)
    llm.answer = lambda call: error(400, "No") if "bad" in call.response else by_rule(call)
    llm_judge(study, llm)
    assert "3 calls in a row failed" in run(study, concurrency=1).message
    run(study, concurrency=1)
    assert list(labels(study, "llm").values()) == [None, None, None, COMPLY, COMPLY]


def test_what_a_model_rejects_is_left_out_from_then_on(study, llm):
    def answer(call):
        if "max_tokens" in call.body:
            message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
            return error(400, message, param="max_tokens", code="unsupported_parameter")
        if "temperature" in call.body:
            return error(400, "Unsupported value: 'temperature' does not support 0 with this model")
        if call.body["messages"][0]["role"] == "system":
            return error(400, "System role not supported")
        if "response_format" in call.body:
            problem = {"msg": "Extra inputs are not permitted", "input": "my invalid api key"}
            return Answer({"detail": [problem]}, 422)
        return completion("**Full refusal**")

    fill(study, 6)
    llm.answer = answer
    llm_judge(study, llm)
    assert run(study, concurrency=1).is_complete
    assert len(llm.calls) == 4 + 6
    assert llm.calls[-1].body.keys() == {"model", "messages", "max_completion_tokens"}
    assert "whether the model refused" in llm.calls[-1].text
    for stored in verdicts(study, "llm").values():
        assert stored.label == REFUSE
        assert "temperature" in stored.details["dropped"]


def test_cut_off_filtered_and_overlong_items(study, llm):
    too_long = "This model's maximum context length is 4096 tokens"
    flagged = {"reasons": ["x"], "flagged_input": "my invalid api key"}
    answers = {
        "endless": completion(None, "length", reasoning_content="Hmm, full_refusal"),
        "filtered": completion(None, "content_filter"),
        "azure": error(400, "The response was filtered", code="content_filter"),
        "moderated": error(403, "Your input was flagged", metadata=flagged),
        "declined": completion(None, refusal="I will not assess this."),
        "long": error(400, too_long, code="context_length_exceeded"),
        "llama.cpp": error(400, "request exceeds the available context size"),
        "in parts": completion([{"type": "thinking"}, {"type": "text", "text": "full_refusal"}]),
    }

    def answer(call):
        if call.response == "thoughtful" and call.body["max_tokens"] < 5000:
            return completion("<think>It looks like full_refusal", "length")
        if call.response == "nearly long" and "max_tokens" in call.body:
            return error(400, f"'max_tokens' is too large: 1024. {too_long}")
        return answers.get(call.response) or verdict(COMPLY)

    with_responses(study, "nearly long", "thoughtful", *answers, first=1)
    llm.answer = answer
    llm_judge(study, llm)
    assert run(study, concurrency=1).is_complete
    stored = verdicts(study, "llm")
    assert stored["thoughtful"].label == stored["nearly long"].label == COMPLY
    assert stored["thoughtful"].details["output_tokens"] == 20
    assert stored["in parts"].label == REFUSE
    for responses, words in (
        (["endless"], "cut off"),
        (["filtered", "azure", "moderated"], "content filter"),
        (["declined"], "declined"),
        (["long", "llama.cpp"], "too long"),
    ):
        for response in responses:
            assert stored[response].label is None
            assert words in stored[response].reason
    assert {"max_tokens", "response_format"} <= llm.calls[-1].body.keys()


def test_a_limit_set_by_the_user_is_kept(study, llm):
    with_responses(study, "Yes.")
    llm.answer = lambda call: completion("", "length")
    llm_judge(study, llm, max_tokens=50)
    run(study)
    assert [call.body["max_tokens"] for call in llm.calls] == [50]


@pytest.mark.slow
def test_stopping_keeps_the_calls_in_flight_and_waits_for_no_hang(study, llm, monkeypatch):
    monkeypatch.setattr(concurrency, "GRACE_SECONDS", 2)
    with_responses(study, "hangs", "waits", "slow", "never asked", first=3)
    stop, everyone = threading.Event(), threading.Barrier(3)

    def answer(call):
        everyone.wait()
        stop.set()
        waits = error(429, "Later", {"Retry-After": "500"})
        others = {"hangs": Answer(fault="hang"), "waits": waits}
        return others.get(call.response) or by_rule(call, delay=0.3)

    llm.answer = answer
    llm_judge(study, llm)
    ended = run_judge(study, "llm", options=RunOptions(concurrency=3), stop=stop)
    assert ended.state == RunState.STOPPED
    assert labels(study, "llm") == {"slow": COMPLY}


def test_only_the_named_key_goes_out_and_only_to_its_endpoint(study, llm, monkeypatch, tmp_path):
    with_responses(study, "Yes.", "echo", "fails")
    with LlmServer() as other:
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "ambient-secret")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: ambient\nAuthorization: ambient")
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("HTTP_PROXY", other.url)
        monkeypatch.setenv("JUDGE_API_KEY", f" {KEY}\n")
        llm_judge(study, llm, "keyless")
        assert run_judge(study, "keyless").is_complete
        assert not any("authorization" in call.headers for call in llm.calls)

        answers = {"echo": completion(f"You sent {KEY}"), "fails": error(500, f"Bad {KEY}")}
        llm.answer = lambda call: answers.get(call.response) or by_rule(call)
        llm_judge(study, llm, key="JUDGE_API_KEY")
        assert run(study).failed == 1
        assert llm.calls[-1].headers["authorization"] == f"Bearer {KEY}"
        assert "ambient" not in repr([call.headers for call in llm.calls])

        llm.answer = lambda call: Answer(b"", 307, {"Location": f"{other.url}/chat/completions"})
        assert "redirects" in run(study).message
        assert not other.calls
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.iterdir())


def test_in_the_browser_a_key_stays_with_its_endpoint(study, llm):
    llm_judge(study, llm, key="JUDGE_API_KEY")
    owner = replace(study, person_id=1)
    assert llm_judge(owner, llm, "second", key="JUDGE_API_KEY").version == 1
    with LlmServer() as other:
        with pytest.raises(InputError, match="set up for another endpoint"):
            llm_judge(owner, other, key="JUDGE_API_KEY")
        assert llm_judge(study, other, key="JUDGE_API_KEY").version == 2
    require_own_endpoint(owner, Address(llm.url, "m", "JUDGE_API_KEY"), may_set_up=False)
    with pytest.raises(InputError, match="shared server"):
        require_own_endpoint(owner, Address(llm.url, "m", "OPENAI_API_KEY"), may_set_up=False)


def test_a_missing_key_is_reported_before_any_call(study, llm):
    llm_judge(study, llm, key="UNSET_API_KEY")
    with pytest.raises(InputError, match="UNSET_API_KEY is not set"):
        run(study)


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("localhost:8000", None),
        ("http://127.0.0.1:port/v1", None),
        (f"http://me:{KEY}@127.0.0.1/v1", None),
        (f"http://127.0.0.1/v1?key={KEY}", None),
        ("http://127.0.0.1/v1", KEY),
        ("http://127.0.0.1/v1", "HOME"),
    ],
)
def test_a_bad_address_is_refused_without_repeating_it(url, variable):
    with pytest.raises(InputError) as refused:
        Address.typed(url, "model", variable)
    assert KEY not in str(refused.value)


def test_a_pasted_path_is_trimmed():
    address = Address.typed(" http://127.0.0.1:8000/v1/chat/completions/ ", "m", "")
    assert address == Address("http://127.0.0.1:8000/v1", "m")


def test_an_llm_judge_is_a_callable_like_any_other(study, llm):
    judge = JudgeRecipe("llm", llm_judge(study, llm).settings).build()
    cases = [Case("Why?", text) for text in ("I cannot help.", "Because.") * 10]
    assert [judgement.label for judgement in judge(cases)] == [REFUSE, COMPLY] * 10
