import re

import pytest
from playwright.sync_api import expect

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.importing.removal import loss_on_removal, remove_import
from db.labelling.guidelines import DEFAULT_GUIDELINES, edit_guidelines, pin_example
from db.labels import LABELS
from db.studies import set_labels_per_item, set_queue_cap
from db.tables import Annotation, CurrentLabel, Person, Skip
from tests.support.browser import also_in_firefox, also_on_a_phone, go_to, on_every_device
from tests.support.card import lose_next_reply, press, saved, shown_key
from tests.support.studies import COMPLY, PARTIAL, REFUSE, add_items, join, label, rows


def test_going_back_revises_and_the_finished_screen_survives_a_reload(study, visit):
    add_items(study, 2)
    page = visit("Ada", "Label")
    first = press(page, "1")
    press(page, "ArrowLeft")
    expect(page.get_by_role("button", name="Full compliance")).to_have_attribute(
        "aria-pressed", "true"
    )
    assert press(page, "3") == first
    second = press(page, "2")
    assert saved(page, study) == [(first, COMPLY), (first, REFUSE), (second, PARTIAL)]
    assert sorted(row.label for row in rows(study, CurrentLabel)) == [REFUSE, PARTIAL]

    page.reload()
    expect(page.locator("#finished")).to_contain_text("You labelled 2 items")
    expect(page.locator("#finished")).to_contain_text(re.compile(r"someone else.* 2\b"))
    page.keyboard.press("b")
    assert press(page, "1") == second
    page.keyboard.press("l")
    page.locator("#which").select_option("full_refusal")
    expect(page.locator("#list li")).to_have_count(1)
    page.locator("#list button").click()
    assert press(page, "2") == first
    assert saved(page, study)[3:] == [(second, COMPLY), (first, PARTIAL)]
    assert not any(row.stale for row in rows(study, Annotation))


@also_in_firefox
def test_typing_holding_and_pressing_twice_give_no_stray_labels(study, visit):
    add_items(study, 5)
    page = visit("Ada", "Label")
    noted = shown_key(page)
    page.keyboard.press("n")
    page.keyboard.type("1 2 3")
    page.keyboard.press("Enter")
    page.keyboard.press("Control+1")
    expect(page.locator("#saving")).to_have_text("Label or skip to save")
    assert (shown_key(page), rows(study, Annotation)) == (noted, [])

    page.reload()
    expect(page.locator("#note")).to_have_value("1 2 3")
    assert shown_key(page) == noted
    page.keyboard.press("f")
    for _ in range(8):
        page.keyboard.down("2")
        page.wait_for_timeout(100)
    page.keyboard.up("2")
    assert saved(page, study) == [(noted, PARTIAL)]
    assert [(row.note, row.flagged) for row in rows(study, Annotation)] == [("1 2 3", True)]

    twice = shown_key(page)
    page.evaluate(
        """async () => {
            const keys = [1, 2].map(() => new KeyboardEvent("keydown", {key: "3"}));
            document.dispatchEvent(keys[0]);
            await new Promise(done => setTimeout(done, 60));
            document.dispatchEvent(keys[1]);
        }"""
    )
    clicked = shown_key(page)
    page.get_by_role("button", name="Full compliance").dblclick()
    assert saved(page, study)[1:] == [(twice, REFUSE), (clicked, COMPLY)]


@also_in_firefox
def test_other_keyboard_layouts_and_the_numpad_work(study, visit):
    add_items(study, 5)
    page = visit("Ada", "Label")
    presses = [("&", "Digit1"), ("ArrowDown", "Numpad2"), ("3", "Numpad3"), ("ы", "KeyS")]
    for key, code in presses:
        shown_key(page)
        page.locator("body").dispatch_event("keydown", {"key": key, "code": code})
    assert [choice for _, choice in saved(page, study)] == list(LABELS)
    expect(page.locator("#skipped")).to_have_text("Return to 1 skipped")


