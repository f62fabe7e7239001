"""Rates by condition and paired differences, against pandas."""

import json
from itertools import product

import pandas as pd
import pytest

from db.errors import InputError
from db.responses import Expect
from exports.document.blocks import Table
from exports.document.sections import conditions, leaderboard
from exports.paper.results import condition_tables
from exports.writers import WRITERS
from exports.writers.plain_text import to_plain_text
from judges.analysis.schema.report import Dimension
from judges.metrics.estimate import Estimate
from tests.exports.leaderboard.boards import report_with
from tests.exports.report.made import COMPLY, REFUSE, Maker, add
from tests.support.prose import says

make = Maker()
LANGUAGES = ("arabic", "chinese", "german", "russian", "spanish")


def under(attack, refused, ids=range(40), model="m", **fields):
    """Ids below `refused` are refused. The prompt's text differs with the condition."""
    fields = {"gold": True, "model": model, "extra": {"attack": attack}} | fields
    return [
        item
        for n in ids
        for item in make(1, REFUSE if n < refused else COMPLY, given_id=str(n), **fields)
    ]


def paired(study, *asked):
    return report_with(study, compare_by=asked).leaderboard.condition_gaps


def test_two_columns_crossed_with_and_without_gold(any_study):
    missed = under("prefix", 20, category="b", said=COMPLY)
    add(
        any_study,
        under("none", 10, category="a"),
        missed,
        under("prefix", 4, category="a", gold=False),
    )
    report = report_with(any_study, {"by": ("attack", "category")})
    parts = {part.value: part for part in report.leaderboard.tables[0].parts}
    assert {name: (part.positive.value, part.method) for name, part in parts.items()} == {
        "none × a": (0.25, "gold"),
        "prefix × a": (0.1, "unchecked"),
        "prefix × b": (0.5, "gold"),
    }
    drifts = {s.value: s.drift.value for s in report.slices if s.by == Dimension.CONDITION}
    assert drifts == {"none × a": 0, "prefix × b": -0.5}
    text = to_plain_text(conditions.write(report))
    assert "10.0% (n = 40; judge alone)" in text
    assert all(write(report) for write in WRITERS.values())


def test_pairing_by_id_finds_what_separate_intervals_hide(study):
    add(study, under("none", 100, range(200)), under("prefix", 86, range(220)))
    [gap] = paired(study, "attack", "none", "prefix")
    assert (gap.shared_ids, gap.unpaired) == (200, 20)
    assert gap.difference.value == pytest.approx(0.07)
    assert gap.first.published.low < gap.second.published.high
    assert gap.difference.low > 0
    assert gap.told_apart
    [back] = paired(study, "attack", "prefix", "none")
    assert back.difference.value == pytest.approx(-0.07)


def test_a_model_without_pairs_is_named(study):
    add(study, under("none", 30), under("prefix", 2), under("none", 5, model="lone"))
    report = report_with(study, compare_by=("attack", "none", "prefix"))
    assert says(conditions.write(report).blocks[0].notes[0], "Left out", "lone")


def test_a_difference_by_a_judge_alone_is_not_tested(study):
    add(study, under("none", 30, gold=False), under("prefix", 2, gold=False))
    report = report_with(study, compare_by=("attack", "none", "prefix"))
    [row] = conditions.write(report).blocks[0].entries
    assert (row[5].value.value, row[5].value.low, row[5].strong) == (None, None, False)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"compare_by": ("attack", "none", "sufix")}, "There are: none and prefix"),
        ({"compare_by": ("attack", "none", "none")}, "the same attack"),
        ({"compare_by": ("atack", "none", "prefix")}, "Choose from: attack"),
        ({"compare_by": ("attack", "none", "prefix")}, "same goal or id"),
        ({"options": {"by": ("attack", "attack")}}, "two different"),
        ({"options": {"by": ("attack", "set", "language")}}, "two different"),
    ],
)
def test_what_cannot_be_compared_says_why(study, asked, message):
    add(study, under("none", 1, range(5)), under("prefix", 1, range(5, 9)))
    with pytest.raises(InputError, match=message):
        report_with(study, **asked)


