"""What every run does, a judge's or a collection's: show its progress, stop, and end on record."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from db.access import Access
from db.errors import JudgedriftError, StorageError
from db.runs import record_progress, should_stop
from db.tables import Run, RunState
from judges.protocol import Progress, RunError, StoppedError

_WATCH_SECONDS = 0.5
_SIGN_OF_LIFE_SECONDS = 10


class ClaimedRun(ABC):
    def __init__(self, access: Access, run: Run, stop: threading.Event | None) -> None:
        self._access, self._run = access, run
        self._stop = stop or threading.Event()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Meanwhile, publish the run's progress and listen for a request to stop."""
        ended = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(ended,), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()

    def carry_out(self, progress: Progress) -> Run:
        try:
            self._work(progress)
        except StoppedError:
            self._end(RunState.STOPPED, "")
        except RunError as error:
            self._end(RunState.FAILED, str(error))
        except BaseException as error:
            known = isinstance(error, JudgedriftError)
            with suppress(StorageError):
                if self._stop.is_set() and not known:  # A second Ctrl-C.
                    self._end(RunState.STOPPED, "")
                else:
                    self._end(
                        RunState.FAILED, str(error) if known else f"It ended on {error!r:.200}."
                    )
            raise
        else:
            self._end(RunState.FINISHED, "")
        return self._run

    @abstractmethod
    def _work(self, progress: Progress) -> None:
        """Raises `StoppedError` or `RunError` when it ends early."""

    def _end(self, state: RunState, message: str) -> None:
        self._run.message, self._run.state = message, state
        record_progress(self._access, self._run)

    def _watch(self, ended: threading.Event) -> None:
        run, published, published_at = self._run, None, time.monotonic()
        while not ended.wait(_WATCH_SECONDS) and run.state == RunState.RUNNING:
            with suppress(StorageError):  # The run's own next write reports a lasting fault.
                if should_stop(self._access, run.id) and run.state == RunState.RUNNING:
                    self._stop.set()
                standing = run.message, run.done, run.total
                if standing != published or time.monotonic() - published_at > _SIGN_OF_LIFE_SECONDS:
                    record_progress(self._access, run)
                    published, published_at = standing, time.monotonic()
