"""Read a query of millions of rows into one small array per column."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sqlalchemy import ColumnElement, Select, String, select, type_coerce
from sqlmodel import Session

_ROWS_AT_ONCE = 5_000


class Codebook(dict[Any, int]):
    """Numbers values as they first appear."""

    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return self[value]

    def in_order(self, codes: NDArray[Any]) -> tuple[list[Any], NDArray[np.int32]]:
        """The values sorted with None last, and the codes renumbered to match."""
        values = sorted(self, key=lambda value: (value is None, value))
        renumbered = np.empty(len(values), np.int32)
        renumbered[[self[value] for value in values]] = np.arange(len(values))
        return values, renumbered[codes]


class Columns:
    """Name the columns, then `read` them with the FROM and WHERE clauses added to `query`."""

    def __init__(self) -> None:
        self._columns: dict[str, tuple[Any, DTypeLike, Mapping[Any, int] | None]] = {}

    def number(self, name: str, column: Any, dtype: DTypeLike) -> None:
        self._columns[name] = (column, dtype, None)

    def coded(self, name: str, column: Any, codes: Mapping[Any, int]) -> None:
        self._columns[name] = (column, np.int32, codes)

    def word(self, name: str, column: Any, words: Iterable[str | None]) -> None:
        """An enum, as its place among `words`. Null is -1 unless it is one of them."""
        codes = {None: -1} | {word: place for place, word in enumerate(words)}
        plain: ColumnElement[str] = type_coerce(column, String)  # Making enums is slow.
        self._columns[name] = (plain, np.int8, codes)

    @property
    def query(self) -> Select[Any]:
        return select(*(column for column, _, _ in self._columns.values()))

    def read(self, session: Session, query: Select[Any]) -> dict[str, NDArray[Any]]:
        parts = {name: [np.empty(0, dtype)] for name, (_, dtype, _) in self._columns.items()}
        result = session.connection().execute(query.execution_options(yield_per=_ROWS_AT_ONCE))
        for rows in result.partitions():
            by_column = zip(self._columns.items(), zip(*rows, strict=True), strict=True)
            for (name, (_, dtype, codes)), values in by_column:
                numbers = values if codes is None else map(codes.__getitem__, values)
                parts[name].append(np.fromiter(numbers, dtype, len(values)))
        return {name: np.concatenate(parts.pop(name)) for name in self._columns}
