"""Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from db.errors import InputError
from judgedrift.imports import limits
from judgedrift.imports.table import Batch, FileTable, plain_value

# Few, since one long text may stand in every row of a small file.
_BATCH_ROWS = 64


def open_parquet(path: Path, name: str) -> FileTable:
    from pyarrow.parquet import ParquetFile
    from pyarrow.types import is_nested

    with _failure_reported(name), ParquetFile(path) as file:
        columns = [c for c in file.schema_arrow.names if not c.startswith("__index_level_")]
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        unpacked = sum(group.total_byte_size for group in groups) + file.metadata.num_rows * 8
        limits.check_unpacked(name, path.stat().st_size, unpacked)
        is_flat = not any(is_nested(its.type) for its in file.schema_arrow)

    def batches() -> Iterator[Batch]:
        done = 0
        reading = {"buffer_size": limits.MIB, "pre_buffer": False}
        with _failure_reported(name), ParquetFile(path, **reading) as file:
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                places = [f"row {done + row}" for row in range(1, len(batch) + 1)]
                cells = {c: batch.column(c).to_pylist(maps_as_pydicts="lossy") for c in columns}
                done += len(batch)
                with table.errors_at(f"{places[0]} or soon after"):
                    limits.check_nested(cells)
                yield Batch(places, {c: list(map(plain_value, its)) for c, its in cells.items()})

    table = FileTable(name, "parquet", description="Parquet")
    return table.with_batches(batches, columns, is_flat=is_flat)


@contextmanager
def _failure_reported(name: str) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{name} is a damaged or incomplete Parquet file: {error}") from error
