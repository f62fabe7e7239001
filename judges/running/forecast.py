"""What a run will take, worked out without judging anything."""

from dataclasses import dataclass, replace
from statistics import fmean

from db.access import Access
from db.formatting import cost_text, counted
from db.judging.costs import Prices, tokens_per_reply
from db.judging.verdicts import Work, count_shared, count_work, sample_work
from db.tables import JudgeVersion
from judges.managing.versions import about_judge, runnable, why_stale
from judges.protocol import CallsEndpoint, JudgeKind, Settings
from judges.running.runner import RunOptions, check_runnable
from judges.running.spending import TOKENS_PER_REPLY

_SAMPLE = 200


@dataclass(frozen=True)
class Forecast:
    """How many items a run will judge, and for an LLM the tokens and their cost."""

    items: int
    # For a judge that is not free, which takes one call an item.
    input_tokens: int | None = None
    # But for these items, whose replies another judge or version has paid for.
    shared: int = 0
    output_tokens: int = 0
    # The replies' length is that of its earlier ones, and no guess.
    is_measured: bool = False
    cost: float | None = None

    @property
    def calls(self) -> int:
        return self.items - self.shared

    def __str__(self) -> str:
        if not self.items:
            return "Nothing is left to judge."
        if self.input_tokens is None:
            return f"{counted(self.items, 'item')} to judge."
        if not self.calls:
            return f"No call: {self.shared:,} to read from replies already paid for."
        text = (
            f"{counted(self.calls, 'call')}, with about {_rounded(self.input_tokens):,} tokens in "
            f"and {_rounded(self.output_tokens):,} out"
        )
        if not self.is_measured:
            text += " (far more out if it reasons)"
        if self.cost is not None:
            text += f", costing about {cost_text(self.cost)}"
        if self.shared:
            text += f". {self.shared:,} more to read from replies already paid for"
        return f"{text}."


def forecast(access: Access, name: str, options: RunOptions) -> Forecast:
    """Estimate what a run of the named judge would take."""
    access = about_judge(access, name)
    kind, judge = runnable(access, name)
    if not kind.can_run:
        check_runnable(access, name, options)
    options.check_names(access)
    judge_id = judge.id if judge and not why_stale(access, judge) else None
    work = options.work(access, judge_id)
    return forecast_work(access, kind, judge.settings if judge else {}, work, judge)


def forecast_work(
    access: Access,
    kind: JudgeKind,
    settings: Settings,
    work: Work,
    like: JudgeVersion | None,
    prices: Prices | None = None,
) -> Forecast:
    """Estimate what this work would take with these settings, which need not be stored.

    The prices and the length of replies are taken from the version `like`.
    """
    items = count_work(access, work)
    if not (isinstance(kind, CallsEndpoint) and items):
        return Forecast(items)
    tokens = [
        kind.input_tokens(settings, access.question, case)
        for case in sample_work(access, work, _SAMPLE)
    ]
    same_calls = tuple(judge.id for judge in kind.sharing_calls(access, settings))
    shared = count_shared(access, replace(work, same_calls=same_calls)) if same_calls else 0
    reply, prices = like and tokens_per_reply(access, like), prices or Prices.of(like)
    usual = reply or TOKENS_PER_REPLY
    each = (fmean(tokens or [0]), min(usual, settings.get("max_tokens") or usual))
    sent, received = (round((items - shared) * size) for size in each)
    cost = prices.cost(sent, received) if prices else None
    return Forecast(items, sent, shared, received, bool(reply), cost)


def _rounded(count: int) -> int:
    return round(count, 2 - len(str(count)))
