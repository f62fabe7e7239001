"""What notebooks hold, as a table for the importer's readers."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from db.errors import InputError
from judgedrift.imports import limits
from judgedrift.imports.options import ImportOptions, quoted_list
from judgedrift.imports.table import BATCH_ROWS, Batch, FileTable, plain_value


def as_frame(data: object) -> pd.DataFrame:
    """Return the data as a pandas DataFrame. It may be the caller's own, so do not change it."""
    if not isinstance(data, pd.DataFrame | pd.Series) and hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        return pd.DataFrame(list(map(dict, data)), dtype=object)
    if isinstance(data, pd.Series):
        return data.to_frame("response")
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            "frame must be a DataFrame or a list of dicts, or have to_pandas(), and is a "
            f"{type(data).__name__}.",
            "Read a file with pandas first, or choose one split of a dataset.",
        )
    return data


@dataclass(frozen=True)
class FrameSource:
    frame: pd.DataFrame
    name = "The frame"
    size = None
    folder = None

    def fingerprints(self) -> list[str]:
        return []

    def opened(self, options: ImportOptions) -> AbstractContextManager[FileTable]:
        columns = {name: _cells(values) for name, values in _columns(self.frame).items()}

        def batches() -> Iterator[Batch]:
            for start in range(0, len(self.frame), BATCH_ROWS):
                rows = range(start, min(start + BATCH_ROWS, len(self.frame)))
                cells: dict[str, Sequence[Any]] = {
                    name: its[start : rows.stop] if isinstance(its, list) else _Texts(its, rows)
                    for name, its in columns.items()
                }
                yield Batch([f"iloc[{row}]" for row in rows], cells)

        lists = (cells for cells in columns.values() if isinstance(cells, list))
        is_flat = not any(dict in set(map(type, cells)) for cells in lists)
        table = FileTable(self.name, "frame", description="a DataFrame")
        return nullcontext(table.with_batches(batches, columns, is_flat=is_flat))


def row_at(place: str) -> int:
    """Return the number of the frame's row that has this place in its table."""
    return int(place.removeprefix("iloc[").removesuffix("]"))


def _columns(frame: pd.DataFrame) -> dict[str, "pd.Series[Any]"]:
    """Return the frame's columns by name, with its index's named levels, such as an id."""
    names = [
        ".".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
        for name in frame.columns
    ]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(
            f"The frame has several columns named {quoted_list(repeated)}. Rename them."
        )
    levels = {
        str(name): pd.Series(frame.index.get_level_values(level))
        for level, name in enumerate(frame.index.names)
        if name is not None
    }
    return levels | {name: frame.iloc[:, place] for place, name in enumerate(names)}


@dataclass
class _Texts(Sequence[Any]):
    """Some of a column's texts, which are copied out of pandas' array only if they are read."""

    array: Any
    rows: range

    @cached_property
    def _listed(self) -> list[str | None]:
        some = self.array[self.rows.start : self.rows.stop]
        # The array may hold NumPy's own strings, which staging would take for bytes.
        return [None if v is None else str(v) for v in some.to_numpy(object, na_value=None)]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, row: Any) -> Any:
        return self._listed[row]

    def __iter__(self) -> Iterator[str | None]:
        return iter(self._listed)


def _cells(column: "pd.Series[Any]") -> Any:
    """Return a column's cells as a list. Texts stay in pandas' array, since a copy is large."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.array
    cells = [value if type(value) is str else _cell(value) for value in column.tolist()]
    numbers = [cell for cell in cells if cell is not None]
    # A gap turns whole numbers into floats, and so an id 7 into 7.0.
    if len(numbers) < len(cells) and all(type(n) is float and n.is_integer() for n in numbers):
        return [None if cell is None else int(cell) for cell in cells]
    return cells


def _cell(value: Any) -> Any:
    if type(value) is float:
        return None if math.isnan(value) else value
    if isinstance(value, str):
        return str.__str__(value)  # Staging takes no subclass, such as an enum.
    if isinstance(value, list | dict):
        limits.check_nested(value)
    return plain_value(value, _from_numpy)


def _from_numpy(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "mM":
        value = value.tolist()
    if value is pd.NA or value is pd.NaT or (isinstance(value, float) and math.isnan(value)):
        return None
    return list(value) if isinstance(value, tuple) else value
