"""A cache of embeddings by their texts' hashes. It is a file of its own, so workers can use it."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from db.errors import StorageError

_TABLE = "CREATE TABLE IF NOT EXISTS embedding (key BLOB PRIMARY KEY, vector BLOB NOT NULL)"


def kept_embeddings(file: Path, keys: Iterable[bytes]) -> dict[bytes, bytes]:
    query = "SELECT key, vector FROM embedding WHERE key = ?"
    with _opened(file) as connection:
        return dict(row for key in keys for row in connection.execute(query, (key,)))


def keep_embeddings(file: Path, vectors: Mapping[bytes, bytes]) -> None:
    with _opened(file) as connection:
        connection.executemany("INSERT OR IGNORE INTO embedding VALUES (?, ?)", vectors.items())


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(file, timeout=60)) as connection, connection:
            connection.execute(_TABLE)
            yield connection
    except (OSError, sqlite3.Error) as error:
        raise StorageError(
            f"Embeddings cannot be kept in {file}: {error}.",
            "Delete that file, or set HF_ASSETS_CACHE to a folder that can be written.",
        ) from error