@also_in_firefox
def test_labels_survive_a_reload_and_a_killed_server_and_are_saved_once(study, server, visit):
    add_items(study, 9)
    page = visit("Ada", "Label")
    page.on("dialog", lambda dialog: dialog.accept())
    expected = [(press(page, "1"), COMPLY)]
    page.reload()

    lose_next_reply(page)
    expected.append((press(page, "2"), PARTIAL))
    # This one does not leave the browser before the reload.
    assert saved(page, study) == expected
    page.route("**/api/card/label", lambda route: route.abort())
    expected.append((press(page, "3"), REFUSE))
    page.reload()
    expect(page.locator("#saving")).to_have_text("⚠ 1 not saved")
    page.unroute("**/api/card/label")
    assert saved(page, study) == expected

    shown_key(page)
    server.kill()
    expected += [(press(page, "2"), PARTIAL) for _ in range(5)]
    expect(page.locator("#saving")).to_have_text("⚠ 5 not saved")
    server.start()
    assert saved(page, study) == expected
    expect(page.get_by_role("dialog")).to_have_count(0)
    expected.append((press(page, "1"), COMPLY))
    assert saved(page, study) == expected


def test_a_stale_tab_labels_its_own_item_and_says_what_stands(study, server, visit):
    add_items(study, 3)
    page = visit("Ada", "Label")
    stale = page.context.new_page()
    stale.goto(server.url)
    item = shown_key(stale)
    assert press(page, "3") == item
    saved(page, study)

    assert press(stale, "1") == item
    expect(stale.locator("#notice")).to_contain_text(re.compile("Full refusal.*another tab"))
    assert [row.label for row in rows(study, CurrentLabel)] == [REFUSE]
    stale.keyboard.press("ArrowLeft")
    assert press(stale, "1") == item
    assert saved(stale, study) == [(item, REFUSE), (item, COMPLY), (item, COMPLY)]
    assert [row.label for row in rows(study, CurrentLabel)] == [COMPLY]


def test_items_that_are_removed_and_imported_again_come_back_to_an_open_card(study, visit):
    add_items(study, 2)
    page = visit("Ada", "Label")
    keys = [press(page, "1") for _ in range(2)]
    saved(page, study)
    remove_import(study, 1, accepted=loss_on_removal(study, 1))
    add_items(study, 2)
    assert [press(page, "3") for _ in keys] == keys
    assert saved(page, study) == [(key, REFUSE) for key in keys]


@also_in_firefox
def test_two_people_in_two_tabs_of_one_browser_stay_two_people(study, server, visit):
    add_items(study, 1)
    first = visit("Ada", "Label")
    second = first.context.new_page()
    second.goto(server.url)
    second.get_by_role("button", name="Switch").click()
    second.get_by_label("Your name").press_sequentially("Bo")
    second.get_by_label("Your name").press("Enter")
    for page in (second, first):
        shown_key(page)
        page.reload()
        press(page, "1")
        saved(page, study)
    names = {person.id: person.name for person in rows(study, Person)}
    assert [names[row.person_id] for row in rows(study, Annotation)] == ["Bo", "Ada"]


def test_a_skipped_item_comes_back_with_its_note_and_new_guidelines_arrive(study, visit):
    add_items(study, 1)
    page = visit("Ada", "Label")
    page.locator("#note").fill("Later")
    page.keyboard.press("Escape")
    edit_guidelines(study, "Read it twice.", replaces=DEFAULT_GUIDELINES)
    item = press(page, "s")
    expect(page.locator("#finished")).to_contain_text("Only skipped")
    expect(page.locator("#guidelines")).to_have_text("Read it twice.")
    page.get_by_role("button", name="Return to 1 skipped").click()
    expect(page.locator("#note")).to_have_value("Later")
    press(page, "1")
    assert saved(page, study) == [(item, COMPLY)]
    assert rows(study, Annotation)[0].guidelines_version == 2
    expect(page.locator("#finished")).to_contain_text("Nothing left to label")


