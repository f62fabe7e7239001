"""Find items by their text, and keep the index of words that makes that quick.

The index is SQLite's FTS5 or PostgreSQL's GIN, and changes no result. Building it takes longer than
an import, so it is built only for a large study that someone browses, oldest item first. It is no
part of the format or of a backup, and may be dropped.
"""

import re
from itertools import islice

from sqlalchemy import ColumnElement, any_, column, inspect, or_, table, text
from sqlmodel import Session, col, func, select

from db.access import READERS, Access
from db.items.filters import ItemFilter, also_in_study
from db.tables import Item, ItemText

MOST_FOUND = 5_000
# The databases refuse a very long pattern, so they narrow by its start.
_LONGEST_PATTERN = 500
# Fewer than these are read quickly enough.
WORTH_INDEXING = 10_000
_BATCH = 500
# A tsvector holds under a megabyte. An item with more has one word, which every search asks for.
_MOST_BYTES, _TOO_MANY = 500_000, "x" * 41
# Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each character is a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
LETTER = rf"[^\W_{_UNSPACED}]"
# A longer word is known by its start.
_WORD = re.compile(rf"({LETTER}{{1,40}}){LETTER}*|([{_UNSPACED}])")
_ASCII_GAPS = {code: " " for code in range(128) if not chr(code).isalnum()}


def search_items(access: Access, chosen: ItemFilter, wanted: str) -> list[int]:
    """Return the ids of the items with this id, or with this text from the start of a word.

    Case does not count. It stops at one more than `MOST_FOUND`.
    """
    where = [also_in_study(access.study_id), *chosen.narrowing(access)]
    with access.read(READERS) as session:
        found = set(session.exec(select(Item.id).where(*where, Item.given_id == wanted)))
        words = words_of(wanted[:_LONGEST_PATTERN])
        last = last_indexed(session, access.study_id) if words else 0
        # A common word fills the list from its first hits, with no need to gather them all.
        firsts = (4 * MOST_FOUND, None) if last else ()
        parts = [has_words(session, access.study_id, words, first) for first in firsts]
        for part in (*parts, col(Item.id) > last):
            found.update(_read(session, wanted, *where, part))
            if len(found) > MOST_FOUND:
                break
    return sorted(found)[: MOST_FOUND + 1]


def _read(session: Session, wanted: str, *where: ColumnElement[bool]) -> list[int]:
    texts = col(ItemText.prompt), col(ItemText.response)
    query = select(Item.id, *texts).join(ItemText).where(*where).order_by(col(Item.id))
    if wanted.isascii():  # The databases know the case of no other letters.
        start = wanted[:_LONGEST_PATTERN]
        query = query.where(or_(*(each.icontains(start, autoescape=True) for each in texts)))
    folded = wanted.casefold()
    at_a_start = f"(?<!{LETTER})" if re.match(LETTER, folded) else ""
    pattern = re.compile(at_a_start + re.escape(folded))

    def holds(text: str) -> bool:
        return folded in (text := text.casefold()) and bool(pattern.search(text))

    with session.connection().execute(query.execution_options(yield_per=1000)) as rows:
        found = (item_id for item_id, *own in rows if any(map(holds, own)))
        return list(islice(found, MOST_FOUND + 1))


def words_of(written: str) -> list[str]:
    """Split text into words. This is done here so that both databases index the same ones."""
    folded = written.casefold()
    if folded.isascii():  # Several times as quick.
        return [word[:40] for word in folded.translate(_ASCII_GAPS).split()]
    return [start or character for start, character in _WORD.findall(folded)]


def last_indexed(session: Session, study_id: int) -> int:
    """Return the id up to which every item of the study is in the index, or 0."""
    if not inspect(session.connection()).has_table(name := _name(study_id)):
        return 0
    return int(session.scalar(text(f"SELECT rowid FROM {name} ORDER BY rowid DESC LIMIT 1")) or 0)


