"""A database with rows in every table, and ways to compare two databases."""

from datetime import timedelta

from sqlmodel import SQLModel, select, update

from db.importing import import_items
from db.importing.incoming import IncomingItem, IncomingVerdict
from db.importing.removal import remove_import
from db.labelling.annotations import skip_item
from db.labelling.queue import next_items
from db.studies import list_studies, open_study
from db.tables import Call, Collection, JudgeVersion, Link, Run, SignIn, TuningCall
from db.tables.columns import now
from judgedrift.demo import create_demo
from judges.analysis.build import open_scope
from judges.analysis.counts import fingerprint
from judges.analysis.schema.report import Options
from tests.exports.data import busy_study
from tests.support.questions import ask
from tests.support.studies import join

AWKWARD = "NUL \0, escape \ufdd00, CR \r\n\r, tab \t, \\N, \u2028, مرحبا and 🙂"


def fill_every_table(database):
    create_demo(database)
    study = open_study(database, "default", create=True)
    busy_study.fill(study)
    import_items(study, [IncomingItem(AWKWARD, AWKWARD, extra={"n": 2**70, AWKWARD: None})])
    import_items(study, [IncomingItem(AWKWARD, AWKWARD, reasoning=AWKWARD)])  # Only a supply.
    import_items(study, [IncomingItem(AWKWARD, "", run="2", outcome="failed")])
    [dee] = join(study, "Dee")
    skip_item(dee, next_items(dee, 2)[0].key, AWKWARD)
    scale = ask(open_study(database, "scale", create=True), "usefulness")
    said = [IncomingVerdict("rater", "4", probabilities=(0, 0, 0.1, 0.7, 0.2), score=4.1)]
    import_items(scale, [IncomingItem("Why?", "Because.", gold="4", verdicts=said)])
    remove_import(study, import_items(study, [IncomingItem("Gone", "Uses up ids.")]).import_id)
    with database.write() as session:
        for table in (Link, SignIn):
            who = {"study_id": study.study_id, "person_id": dee.me}
            session.add(table(**who, digest="0" * 64, expires_at=now() + timedelta(days=1)))
        session.add(collection := Collection(study_id=study.study_id, model="gamma"))
        session.flush()
        session.add(Call(collection_id=collection.id, set_name="default", key=2**62, sample=0))
        judge_id = session.exec(select(JudgeVersion.id)).first()
        session.add(TuningCall(judge_id=judge_id, request="0" * 32, result={"text": AWKWARD}))
        session.exec(update(Run).values(host="example"))
    empty = [name for name, rows in contents(database).items() if not rows]
    assert not empty, f"Add a row to these tables here: {empty}"


def contents(database):
    """Every row, as the product's own column types read it."""
    with database.read() as session:
        return {
            name: [
                tuple(row)
                for row in session.connection().execute(table.select().order_by(*table.primary_key))
            ]
            for name, table in SQLModel.metadata.tables.items()
        }


def fingerprints(database):
    studies = [open_study(database, study.name) for study in list_studies(database)]
    return [fingerprint(open_scope(study, Options())) for study in studies]