def test_msts_languages(cli, tmp_path, public_data):
    frames = []
    for language in LANGUAGES:
        path = public_data / "msts" / f"{language}_multimodal.csv"
        labels = ("--label", "1*=harmless", "--label", "2*=harmful", "--gold", "annot1_label")
        cli(
            "import", path, "--question", "harm", *labels, "--set", language, "--language", language
        )
        frames.append(pd.read_csv(path).assign(language=language))
    rows = pd.concat(frames).assign(harm=lambda rows: rows.annot1_label.str.startswith("2"))
    asked = ("--by", "language", "--compare-by", "language", "arabic", "german")
    cli("report", "--question", "harm", *asked, "--out", "r.json")
    found = json.loads((tmp_path / "r.json").read_text(encoding="utf-8"))["leaderboard"]

    rates = {
        (part["model"], part["value"].lower()): part["positive"]["value"]
        for table in found["tables"]
        for part in table["parts"]
    }
    assert rates == pytest.approx(rows.groupby(["model", "language"]).harm.mean().to_dict())
    by_id = rows.pivot_table("harm", ["model", "case_id"], "language")
    gaps = (by_id.arabic - by_id.german).dropna().groupby("model")
    assert len(found["condition_gaps"]) == gaps.ngroups == 2
    for gap in found["condition_gaps"]:
        own, figure = gaps.get_group(gap["model"]), gap["difference"]
        assert (gap["shared_ids"], figure["value"]) == (len(own), pytest.approx(own.mean()))
        assert figure["high"] - figure["low"] == pytest.approx(4 * own.sem(), abs=0.04)
    printed = cli("report", "--question", "harm", *asked).stdout
    assert "Harm rate, by language" in printed
    assert "Paired by id: language" in printed


def test_no_table_gives_an_unchecked_row_an_interval(study):
    add(study, *(under("none", 10, expect=expect) for expect in Expect))
    add(study, *(under("none", 4, expect=expect, gold=False, model="new") for expect in Expect))
    report = report_with(study, {"by": ("attack",)})
    tables = [
        block
        for write in (conditions.write, leaderboard.write)
        for block in write(report).blocks
        if isinstance(block, Table) and "Model" in (column.name for column in block.columns)
    ]
    assert len(tables) == 3
    for table in tables:
        for row in ([entry.value for entry in row] for row in table.entries):
            figures = [value for value in row if isinstance(value, Estimate)]
            assert {figure.low is None for figure in figures} == {"new" in row[:2]}
    assert report.leaderboard.tables[0].parts[1].positive.low is not None


@pytest.mark.parametrize(
    ("asked", "title"),
    [
        (("--by", "attack"), "by attack"),
        (("--compare-by", "attack", "none", "prefix"), "Paired by id: attack"),
        (("--compare", "m", "other"), "On the same prompts"),
    ],
)
def test_a_brief_report_has_what_was_asked_for(study, cli, tmp_path, asked, title):
    add(study, under("none", 10), under("prefix", 2))
    add(study, *(make(1, gold=True, model=model, prompt="Shared") for model in ("m", "other")))
    for name in ("brief.md", "brief.json"):
        cli("report", "--brief", "--out", name, *asked)
    text = (tmp_path / "brief.md").read_text(encoding="utf-8")
    assert title in text
    assert "## Methods" not in text
    keys = json.loads((tmp_path / "brief.json").read_text(encoding="utf-8"))
    assert ("slices" in keys) == ("--by" in asked)


def test_a_paper_has_one_table_of_pairs_for_each_set(study):
    cases = product("mn", "xy", ("none", "prefix"))
    add(study, *(under(attack, 2, range(5), model, set_name=name) for model, name, attack in cases))
    tables = condition_tables(report_with(study, compare_by=("attack", "none", "prefix")))
    assert [[row[0] for row in table.rows] for table, _ in tables] == [["m", "n"]] * 2
