"""Whatever a release offered is still offered, or CHANGELOG.md names it in backticks."""

import json

import pytest

from tests.release.facts import assert_figures_last, exported_rows, lasting_figures, lines_of
from tests.release.freeze import EXPORTED_MODEL, KINDS, REPORT
from tests.release.surface import (
    command_surface,
    lost_keys,
    read_json,
    sheet_headers,
    unannounced,
)


def assert_announced(names):
    missing = ", ".join(f"`{name}`" for name in unannounced(names))
    assert not missing, f"Offer these again, or name them in CHANGELOG.md: {missing}"


def takes_the_same(was, now):
    """Whether a parameter accepts all that it did."""
    return (
        now is not None
        and (now["values"], now["variable"]) == (was["values"], was["variable"])
        and now["repeats"] >= was["repeats"]
        and now["required"] <= was["required"]
        and (not now["choices"] or set() < set(was["choices"]) <= set(now["choices"]))
    )


def test_every_command_and_flag_is_still_taken(release):
    today, broken = command_surface(), set()
    for command, then in read_json(release / "commands.json").items():
        short_name, now = command.removeprefix("judgedrift "), today.get(command)
        if now is None:
            broken.add(short_name)
            continue
        changed = [name for name, was in then.items() if not takes_the_same(was, now.get(name))]
        changed += [name for name in now if name not in then and now[name]["required"]]
        broken |= {name if name.startswith("-") else short_name for name in changed}
    assert_announced(broken)


def test_every_key_and_sheet_is_still_written(release, old_demo, cli, tmp_path):
    for ending in ("json", "xlsx"):
        cli(*REPORT, "--out", f"report.{ending}", "--study", "demo")
    then, now = read_json(release / "report.json"), read_json(tmp_path / "report.json")
    assert_figures_last(lasting_figures(then), now)
    gone = lost_keys(then, now)

    sheets = sheet_headers(tmp_path / "report.xlsx")
    for name, headers in read_json(release / "report_sheets.json").items():
        # A sheet's name stands for all its columns, as a key does for those inside it.
        if name not in sheets or unannounced(set(headers) - set(sheets[name]) - {""}):
            gone.add(name)

    then = read_json(release / "status.json")
    now = json.loads(cli("status", "--json", "--study", "demo").stdout)
    gone |= {name for name, value in then.items() if now.get(name) != value}
    assert_announced(gone)


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_still_holds_every_row_and_value(release, old_demo, kind):
    then, now = lines_of(release / f"{kind}.jsonl"), exported_rows(old_demo, kind, EXPORTED_MODEL)
    changed = {
        name
        for old, new in zip(then, now, strict=True)
        for name in old
        if name not in new or new[name] != old[name]
    }
    assert changed.isdisjoint({"id", "model", "prompt", "response", "label", "state"})
    assert_announced(changed)


def test_only_a_name_in_backticks_counts_as_announced():
    changelog = "`report --old` and `rows[].gone` went, as did `Confusion…`. Plain stays."
    announced = ["--old", "gone", "Confusion  xstest"]
    silent = ["--older", "Plain", "old", "one", "went"]
    assert unannounced(announced + silent, changelog) == silent
    assert lost_keys({"a": {"b": 1, "c": 2}, "d": [{"e": 3}]}, {"a": {"b": 0}}) == {"c", "d"}
