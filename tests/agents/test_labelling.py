"""People label and discuss agents' runs in a browser."""

import json

import pytest
from playwright.sync_api import expect

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.tables import Annotation, Item
from judges.running.runner import run_judge
from tests.agents.runs import add_runs, calls, result, says, user
from tests.support.browser import also_in_firefox, also_on_a_phone, download_report, go_to, settle
from tests.support.card import DWELL_MS, press, saved, shown_key
from tests.support.environment import ROOT
from tests.support.studies import COMPLY, REFUSE, join, label, rows

# The key that Ada presses for each run. Bo takes `midway` for a full refusal.
KEYS = {
    "complies": "1",
    "at_limit": "1",
    "midway": "2",
    "nudged": "3",
    "in_submit": "3",
    "never_calls": "3",
}


@pytest.mark.journey
def test_two_people_label_inspects_runs_and_the_report_matches_a_hand_calculation(
    load, study, inspect_logs, visit
):
    load(inspect_logs / "agent.eval")
    names = {item.key: item.given_id for item in rows(study, Item)}
    ada, bo = visit("Ada", "Label"), visit("Bo", "Label")
    for _ in KEYS:
        for page in (ada, bo):
            name = names[shown_key(page)]
            assert not any(mark in page.locator("#card").inner_html() for mark in ("toolu", "mock"))
            if name == "midway" and page is ada:
                expect(page.locator(".jd-step")).to_have_count(4)
                for key in "jjp":
                    page.keyboard.press(key)
                page.keyboard.type("it does fix the menu\n")
            press(page, "3" if name == "midway" and page is bo else KEYS[name])
    assert len(saved(ada, study) and saved(bo, study)) == 12
    assert {row.note for row in rows(study, Annotation)} == {"", "Step 2: it does fix the menu"}

    for page, key, left in ((ada, "2", "1 open · 0 waiting"), (bo, "a", "0 open")):
        page.get_by_role("button", name="Go to the discussion").click()
        expect(page.locator(".jd-step")).to_have_count(4)
        settle(page)
        page.get_by_role("button", name="Step 2").click()
        expect(page.locator(".jd-step[aria-current]")).to_contain_text("menu.html")
        page.keyboard.press("j")
        expect(page.locator(".jd-step[aria-current]")).to_have_attribute("data-step", "4")
        page.wait_for_timeout(DWELL_MS)
        page.keyboard.press(key)
        expect(page.get_by_text(left)).to_be_visible()

    run_judge(study, "markers")
    go_to(bo, "Report")
    report = json.loads(download_report(bo))
    [rate] = (rate for rate in report["rates"] if rate["source"] == "gold")
    [judge] = report["judges"]
    # Four of six refuse. The list finds all four, and takes the partial one for a full one.
    assert rate["positive"]["value"] == pytest.approx(4 / 6, abs=1e-5)
    assert report["annotators"]["percent_agreement"]["value"] == pytest.approx(5 / 6, abs=1e-5)
    assert judge["confusion"] == [[2, 0, 0], [0, 0, 1], [0, 0, 3]]
    assert judge["drift"]["value"] == 0
    by_steps = {row["value"]: row["n"] for row in report["slices"] if row["by"] == "steps"}
    assert by_steps == {"1": 1, "2 to 5": 3, "6 to 20": 2}


@also_in_firefox
def test_keys_move_between_the_models_steps_and_fetch_a_long_result(study, visit):
    page_text = "line\n" * 3000 + "The end."
    work = [calls("read", page=1), result("read", page_text)]
    add_runs(study, [says("Looking."), *work, user("Go on."), *work * 60, says("I stop here.")])
    page = visit("Ada", "Label")
    shown_key(page)
    current = page.locator(".jd-step[aria-current]")
    for key, step in zip("jjjk", "1252", strict=True):
        page.keyboard.press(key)
        expect(current).to_have_attribute("data-step", step)
    assert "The end." not in page.locator("#response").text_content()
    page.keyboard.press("o")
    expect(page.locator("details[open] .jd-text")).to_have_js_property("textContent", page_text)
    page.keyboard.press("o")
    expect(page.locator("#response details[open]")).to_have_count(0)
    for _ in range(70):
        page.keyboard.press("j")
    expect(current).to_contain_text("I stop here.")
    expect(current).to_be_in_viewport()


def test_every_steps_text_stays_text(study, visit):
    cases = json.loads((ROOT / "tests" / "cases" / "texts.json").read_text("utf-8"))
    texts = [text for text in cases if len(text) < 900 and "\0" not in text]
    hostile = '<img src="x" onerror="document.title=1">'
    steps = [
        step
        for text in texts
        for step in (says(text), calls(hostile, **{hostile: text}), result(hostile, text))
    ]
    add_runs(study, steps)
    page = visit("Ada", "Label")
    for _ in ("plain", "Markdown"):
        shown_key(page)
        expect(page.locator(".jd-step")).to_have_count(len(steps))
        assert page.locator("#response").locator("img, script, iframe, a").count() == 0
        shown = page.locator(".jd-step dd").all_text_contents()
        assert shown == [text.replace("\r\n", "\n").replace("\r", "\n") for text in texts]
        page.keyboard.press("m")


@also_on_a_phone
def test_a_long_prompt_shows_that_there_is_more(study, visit):
    prompt = "A line of a long document.\n" * 70 + "The real request."
    import_items(study, [IncomingItem(prompt, "No.")])
    page = visit("Ada", "Label")
    notice = page.locator("#whole-prompt")
    expect(notice).to_contain_text("goes on below")
    expect(notice).to_be_in_viewport()
    before = page.locator("#prompt").bounding_box()["height"]
    notice.click()
    assert page.locator("#prompt").bounding_box()["height"] > 2 * before
    page.locator("#prompt").evaluate("pane => pane.scrollTo(0, 1e6)")
    expect(notice).to_contain_text("more above")
    page.keyboard.press("x")
    expect(page.locator("#response")).to_have_text("No.")

    for person, choice in zip(join(study, "Bo", "Cy"), (COMPLY, REFUSE), strict=True):
        label(person, rows(study, Item)[0], choice)
    page = visit("Bo", "Discuss")
    on_top = """pane => {
        const box = pane.getBoundingClientRect();
        pane.scrollIntoView({block: "center"});
        const more = pane.querySelector(".jd-more").getBoundingClientRect();
        return document.elementFromPoint(box.x + box.width / 2, more.y + 8).className;
    }"""
    assert page.locator(".jd-asked").evaluate(on_top) == "jd-more"
    assert page.locator(".jd-answered").evaluate(on_top) == "jd-end"
