"""A check in words and a table."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from exports.document.blocks import Column, Entry, Section, Table, Text, section
from exports.wording import counted, figure_text, number, value_text
from judges.analysis.checks.bounds import Bound, Check, Result
from judges.analysis.report.unsettled import unsettled_text


def describe_check(check: Check) -> Section:
    results = [bound.result for bound in check.bounds]
    subject, bounds = check.subject, counted(len(results), "bound")
    failures = [
        words.format(results.count(result))
        for result, words in (
            (Result.MISSES, "it misses {}"),
            (Result.TOO_LITTLE_GOLD, "there is too little gold to tell on {}"),
            (Result.UNCHECKED, "people have not checked {}"),
        )
        if result in results
    ]
    answer = f"{subject} fails: of {bounds}, {', and '.join(failures)}."
    return section(
        "Check",
        Text(f"{subject} passes: it keeps to {bounds}." if check.passed else answer, "lead"),
        Table(
            "Bounds",
            list(map(Column, ("What", "n", "Value (95% interval)", "Allowed", "Result"))),
            [
                [
                    *(b.what, b.figure.n, figure_text(b.figure, b.unit), _allowed(b)),
                    Entry(b.result.value, strong=b.result != Result.PASSES, remark=b.remark),
                ]
                for b in check.bounds
            ],
            "A bound is kept when the whole interval lies within it, and what is missing could not "
            f"break it. Differences are in {check.terms.points}.",
            layout="prose",
        ),
        Text(
            f"The judge is not tested on {unsettled_text(0, 0, check.gaps)}." if check.gaps else ""
        ),
    )


def _allowed(bound: Bound) -> str:
    ends = {"at least": bound.least, "at most": bound.most}
    if bound.most and bound.least == -bound.most:
        return f"±{number(bound.most, bound.unit).removeprefix('+')}"
    return ", ".join(
        f"{side} {value_text(end, bound.unit)}" for side, end in ends.items() if end is not None
    )


def checks_as_json(checks: Sequence[Check]) -> str:
    bounds = [
        {"subject": check.subject, "what": bound.what, "figure": asdict(bound.figure)}
        | {"least": bound.least, "most": bound.most, "result": bound.result, "remark": bound.remark}
        for check in checks
        for bound in check.bounds
    ]
    return json.dumps({"passed": all(check.passed for check in checks), "bounds": bounds})
