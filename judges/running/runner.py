"""Run a judge over the items that it has not judged, storing verdicts as they come."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from db.access import Access
from db.errors import InputError, Option
from db.items.browsing import list_facets
from db.items.filters import ItemFilter
from db.judging.costs import Prices
from db.judging.verdicts import Work, cases_to_judge, count_work, save_verdicts, trial_work
from db.responses import Expect
from db.runs import claim_run, running
from db.tables import JudgeVersion, Run, RunState
from judges.client.address import DEFAULT_TIMEOUT
from judges.managing.describe import preparing
from judges.managing.versions import (
    about_judge,
    free_built_in_name,
    kind_of,
    language_limit,
    member_names,
    members_of,
    runnable,
    sharing_calls,
    up_to_date,
)
from judges.protocol import (
    CallsEndpoint,
    Case,
    Judged,
    LoadsModel,
    Progress,
    RunError,
    StoppedError,
    no_progress,
)
from judges.registry import JudgeRecipe, get_kind
from judges.running.batches import core_count, in_batches
from judges.running.cluster import check_scheduler, in_cluster
from judges.running.lifecycle import ClaimedRun, Tell, tell_nobody
from judges.running.spending import Spending

MOST_CONCURRENCY = 256
LARGEST_TRIAL = 100
LONGEST_TIMEOUT = 3600
# How long a run's state names the cause of its last failure.
_SECONDS_SHOWN = 5


@dataclass(frozen=True)
class RunOptions:
    """Which items a run judges, and how fast. No option changes a verdict, so none is stored."""

    gold_only: bool = False
    # Judge only this many items.
    trial: int | None = None
    # Also ask again where the judge answered without a label.
    retry: bool = False
    # Calls at once for an LLM, and processes for the other kinds.
    concurrency: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    # A Dask scheduler's address, for every kind but the LLM.
    scheduler: str | None = None
    # Only these items. An empty one takes all.
    models: Sequence[str] = ()
    sets: Sequence[str] = ()
    expect: Expect | None = None
    # At the judge's prices.
    max_cost: float | None = None

    def __post_init__(self) -> None:
        if self.scheduler is not None:
            check_scheduler(self.scheduler)
        if self.concurrency is not None and not 1 <= self.concurrency <= MOST_CONCURRENCY:
            raise InputError(f"The concurrency must be from 1 to {MOST_CONCURRENCY}.")
        if self.trial is not None and not 1 <= self.trial <= LARGEST_TRIAL:
            raise InputError(f"A trial takes from 1 to {LARGEST_TRIAL} items.")
        if not 0 < self.timeout <= LONGEST_TIMEOUT:
            raise InputError(f"The timeout must be above 0 and at most {LONGEST_TIMEOUT} seconds.")
        if self.max_cost is not None and not self.max_cost >= 0:
            raise InputError("The limit on the cost cannot be below 0.")

    @property
    def among(self) -> ItemFilter:
        expects = (Expect(self.expect),) if self.expect else ()
        return ItemFilter(tuple(self.models), tuple(self.sets), expects)

    def check_names(self, access: Access) -> None:
        if self.models or self.sets:
            list_facets(access).require(self.among)

    def work(
        self, access: Access, judge_id: int | None, members: tuple[JudgeVersion, ...] = ()
    ) -> Work:
        awaited = tuple(member for member in members if get_kind(member.kind).can_run)
        work = Work(judge_id, self.gold_only, self.retry, None, members, awaited, among=self.among)
        return trial_work(access, work, self.trial) if self.trial else work


def run_judge(
    access: Access,
    name: str,
    progress: Progress | None = None,
    options: RunOptions | None = None,
    stop: threading.Event | None = None,
    tell: Tell = tell_nobody,
) -> Run:
    """Run a built-in or added judge in this process, until it is done or `stop` is set.

    A judge that cannot start raises. One that ends early says why in the run that is returned.
    """
    options = options or RunOptions()
    check_runnable(access, name, options)
    runner = Runner(access, claim_judge(access, name), options, stop)
    runner.tell = tell
    with runner.watched():
        return runner.carry_out(progress or no_progress)


def check_runnable(access: Access, name: str, options: RunOptions) -> None:
    """Raise if the judge could not start with these options."""
    kind, judge = runnable(access, name)
    if judge:
        kind.check_ready(judge)
    options.check_names(access)
    if options.max_cost is not None and isinstance(kind, CallsEndpoint) and not Prices.of(judge):
        raise InputError(
            f"{name} has no prices, so its cost cannot be limited.",
            ("Give them with ", Option("prices", blank="IN,OUT"), "."),
        )


def claim_judge(access: Access, name: str) -> Run:
    """Start the record of a run, which also keeps a second run of this judge from starting."""
    free_built_in_name(access, name)
    return claim_run(access, name)


class Runner(ClaimedRun):
    """Carries out a judge's run."""

    def __init__(
        self, access: Access, run: Run, options: RunOptions, stop: threading.Event | None
    ) -> None:
        super().__init__(about_judge(access, run.name), run, stop)
        self._options = options

    def _work(self, progress: Progress) -> None:
        self._judge_all(self._prepare(progress), progress)

    def _prepare(self, progress: Progress) -> JudgeVersion:
        """Run a panel's members, and return the judge's version, renewed if it was stale."""

        def step(done: int, total: int | None) -> None:
            if self._stop.is_set():
                raise StoppedError
            self._run.done, self._run.total = done, total
            progress(done, total)

        step(0, None)
        self._run_members(step)
        self._run.message = preparing(kind_of(self._access, self._run.name))
        try:
            return up_to_date(self._access, self._run.name, step)
        finally:
            self._run.done, self._run.total = 0, None

    def _run_members(self, progress: Progress) -> None:
        for name in member_names(self._access, self._run.name):
            if (kind := kind_of(self._access, name)).can_run and not isinstance(
                kind, CallsEndpoint
            ):
                if name in running(self._access):
                    raise RunError(f"Its member {name} is running now. Wait for that to end.")
                self._run.message = f"Running its member {name}"
                options = replace(self._options, trial=None, retry=False)
                run = run_judge(self._access, name, progress, options, self._stop)
                self._run.done, self._run.total = 0, None
                if run.state == RunState.STOPPED:
                    raise StoppedError
                if run.state == RunState.FAILED:
                    raise RunError((f"Its member {name} failed. ", run.reason.parts))

    def _judge_all(self, judge: JudgeVersion, progress: Progress) -> None:
        access, run, options = self._access, self._run, self._options
        work = options.work(access, judge.id, members_of(access, judge))
        work = replace(work, same_calls=self._same_calls(judge))
        run.item_ids = list(work.item_ids or ()) or None
        run.message, run.total = "Judging", count_work(access, work)
        progress(0, run.total)
        if run.total:
            self._judge_cases(judge, cases_to_judge(access, work, run.started_at), progress)
        if self._stop.is_set() and run.done < run.total:
            raise StoppedError
        if work.awaited and (waiting := count_work(access, replace(work, awaited=(), retry=False))):
            behind = [
                one.name
                for one in work.awaited
                if count_work(access, Work(one.id, work.gold_only, among=work.among))
            ]
            raise RunError(
                f"{waiting:,} items wait for a member's verdict. "
                f"Run {' and '.join(behind) or 'its members'}, then the panel again."
            )

    def _same_calls(self, judge: JudgeVersion) -> tuple[int, ...]:
        """Return the ids of versions that make the same calls, or raise if one is running."""
        same_calls = sharing_calls(self._access, get_kind(judge.kind), judge.settings)
        others = {other.name for other in same_calls} - {judge.name}
        if others and (busy := others & running(self._access).keys()):
            raise RunError(
                f"{min(busy)} is making the same calls, and they would be paid for twice. "
                "Run this judge once that run has ended."
            )
        return tuple(other.id for other in same_calls)

    def _judge_cases(self, judge: JudgeVersion, cases: Iterator[Case], progress: Progress) -> None:
        run, limit, spending = self._run, self._options.max_cost, None
        if (prices := Prices.of(judge)) and isinstance(kind := get_kind(judge.kind), CallsEndpoint):
            tokens = partial(kind.input_tokens, judge.settings, self._access.question)
            spending = Spending(prices, tokens, limit)
            cases = spending.within_limit(cases)
        with closing(self._judged(judge, cases, run.total or 0)) as batches:
            for batch in batches:
                if spending:
                    spending.count(batch)
                    run.cost = spending.spent
                self._save(judge, batch)
                self._resume("Judging")
                progress(run.done, run.total)
        if spending and spending.is_used_up:
            raise StoppedError("Stopped, since more calls could pass the limit on the cost.")

    def _judged(self, judge: JudgeVersion, cases: Iterator[Case], total: int) -> Generator[Judged]:
        """Start judging: by calls to an endpoint, on a cluster, or on this machine's cores."""
        kind, options, question = get_kind(judge.kind), self._options, self._access.question
        model = kind.model(self._access, judge) if isinstance(kind, LoadsModel) else b""
        recipe = JudgeRecipe(judge.kind, judge.settings, model, question)
        if isinstance(kind, CallsEndpoint):
            return recipe.stream(cases, self._calling(options.concurrency, options.timeout))
        if options.scheduler:
            return in_cluster(options.scheduler, recipe, cases, self._stop)
        usual = 1 if isinstance(kind, LoadsModel) and kind.uses_every_core(judge) else core_count()
        workers = min(options.concurrency or usual, core_count())
        return in_batches(recipe, cases, total, workers, self._stop)

    def _save(self, judge: JudgeVersion, batch: Judged) -> None:
        run = self._run
        if limit := language_limit(judge):
            batch = [(case, limit.applied(said, case.language)) for case, said in batch]
        by_item = [(case.item_id, judgement) for case, judgement in batch]
        save_verdicts(self._access, judge.id, by_item, run.id)
        unlabelled = [judgement for _, judgement in batch if judgement.label is None]
        failures = [judgement.reason for judgement in unlabelled if judgement.failed]
        failed = len(failures)
        if failures:
            self._conclusion = f"The last failure was: {failures[-1]}"
            doing = f"Judging, with failures ({failures[-1]})"
            self._report_trouble("failure", doing, _SECONDS_SHOWN, f"{run.name}: {failures[-1]}")
        run.done += len(batch)
        run.total = max(run.total or 0, run.done)
        run.failed += failed
        run.no_verdict += len(unlabelled) - failed
