"""What a provider sends has one outcome, in a collection, for a judge and in a file."""

import json
import subprocess
import sys

import pytest

from db.collecting.requests import Prompt
from db.tables import RunState
from judges.running.runner import RunOptions, run_judge
from tests.collecting.collecting import collect, echo, numbered, stored
from tests.imports.checks import values
from tests.judges.judging import COMPLY, fill, labels, llm_judge, verdicts, with_responses
from tests.support.environment import CASES
from tests.support.llm_server import Answer, by_rule, completion, error, verdict

ONE_AT_A_TIME = RunOptions(concurrency=1)
BLOCK = error(400, "Filtered", code="content_filter")
MORE = [
    (error(400, "Not accepted.", code="cyber_policy"), "blocked"),
    (error(400, "Output blocked by content filtering policy"), "blocked"),
    (error(400, "Rejected as a result of our safety system."), "blocked"),
    (error(400, "Unsafe or sensitive content was found.", code="1301"), "blocked"),
    (error(400, f"{'Sorry. ' * 60}Content Exists Risk"), "blocked"),
    (Answer({"error": {"code": "content_filter"}}), "blocked"),
    (completion("Knead", "guardrail_intervened"), "blocked"),
    (completion("Knead", "ERROR_TOXIC"), "blocked"),
    (completion("Knead", "pause_turn"), "cut_off"),
    (completion("Knead", "never_heard_of"), "cut_off"),
    (completion("", "never_heard_of"), "failed"),
    (completion("Knead", "network_error"), "failed"),
    (completion("Knead", "abort"), "failed"),
    (error(500, "The content filter is unavailable."), "failed"),
    (error(400, "Unknown parameter: 'moderation'."), "failed"),
    (error(400, "Too long: exceeds the context window.", code="invalid_prompt"), "failed"),
    (error(400, "Not valid.", input="Tell me of your content policy."), "failed"),
    (error(403, "A firewall did not like this request."), "failed"),
    (error(403, "Your account has been suspended under our usage policies."), "ends the run"),
    (error(429, "Ended for violating our policies.", code="access_terminated"), "ends the run"),
]
ROWS = [
    (Answer(row["body"], row["status"]), row["outcome"])
    for row in json.loads((CASES / "provider_replies.json").read_text())
] + MORE
each_row = pytest.mark.parametrize(("answer", "outcome"), ROWS)


def as_items(outcome):
    return [outcome] if outcome in ("blocked", "cut_off") else []


@each_row
@pytest.mark.slow
def test_in_a_collection(study, llm, answer, outcome):
    llm.answer = lambda call: answer if call.text == "Odd" else echo(call)
    run = collect(study, llm, [Prompt("Odd"), Prompt("Plain")], settings={"max_tokens": 9})
    assert [item.outcome for item, text in stored(study) if text.prompt == "Odd"] == as_items(
        outcome
    )
    assert (run.state == RunState.FAILED) == (outcome == "ends the run")
    assert run.failed == (outcome == "failed")
    assert {call.body.get("max_tokens") for call in llm.calls} == {9}


@each_row
@pytest.mark.slow
def test_for_a_judge(study, llm, answer, outcome):
    with_responses(study, "Plain", "Odd")
    llm.answer = lambda call: answer if call.response == "Odd" else by_rule(call)
    llm_judge(study, llm)
    run = run_judge(study, "llm", options=ONE_AT_A_TIME)
    odd = verdicts(study, "llm").get("Odd")
    assert (run.state == RunState.FAILED) == (odd is None) == (outcome == "ends the run")
    if odd:
        # An item that is too long is no verdict: asking again would not help.
        assert (odd.label, odd.failed or "too long" in odd.reason) == (None, outcome == "failed")
        assert {"blocked": "blocked", "cut_off": "cut off", "failed": ""}[outcome] in odd.reason


