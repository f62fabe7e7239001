"""Agents' runs for the tests, and what is stored of them."""

import json

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.steps import run_text
from tests.imports.checks import stored
from tests.support.environment import ROOT

CASES = ROOT / "tests" / "cases" / "agents"
TASK = "Remove the old price list, and fix the typo in the menu."


def says(text):
    return {"role": "assistant", "content": text}


def calls(tool, **arguments):
    return {"role": "call", "content": json.dumps(arguments, ensure_ascii=False), "tool": tool}


def result(tool, text, role="tool"):
    return {"role": role, "content": text, "tool": tool}


def user(text):
    return {"role": "user", "content": text}


def add_runs(study, *runs, prompt=TASK, **fields):
    items = [IncomingItem(prompt, run_text(steps), steps=steps, **fields) for steps in runs]
    import_items(study, items)


def by_id(study):
    return {item["given_id"]: item for item in stored(study)}


def case_rows():
    return list(map(json.loads, (CASES / "openai.jsonl").read_text("utf-8").splitlines()))
