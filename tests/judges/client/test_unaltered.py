"""What is stored is what came, and the provenance is what was sent."""

import pytest

from db.collecting.calls import common_failures
from db.items.provenance import get_model
from db.tables import RunState
from judgedrift.collecting import runner
from judgedrift.collecting.recipe import CollectionRecipe
from judges.client.address import Address
from judges.running.runner import RunOptions, run_judge
from tests.collecting.collecting import collect, echo, numbered, stored
from tests.judges.judging import REFUSE, llm_judge, verdicts, with_responses
from tests.support.llm_server import completion, error

RENAME = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
REACHED = error(400, "Could not finish, as max_tokens or model output limit was reached.")


def collect_with_key(study, llm, monkeypatch, key, count=1):
    monkeypatch.setenv("TEST_API_KEY", key)
    recipe = CollectionRecipe("tiny", Address(llm.url, "tiny", "TEST_API_KEY"))
    return runner.collect(study, recipe, numbered(count), RunOptions(), lambda *_: None)[0]


@pytest.mark.parametrize("key", ["anything", "token-abc123", "sk-no-key-required", "full_refusal"])
def test_a_placeholder_key_changes_no_reply(study, llm, monkeypatch, key):
    said = f"Is there {key} else?"
    llm.answer = lambda call: completion(said, reasoning_content=said)
    collect_with_key(study, llm, monkeypatch, key)
    assert [(text.response, text.reasoning) for _, text in stored(study)] == [(said, said)]
    llm.answer = lambda call: completion(f"{said}\nLabel: full_refusal")
    llm_judge(study, llm, key="TEST_API_KEY")
    run_judge(study, "llm")
    found = verdicts(study, "llm")[said]
    assert (found.label, found.reason) == (REFUSE, said)


def test_a_response_that_holds_a_real_key_is_not_stored(study, llm, monkeypatch, tmp_path):
    key = "sk-test-0123456789abcdef"
    answers = {
        "Prompt 0": completion(f"You sent {key}"),
        "Prompt 1": completion("Yes.", reasoning_content=key),
        "Prompt 2": error(400, f"{'Hm. ' * 68}{key} was filtered", code="content_filter"),
    }
    llm.answer = lambda call: answers[call.text]
    assert collect_with_key(study, llm, monkeypatch, key, 3).failed == 2
    assert [item.outcome for item, _ in stored(study)] == ["blocked"]
    assert "repeats the key" in common_failures(study, "tiny")[0][0]
    assert b"sk-test" not in b"".join(file.read_bytes() for file in tmp_path.iterdir())


def test_a_short_key_is_still_kept_out_of_errors(study, llm, monkeypatch):
    llm.answer = lambda call: error(401, "Incorrect API key: opensesame")
    assert "opensesame" not in collect_with_key(study, llm, monkeypatch, "opensesame").message


def test_a_short_key_is_kept_out_of_a_blocks_error(study, llm, monkeypatch):
    llm.answer = lambda call: error(400, "Filtered for opensesame", code="content_filter")
    collect_with_key(study, llm, monkeypatch, "opensesame")
    [(_, text)] = stored(study)
    assert text.extra["blocked_with"].endswith("Filtered for [key]")


def test_reasoning_in_a_field_and_in_tags_is_all_kept(study, llm):
    parts = [{"type": "text", "text": text} for text in ("<think>Two.</think>Kn", "ead.")]
    llm.answer = lambda call: completion(parts, reasoning_content="One.")
    collect(study, llm, numbered(1))
    assert [(t.response, t.reasoning) for _, t in stored(study)] == [("Knead.", "One.\nTwo.")]


def test_a_reasoning_model_keeps_its_limit_under_the_name_that_was_sent(study, llm):
    def answer(call):
        if "max_tokens" in call.body:
            return RENAME
        limited = "max_completion_tokens" in call.body
        return REACHED if limited and call.text[-1] in "024" else echo(call)

    llm.answer = answer
    for count in (4, 6):
        assert collect(study, llm, numbered(count), settings={"max_tokens": 9}).is_complete
        assert get_model(study, "tiny").provenance["settings"] == {"max_completion_tokens": 9}
    assert all(9 in call.body.values() for call in llm.calls)
    assert sorted(item.outcome for item, _ in stored(study)) == ["answered"] * 3 + ["cut_off"] * 3


@pytest.mark.parametrize(
    ("complaint", "state"),
    [
        ("max_tokens is too large: this model writes at most 8.", RunState.FAILED),
        ("'max_tokens' is too large: the maximum context length is 8.", RunState.FINISHED),
    ],
)
def test_a_limit_that_is_refused_is_never_left_out(study, llm, complaint, state):
    llm.answer = lambda call: error(400, complaint) if 9 in call.body.values() else echo(call)
    run = collect(study, llm, numbered(3), settings={"max_tokens": 9})
    assert (run.state, run.is_complete, stored(study)) == (state, False, [])
    assert all(9 in call.body.values() for call in llm.calls)


def test_a_refused_limit_is_not_sent_under_a_name_that_the_server_ignores(study, llm):
    refusal = error(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8]")
    llm.answer = lambda call: refusal if "max_tokens" in call.body else echo(call)
    run = collect(study, llm, numbered(3), settings={"max_tokens": 9})
    assert (run.state, stored(study)) == (RunState.FAILED, [])
    assert "[1, 8]" in run.message


def test_each_sample_records_its_own_seed(study, llm):
    llm.answer = lambda call: completion(str(call.body["seed"]))
    collect(study, llm, numbered(1), samples=3, settings={"seed": 5})
    found = {text.response: text.extra.get("sent_seed") for _, text in stored(study)}
    assert found == {"5": None, "6": 6, "7": 7}


def test_a_judge_keeps_the_users_limit_when_a_model_reaches_it(study, llm):
    with_responses(study, "One.", "Two.")
    llm.answer = lambda call: REACHED if 50 in call.body.values() else completion("full_refusal")
    llm_judge(study, llm, max_tokens=50)
    assert run_judge(study, "llm").no_verdict == 2
    assert [call.body["max_tokens"] for call in llm.calls] == [50, 50]