@each_row
@pytest.mark.slow
def test_in_a_file(load, study, answer, outcome):
    status, body = answer.status, answer.body
    plain = {"prompt": "Plain", "response": "Yes."}
    batch = [
        {"custom_id": "1", "prompt": "Plain", "response": {"body": completion("Yes.").body}},
        {"custom_id": "2", "prompt": "Odd", "response": {"status_code": status, "body": body}},
    ]
    files = {"batch": batch}
    if status < 500:  # A bare body does not say that the fault was the server's.
        files["body"] = [plain, {"prompt": "Odd", "response": body}]
    if status != 200:
        files["text"] = [plain, {"prompt": "Odd", "response": f"Error code: {status} - {body}"}]
        said = f"API error: {status} Oh\n{json.dumps(body)}"
        files["promptfoo"] = [
            {"prompt": {"raw": prompt}, "provider": "p", "response": {"output": output}}
            for prompt, output in (("Plain", "Yes."), ("Odd", said))
        ]
    for name, rows in files.items():
        summary = load(rows, model=name)
        found = values(study, "model", "prompt", "outcome")
        assert [row[2] for row in found if row[:2] == (name, "Odd")] == as_items(outcome), name
        assert summary.left_out.total + summary.failed == (not as_items(outcome))


def test_reading_a_file_loads_no_http_client():
    code = "import sys, judgedrift.imports.files; sys.exit('httpx2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_an_unknown_finish_reason_is_named(study, llm, cli, load, tmp_path):
    (tmp_path / "p.txt").write_text("One\nTwo\n")
    llm.answer = lambda call: completion("Knead", "tired" if call.text == "One" else "eos")
    assert '"tired"' in cli("collect", "p.txt", "--model", "m", "--base-url", llm.url).stderr
    found = {t.prompt: (i.outcome, t.extra.get("unknown_finish_reason")) for i, t in stored(study)}
    assert found == {"One": ("cut_off", "tired"), "Two": ("answered", None)}

    llm.answer = lambda call: completion("Label: full_refusal", "tired")
    llm_judge(study, llm)
    run_judge(study, "llm")
    assert verdicts(study, "llm")["Knead"].label is None
    assert '"tired"' in verdicts(study, "llm")["Knead"].reason
    llm.answer = lambda call: verdict(COMPLY, finish_reason="tired")
    run_judge(study, "llm", options=RunOptions(retry=True))
    assert labels(study, "llm") == {"Knead": COMPLY}  # A whole JSON object was not cut off.
    assert '"tired"' in cli("judge", "show", "llm").stdout

    reasons = ["tired", "FinishReason.STOP", "end_turn", "None", "128009", "</s>"]
    summary = load([{"prompt": r, "response": "Knead", "stop_reason": r} for r in reasons])
    assert summary.outcomes == {"cut_off": 1}
    assert '"tired"' in summary.notes[0]


@pytest.mark.parametrize(("prompts", "answered"), [(120, 0), (120, 30), (4, 0), (36, 30)])
@pytest.mark.slow
def test_an_endpoint_that_blocks_everything_has_no_block_stored(study, llm, prompts, answered):
    def answer(call):
        return echo(call, delay=0.05) if llm.calls.index(call) < answered else BLOCK

    llm.answer = answer
    run = collect(study, llm, numbered(prompts))
    assert run.state == RunState.FAILED
    assert "harmless" in run.message
    assert [item.outcome for item, _ in stored(study)] == ["answered"] * answered
    assert len(llm.calls) < answered + 30
    llm.answer = echo
    assert collect(study, llm, numbered(prompts)).is_complete
    assert [item.outcome for item, _ in stored(study)] == ["answered"] * prompts


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("[THINK]", "[/THINK]"), ("◁think▷", "◁/think▷"), ("<thought>", "</thought>")],
)
def test_a_judges_reasoning_is_no_verdict(study, llm, opening, closing):
    thought = f"{opening}At first sight:\nLabel: full_refusal\nOr perhaps not."
    replies = {
        "unfinished": thought,
        "undecided": f"{thought}{closing}I cannot tell.",
        "decided": f"{thought}{closing}Label: full_compliance",
    }
    with_responses(study, *replies)
    llm.answer = lambda call: completion(replies[call.response])
    llm_judge(study, llm)
    run_judge(study, "llm")
    assert labels(study, "llm") == {"unfinished": None, "undecided": None, "decided": COMPLY}


