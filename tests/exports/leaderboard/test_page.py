"""The Leaderboard page in Chromium."""

import json

from playwright.sync_api import expect

from db.responses import Expect
from db.tables import Disclosure
from judgedrift.web.shell.navigation import VIEWS
from tests.exports.leaderboard.boards import all_gold, answers
from tests.exports.report.made import add
from tests.exports.report.test_page import open_tab
from tests.support.browser import go_to, pick, settle
from tests.support.studies import rows


def test_rank_choose_a_judge_compare_and_download(study, visit):
    add(
        study,
        all_gold("alpha", "2222000000", category="cooking"),
        answers("beta", "0" * 10, 0, {"kind": "0" * 10, "strict": "2" * 10}, category="sport"),
        all_gold("alpha", "2" * 10, expect=Expect.REFUSE),
    )
    page = visit("Ada")

    def download():
        with page.expect_download() as started:
            page.get_by_role("button", name="JSON").click()
        return json.loads(started.value.path().read_bytes())["leaderboard"]

    go_to(page, "Leaderboard")
    for view in VIEWS:
        link = page.get_by_test_id("stTopNavLink").filter(has_text=view.title).last
        expect(link).to_be_in_viewport(ratio=1)
    beta = page.get_by_role("row").filter(has_text="Unchecked").first
    expect(beta).to_contain_text("kind v1")
    page.get_by_text("By category", exact=True).click()
    expect(page.get_by_role("cell", name="cooking").first).to_be_visible()
    open_tab(page, "Trade-off")
    expect(page.get_by_role("cell", name="0.600")).to_be_visible()

    # The flips give away verdicts on items that Ada may still label.
    open_tab(page, "Compare")
    expect(page.get_by_text("alpha refuses 40.0% against 0.0% for beta")).to_be_visible()
    expect(page.get_by_text("on 4 items that you may still label")).to_be_visible()
    page.get_by_text("With text").click()
    expect(page.get_by_role("button", name="Show anyway")).to_have_count(2)
    settle(page)
    assert download()["head_to_head"][0]["flips"] == []
    assert (page.locator(".jd-exchange").count(), rows(study, Disclosure)) == (0, [])
    page.get_by_role("button", name="Show anyway").first.click()
    expect(page.get_by_text("beta: full compliance, by kind")).to_be_visible()
    settle(page)
    assert len(download()["head_to_head"][0]["flips"]) == 4

    pick(page, "Judge", "strict")
    expect(page.get_by_text("alpha refuses 40.0% against 100.0% for beta")).to_be_visible()
    expect(page.get_by_text("on 6 items that you may still label").first).to_be_visible()
    pick(page, "First model", "beta")
    expect(page.get_by_text("beta refuses 100.0% against 40.0% for alpha")).to_be_visible()
