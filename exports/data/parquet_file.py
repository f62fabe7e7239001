"""Parquet, with the same column types however few rows there are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from exports.data.columns import Holds
from exports.data.table import ExportTable

# A row group is held in memory, so it ends at whichever comes first.
_MOST_ROWS = 10_000
_MOST_CHARACTERS = 16_000_000


def write_parquet(table: ExportTable, path: Path) -> list[str]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {
        Holds.TEXT: pa.string(),
        Holds.JSON: pa.string(),
        Holds.INTEGER: pa.int64(),
        Holds.NUMBER: pa.float64(),
        Holds.BOOLEAN: pa.bool_(),
        Holds.TIME: pa.timestamp("us", tz="UTC"),
    }
    fields = [(name, types[holds]) for name, holds in table.columns.items()]
    schema = pa.schema(fields, metadata=table.about)
    # Through Python's own file, so that a full disk is an OSError with its number.
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for rows in _row_groups(table):
            writer.write_table(pa.table(list(zip(*rows, strict=True)), schema=schema))
    return []


def _row_groups(table: ExportTable) -> Iterator[list[list[Any]]]:
    rows: list[list[Any]] = []
    characters = 0
    for values in table.flat_rows(times_as_text=False):
        rows.append(values)
        characters += sum([len(value) for value in values if type(value) is str])
        if len(rows) == _MOST_ROWS or characters > _MOST_CHARACTERS:
            yield rows
            rows, characters = [], 0
    if rows:
        yield rows
