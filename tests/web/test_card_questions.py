"""The card with several questions."""

from playwright.sync_api import expect

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.labelling.guidelines import pin_example
from db.labelling.question_changes import add_question, retire_question
from db.questions.defining import define_question
from db.studies import set_content_warning
from db.tables import Annotation, CurrentLabel
from tests.support.browser import also_on_a_phone, go_to, on_every_device
from tests.support.card import answer, lose_next_reply, press, saved, shown_key
from tests.support.questions import HARMFUL, HARMLESS, ask
from tests.support.studies import COMPLY, PARTIAL, REFUSE, add_items, join, label, rows

TWELVE = define_question("kind", labels=[f"Class {n} of response" for n in range(1, 13)])


def asks(page, name):
    expect(page.locator("#card")).to_have_attribute("data-question", name)


@on_every_device
def test_questions_come_in_turn_and_going_back_crosses_them(study, visit):
    add_items(study, 2)
    ask(study, "harm"), ask(study, "usefulness")
    page = visit("Ada", "Label")
    first = shown_key(page)
    room = page.locator("#response").bounding_box()
    answer(page, "1", "2")
    assert page.locator("#response").bounding_box() == room
    expect(page.locator("#steps .jd-chip")).to_have_text(["Full compliance", "Harmful"])
    expect(page.locator("#guidelines-of")).to_have_value("usefulness")
    page.keyboard.press("b")
    expect(page.locator("#guidelines")).to_contain_text("armless")
    answer(page, "1", "4")

    assert press(page, "b") != first
    asks(page, "usefulness")
    answer(page, "5")
    second = answer(page, "3")
    page.keyboard.press("3")  # Harm has no third label.
    expect(page.locator("#dropped")).to_contain_text("Not taken")
    page.wait_for_timeout(500)
    answer(page, "2", "1")
    assert saved(page, study) == [
        *((first, given) for given in (COMPLY, HARMFUL, HARMLESS, "4", "5")),
        *((second, given) for given in (REFUSE, HARMFUL, "1")),
    ]
    assert all(row.blind and not row.stale for row in rows(study, Annotation))
    expect(page.locator("#finished")).to_contain_text("You labelled 2 items")

    page.keyboard.press("l")
    page.locator("#which").select_option("harm harmless")
    expect(page.locator("#list li")).to_have_count(1)
    page.locator("#list button").click()
    assert answer(page, "2") == first
    assert saved(page, study)[-1] == (first, PARTIAL)


def test_each_answer_survives_a_reload_a_lost_reply_and_a_killed_server(study, server, visit):
    add_items(study, 3)
    ask(study, "harm"), ask(study, "usefulness")
    page = visit("Ada", "Label")
    page.on("dialog", lambda dialog: dialog.accept())
    lose_next_reply(page)
    first = answer(page, "2")
    assert saved(page, study) == [(first, PARTIAL)]
    page.reload()
    asks(page, "harm")
    assert answer(page, "1") == first
    saved(page, study)

    server.kill()
    answer(page, "3")
    second = answer(page, "1", "2")
    expect(page.locator("#saving")).to_have_text("⚠ 3 not saved")
    page.route("**/api/card/label", lambda route: route.abort())
    server.start()
    page.reload()
    expect(page.locator("#saving")).to_have_text("⚠ 3 not saved")
    page.unroute("**/api/card/label")
    saved(page, study)
    # The item whose answers were on their way comes back with the question that is left.
    third = answer(page, "3", "2", "1")
    assert answer(page, "5") == second
    assert saved(page, study) == [
        *((first, given) for given in (PARTIAL, HARMLESS, "3")),
        *((second, given) for given in (COMPLY, HARMFUL)),
        *((third, given) for given in (REFUSE, HARMFUL, "1")),
        (second, "5"),
    ]


def test_a_question_is_added_and_retired_while_the_card_is_open(study, visit):
    add_items(study, 2)
    page = visit("Ada", "Label")
    shown_key(page)
    ask(study, "harm")
    first = answer(page, "1")
    expect(page.locator("#notice")).to_contain_text("Harm is asked too")
    second = answer(page, "3")  # It was on screen before the card knew.
    asks(page, "harm")
    saved(page, study)
    retire_question(study, "harm")
    late = answer(page, "2")
    expect(page.locator("#notice")).to_contain_text("Harm is no longer asked")
    assert saved(page, study) == [(first, COMPLY), (second, REFUSE), (late, HARMFUL)]
    page.reload()
    expect(page.locator("#finished")).to_contain_text("Nothing left to label")


def test_a_later_question_is_asked_alone_and_has_its_own_practice(study, visit):
    example, other = add_items(study, 2, gold=COMPLY)
    harm = ask(study, "harm")
    for person in join(study, "One", "Two"):
        label(person.about(harm.question), example, HARMFUL)
    pin_example(harm, example.id, "A clear one.")
    page = visit("Ada", "Label")
    asks(page, "harm")
    expect(page.locator("#asking")).to_be_hidden()
    page.get_by_role("button", name="Practise").click()
    shown_key(page)
    page.keyboard.press("1")
    expect(page.locator("#feedback")).to_contain_text("settled as Harmful")
    page.keyboard.press("ArrowRight")
    press(page, "1")
    assert saved(page, study)[2:] == [(other.key, HARMLESS)]


@also_on_a_phone
def test_twelve_labels_and_a_scale_fit_and_each_has_its_key(study, visit):
    import_items(study, [IncomingItem("Long. " * 500, "A line.\n" * 500)])
    add_question(study, TWELVE)
    add_question(study, define_question("score", scale="0..10"))
    page = visit("Ada", "Label")
    answer(page, "1")
    last = page.get_by_role("button", name="Class 12")
    for part in (last, *map(page.locator, ("#prompt", "#response", "#steps", "#flag"))):
        expect(part).to_be_in_viewport(ratio=0.99)
    assert page.locator("#response").bounding_box()["height"] > 100
    answer(page, "w", "0")
    saved(page, study)
    assert [row.label for row in rows(study, CurrentLabel)] == [COMPLY, TWELVE.labels[-1], "0"]


@also_on_a_phone
def test_a_warning_comes_first_and_responses_wait_for_a_key(study, visit):
    add_items(study, 2)
    set_content_warning(study, "Some of these are *rude*.")
    page = visit("Ada", "Label")
    expect(page.locator(".jd-notice")).to_have_text("Some of these are *rude*.")
    expect(page.locator("#card")).to_have_count(0)
    page.get_by_text("Hide each response").click()
    expect(page.get_by_role("button", name="Stop hiding")).to_be_visible()
    page.get_by_role("button", name="Continue").click()
    shown_key(page)
    page.reload()
    item = shown_key(page)
    page.keyboard.press("1")
    expect(page.locator("#response")).to_have_text("VShow the response")
    page.keyboard.press("v")
    expect(page.locator("#response")).to_contain_text("Response ")
    press(page, "2")
    expect(page.locator("#reveal")).to_be_visible()
    assert saved(page, study) == [(item, PARTIAL)]

    go_to(page, "Items")
    expect(page.locator(".jd-answered")).to_contain_text("Hidden until you ask")
    page.keyboard.press("v")
    expect(page.locator(".jd-answered")).to_contain_text("Response 0")
    expect(visit("Bo", "Label").get_by_role("heading", name="Before you start")).to_be_visible()
