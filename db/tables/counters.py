"""The highest id that each table has handed out, which may belong to a deleted row."""

from collections.abc import Mapping

from sqlalchemy import Connection, text

_SEQUENCES = text("""
    SELECT owner.relname, tie.objid::regclass::text, pg_sequence_last_value(tie.objid)
    FROM pg_depend tie
    JOIN pg_class sequence ON sequence.oid = tie.objid AND sequence.relkind = 'S'
    JOIN pg_class owner ON owner.oid = tie.refobjid
    WHERE tie.classid = 'pg_class'::regclass AND tie.deptype IN ('a', 'i')
      AND owner.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
""")


def read_counters(connection: Connection) -> dict[str, int]:
    if connection.dialect.name == "postgresql":
        return {table: last for table, _, last in connection.execute(_SEQUENCES) if last}
    if not _counted_by_sqlite(connection):
        return {}
    rows = connection.execute(text("SELECT name, seq FROM sqlite_sequence"))
    return {table: last for table, last in rows if last}


def raise_counters(connection: Connection, at_least: Mapping[str, int]) -> None:
    """Make each table's next id higher than its counter here, and than any of its rows."""
    if connection.dialect.name == "postgresql":
        for table, sequence, last in connection.execute(_SEQUENCES).all():
            highest = connection.scalar(text(f'SELECT max(id) FROM "{table}"'))
            if value := max(last or 0, highest or 0, at_least.get(table, 0)):
                values = {"sequence": sequence, "value": value}
                connection.execute(text("SELECT setval(:sequence, :value)"), values)
        return
    current = read_counters(connection)
    for table in _counted_by_sqlite(connection):
        if at_least.get(table, 0) > current.get(table, 0):
            values = {"table": table, "value": at_least[table]}
            connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
            connection.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :value)"), values)


def _counted_by_sqlite(connection: Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE '%AUTOINCREMENT%'"
    return list(connection.scalars(text(query)))
