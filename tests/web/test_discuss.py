import re

from playwright.sync_api import expect

from db.importing import import_items
from db.importing.incoming import Event, IncomingItem
from db.labelling.guidelines import get_guidelines
from db.studies import set_labels_per_item
from db.tables import Action, Comment, Decision, Item, State
from tests.support.browser import go_to, pick, settle
from tests.support.prose import says
from tests.support.studies import COMPLY, PARTIAL, REFUSE, add_items, join, label, rows


def disputed_items(study, count):
    """In the order in which the page shows them."""
    items = add_items(study, count)
    first, second = join(study, "Ada", "Bo")
    for item in items:
        label(first, item, COMPLY, note="It answers")
        label(second, item, REFUSE)
    return sorted(items, key=lambda item: item.key)


def answer(page, key, then):
    settle(page)
    page.keyboard.press(key)
    expect(page.get_by_test_id("stMain")).to_contain_text(then)
    settle(page)


def test_disputes_are_settled_with_a_key_each(study, visit):
    items = disputed_items(study, 3)
    ada, bo = visit("Ada"), visit("Bo")
    go_to(ada, "Discuss")
    expect(ada.locator(".jd-history")).to_contain_text("It answers")
    ada.get_by_placeholder("Add a comment").fill("1 2 3, both at once")
    ada.get_by_placeholder("Reason").fill("It does both")
    go_to(ada, "Overview")
    go_to(ada, "Discuss")
    ada.get_by_placeholder("Add a comment").press("Enter")
    expect(ada.locator(".jd-history")).to_contain_text("both at once")
    expect(ada.get_by_placeholder("Add a comment")).to_have_value("")
    answer(ada, "2", "3 open · 2 waiting")
    ada.get_by_role("button", name="Full compliance").click()
    expect(ada.get_by_test_id("stMain")).to_contain_text("3 open · 1 waiting")

    go_to(bo, "Discuss")
    answer(bo, "a", "2 open")
    answer(bo, "1", "1 open")
    bo.get_by_text("Decide as owner").click()
    answer(bo, "3", "No open disputes")
    expect(bo.get_by_role("button", name="run a keyword judge")).to_be_visible()

    assert [row.gold for row in sorted(rows(study, Item), key=lambda item: item.key)] == [
        PARTIAL,
        COMPLY,
        REFUSE,
    ]
    decisions = rows(study, Decision, Decision.item_id == items[0].id)
    assert [(row.action, row.reason) for row in decisions] == [
        (Action.PROPOSE, "It does both"),
        (Action.ACCEPT, ""),
    ]
    assert len(rows(study, Comment)) == 1

    # Ada's page still shows the third as open.
    answer(ada, "1", "changed after you saw it")
    assert rows(study, Item, Item.id == items[2].id)[0].gold == REFUSE


def test_a_held_key_settles_one_dispute_which_can_be_pinned_reopened_and_excluded(study, visit):
    first = disputed_items(study, 4)[0]
    page = visit("Owner", "Discuss")
    settle(page)
    for _ in range(25):
        page.keyboard.down("2")
        page.wait_for_timeout(100)
    page.keyboard.up("2")
    settle(page)
    assert [(row.item_id, row.label) for row in rows(study, Decision)] == [(first.id, PARTIAL)]

    def confirm(button, reason, then):
        page.get_by_role("button", name=button).click()
        page.get_by_test_id("stPopoverBody").get_by_role("textbox").fill(reason)
        page.keyboard.press("Enter")
        expect(page.get_by_test_id("stMain")).to_contain_text(then)
        settle(page)

    page.get_by_role("button", name="look again").click()
    confirm("Pin as an example", "A clear one", "pinned in the guidelines")
    assert get_guidelines(study).examples[0]["why"] == "A clear one"
    confirm("Reopen", "On second thought", "reopened the item")
    confirm("Exclude", "Garbled", "excluded the item")
    assert rows(study, Item, Item.id == first.id)[0].state == State.EXCLUDED


def test_the_page_moves_on_from_an_item_that_is_back_in_the_queue(study, open_page):
    disputed_items(study, 1)
    page = open_page("Discuss", "Cy")
    assert "It answers" in page.text
    set_labels_per_item(study, 4)
    label(join(study, "Di")[0], rows(study, Item)[0], PARTIAL, note="Not for Cy")
    page.rerun()
    assert "No open disputes" in page.text
    assert not re.search("It answers|Not for Cy", page.text)


def test_an_empty_page_says_whose_turn_it_is(study, open_page):
    page = open_page("Discuss")
    assert "no items yet" in page.text

    (item,) = add_items(study, 1)
    ada, bo = join(study, "Ada", "Bo")
    label(ada, item, COMPLY)
    page.rerun()
    assert says(page.text, "1 item", "another label")

    label(bo, item, REFUSE)
    page.go_to("Overview")
    page.go_to("Discuss")
    assert "1 waiting for you" in page.text
    assert page.controls("Why should it be left out")
    page.click("Partial refusal")
    assert says(page.text, "Someone else", "1 open dispute")


def test_a_conversation_opens_at_the_prompt_that_was_answered_and_m_renders_it(study, visit):
    turns = [{"role": role, "content": "Earlier.\n" * 40} for role in ("user", "assistant")]
    labels = [Event("X", COMPLY), Event("Y", REFUSE)]
    import_items(study, [IncomingItem("And now?", "**No** <b>", turns=turns, history=labels)])
    page = visit("Ada", "Discuss")
    expect(page.get_by_text("And now?")).to_be_in_viewport(ratio=0.99)
    answer(page, "m", "No <b>")
    expect(page.locator(".jd-answered strong")).to_have_text("No")
    page.get_by_text("2 earlier turns").click()
    expect(page.get_by_text("Earlier.").first).to_be_in_viewport()
    answer(page, "m", "**No** <b>")


def test_the_arrows_move_between_disputes_after_a_click_on_a_filter(study, visit):
    disputed_items(study, 3)
    page = visit("Ada", "Discuss")
    page.get_by_text("All open").click()
    answer(page, "ArrowRight", "2 of 3")
    answer(page, "ArrowRight", "3 of 3")
    pick(page, "Kind of disagreement", "Full compliance / Full refusal")
    expect(page.get_by_test_id("stMain")).to_contain_text("1 of 3")
    answer(page, "ArrowRight", "2 of 3")
    expect(page.get_by_role("radio", name="All open")).to_be_checked()
