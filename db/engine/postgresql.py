"""How PostgreSQL is set up, so that a commit is on disk and a lost peer is noticed."""

from typing import Any

from sqlalchemy import URL, Engine, create_engine, event

from db.errors import InputError

# The system's defaults wait for minutes on a server that has vanished. The URL may override these.
_CONNECTION = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
    "application_name": "judgedrift",
}
_SESSION = """
SET lock_timeout = '60s';
-- The server's side of the same: an app that has vanished must not keep its study's lock.
SET tcp_keepalives_idle = 10;
SET tcp_keepalives_interval = 5;
SET tcp_keepalives_count = 3;
-- Compiling a count takes longer than running it.
SET jit = off;
SELECT set_config('synchronous_commit', 'on', false)
WHERE current_setting('synchronous_commit') = 'off';
"""


def postgresql_engine(url: URL) -> Engine:
    options = {name: value for name, value in _CONNECTION.items() if name not in url.query}
    engine = create_engine(
        url,
        connect_args=options | {"client_encoding": "utf8"},
        # The study's lock keeps rules true only if each statement sees the latest commits.
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        pool_size=10,
        max_overflow=10,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        encoding = connection.info.parameter_status("server_encoding")
        if encoding != "UTF8":
            raise InputError(
                f"This database has the encoding {encoding}, which cannot hold every text. "
                "Create one with: createdb --encoding UTF8 --template template0 NAME"
            )
        connection.execute(_SESSION)
        connection.commit()

    return engine
