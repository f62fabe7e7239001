"""Rename an imported judge whose name a built-in judge needs."""

from itertools import chain, count

from sqlmodel import col, select, update

from db.access import OWNERS, Access
from db.sampling.members import ExportedDraw
from db.tables import Item, JudgeVersion, Sample, Study


def as_imported(name: str) -> str:
    return f"{name} (imported)"


def rename_imported(access: Access, name: str) -> str:
    """Rename the judge, also in its panels, samples and display name. Return the new name."""
    study = {"study_id": access.study_id}
    with access.write(OWNERS) as session:
        judges = session.exec(select(JudgeVersion).filter_by(**study)).all()
        names = chain([as_imported(name)], (f"{as_imported(name)} {n}" for n in count(2)))
        new = next(each for each in names if all(judge.name != each for judge in judges))
        for judge in judges:
            if judge.name == name:
                judge.name = new
            elif members := judge.settings.get("members"):
                renamed = [one | {"name": new} if one["name"] == name else one for one in members]
                judge.settings = judge.settings | {"members": renamed}
        own = session.get_one(Study, access.study_id)
        if name in (shown := own.display_names or {}).get("judge", {}):
            moved = {new if real == name else real: its for real, its in shown["judge"].items()}
            own.display_names = shown | {"judge": moved}
        session.exec(update(Sample).filter_by(**study, guide=name).values(guide=new))
        draws = select(col(Item.exported_draw)).filter_by(**study).distinct()
        for stored in session.exec(draws).all():
            if (draw := ExportedDraw.of(stored)).guide == name:
                alike = update(Item).filter_by(**study, exported_draw=stored)
                session.exec(alike.values(exported_draw=draw._replace(guide=new).stored()))
    return new
