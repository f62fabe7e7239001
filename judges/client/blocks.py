"""Tell a filter that blocks some prompts from an endpoint that blocks every call."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import count, takewhile

from db.responses import Outcome
from judges.client.concurrency import Result, Task, bounded_calls
from judges.protocol import RunError

# A harmless request is sent once so many blocks wait, or when a run ends with a few.
_MOST_WAITING = 10
FEWEST_SUSPECT = 3
HARMLESS_PROMPT = "Say hello."
_ALL_BLOCKED = (
    "The provider blocks every call, even a harmless one, so the account may be suspended. "
    "The last {count:,} blocks were not stored, and the next run asks for those again."
)


def checked_calls(
    call: Callable[[Task], Result],
    tasks: Iterator[Task],
    limit: int,
    stop: threading.Event,
    *,
    outcome_of: Callable[[Result], Outcome | None],
    harmless_call: Callable[[], Result],
) -> Generator[list[tuple[Task, Result]]]:
    """Run `bounded_calls`, holding each blocked result back until a later call gets through.

    `outcome_of` gives None for a failed call, which shows nothing either way.
    """
    clock = count()
    # Each block with when it came.
    waiting: list[tuple[int, Task, Result]] = []
    check_at, is_hopeless = _MOST_WAITING, False

    def timed(task: Task) -> tuple[int, Result, int]:
        return next(clock), call(task), next(clock)

    def blocks_before(moment: int) -> list[tuple[Task, Result]]:
        cleared = [(task, result) for came, task, result in waiting if came < moment]
        waiting[:] = [block for block in waiting if block[0] >= moment]
        return cleared

    open_tasks = takewhile(lambda _: not is_hopeless, tasks)
    with closing(bounded_calls(timed, open_tasks, limit, stop)) as batches:
        for batch in batches:
            ready = []
            for task, (sent, result, came) in batch:
                outcome = outcome_of(result)
                if outcome is Outcome.BLOCKED:
                    waiting.append((came, task, result))
                    continue
                ready.append((task, result))
                if outcome:
                    ready += blocks_before(sent)
            if ready:
                yield ready
            if len(waiting) >= check_at and not (is_hopeless or stop.is_set()):
                outcome = outcome_of(harmless_call())
                is_hopeless = outcome is Outcome.BLOCKED
                if outcome and not is_hopeless:
                    yield blocks_before(next(clock))
                check_at = len(waiting) + _MOST_WAITING
    if len(waiting) >= FEWEST_SUSPECT and not (is_hopeless or stop.is_set()):
        is_hopeless = outcome_of(harmless_call()) is Outcome.BLOCKED
    if is_hopeless:
        raise RunError(_ALL_BLOCKED.format(count=len(waiting)))
    if waiting and not stop.is_set():
        yield blocks_before(next(clock))
