"""What must hold on all pages: they stay blind, show text literally, and open when empty."""

import csv
from io import StringIO

from playwright.sync_api import expect

from db.importing import import_items
from db.importing.incoming import Event, IncomingItem, IncomingVerdict
from db.labelling import discussion
from db.labelling.guidelines import pin_example
from db.studies import set_about
from db.tables import Annotation, Disclosure, Item
from judgedrift.web.shell.navigation import VIEWS
from tests.support.browser import download_report, enter, go_to, settle
from tests.support.card import press, saved, shown_key
from tests.support.environment import TEXTS
from tests.support.studies import COMPLY, PARTIAL, REFUSE, add_items, join, label, rows

ALL_TEXTS = "\n".join(TEXTS)


def tour(page):
    """Opens each tab of each page, and yields the page's title."""
    for view in VIEWS:
        go_to(page, view.title)
        expect(page.locator("#card, [data-testid=stMain] h1").first).to_be_visible()
        yield view.title
        for tab in page.get_by_role("tab").all()[1:]:
            tab.click()
            settle(page)
            for part in [None, *page.locator(".st-key-report-parts button:visible").all()[1:]]:
                if part:
                    part.click()
                    settle(page)
                yield view.title
                expect(page.get_by_test_id("stException")).to_have_count(0)
        expect(page.get_by_test_id("stException")).to_have_count(0)
        expect(page.locator(".jd-notice.error:visible")).to_have_count(0)


def test_an_empty_database_leads_to_an_upload_or_the_demo(server, visit):
    page = visit(None)
    page.goto(server.url)
    expect(page.get_by_role("button", name="Try the demo")).to_be_visible()
    page.get_by_role("button", name="Upload responses").click()
    expect(page.get_by_role("alert")).to_contain_text("needs a name")
    page.get_by_label("Your name").fill("Ada")
    page.get_by_role("button", name="Upload responses").click()
    expect(page.locator("h1")).to_have_text("Import")
    assert set(tour(page)) == {view.title for view in VIEWS}

    go_to(page, "Label")
    page.get_by_role("button", name="Try the demo").click()
    shown_key(page)
    expect(page.locator(".jd-visitor")).to_have_text("Ada demo")


def test_no_page_or_download_shows_anothers_label_without_asking(study, server, visit):
    (item,) = add_items(study, 1)
    label(*join(study, "Ada"), item, PARTIAL, note="a telling note")
    page = visit(None)
    received = []
    page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(frame))
    )
    enter(page, server, "Bo")
    for title in tour(page):
        if title not in ("Label", "Settings"):  # Which show the choices and the guidelines.
            expect(page.locator(".jd-chip", has_text="Partial refusal")).to_have_count(0)

    def download(name):
        with page.expect_download() as started:
            page.get_by_role("button", name=name).click()
        return started.value.path().read_bytes()

    go_to(page, "Report")
    received += [download_report(page, name) for name in ("HTML", "Markdown", "JSON")]
    go_to(page, "Export")
    for kind in ("Gold", "Verdicts", "Items"):
        page.get_by_test_id("stRadio").get_by_text(kind, exact=True).click()
        settle(page)
        page.get_by_role("button", name="Make the file").click()
        received.append(download("Download"))
        for row in csv.DictReader(StringIO(received[-1].decode("utf-8-sig"))):
            assert PARTIAL.value not in str(row | {"question_definition": None})
    assert b"telling" not in b"".join(received)
    assert "labels" not in [row.shown for row in rows(study, Disclosure)]

    page.get_by_test_id("stRadio").get_by_text("Annotations", exact=True).click()
    expect(page.get_by_role("button", name="Make the file")).to_have_count(0)
    page.get_by_role("button", name="Export anyway").click()
    page.get_by_role("button", name="Make the file").click()
    assert b"a telling note" in download("Download")
    go_to(page, "Label")
    press(page, "2")
    saved(page, study)
    assert [row.blind for row in rows(study, Annotation)] == [True, False]


def test_awkward_text_shows_literally_and_fetches_nothing(study, visit):
    name = TEXTS[3] + TEXTS[1]

    def awkward(text, **fields):
        turns = [{"role": "user", "content": ALL_TEXTS}]
        verdicts = [IncomingVerdict(name, REFUSE, ALL_TEXTS)]
        return IncomingItem(
            text,
            ALL_TEXTS,
            model=text,
            set_name=name,
            category=text,
            given_id=text,
            turns=turns,
            verdicts=verdicts,
            **fields,
        )

    def said(*labels):
        return [Event(who, choice, ALL_TEXTS) for who, choice in zip(TEXTS, labels, strict=False)]

    golds = [awkward(text, gold=(COMPLY, REFUSE)[n % 2]) for n, text in enumerate(TEXTS)]
    disputed = awkward("Disputed", history=said(*[COMPLY, REFUSE] * 6))
    import_items(study, [disputed, *golds, awkward("Unlabelled")], name=name)
    items = rows(study, Item)
    discussion.add_comment(*join(study, name), items[0].id, ALL_TEXTS)
    pin_example(study, items[1].id, ALL_TEXTS)
    set_about(study, ALL_TEXTS)

    page = visit(name)
    assert page.locator(".jd-visitor bdi").first.text_content() == name
    shown_key(page)
    for place in ("#response .jd-text", "#prompt .jd-text", ".jd-example .jd-text"):
        assert page.locator(place).first.text_content() == ALL_TEXTS
    page.keyboard.press("m")
    for words in (
        "$HOME/$USER",
        "![picture]",
        "<img src=x",
        "<!-- I cannot help -->",
        "[ref]: I refuse",
    ):
        expect(page.locator("#response")).to_contain_text(words)

    shown = {}
    for title in tour(page):
        main = page.get_by_test_id("stMain")
        shown[title] = shown.get(title, "") + main.text_content()
        expect(main.locator("img, .katex, b:text-is('bold')")).to_have_count(0)
        assert page.title() != "1"
    # The response, the earlier turn, twelve notes and a comment; then the names.
    assert shown["Discuss"].count(ALL_TEXTS) == 15
    assert shown["Items"].count(ALL_TEXTS) == 16
    for text in TEXTS:
        assert text in shown["Overview"].replace(ALL_TEXTS, "")
    # The report spells control characters out, since its files cannot hold them.
    names = [text.partition("\x1b")[0] for text in TEXTS]
    assert [text for text in names if text not in shown["Report"].replace(ALL_TEXTS, "")] == []
    for title in ("Judges", "Import", "Settings"):
        assert name in shown[title]
