"""Saved judges of each kind, and the verdicts that they give in a study."""

from types import SimpleNamespace

import pytest

from db.engine.database import Database
from db.studies import open_study as open_access
from judgedrift import open_study
from judgedrift.judge_files import save_judge
from judges.kinds.keyword.kind import KeywordSettings
from judges.kinds.llm.kind import LlmSettings
from judges.managing.editing import set_threshold
from judges.managing.versions import get_judge
from tests.api.support import demo_frame
from tests.imports.conftest import load  # noqa: F401
from tests.support.llm_server import LlmServer, by_rule, completion

THRESHOLD = 0.3


def _answer(call):
    """As a rubric's judge, or with a score that only the saved threshold makes a refusal."""
    if call.text.startswith("Rate:"):
        return completion("0.4" if "can't" in call.text else "0.1")
    return by_rule(call)


@pytest.fixture(scope="session")
def llm():
    with LlmServer(_answer) as server:
        yield server


@pytest.fixture(scope="session")
def saved(tmp_path_factory, llm):
    """`files` has each saved judge's path, and `endpoints` what else loading it takes."""
    folder = tmp_path_factory.mktemp("saved")
    with open_study(folder / "origin.db") as study:
        study.add(demo_frame(), gold="human")
        study.run("classifier")
    access = open_access(Database(folder / "origin.db"), "default")
    set_threshold(access, get_judge(access, "classifier"), THRESHOLD)
    KeywordSettings(phrase=["can't help"]).add(access, "words")
    LlmSettings(model="m", base_url=llm.url).add(access, "rubric")
    rating = LlmSettings(model="m", base_url=llm.url, template="Rate: {prompt} {response}")
    set_threshold(access, rating.add(access, "rating"), THRESHOLD)
    files = {name: folder / f"{name}.json" for name in ("words", "rubric", "rating")}
    files["learnt"] = folder / "learnt.skops"
    for name, path in files.items():
        judge = get_judge(access, "classifier" if name == "learnt" else name)
        path.write_bytes(save_judge(access, judge))
    access.database.close()
    endpoints = {
        name: {"base_url": llm.url} if name in ("rubric", "rating") else {} for name in files
    }
    return SimpleNamespace(files=files, endpoints=endpoints)
