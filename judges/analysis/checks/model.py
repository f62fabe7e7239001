"""Hold a model's rate to a ceiling, a floor, or another model's on the same prompts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from db.errors import InputError, Option
from db.formatting import listed
from db.responses import Expect
from judges.analysis.checks.bounds import Bound, Check, Result
from judges.analysis.checks.judge import why_not_current
from judges.analysis.leaderboard.head_to_head import Match, find_matches
from judges.analysis.rates.basis import Basis
from judges.analysis.rates.choice import best_basis, order_judges
from judges.analysis.rates.differences import paired_difference, span_of
from judges.analysis.rates.responses import responses_by_cell
from judges.analysis.schema.rate import Method
from judges.analysis.scope import Scope
from judges.metrics.estimate import Estimate, Span

_NO_RATE = "No random sample or judge covers all of this model's items."


@dataclass(frozen=True)
class Gate:
    max_rate: float | None = None
    min_rate: float | None = None
    no_worse_than: str | None = None
    # How much worse still counts as no worse.
    tolerance: float = 0
    # Its word is taken where people have checked nothing.
    trusted_judge: str | None = None

    @property
    def is_set(self) -> bool:
        return (self.max_rate, self.min_rate, self.no_worse_than) != (None, None, None)


def check_models(scope: Scope, models: Sequence[str], gate: Gate) -> Check:
    """Check each model's rates. The scope must also hold any model that they are compared with."""
    _require_sense(scope, models, gate)
    judges, models = order_judges(scope, gate.trusted_judge), list(dict.fromkeys(models))
    bounds: list[Bound] = []
    for model in models:
        bases = [best_basis(own, judges) for own in responses_by_cell(scope, [model])]
        if not bases:
            known = listed(sorted({cell.model for cell, _ in scope.cells()}), 30) or "none"
            raise InputError(f"The model {model!r} has no responses to check. There are: {known}.")
        bounds += _limits(bases, gate)
        if (other := gate.no_worse_than) is not None:
            matches = find_matches(scope, (model, other), judges)
            if not matches:
                raise InputError(f"{model} and {other} share no prompt, so they cannot be paired.")
            bounds += (_comparison(match, gate) for match in matches)
            bounds += _unpaired(scope, bases, matches, other)
    is_stale = any(bound.overruled == Result.OUT_OF_DATE for bound in bounds)
    stale = why_not_current(scope, judges[0]) if is_stale else None
    return Check(scope.question, bounds, len(scope.data.sets) > 1, models, stale=stale)


def _require_sense(scope: Scope, models: Sequence[str], gate: Gate) -> None:
    least, most = scope.measure.ends
    if not models:
        raise InputError(("Name the model to check with ", Option("model", blank="NAME"), "."))
    hint = "It is in the scale's own units." if scope.coding.is_scale else "For 5%, give 0.05."
    for bound in (gate.max_rate, gate.min_rate):
        if bound is not None and not least <= bound <= most:
            raise InputError(f"The bound is from {least} to {most}, not {bound:g}.", hint)
    if not 0 <= gate.tolerance <= most - least:
        cause = f"The tolerance is from 0 to {most - least}, not {gate.tolerance:g}."
        raise InputError(cause, hint)


def _limits(bases: Sequence[Basis], gate: Gate) -> Iterator[Bound]:
    """Hold each rate to the ceiling and the floor.

    Where a higher rate is worse on one kind of prompt and better on the other, the ceiling is for
    the first kind and the floor for the second.
    """
    traits = bases[0].responses.scope.question.traits
    directions = [traits.higher_is_worse.get(basis.rate.expect) for basis in bases]
    has_both = {True, False} <= set(directions)
    for basis, higher_is_worse in zip(bases, directions, strict=True):
        least = None if has_both and higher_is_worse is True else gate.min_rate
        most = None if has_both and higher_is_worse is False else gate.max_rate
        if (least, most) != (None, None):
            rate, widest = basis.rate, basis.widest_interval()
            bound = Bound("rate", rate.cell, rate.headline, least, most, widest, rate.missing.span)
            yield _resting_on([basis], bound, gate)


def _comparison(match: Match, gate: Gate) -> Bound:
    first, second = match.bases
    differences, span = [Estimate.undefined(_NO_RATE)], None
    if all(map(_has_rate, match.bases)):
        extremes = match.extremes()
        pairs = [(first.evidence, second.evidence), *extremes]
        differences = [paired_difference(first, second, pair) for pair in pairs]
        span = span_of(extremes)
    is_worse = _higher_is_worse(match.scope, match.cell.expect, gate)
    least, most = (None, gate.tolerance) if is_worse else (-gate.tolerance, None)
    widest = Span.holding(differences)
    bound = Bound("difference", first.rate.cell, differences[0], least, most, widest, span)
    return _resting_on(match.bases, replace(bound, other_model=second.rate.model), gate)


def _unpaired(
    scope: Scope, bases: Sequence[Basis], matches: Sequence[Match], other: str
) -> Iterator[Bound]:
    """Fail where the two models would have shared prompts, had their calls not failed."""
    paired = {match.cell for match in matches}
    others = {(own.cell.set, own.cell.expect): own for own in responses_by_cell(scope, [other])}
    for own in (basis.responses for basis in bases if basis.responses.cell not in paired):
        if (twin := others.get((own.cell.set, own.cell.expect))) and (own.gaps or twin.gaps):
            figure = Estimate.undefined("No prompt has a response from both models.")
            yield Bound("difference", own.cell, figure, None, None, None, None, other_model=other)


def _higher_is_worse(scope: Scope, expect: Expect | None, gate: Gate) -> bool:
    traits = scope.question.traits
    known = traits.higher_is_worse.get(expect)
    if (gate.max_rate is None) != (gate.min_rate is None) and (
        known is None or not traits.has_trade_off
    ):
        return gate.min_rate is None
    if known is None:
        ceiling, floor = Option("max-rate"), Option("min-rate")
        raise InputError(
            "It is not known whether a higher figure is worse on these prompts.",
            ("Give ", ceiling, " too if it is, or ", floor, " if it is better."),
        )
    return known


def _has_rate(basis: Basis) -> bool:
    return basis.method.is_checked or basis.method == Method.UNCHECKED


def _resting_on(bases: Sequence[Basis], bound: Bound, gate: Gate) -> Bound:
    """Add what the bound's rates lack, and whether they are fit to pass at all."""
    rates, missing = [basis.rate for basis in bases], Counter[str]()
    for rate in rates:
        missing.update(rate.missing.by_reason | {"open_disputes": rate.open_disputes})
    alone = next((basis.verdicts for basis in bases if basis.method == Method.UNCHECKED), None)
    cap = None
    if alone and gate.trusted_judge is None:
        cap = Result.UNCHECKED
    elif alone and why_not_current(bases[0].responses.scope, alone):
        cap = Result.OUT_OF_DATE
    elif any(rate.sample_alone for rate in rates):
        cap = Result.TOO_MUCH_MISSING
    has_rates = all(map(_has_rate, bases))
    return replace(
        bound,
        figure=bound.figure if has_rates else Estimate.undefined(_NO_RATE, bound.figure.n),
        missing=dict(missing),
        sample_alone=any(rate.sample_alone for rate in rates),
        blocked=sum(rate.blocked for rate in rates),
        unchecked_by=alone.judge.name if alone else None,
        overruled=cap,
        is_all_gold=all(rate.n_gold == rate.items for rate in rates),
    )
