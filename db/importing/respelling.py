"""Give models and sets the spelling of the imports that remain after a removal.

"GPT-4" and "gpt-4" are one model, which the first import to name it spells. Items keep their keys,
since sample files and unsent labels refer to them: see `Pool.hashed_names`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlmodel import Session, col, select

from db.importing.record import ImportRecord
from db.people.members import fold
from db.tables import Call, Collection, Import, Model, Pool, Sample, Study


def respell_names(session: Session, removed: Import, others: Sequence[Import]) -> None:
    """Respell the removed import's models and sets, wherever the study refers to them by name."""
    study = session.get_one(Study, removed.study_id)
    pools = session.exec(select(Pool, Model).join(Model).where(Pool.study_id == study.id)).all()
    models = _new_spellings(
        "model", {pool.id: model.name for pool, model in pools}, removed, others
    )
    sets = _new_spellings("set", {pool.id: pool.set_name for pool, _ in pools}, removed, others)
    # A collection goes on under the names with which it began.
    collected = select(Collection.model, Call.set_name).join(Call).distinct()
    for model_name, set_name in session.exec(collected.where(Collection.study_id == study.id)):
        models.pop(model_name, None)
        sets.pop(set_name, None)
    if not (models or sets):
        return

    for pool, model in pools:
        if model.name in models or pool.set_name in sets:
            pool.hashed_names = pool.hashed_names or [model.name, pool.set_name]
    for pool, model in pools:
        model.name = models.get(model.name, model.name)
        pool.set_name = sets.get(pool.set_name, pool.set_name)
    renames = {"model": models, "set": sets}
    study.display_names = study.display_names and {
        kind: _with_new_keys(own, renames.get(kind, {}))
        for kind, own in study.display_names.items()
    }
    for sample in session.exec(select(Sample).where(col(Sample.study_id) == study.id)):
        sample.aim = sample.aim | {
            key: [renamed.get(name, name) for name in sample.aim[key]]
            for key, renamed in (("models", models), ("sets", sets))
            if key in sample.aim
        }
    for past in others:
        record = ImportRecord.of(past)
        record.provenance = _with_new_keys(record.provenance, models)
        record.provenance_filled = [models.get(name, name) for name in record.provenance_filled]
        record.benchmarks = _with_new_keys(record.benchmarks, sets)
        record.keep_in(past)


def _new_spellings(
    kind: str, name_of_pool: Mapping[int, str], removed: Import, others: Sequence[Import]
) -> dict[str, str]:
    """Map each of the removed import's names to the first other import's, where that differs."""
    undecided = {name_of_pool.get(pool_id, "") for pool_id in ImportRecord.of(removed).pool_ids}
    found: dict[str, str] = {}
    for record in map(ImportRecord.of, others):
        named = undecided & {name_of_pool.get(pool_id, "") for pool_id in record.pool_ids}
        if record.spellings is None:
            undecided -= named
            continue
        own = {fold(name): name for name in record.spellings.get(kind, ())}
        found |= {name: own[fold(name)] for name in named if fold(name) in own}
        undecided -= found.keys()
    return {old: new for old, new in found.items() if new not in name_of_pool.values()}


def _with_new_keys(by_name: Mapping[str, Any], renamed: Mapping[str, str]) -> dict[str, Any]:
    return {renamed.get(name, name): value for name, value in by_name.items()}
