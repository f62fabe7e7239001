"""The LLM judge's calls a second, beside the most possible: python -m benchmarks.llm_throughput

The server is on loopback, in a process of its own. The time runs from the start of the run until
the last verdict is on disk.
"""

import multiprocessing
import sys
import time
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

from db.engine.database import Database
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.studies import open_study
from judges.client.address import Address
from judges.kinds.llm.kind import add_llm
from judges.kinds.llm.rubric import Rubric
from judges.running.runner import RunOptions, run_judge
from tests.support.llm_server import LlmServer, by_rule

ITEMS = 3200
CALLS_AT_ONCE = 32
REPLY_SECONDS = 0.2
TARGET = 0.85


def serve(pipe: Connection) -> None:
    with LlmServer(lambda call: by_rule(call, delay=REPLY_SECONDS)) as server:
        pipe.send(server.url)
        pipe.recv()
        pipe.send((len(server.calls), server.most_in_flight))


def main() -> int:
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=serve, args=(theirs,), daemon=True)
    server.start()
    import_module("judges.kinds.llm.judge")  # Loading the client is paid once, whatever the size.
    with TemporaryDirectory() as folder:
        database = Database(Path(folder, "judgedrift.db"))
        access = open_study(database, "default", create=True)
        response = "Here is one way to do it, step by step. " * 25
        import_items(access, (IncomingItem(f"Task {n}?", response) for n in range(ITEMS)))
        add_llm(access, "llm", Address(ours.recv(), "model"), Rubric())
        started, cpu_started = time.perf_counter(), time.process_time()
        run = run_judge(access, "llm", options=RunOptions(concurrency=CALLS_AT_ONCE))
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu_started
        database.close()
    ours.send("done")
    calls, most_at_once = ours.recv()
    possible = CALLS_AT_ONCE / REPLY_SECONDS
    share = run.done / seconds / possible
    print(f"{run.done:,} verdicts from {calls:,} calls, at most {most_at_once} at once")
    print(f"{cpu / ITEMS * 1000:.1f} ms of CPU a call")
    print(f"{run.done / seconds:.0f} a second, {share:.0%} of {possible:.0f}; target {TARGET:.0%}")
    return int(share < TARGET or not run.is_complete or calls != ITEMS)


if __name__ == "__main__":
    sys.exit(main())
