"""What tuning a judge will change, which gold it will use, and what that may cost."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from db.access import OWNERS, Access
from db.errors import Command, InputError, Option
from db.formatting import cost_text, counted
from db.judging.costs import Prices, tokens_per_reply
from db.judging.results import judgements_on
from db.judging.tuning import stored_calls
from db.judging.versions import find_judge, versions_of_kind
from db.tables import JudgeVersion
from judges.client.address import DEFAULT_TIMEOUT, Address
from judges.kinds.llm.kind import LlmKind
from judges.managing.editing import why_no_threshold
from judges.managing.versions import kind_of
from judges.protocol import CallsEndpoint, GoldCase
from judges.running.forecast import Forecast, forecast
from judges.running.runner import RunOptions, check_runnable
from judges.running.spending import TOKENS_PER_REPLY
from judges.tuning.halves import Halves, require_enough_to_tune_on
from judges.tuning.requests import EXAMPLES_SHOWN, request_key

# A search ends after so many proposals, if its limits have not ended it before.
MOST_PROPOSALS = 20
# Without a limit on calls there is room to try so many rubrics in full, and with one, if possible.
_USUAL_FULL_TRIALS, _WANTED_FULL_TRIALS = 6, 3
# The most and the fewest gold items that a rubric is tried on, and that the winner is checked on.
_TRIED_ON, _CHECKED_ON = (300, 20), (500, 50)
# A rubric is tried on at least so many items outside the commonest label, if there are so many.
_FEWEST_OF_OTHER_LABELS = 5
# What one request for a rubric is expected to take.
REWRITE_TOKENS_IN, REWRITE_TOKENS_OUT = 5000, 1000


@dataclass(frozen=True)
class TuneOptions:
    """The limits of one tuning, and who rewrites a rubric."""

    # These count every call: the judge's, the rewriter's, and those stored by a stopped tuning.
    max_calls: int | None = None
    max_cost: float | None = None
    # A model at the judge's endpoint, or another LLM judge whose endpoint and model are used.
    with_model: str | None = None
    # That model's prices, as typed.
    with_prices: str | None = None
    concurrency: int | None = None
    timeout: float = DEFAULT_TIMEOUT

    def __post_init__(self) -> None:
        self.of_a_run(gold_only=True)  # It checks the options that a run has too.
        if self.max_calls is not None and self.max_calls < 0:
            raise InputError("The limit on calls cannot be below 0.")
        if self.with_prices is not None and not self.with_model:
            raise InputError((Option("with-prices"), " goes with ", Option("with"), "."))

    def of_a_run(self, *, gold_only: bool) -> RunOptions:
        return RunOptions(
            gold_only, concurrency=self.concurrency, timeout=self.timeout, max_cost=self.max_cost
        )


@dataclass(frozen=True)
class ThresholdPlan:
    """The judge first judges what it has not, and the threshold is then chosen from its scores."""

    run: RunOptions | None
    ahead: Forecast

    def __str__(self) -> str:
        if self.ahead.input_tokens is None or not self.ahead.calls:
            return "Tuning picks the judge's threshold, which needs no calls."
        return f"Tuning picks its threshold. It first needs verdicts on gold: {self.ahead}"


@dataclass(frozen=True)
class RubricPlan:
    """A search for a better rubric, and the check of the best one on held-back gold."""

    judge: JudgeVersion
    rewriter: Address
    rewriter_prices: Prices | None
    tried_on: list[GoldCase]
    # How many items each of those stands for.
    weights: list[float]
    checked_on: list[GoldCase]
    # Calls that the present rubric needs, where it has no verdict yet.
    first_calls: int
    # The mean tokens of one of the judge's calls, in and out.
    tokens: tuple[float, float]
    max_calls: int = 0
    max_cost: float | None = None
    # Calls that an earlier tuning of this version paid for.
    stored: int = 0

    def calls_for(self, full_trials: int, proposals: int) -> int:
        search = full_trials * len(self.tried_on) + proposals * (1 + EXAMPLES_SHOWN)
        return self.first_calls + search + len(self.checked_on)

    def cost_of(self, calls: int, proposals: int) -> float | None:
        if not ((prices := Prices.of(self.judge)) and self.rewriter_prices):
            return None
        rewriting = self.rewriter_prices.cost(REWRITE_TOKENS_IN, REWRITE_TOKENS_OUT)
        return (calls - proposals) * prices.cost(*self.tokens) + proposals * rewriting

    def __str__(self) -> str:
        room = self.max_calls - self.calls_for(1, 0)
        proposals = max(1, min(MOST_PROPOSALS, room // (1 + EXAMPLES_SHOWN)))
        text = (
            f"The model {self.rewriter.model} will rewrite the rubric from its errors on "
            f"{counted(len(self.tried_on), 'gold item')} of the tuning half. That takes at most "
            f"{counted(self.max_calls, 'call')}, of about {self.tokens[0]:,.0f} tokens in and "
            f"{self.tokens[1]:,.0f} out, with up to {proposals} longer ones for the rewriting."
        )
        if (cost := self.cost_of(self.max_calls, proposals)) is None:
            text += " Give prices to see what they cost."
        elif self.max_cost is not None and self.max_cost < cost:
            text += f" They stop before they cost {cost_text(self.max_cost)}."
        else:
            text += f" All of them would cost about {cost_text(cost)}, or more if the rubric grows."
        if self.stored:
            text += (
                f" {counted(self.stored, 'reply', 'replies')} stored earlier will be reused at no "
                "cost."
            )
        return text


def has_rubric(judge: JudgeVersion | None) -> bool:
    return judge is not None and judge.kind == LlmKind.name and "rubric" in judge.settings


def plan_tuning(access: Access, name: str, options: TuneOptions) -> ThresholdPlan | RubricPlan:
    """Work out what tuning would take, without any call. Raise if it could not be done."""
    access.require(OWNERS)
    kind, judge = kind_of(access, name), find_judge(access, name)
    if judge and has_rubric(judge):
        check_runnable(access, name, options.of_a_run(gold_only=True))
        return _plan_search(access, judge, options)
    unsaved = JudgeVersion(id=0, study_id=access.study_id, name=name, kind=kind.name)
    if why := why_no_threshold(access, judge or unsaved):
        raise InputError(
            f"{name} has neither scores nor a rubric to tune. {why}",
            ("To see what it gets wrong, use ", Command("judge errors"), "."),
        )
    if options.with_model:
        raise InputError((Option("with"), f" names who rewrites a rubric, and {name} has none."))
    positive = access.question.positive
    require_enough_to_tune_on([known.label in positive for known in Halves.of(access).tuning])
    if not kind.can_run:
        return ThresholdPlan(None, Forecast(0))
    run = options.of_a_run(gold_only=isinstance(kind, CallsEndpoint))
    check_runnable(access, name, run)
    ahead = forecast(access, name, run)
    if run.gold_only and options.max_calls is not None and ahead.calls > options.max_calls:
        raise _too_tight("max-calls", f"{ahead.calls:,}")
    return ThresholdPlan(run, ahead)


def _plan_search(access: Access, judge: JudgeVersion, options: TuneOptions) -> RubricPlan:
    """Plan on as much gold as the limits leave room for."""
    rewriter, prices = _rewriter(access, judge, options)
    halves, seen = Halves.of(access), {one["prompt_key"] for one in judge.settings["examples"]}
    tuning, held_back = (
        [known for known in half if known.case.prompt_key not in seen]
        for half in (halves.tuning, halves.held_back)
    )
    require_enough_to_tune_on([known.label for known in tuning])
    stored, own = stored_calls(access, judge), request_key(judge.settings["rubric"])
    said = judgements_on(access, judge, [known.case.item_id for known in (*tuning, *held_back)])
    # Verdicts that a stopped tuning paid for still count as its calls, so that it resumes alike.
    judged = {item for item, one in said.items() if not one.failed and (own, item) not in stored}
    sent = fmean(
        LlmKind().input_tokens(judge.settings, access.question, known.case)
        for known in tuning[: _TRIED_ON[0]]
    )

    def planned(share: float) -> RubricPlan:
        tried_on = _first_of(tuning, _size(len(tuning), _TRIED_ON, share))
        weights = halves.weights_of(tried_on).tolist()
        checked_on = held_back[: _size(len(held_back), _CHECKED_ON, share)]
        first_calls = _count_outside([*tried_on, *checked_on], judged)
        tokens = sent, TOKENS_PER_REPLY
        return RubricPlan(
            judge, rewriter, prices, tried_on, weights, checked_on, first_calls, tokens
        )

    for step in range(20):
        if not _limit_passed(plan := planned(0.8**step), options, _WANTED_FULL_TRIALS):
            break
    if error := _limit_passed(plan, options, 1):
        raise error
    return replace(
        plan,
        max_calls=options.max_calls or plan.calls_for(_USUAL_FULL_TRIALS, MOST_PROPOSALS),
        max_cost=options.max_cost,
        tokens=(sent, tokens_per_reply(access, judge) or TOKENS_PER_REPLY),
        stored=len(stored),
    )


def _size(available: int, most_and_fewest: tuple[int, int], share: float) -> int:
    most, fewest = most_and_fewest
    return max(fewest, int(share * min(available, most)))


def _count_outside(gold: Sequence[GoldCase], item_ids: Collection[int]) -> int:
    return sum(known.case.item_id not in item_ids for known in gold)


def _first_of(gold: list[GoldCase], size: int) -> list[GoldCase]:
    """Take the first `size` items in the study's random order, and more if a label is rare.

    The judge keeps its verdicts on them and is scored on those, so they are not picked by label.
    """
    [(commonest, _)] = Counter(known.label for known in gold).most_common(1)
    others = [place for place, known in enumerate(gold, 1) if known.label != commonest]
    return gold[: max(size, *others[:_FEWEST_OF_OTHER_LABELS])]


def _limit_passed(plan: RubricPlan, options: TuneOptions, full_trials: int) -> InputError | None:
    """Return the error for a limit that leaves no room to try so many rubrics, if there is one."""
    calls = plan.calls_for(full_trials, full_trials)
    if options.max_calls is not None and calls > options.max_calls:
        return _too_tight("max-calls", f"{calls:,}")
    cost = plan.cost_of(calls, full_trials)
    if options.max_cost is not None and cost is not None and cost > options.max_cost:
        return _too_tight("max-cost", f"about {cost_text(cost)}")
    return None


def _too_tight(option: str, needed: str) -> InputError:
    cause = "The limit is too low to try one new rubric and check it on held-back gold."
    return InputError(cause, ("Raise ", Option(option), f" to {needed} or more."))


def _rewriter(
    access: Access, judge: JudgeVersion, options: TuneOptions
) -> tuple[Address, Prices | None]:
    """Return the address of the model that rewrites the rubric, and its prices if known."""
    address, wanted = Address.from_settings(judge.settings), (options.with_model or "").strip()
    llms = versions_of_kind(access, LlmKind.name)[::-1]
    if other := next((one for one in llms if one.name == wanted), None):
        address = Address.from_settings(other.settings)
        address.read_key()
    elif wanted:
        address = replace(address, model=wanted)
    same = (one for one in (judge, *llms) if Address.from_settings(one.settings) == address)
    prices = next(filter(None, map(Prices.of, same)), None)
    if options.with_prices is not None:
        prices = Prices.typed(options.with_prices)
    if options.max_cost is not None and not prices:
        raise InputError(
            f"{address.model} has no prices, so the cost cannot be limited.",
            ("Give them with ", Option("with-prices", blank="IN,OUT"), "."),
        )
    return address, prices
