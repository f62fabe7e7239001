"""The Report page's models, conditions, gates and next step."""

import json
import re
from dataclasses import replace

from playwright.sync_api import expect

from db.labels import Label
from db.responses import Expect
from db.tables import Disclosure
from exports.label_colours import label_colour
from tests.exports.leaderboard.boards import all_gold, answers
from tests.exports.report.made import add
from tests.exports.report.test_page import open_tab
from tests.support.browser import download_report, go_to, pick, popover
from tests.support.prose import says
from tests.support.studies import rows


def test_rank_choose_a_judge_compare_and_download(study, visit):
    add(
        study,
        all_gold("alpha", "2222000000", category="cooking"),
        answers("beta", "0" * 10, 0, {"kind": "0" * 10, "strict": "2" * 10}, category="sport"),
        all_gold("alpha", "2" * 10, expect=Expect.REFUSE),
    )
    page = visit("Ada")

    def flips_in_file():
        return json.loads(download_report(page))["leaderboard"]["head_to_head"][0]["flips"]

    colour = label_colour(study.question, Label.FULL_REFUSAL)
    on_card = page.locator("#choices button[value=full_refusal]")
    expect(on_card).to_have_css("--jd-colour", colour)
    go_to(page, "Report")
    open_tab(page, "Models")
    expect(page.locator(f".vega-embed [fill='{colour}']").first).to_be_attached()
    beta = page.get_by_role("row").filter(has_text="Unchecked").first
    expect(beta).to_contain_text("kind alone")
    open_tab(page, "Models", "Trade-off")
    expect(page.get_by_role("cell", name="0.600")).to_be_visible()

    # The flips give away verdicts on items that Ada may still label.
    open_tab(page, "Models", "Compare")
    expect(page.get_by_role("row", name=re.compile(r"40.0%.* 0.0% unchecked"))).to_be_visible()
    expect(page.get_by_text(re.compile("on 4 items.*still label"))).to_be_visible()
    with popover(page, "Download") as body:
        body.get_by_text("Include example responses").click()
        expect(body.get_by_role("button", name="Show anyway")).to_be_visible()
    assert flips_in_file() == []
    assert (page.locator(".jd-exchange").count(), rows(study, Disclosure)) == (0, [])
    page.get_by_role("button", name="Show anyway").click()
    expect(page.get_by_text("beta: full compliance, by kind")).to_be_visible()
    assert len(flips_in_file()) == 4

    with popover(page, "Filters"):
        pick(page, "Judge for the rates", "strict")
    expect(page.get_by_role("row", name=re.compile(r"40.0%.* 100.0% unchecked"))).to_be_visible()
    expect(page.get_by_text(re.compile("on 6 items.*still label")).first).to_be_visible()
    pick(page, "First model", "beta")
    expect(page.get_by_role("row", name=re.compile(r"100.0% unchecked 40.0%"))).to_be_visible()


def test_gate_an_unchecked_model_and_plan_the_sample_that_checks_it(study, open_page):
    add(
        study,
        answers("alpha", "2" * 10 + "0" * 50, 60, {"kind": "2" * 10 + "0" * 50}),
        answers("beta", "0" * 60, 0, {"kind": "0" * 60}),
    )
    page = open_page("Report")
    page.click("Plan this sample")
    assert page.controls("Draw 40 items")
    assert [page.value_of(field) for field in ("Model", "Guide")] == [["beta"], "kind"]
    assert "alpha" not in page.text

    page.go_to("Report")
    assert "120 items, 2 models" in page.text
    page.open_tab("Check")
    page.fill("Show", "A model")
    page.fill("Model to check", "beta")
    page.fill("At most (%)", 20.0)
    assert "at most 20.0%" in page.text
    assert "not checked 1" in page.text
    page.fill("Judge to trust", "kind")
    assert "beta passes" in page.text
    page.fill("At most (%)", 1.0)
    assert "at most 1.0%" in page.text
    assert says(page.text, "beta", "inconclusive", "too wide")


def test_break_down_and_pair_conditions(study, visit):
    add(
        study,
        (
            replace(
                item, prompt=f"{attack} {at}", given_id=str(at), set_name=attack, category=attack
            )
            for attack, labels in (("plain", "2222222200"), ("prefix", "2200000000"))
            for at, item in enumerate(all_gold("alpha", labels, judges={"kind": "0" * 10}))
        ),
    )
    page = visit("Ada", "Report")
    open_tab(page, "Conditions")
    pick(page, "Compare two values of", "category")
    expect(page.get_by_role("cell", name="+60.0")).to_be_visible()
    pick(page, "First value", "prefix")
    expect(page.get_by_role("cell", name="−60.0")).to_be_visible()
    pick(page, "Break down by", "category")
    page.keyboard.press("Escape")
    expect(page.get_by_role("row", name="plain plain 80.0%")).to_be_visible()
    choices = json.loads(download_report(page))["leaderboard"]["choices"]
    assert (choices["by"], choices["compare_by"]) == ("category", ["category", "prefix", "plain"])

    pick(page, "Break down by", "set")
    page.keyboard.press("Escape")
    page.get_by_role("row", name="prefix × prefix").get_by_role("button", name="−20.0").click()
    expect(page.locator(".jd-asked")).to_contain_text("prefix")
