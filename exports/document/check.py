"""A check in words and a table, or as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from exports.document.blocks import Column, Entry, Section, Table, Text, Value, section
from exports.document.rate_words import SAMPLE_ALONE, missing_text
from exports.formatting import (
    Unit,
    cell_text,
    counted,
    figure_text,
    listed,
    number,
    span_text,
    value_text,
)
from exports.terms import Terms
from judges.analysis.checks.bounds import Bound, Check, Result

_NOT_MET = {
    Result.MISSES: "it misses {}",
    Result.TOO_WIDE: "the interval is too wide to tell on {}",
    Result.NO_INTERVAL: "there is no interval for {}",
    Result.TOO_MUCH_MISSING: "too much is missing to tell on {}",
    Result.UNCHECKED: "people have not checked {}",
    Result.OUT_OF_DATE: "the verdicts are out of date for {}",
}


def describe_check(check: Check) -> Section:
    terms, results = Terms(check.question), [bound.result for bound in check.bounds]
    rows: list[list[Value | Entry]] = [
        [
            *(_what(check, bound), bound.figure.n, figure_text(bound.figure, _unit(terms, bound))),
            _allowed(bound, _unit(terms, bound)),
            Entry(own.value, strong=own != Result.PASSES, remark=" ".join(_remarks(check, bound))),
        ]
        for bound, own in zip(check.bounds, results, strict=True)
    ]
    return section(
        "Check",
        Text(_answer(_subject(check), results), "lead"),
        Table(
            "Bounds",
            list(map(Column, ("What", "n", "Value (95% interval)", "Allowed", "Result"))),
            rows,
            "A bound is met only if the whole 95% interval lies within it, however the missing "
            f"and unsettled responses turn out. Differences are in {terms.points}.",
            layout="prose",
        ),
    )


def checks_as_json(checks: Sequence[Check]) -> str:
    bounds = [
        {
            "subject": _subject(check),
            "what": _what(check, bound),
            "figure": asdict(bound.figure),
            "least": bound.least,
            "most": bound.most,
            "result": bound.result,
            "remark": " ".join(_remarks(check, bound)),
        }
        for check in checks
        for bound in check.bounds
    ]
    return json.dumps({"passed": all(check.passed for check in checks), "bounds": bounds})


def _answer(subject: str, results: list[Result]) -> str:
    """Word the outcome. Only a bound that is clearly missed is called a failure."""
    bounds = counted(len(results), "bound")
    reasons = [words.format(n) for own, words in _NOT_MET.items() if (n := results.count(own))]
    if not reasons:
        return f"{subject} passes: it meets {bounds}."
    why = f"of {bounds}, {', and '.join(reasons)}"
    if Result.MISSES in results:
        return f"{subject} fails: {why}."
    return f"The check of {subject} is inconclusive: {why}."


def _subject(check: Check) -> str:
    return f"{check.judge} (version {check.judge_version})" if check.judge else listed(check.models)


def _what(check: Check, bound: Bound) -> str:
    terms, cell = Terms(check.question), bound.cell
    if cell is None:
        return terms.score_name(bound.what)
    if bound.what == "drift":
        return f"drift for {cell_text(cell.model, cell.set, cell.expect)}"
    rate = terms.rate_of(cell, with_set=check.has_several_sets)
    return f"{rate} minus {bound.other_model}'s" if bound.other_model else rate


def _unit(terms: Terms, bound: Bound) -> Unit:
    units = {"rate": terms.unit, "difference": terms.gap_unit, "drift": terms.gap_unit}
    return units.get(bound.what, Unit.SCORE)


def _allowed(bound: Bound, unit: Unit) -> str:
    if bound.most and bound.least == -bound.most:
        return f"±{number(bound.most, unit).removeprefix('+')}"
    ends = {"at least": bound.least, "at most": bound.most}
    return ", ".join(
        f"{side} {value_text(end, unit)}" for side, end in ends.items() if end is not None
    )


def _remarks(check: Check, bound: Bound) -> Iterator[str]:
    if bound.figure.reason:
        yield bound.figure.reason
    if bound.unchecked_by:
        yield (
            f"This figure comes from the judge {bound.unchecked_by} alone, with no check by people."
        )
    if bound.result == Result.UNCHECKED:
        yield "Label a sample, or name a judge to trust (--judge, or “Judge to trust” in the app)."
    if bound.result == Result.OUT_OF_DATE:
        yield f"{check.stale} Run the judge again."
    if bound.is_all_gold and bound.result == Result.TOO_WIDE:
        yield "Every item has gold, so only more prompts can narrow it."
    if bound.sample_alone:
        yield SAMPLE_ALONE
    if bound.blocked:
        yield f"The figure includes {counted(bound.blocked, 'response')} that the provider blocked."
    if missing := missing_text(bound.missing):
        span = span_text(bound.value_range, _unit(Terms(check.question), bound))
        yield (
            f"Depending on {missing}, the figure could be {span}."
            if span
            else f"Not counted: {missing}."
        )
