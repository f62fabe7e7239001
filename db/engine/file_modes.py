"""Keep files that are made from a study's data as private as their source."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def keep_as_private(path: Path, source: Path) -> None:
    """Shut out of `path` whoever may not read `source`. Call it before writing the data."""
    # Some file systems keep no modes, and a file may be gone or be someone else's.
    with suppress(OSError):
        like = source.stat()
        if like.st_mode & stat.S_IROTH:
            return
        is_shared = like.st_mode & stat.S_IRGRP and _join_group(path, like.st_gid)
        path.chmod(path.stat().st_mode & (0o770 if is_shared else 0o700))


def _join_group(path: Path, group: int) -> bool:
    with suppress(OSError):
        if path.stat().st_gid != group:
            os.chown(path, -1, group)
        return True
    return False
