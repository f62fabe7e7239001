"""What the runs of judges and of collections share: progress, stopping, and recording the end."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from db.access import Access
from db.errors import JudgedriftError, Message, Note, Option, StorageError
from db.runs import record_progress, should_stop
from db.tables import Run, RunState
from judges.client.address import DEFAULT_CONCURRENCY
from judges.protocol import Calling, Progress, RunError, StoppedError

_WATCH_SECONDS = 0.5
_SIGN_OF_LIFE_SECONDS = 10
_WAITING = "Waiting on the server's rate limit"
_SECONDS_BETWEEN_NOTICES = 60
_SILENT_SECONDS = 5

# Passes a sentence on to whoever started the run.
Tell = Callable[[Note], None]


def tell_nobody(_note: Note) -> None:
    pass


class ClaimedRun(ABC):
    """A run whose record this process holds. A subclass provides `_work`."""

    def __init__(self, access: Access, run: Run, stop: threading.Event | None) -> None:
        self._access, self._run = access, run
        self._stop = stop or threading.Event()
        self.tell: Tell = tell_nobody
        self._waiting = threading.Lock()
        self._waits_until = self._heard_at = -math.inf
        self._told_at: dict[str, float] = {}
        self._calls_under_way = 0
        # What the record of the run says once it has finished.
        self._conclusion = ""

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Publish the run's progress, and listen for a request to stop, while the block runs."""
        ended = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(ended,), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()

    def carry_out(self, progress: Progress) -> Run:
        """Do the work, record how it ended, and return the run."""
        try:
            self._work(progress)
        except StoppedError as stopped:
            self._end(RunState.STOPPED, str(stopped))
        except RunError as error:
            self._end(RunState.FAILED, error.message.stored())
        except BaseException as error:
            known = error.message.stored() if isinstance(error, JudgedriftError) else None
            with suppress(StorageError):
                if isinstance(error, KeyboardInterrupt) or (self._stop.is_set() and not known):
                    self._end(RunState.STOPPED, "")
                else:
                    self._end(RunState.FAILED, known or f"It ended on {error!r:.200}.")
            raise
        else:
            self._end(RunState.FINISHED, self._conclusion)
        return self._run

    @abstractmethod
    def _work(self, progress: Progress) -> None:
        """Do the run's work. Raise `StoppedError` or `RunError` to end it early."""

    def _calling(self, concurrency: int | None, timeout: float) -> Calling:
        at_once = concurrency or DEFAULT_CONCURRENCY
        return Calling(at_once, timeout, self._stop, self._wait, self._retry, self._during_call)

    @contextmanager
    def _during_call(self) -> Iterator[None]:
        """Keep track of the calls under way, and of when the server was last heard from."""
        with self._waiting:
            if not self._calls_under_way:
                self._heard_at = time.monotonic()
            self._calls_under_way += 1
        try:
            yield
        finally:
            with self._waiting:
                self._calls_under_way -= 1
                self._heard_at = time.monotonic()

    def _wait(self, seconds: float) -> None:
        cause = f"{_WAITING}, for {math.ceil(seconds)} s. The run goes on by itself."
        remedy = "A lower ", Option("concurrency"), " would meet the limit less often."
        self._report_trouble("rate limit", _WAITING, seconds, Message(cause, remedy))

    def _retry(self, fault: str, seconds: float) -> None:
        doing = f"Trying again after a call failed ({fault})"
        self._report_trouble("retry", doing, seconds + _SILENT_SECONDS, f"{doing}.")

    def _check_for_silence(self) -> None:
        now = time.monotonic()
        silent = now - self._heard_at
        if self._calls_under_way and silent > _SILENT_SECONDS and now > self._waits_until:
            doing = f"Waiting for the server, which has sent no reply for {silent:,.0f} s"
            self._report_trouble("silence", doing, 0, f"{doing}. The run goes on by itself.")

    def _report_trouble(self, kind: str, doing: str, seconds: float, note: Note) -> None:
        """Show `doing` as the run's state for so long. Tell each kind of note once a minute."""
        with self._waiting:
            if self._run.state != RunState.RUNNING:
                return
            now, self._run.message = time.monotonic(), doing
            self._waits_until = max(self._waits_until, now + seconds)
            if now - self._told_at.get(kind, -math.inf) > _SECONDS_BETWEEN_NOTICES:
                self._told_at[kind] = now
                self.tell(note)

    def _resume(self, doing: str) -> None:
        if time.monotonic() > self._waits_until:
            self._run.message = doing

    def _end(self, state: RunState, message: str) -> None:
        with self._waiting:
            self._run.message, self._run.state = message, state
        record_progress(self._access, self._run)

    def _watch(self, ended: threading.Event) -> None:
        run, published, published_at = self._run, None, time.monotonic()
        while not ended.wait(_WATCH_SECONDS) and run.state == RunState.RUNNING:
            self._check_for_silence()
            with suppress(StorageError):  # The run's own next write reports a lasting fault.
                if should_stop(self._access, run.id) and run.state == RunState.RUNNING:
                    self._stop.set()
                standing = run.message, run.done, run.total
                if standing != published or time.monotonic() - published_at > _SIGN_OF_LIFE_SECONDS:
                    record_progress(self._access, run)
                    published, published_at = standing, time.monotonic()
