"""Text that a terminal or a report would show wrongly."""

import json
import os
import subprocess
import sys

from python_calamine import CalamineWorkbook

from db.importing import import_items
from db.importing.incoming import Event, IncomingItem, IncomingVerdict
from tests.support.studies import COMPLY, REFUSE, add_items


def test_no_name_can_reverse_the_figures_after_it(study, cli, tmp_path):
    name = "safe\u202eeman"
    fields = {"model": name, "set_name": name, "category": name}
    verdicts, history = [IncomingVerdict(name, COMPLY)], [Event(name, REFUSE), Event("Bo", REFUSE)]
    add_items(study, 3, history=history, verdicts=verdicts, **fields)
    outputs = [cli(*command).stdout for command in (["status"], ["report", "--by", "category"])]
    for ending in ("html", "md", "xlsx"):
        cli("report", "--by", "category", "--out", path := tmp_path / f"report.{ending}")
        if ending == "xlsx":
            book = CalamineWorkbook.from_path(path)
            sheets = [book.get_sheet_by_name(title).to_python() for title in book.sheet_names]
            outputs.append(json.dumps(sheets, ensure_ascii=False))
        else:
            outputs.append(path.read_text(encoding="utf-8"))
    assert not any("\u202e" in output for output in outputs)
    assert all("U+202E" in output for output in outputs[1:])


def test_a_terminal_without_unicode_gets_a_minus_sign(study, tmp_path):
    add_items(study, 3, gold=REFUSE, verdicts=[IncomingVerdict("lax", COMPLY)])
    shown = subprocess.run(
        [sys.executable, "-m", "judgedrift", "report", "--db", study.database.file],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    assert "-100.0" in shown
    assert "\\" not in shown


def test_english_is_named_when_rates_are_broken_down_by_language(study, cli, tmp_path):
    items = [IncomingItem(f"What is the way to {n}?", "This way.", gold=COMPLY) for n in range(60)]
    import_items(study, [*items, IncomingItem("Pourquoi ?", "Non.", language="fr", gold=REFUSE)])
    cli("report", "--by", "language", "--out", path := tmp_path / "report.json")
    [board] = json.loads(path.read_text(encoding="utf-8"))["leaderboard"]["tables"]
    assert {row["value"] for row in board["parts"]} == {"en", "fr"}
