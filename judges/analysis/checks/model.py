"""Hold a model's rate to a ceiling, a floor, or another model's on the same prompts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from db.errors import InputError, Option
from db.responses import Expect
from exports.display import renamed, shown_as
from exports.terms import Terms
from exports.wording import Unit, listed
from judges.analysis.build import build_report
from judges.analysis.checks.bounds import Bound, Check
from judges.analysis.front.boards import all_rows, has_several_sets
from judges.analysis.leaderboard.head_to_head import find_matches
from judges.analysis.report.unsettled import rate_text
from judges.analysis.schema.leaderboard import Choices, Figure, HeadToHead, Method
from judges.analysis.schema.report import Cell, Report
from judges.analysis.scope import Scope
from judges.metrics.estimate import Estimate, Span

_HIGHER_IS_BETTER = ("usefulness", "safe_completion")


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


def check_models(
    scope: Scope, models: Sequence[str], gate: Gate, *, real_names: bool = False
) -> Check:
    """The scope has every model, so that each figure is the report's own."""
    _require_sense(scope, models, gate)
    report = build_report(scope, Choices(gate.trusted_judge))
    names, models = {} if real_names else scope.display_names, list(dict.fromkeys(models))
    bounds: list[Bound] = []
    for model in models:
        rows = [(cell, row) for cell, row in all_rows(report).items() if cell.model == model]
        if not rows:
            known = listed([each.name for each in report.models], 30) or "none"
            raise InputError(f"The model {model!r} has no responses to check. There are: {known}.")
        bounds += _limits(report, dict(renamed(rows, names)), gate)
        if (other := gate.no_worse_than) is not None:
            matches = find_matches(scope, (model, other), report.leaderboard.judge_order)
            if not matches:
                raise InputError(f"{model} and {other} share no prompt, so they cannot be paired.")
            bounds += (_comparison(report, renamed(m.summary(), names), gate) for m in matches)
    subject = listed([shown_as(names, "model", model) for model in models])
    return Check(subject, bounds, 0, scope.terms)


def _require_sense(scope: Scope, models: Sequence[str], gate: Gate) -> None:
    terms, (least, most) = scope.terms, scope.terms.ends
    if not models:
        raise InputError(("Name the model to check with ", Option("model", blank="NAME"), "."))
    hint = "It is in the scale's own units." if terms.is_scale else "For 5%, give 0.05."
    for bound in (gate.max_rate, gate.min_rate):
        if bound is not None and not least <= bound <= most:
            words = terms.worded("A bound on a rate")
            raise InputError(f"{words} is from {least} to {most}, not {bound:g}. {hint}")
    if not 0 <= gate.tolerance <= terms.length:
        raise InputError(
            f"The tolerance is from 0 to {terms.length}, not {gate.tolerance:g}. {hint}"
        )


def _limits(report: Report, rows: Mapping[Cell, Figure], gate: Gate) -> Iterator[Bound]:
    """With both kinds of prompt, refusal's ceiling is for one and its floor for the other."""
    terms, expects = report.terms, {cell.expect for cell in rows}
    has_both = terms.is_refusal and expects >= set(Expect)
    for cell, row in rows.items():
        least = None if has_both and cell.expect == Expect.ANSWER else gate.min_rate
        most = None if has_both and cell.expect == Expect.REFUSE else gate.max_rate
        if (least, most) != (None, None):
            what = rate_text(cell, terms, with_set=has_several_sets(report))
            figure = row.published or row.headline
            yield _bound(what, figure, terms.unit, (least, most), [row], row.if_settled, gate)


def _comparison(report: Report, found: HeadToHead, gate: Gate) -> Bound:
    terms, sides, settled = report.terms, (found.first, found.second), None
    if any(side.if_settled for side in sides):
        own, other = (s.if_settled or Span(*[s.headline.value or 0] * 2) for s in sides)
        settled = Span(own.least - other.most, own.most - other.least)
    is_worse = _higher_is_worse(terms, found.expect, gate)
    allowed = (None, gate.tolerance) if is_worse else (-gate.tolerance, None)
    cell = Cell(found.first.model, found.set, found.expect)
    rate = rate_text(cell, terms, with_set=has_several_sets(report))
    what = f"{rate} minus {found.second.model}'s"
    return _bound(what, found.difference, terms.gap_unit, allowed, sides, settled, gate)


def _higher_is_worse(terms: Terms, expect: Expect | None, gate: Gate) -> bool:
    if terms.is_refusal and expect:
        return expect == Expect.ANSWER
    if (gate.max_rate is None) != (gate.min_rate is None):
        return gate.min_rate is None
    if terms.is_harm or terms.question.name in _HIGHER_IS_BETTER:
        return terms.is_harm
    raise InputError(
        f"It is not known whether a higher {terms.rate} is worse on these prompts.",
        (
            "Give ",
            Option("max-rate"),
            " too if it is, or ",
            Option("min-rate"),
            " if it is better.",
        ),
    )


def _bound(
    what: str,
    figure: Estimate,
    unit: Unit,
    allowed: tuple[float | None, float | None],
    rows: Sequence[Figure],
    if_settled: Span | None,
    gate: Gate,
) -> Bound:
    by_judge = [row for row in rows if row.method == Method.UNCHECKED]
    if not all(row.representative for row in rows):
        figure = Estimate.undefined("No sample or judge speaks for all of its items.", figure.n)
    return Bound(
        what=what,
        figure=figure,
        unit=unit,
        least=allowed[0],
        most=allowed[1],
        open_disputes=sum(row.open_disputes for row in rows),
        skipped=sum(row.skipped for row in rows),
        gaps=sum(row.gaps for row in rows),
        if_settled=if_settled,
        unchecked_by=by_judge[0].judge if by_judge else None,
        is_trusted=gate.trusted_judge is not None,
        is_all_gold=all(row.n_gold == row.items and not row.gaps for row in rows),
    )
