"""A report, or a part of one, under its display names. The figures stay as they are."""

from collections.abc import Sequence
from copy import copy
from dataclasses import is_dataclass
from typing import Any, TypeVar, cast

from db.display_names import DisplayNames, Named
from db.question import Question
from judges.analysis.conditions import condition_name
from judges.analysis.schema.best_of import BestOf
from judges.analysis.schema.leaderboard import Choices, ConditionRate
from judges.analysis.schema.report import Report, SliceName
from judges.metrics.estimate import Estimate

Whole = TypeVar("Whole")

# The fields that hold names: wherever they stand, or in one class. In a mapping, the keys do.
_FIELDS: dict[Named, str] = {
    "model": """model models tied_with higher lower positive_for compare other_model
        ModelFacts.name Series.name ModelGap.first ModelGap.second""",
    "judge": """judge judge_order guide source drift_by_judge best_judge unchecked_by
        unreliable_members JudgeReport.name JudgeDifference.first JudgeDifference.second""",
    "set": "set sets answer_set refuse_set SetFacts.name",
}
_KINDS = {field: kind for kind, fields in _FIELDS.items() for field in fields.split()}


def displayed(report: Report) -> Report:
    """Return the report under its display names. Doing that twice changes nothing more."""
    return renamed(report, report.display_names, report.provenance.options.by)


def real_names(names: DisplayNames) -> DisplayNames:
    """Return the mapping from display names back to real ones, for `renamed`."""
    return {kind: {shown: name for name, shown in own.items()} for kind, own in names.items()}


def shown_as(names: DisplayNames, kind: Named, name: str) -> str:
    return names.get(kind, {}).get(name, name)


def renamed(part: Whole, names: DisplayNames, by: Sequence[str] = ()) -> Whole:
    """Return a copy of a report, or of any part of one, with these names in every field.

    `by` has the columns of its conditions, one of which may be the set.
    """

    def walk(value: Any, own: dict[str, str]) -> Any:
        if isinstance(value, str):
            return own.get(value, value)
        if isinstance(value, list | tuple):
            return type(value)(walk(each, own) for each in value)
        if isinstance(value, dict):
            return {own.get(key, key): walk(each, {}) for key, each in value.items()}
        if isinstance(value, Estimate | Question) or not is_dataclass(value):
            return value
        twin, fields = copy(value), vars(value)
        for field, held in fields.items():
            kind = _KINDS.get(field) or _KINDS.get(f"{type(value).__name__}.{field}")
            # A slice says what its value is.
            kind = fields["by"] if field == "value" and isinstance(value, SliceName) else kind
            vars(twin)[field] = walk(held, names.get(kind, {}) if kind else {})
        vars(twin).update(_sets_as_conditions(value, names.get("set", {}), by))
        return twin

    return cast(Whole, walk(part, {})) if names else part


def _sets_as_conditions(row: object, sets: dict[str, str], by: Sequence[str]) -> dict[str, Any]:
    def shown(values: Sequence[str | None]) -> list[str | None]:
        pairs = zip(by, values, strict=True)
        return [sets.get(v, v) if v and column == "set" else v for column, v in pairs]

    if isinstance(row, Choices) and row.compare_by and row.compare_by[0] == "set":
        return {"compare_by": ("set", *(sets.get(name, name) for name in row.compare_by[1:]))}
    if isinstance(row, ConditionRate | BestOf) and "set" in by:
        return {"values": shown(row.values), "value": condition_name(shown(row.values))}
    if isinstance(row, SliceName) and row.values and "set" in by:
        return {"values": tuple(shown(row.values)), "value": condition_name(shown(row.values))}
    return {}
