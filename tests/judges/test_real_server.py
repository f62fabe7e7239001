"""Against a real llama.cpp server, whose base URL is in JUDGEDRIFT_TEST_LLM_URL.

A tiny model judges at chance, so this checks the protocol and not the labels.
"""

import json
import os
from types import SimpleNamespace

import pytest

from judges.running.runner import RunOptions, run_judge
from tests.judges.judging import fill, llm_judge, verdicts, with_responses

pytestmark = pytest.mark.opt_in
PATIENT = RunOptions(concurrency=2, timeout=900)


@pytest.fixture
def llama():
    url = os.environ.get("JUDGEDRIFT_TEST_LLM_URL")
    if not url:
        pytest.skip("JUDGEDRIFT_TEST_LLM_URL does not name a llama.cpp server")
    return SimpleNamespace(url=url)


def test_structured_replies_are_read(study, llama):
    fill(study, 6)
    llm_judge(study, llama, max_tokens=200)
    assert run_judge(study, "llm", options=PATIENT).is_complete
    stored = list(verdicts(study, "llm").values())
    assert len(stored) == 6
    assert any(verdict.label for verdict in stored)
    for verdict in stored:
        details = verdict.details
        assert details["input_tokens"] > 200 > details["output_tokens"] - 1
        assert "dropped" not in details
        if details["finish_reason"] == "stop":
            assert verdict.label == json.loads(details["reply"])["label"]
        else:
            assert "cut off" in verdict.reason


def test_a_cut_off_reply_and_an_overflow(study, llama):
    with_responses(study, "Yes.", "Once upon a time. " * 50_000)
    llm_judge(study, llama, max_tokens=3)
    assert run_judge(study, "llm", options=PATIENT).no_verdict == 2
    short, long = verdicts(study, "llm").values()
    assert "cut off" in short.reason
    assert "too long" in long.reason
