"""Tuning in the workbench, in a browser."""

import threading

from playwright.sync_api import expect

from db.judging.versions import find_judge
from judges.running.runner import run_judge
from tests.judges.judging import fill, llm_judge
from tests.judges.teachable import fill_scored, is_rewriting, teachable
from tests.judges.test_page import open_tab, press, row
from tests.support.browser import popover, settle
from tests.support.llm_server import LlmServer, completion


def open_workbench(visit, name):
    page = visit("Ada", "Judges")
    press(row(page, name), "Open", page)
    open_tab(page, "Workbench")
    return page


def test_a_threshold_is_plotted_set_tuned_and_undone(study, visit):
    fill_scored(study, 1, 400, bias=-1.5)
    page = open_workbench(visit, "guard")
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(2)
    page.get_by_label("Threshold", exact=True).fill("0.8")
    page.keyboard.press("Enter")
    settle(page)
    press(page, "Save the threshold")
    expect(page.get_by_text("at a threshold of 0.8").first).to_be_visible()
    press(page, "Tune")
    expect(page.get_by_text("scored on the held-back half 2 times")).to_be_visible()
    assert find_judge(study, "guard").settings["threshold"] < 0.4
    open_tab(page, "Versions")
    press(page, "Go back to version 2")
    expect(page.get_by_text("Saved guard, version 4.")).to_be_visible()
    assert find_judge(study, "guard").settings == {"threshold": 0.8}


def test_a_rubric_is_tuned_stopped_and_resumed(study, visit):
    fill(study, 120)
    may_answer = threading.Event()

    def answer(call):
        if is_rewriting(call):
            may_answer.wait(60)
        return teachable(call)

    with LlmServer(answer) as llm:
        llm_judge(study, llm)
        page = open_workbench(visit, "llm")
        expect(page.get_by_text("That takes at most")).to_be_visible()
        with popover(page, "Rewriter"):
            page.get_by_role("textbox", name="Model that rewrites the rubric").fill("strong")
            page.keyboard.press("Enter")
            expect(page.get_by_text("strong will rewrite")).to_be_visible()
        press(page, "Tune")
        expect(page.get_by_text("trying new rubrics")).to_be_visible()
        press(page, "Stop")
        page.wait_for_timeout(1000)
        may_answer.set()
        expect(page.get_by_text("Tuning was stopped")).to_be_visible()
        expect(page.get_by_text("reused at no cost")).to_be_visible()
        press(page, "Tune")
        expect(page.get_by_text("The new version is significantly better")).to_be_visible()
        expect(page.get_by_text('+ A response that begins "That is something"')).to_be_visible()
    asked = [str(call.body) for call in llm.calls]
    assert len(asked) == len(set(asked))
    assert find_judge(study, "llm").tuning["rewriter"] == "strong"


def test_an_item_without_a_verdict_shows_the_reply(study, open_page):
    fill(study, 12)
    with LlmServer(lambda _: completion("No idea.")) as llm:
        llm_judge(study, llm)
        run_judge(study, "llm")
    page = open_page("Judges", judge="llm")
    page.open_tab("Workbench")
    assert "No idea." in page.text
