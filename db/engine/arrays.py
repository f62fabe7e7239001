"""Read a query of millions of rows into one small array per column."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sqlalchemy import BigInteger, Connection, Select, String, case, cast, select, type_coerce
from sqlmodel import Session

_ROWS_AT_ONCE = 2_000
_PACKED = "flags and words"


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """Return the distinct values in ascending order."""
    # The counts go unused, but with them `np.unique` is far quicker on arrays of hashes.
    return np.unique(values, return_counts=True)[0]


class Codebook(dict[Any, int]):
    """Numbers values as they first appear."""

    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return self[value]

    def in_order(self, codes: NDArray[Any]) -> tuple[list[Any], NDArray[np.int32]]:
        """Return the values sorted with None last, and the codes renumbered to match."""
        values = sorted(self, key=lambda value: (value is None, value))
        renumbered = np.empty(len(values), np.int32)
        renumbered[[self[value] for value in values]] = np.arange(len(values))
        return values, renumbered[codes]


class Remembered(dict[Any, Any]):
    """Converts each value once, as it first appears."""

    def __init__(self, convert: Callable[[Any], Any]) -> None:
        self._convert = convert

    def __missing__(self, value: Hashable) -> Any:
        self[value] = self._convert(value)
        return self[value]


class Columns:
    """Name the columns, then `read` them with the FROM and WHERE clauses added to `query`."""

    def __init__(self) -> None:
        self._columns: dict[str, tuple[Any, Callable[[Sequence[Any]], NDArray[Any]]]] = {}
        self._constants: dict[str, float] = {}
        # Flags and words, each as a small number with its count of bits and its least value.
        # They are fetched as one integer, since each column of a row costs about the same.
        self._packed: dict[str, tuple[Any, int, int]] = {}

    def constant(self, name: str, value: float) -> None:
        """Add an array that holds one value throughout, and takes no memory."""
        self._constants[name] = value

    def number(self, name: str, column: Any, dtype: DTypeLike) -> None:
        """Add a column of numbers."""
        self._columns[name] = (column, lambda values: np.fromiter(values, dtype, len(values)))

    def coded(
        self, name: str, column: Any, codes: Mapping[Any, Any], dtype: DTypeLike = np.int32
    ) -> None:
        """Add a column whose values are replaced by their `codes`."""
        code = codes.__getitem__
        self._columns[name] = (column, lambda some: np.fromiter(map(code, some), dtype, len(some)))

    def word(self, name: str, column: Any, words: Iterable[str | None]) -> None:
        """Add an enum's column, read as places among `words`. Null is -1 unless listed."""
        codes = {None: 0} | {word: place for place, word in enumerate(words, 1)}
        text, null = type_coerce(column, String), codes.pop(None)
        code = case({str(word): n for word, n in codes.items()}, value=text, else_=null)
        self._packed[name] = (code, (len(codes) + 1).bit_length(), -1)

    def flag(self, name: str, condition: Any) -> None:
        """Add a column that says where a condition holds."""
        self._packed[name] = (case((condition, 1), else_=0), 1, 0)

    def vector(self, name: str, column: Any, size: int) -> None:
        """Add a column of JSON lists of `size` numbers, read as a matrix. Null is NaN."""

        def parse(values: Sequence[str | None]) -> NDArray[Any]:
            found = np.full((len(values), size), np.nan, np.float32)
            if given := [place for place, value in enumerate(values) if value]:
                found[given] = json.loads(f"[{','.join(filter(None, values))}]")
            return found

        self._columns[name] = (type_coerce(column, String), parse)

    @property
    def query(self) -> Select[Any]:
        if self._packed:
            packed: Any = cast(0, BigInteger)
            for code, bits, _ in reversed(self._packed.values()):
                packed = packed * 2**bits + code
            self.number(_PACKED, packed, np.int64)
        return select(*(column for column, _ in self._columns.values()))

    def read(self, session: Session, query: Select[Any]) -> dict[str, NDArray[Any]]:
        """Run the query, and return an array for each column by its name."""
        parts = {name: [convert(())] for name, (_, convert) in self._columns.items()}
        for columns in _in_chunks(session.connection(), query):
            by_column = zip(self._columns.items(), columns, strict=True)
            for (name, (_, convert)), values in by_column:
                parts[name].append(convert(values))
        arrays = {name: np.concatenate(parts.pop(name)) for name in self._columns}
        size, packed = len(next(iter(arrays.values()))), arrays.pop(_PACKED, np.zeros(0, int))
        for name, (_, bits, least) in self._packed.items():
            arrays[name] = ((packed & (2**bits - 1)) + least).astype(np.int8 if least else bool)
            packed >>= bits
        return arrays | {name: np.broadcast_to(own, size) for name, own in self._constants.items()}


def _in_chunks(connection: Connection, query: Select[Any]) -> Iterator[Sequence[Sequence[Any]]]:
    """Yield the query's columns, for a few thousand rows at a time."""
    dialect = connection.dialect
    if dialect.name != "sqlite":
        result = connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE))
        yield from (list(zip(*rows, strict=True)) for rows in result.partitions())
        return
    # SQLAlchemy's rows would take as long as the query, so each distinct value is converted once.
    types = [column.type.dialect_impl(dialect) for column in query.selected_columns]
    converters = [its.result_processor(dialect, None) for its in types]
    with connection.execute(query) as result:
        while rows := result.cursor.fetchmany(_ROWS_AT_ONCE):
            yield [
                list(map({value: convert(value) for value in set(values)}.__getitem__, values))
                if convert
                else values
                for convert, values in zip(converters, zip(*rows, strict=True), strict=True)
            ]
