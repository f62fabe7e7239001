"""A report's figures and a study's exports, as DataFrames with plain columns."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple
from typing import Any

import pandas as pd

from db.access import Access
from db.reading.exporting import snapshot
from exports.data.columns import COLUMNS, ColumnType, ExportKind
from exports.data.export import CONTENTS
from judges.analysis.schema.report import Report
from judges.metrics.estimate import Estimate

_CELL = ("model", "set", "expect")
_RANGE = ("rate_least", "rate_most")
_SCORES = (
    *("kappa", "drift", "accuracy", "weighted_kappa", "binary_kappa", "macro_f1"),
    *("sensitivity", "specificity", "mean_absolute_error", "spearman", "auroc"),
)
_AGREEMENT = (
    *("percent_agreement", "cohen_kappa", "fleiss_kappa"),
    *("alpha_nominal", "alpha_ordinal", "alpha_interval"),
)
_TYPES = {
    ColumnType.NUMBER: "float64",
    ColumnType.TEXT: "str",
    ColumnType.TIME: "datetime64[us, UTC]",
}


def judges(report: Report) -> pd.DataFrame:
    rows = [
        {"judge": j.name, "n": j.n, "no_verdict": j.no_verdict}
        | {s: getattr(j, s) for s in _SCORES}
        for j in report.judges
    ]
    return _frame(rows, ["judge"], ["n", "no_verdict"], _SCORES)


def rates(report: Report) -> pd.DataFrame:
    words, counts = (
        [*_CELL, "method", "judge"],
        ["n", "n_gold", "missing", "open_disputes", "blocked"],
    )
    by = _condition_columns(report, *words, *counts)
    rows = [
        dict(zip(by, getattr(row, "values", ()), strict=False))
        | {"model": row.model, "set": board.set, "expect": board.expect}
        | {"method": row.method, "judge": row.judge, "n": row.n, "n_gold": row.n_gold}
        | {"missing": row.missing.total, "open_disputes": row.open_disputes, "blocked": row.blocked}
        | {"rate": row.shown, "rate_least": row.missing.least, "rate_most": row.missing.most}
        for board in report.leaderboard.tables
        for row in (board.parts if by else board.rows)
    ]
    return _frame(rows, [*_CELL, *by, *words], counts, ["rate"]).assign(**_ranges(rows))


def best_of(report: Report) -> pd.DataFrame:
    counts = ["k", "n_goals", "missing"]
    by = _condition_columns(report, *_CELL, *counts, "source", "drift", "drift_low", "drift_high")
    rows = [
        dict(zip(by, row.values, strict=True))
        | {name: getattr(row, name) for name in (*_CELL, "k", "source", "rate")}
        | {"n_goals": row.rate.n, "missing": row.too_few_attempts + row.too_few_labels}
        | dict(
            zip(
                _RANGE, astuple(row.could_be) if row.could_be else [row.rate.value] * 2, strict=True
            )
        )
        | {"drift": row.drift or Estimate.undefined("")}
        for row in report.best_of
    ]
    frame = _frame(rows, [*_CELL, *by, "source"], counts, ["rate", "drift"])
    frame.insert(list(frame).index("source"), "k", frame.pop("k"))
    return frame.assign(**_ranges(rows))


def _condition_columns(report: Report, *others: str) -> list[str]:
    """Name the columns of `by` apart from the others: a jailbreak's "method" is not a rate's."""
    taken = {*others, "rate", "rate_low", "rate_high", *_RANGE} - {"set"}
    return [f"by_{name}" if name in taken else name for name in report.provenance.options.by]


def _ranges(rows: list[dict[str, Any]]) -> dict[str, "pd.Series[float]"]:
    return {name: pd.Series([row[name] for row in rows], dtype="float64") for name in _RANGE}


def drift(report: Report) -> pd.DataFrame:
    rows = [
        {name: getattr(row, name) for name in (*_CELL, "judge", "drift")}
        | {"n": row.drift.n, "gold_rate": row.by_gold, "judge_rate": row.by_judge}
        for row in report.drift_by_model
    ]
    return _frame(rows, [*_CELL, "judge"], ["n"], ["gold_rate", "judge_rate", "drift"])


def agreement(report: Report) -> pd.DataFrame:
    people = report.annotators
    row = {name: getattr(people, name) for name in ("n", "disagreements", *_AGREEMENT)}
    rows = [row | {"people": len(people.people)}] if people.n else []
    return _frame(rows, [], ["people", "n", "disagreements"], _AGREEMENT)


def exported(access: Access, kind: ExportKind) -> pd.DataFrame:
    """Return an export as a frame with the columns of its file, which another study can take."""
    with snapshot(access, None, None) as study:
        columns = COLUMNS[kind]
        frame = pd.DataFrame(list(CONTENTS[kind].rows(study)), columns=list(columns))
    return frame.astype({name: _TYPES[holds] for name, holds in columns.items() if holds in _TYPES})


def _frame(
    rows: list[Mapping[str, Any]] | list[dict[str, Any]],
    words: list[str],
    counts: list[str],
    figures: Iterable[str],
) -> pd.DataFrame:
    """Make a frame in which each figure takes three columns, with NaN where it is undefined."""
    columns = {
        name: pd.Series([r[name] and str(r[name]) for r in rows], dtype="str") for name in words
    }
    columns |= {name: pd.Series([row[name] for row in rows], dtype="int64") for name in counts}
    for name in figures:
        own: list[Estimate] = [row[name] for row in rows]
        for ending, end in (("", "value"), ("_low", "low"), ("_high", "high")):
            columns[name + ending] = pd.Series([getattr(one, end) for one in own], dtype="float64")
    return pd.DataFrame(columns)
