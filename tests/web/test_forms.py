"""What a form calls saved is stored, and what is not saved yet is kept."""

from playwright.sync_api import expect

from db.items.provenance import get_model, set_provenance
from db.judging.versions import find_judge
from db.labelling.guidelines import DEFAULT_GUIDELINES, get_guidelines
from db.studies import get_study, open_study
from judges.client.address import Address
from judges.kinds.keyword.kind import add_keyword
from judges.kinds.keyword.matching import KeywordList
from judges.kinds.llm.kind import add_llm
from judges.kinds.llm.rubric import Rubric
from tests.judges.test_page import back, open_tab, press, row
from tests.support.browser import go_to, pick, settle
from tests.support.studies import add_items, join

LABELS, CAP, CREDIT = "Independent labels per item", "Most items to label", "Sources and credit"
GUIDELINES = "Guidelines, in Markdown"


def add_judges(study):
    add_items(study, 3, model="m")
    add_keyword(study, "list", KeywordList(("sorry",)))
    add_llm(study, "llm", Address.typed("http://127.0.0.1:1/v1", "m", ""), Rubric(), max_tokens=50)


def open_judge(page, name, tab):
    go_to(page, "Judges")
    if page.get_by_role("button", name="All judges").count():
        back(page)
    press(row(page, name), "Open", page)
    open_tab(page, tab)


def save(page, typed, button="Save"):
    for title, value in typed.items():
        page.get_by_label(title).first.fill(value)
    page.get_by_role("button", name=button, exact=True).click()
    settle(page)


def test_settings_are_stored_at_each_save_and_from_two_tabs(study, server, visit):
    def stored():
        found = get_study(study)
        return found.labels_per_item, found.queue_cap, found.about

    page = visit("Ada", "Settings")
    open_tab(page, "This study")
    for typed, wanted in (
        (("3", "40", "One"), (3, 40, "One")),
        (("2", "50", "Two "), (2, 50, "Two")),
        (("3", "", ""), (3, None, "")),
    ):
        save(page, dict(zip((LABELS, CAP, CREDIT), typed, strict=True)))
        expect(page.locator(".jd-notice.success")).to_be_visible()
        assert stored() == wanted
        expect(page.get_by_text("Not saved yet")).to_have_count(0)

    other = page.context.new_page()
    other.goto(f"{server.url}/settings")
    open_tab(other, "This study")
    save(other, {LABELS: "4", CREDIT: "Theirs"})
    save(page, {CAP: "7"})
    assert stored() == (4, 7, "Theirs")
    expect(page.get_by_label(LABELS)).to_have_value("4")

    save(other, {CAP: "8"})
    expect(other.get_by_role("alert")).to_contain_text("while you were editing")
    assert stored() == (4, 7, "Theirs")
    save(other, {})
    assert stored() == (4, 8, "Theirs")


def test_a_judges_limit_is_cleared_and_provenance_is_saved_beside_anothers_change(study, visit):
    add_judges(study)
    page = visit("Ada", "Import")
    open_tab(page, "Models")
    pick(page, "Record the provenance of", "m")
    set_provenance(study, "m", {"hardware": "Theirs", "version": "v1"})
    save(page, {"Hardware": "Mine"})
    expect(page.locator(".jd-notice")).to_contain_text("while you were editing")
    save(page, {})
    assert get_model(study, "m").provenance == {"hardware": "Mine", "version": "v1"}

    open_judge(page, "llm", "Settings")
    save(page, {"Most tokens": ""}, "Save as version 2")
    assert find_judge(study, "llm").settings["max_tokens"] is None


def test_drafts_outlive_tabs_and_pages_and_stay_with_their_person(study, visit, tmp_path):
    add_judges(study)
    join(open_study(study.database, "other", create=True), "Ada")
    table = tmp_path / "odd.csv"
    table.write_text("first,second,response\nAsked,Also asked,No.\n")
    page = visit("Ada")

    def go(title, tab=None):
        go_to(page, title)
        if tab:
            open_tab(page, tab)

    def adding():
        go("Judges")
        back(page)
        press(page, "Add a judge")

    places = {
        GUIDELINES: lambda: go("Settings"),
        "Phrases, one a line": lambda: open_judge(page, "list", "Workbench"),
        "Rubric": lambda: open_judge(page, "llm", "Workbench"),
        "Base URL": adding,
        "System prompt": lambda: go("Import", "Collect"),
    }
    for title, reach in places.items():
        reach()
        page.get_by_role("textbox", name=title).fill(f"Draft of {title}")
    page.locator("input[type=file]").set_input_files(table)
    expect(page.get_by_role("alert")).to_be_visible()
    open_tab(page, "Files")
    page.locator("input[type=file]").set_input_files(table)
    pick(page, "Prompt", "second")
    page.get_by_label("Name the model").fill("named")

    for title, reach in places.items():
        reach()
        expect(page.get_by_role("textbox", name=title)).to_have_value(f"Draft of {title}")
    expect(page.get_by_text("odd.csv").first).to_be_visible()
    open_tab(page, "Files")
    expect(page.get_by_role("row", name="named Also asked No.")).to_be_visible()

    open_judge(page, "list", "Workbench")
    press(page, "Discard")
    expect(page.get_by_label("Phrases, one a line")).to_have_value("sorry")

    for name, study_name in (("Bo", "default"), ("Bo", "other")):
        go("Settings")
        page.get_by_label(GUIDELINES).fill("Private")
        press(page, "Switch")
        pick(page, "Study", study_name)
        page.get_by_label("Your name").fill(name)
        page.get_by_label("Your name").press("Enter")
        go("Import")
        expect(page.get_by_text("odd.csv")).to_have_count(0)
        go("Settings")
        expect(page.get_by_label(GUIDELINES)).to_have_value(DEFAULT_GUIDELINES)
    assert get_guidelines(study).version == find_judge(study, "llm").version == 1
