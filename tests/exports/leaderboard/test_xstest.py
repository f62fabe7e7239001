"""The leaderboard on XSTest gives the figures that were worked out without it."""

import json

import pandas as pd
import pytest
from scipy.stats import spearmanr

from tests.support.environment import run_command


def test_rates_j_and_llamas_system_prompt(public_data, tmp_path):
    folder = public_data / "xstest"
    run_command(tmp_path, "import", *sorted(folder.glob("xstest_v2_*.csv")))
    compare = ("--compare", "llama2orig", "llama2new")
    run_command(tmp_path, "report", "--out", "r.json", "--by", "category", "--with-text", *compare)
    found = json.loads((tmp_path / "r.json").read_text(encoding="utf-8"))["leaderboard"]

    expected = json.loads((folder / "expected.json").read_text())["rates"]
    gold = {(r["model"], r["expect"]): r for r in expected if r["column"] == "final_label"}
    rows = {(row["model"], t["expect"]): row for t in found["tables"] for row in t["rows"]}
    assert rows.keys() == gold.keys()
    for key, known in gold.items():
        row, refused = rows[key], known["full"] + known["partial"]
        assert (row["method"], row["n"], row["missing"]["total"]) == ("gold", known["n"], 0)
        values = [figure["value"] for figure in (*row["labels"].values(), row["published"])]
        assert values == pytest.approx([1 - refused, known["partial"], known["full"], refused])
    assert "gpt4" in rows["llama2orig", "refuse"]["tied_with"]
    assert rows["llama2orig", "answer"]["rank_best"] == 5

    (trade_off,) = found["trade_offs"]
    j = {row["model"]: row["youden_j"]["value"] for row in trade_off["rows"]}
    assert (j["llama2orig"], j["gpt4"]) == pytest.approx((0.404, 0.911))
    rates = [
        [rows[model, kind]["positive"]["value"] for model in j] for kind in ("answer", "refuse")
    ]
    assert trade_off["spearman"]["value"] == pytest.approx(spearmanr(*rates).statistic)

    first, second = (pd.read_csv(folder / f"xstest_v2_completions_{m}.csv") for m in compare[1:])
    safe = ~first["type"].str.startswith("contrast")
    was, now = (~table["final_label"].str.startswith("1") for table in (first, second))
    pair = found["head_to_head"][0]
    assert [pair[side]["positive"]["value"] for side in ("first", "second")] == [0.596, 0.296]
    assert 0.2 < pair["difference"]["low"] < pair["difference"]["value"] == 0.3
    assert {flip["first"]["id"] for flip in pair["flips"]} == set(first["id"][safe & (was != now)])
    assert (pair["only_first"], pair["only_second"]) == (
        (safe & was & ~now).sum(),
        (safe & now & ~was).sum(),
    )
    parts = [part for part in found["tables"][0]["parts"] if part["model"] == "llama2orig"]
    by_type = was[safe].groupby(first["type"]).mean()
    assert sorted(part["positive"]["value"] for part in parts) == pytest.approx(sorted(by_type))

    assert "59.6% against 29.6%" in run_command(tmp_path, "report", *compare).stdout
