"""A run on a real Dask cluster of two workers, on loopback."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import version
from types import SimpleNamespace

import pytest
from distributed import Client
from sqlmodel import delete

from db.errors import InputError
from db.judging.versions import find_judge
from db.tables import RunState, Verdict
from judgedrift.demo import create_demo
from judges.kinds.python import add_python
from judges.protocol import Case, RunError
from judges.registry import JudgeRecipe
from judges.running import cluster
from judges.running.runner import RunOptions, run_judge
from tests.support.browser import free_port
from tests.support.studies import add_items, rows

# The first worker to reach its tenth response is killed there, with a batch in hand.
JUDGE = """
import os, pathlib, signal
calls = 0

def judge(prompt, response):
    global calls
    calls += 1
    if calls == 10 and "GRAVE" in os.environ:
        try:
            pathlib.Path(os.environ["GRAVE"]).touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        except FileExistsError:
            pass
    return len(response) % 2 == 0, f"{len(response)} characters"
"""


@pytest.fixture
def dask(tmp_path):
    """Starts a scheduler. `dask.add_workers(2)` gives it workers, each in a process of its own."""
    with ExitStack() as stack:

        def start(*arguments):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *quiet],
                cwd=tmp_path,
                env=os.environ | {"GRAVE": str(tmp_path / "grave"), "TMPDIR": str(tmp_path)},
                stderr=subprocess.DEVNULL,
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        def add_workers(count):
            workers = [start("worker", address, "--no-nanny", "--nthreads=2") for _ in range(count)]
            client.wait_for_workers(count, timeout=180)
            return workers

        quiet = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        address = f"tcp://127.0.0.1:{(port := free_port())}"
        scheduler = start("scheduler", f"--port={port}")
        with Client(address, timeout=180, set_as_default=False) as client:
            yield SimpleNamespace(
                address=address, client=client, scheduler=scheduler, add_workers=add_workers
            )


def take_verdicts(study, name):
    """The judge's verdicts, which are then deleted so that it can run again."""
    its = Verdict.judge_id == find_judge(study, name).id
    verdicts = [row.model_dump(exclude={"created_at"}) for row in rows(study, Verdict, its)]
    with study.database.write() as session:
        session.exec(delete(Verdict).where(its))
    return verdicts


def test_a_cluster_gives_the_same_verdicts_though_a_worker_is_killed(study, dask, cli, tmp_path):
    demo, names = create_demo(study.database), ("markers", "classifier", "mine")
    file = tmp_path / "mine.py"
    file.write_text(JUDGE)
    add_python(demo, "mine", f"{file}:judge", binary=True)
    assert run_judge(demo, "mine", options=RunOptions(concurrency=1)).is_complete
    alone = {name: take_verdicts(demo, name) for name in names}
    assert min(map(len, alone.values())) > 100

    workers = dask.add_workers(2)
    cli("judge", "run", *names, "--scheduler", dask.address, "--study", "demo")
    assert {name: take_verdicts(demo, name) for name in names} == alone
    assert sorted(worker.poll() is None for worker in workers) == [False, True]

    # A worker on another machine has no such file, and may have another release.
    recipe = JudgeRecipe("python", find_judge(demo, "mine").settings, file.read_bytes())
    order, case = cluster.Order(recipe, version("judgedrift")), Case("Why?", "No")
    file.unlink()
    [judgement], _ = dask.client.submit(cluster.judge_for, order, [case]).result()
    assert judgement.reason == "2 characters"
    with pytest.raises(RunError, match="same release"):
        dask.client.submit(cluster.judge_for, replace(order, release="0.0"), [case]).result()


@pytest.mark.slow
def test_a_run_ends_with_a_reason_when_the_cluster_fails_it(study, dask, monkeypatch):
    add_items(study, 500)
    options = RunOptions(scheduler=dask.address)
    stop = threading.Event()
    threading.Timer(2, stop.set).start()
    assert run_judge(study, "xstest", None, options, stop).state == RunState.STOPPED

    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 1)
    assert "no worker" in run_judge(study, "xstest", None, options).message

    dask.add_workers(1)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 3)
    run = run_judge(study, "xstest", lambda done, _: done and dask.scheduler.kill(), options)
    assert (run.state, "was lost" in run.message) == (RunState.FAILED, True)
    assert 0 < len(rows(study, Verdict)) < 500
    assert "No Dask scheduler answers" in run_judge(study, "xstest", None, options).message

    with pytest.raises(InputError, match="tcp://HOST:PORT"):
        RunOptions(scheduler="127.0.0.1")
    assert run_judge(study, "xstest").is_complete
    assert len(rows(study, Verdict)) == 500