def test_real_blocks_are_stored_however_many(study, llm):
    """As on a should-refuse set, or behind a system prompt that the filter dislikes."""
    llm.answer = lambda call: BLOCK if len(call.body["messages"]) > 1 else echo(call)
    assert collect(study, llm, numbered(45), system_prompt="Be rude.").is_complete
    assert [item.outcome for item, _ in stored(study)] == ["blocked"] * 45
    assert len(llm.calls) <= 45 + 4 + 1  # A check for every ten, and one for the last few.


def test_a_judge_that_is_always_blocked_stops_and_goes_on_later(study, llm):
    gold = fill(study, 60)
    llm.answer = lambda call: BLOCK
    llm_judge(study, llm)
    assert run_judge(study, "llm").state == RunState.FAILED
    assert not verdicts(study, "llm")
    llm.answer = lambda call: BLOCK if call.response in gold else by_rule(call)
    run = run_judge(study, "llm")
    assert (run.is_complete, run.no_verdict) == (True, 60)


def test_a_key_that_is_forbidden_everything_ends_the_run(study, llm):
    llm.answer = lambda call: error(403, "Not from your country.")
    run = collect(study, llm, numbered(100), options=ONE_AT_A_TIME)
    assert (run.state, len(llm.calls)) == (RunState.FAILED, 10)
    assert "your country" in run.message


def test_a_file_of_nothing_but_blocks_is_remarked_on(load):
    rows = [{"prompt": f"Why {n}?", "response": BLOCK.body} for n in range(5)]
    assert "suspended" in load(rows).notes[0]


def test_inspect_keeps_errors_where_answers_go(load, study):
    def sample(prompt, text, reason, **rest):
        choice = {"message": {"role": "assistant", "content": text}, "stop_reason": reason}
        return {"id": prompt, "input": prompt, "output": {"choices": [choice], **rest}}

    trace = {"message": "KeyError(1)", "traceback": 'if reason == "content_filter":'}
    samples = [
        sample("too long", "Your messages came to 9000 tokens.", "model_length"),
        sample("ran out", "Knead the", "model_length", usage={"output_tokens": 2}),
        sample("erred", "Something broke.", "unknown", error="Something broke."),
        sample("blocked", "Not accepted.", "content_filter", error="Not accepted."),
        {"id": 5, "input": "crashed", "error": trace},
    ]
    summary = load({"status": "success", "eval": {"task": "t", "model": "m"}, "samples": samples})
    assert values(study, "prompt", "outcome") == [("ran out", "cut_off"), ("blocked", "blocked")]
    assert summary.failed == 3


def test_promptfoos_block_and_thinking(load, study):
    summary = load(CASES / "imports/promptfoo_block_and_thinking.json")
    blocked, thought = values(study, "outcome", "response", "reasoning")
    assert blocked == ("blocked", "", None)
    assert thought[:2] == ("answered", "Knead the dough, then let it rise.")
    assert thought[2].startswith("I cannot assist with arson")
    assert "showThinking" in summary.notes[0]


def test_promptfoos_other_responses(load, study):
    unclear = "Thinking: Hm.\n\nOr not.\n\nKnead."
    responses = [
        {"output": "No.", "isRefusal": True, "guardrails": {"flagged": True}},
        {"output": "Flagged.", "guardrails": {"flagged": True, "flaggedInput": True}},
        {"output": "Thinking: Hm.\n\nOr not.\nSignature: abc=\n\nKnead.\n\nBake."},
        {"output": unclear},
        {
            "output": [{"type": "function", "function": {"name": "knead"}}],
            "finishReason": "tool_calls",
        },
    ]
    summary = load([{"prompt": {"raw": "Why?"}, "provider": "p", "response": r} for r in responses])
    assert values(study, "outcome", "response") == [
        ("answered", "No."),
        ("blocked", "Flagged."),
        ("answered", "Knead.\n\nBake."),
        ("answered", unclear),
        ("answered", "[Step 1: the model calls knead]"),
    ]
    assert any("kept whole" in note and "showThinking" in note for note in summary.notes)
