"""Judge batches of cases, on every core when there is enough work to pay for starting them."""

import json
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from hashlib import blake2b
from itertools import islice
from types import ModuleType

from db.errors import Option
from judges.protocol import Case, Judge, Judged, Judgement, RunError
from judges.registry import JudgeRecipe

_LARGEST_BATCH = 1000
_SECONDS_PER_BATCH = 0.5
# Processes take a few seconds to start, so they are started only for more work than this.
WORTH_PROCESSES_SECONDS = 8.0

_built: dict[bytes, Judge] = {}
_hiding = threading.Lock()


def judge_batch(recipe: JudgeRecipe, cases: Sequence[Case]) -> list[Judgement]:
    """Judge one batch in a worker, reusing the judge that the worker last built."""
    described = json.dumps([recipe.kind, recipe.settings, repr(recipe.question)]).encode()
    key = blake2b(described + recipe.model).digest()
    if key not in _built:
        _built.clear()
        _built[key] = recipe.build()
    return _built[key](cases)


def in_batches(
    recipe: JudgeRecipe, cases: Iterator[Case], total: int, workers: int, stop: threading.Event
) -> Generator[Judged]:
    """Judge the cases in this process, and move to `workers` processes if much work is left.

    Batches grow until one takes about half a second, so that a stop or a kill loses little.
    """
    judge, size = recipe.build(), 1
    while not stop.is_set() and (batch := list(islice(cases, size))):
        started = time.perf_counter()
        judgements = judge(batch)
        seconds_each = max(time.perf_counter() - started, 1e-9) / len(batch)
        yield list(zip(batch, judgements, strict=True))
        total -= len(batch)
        fitting = max(1, min(_LARGEST_BATCH, int(_SECONDS_PER_BATCH / seconds_each)))
        is_measured = fitting <= size
        size = min(fitting, size * 8)
        if workers > 1 and is_measured and total * seconds_each > WORTH_PROCESSES_SECONDS:
            del judge  # It may hold a large model.
            yield from _in_processes(recipe, cases, size, workers, stop)
            return


def core_count() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    # Windows can wait on at most 61 worker processes.
    return len(affinity(0)) if affinity else min(os.cpu_count() or 1, 61)


def _in_processes(
    recipe: JudgeRecipe, cases: Iterator[Case], size: int, workers: int, stop: threading.Event
) -> Generator[Judged]:
    # A fork would copy open database connections and the locks of other threads.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)
    waiting: deque[tuple[list[Case], Future[list[Judgement]]]] = deque()
    try:
        while True:
            while len(waiting) < 2 * workers and not stop.is_set():
                if not (batch := list(islice(cases, size))):
                    break
                with _main_hidden():
                    waiting.append((batch, pool.submit(judge_batch, recipe, batch)))
            if not waiting:
                return
            batch, future = waiting.popleft()
            yield list(zip(batch, future.result(), strict=True))
    except BrokenProcessPool as error:
        raise RunError(
            "A worker process died, perhaps for lack of memory.",
            ("Try a lower ", Option("concurrency"), "."),
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _main_hidden() -> Iterator[None]:
    """Hide the caller's script, which a new worker would otherwise run again."""
    with _hiding:
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = main


def _follow_parent() -> None:
    """Make a worker ignore Ctrl-C, and end when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
