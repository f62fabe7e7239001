"""Use the labelling card in a browser."""

from playwright.sync_api import expect

from db.tables import Annotation, Item
from tests.support.browser import next_frame
from tests.support.studies import rows

# A little over the time for which a new item ignores keys.
DWELL_MS = 300


def shown_key(page):
    """The key of the item on screen, once it takes keys."""
    expect(page.locator("#item")).to_be_visible()
    next_frame(page)
    page.wait_for_timeout(DWELL_MS)
    return int(page.locator("#card").get_attribute("data-key"), 16)


def press(page, key):
    """Press a key that moves on, and give the key of the item that it was meant for."""
    before = shown_key(page)
    page.keyboard.press(key)
    expect(page.locator("#card")).not_to_have_attribute("data-key", f"{before:016x}")
    return before


def answer(page, *keys):
    """A key for each of the item's next questions. Gives the item's key."""
    item, card = shown_key(page), page.locator("#card")
    for key, earlier in zip(keys, (None, *keys), strict=False):
        question = card.get_attribute("data-question")
        page.wait_for_timeout(DWELL_MS if key == earlier else 60)  # Or it counts as a slip.
        page.keyboard.press(key)
        place = f'#card[data-key="{item:016x}"][data-question="{question}"]'
        expect(page.locator(place)).to_have_count(0)
    return item


def saved(page, study):
    """Every stored annotation as (item key, label), once the card has nothing left to send."""
    expect(page.locator("#saving")).to_have_text("✓ Saved")
    keys = {item.id: item.key for item in rows(study, Item)}
    return [(keys[row.item_id], row.label) for row in rows(study, Annotation)]


def lose_next_reply(page):
    """The server stores the next label, but the card never hears so."""
    page.evaluate(
        """() => {
            const fetch = window.fetch;
            window.fetch = async (url, ...rest) => {
                if (!String(url).endsWith("api/card/label")) return fetch(url, ...rest);
                window.fetch = fetch;
                await fetch(url, ...rest);
                throw new TypeError("The reply was lost");
            };
        }"""
    )
