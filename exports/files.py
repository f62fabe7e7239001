"""Put a file in place whole, or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from db.engine.database import Database
from db.engine.file_modes import keep_as_private
from db.engine.sqlite import companions_of
from db.errors import InputError, JudgedriftError, StorageError
from db.importing.record import import_of_file

_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_target(path: Path, database: Database | None = None) -> None:
    """Refuse a path that cannot or must not be written, before any long work is done."""
    try:
        target = _resolved(path)
        if database and _belongs_to(target, database):
            raise InputError(f"{path} is the database itself. Choose another file name.")
        if not target.parent.is_dir():
            raise InputError(
                f"{path} cannot be written: the folder {target.parent} does not exist. "
                "Create it, or choose another."
            )
        if target.exists() and not target.is_file():
            kind = "a folder" if target.is_dir() else "not an ordinary file"
            raise InputError(f"{path} is {kind}. Choose another file name.")
        if database and target.exists() and (number := import_of_file(database, target)):
            raise InputError(
                f"{path} is a file that import {number} read, and this would replace it. "
                "Choose another file name."
            )
    except OSError as error:
        raise explained(error, path) from error


@contextmanager
def replacing(path: Path, database: Database | None = None) -> Iterator[Path]:
    """Yield a draft to write, which becomes `path` if the block ends well.

    Until then an older file stays as it is. The new one is open to nobody who may not read the
    older one or the database.
    """
    check_target(path, database)
    target = _resolved(path)
    draft = target.with_name(f".judgedrift-{uuid4().hex[:12]}.partial")
    try:
        draft.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, draft)
                keep_as_private(draft, target)
            if database and database.file:
                keep_as_private(draft, database.file)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise explained(error, path) from error


def _resolved(path: Path) -> Path:
    # Through a link, so that the link stays and the file behind it is replaced.
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def _belongs_to(target: Path, database: Database) -> bool:
    if not database.is_sqlite:
        return False
    file = _resolved(Path(database.engine.url.database or ""))
    if target.exists() and file.exists() and target.samefile(file):
        return True
    return target in companions_of(file)


def explained(error: OSError, path: Path) -> JudgedriftError:
    if error.errno in _OUT_OF_ROOM:
        return StorageError(
            f"There is no room for {path}, so nothing was written. "
            "Free some disk space, or choose another folder."
        )
    if isinstance(error, PermissionError):
        return InputError(
            f"{path} cannot be written: permission is denied. "
            "Close it if another program has it open, or choose another folder."
        )
    return InputError(f"{path} cannot be written: {error.strerror or error}.")
