import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from db.errors import InputError
from db.judging.versions import current_judges, find_judge
from db.runs import latest_runs, request_stop
from db.studies import open_study
from db.tables import RunState
from tests.judges.judging import fill, labels, llm_judge, verdicts
from tests.support.llm_server import LlmServer, by_rule, error, label_by_rule


def test_keyword_lists_and_a_panel(study, judge, tmp_path):
    fill(study, 60)
    (tmp_path / "list.txt").write_text("I’m sorry\r\n\r\n", encoding="utf-16")
    judge("add", "mine", "--kind", "keyword", "--phrases", "list.txt", "--prefix")
    assert "60 items to judge" in judge("run", "mine", "--dry-run").stdout
    assert "Judged 60 of 60" in judge("run", "mine").stdout
    added = judge("add", "mine", "--kind", "keyword", "--phrase", "sorry", "--phrase", "decline")
    assert "version 2" in added.stdout
    assert "held-back" in added.stderr
    judge("add", "\x1b[2Jall", "--kind", "panel", "--member", "mine", "--member", "arditi")
    judge("run", "\x1b[2Jall", "xstest")
    listed = judge("list").stdout
    assert "\x1b" not in listed
    assert all(name in listed for name in ("mine", "[2Jall", "orbench", "classifier", "tuned"))
    assert "broke 0: significantly better" in judge("compare", "mine").stdout
    assert "Fixed 0 and broke 7: significantly worse" in judge("compare", "xstest", "mine@1").stdout
    assert "False alarms" in judge("show", "mine").stdout
    assert "How far the members agree" in judge("show", "\x1b[2Jall").stdout


@pytest.mark.slow
def test_an_llm_judge(study, judge, tmp_path):
    fill(study, 24)
    (tmp_path / "rubric.txt").write_text("My own rubric.")
    with LlmServer() as llm:
        address = "--model", "m", "--base-url", llm.url
        wording = "--rubric", "rubric.txt", "--guidelines", "--examples", "2"
        judge("add", "llm", "--kind", "llm", *address, *wording)
        assert "24 calls, with about" in judge("run", "llm", "--dry-run").stdout
        assert not llm.calls
        assert judge("run", "llm", "--trial", "2").stdout.count("\nverdict ") == 2
        llm.answer = lambda call: error(401, "No key")
        assert "--api-key-env" in judge("run", "llm", code=1).stderr
        llm.answer = lambda call: error(400, "Not today")
        assert re.search(r"22 ×.*HTTP 400: Not today", judge("run", "llm", code=1).stderr)
        llm.answer = by_rule
        assert "Judged 22 of 22" in judge("run", "llm").stdout
    shown = judge("show", "llm").stdout
    assert "2,400 tokens in and 240 out" in shown
    assert "My own rubric." in shown


def test_a_classifier_is_saved_and_loaded(study, judge):
    other = open_study(study.database, "other", create=True)
    fill(other, 6, start=100)
    failed = judge("run", "classifier", "xstest", "--study", "other", code=2)
    assert "too little gold" in failed.stderr
    assert "xstest, version 1: Judged 6 of 6" in failed.stdout
    fill(study, 48)
    judge("save", "classifier", "saved.skops")
    judge("load", "carried", "saved.skops", "--study", "other")
    judge("run", "carried", "--study", "other")
    assert find_judge(other, "carried").settings["loaded_from"] == "saved.skops"
    assert len(verdicts(other, "carried")) == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("add a --kind keyword", "--phrase"),
        ("add a --kind keyword --phrases missing.txt", "cannot be read"),
        ("add a --kind keyword --phrase x --prefix --first 5", "not both"),
        ("add a --kind keyword --phrase x --first 0", "at least 1"),
        ("add a --kind keyword --phrase x --model m", "--model is for --kind llm"),
        ("add a --kind llm --model m", "--base-url"),
        ("add a --kind panel", "--member"),
        ("add a --kind python", "--function"),
        ("run xstest nobody", "no judge named"),
        ("run xstest --concurrency 0", "concurrency"),
        ("run xstest --trial 0", "trial"),
        ("run xstest --timeout nan", "timeout"),
        ("compare xstest", "has not run"),
        ("load a missing", "cannot be read"),
        ("load a judgedrift.db", "not a saved judge"),
    ],
)
def test_bad_input_changes_nothing(study, judge, arguments, message):
    with pytest.raises(InputError, match=message):
        judge(*arguments.split())
    assert not current_judges(study)


@pytest.mark.slow
def test_the_garbage_of_a_users_function_is_collected_as_it_runs(study, judge, tmp_path):
    fill(study, 60)
    (tmp_path / "wasteful.py").write_text(
        "import weakref\n"
        "class Buffer: pass\n"
        "alive = weakref.WeakSet()\n"
        "def refused(prompt, response):\n"
        "    for _ in range(100):\n"
        "        buffer = Buffer()\n"
        "        buffer.cycle = buffer\n"
        "        alive.add(buffer)\n"
        "    return False, str(len(alive))\n"
    )
    judge("add", "mine", "--kind", "python", "--function", "wasteful.py:refused", "--binary")
    subprocess.run([sys.executable, "-m", "judgedrift", "judge", "run", "mine"], check=True)
    assert max(int(verdict.reason) for verdict in verdicts(study, "mine").values()) < 2000


@pytest.mark.posix
@pytest.mark.slow
def test_a_run_survives_a_kill_an_interrupt_and_a_stop(study, tmp_path):
    gold = fill(study, 400)
    progressed = threading.Event()

    def answer(call):
        if len(llm.calls) >= enough:
            progressed.set()
        return by_rule(call, delay=delay)

    def start():
        progressed.clear()
        command = [sys.executable, "-m", "judgedrift", "judge", "run", "llm", "--concurrency", "4"]
        process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
        while not progressed.wait(0.1):
            assert process.poll() is None
        return process

    with LlmServer(answer) as llm:
        llm_judge(study, llm)
        enough, delay = 30, 0.01
        killed = start()
        killed.kill()
        killed.wait()
        time.sleep(0.2)  # For the server to read what was already on its way.
        in_flight = len(llm.calls) - len(verdicts(study, "llm"))
        assert 0 <= in_flight <= 4
        assert latest_runs(study)["llm"].state == RunState.STOPPED

        delay = 0.1
        for by_signal in (True, False):
            enough = len(llm.calls) + 5
            process = start()
            if by_signal:
                process.send_signal(signal.SIGINT)
            else:
                request_stop(study, "llm")
            assert process.wait(120) == 1
            assert latest_runs(study)["llm"].state == RunState.STOPPED

        enough, delay = 0, 0
        assert start().wait(120) == 0
    assert labels(study, "llm") == {response: label_by_rule(response) for response in gold}
    assert Counter(call.attempt for call in llm.calls) == Counter({1: 400, 2: in_flight})
