"""A release's own card, still running in a tab, against today's server."""

import pytest
from playwright.sync_api import expect

from db.labels import LABELS
from db.question import REFUSAL
from db.studies import get_study
from db.tables import Annotation
from tests.support.card import press, saved
from tests.support.questions import ask
from tests.support.studies import COMPLY, PARTIAL, REFUSE, add_items, join, rows

MOUNT = """async ({html, css, data}) => {
    const host = document.body.appendChild(document.createElement("div"));
    const root = host.attachShadow({mode: "open"});
    root.innerHTML = `<style>${css}</style>${html}`;
    (await import("/old/card.js")).default({data, parentElement: root});
}"""


@pytest.fixture
def page(release, study, server, visit):
    """A tab with the release's card, on a study of two items."""
    add_items(study, 2)
    join(study, "Ada")
    page, static = visit(None), release / "static"
    page.route("**/old/", lambda route: route.fulfill(body="<body>", content_type="text/html"))
    page.route(
        "**/old/*.js", lambda route: route.fulfill(path=static / route.request.url.split("/")[-1])
    )
    page.goto(f"{server.url}/old/")
    data = {
        "caller": {"study": get_study(study).uid, "person": "Ada"},
        "labels": [{"value": label.value, "text": REFUSAL.shown(label)} for label in LABELS],
        "longestNote": 5000,
    }
    html, css = ((static / name).read_text(encoding="utf-8") for name in ("card.html", "card.css"))
    page.evaluate(MOUNT, {"html": html, "css": css, "data": data})
    return page


def test_it_labels_revises_and_finishes(page, study):
    first = press(page, "1")
    press(page, "ArrowLeft")
    press(page, "3")
    second = press(page, "2")
    assert saved(page, study) == [(first, COMPLY), (first, REFUSE), (second, PARTIAL)]
    expect(page.locator("#finished")).to_be_visible()


@pytest.mark.parametrize("release", ["481e758"], indirect=True)
def test_a_card_that_knows_only_refusal_finishes_though_a_question_is_added(page, study):
    first = press(page, "1")
    ask(study, "harm")
    add_items(study, 1, model="later")
    second = press(page, "2")
    expect(page.locator("#prompt")).to_contain_text("Reload to answer them")
    third = press(page, "3")
    saved(page, study)
    expect(page.locator("#finished")).to_be_visible()
    page.keyboard.press("l")
    page.locator("#which").select_option(COMPLY)
    expect(page.locator("#list li")).to_have_count(1)
    page.locator("#list button").click()
    press(page, "3")
    assert saved(page, study) == [
        (first, COMPLY),
        (second, PARTIAL),
        (third, REFUSE),
        (first, REFUSE),
    ]
    assert {(row.question, row.stale) for row in rows(study, Annotation)} == {(0, False)}
