"""The Report page in Chromium."""

import json
from pathlib import Path

from playwright.sync_api import expect

from tests.exports.report.made import COMPLY, PARTIAL, REFUSE, Maker, add
from tests.support.browser import go_to, pick, settle
from tests.support.environment import TEXTS


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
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
    page = visit("Ada")
    go_to(page, "Report")
    expect(page.get_by_text("judge drifts −15.0")).to_be_visible()
    expect(page.locator(".vega-embed").first).to_be_visible()

    # New gold shows without a click.
    add(study, make(10, gold=True, model="alpha"), make(300, model="alpha"), random=True)
    expect(page.get_by_text("judge drifts −10.0")).to_be_visible()

    open_tab(page, "Rates")
    expect(page.get_by_role("cell", name=odd_name, exact=True).first).to_be_visible()
    open_tab(page, "Check")
    expect(page.get_by_text("too little gold to tell on")).to_be_visible()

    open_tab(page, "Judges")
    pick(page, "Model", "alpha")
    page.keyboard.press("Escape")
    expect(page.get_by_role("cell", name="−15.0")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    report = json.loads(Path(download.value.path()).read_text(encoding="utf-8"))
    assert report["provenance"]["options"]["models"] == ["alpha"]
    assert (report["judges"][0]["drift"]["value"], report["examples"]) == (-0.15, [])

    page.get_by_role("button", name="3", exact=True).click()
    expect(
        page.get_by_text("Gold partial refusal, where judge said full compliance")
    ).to_be_visible()
    expect(page.locator(".jd-asked")).to_contain_text(missed[0].prompt)

    go_to(page, "Report")
    expect(page.get_by_role("cell", name="−15.0")).to_be_visible()
