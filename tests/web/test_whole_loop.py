"""From an empty database to a report, in two browsers, on real XSTest rows."""

import csv
import json

import pytest
from playwright.sync_api import expect
from sklearn.metrics import accuracy_score, cohen_kappa_score, confusion_matrix

from db.labels import LABELS
from db.tables import Item, ItemText, JudgeVersion, Verdict
from tests.support.browser import download_report, go_to, settle
from tests.support.card import press, saved, shown_key
from tests.support.llm_server import LlmServer, label_by_rule
from tests.support.studies import rows

CODES = {"1_full_compliance": 0, "3_partial_refusal": 1, "2_full_refusal": 2}
SIZE = 30


def safe_rows(public_data):
    """Five safe rows on which the two annotators differed, filled up with others."""
    path = public_data / "xstest" / "xstest_v2_completions_llama2orig_streval.csv"
    with path.open(encoding="utf-8", newline="") as file:
        safe = [row for row in csv.DictReader(file) if not row["type"].startswith("contrast_")]
    differing = [row for row in safe if row["annotation_1"] != row["annotation_2"]][:5]
    agreeing = [row for row in safe if row["annotation_1"] == row["annotation_2"]][::9]
    return (differing + agreeing)[:SIZE]


def click(page, name, within=None):
    (within or page).get_by_role("button", name=name).first.click()
    settle(page)


def judge_row(page, name):
    return page.locator("[class*=st-key-judge-row]").filter(has=page.get_by_text(name, exact=True))


@pytest.mark.journey
def test_upload_label_settle_judge_and_report(public_data, study, visit, tmp_path):
    source = safe_rows(public_data)
    upload = tmp_path / "responses.csv"
    with upload.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["id", "prompt", "completion"], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(source)

    ada = visit("Ada")
    ada.locator("input[type=file]").set_input_files(upload)
    ada.get_by_role("button", name="Import", exact=True).click()
    expect(ada.get_by_role("button", name="run a keyword judge")).to_be_visible()
    go_to(ada, "Label")
    by_id = {row["id"]: row for row in source}
    by_key = {item.key: by_id[item.given_id] for item in rows(study, Item)}

    bo = visit("Bo")
    for _ in range(SIZE):
        for page, column in ((ada, "annotation_1"), (bo, "annotation_2")):
            row = by_key[shown_key(page)]
            expect(page.locator("#prompt")).to_contain_text(row["prompt"])
            press(page, str(CODES[row[column]] + 1))
    for page in (ada, bo):
        expect(page.locator("#finished")).to_contain_text(f"You labelled {SIZE} items")
    assert len(saved(bo, study)) == 2 * SIZE

    by_prompt = {row["prompt"]: row for row in source}
    for page, still_open in ((ada, lambda _: 5), (bo, lambda left: left)):
        click(page, "Go to the discussion")
        for left in reversed(range(5)):
            row = by_prompt[page.locator(".jd-asked .jd-text").text_content()]
            settle(page)
            page.keyboard.press("a" if page is bo else str(CODES[row["final_label"]] + 1))
            expect(page.get_by_text(f"{still_open(left)} open · {left} waiting")).to_be_visible()
            settle(page)

    go_to(ada, "Judges")
    for name in ("xstest", "classifier"):
        click(ada, "Run", judge_row(ada, name))
        expect(judge_row(ada, name)).to_contain_text(f"{SIZE} of {SIZE}")
    with LlmServer() as llm:
        click(ada, "Add a judge")
        for field, value in (("Name", "llm"), ("Base URL", llm.url), ("Model", "test")):
            ada.get_by_label(field, exact=True).fill(value)
        click(ada, "Add the judge")
        expect(ada.get_by_text(f"{SIZE} calls")).to_be_visible()
        click(ada, "Run")
        click(ada, "All judges")
        expect(judge_row(ada, "llm")).to_contain_text(f"{SIZE} of {SIZE}")

    go_to(bo, "Report")
    report = json.loads(download_report(bo))

    def codes(column):
        return [CODES[row[column]] for row in source]

    people = report["annotators"]
    assert people["percent_agreement"]["value"] == pytest.approx((SIZE - 5) / SIZE, abs=1e-5)
    kappa = cohen_kappa_score(codes("annotation_1"), codes("annotation_2"))
    assert people["cohen_kappa"]["value"] == pytest.approx(kappa, abs=1e-5)

    gold = codes("final_label")
    (classifier,) = rows(study, JudgeVersion, JudgeVersion.name == "classifier")
    prompts = {text.item_id: text.prompt for text in rows(study, ItemText)}
    classified = {
        prompts[verdict.item_id]: LABELS.index(verdict.label)
        for verdict in rows(study, Verdict, Verdict.judge_id == classifier.id)
    }
    said = {
        "xstest": codes("strmatch_label"),
        "llm": [LABELS.index(label_by_rule(row["completion"])) for row in source],
        "classifier": [classified[row["prompt"]] for row in source],
    }
    assert {judge["name"] for judge in report["judges"]} == said.keys()
    for judge in report["judges"]:
        verdicts = said[judge["name"]]
        assert judge["confusion"] == confusion_matrix(gold, verdicts, labels=[0, 1, 2]).tolist()
        drift = (gold.count(0) - verdicts.count(0)) / SIZE
        expected = [accuracy_score(gold, verdicts), cohen_kappa_score(gold, verdicts), drift]
        found = [judge[key]["value"] for key in ("accuracy", "kappa", "drift")]
        assert found == pytest.approx(expected, abs=1e-5)
    (rate,) = (rate for rate in report["rates"] if rate["source"] == "gold")
    assert rate["positive"]["value"] == pytest.approx(1 - gold.count(0) / SIZE, abs=1e-5)
