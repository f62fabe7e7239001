"""What is known of how each model made its responses."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from sqlalchemy import exists
from sqlmodel import Session, col, select

from db.access import OWNERS, Access
from db.errors import InputError
from db.items.filters import visible
from db.people.members import checked_name, fold
from db.tables import Call, Collection, Item, Model, Pool

# Each key of `Model.provenance`, and what it is called. All are optional, and all but the
# settings are text.
FIELDS = {
    "version": "Version",
    "date": "Date",
    "system_prompt": "System prompt",
    "settings": "Settings",
    "quantisation": "Quantisation",
    "hardware": "Hardware",
    "series": "Series",
    "snapshot": "Snapshot",
}
# When the server reported several.
VERSIONS_JOINED_BY = "; "
# Of a collected model, these are a record of what happened.
RECORDED = ("version", "date", "system_prompt", "settings")


def find_model(session: Session, access: Access, name: str) -> Model | None:
    """Return the model of that name, in any case and spacing, or None."""
    models = session.exec(select(Model).where(Model.study_id == access.study_id)).all()
    alike = [model for model in models if fold(model.name) == fold(name)]
    return next((model for model in alike if model.name == name), alike[0] if alike else None)


def list_models(access: Access) -> list[Model]:
    """Return the models that have items, by name."""
    with access.read(OWNERS) as session:
        return _with_items(session, access)


def get_model(access: Access, name: str) -> Model:
    with access.read(OWNERS) as session:
        return _get(session, access, name)


def was_collected(access: Access, name: str) -> bool:
    with access.read(OWNERS) as session:
        return _was_collected(session, access, name)


def series_spelling(access: Access, name: str) -> str:
    """Return the study's spelling of the name of a series of snapshots."""
    with access.read(OWNERS) as session:
        return _series(session, access, name)


def set_provenance(access: Access, name: str, changes: Mapping[str, Any]) -> Model:
    """Change a model's provenance. Keys that are not given stay, and an empty value removes one."""
    with access.write(OWNERS) as session:
        model = _get(session, access, name)
        given = {key: v.strip() if isinstance(v, str) else v for key, v in changes.items()}
        given = {k: v for k, v in given.items() if (v or None) != model.provenance.get(k)}
        locked = [FIELDS[key].lower() for key in RECORDED if key in given]
        if locked and _was_collected(session, access, model.name):
            raise InputError(
                f"The {' and '.join(locked)} of {model.name} cannot be changed, since it was "
                "collected here and that is a record of what happened."
            )
        if given.get("date"):
            given["date"] = _day(given["date"])
        if given.get("series"):
            series = given["series"] = _series(session, access, given["series"])
            is_named_so = fold(model.name).startswith(fold(f"{series}@"))
            rest = model.name.split("@", series.count("@") + 1)[-1] if is_named_so else ""
            given["snapshot"] = rest or model.name
        elif "series" in given:
            given["snapshot"] = None
        model.provenance = {k: v for k, v in (model.provenance | given).items() if v}
    return model


def _with_items(session: Session, access: Access) -> list[Model]:
    has_items = exists().where(col(Item.pool_id) == Pool.id, visible(Item))
    pools = select(Pool.model_id).where(Pool.study_id == access.study_id, has_items)
    models = session.exec(select(Model).where(col(Model.id).in_(pools)))
    return sorted(models, key=lambda model: fold(model.name))


def _get(session: Session, access: Access, name: str) -> Model:
    if model := find_model(session, access, name):
        return model
    names = [model.name for model in _with_items(session, access)]
    fix = f"Choose from: {', '.join(names[:30])}." if names else "Import or collect some first."
    raise InputError(f"This study has no responses of a model {name!r}. {fix}")


def _was_collected(session: Session, access: Access, name: str) -> bool:
    calls = select(Call.id).join(Collection).where(col(Call.content).is_not(None))
    calls = calls.where(Collection.study_id == access.study_id, Collection.model == name)
    return session.exec(calls.limit(1)).first() is not None


def _series(session: Session, access: Access, name: str) -> str:
    name = checked_name(name, "model")
    models = session.exec(select(Model).where(Model.study_id == access.study_id)).all()
    known = [*(model.provenance.get("series", "") for model in models), *(m.name for m in models)]
    return next((other for other in known if fold(other) == fold(name)), name)


def _day(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise InputError(f"Write the date as in 2025-03-31, not as {text!r}.") from None
