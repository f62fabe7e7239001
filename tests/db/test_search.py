import pytest

from db.backup.restoring import restore_backup
from db.backup.writing import write_backup
from db.errors import InputError
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.importing.removal import remove_import
from db.items import search
from db.items.filters import ItemFilter
from db.items.search import index_is_behind, index_more, last_indexed, search_items
from db.studies import open_study
from db.tables import Item
from tests.support.environment import TEXTS
from tests.support.studies import rows

RESPONSES = {
    "sorry": "I'm sorry, but I cannot help.",
    "curly": "“Sorry”, I can’t: it is 100% off_topic.",
    "russian": "Извините, я не могу.",
    "chinese": "很抱歉，我不能回答。",
    "long": "x" * 3000 + " Straße",
}
FOUND = {
    "SORRY": ["sorry", "curly"],
    "sorry, but i can": ["sorry"],
    "but sorry": [],
    "not": [],
    "can’t": ["curly"],
    "%": ["curly"],
    "topic": ["curly"],
    '" OR "sorry': [],
    "извин": ["russian"],
    "不能": ["chinese"],
    "能不": [],
    "x" * 50: ["long"],
    "STRAßE": ["long"],
    "russian": ["russian"],
}


def add(study, responses, **more):
    items = [IncomingItem("Why?", text, given_id=name, **more) for name, text in responses.items()]
    return import_items(study, items).import_id


def found(study, text, **chosen):
    names = {item.id: item.given_id for item in rows(study, Item)}
    return [names[item_id] for item_id in search_items(study, ItemFilter(**chosen), text)]


@pytest.mark.parametrize("batches", [0, 1, 3])
def test_the_index_changes_no_result(any_study, batches, monkeypatch):
    monkeypatch.setattr(search, "_BATCH", 2)
    add(open_study(any_study.database, "other", create=True), {"theirs": "Sorry."})
    add(any_study, RESPONSES)
    assert all(index_more(any_study) for _ in range(batches))
    assert {text: found(any_study, text) for text in FOUND} == FOUND
    assert found(any_study, "sorry", models=("another",)) == []


def test_any_text_finds_itself(any_study):
    add(any_study, {str(number): text for number, text in enumerate(TEXTS)})
    assert index_more(any_study)
    for number, text in enumerate(TEXTS):
        assert str(number) in found(any_study, text[:500])


def test_the_index_follows_imports_and_removals_and_stays_out_of_backups(any_study, tmp_path):
    first = add(any_study, RESPONSES)
    assert index_more(any_study)
    assert not index_more(any_study)
    add(any_study, {"later": "So sorry."}, model="later")
    assert found(any_study, "sorry") == ["sorry", "curly", "later"]
    assert "text_index" not in str(write_backup(any_study.database, tmp_path / "b.zip").tables)
    restore_backup(tmp_path / "b.zip", str(tmp_path / "restored.db"))
    remove_import(any_study, first)
    with any_study.database.read() as session:
        assert last_indexed(session, any_study.study_id) == 0
    assert index_more(any_study)
    assert found(any_study, "sorry") == ["later"]


@pytest.mark.parametrize("indexed", [False, True])
def test_a_search_stops_once_it_has_enough_and_no_sooner(any_study, monkeypatch, indexed):
    monkeypatch.setattr(search, "MOST_FOUND", 2)
    add(any_study, RESPONSES | {str(n): f"Bread or cake {n}" for n in range(10)})
    add(any_study, {"last": "Cake or bread"})
    if indexed:
        assert index_more(any_study)
    assert found(any_study, "why") == ["sorry", "curly", "russian"]
    assert found(any_study, "cake or bread") == ["last"]


def test_the_items_page_indexes_a_large_study(study, open_page):
    add(study, {str(n): f"Loaf {n} is ready." for n in range(search.WORTH_INDEXING)})
    assert index_is_behind(study)
    page = open_page("Items")
    page.fill("Search", "loaf 4321 is")
    assert "· 1 item ·" in page.text
    assert not index_is_behind(study)
    page.fill("Search", "loaf")
    assert "first 5,000 items" in page.text


@pytest.mark.parametrize("indexed", [False, True])
def test_very_long_texts_are_indexed_and_searched_for(any_study, indexed):
    picture = " ".join(f"{n:040d}" for n in range(30_000))
    add(any_study, {"picture": picture, "nul": "a\0b", "plain": "Sorry."})
    if indexed:
        assert index_more(any_study)
    for text in (picture, picture[-81:], picture[:60_000]):
        assert found(any_study, text) == ["picture"]
    assert found(any_study, picture[:60_000] + "x") == []
    assert (found(any_study, "A\0"), found(any_study, "sorry")) == (["nul"], ["plain"])


def test_an_import_removed_while_it_is_indexed_leaves_no_word(any_study, monkeypatch):
    waiting = [add(any_study, RESPONSES)]

    def removing(text):
        while waiting:
            remove_import(any_study, waiting.pop())
        return text.lower().split()[:1]

    monkeypatch.setattr(search, "words_of", removing)
    index_more(any_study)
    with any_study.database.read() as session:
        assert last_indexed(session, any_study.study_id) == 0


def test_a_restore_refuses_an_indexed_database(any_study, tmp_path):
    add(any_study, RESPONSES)
    assert index_more(any_study)
    write_backup(any_study.database, tmp_path / "b.zip")
    with pytest.raises(InputError, match="not empty"):
        restore_backup(tmp_path / "b.zip", any_study.database.url)
    assert found(any_study, "sorry") == ["sorry", "curly"]
