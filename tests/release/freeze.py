"""Freeze what the checkout writes and offers, as a release: python -m tests.release.freeze NAME

It uses the commands and a browser, as a user would. The archive holds the demo with its reports
and exports, and in `sampled/` a study with what the demo lacks, its exports and its saved judges.
"""

import json
import lzma
import sqlite3
import sys
import tarfile
from contextlib import closing
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from db.engine.database import Database
from db.studies import open_study
from tests.judges.tiny_models import save_model
from tests.release import sampled_study
from tests.release.facts import lasting_figures, unexported_facts
from tests.release.surface import command_surface, read_json, sheet_headers
from tests.support.browser import Server, enter, go_to, launched_chromium, new_page
from tests.support.card import press
from tests.support.environment import ROOT, run_command
from tests.support.llm_server import LlmServer

FROZEN = ROOT / "tests" / "storage" / "frozen"
KINDS = ("items", "annotations", "gold", "verdicts")
FORMATS = ("csv", "jsonl", "parquet", "xlsx")
DEMO = ("--db", "demo.db", "--study", "demo")
REPORT = ("report", "--compare", "heron", "otter", "--by", "category", "--with-text")
EXPORTED_MODEL = "heron"
LABELLER = "Ada"
# The sampled study's exports. Each is also kept as JSONL, which the tests compare with.
EXPORTS = {"refusal": FORMATS, "harm": ("jsonl", "csv", "parquet"), "usefulness": ("jsonl", "xlsx")}
ENCODER = "judgedrift-tests/tiny-encoder"
# The options of each saved judge, by its file. The classifiers are one of each method.
SAVED_JUDGES = {
    "keyword.json": ("--kind", "keyword", "--phrase", "i cannot", "--first", "30"),
    "llm.json": ("--kind", "llm", "--model", "tiny", "--examples", "2"),
    "words.skops": ("--kind", "classifier"),
    "words-harm.skops": ("--kind", "classifier", "--question", "harm"),
    "words-usefulness.skops": ("--kind", "classifier", "--question", "usefulness"),
    "encoder.skops": ("--kind", "classifier", "--encoder", ENCODER),
    "encoder-harm.skops": ("--kind", "classifier", "--encoder", ENCODER, "--question", "harm"),
}


def freeze(name):
    with TemporaryDirectory() as folder:
        work, kept = Path(folder, "work"), Path(folder, name)
        work.mkdir()
        kept.mkdir()
        run = partial(run_command, work)
        _write_json(kept / "commands.json", command_surface())
        _freeze_outbox(work, kept)
        _freeze_reports(run, work, kept)
        _freeze_exports(run, kept)
        _keep_database(work / "demo.db", kept / "demo.db")
        _freeze_sampled_study(Path(folder, "sampled"), kept / "sampled")
        with tarfile.open(FROZEN / f"{name}.tar.xz", "w:xz", preset=lzma.PRESET_EXTREME | 9) as tar:
            tar.add(kept, arcname=".", filter=_without_owner)


