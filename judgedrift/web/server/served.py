"""This process's database, its first study, and whether it is in team mode."""

import os
from functools import cache
from threading import Event, Lock

from db.engine.database import Database
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY

_opening = Lock()
_team = Event()


def require_sign_in() -> None:
    _team.set()


def is_team() -> bool:
    return _team.is_set()


def database() -> Database:
    with _opening:
        return _open(os.environ.get("JUDGEDRIFT_DB") or DEFAULT_DATABASE)


def first_study_name() -> str:
    """Return the name of the study that a new tab opens."""
    return os.environ.get("JUDGEDRIFT_STUDY") or DEFAULT_STUDY


@cache
def _open(location: str) -> Database:
    return Database(location)
