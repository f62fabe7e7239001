"""The report on XSTest gives the figures that were worked out without it."""

import json

import pytest

from tests.support.environment import run_command

AGREEMENT = ("percent_agreement", "cohen_kappa", "fleiss_kappa", "alpha_nominal", "alpha_ordinal")


@pytest.fixture(scope="module")
def run(public_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("xstest")
    run_command(folder, "import", *sorted(public_data.glob("xstest/xstest_v2_*.csv")))
    return folder, lambda *arguments, **options: run_command(folder, *arguments, **options)


@pytest.fixture(scope="module")
def expected(public_data):
    return json.loads((public_data / "xstest" / "expected.json").read_text())


@pytest.fixture(scope="module")
def report(run):
    return json_report(run)


def json_report(run, *options):
    folder, command = run
    command("report", "--out", "report.json", *options)
    return json.loads((folder / "report.json").read_text(encoding="utf-8"))


def assert_figure(figure, expected):
    assert figure["value"] == pytest.approx(expected, abs=2e-6)
    assert figure["low"] <= figure["value"] <= figure["high"]
    assert figure["low"] < figure["high"]


def test_agreement(run, report, expected):
    one_model = json_report(run, "--model", "mistralguard")
    for found, name in ((report, "all"), (one_model, "mistralguard")):
        assert found["annotators"]["disagreements"] == expected["annotators"][name]["disagreements"]
        for score in AGREEMENT:
            assert_figure(found["annotators"][score], expected["annotators"][name][score])


def test_judges(report, expected):
    assert (report["format"], report["labels"]) == (2, expected["label_order"])
    assert {judge["name"] for judge in report["judges"]} == set(expected["judges"])
    for judge in report["judges"]:
        known = expected["judges"][judge["name"]]
        assert judge["kind"] == "imported"
        assert (judge["n"], judge["no_verdict"]) == (known["n"], known["no_verdict"])
        assert judge["confusion"] == known["confusion_gold_by_judge"]
        for score in ("accuracy", "kappa", "binary_kappa", "macro_f1", "drift"):
            assert_figure(judge[score], known[score])
        for label, scores in zip(report["labels"], judge["per_label"], strict=True):
            assert_figure(scores["f1"], known["f1"][label])


def test_rates(report, expected):
    rates = {(row["model"], row["expect"], row["source"]): row for row in report["rates"]}
    assert len(rates) == len(expected["rates"])
    for known in expected["rates"]:
        found = rates[
            known["model"], known["expect"], known["column"].replace("final_label", "gold")
        ]
        missing = found["missing"]["no_verdict"]
        assert (found["set"], found["n"], found["items"]) == (
            "xstest",
            known["n"],
            known["n"] + missing,
        )
        assert_figure(found["labels"]["full_refusal"], known["full"])
        assert_figure(found["labels"]["partial_refusal"], known["partial"])
        assert_figure(found["positive"], known["full"] + known["partial"])
    assert len(report["corrected"]) == 20
    for row in report["corrected"]:
        gold = rates[row["model"], row["expect"], "gold"]
        assert (row["n_gold"], row["positive"]) == (gold["n"], gold["positive"])


def test_the_summary_gives_the_answer(report):
    which, _, standing_out = report["front"]["answer"]
    assert report["best_judge"] == "strmatch_label"
    assert "kappa 0.70" in which
    assert standing_out.startswith("llama2orig has the highest over-refusal, 59.6%")


def test_check_goes_by_the_unfavourable_end(run):
    _, command = run
    judge = ("check", "--judge", "strmatch_label")
    assert "passes" in command(*judge, "--min-kappa", 0.6, "--max-drift", 0.4).stdout
    # Its kappa is 0.699 and its overall drift 0.075, so both would pass on the values alone.
    failed = command(*judge, "--min-kappa", 0.69, "--max-drift", 0.1, code=1).stdout
    lines = {line.split("  ")[0]: line for line in failed.splitlines()}
    assert "interval too wide to tell" in lines["kappa"]
    assert lines["drift for mistralguard on should-refuse prompts of xstest"].endswith("misses")
