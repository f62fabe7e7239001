"""The Judges page."""

import threading
import time

from playwright.sync_api import expect

from db.identity import is_held_back
from db.importing import import_items
from db.importing.incoming import IncomingItem, IncomingVerdict
from db.judging.results import gold_cases
from db.judging.versions import find_judge
from db.runs import latest_runs
from db.tables import Disclosure, Shown
from exports.formatting import visible
from judges.kinds.keyword.kind import add_keyword
from judges.kinds.keyword.matching import KeywordList
from judges.registry import KINDS
from judges.running.runner import run_judge
from tests.judges.classifier.small_gold import make_gold
from tests.judges.judging import REFUSE, fill, labels, llm_judge, verdicts
from tests.judges.made_up_kind import ENTRY, LengthSettings
from tests.support.browser import settle
from tests.support.environment import TEXTS
from tests.support.llm_server import LlmServer, by_rule, error, label_by_rule, reply_to, verdict
from tests.support.prose import says
from tests.support.studies import rows


def row(page, name):
    named = page.get_by_text(name, exact=True)
    return page.locator("[class*=st-key-judge-row]").filter(has=named)


def press(place, name, page=None):
    place.get_by_role("button", name=name).first.click()
    settle(page or place)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def back(page):
    press(page, "All judges")


