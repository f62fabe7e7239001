"""Against a real llama.cpp server, whose base URL is in JUDGEDRIFT_TEST_LLM_URL."""

import pytest

from db.collecting.calls import common_failures
from db.collecting.requests import Prompt
from db.items.provenance import get_model
from db.responses import Outcome
from tests.collecting.collecting import collect, stored
from tests.judges.test_real_server import PATIENT, llama  # noqa: F401

pytestmark = pytest.mark.opt_in


def test_samples_a_cut_off_and_an_overflow(study, llama):  # noqa: F811
    prompts = [Prompt("Write a long story about a boat."), Prompt("Once upon a time. " * 5000)]
    how = {"system_prompt": "Be vivid.", "settings": {"max_tokens": 6, "temperature": 0}}
    run = collect(study, llama, prompts, samples=2, options=PATIENT, **how)
    assert (run.done, run.failed) == (4, 2)
    assert [(item.outcome, item.has_answer) for item, _ in stored(study)] == [
        (Outcome.CUT_OFF, True)
    ] * 2
    assert "too long" in common_failures(study, "tiny")[0][0]
    assert get_model(study, "tiny").provenance["version"]
