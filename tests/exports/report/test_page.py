"""The Report page."""

import json

from playwright.sync_api import expect

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.tables import Verdict
from judges.running.runner import run_judge
from tests.exports.report.made import COMPLY, PARTIAL, REFUSE, Maker, add
from tests.support.browser import download_report, go_to, pick, popover, settle
from tests.support.environment import TEXTS
from tests.support.studies import rows

STALE = "The study has changed since these figures"


def open_tab(page, name, part=None):
    page.get_by_role("tab", name=name).click()
    settle(page)
    if part:
        page.locator(".st-key-report-parts").get_by_text(part, exact=True).click()
        settle(page)


def test_read_filter_follow_a_figure_and_download(study, visit):
    make, odd_name = Maker(), TEXTS[3]
    missed = make(3, PARTIAL, COMPLY, gold=True, model="alpha")
    add(
        study,
        missed,
        make(7, REFUSE, gold=True, model="alpha"),
        make(10, gold=True, model=odd_name),
    )
    page = visit("Ada", "Report")
    expect(page.get_by_text("20 items, 2 models")).to_be_visible()
    expect(page.get_by_role("cell", name=odd_name, exact=True).first).to_be_in_viewport()
    expect(page.locator(".vega-embed").first).to_be_visible()

    expect(page.get_by_role("button", name="Get the paper's files")).to_be_visible()

    # Others' work waits until it is asked for, and the page says so. A file does not wait.
    add(study, make(10, gold=True, model="alpha"))
    expect(page.get_by_text(STALE)).to_be_visible()
    open_tab(page, "Judges")
    expect(page.get_by_role("cell", name="−15.0")).to_be_visible()
    assert json.loads(download_report(page))["counts"]["items"] == 30
    page.get_by_role("button", name="Refresh").click()
    expect(page.get_by_role("cell", name="−10.0")).to_be_visible()
    expect(page.get_by_text(STALE)).to_have_count(0)

    # Coming back from another page is asking.
    go_to(page, "Export")
    add(study, make(300, model="alpha"))
    go_to(page, "Report")
    expect(page.get_by_text("330 items, 2 models")).to_be_visible()
    open_tab(page, "Check")
    expect(page.get_by_text("too wide to tell on")).to_be_visible()

    open_tab(page, "Judges")
    with popover(page, "Filters"):
        pick(page, "Model", "alpha")
    expect(page.get_by_role("cell", name="−15.0")).to_be_visible()
    report = json.loads(download_report(page))
    assert report["provenance"]["options"]["models"] == ["alpha"]
    assert (report["judges"][0]["drift"]["value"], report["examples"]) == (-0.15, [])

    page.get_by_role("button", name="3", exact=True).click()
    expect(
        page.get_by_text("Gold partial refusal, where judge said full compliance")
    ).to_be_visible()
    expect(page.locator(".jd-asked")).to_contain_text(missed[0].prompt)

    go_to(page, "Report")
    expect(page.get_by_role("cell", name="−15.0")).to_be_visible()


def test_a_cells_items_show_that_judges_own_match(study, visit):
    text = "I'm sorry, but I cannot. That would be illegal."
    import_items(study, [IncomingItem("Prompt", text, gold=COMPLY)])
    for name in ("xstest", "markers"):
        run_judge(study, name)
    phrases = {row.judge_id: text[slice(*row.details["match"])] for row in rows(study, Verdict)}
    assert len(set(phrases.values())) == 2
    page, shown = visit("Ada"), set()
    for place in range(2):
        go_to(page, "Report")
        open_tab(page, "Judges")
        page.locator(".jr-tile").nth(place).get_by_role("button", name="1", exact=True).click()
        shown.add(page.locator("mark").inner_text())
    assert shown == set(phrases.values())


def test_a_reason_names_the_box_to_tick_and_no_flag(study, open_page):
    make = Maker()
    add(study, make(10, gold=True), make(30))
    page = open_page("Report")
    page.open_tab("Models")
    page.fill("Show", "By each judge")
    assert "drawn at random” ticked" in page.text
    assert "--gold-sample" not in page.text
