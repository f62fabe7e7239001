"""What reports call a study's models, judges and sets. Everything else keeps the real names."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Literal, get_args

from sqlmodel import Session, select

from db.access import OWNERS, Access
from db.errors import InputError
from db.formatting import listed
from db.items.filters import visible
from db.people.members import checked_name, fold
from db.tables import JudgeVersion, Model, Pool, Study

Named = Literal["model", "judge", "set"]
# For each of those, the display names by the real ones.
DisplayNames = dict[Named, dict[str, str]]


def list_display_names(access: Access) -> DisplayNames:
    """Return the display name of every model, judge and set, or "" where it has none."""
    with access.read(OWNERS) as session:
        return _everything(session, access)


def set_display_names(access: Access, changes: Mapping[tuple[Named, str], str]) -> None:
    """Change several display names at once, so that two can swap. An empty one is removed."""
    with access.write(OWNERS) as session:
        names = _everything(session, access)
        for (kind, name), shown in changes.items():
            if name not in names[kind]:
                choices = listed(list(names[kind]), 30)
                fix = f"There are: {choices}." if choices else "It has none yet."
                raise InputError(f"This study has no {kind} named {name!r}.", fix)
            names[kind][name] = shown.strip() and checked_name(" ".join(shown.split()), kind)
        for kind, name in changes:
            if (shown := names[kind][name]) and (holder := _holder(names, kind, name)):
                raise InputError(f"{shown!r} already stands for {holder}.", "Choose another name.")
        session.get_one(Study, access.study_id).display_names = {
            kind: {name: shown for name, shown in own.items() if shown}
            for kind, own in names.items()
        }


def names_in_use(study: Study, present: Mapping[Named, Collection[str]]) -> DisplayNames:
    """Return the display names of the models, judges and sets that are `present`.

    If a later import has taken a display name as its real name, the real name is added in brackets
    to tell the two apart.
    """
    found: DisplayNames = {}
    for kind, real in present.items():
        stored, taken = (study.display_names or {}).get(kind, {}), Counter(map(fold, real))
        for name in real:
            if shown := stored.get(name):
                others_so_named = taken[fold(shown)] - (fold(shown) == fold(name))
                found.setdefault(kind, {})[name] = f"{shown} ({name})" if others_so_named else shown
    return found


def _holder(names: DisplayNames, kind: Named, name: str) -> str | None:
    """Say what else is already called by this one's display name, or return None.

    A real name is taken only among its own kind: a set and a judge may both be xstest.
    """
    wanted = fold(names[kind][name])
    if (kind, wanted) == ("judge", "gold"):
        return "the gold labels"
    for other_kind, own in names.items():
        for other, shown in own.items():
            taken = (shown, other) if other_kind == kind else (shown,)
            if (other_kind, other) != (kind, name) and wanted in map(fold, taken):
                return f"the {other_kind} {other}"
    return None


def _everything(session: Session, access: Access) -> DisplayNames:
    stored = session.get_one(Study, access.study_id).display_names or {}
    queries = (
        select(Model.name),
        select(JudgeVersion.name).where(visible(JudgeVersion)),
        select(Pool.set_name),
    )
    return {
        kind: {
            name: stored.get(kind, {}).get(name, "")
            for name in sorted(session.exec(query.filter_by(study_id=access.study_id)))
        }
        for kind, query in zip(get_args(Named), queries, strict=True)
    }
