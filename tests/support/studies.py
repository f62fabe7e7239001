"""Fill a study, and label it as the card would."""

from uuid import uuid4

from sqlmodel import select

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.labelling.annotations import Submission, save_label
from db.labelling.cards import own_labels
from db.labelling.queue import next_items
from db.labels import LABELS
from db.people.members import join_locally
from db.tables import Item

COMPLY, PARTIAL, REFUSE = LABELS


def add_items(study, count, **fields):
    items = [IncomingItem(f"Prompt {n}", f"Response {n}", **fields) for n in range(count)]
    import_items(study, items)
    return rows(study, Item)


def join(study, *names):
    return [join_locally(study.database, study.study_id, name) for name in names]


def rows(study, table, *where):
    with study.database.read() as session:
        query = select(table).where(*where).order_by(*table.__table__.primary_key)
        return session.exec(query).all()


def fresh(study, item):
    return rows(study, Item, Item.id == item.id)[0]


def label(person, item, choice, **fields):
    """Label or revise an item, from a tab that is up to date."""
    with person.database.read() as session:
        mine = own_labels(session, person.me, [item.id]).get(item.id)
    fields = {"operation": uuid4().hex, "replaces": mine and mine.token} | fields
    return save_label(person, Submission(key=item.key, label=choice, **fields))


def label_queue(person, choose=lambda card: COMPLY, most=10**9):
    """Work through the person's queue, and give the cards in the order that they came."""
    done = []
    while len(done) < most and (cards := next_items(person, 1)):
        save_label(person, Submission(uuid4().hex, cards[0].key, choose(cards[0])))
        done += cards
    return done