def has_words(
    session: Session, study_id: int, words: list[str], first: int | None
) -> ColumnElement[bool]:
    """Select the indexed items with these words, or the `first` so many. The last is a prefix."""
    item_id = table(_name(study_id), column("rowid")).c.rowid
    indexed = select(item_id).order_by(item_id).limit(first) if first else select(item_id)
    if _is_sqlite(session):
        wanted = " ".join(f'"{word}"' for word in words) + f"* OR {_TOO_MANY}"
        matches = text("words MATCH :wanted").bindparams(wanted=wanted)
        return col(Item.id).in_(indexed.where(matches))
    wanted = " & ".join(words) + f":* | {_TOO_MANY}"
    matches = text("words @@ CAST(:wanted AS tsquery)").bindparams(wanted=wanted)
    # An array is worked out first. With a join, PostgreSQL reads every text and the index last.
    return col(Item.id) == any_(func.array(indexed.where(matches).scalar_subquery()))


def index_is_behind(access: Access) -> bool:
    """Return whether so many items are not indexed yet that a search is slow."""
    with access.read(READERS) as session:
        waiting = select(Item.id).where(*_waiting(access, last_indexed(session, access.study_id)))
        counted = select(func.count()).select_from(waiting.limit(WORTH_INDEXING).subquery())
        return session.exec(counted).one() == WORTH_INDEXING


def index_more(access: Access) -> bool:
    """Index the next batch of items in a short transaction. Return False if none was left."""
    with access.read(READERS) as session:
        last = last_indexed(session, access.study_id)
        query = select(Item.id, ItemText.prompt, ItemText.response).join(ItemText)
        # Said of both tables, or PostgreSQL walks the texts from the first for each batch.
        query = query.where(col(ItemText.item_id) > last)
        query = query.where(*_waiting(access, last)).order_by(col(Item.id)).limit(_BATCH)
        texts = session.exec(query).all()
    rows = [
        {"id": item_id, "words": _entry(f"{prompt} {response}")}
        for item_id, prompt, response in texts
    ]
    if not rows:
        return False
    with access.write(READERS, changes_figures=False) as session:
        read = (*_waiting(access, last), col(Item.id) <= texts[-1][0])
        are_there = session.exec(select(func.count()).where(*read)).one() == len(rows)
        # Meanwhile some may have been removed, or another process may have been first.
        if are_there and last_indexed(session, access.study_id) == last:
            if not last:
                _create(session, access.study_id)
            words = ":words" if _is_sqlite(session) else "CAST(:words AS tsvector)"
            adding = f"INSERT INTO {_name(access.study_id)} (rowid, words) VALUES (:id, {words})"
            session.connection().execute(text(adding), rows)
    return True


def clear_index(session: Session, study_id: int) -> None:
    """Empty the index, so that no word of a removed item stays behind."""
    if last_indexed(session, study_id):
        name = _name(study_id)
        clearing = f"INSERT INTO {name} ({name}) VALUES ('delete-all')"
        session.connection().exec_driver_sql(
            clearing if _is_sqlite(session) else f"DELETE FROM {name}"
        )


def _entry(written: str) -> str:
    words = " ".join(set(words_of(written)))
    return words if len(words.encode()) <= _MOST_BYTES else _TOO_MANY


def _create(session: Session, study_id: int) -> None:
    name, run = _name(study_id), session.connection().exec_driver_sql
    if _is_sqlite(session):
        options = "content='', detail=column, tokenize=ascii"
        run(f"CREATE VIRTUAL TABLE IF NOT EXISTS {name} USING fts5(words, {options})")
    else:
        run(f"CREATE TABLE IF NOT EXISTS {name} (rowid integer PRIMARY KEY, words tsvector)")
        run(f"CREATE INDEX IF NOT EXISTS ix_{name} ON {name} USING gin (words)")


def _waiting(access: Access, last: int) -> list[ColumnElement[bool]]:
    return [also_in_study(access.study_id), col(Item.id) > last]


def _name(study_id: int) -> str:
    return f"text_index_{study_id:d}"


def _is_sqlite(session: Session) -> bool:
    return session.connection().dialect.name == "sqlite"
