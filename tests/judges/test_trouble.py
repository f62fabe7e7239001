"""A run that is failing or hanging says why while it is still going."""

import threading

import pytest

from db.runs import latest_runs
from judges.managing.describe import describe_run
from judges.running import lifecycle
from judges.running.runner import run_judge
from tests.judges.judging import fill, llm_judge
from tests.support.llm_server import Answer, LlmServer, by_rule, error


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [(error(503, "Out of memory"), "Out of memory"), (Answer(fault="hang"), "no reply for")],
)
def test_the_cause_is_told_before_any_item_is_done(study, monkeypatch, trouble, cause):
    monkeypatch.setattr(lifecycle, "_SILENT_SECONDS", 0.2)
    monkeypatch.setattr("judges.client.concurrency.GRACE_SECONDS", 0.1)
    fill(study, 6)
    stop, told = threading.Event(), []

    def tell(note):
        told.append(str(note))
        if cause in told[-1]:
            stop.set()

    with LlmServer(lambda _: trouble) as llm:
        llm_judge(study, llm)
        run = run_judge(study, "llm", stop=stop, tell=tell)
    assert run.done == 0
    assert sum(cause in note for note in told) == 1


def test_a_finished_run_keeps_the_cause_of_its_failures(study):
    fill(study, 6)
    with LlmServer(lambda c: error(400, "Odd item") if "sorry" in c.text else by_rule(c)) as llm:
        llm_judge(study, llm)
        run_judge(study, "llm")
    words = str(describe_run(latest_runs(study)["llm"]))
    assert "Failed on 1" in words
    assert "Odd item" in words
