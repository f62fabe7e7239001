"""Freeze the current format as a database and a backup: python -m tests.storage.freeze"""

import lzma
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlmodel import update

from db.backup.writing import write_backup
from db.engine.database import Database
from db.migrations.upgrade import known_formats
from db.tables import JudgeModel
from tests.storage.full_database import fill_every_table

FROZEN = Path(__file__).with_name("frozen")


def freeze():
    newest = known_formats()[-1]
    FROZEN.mkdir(exist_ok=True)
    with TemporaryDirectory() as folder:
        file = Path(folder, "judgedrift.db")
        with closing(Database(file)) as database:
            fill_every_table(database)
            with database.write() as session:
                # A trained classifier would be most of the file, and is only bytes to a migration.
                session.exec(update(JudgeModel).values(content=bytes(range(256))))
            write_backup(database, FROZEN / f"{newest}.zip")
            with closing(database.engine.raw_connection()) as connection:
                connection.execute("VACUUM")
        (FROZEN / f"{newest}.db.xz").write_bytes(lzma.compress(file.read_bytes()))
    print(f"Froze format {newest} in {FROZEN}")


if __name__ == "__main__":
    freeze()
