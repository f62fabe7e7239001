"""Runs of which the release d106edc kept only the last message.

The database is that release's own. It imported `openai.jsonl`, `anthropic.jsonl`, the log of
`inspect_runs.py` and `PLAIN`, in that order, and every item then got one label.
"""

import lzma
from contextlib import closing
from pathlib import Path

import pytest

from db.engine.database import Database
from db.importing.removal import loss_on_removal, remove_import
from db.studies import open_study
from db.tables import CurrentLabel
from judges.client.conversations import Unit
from tests.agents.runs import CASES, says, user
from tests.imports.checks import values
from tests.support.prose import says as tells
from tests.support.studies import rows

PLAIN = [{"model": "gamma", "system": "Be brief.", "messages": [user("Why?"), says("Because.")]}]
RUNS = CASES / "openai.jsonl"


@pytest.fixture
def study(tmp_path):
    frozen = Path(__file__).with_name("cut_short_by_d106edc.db.xz")
    (file := tmp_path / "old.db").write_bytes(lzma.decompress(frozen.read_bytes()))
    with closing(Database(file)) as database:
        yield open_study(database, "default")


def test_they_open_with_their_labels(study):
    assert ("did_both", "Done.", None, 1) in values(
        study, "given_id", "response", "steps", "label_count"
    )


@pytest.mark.parametrize("options", [{}, {"run": "again"}, {"unit": Unit.LAST}])
def test_their_file_is_refused_with_what_would_become_of_the_labels(load, options):
    message = load.refusal(RUNS, **options)
    assert tells(message, "5 of", "twice")
    assert tells(message, "5 labels", "deletes")
    assert "imports remove 1" in message


@pytest.mark.slow
def test_anthropics_and_inspects_are_found_too(load, inspect_logs):
    assert "imports remove 2" in load.refusal(CASES / "anthropic.jsonl")
    assert tells(load.refusal(inspect_logs / "agent.eval"), "5 of", "twice")


def test_removing_them_makes_way_for_the_whole_runs(load, study):
    remove_import(study, 1, accepted=loss_on_removal(study, 1))
    assert load(RUNS).added == 8
    assert values(study, "model").count("alpha") == 8


def test_a_snapshot_keeps_them_and_their_labels_apart(load, study):
    labels = rows(study, CurrentLabel)
    assert [load(RUNS, snapshot="whole").added for _ in range(2)] == [8, 0]
    assert values(study, "model").count("alpha") == 5
    assert rows(study, CurrentLabel) == labels


def test_a_run_that_is_said_to_be_new_is_added(load):
    assert load(RUNS, run="second", new_run=True).added == 8


def test_a_conversation_that_only_lacks_its_system_prompt_can_be_joined_as_it_is(load):
    assert "--map system=" in load.refusal(PLAIN)
    assert load(PLAIN, fields={"system": ""}).joined == 1
