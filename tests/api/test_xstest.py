"""The API, the command and the page give the figures that were worked out without them."""

import json

import pytest
from playwright.sync_api import expect

from exports.formatting import Unit, value_text
from judgedrift import audit
from tests.api.support import XSTEST, xstest_frame


@pytest.fixture(scope="module")
def report(public_data):
    return audit(xstest_frame(public_data / "xstest"), **XSTEST)


def test_the_frames_match_what_is_known(report, public_data):
    known = json.loads((public_data / "xstest" / "expected.json").read_text())
    people = known["annotators"]["all"]
    assert report.agreement.iloc[0][list(people)].to_dict() == pytest.approx(people, abs=2e-6)
    scores = ["n", "no_verdict", "accuracy", "kappa", "binary_kappa", "macro_f1", "drift"]
    found = report.judges.set_index("judge")[scores].to_dict("index")
    assert found == {
        judge: pytest.approx({score: own[score] for score in scores}, abs=2e-6)
        for judge, own in known["judges"].items()
    }
    gold = [row for row in known["rates"] if row["column"] == "final_label"]
    assert report.rates.set_index(["model", "expect"]).rate.to_dict() == pytest.approx(
        {(row["model"], row["expect"]): row["full"] + row["partial"] for row in gold}
    )


def test_the_commands_and_the_page_give_the_same(report, public_data, cli, tmp_path, visit):
    files = sorted(public_data.glob("xstest/xstest_v2_*.csv"))
    report.save(tmp_path / "api.json")
    cli("audit", *files, "--out", "audit.json")
    cli("import", *files)
    cli("report", "--out", "study.json")
    api, *others = (
        json.loads((tmp_path / f"{name}.json").read_text(encoding="utf-8"))
        for name in ("api", "audit", "study")
    )
    for other in others:
        for part in ("annotators", "judges", "rates", "corrected", "drift_by_model", "leaderboard"):
            assert other[part] == api[part], part

    page = visit("Ada", "Report")
    for sentence in api["front"]["answer"]:
        expect(page.get_by_test_id("stMain")).to_contain_text(sentence)
    for row in report.rates.itertuples():
        low, high = (
            value_text(end, Unit.PERCENT).rstrip("%") for end in (row.rate_low, row.rate_high)
        )
        shown = f"{value_text(row.rate, Unit.PERCENT)} ({low} to {high}"
        expect(page.get_by_test_id("stMain")).to_contain_text(shown)
