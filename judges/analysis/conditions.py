"""What a study varies, such as an attack, a system prompt or a language: any column, or two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from db.collecting.gaps import Gap
from db.engine.arrays import Codebook
from db.errors import InputError
from db.formatting import listed
from db.reading.report_data import Array, with_detected
from judges.analysis.rates.responses import Responses, responses_by_cell
from judges.analysis.sampling import places_by_code
from judges.analysis.schema.report import OWN_COLUMNS
from judges.analysis.scope import Scope

Values = tuple[str | None, ...]
UNKNOWN = "(unknown)"
# Of a column with more values than this, only the largest get figures.
MOST_VALUES = 60


@dataclass(frozen=True)
class Conditions:
    columns: Sequence[str]
    # One for each column, where None is unknown.
    values: list[Values]
    # For each of the scope's items, a place in `values`.
    codes: Array

    def may_hold(self, values: Values, gap: Gap) -> bool:
        """Whether a call without a response could be of this condition. It has no metadata."""
        pairs = zip(self.columns, values, strict=True)
        return all(
            getattr(gap, column) == value
            for column, value in pairs
            # Its language is detected only once it has a response.
            if column in OWN_COLUMNS and (column, getattr(gap, column)) != ("language", None)
        )

    def values_of(self, gap: Gap) -> Values:
        return tuple(getattr(gap, own) if own in OWN_COLUMNS else None for own in self.columns)


def condition_name(values: Sequence[str | None]) -> str | None:
    """Join a condition's values into one key, with a multiplication sign between them."""
    if len(values) == 1:
        return values[0]
    return " × ".join(UNKNOWN if value is None else value for value in values)


def conditions_of(scope: Scope, columns: Sequence[str]) -> Conditions:
    """Group the scope's items by their values in one column or two."""
    names, codes = zip(*(_column(scope, column) for column in columns), strict=True)
    sizes = [len(own) for own in names]
    used, joined = np.unique(np.ravel_multi_index(codes, sizes), return_inverse=True)
    places = zip(*np.unravel_index(used, sizes), strict=True)
    values = [tuple(own[at] for own, at in zip(names, each, strict=True)) for each in places]
    return Conditions(columns, values, joined)


def split_by_condition(responses: Responses, by: Conditions) -> dict[Values, Responses]:
    """Return a model's responses under each condition, with the failed calls that may belong."""
    codes = by.codes[responses.places]
    groups = {by.values[codes[group[0]]]: group for group in places_by_code(codes)}
    # A condition in which every call failed has no item to name it.
    lost = (gap for gap in responses.gaps if not any(by.may_hold(own, gap) for own in groups))
    groups |= {by.values_of(gap): codes[:0] for gap in lost}
    return {own: responses.part(group, partial(by.may_hold, own)) for own, group in groups.items()}


def responses_by_condition(scope: Scope) -> Iterator[tuple[Values, Responses]]:
    """Yield each model, set and expect under each condition of the options, if they name any."""
    by = conditions_of(scope, scope.options.by) if scope.options.by else None
    for responses in responses_by_cell(scope):
        yield from split_by_condition(responses, by).items() if by else [((), responses)]


def values_meant(scope: Scope, column: str, value: str) -> list[str | None]:
    """Return the stored values that a user's word stands for: a language has many spellings."""
    return (scope.data.languages_meant(value) if column == "language" else []) or [value]


def items_with(scope: Scope, column: str, value: str) -> Array:
    """Mark the items that have this value in the column, or say which values there are."""
    found = conditions_of(scope, [column])
    meant = values_meant(scope, column, value)
    if not (codes := [at for at, (own,) in enumerate(found.values) if own in meant]):
        known = [own for (own,) in found.values if own is not None]
        choices = f"There are: {listed(known, 30)}." if known else "None is recorded."
        raise InputError(f"No item has the {column} {value!r}. {choices}")
    return np.isin(found.codes, codes)


def _column(scope: Scope, column: str) -> tuple[Sequence[str | None], Array]:
    items, data = scope.items, scope.data
    if column == "language" and None in data.languages:
        return with_detected(data.languages, data.language_codes, vars(items))
    if column in OWN_COLUMNS:
        names: dict[str, Sequence[str | None]] = {
            "set": data.sets,
            "category": data.categories,
            "language": data.languages,
        }
        return names[column] or [None], getattr(items, column)
    book, by_item = Codebook(), scope.metadata[column]
    codes = [book[by_item.get(item_id)] for item_id in items.id.tolist()]
    values, in_order = book.in_order(np.array(codes, int))
    return values or [None], in_order
