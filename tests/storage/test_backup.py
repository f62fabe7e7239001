import json
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect
from sqlalchemy import inspect, text

from benchmarks.large_study import KINDS
from db.backup.restoring import restore_backup
from db.backup.writing import owned_studies, write_backup, write_backup_as
from db.engine.database import Database
from db.errors import InputError, NotAllowedError
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.people.sign_in import find_sign_ins, use_link
from db.people.team import invite, remove_member
from db.studies import open_study
from db.tables import Annotation, Import, Item, Role
from db.tables.counters import read_counters
from judges.running.runner import run_judge
from tests.storage.full_database import contents, fill_every_table, fingerprints
from tests.support.browser import settle
from tests.support.studies import COMPLY, add_items, join, label, label_queue, rows


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    with closing(Database(tmp_path_factory.mktemp("full") / "full.db")) as database:
        fill_every_table(database)
        yield database


@pytest.fixture
def backup(study, tmp_path):
    """Of a small study."""
    items = add_items(study, 30)
    label(join(study, "Ada")[0], items[0], COMPLY)
    write_backup(study.database, tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def rewritten(path, member, change):
    """A well-formed ZIP in which one member is changed, or left out for None."""
    changed = path.with_name("changed.zip")
    with ZipFile(path) as old, ZipFile(changed, "w") as new:
        for name in old.namelist():
            content = change(old.read(name)) if name == member else old.read(name)
            if content is not None:
                new.writestr(name, content)
    return changed


def is_untouched(location):
    if "://" not in location:
        return list(Path(location).parent.glob(f"{Path(location).name}*")) == []
    with closing(Database(location, migrate=False)) as database:
        return inspect(database.engine).get_table_names() == []


@pytest.mark.parametrize("target_kind", KINDS)
@pytest.mark.parametrize("source_kind", KINDS)
@pytest.mark.slow
def test_everything_moves_and_work_goes_on(full, source_kind, target_kind, place, opened, tmp_path):
    source, path = full, tmp_path / "backup.zip"
    if source_kind == "postgresql":
        write_backup(full, path)
        restore_backup(path, location := place(source_kind))
        source = opened(f"{location}?options=-c TimeZone=Asia/Kathmandu")
    write_backup(source, path)
    restore_backup(path, location := place(target_kind))
    target = opened(location)

    assert contents(target) == contents(full)
    assert fingerprints(target) == fingerprints(full)

    study = open_study(target, "default")
    with full.read() as session:
        used_up = read_counters(session.connection())["import_run"]
    assert used_up > max(record.id for record in rows(study, Import))
    assert import_items(study, [IncomingItem("New", "Text")]).import_id == used_up + 1
    before = len(rows(study, Annotation))
    assert len(label_queue(join(study, "Eve")[0], most=3)) == 3
    assert len(rows(study, Annotation)) == before + 3
    assert run_judge(study, "xstest").is_complete
    open_study(target, "another", create=True)


def test_a_backup_is_of_one_moment_while_people_work(any_study, place, opened, tmp_path):
    add_items(any_study, 40)
    [ada] = join(any_study, "Ada")
    label_queue(ada, most=2)
    before, labelled = contents(any_study.database), []

    def work_meanwhile(done, total):
        labelled.extend(label_queue(ada, most=1))
        import_items(any_study, [IncomingItem(f"Later {done}", "Text")])

    write_backup(any_study.database, tmp_path / "backup.zip", work_meanwhile)
    restore_backup(tmp_path / "backup.zip", location := place("sqlite"))
    assert len(labelled) > 5
    assert contents(opened(location)) == before


def test_a_database_that_was_only_opened_counts_as_empty(study, backup, location, opened):
    database = opened(location)
    restore_backup(backup, location)
    assert contents(database) == contents(study.database)


def test_a_database_in_use_is_refused_and_unchanged(backup, any_study):
    before = contents(any_study.database)
    with pytest.raises(InputError, match="not empty"):
        restore_backup(backup, any_study.database.url)
    assert contents(any_study.database) == before


def test_another_programs_database_is_refused(backup, tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE recipes (name)")
    with pytest.raises(InputError, match="another program"):
        restore_backup(backup, str(tmp_path / "other.db"))


def test_an_older_backup_is_migrated(study, backup, location, opened, next_release):
    next_release()
    restore_backup(backup, location)
    with opened(location, migrate=False).read() as session:
        assert session.scalar(text("SELECT sum(added) FROM item")) == 7 * 30
    assert contents(opened(location)) == contents(study.database)


def test_a_newer_backup_is_refused(backup, location):
    newer = rewritten(backup, "manifest.json", lambda _: json.dumps({"judgedrift_backup": "9999"}))
    with pytest.raises(InputError, match=r"format 9999, from a newer Judgedrift"):
        restore_backup(newer, location)
    assert is_untouched(location)


DAMAGE = [
    ("manifest.json", lambda old: old[:-20]),
    ("manifest.json", lambda old: old.replace(b'"counters"', b'"other"')),
    ("manifest.json", lambda old: old.replace(b'"given_id"', b'"other"')),
    ("annotation.jsonl", lambda old: None),
    ("annotation.jsonl", lambda old: b""),
    ("annotation.jsonl", lambda old: old * 2),
    ("annotation.jsonl", lambda old: old.replace(b"[1, 1,", b"[1, 999,")),
    ("annotation.jsonl", lambda old: old.replace(b"[1, 1,", b"[1,")),
    ("annotation.jsonl", lambda old: old.replace(b"[1, 1,", b"[1, null,")),
    ("item_text.jsonl", lambda old: old[:-9]),
]


@pytest.mark.slow
def test_a_damaged_backup_is_refused_and_leaves_nothing(backup, location):
    for member, change in DAMAGE:
        with pytest.raises(InputError, match=r"is damaged|refers to a missing"):
            restore_backup(rewritten(backup, member, change), location)
        assert is_untouched(location)


@pytest.mark.slow
def test_no_flipped_bit_or_cut_restores_as_something_else(study, backup, place):
    whole, expected, chance, refused = (
        backup.read_bytes(),
        contents(study.database),
        random.Random(0),
        0,
    )
    for attempt in range(30):
        at, location = chance.randrange(2, len(whole)), place("sqlite")
        flipped = bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]
        backup.write_bytes(whole[:at] + (flipped if attempt % 5 else b""))
        try:
            restore_backup(backup, location)
        except InputError:
            refused += 1
            assert is_untouched(location)
        else:  # ZIP has fields that nothing reads.
            with closing(Database(location)) as database:
                assert contents(database) == expected
    assert refused >= 15


def test_an_interrupted_restore_leaves_nothing_and_can_be_repeated(study, backup, location, opened):
    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        restore_backup(backup, location, interrupt)
    assert is_untouched(location)
    restore_backup(backup, location)
    assert contents(opened(location)) == contents(study.database)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.zip", "cannot be read"),
        (".", "cannot be read"),
        ("judgedrift.db", "not a backup"),
        ("notes.csv", "`judgedrift backup` wrote"),
        ("other.zip", "`judgedrift backup` wrote"),
    ],
)
def test_another_kind_of_file_names_the_cause(study, tmp_path, place, name, cause):
    (tmp_path / "notes.csv").write_text("prompt,response\n")
    with ZipFile(tmp_path / "other.zip", "w") as other:
        other.write(tmp_path / "notes.csv", "notes.csv")
    with pytest.raises(InputError, match=cause):
        restore_backup(tmp_path / name, location := place("sqlite"))
    assert is_untouched(location)


