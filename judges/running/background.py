"""Start runs from the app in a process of their own, which outlasts the tab and slows no one."""

import json
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from db.access import Access
from db.engine.database import Database
from db.errors import JudgedriftError
from db.runs import adopt_run, record_progress, require_idle
from db.tables import Run, RunState
from judges.managing.versions import members_first
from judges.protocol import no_progress
from judges.running.lifecycle import ClaimedRun
from judges.running.runner import Runner, RunOptions, check_runnable, claim_judge

# Makes what carries out a run, from what `launch` was given.
Maker = Callable[[Access, Run, dict[str, Any], threading.Event], ClaimedRun]


def start_runs(access: Access, names: Sequence[str], options: RunOptions) -> None:
    """Claim the runs now, and carry them out one after another."""
    for name in names:
        check_runnable(access, name, options)
        require_idle(access, name)
    runs: list[Run] = []
    try:
        for name in members_first(access, names):
            runs.append(claim_judge(access, name))
    finally:
        launch(access, runs, __name__, asdict(options))


def main() -> None:
    carry_out(lambda access, run, given, stop: Runner(access, run, RunOptions(**given), stop))


def launch(access: Access, runs: list[Run], module: str, given: dict[str, Any]) -> None:
    """Start the module's `main` in a new process. It calls `carry_out`."""
    threading.Thread(target=_supervise, args=(access, runs, module, given), daemon=True).start()


def _supervise(access: Access, runs: list[Run], module: str, given: dict[str, Any]) -> None:
    root = str(Path(__file__).parents[__name__.count(".")])
    script = f"import sys; sys.path.append({root!r}); from {module} import main; main()"
    # -P keeps the working folder, where a `db` or `judges` of the user's may lie, off the path.
    command = [sys.executable, "-P", "-c", script]
    order = {
        "database": access.database.url,
        "study": access.study_id,
        "runs": [run.id for run in runs],
        "given": given,
    }
    try:
        # The order goes by pipe: a command line would show the database's password to everyone.
        code = subprocess.run(command, input=json.dumps(order).encode(), check=False).returncode
        cause = f"Its process ended with code {code}."
    except OSError as error:
        cause = f"Its process could not be started: {error.strerror}."
    for run in runs:  # This changes only a run that did not end by itself.
        run.state, run.message = RunState.FAILED, cause
        with suppress(JudgedriftError):
            record_progress(access, run)


def carry_out(make: Maker) -> None:
    """Read the order that `launch` sent on standard input, and carry out its runs in turn."""
    order = json.load(sys.stdin)
    access = Access(Database(order["database"], create=False), order["study"])
    stops = {run_id: threading.Event() for run_id in order["runs"]}

    def stop_all(*_: object) -> None:
        for stop in stops.values():
            stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop_all)
    runners = [
        make(access, adopt_run(access, run_id), order["given"], stop)
        for run_id, stop in stops.items()
    ]
    with ExitStack() as watchers:
        for runner in runners:
            watchers.enter_context(runner.watched())
        for runner in runners:
            with suppress(JudgedriftError):  # The run holds the message, and the page shows it.
                runner.carry_out(no_progress)
    access.database.close()
