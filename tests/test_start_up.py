import re

import pytest

from exports.drawing import draw, prepare_drawing
from tests.support.studies import add_items


def loaded(cli, *arguments):
    log = cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    return set(re.findall(r"(?m)^import time:.*\| +(\S+)$", log))


def test_a_command_loads_only_the_libraries_that_it_uses(study, cli):
    add_items(study, 3)
    heavy = {
        "alembic",
        "numpy",
        "httpx2",
        "pydantic",
        "rich",
        "sqlalchemy.dialects.postgresql",
        "streamlit",
    }
    assert loaded(cli, "--help") & (heavy | {"typer", "sqlalchemy"}) == {"typer"}
    assert loaded(cli, "question", "list") & (heavy | {"sqlalchemy"}) == {"pydantic", "sqlalchemy"}
    assert not loaded(cli, "status") & {"alembic", "httpx2", "rich", "streamlit"}


@pytest.mark.slow
def test_charts_come_back_in_order_and_a_failure_gives_its_cause():
    titles = ["Première", "두 번째"]
    prepare_drawing()
    drawn = draw([{"title": title, "data": {"values": [{}]}, "mark": "point"} for title in titles])
    assert [[title in svg for title in titles] for svg in drawn] == [[True, False], [False, True]]
    with pytest.raises(RuntimeError, match="Invalid specification"):
        draw([{}])


def test_a_file_that_a_python_judge_leaves_open_is_written(study, cli, tmp_path):
    add_items(study, 3)
    source = "log = open('seen.txt', 'w')\ndef judge(prompt, response): log.write('x')"
    (tmp_path / "mine.py").write_text(source)
    cli("judge", "add", "mine", "--kind", "python", "--function", "mine.py:judge")
    cli("judge", "run", "mine", fork=False)
    assert (tmp_path / "seen.txt").read_text() == "xxx"