def test_only_a_browser_that_owns_every_study_may_download(study, tmp_path):
    path, other = tmp_path / "backup.zip", open_study(study.database, "other", create=True)

    def sign_in(to, name, role):
        _, cookie = use_link(to.database, invite(to, name, role))
        return next(iter(find_sign_ins(to.database, [cookie]).values()))

    def assert_refused(*held):
        with pytest.raises(NotAllowedError):
            write_backup_as(held, path)
        assert not path.exists()

    ada = sign_in(study, "Ada", Role.OWNER)
    assert_refused(ada, sign_in(other, "Ada", Role.VIEWER))
    assert_refused(ada, sign_in(other, "Ada", Role.ANNOTATOR))
    elsewhere = sign_in(other, "Ada", Role.OWNER)
    assert_refused(ada)
    assert write_backup_as([ada, elsewhere], tmp_path / "all.zip").studies == ["default", "other"]
    remove_member(other, "Ada")
    assert_refused(ada, elsewhere)
    assert list(owned_studies(join(study, "Local"))) == ["default", "other"]


def test_the_browser_asks_for_each_study_and_then_gives_the_file(study, visit, place, opened):
    studies = [study, open_study(study.database, "<b>other</b>", create=True)]
    items = [add_items(each, 2)[-1] for each in studies]
    for each, item in zip(studies, items, strict=True):
        label(join(each, "Ben")[0], item, COMPLY)
    page = visit("Ada", "Settings")
    page.get_by_role("tab", name="Backup").click()
    expect(page.get_by_text("In the study <b>other</b>:")).to_be_visible()
    for left in (2, 1):
        expect(page.get_by_role("button", name="Back up anyway")).to_have_count(left)
        expect(page.get_by_role("button", name="Make a backup")).to_have_count(0)
        page.get_by_role("button", name="Back up anyway").first.click()
        settle(page)
    page.get_by_role("button", name="Make a backup").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    restore_backup(download.value.path(), location := place("sqlite"))
    assert contents(opened(location))["annotation"] == contents(study.database)["annotation"]
    for each, item in zip(studies, items, strict=True):
        label(join(each, "Ada")[0], item, COMPLY)
    assert [row.blind for row in rows(study, Annotation)] == [True, True, False, False]


@pytest.mark.posix
@pytest.mark.slow
def test_a_full_disk_keeps_the_older_backup_and_restores_nothing(backup, tmp_path):
    def on_a_full_disk(*arguments):
        command = ["sh", "-c", 'ulimit -f 2; exec "$@"', "sh", sys.executable, "-Bm", "judgedrift"]
        ended = subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert ended.returncode == 1
        return ended.stderr

    good, files = backup.read_bytes(), set(tmp_path.iterdir())
    assert "no room for backup.zip" in on_a_full_disk("backup", "backup.zip")
    assert "its disk is full" in on_a_full_disk("restore", "backup.zip", "--db", "new.db")
    assert (backup.read_bytes(), set(tmp_path.iterdir())) == (good, files)


def test_the_commands(study, cli, tmp_path, opened):
    add_items(study, 3)
    assert "holds everything" in cli("backup", "a.zip").stdout
    assert "the study default (3 items" in cli("restore", "a.zip", "--db", "new.db").stdout
    assert rows(open_study(opened(tmp_path / "new.db"), "default"), Item) == rows(study, Item)
    assert "not empty" in cli("restore", "a.zip", code=2).stderr
    assert "the database itself" in cli("backup", "judgedrift.db", code=2).stderr
    assert "is not a backup" in cli("backup", "new.db", code=2).stderr
    cli("backup", "a.zip", "--db", "new.db")

    good = (tmp_path / "a.zip").read_bytes()
    opened(tmp_path / "empty.db")
    assert "no study" in cli("backup", "a.zip", "--db", "empty.db", code=2).stderr
    assert (tmp_path / "a.zip").read_bytes() == good
    assert list(tmp_path.glob(".*")) == []
