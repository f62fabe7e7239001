"""A full disk or a lost database is said plainly, loses nothing and needs no restart."""

import socket
import sqlite3
from contextlib import closing

import psutil
import psycopg
import pytest
from playwright.sync_api import expect
from sqlalchemy import make_url, text

from db.access import OWNERS
from db.engine import sqlite
from db.engine.database import Database
from db.errors import InputError, StorageError
from db.labelling.annotations import Submission, save_label
from db.studies import count_states, open_study
from db.tables import Annotation, ItemText
from tests.storage.relay import Relay
from tests.storage.rules import broken_rules
from tests.support.browser import Server, enter, new_page
from tests.support.card import press, saved
from tests.support.studies import COMPLY, PARTIAL, REFUSE, add_items, join, label, rows


@pytest.fixture
def relay(postgres_url):
    url = make_url(postgres_url)
    with closing(Relay(url.host, url.port or 5432)) as relay:
        through = url.set(host="127.0.0.1", port=relay.port, query={"sslmode": "disable"})
        relay.url = through.render_as_string(hide_password=False)
        yield relay


def label_through_a_fault(browser, server, study, begin, end, cause):
    add_items(study, 20)
    page, statuses = new_page(browser), set()
    with closing(page.context):
        enter(page, server, "Ada")
        page.on("response", lambda reply: "card/label" in reply.url and statuses.add(reply.status))
        given = [(press(page, "1"), COMPLY)]
        assert saved(page, study) == given

        begin()
        given += [(press(page, "2"), PARTIAL), (press(page, "3"), REFUSE)]
        expect(page.locator("#saving")).to_have_text("⚠ 2 not saved")
        assert len(rows(study, Annotation)) == 1
        expect(page.locator("#trouble")).to_contain_text(f"The database {cause}")

        end()
        assert saved(page, study) == given
        given.append((press(page, "1"), COMPLY))
        assert saved(page, study) == given
    assert statuses == {200, 503}
    assert broken_rules(study) == []
    assert "Traceback" not in server.log.read_text()


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs a limit on file sizes")
def test_a_full_disk_shows_not_saved_and_then_saves(browser, server, study, tmp_path):
    process = psutil.Process(server.process.pid)
    soft, hard = process.rlimit(psutil.RLIMIT_FSIZE)

    def fill_disk():
        size = (tmp_path / "judgedrift.db-wal").stat().st_size
        process.rlimit(psutil.RLIMIT_FSIZE, (size + 5000, hard))  # A part of the write fits.

    def make_room():
        process.rlimit(psutil.RLIMIT_FSIZE, (soft, hard))

    label_through_a_fault(browser, server, study, fill_disk, make_room, "cannot be written")
    with study.database.read() as session:
        assert session.scalar(text("PRAGMA integrity_check")) == "ok"


def test_a_lost_database_shows_not_saved_and_then_saves(
    browser, relay, postgres_url, opened, tmp_path
):
    study = open_study(opened(postgres_url), "default", create=True)
    with Server(tmp_path, env={"JUDGEDRIFT_DB": relay.url}) as server:
        label_through_a_fault(browser, server, study, relay.cut, relay.mend, "cannot be reached.")
    assert str(relay.port) in server.log.read_text()


def test_a_commit_whose_answer_is_lost_is_stored_once(relay, opened):
    study = open_study(opened(relay.url), "default", create=True)
    [item], [ada] = add_items(study, 1), join(study, "Ada")
    submission = Submission("the-operation", item.key, REFUSE)
    relay.lose_commit_after = b"the-operation"
    with pytest.raises(StorageError):
        save_label(ada, submission)
    with study.write(OWNERS):  # It waits for the lock of the transaction that was cut off.
        assert len(rows(study, Annotation)) == 1
    assert save_label(ada, submission).effect == "saved"
    assert len(rows(study, Annotation)) == 1


@pytest.mark.slow
def test_a_server_that_never_answers_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://ada@127.0.0.1:{silent.getsockname()[1]}/study"
        with pytest.raises(StorageError, match="timeout"):
            Database(f"{url}?connect_timeout=2")


def test_a_read_only_database_is_a_fault_to_retry(postgres_url, opened):
    open_study(opened(postgres_url), "default", create=True)
    standby = opened(f"{postgres_url}?options=-c default_transaction_read_only=on")
    with pytest.raises(StorageError, match="read-only"):
        join(open_study(standby, "default"), "Ada")


def test_a_commit_waits_for_the_disk_whatever_the_server_prefers(postgres_url, opened):
    with opened(f"{postgres_url}?options=-c synchronous_commit=off").write() as session:
        assert session.scalar(text("SHOW synchronous_commit")) == "on"


def test_a_user_who_may_not_create_tables_is_told_the_fix(postgres_url):
    with pytest.raises(StorageError, match="the database's owner"):
        Database(f"{postgres_url}?options=-c role=pg_read_all_data")


def test_an_encoding_that_cannot_hold_every_text_is_refused(postgres_url):
    name = f"{make_url(postgres_url).database}_latin"
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
        try:
            with pytest.raises(InputError, match="encoding LATIN1"):
                Database(make_url(postgres_url).set(database=name).render_as_string(False))
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_a_lock_that_is_never_freed_is_a_fault_to_retry(study, monkeypatch):
    [item], [ada] = add_items(study, 1), join(study, "Ada")
    monkeypatch.setattr(sqlite, "LOCK_WAIT_SECONDS", 0.2)
    with closing(sqlite3.connect(study.database.file)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StorageError, match="too busy"):
            label(ada, item, COMPLY)
        assert sum(count_states(study).values()) == 1
    assert label(ada, item, COMPLY).effect == "saved"


def test_a_damaged_file_says_so(study, opened):
    add_items(study, 200)
    with study.database.read() as session:
        root = session.scalar(text("SELECT rootpage FROM sqlite_master WHERE name = 'item_text'"))
    study.database.close()
    with study.database.file.open("rb+") as file:
        file.seek((root - 1) * 4096)
        file.write(b"\xff" * 4096)
    with pytest.raises(StorageError, match=r"is damaged.*Restore a backup"):
        rows(open_study(opened(study.database.file), "default"), ItemText)