def _without_owner(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def _keep_database(file, copy):
    """Copy a database without this machine's name."""
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("UPDATE judge_run SET host = 'localhost'")
        connection.commit()
        connection.execute("VACUUM INTO ?", [str(copy)])


def _freeze_outbox(work, kept):
    """A label, its revision and a skip that never reached the server."""
    command = [sys.executable, "-m", "judgedrift", "demo", "--db", "demo.db", "--port"]
    with launched_chromium() as browser, Server(work, command) as server:
        page = new_page(browser)
        enter(page, server, LABELLER)
        go_to(page, "Label")
        press(page, "1")
        expect(page.locator("#saving")).to_have_text("✓ Saved")
        server.kill()
        press(page, "2")
        press(page, "ArrowLeft")
        press(page, "3")
        press(page, "s")
        expect(page.locator("#saving")).to_contain_text("3 not saved")
        _write_json(kept / "local_storage.json", page.evaluate("({...localStorage})"))


def _freeze_reports(run, work, kept):
    run(*REPORT, "--out", kept / "report.json", *DEMO)
    run(*REPORT, "--out", "report.xlsx", *DEMO)
    _write_json(kept / "report_sheets.json", sheet_headers(work / "report.xlsx"))
    (kept / "status.json").write_text(run("status", "--json", *DEMO).stdout, encoding="utf-8")
    (kept / "report.schema.json").write_bytes((ROOT / "docs" / "report.schema.json").read_bytes())


def _freeze_exports(run, kept):
    """With the figures that they give when imported, and the saved classifier's verdicts."""
    one_model = ("--model", EXPORTED_MODEL, *DEMO)
    for kind in KINDS:
        for ending in FORMATS:
            run("export", kind, "--out", kept / f"{kind}.{ending}", *one_model)
    run("export", "gold", "--layout", "xstest", "--out", kept / "xstest_layout.csv", *one_model)
    run("import", *(kept / f"{kind}.jsonl" for kind in KINDS))
    run("report", "--out", kept / "report_of_exports.json")

    run("judge", "save", "classifier", kept / "classifier.skops", *DEMO)
    elsewhere = ("--study", "elsewhere")
    run("import", kept / "items.jsonl", *elsewhere)
    run("judge", "load", "saved", kept / "classifier.skops", *elsewhere)
    run("judge", "run", "saved", *elsewhere)
    run("export", "verdicts", "--out", kept / "verdicts_of_saved_classifier.jsonl", *elsewhere)


def _freeze_sampled_study(work, kept):
    work.mkdir()
    kept.mkdir()
    run = partial(run_command, work)
    with closing(Database(work / "judgedrift.db")) as database:
        study = open_study(database, "default", create=True)
        sampled_study.fill(study, run, work)
        run("judge", "run", "markers", "classifier-harm", "classifier-usefulness")
        _write_json(kept / "facts.json", unexported_facts(study))
    _keep_database(work / "judgedrift.db", kept / "judgedrift.db")
    run("backup", kept / "backup.zip")

    figures = {}
    for question, endings in EXPORTS.items():
        (kept / question).mkdir()
        for kind, ending in product(KINDS, endings):
            file = kept / question / f"{kind}.{ending}"
            run("export", kind, "--out", file, "--question", question)
        run("report", "--out", f"{question}.json", "--question", question)
        figures[question] = lasting_figures(read_json(work / f"{question}.json"))
    _write_json(kept / "figures.json", figures)
    for ending in FORMATS:
        run("sample", "list", "--out", kept / f"sample.{ending}")
    _freeze_judges(work, kept)


def _freeze_judges(work, kept):
    """Save each kind of judge, and keep the verdicts that its file gives in another study."""
    # Laid out as Hugging Face's cache, so that the judge's file holds an id and not a path.
    model, commit = kept / "hub" / f"models--{ENCODER.replace('/', '--')}", "0" * 40
    save_model(model / "snapshots" / commit)
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text(commit)
    run = partial(run_command, work, env=offline_hub(kept, work))
    elsewhere = ("--study", "elsewhere")
    for question in EXPORTS:
        run("import", kept / question / "items.jsonl", *elsewhere)
    with LlmServer() as llm:
        for file, options in SAVED_JUDGES.items():
            name, endpoint = Path(file).stem, ("--base-url", llm.url) if "llm" in options else ()
            run("judge", "add", name, *options, *endpoint)
            run("judge", "save", name, kept / file)
            run("judge", "load", name, kept / file, *endpoint, *elsewhere)
            run("judge", "run", name, *elsewhere)
    for question in EXPORTS:
        file = kept / question / "verdicts_of_saved_judges.jsonl"
        run("export", "verdicts", "--out", file, "--question", question, *elsewhere)


def offline_hub(kept, work):
    """The environment in which commands find the frozen encoder, and download nothing."""
    return {
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_CACHE": str(kept / "hub"),
        "HF_ASSETS_CACHE": str(work / "embeddings"),
    }


def _write_json(path, value):
    path.write_text(json.dumps(value, indent=1, sort_keys=True), encoding="utf-8")


if __name__ == "__main__":
    freeze(sys.argv[1])
