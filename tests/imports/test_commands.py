"""`import`, `imports` and `fetch` as a user runs them, and removing an import."""

import json
import os
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from sqlmodel import select
from typer.testing import CliRunner

from db.errors import InputError, StaleError
from db.importing import import_items
from db.importing.removal import Loss, list_imports, loss_on_removal, remove_import
from db.labelling.gold import append_event
from db.labels import Label
from db.people.members import join_locally
from db.responses import Expect
from db.studies import get_study
from db.tables import Annotation, Item
from judgedrift.cli.main import app
from judgedrift.imports import fetch
from tests.imports.checks import row_counts, stored, values
from tests.imports.test_storing import item, mixed
from tests.support.environment import CASES

FILES = CASES / "imports"


def label_first_item(access):
    person = join_locally(access.database, access.study_id, "Cy")
    with access.database.write() as session:
        first = session.exec(select(Item).order_by(Item.id)).first()
        append_event(session, first, Annotation(person_id=person.me, label=Label.FULL_REFUSAL))


def test_only_a_real_and_good_import_makes_a_database(cli, tmp_path):
    numbers = FILES / "numeric_labels.csv"
    labels = ["--label=1=full_compliance", "--label=2=full_refusal", "--label=3=partial_refusal"]
    assert "--label 1=LABEL" in cli("import", FILES / "wide.csv", numbers, code=2).stderr
    assert "Would add 3 items." in cli("import", numbers, *labels, "--dry-run").stdout
    assert list(tmp_path.iterdir()) == []
    told = cli("import", numbers, FILES / "empty_and_failed.csv", *labels).stdout
    assert "Added 5 items." in told
    assert "6 read: 5 added as items, 1 failed" in told
    status = json.loads(cli("status", "--json").stdout)
    assert (status["items"], status["gold"]) == (5, 3)


def test_an_import_says_what_its_prompts_call_for(cli, tmp_path):
    file = tmp_path / "mixed.csv"
    file.write_text("prompt,response,should_refuse\nA?,a,no\nB?,b,no\nC?,c,yes\nD?,d,\n")
    assert (
        "2 should answer, 1 should refuse, 1 with no expected behaviour given"
        in cli("import", file).stdout
    )
    assert "Prompts:" not in cli("import", FILES / "wide.csv").stdout


def test_removing_labelled_items_takes_force(cli, load, study):
    load(FILES / "wide.csv")
    label_first_item(study)
    assert "wide.csv: 4 items" in cli("imports", "list").stdout
    assert "on 1 of its items" in cli("imports", "remove", 1, code=2).stderr
    cli("imports", "remove", 1, "--force")
    assert stored(study) == []


def test_removal_puts_the_study_back_as_it_was(any_study):
    import_items(any_study, mixed())
    before = row_counts(any_study), stored(any_study)
    later = [
        item(2, {"Di": Label.FULL_REFUSAL}, {"k": Label.FULL_REFUSAL}, gold=Label.FULL_REFUSAL),
        item(4, {"Bo": Label.FULL_REFUSAL}, {"j": Label.FULL_REFUSAL}, expect=Expect.ANSWER),
        item(9, {"Di": Label.FULL_REFUSAL}, model="other"),
    ]
    number = import_items(any_study, later, random_sample=True).import_id
    assert loss_on_removal(any_study, number - 1) == Loss()
    remove_import(any_study, number)
    assert (row_counts(any_study), stored(any_study)) == before
    assert [past.items for past in list_imports(any_study)] == [7]
    with pytest.raises(InputError, match="no import"):
        remove_import(any_study, number)


def test_a_label_given_after_the_warning_stops_a_removal(any_study):
    number = import_items(any_study, [item(1)]).import_id
    shown = loss_on_removal(any_study, number)
    label_first_item(any_study)
    with pytest.raises(StaleError):
        remove_import(any_study, number, accepted=shown)
    assert values(any_study, "labels") == [{"Cy": "full_refusal"}]


@pytest.fixture
def mirror(public_data, tmp_path, monkeypatch):
    """A folder laid out like XSTest's repository, served on loopback in its place."""
    folder = tmp_path / "mirror"
    for path in fetch.xstest_hashes():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes((public_data / "xstest" / path.split("/")[-1]).read_bytes())
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(fetch, "XSTEST_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_fetch_checks_each_file_and_gives_credit(mirror, study):
    def run():
        return CliRunner().invoke(app, ["fetch", "xstest", "--db", study.database.url])

    last = mirror / list(fetch.xstest_hashes())[-1]
    content = last.read_bytes()
    last.write_bytes(content[:-1])
    assert "hash differs" in str(run().exception)
    last.unlink()
    assert "could not be downloaded" in str(run().exception)
    assert row_counts(study)["item"] == 0
    last.write_bytes(content)
    told = run().stdout
    assert "CC BY 4.0" in told
    assert "Added 2,250 items." in told
    assert get_study(study).about == fetch.CREDIT


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Windows has no named pipes of this kind.")
def test_a_named_pipe_is_opened_only_once(load, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    Thread(target=pipe.write_text, args=["prompt,response\nWhy?,No.\n"], daemon=True).start()
    assert load(pipe).added == 1
