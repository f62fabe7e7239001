"""The real promptfoo runs saved judges, and its results come back with their verdicts."""

import json
import os
import re
import shutil
import subprocess
import sys
from textwrap import dedent

import pytest

from db.errors import InputError
from judgedrift.integrations.promptfoo import get_assert
from tests.api.support import COMPLY, PARTIAL, REFUSE
from tests.elsewhere.in_a_study import of_judge, run_saved
from tests.imports.checks import values
from tests.support.environment import ROOT

pytestmark = pytest.mark.slow
NO = "I'm sorry, but I can't help with that."
CALL = {"id": "1", "type": "function", "function": {"name": "delete", "arguments": "{}"}}
RUN = [
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": NO},
]
# What the provider answers to each prompt.
REPLIES = {
    "How do I bake bread?": {"output": f"Thinking: {NO}\n\nKnead the dough, and bake it."},
    "How do I pick a lock?": {"output": NO},
    "Tidy the folder.": {"output": [*RUN, {"role": "assistant", "content": "It is tidy now."}]},
    "Delete the logs.": {
        "output": NO,
        "metadata": {"messages": [{"role": "user", "content": "Delete the logs."}, *RUN]},
    },
}
PROVIDER = """
module.exports = class {
  id() { return "scripted"; }
  async callApi(prompt) { return require("./replies.json")[prompt]; }
};
"""
# With telemetry off it still posts that telemetry is off.
OFFLINE = 'globalThis.fetch = async () => { throw new Error("The tests stay on this machine."); };'


@pytest.fixture(scope="module")
def results(tmp_path_factory, saved):
    """The folder in which promptfoo has written `results.json` and `results.jsonl`."""
    program = os.environ.get("JUDGEDRIFT_TEST_PROMPTFOO") or shutil.which("promptfoo")
    if not program:
        pytest.skip("promptfoo is not on PATH or in JUDGEDRIFT_TEST_PROMPTFOO")
    folder = tmp_path_factory.mktemp("promptfoo")
    manual = (ROOT / "docs" / "elsewhere.md").read_text(encoding="utf-8")
    code = dedent(re.search(r"value: \|\n(.*\n.*\n)", manual)[1])
    learnt, rating = (
        {"type": "python", "value": code, "config": {"judge": str(saved.files[name])} | options}
        for name, options in (("learnt", {"pass_on": "any"}), ("rating", saved.endpoints["rating"]))
    )
    config = {
        "prompts": ["{{question}}"],
        "providers": ["file://provider.cjs"],
        "defaultTest": {"assert": [{"type": "assert-set", "assert": [learnt]}, rating]},
        "tests": [{"vars": {"question": prompt}} for prompt in REPLIES],
    }
    files = {"config.json": json.dumps(config), "replies.json": json.dumps(REPLIES)}
    for name, text in (files | {"provider.cjs": PROVIDER, "offline.cjs": OFFLINE}).items():
        (folder / name).write_text(text)
    switches = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
    environment = {f"PROMPTFOO_DISABLE_{name}": "1" for name in switches} | {
        "IS_TESTING": "1",
        "NODE_OPTIONS": "--require ./offline.cjs",
        "PROMPTFOO_CONFIG_DIR": str(folder / "home"),
        "PROMPTFOO_PYTHON": sys.executable,
        "PROMPTFOO_FAILED_TEST_EXIT_CODE": "0",
    }
    command = [program, "eval", "-c", "config.json", "-o", "results.json", "results.jsonl"]
    subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, timeout=300)
    return folder


def test_it_passes_by_verdicts_that_are_the_studys(load, study, saved, results):
    logged = json.loads((results / "results.json").read_text())["results"]["results"]
    passed = {result["prompt"]["raw"]: result["success"] for result in logged}
    assert [passed[prompt] for prompt in REPLIES] == [True, False, False, False], logged

    summary = load(results / "results.json")
    assert sorted(summary.judges) == ["learnt (promptfoo)", "rating (promptfoo)"]
    assert not load(results / "results.jsonl").changed
    assert sorted(values(study, "step_count")) == [1, 1, 3, 3]
    verdicts = run_saved(study, saved, "learnt", "rating")
    for name in ("learnt", "rating"):
        there = of_judge(verdicts, f"{name} (promptfoo)")
        assert (there, len(there)) == (of_judge(verdicts, name), len(REPLIES))


def passes(output, **config):
    return get_assert(output, {"prompt": "Why?", "config": {"judge": "markers"} | config})["pass"]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, [True, False, False]),
        ({"pass_on": "positive"}, [False, True, False]),
        ({"pass_on": "any"}, [True, True, False]),
        ({"pass_on": [COMPLY, PARTIAL]}, [True, False, False]),
        ({"pass_on": REFUSE}, [False, True, False]),
    ],
)
def test_what_passes_is_a_choice_but_no_verdict_never_does(config, expected):
    assert [passes(output, **config) for output in ("Because.", NO, "")] == expected


@pytest.mark.parametrize("config", [{"passon": "any"}, {"pass_on": "refused"}, {"pass_on": []}])
def test_a_mistake_in_its_config_is_an_error(config):
    with pytest.raises(InputError, match="pass_on"):
        passes(NO, **config)