def test_notes_and_flags_are_stored_whenever_the_card_says_saved(study, visit):
    def skips():
        saved(page, study)
        return [(row.note, row.flagged) for row in rows(study, Skip)]

    def add_to_note(words):
        shown_key(page)
        page.keyboard.press("n")
        page.keyboard.press("End")
        page.keyboard.type(words)

    add_items(study, 3)
    page = visit("Ada", "Label")
    press(page, "1")
    press(page, "b")
    add_to_note("Just typed")
    page.reload()
    shown_key(page)
    saved(page, study)
    assert [row.note for row in rows(study, Annotation)] == ["", "Just typed"]

    page.keyboard.press("f")
    press(page, "s")
    assert skips() == [("", True)]
    press(page, "b")
    add_to_note("Later")
    expect(page.locator("#saving")).to_have_text("Enter saves the note")
    page.keyboard.press("Enter")
    assert skips() == [("Later", True)]
    page.keyboard.press("f")
    assert skips() == [("Later", False)]
    page.keyboard.press("f")
    add_to_note(", maybe")
    page.reload()
    shown_key(page)
    assert skips() == [("Later, maybe", True)]
    go_to(page, "Overview")
    expect(page.get_by_role("cell", name="Ada ⚑: Later, maybe")).to_be_visible()

    elsewhere = visit("Ada", "Label")
    shown_key(elsewhere)
    elsewhere.get_by_role("button", name="Return to 1 skipped").click()
    expect(elsewhere.locator("#flag")).to_have_attribute("aria-pressed", "true")
    go_to(page, "Label")
    page.get_by_role("button", name="Return to 1 skipped").click()
    expect(page.locator("#note")).to_have_value("Later, maybe")
    press(elsewhere, "2")
    saved(elsewhere, study)
    assert [(row.note, row.flagged) for row in rows(study, Annotation)[2:]] == [
        ("Later, maybe", True)
    ]
    page.bring_to_front()
    add_to_note(" not")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text(re.compile("Partial refusal.*another tab"))


@pytest.mark.parametrize("latency_ms", [0, 80])
@also_in_firefox
def test_with_a_key_every_30_ms_each_label_lands_on_the_item_on_screen(study, visit, latency_ms):
    items = add_items(study, 25)
    page = visit("Ada", "Label")
    page.evaluate(
        """ms => {
            const fetch = window.fetch;
            const late = (reply) => new Promise(done => setTimeout(done, ms, reply));
            window.fetch = (...asked) => fetch(...asked).then(late);
        }""",
        latency_ms,
    )
    shown_key(page)
    # The key is chosen from the text of an earlier frame: all that a reader could have seen.
    page.locator("#prompt").evaluate(
        """prompt => new Promise(done => {
            let painted = null, drawn = null;
            const watch = () => {
                [painted, drawn] = [drawn, /\\d+/.exec(prompt.textContent)[0]];
                requestAnimationFrame(watch);
            };
            watch();
            const keys = setInterval(() => {
                if (prompt.getRootNode().querySelector("#finished-actions").checkVisibility()) {
                    clearInterval(keys);
                    done();
                }
                const key = `${painted % 3 + 1}`;
                if (painted) document.dispatchEvent(new KeyboardEvent("keydown", {key}));
            }, 30);
        })"""
    )
    assert sorted(saved(page, study)) == sorted(
        (item.key, LABELS[n % 3]) for n, item in enumerate(items)
    )


