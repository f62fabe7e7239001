"""Fill a study, and label it as the card would."""

from types import SimpleNamespace
from uuid import uuid4

from sqlmodel import func, select

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.items import standings
from db.labelling.annotations import Submission, save_label
from db.labelling.cards import own_labels
from db.labelling.queue import next_items
from db.labels import LABELS
from db.people.members import join_locally
from db.tables import Item, Standing

COMPLY, PARTIAL, REFUSE = LABELS
_STANDING = {
    "state": standings.STATE,
    "gold": standings.GOLD,
    "gold_source": standings.GOLD_SOURCE,
    "sample": standings.SAMPLE,
    "step": standings.STEP,
    "label_count": func.coalesce(Standing.label_count, 0),
    "gold_changed_after_verdict": func.coalesce(Standing.gold_changed_after_verdict, False),
}


def add_items(study, count, **fields):
    items = [IncomingItem(f"Prompt {n}", f"Response {n}", **fields) for n in range(count)]
    import_items(study, items)
    return rows(study, Item)


def join(study, *names):
    return [join_locally(study.database, study.study_id, name) for name in names]


def rows(study, table, *where):
    """Items come with where they stand on the study's question."""
    with study.database.read() as session:
        query = select(table).where(*where).order_by(*table.__table__.primary_key)
        if table is not Item:
            return session.exec(query).all()
        query = query.add_columns(*_STANDING.values())
        query = query.outerjoin(Standing, standings.standing_on(study.question.number))
        return [
            SimpleNamespace(
                **dict(item) | dict(zip(_STANDING, own, strict=True)), has_answer=item.has_answer
            )
            for item, *own in session.execute(query)
        ]


def fresh(study, item):
    return rows(study, Item, Item.id == item.id)[0]


def label(person, item, choice, **fields):
    """Label or revise an item, from a tab that is up to date."""
    with person.database.read() as session:
        mine = own_labels(session, person.me, [item.id]).get((item.id, person.question.number))
    fields = {"operation": uuid4().hex, "replaces": mine and mine.token} | fields
    fields.setdefault("question", person.question.name)
    return save_label(person, Submission(key=item.key, label=choice, **fields))


def label_queue(person, choose=lambda card: COMPLY, most=10**9, at_once=1):
    """Work through the person's queue, and give the cards in the order that they came.

    Asking for several cards `at_once`, as the card does, is quicker.
    """
    done = []
    while len(done) < most and (cards := next_items(person, min(at_once, most - len(done)))):
        for card in cards:
            save_label(
                person,
                Submission(uuid4().hex, card.key, choose(card), question=person.question.name),
            )
        done += cards
    return done
