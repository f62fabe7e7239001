"""A program written against a release keeps working."""

import json

import jsonschema
import pytest

from exports.data.columns import ExportKind
from exports.data.export import Export, export_data
from tests.release.freeze import EXPORTED_MODEL, KINDS, REPORT
from tests.release.surface import command_surface, estimates, key_paths, read_json, sheet_headers
from tests.support.browser import Server
from tests.support.http import request

# CHANGELOG.md gives the upgrade step for each.
REMOVED_OPTIONS = {"--own-labels"}


def test_every_command_and_flag_is_still_taken(release):
    today = command_surface()
    for command, then in read_json(release / "commands.json").items():
        now = today[command]
        for name, was in then.items():
            if name in REMOVED_OPTIONS:
                continue
            is_now, where = now[name], f"{command} {name}"
            assert (is_now["values"], is_now["variable"]) == (was["values"], was["variable"]), where
            assert is_now["repeats"] >= was["repeats"], where
            assert is_now["required"] <= was["required"], where
            assert not is_now["choices"] or set(is_now["choices"]) >= set(was["choices"]), where
            assert was["choices"] or not is_now["choices"], where
        assert [name for name in now if name not in then and now[name]["required"]] == []


def test_every_key_and_sheet_is_still_written(release, old_demo, cli, tmp_path):
    for ending in ("json", "xlsx"):
        cli(*REPORT, "--out", f"report.{ending}", "--study", "demo")
    then, now = read_json(release / "report.json"), read_json(tmp_path / "report.json")
    assert key_paths(then) - key_paths(now) == set()
    jsonschema.validate(now, read_json(release / "report.schema.json"))
    figures = estimates(now)
    assert {path: figures.get(path) for path in estimates(then)} == pytest.approx(estimates(then))

    sheets = sheet_headers(tmp_path / "report.xlsx")
    for name, headers in read_json(release / "report_sheets.json").items():
        assert set(headers) - set(sheets[name]) == set(), name

    status = json.loads(cli("status", "--json", "--study", "demo").stdout)
    assert status.items() >= read_json(release / "status.json").items()


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_still_holds_every_row_and_value(release, old_demo, tmp_path, kind):
    export_data(old_demo, Export(ExportKind(kind), EXPORTED_MODEL), tmp_path / f"{kind}.jsonl")
    then, now = (
        map(json.loads, (folder / f"{kind}.jsonl").read_text(encoding="utf-8").splitlines())
        for folder in (release, tmp_path)
    )
    for old, new in zip(then, now, strict=True):
        assert {name: new[name] for name in old} == old


def test_the_cards_routes_answer_a_tab_left_open(release, old_demo, tmp_path):
    with Server(tmp_path) as server:
        for route, then in read_json(release / "routes.json").items():
            reply = request(server, "POST", route, then["sent"])
            assert reply.status == 200, reply.text
            assert key_paths(then["reply"]) - key_paths(json.loads(reply.text)) == set(), route