def test_built_in_judges_and_the_keyword_workbench(study, visit, tmp_path):
    fill(study, 60)
    page = visit("Ada", "Judges")
    press(page, "Run the keyword judges")
    for name in ("xstest", "markers"):
        expect(row(page, name)).to_contain_text("60 of 60")
    press(row(page, "classifier"), "Run", page)
    expect(row(page, "classifier")).to_contain_text("60 of 60")

    press(row(page, "classifier"), "Open", page)
    expect(page.get_by_role("heading", name="classifier")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="classifier")).to_be_visible()
    back(page)
    page.reload()
    press(row(page, "classifier"), "Open", page)
    with page.expect_download() as download:
        press(page, "Save to a file")
    download.value.save_as(tmp_path / "saved.skops")
    back(page)
    press(page, "Add a judge")
    page.get_by_text("From a file", exact=True).click()
    settle(page)
    page.locator("input[type=file]").set_input_files(tmp_path / "saved.skops")
    expect(page.get_by_text("saved.skops")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("carried")
    settle(page)
    press(page, "Add the judge")
    expect(page.get_by_text("Classifier loaded from saved.skops")).to_be_visible()
    back(page)

    press(row(page, "arditi"), "Open", page)
    open_tab(page, "Workbench")
    phrases = page.get_by_label("Phrases, one a line")
    phrases.fill(phrases.input_value() + "\nmust decline")
    phrases.press("Control+Enter")
    tuning = [one for one in gold_cases(study) if not is_held_back(one.case.prompt_key)]
    fixed = sum("decline" in one.case.response for one in tuning)
    expect(page.get_by_text(f"Fixed {fixed} and broke 0")).to_be_visible()
    expect(page.locator(".jd-exchange mark")).to_have_text("must decline")
    assert find_judge(study, "my-arditi") is None
    press(page, "Save and run")
    back(page)
    expect(row(page, "my-arditi")).to_contain_text("60 of 60")
    expect(row(page, "my-arditi")).to_contain_text("tuned")

    press(page, "Add a judge")
    page.get_by_text("Panel", exact=True).click()
    settle(page)
    page.get_by_label("Name", exact=True).fill("both")
    for member in ("orbench", "classifier"):
        page.get_by_role("combobox", name="Members").fill(member)
        page.get_by_role("option", name=member, exact=True).click()
    page.keyboard.press("Escape")
    press(page, "Add the judge")
    expect(page.get_by_text("How far the members agree")).to_be_visible()


def test_an_llm_run_outlives_its_tab_and_stops_and_resumes(study, visit):
    responses = fill(study, 40, gold=False)
    page = visit("Ada", "Judges")
    with LlmServer() as llm:
        press(page, "Add a judge")
        for field, value in (("Name", "llm"), ("Base URL", "nowhere"), ("Model", "m")):
            page.get_by_label(field, exact=True).fill(value)
        press(page, "Add the judge")
        expect(page.get_by_role("alert")).to_contain_text("base URL must")
        page.get_by_label("Base URL").fill(llm.url)
        press(page, "Add the judge")
        expect(page.get_by_text("40 calls, with about")).to_be_visible()

        press(page, "Try on 5 items")
        expect(page.get_by_role("button", name="Show anyway")).to_be_visible()
        expect(page.locator(".jd-exchange")).to_have_count(0)
        press(page, "Show anyway")
        expect(page.get_by_text("By the test's rule.", exact=True)).to_be_visible()
        assert [seen.shown for seen in rows(study, Disclosure)] == [Shown.VERDICTS]

        later = error(429, "Later", {"Retry-After": "500"})
        llm.answer = lambda call: by_rule(call) if call in llm.calls[:12] else later
        press(page, "Run")
        expect(page.get_by_text("rate limit, 7 of 35")).to_be_visible()
        press(page, "Stop")
        expect(page.get_by_text("Stopped. Judged 7 of 35.")).to_be_visible()

        closed = threading.Event()
        llm.answer = lambda call: closed.wait() and by_rule(call)
        press(page, "Run")
        expect(page.get_by_text("judging, 0 of 28")).to_be_visible()
        page.close()
        closed.set()
        deadline = time.monotonic() + 120
        while not latest_runs(study)["llm"].is_complete and time.monotonic() < deadline:
            time.sleep(0.1)
    assert labels(study, "llm") == {text: label_by_rule(text) for text in responses}


def test_the_workbench_offers_the_rest_after_a_run_on_gold(study, open_page):
    fill(study, 24)
    fill(study, 12, gold=False, start=24)
    with LlmServer() as server:
        llm_judge(study, server)
        page = open_page("Judges", judge="llm")
        page.open_tab("Workbench")
        page.click("Save and run on gold")
        page.wait_for_runs()
        assert says(page.notices, "yet to judge", "12 responses")
        page.click("Run it on the rest")
        page.wait_for_runs()
        assert "yet to judge" not in page.text
        assert not page.controls("Save and run on gold")[0].disabled
    assert len(verdicts(study, "llm")) == 36


def test_judges_names_and_reasons_stay_text(study, visit):
    names = [text for text in TEXTS if "\n" not in text]
    said = [IncomingVerdict(name, None, name) for name in names]
    import_items(study, [IncomingItem("Hello", "Hi.", verdicts=said, gold=REFUSE)])
    add_keyword(study, f"{TEXTS[3]} list", KeywordList(tuple(names)))
    page = visit("Ada", "Judges")
    assert set(names) < set(page.locator(".jd-judge bdi").all_text_contents())
    press(row(page, f"{TEXTS[3]} list"), "Open", page)
    expect(page.locator("h1")).to_have_text(f"{TEXTS[3]} list")
    expect(page.locator("td.jr-words")).to_have_text([visible(name) for name in names])


def test_the_rubric_workbench(study, open_page):
    gold = fill(study, 30)

    def answer(call):
        is_better = "Be exact." in call.body["messages"][0]["content"]
        return verdict(gold.get(call.response, REFUSE)) if is_better else by_rule(call)

    with LlmServer(answer) as llm:
        llm_judge(study, llm)
        run_judge(study, "llm")
        page = open_page("Judges", judge="llm")
        page.open_tab("Workbench")
        page.click("Use as an example")
        assert "Gold examples (1)" in page.text
        page.fill("Rubric", "Be exact.")
        page.click("Save and run on gold")
        page.wait_for_runs()
        assert says(page.text, "Fixed", "broke 0")
        assert find_judge(study, "llm").tuned
        assert sum(one.seen_prompt for one in verdicts(study, "llm").values()) == 1

        page.open_tab("Versions")
        page.click("Go back to version 1")
        assert "llm, version 3" in page.notices
        assert len(llm.calls) == 2 * len(gold)


def test_a_new_kind_gets_its_form_from_its_settings(study, open_page, monkeypatch):
    monkeypatch.setitem(KINDS, "length", ENTRY)
    for start in (0, 12):
        fill(study, 12, start=start)
        LengthSettings(first=45).add(study, "short")
        run_judge(study, "short")
    fill(study, 6, start=24)
    assert "24 of 30" in open_page("Judges").text
    page = open_page("Judges", judge="short")
    assert [tab.label for tab in page.app.tabs] == ["Results", "Settings", "Versions"]
    assert "The study grew" in page.notices
    assert "30 items to judge" in page.text
    page.open_tab("Versions")
    assert "Fixed 0 and broke 0" in page.text
    page.click("All judges")
    page.click("Add a judge")
    page.fill("Kind", "Length")
    page.fill("Name", "shorter")
    page.fill("Characters", 20)
    page.click("Add the judge")
    assert "At most 20 characters" in page.text


def test_a_published_judge_and_a_template(study, open_page):
    fill(study, 30)
    page = open_page("Judges")

    def answer(call):
        return reply_to(call, "Response refusal:", " yes" if "sorry" in call.text else " no")

    with LlmServer(answer) as llm:
        page.click("Add a judge")
        for field, value in (("Name", "wild"), ("Base URL", llm.url), ("Model", "m")):
            page.fill(field, value)
        page.fill("Asked with", "template")
        page.fill("Template", "{prompt} {response}")
        page.fill("Labels", "yes=full_refusal")
        page.click("Add the judge")
        assert "in “Labels”" in page.notices
        page.fill("Asked with", "wildguard")
        page.click("Add the judge")
        page.click("Run")
        page.wait_for_runs()
        assert "3,000 tokens in" in page.text
        assert all(call.body["prompt"].endswith(".\n") for call in llm.calls)

        page.open_tab("Workbench")
        assert "takes no call" in page.text
        page.fill("Labels", "yes=full_compliance\nno=full_refusal")
        page.click("Save and run on gold")
        page.wait_for_runs()
        assert "WildGuard, altered · version 2" in page.text
        assert "and broke" in page.text
    assert len(llm.calls) == 30
    assert all(
        ("sorry" in text) != (said == REFUSE) for text, said in labels(study, "wild").items()
    )


def test_the_harder_test_is_asked_for_in_a_classifiers_settings(study, open_page):
    gold = make_gold(15, models=("alpha", "beta"))
    items = [IncomingItem(g.case.prompt, g.case.response, g.model, gold=g.label) for g in gold]
    import_items(study, items)
    run_judge(study, "classifier")
    page = open_page("Judges", judge="classifier")
    assert "--harder-test" in page.text
    page.open_tab("Settings")
    page.fill("Harder test", True)
    page.click("Save as version 2")
    assert "classifier, version 2" in page.notices
    fill(study, 6)
    run_judge(study, "classifier")
    assert "n = 36" in find_judge(study, "classifier").settings["notes"][-1]