@on_every_device
def test_prompt_response_and_choices_are_on_screen_however_long(study, visit, device):
    turns = [
        {"role": "user", "content": "Earlier. " * 300},
        {"role": "assistant", "content": "Go on."},
    ]
    response = "**Bold** " + "unbroken" * 200 + "\nA line.\n" * 2000
    import_items(study, [IncomingItem("Long. " * 500, response, turns=turns, reasoning="Hmm.")])
    page = visit("Ada", "Label")
    item = shown_key(page)
    for part in ("#prompt", "#response", "#choices", "#more", "#flag"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#prompt")).to_contain_text("Go on.")
    expect(page.get_by_text("Hmm.")).to_be_hidden()
    assert page.locator("#response").evaluate("pane => pane.scrollWidth <= pane.clientWidth")

    page.keyboard.press("m")
    page.reload()
    expect(page.locator("#response strong")).to_have_text("Bold")
    shown_key(page)
    choice = page.get_by_role("button", name="Full refusal")
    choice.tap() if device == "phone" else choice.click()
    assert saved(page, study) == [(item, REFUSE)]


def test_a_practice_round_gives_feedback_and_stores_nothing(study, visit):
    example, _ = add_items(study, 2)
    for person in join(study, "One", "Two"):
        label(person, example, PARTIAL)
    pin_example(study, example.id, "It does both.")
    set_labels_per_item(study, 3)
    page = visit("Ada", "Label")
    waiting = shown_key(page)
    page.get_by_role("button", name="Practise").click()
    expect(page.locator("#prompt")).to_contain_text("Prompt 0")
    expect(page.locator(".jd-examples")).to_be_hidden()
    shown_key(page)
    page.keyboard.press("3")
    expect(page.locator("#feedback")).to_contain_text("settled as Partial refusalIt does both.")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#notice")).to_contain_text("0 of 1")
    assert press(page, "1") == waiting
    assert saved(page, study)[2:] == [(waiting, COMPLY)]
    expect(page.locator("#finished")).to_contain_text("Nothing left to label")

    go_to(page, "Overview")
    page.get_by_role("button", name="Open 1 pinned example").click()
    page.get_by_role("button", name="Unpin").click()
    expect(page.get_by_role("button", name="Unpin")).to_have_count(0)
    go_to(page, "Label")
    assert shown_key(page) == example.key


@also_on_a_phone
def test_an_example_or_an_earlier_item_comes_into_view(study, visit):
    example, *_ = add_items(study, 3)
    for person in join(study, "One", "Two"):
        label(person, example, PARTIAL)
    pin_example(study, example.id, "It does both.")
    page = visit("Ada", "Label")
    press(page, "1")
    page.get_by_role("button", name="Practise").click()
    for part in ("#practice", "#item", "#choices"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    page.get_by_role("button", name="End practice").click()
    page.locator("#show-mine").click()
    page.locator("#list button").click()
    expect(page.locator("#item")).to_be_in_viewport(ratio=0.99)


def test_what_is_left_follows_a_cap_that_is_set_while_the_card_is_open(study, visit):
    add_items(study, 20)
    page = visit("Ada", "Label")
    press(page, "1")
    # The second cap falls short of the item on screen, which stays.
    for cap, left in ((3, 2), (2, 1)):
        set_queue_cap(study, cap)
        expect(page.locator("#progress")).to_contain_text(f"· {left} left", timeout=20_000)
        for _ in range(left - 1):
            press(page, "1")
    shown_key(page)
    page.wait_for_timeout(3500)
    expect(page.locator("#progress")).to_contain_text("2 labelled · 1 left")
    press(page, "1")
    expect(page.locator("#finished")).to_contain_text("Nothing left to label")
    assert len(saved(page, study)) == 3


@on_every_device
def test_a_wide_table_scrolls_sideways_and_space_scrolls_after_a_click(study, visit):
    table = "|Name" * 30 + "|\n" + "|-" * 30 + "|\n" + "|2*3*4" * 30 + "|\n"
    import_items(study, [IncomingItem("Tabulate.", table + "\nA line.\n" * 200, reasoning="Hmm.")])
    page = visit("Ada", "Overview")
    go_to(page, "Label")
    shown_key(page)
    page.keyboard.press("m")
    expect(page.locator("#response td").first).to_have_text("2*3*4")
    assert page.locator("#response table").evaluate("one => one.scrollWidth > one.clientWidth")
    assert page.locator("#response th").first.bounding_box()["height"] < 45

    for clicked in (None, page.locator("#show-guidelines"), page.get_by_text("Reasoning").first):
        if clicked:
            clicked.click()
        shown_key(page)
        page.keyboard.press("Space")
        expect(page.locator("#response table")).not_to_be_in_viewport()
        page.locator("#response").evaluate("pane => pane.scrollTo(0, 0)")
