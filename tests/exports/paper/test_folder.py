"""Writing a paper's files harms nothing, and the page offers the same."""

import errno
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from db.errors import InputError, StorageError
from db.question import REFUSAL
from exports.paper.folder import file_names, write_folder
from tests.exports.paper.typeset import files_of
from tests.exports.report.made import COMPLY, REFUSE, Maker, add
from tests.support.browser import download_report, go_to, pick

NAMES = file_names(REFUSAL)


def some(words):
    return dict.fromkeys(NAMES, words + b"\nstartxref\n")


def held(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_writing_again_replaces_only_its_own_unedited_files(study, tmp_path):
    write_folder(folder := tmp_path / "paper", some(b"old"), study.database)
    (folder / "main.tex").write_text("mine")
    crlf = folder / "rates.tex"
    crlf.write_bytes(crlf.read_bytes().replace(b"\n", b"\r\n"))
    write_folder(folder, some(b"new"), study.database)
    assert {content[:3] for content in held(folder).values()} == {b"new", b"min"}

    (folder / "refs.bib").write_text("@book{mine}")
    (folder / "methods.tex").write_bytes(b"Edited. " + (folder / "methods.tex").read_bytes())
    before = held(folder)
    with pytest.raises(InputError, match=r"methods\.tex and refs\.bib.*not come from Judgedrift"):
        write_folder(folder, some(b"newer"), study.database)
    assert held(folder) == before


def test_a_failure_leaves_all_the_old_files(study, tmp_path, monkeypatch):
    write_folder(folder := tmp_path / "paper", some(b"old"), study.database)
    before, write = held(folder), Path.write_bytes

    def fill_the_disk(path, content):
        if len(list(folder.iterdir())) == 2 * len(NAMES):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(StorageError, match="no room"):
        write_folder(folder, some(b"new"), study.database)
    assert held(folder) == before


@pytest.mark.posix
def test_what_cannot_be_written_is_refused(study, tmp_path):
    database = study.database
    (tmp_path / "rates.pdf").symlink_to(database.file)
    for folder, cause in (
        (database.file, "is a file"),
        (tmp_path, "the database itself"),
        (tmp_path / "no" / "paper", "does not exist"),
    ):
        with pytest.raises(InputError, match=cause):
            write_folder(folder, some(b"new"), database)
    with pytest.raises(InputError, match="no items"):
        files_of(study)


def test_name_a_model_and_download_the_files(study, visit):
    make = Maker()
    add(study, make(3, REFUSE, COMPLY, gold=True, model="alpha"), make(9, gold=True, model="alpha"))
    add(study, make(9, REFUSE, gold=True, model="beta"))
    page = visit("Ada", "Settings")
    page.get_by_role("tab", name="Names").click()
    pick(page, "Give a display name to", "alpha (model)")
    page.get_by_role("textbox", name="Display name").fill("Alpha 7B")
    page.get_by_role("button", name="Save the name").click()
    expect(page.get_by_text("alpha as Alpha 7B")).to_be_visible()

    go_to(page, "Report")
    expect(page.get_by_role("cell", name="Alpha 7B")).to_be_visible()
    archive = ZipFile(BytesIO(download_report(page, "For a paper")))
    assert sorted(archive.namelist()) == sorted(f"paper/{name}" for name in NAMES)
    assert b"Alpha 7B & 25.0" in archive.read("paper/rates.tex")
