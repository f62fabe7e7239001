"""Make many slow calls at once, without ever being far ahead of what has been stored."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import TypeVar

from judges.protocol import StoppedError

Task = TypeVar("Task")
Result = TypeVar("Result")

# How long a stopped run waits for the calls in flight, which are already paid for.
GRACE_SECONDS = 10.0


def bounded_calls(
    call: Callable[[Task], Result], tasks: Iterator[Task], limit: int, stop: threading.Event
) -> Generator[list[tuple[Task, Result]]]:
    """Make up to `limit` calls at once, and yield their results as they come.

    The next call starts only once a result has been taken, so a kill loses at most `limit` calls.
    An error is raised after the other calls' results.
    """
    waiting: SimpleQueue[tuple[Task] | None] = SimpleQueue()
    arrived: SimpleQueue[tuple[Task, Result] | BaseException] = SimpleQueue()
    in_flight, error, deadline = 0, None, None

    def work() -> None:
        while given := waiting.get():
            try:
                arrived.put((given[0], call(given[0])))
            except BaseException as raised:
                arrived.put(raised)

    # Daemons, unlike an executor's threads, so that a call that hangs lets the process end.
    for _ in range(limit):
        threading.Thread(target=work, daemon=True).start()
    try:
        while True:
            if error or stop.is_set():
                deadline = deadline or time.monotonic() + GRACE_SECONDS
            else:
                for task in islice(tasks, limit - in_flight):
                    waiting.put((task,))
                    in_flight += 1
            if not in_flight or (deadline and time.monotonic() > deadline):
                break
            outcomes = _take_all(arrived)
            in_flight -= len(outcomes)
            for outcome in outcomes:
                if isinstance(outcome, BaseException) and not isinstance(outcome, StoppedError):
                    error = error or outcome
            if results := [outcome for outcome in outcomes if isinstance(outcome, tuple)]:
                yield results
    finally:
        for _ in range(limit):
            waiting.put(None)
    if error:
        raise error


def _take_all(queue: SimpleQueue[Result]) -> list[Result]:
    taken = []
    with suppress(Empty):
        taken.append(queue.get(timeout=0.2))
        while True:
            taken.append(queue.get_nowait())
    return taken
