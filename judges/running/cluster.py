"""Judge batches of cases on a Dask cluster. Its workers need Judgedrift, but no database."""

import re
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from itertools import islice
from typing import Any

from db.errors import InputError, JudgedriftError, Option
from judges.protocol import Case, Judged, Judgement, RunError
from judges.registry import JudgeRecipe
from judges.running.batches import judge_batch

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 120
_LARGEST_BATCH = 1000
_SECONDS_PER_BATCH = 1.0
_BATCHES_PER_WORKER = 3
# A user's function need not be safe in threads, and a worker may have several.
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Order:
    """What each worker is sent once: the judge, and the release that it must be running."""

    recipe: JudgeRecipe
    release: str


def check_scheduler(address: str) -> None:
    if not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d{1,5}", address):
        raise InputError(f"{address!r} is not a Dask scheduler's address: use tcp://HOST:PORT.")
    if find_spec("distributed") is None:
        raise InputError(
            (Option("scheduler"), " needs Dask."), "Install Judgedrift with its extra: [dask]."
        )


def in_cluster(
    address: str, recipe: JudgeRecipe, cases: Iterator[Case], stop: threading.Event
) -> Generator[Judged]:
    """Judge the cases on a Dask cluster, which gives a lost worker's batches to another."""
    with _connect(address) as client:
        cluster = _Cluster(client, address, stop)
        # As a task, the scheduler can give it out again. Scattered data dies with its worker.
        order = cluster.submit(Order, recipe, version("judgedrift"))
        waiting: deque[tuple[list[Case], Any]] = deque()
        size = 1
        while not stop.is_set():
            while len(waiting) < cluster.room() and (batch := list(islice(cases, size))):
                waiting.append((batch, cluster.submit(judge_for, order, batch)))
            if not waiting:
                return
            batch, future = waiting.popleft()
            if result := cluster.result(future):
                judgements, seconds = result
                fitting = int(_SECONDS_PER_BATCH * len(batch) / max(seconds, 1e-9))
                size = max(1, min(_LARGEST_BATCH, fitting, len(batch) * 8))
                yield list(zip(batch, judgements, strict=True))


def judge_for(order: Order, cases: Sequence[Case]) -> tuple[list[Judgement], float]:
    """Judge a batch on a worker. Return the judgements and the seconds that they took."""
    if (here := version("judgedrift")) != order.release:
        raise RunError(
            f"A worker has Judgedrift {here}, whose verdicts may differ from those of "
            f"{order.release}. Install the same release on every worker."
        )
    with _one_at_a_time:
        began = time.perf_counter()
        return judge_batch(order.recipe, cases), time.perf_counter() - began


class _Cluster:
    """Dask's client, with its faults put into words."""

    def __init__(self, client: Any, address: str, stop: threading.Event) -> None:
        self._client, self._address, self._stop = client, address, stop
        self._workers, self._counted_at = 0, float("-inf")

    def room(self) -> int:
        """Return how many batches may be under way at once."""
        return _BATCHES_PER_WORKER * max(1, self._count_workers())

    def submit(self, *call: Any) -> Any:
        self._require_scheduler()
        return self._client.submit(*call, pure=False)

    def result(self, future: Any) -> tuple[list[Judgement], float] | None:
        """Wait for a batch's result. Return None if the run is stopped first."""
        from distributed import KilledWorker

        last_worker_at = time.monotonic()
        while not future.done():
            with suppress(TimeoutError, CancelledError):
                future.exception(timeout=0.5)  # Waits without fetching the result.
            if self._stop.is_set():
                return None
            if self._count_workers():
                last_worker_at = time.monotonic()
            elif time.monotonic() - last_worker_at > WORKERLESS_SECONDS:
                raise RunError(f"There is no worker. Start one: dask worker {self._address}")
        try:
            result: tuple[list[Judgement], float] = future.result()
        except JudgedriftError:
            raise
        except KilledWorker as error:
            raise RunError(
                "Each worker that took one of the batches died, perhaps for lack of memory."
            ) from error
        except (CancelledError, OSError) as error:
            raise self._lost() from error
        except Exception as error:
            raise RunError(
                f"The cluster failed with {error!r:.300}. Its scheduler and workers need the same "
                "releases of Python, Dask and Judgedrift as this machine."
            ) from error
        return result

    def _count_workers(self) -> int:
        if time.monotonic() - self._counted_at > 1:
            self._require_scheduler()
            try:
                self._workers = len(self._client.nthreads())
            except (OSError, CancelledError) as error:
                raise self._lost() from error
            self._counted_at = time.monotonic()
        return self._workers

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> RunError:
        return RunError(f"The connection to the Dask scheduler at {self._address} was lost.")


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, RuntimeError, ValueError, TypeError) as error:
        raise RunError(f"No Dask scheduler answers at {address}: {error}") from error
