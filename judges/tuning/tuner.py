"""Tune a judge: choose a change on the tuning half, store it, and check it on the other half.

The held-back half plays no part in whether a version is made, so its figures are unbiased.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Self

from db.access import Access
from db.errors import InputError
from db.judging.costs import Prices
from db.judging.tuning import TuningStep, forget_calls, tuning_history
from db.judging.verdicts import save_verdicts
from db.judging.versions import add_version, judge_versions, stored_model_if_any
from db.runs import claim_run
from db.tables import JudgeVersion, Run
from judges.managing.adding import carry_over
from judges.managing.editing import why_no_threshold
from judges.managing.versions import about_judge, get_judge
from judges.protocol import Progress, RunError, StoppedError, no_progress
from judges.running.background import carry_out, launch
from judges.running.lifecycle import Tell, tell_nobody
from judges.running.runner import Runner
from judges.tuning.calls import LimitError, TuningCalls
from judges.tuning.gain import Gain, held_back_gain
from judges.tuning.halves import Halves
from judges.tuning.plan import RubricPlan, ThresholdPlan, TuneOptions, plan_tuning
from judges.tuning.threshold import TuningScores

_STOPPED = (
    "Tuning was stopped, and made no version. The replies that it paid for are stored, so tune it "
    "again to go on."
)
_AT_LIMIT = (
    "Tuning met its limit on calls or cost before it could try and check a rubric, and made no "
    "version. The replies that it paid for are stored. Raise the limit."
)


@dataclass(frozen=True)
class Outcome:
    """What one tuning found. Without a gain on the tuning half there is no version, and no look."""

    before: JudgeVersion
    step: TuningStep
    after: JudgeVersion | None = None
    gain: Gain | None = None
    # How many tuned versions have been scored on the held-back half, any new one included.
    looks: int = 0

    @classmethod
    def of(cls, access: Access, after: JudgeVersion) -> Self:
        """Work out the outcome of the tuning that made this version, on the gold as it is now."""
        assert after.tuning
        step = TuningStep(**after.tuning)
        versions = judge_versions(access, after.name)
        before = next(one for one in versions if one.version == step.from_version)
        binary = step.changed == "threshold"
        gain = held_back_gain(access, before, after, Halves.of(access), binary=binary)
        return cls(before, step, after, gain, tuning_history(access, after).looks)


class Tuner(Runner):
    """Carries out one tuning, as a run of the judge, so that nothing else changes it meanwhile."""

    def __init__(
        self, access: Access, run: Run, options: TuneOptions, stop: threading.Event | None
    ) -> None:
        super().__init__(access, run, options.of_a_run(gold_only=True), stop)
        self._limits = options
        self.outcome: Outcome | None = None
        # The calls that this process made.
        self.calls, self._counting = 0, threading.Lock()

    @contextmanager
    def _during_call(self) -> Iterator[None]:
        with self._counting:
            if self.calls == self._limits.max_calls:
                raise LimitError
            self.calls += 1
        with super()._during_call():
            yield

    def _work(self, progress: Progress) -> None:
        plan = plan_tuning(self._access, self._run.name, self._limits)
        try:
            if isinstance(plan, RubricPlan):
                outcome = self._tune_rubric(plan, progress)
            else:
                outcome = self._tune_threshold(plan, progress)
        except LimitError:
            raise StoppedError(_AT_LIMIT) from None
        except StoppedError as stopped:
            raise StoppedError(str(stopped) or _STOPPED) from None
        finally:
            self._run.done, self._run.total, self._run.failed, self._run.no_verdict = 0, None, 0, 0
        looks = tuning_history(self._access, outcome.after or outcome.before).looks
        self.outcome, what = replace(outcome, looks=looks), outcome.step.changed
        if outcome.after:
            self._conclusion = f"Tuning changed its {what}, as version {outcome.after.version}."
        else:
            self._conclusion = f"Tuning found no better {what}, and made no version."

    def _tune_threshold(self, plan: ThresholdPlan, progress: Progress) -> Outcome:
        access = self._access
        if plan.run:
            self._options = plan.run
            super()._work(progress)
        judge = get_judge(access, self._run.name)
        if why := why_no_threshold(access, judge):
            raise RunError(f"{judge.name} has no threshold to tune. {why}")
        try:
            threshold, step = TuningScores.of(access, judge, Halves.of(access)).best()
        except (
            InputError
        ) as error:  # It has given too few verdicts, perhaps since its calls failed.
            raise RunError((error.message.cause, f" {self._conclusion}".rstrip())) from error
        if threshold is None:
            return Outcome(judge, step)
        self._run.message = "Applying the new threshold to its scores"
        after = add_version(
            access,
            judge.name,
            judge.kind,
            judge.settings,
            threshold=threshold,
            binary=judge.binary,
            tuned=True,
            tuning=asdict(step),
            model=stored_model_if_any(access, judge),
        )
        carry_over(access, after)
        return Outcome.of(access, after)

    def _tune_rubric(self, plan: RubricPlan, progress: Progress) -> Outcome:
        from judges.tuning.search import RubricSearch

        access, run, judge, doing = self._access, self._run, plan.judge, "Trying new rubrics"

        def show(calls: TuningCalls) -> None:
            run.done, run.total = calls.calls, plan.max_calls
            if Prices.of(judge) and plan.rewriter_prices:
                run.cost = calls.new_cost
            self._resume(doing)
            progress(run.done, run.total)

        calling = self._calling(self._limits.concurrency, self._limits.timeout)
        calls = TuningCalls(access, plan, run.id, calling, show)
        rubric, step = RubricSearch(access, plan, calls).run()
        if rubric is None:
            return Outcome(judge, step)
        doing = "Checking the best rubric on held-back gold"
        calls.judge(calls.first_rubric, [known.case for known in plan.checked_on])
        calls.judge(rubric, [known.case for known in plan.checked_on])
        settings = calls.settings(rubric)
        after = add_version(
            access, judge.name, judge.kind, settings, tuned=True, tuning=asdict(step)
        )
        save_verdicts(access, after.id, calls.judged_by(rubric), run.id)
        carry_over(access, after)
        forget_calls(access, judge)
        return Outcome.of(access, after)


def tune_judge(
    access: Access,
    name: str,
    options: TuneOptions | None = None,
    progress: Progress = no_progress,
    stop: threading.Event | None = None,
    tell: Tell = tell_nobody,
) -> tuple[Run, Tuner]:
    """Tune a judge in this process. Return the record of the run, and the tuner with its outcome.

    A tuning that cannot start raises. One that ends early has no outcome, and its run says why.
    """
    access, options = about_judge(access, name), options or TuneOptions()
    plan_tuning(access, name, options)
    tuner = Tuner(access, claim_run(access, name), options, stop)
    tuner.tell = tell
    with tuner.watched():
        return tuner.carry_out(progress), tuner


def start_tuning(access: Access, name: str, options: TuneOptions) -> None:
    """Claim the judge now, and tune it in a process of its own, which outlasts the tab."""
    plan_tuning(access, name, options)
    launch(access, [claim_run(access, name)], __name__, asdict(options))


def main() -> None:
    carry_out(lambda access, run, given, stop: Tuner(access, run, TuneOptions(**given), stop))
