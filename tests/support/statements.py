"""Compile each SQL statement once for all the databases that the tests open.

SQLAlchemy keeps compiled statements with the engine, and every test has an engine of its own.
"""

from sqlalchemy import Engine, event
from sqlalchemy.util import LRUCache


class _ByKindOfDatabase(LRUCache):
    """SQLAlchemy's keys start with an engine's own dialect object. Here only its class counts."""

    def get(self, key, default=None):
        return super().get((type(key[0]), *key[1:]), default)

    def __setitem__(self, key, compiled):
        super().__setitem__((type(key[0]), *key[1:]), compiled)


_compiled = _ByKindOfDatabase(2000)


@event.listens_for(Engine, "engine_connect")
def _share_compiled_statements(connection):
    connection.execution_options(compiled_cache=_compiled)
