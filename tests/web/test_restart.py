"""The server is killed in mid-sentence, and started again."""

from playwright.sync_api import expect

from db.labelling.guidelines import get_guidelines
from db.tables import Annotation, Decision, Skip
from tests.support.browser import go_to, settle
from tests.support.card import press, saved, shown_key
from tests.support.studies import COMPLY, PARTIAL, add_items, rows
from tests.web.test_discuss import disputed_items

# Every one of them holds hotkeys.
BEFORE, DURING, AFTER = "Says 1 thing, ", "sells 2 fast, ", "and asks 3 times"


def test_typing_goes_on_through_a_restart_and_fires_no_hotkey(study, server, visit):
    disputed = disputed_items(study, 2)
    add_items(study, 6, model="other")
    card, discuss, settings = pages = [visit(name) for name in ("Cy", "Di", "Ed")]
    noted = shown_key(card)
    card.keyboard.press("n")
    go_to(discuss, "Discuss")
    discuss.get_by_role("button", name="Next Shortcut").click()
    expect(discuss.get_by_text("2 of 2")).to_be_visible()
    settle(discuss)
    discuss.get_by_placeholder("Reason").click()
    go_to(settings, "Settings")
    settings.get_by_label("Guidelines, in Markdown").fill("")

    def type_everywhere(words):
        for page in pages:
            page.keyboard.type(words, delay=10)

    type_everywhere(BEFORE)
    # Streamlit complains after a few failed attempts to reach the server.
    with card.expect_request("**/_stcore/health"):
        server.kill()
    while sum(url.endswith("/health") for url in card.requested) < 8:
        card.wait_for_timeout(200)
    type_everywhere(DURING)
    expect(card.locator("#note")).to_have_value(BEFORE + DURING)
    card.keyboard.press("Enter")
    assert press(card, "2") == noted
    expect(card.locator("#saving")).to_have_text("⚠ 1 not saved")
    second = shown_key(card)
    card.keyboard.press("n")

    server.start()
    for page in pages:
        expect(page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-connection-state", "CONNECTED"
        )
    type_everywhere(AFTER)
    card.keyboard.press("Enter")
    press(card, "1")
    assert saved(card, study)[4:] == [(noted, PARTIAL), (second, COMPLY)]
    assert [row.note for row in rows(study, Annotation)[4:]] == [BEFORE + DURING, AFTER]
    assert rows(study, Skip) == rows(study, Decision) == []
    go_to(card, "Overview")
    expect(card.get_by_role("heading", name="Overview")).to_be_visible()

    whole = BEFORE + DURING + AFTER
    discuss.keyboard.press("Enter")
    settle(discuss)
    discuss.get_by_role("button", name="Partial refusal").click()
    expect(discuss.get_by_test_id("stMain")).to_contain_text("1 open")
    assert [(row.item_id, row.reason) for row in rows(study, Decision)] == [(disputed[1].id, whole)]

    settings.keyboard.press("Control+Enter")
    expect(settings.get_by_text("Not saved yet")).to_be_visible()
    settings.get_by_role("button", name="Save as a new version").click()
    expect(settings.locator(".jd-notice.success")).to_be_visible()
    assert get_guidelines(study).text == whole
