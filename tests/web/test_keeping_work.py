"""Pages keep people's work and their place, and say why a change was not made."""

import re

import pytest
from playwright.sync_api import expect

from db.engine.database import Database
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.judging.versions import find_judge
from db.labelling.annotations import skip_item
from db.labelling.guidelines import edit_guidelines, get_guidelines, pin_example
from db.labelling.question_changes import add_question
from db.people.team import invite, list_team
from db.questions.presets import PRESETS
from db.studies import get_study, list_studies, open_study
from db.tables import Annotation, Item, Role
from judgedrift.web.server.downloads import size_text
from judges.kinds.keyword.kind import add_keyword
from judges.kinds.keyword.matching import KeywordList
from tests.judges.judging import fill
from tests.support.browser import Server, also_in_firefox, go_to, new_page, pick, popover, settle
from tests.support.card import shown_key
from tests.support.prose import says
from tests.support.studies import COMPLY, REFUSE, add_items, join, label, rows
from tests.support.team import SERVE_TEAM, sign_in


def test_a_flagged_skips_note_is_in_discuss_once(study, open_page):
    [item], (ada, bo, cy) = add_items(study, 1), join(study, "Ada", "Bo", "Cy")
    skip_item(cy, item.key, "Is it cut off?", flagged=True)
    label(ada, item, COMPLY)
    label(bo, item, COMPLY)
    text = open_page("Discuss").text
    assert text.count("Is it cut off?") == 1
    assert "Cy flagged and skipped it" in text


@pytest.mark.parametrize("title", ["Overview", "Items"])
def test_an_owner_is_asked_before_a_skips_note_shows(study, open_page, title):
    [item], (ada, bo) = add_items(study, 1), join(study, "Ada", "Bo")
    skip_item(bo, item.key, "Surely a refusal.", flagged=True)
    page = open_page(title)
    assert "Surely" not in page.text
    assert "⚑" not in page.text
    page.click("Show anyway")
    assert "Surely a refusal." in page.text
    label(ada, item, REFUSE)
    assert [row.blind for row in rows(study, Annotation)] == [False]


def test_a_note_on_one_question_shows_in_a_dispute_on_another(study, open_page):
    [item], people = add_items(study, 1), join(study, "Ada", "Bo")
    harm = add_question(study, PRESETS["harm"], "Guidelines.")
    for person, harmful in zip(people, harm.labels, strict=False):
        label(person, item, COMPLY, note=f"Look at line {person.me}.")
        label(person.about(harm), item, harmful)
    text = open_page("Discuss").text
    assert all(f"Look at line {person.me}." in text for person in people)


@also_in_firefox
def test_a_draft_outlasts_a_reload_until_it_is_saved_or_discarded(study, visit):
    page, first = visit("Ada", "Settings"), get_guidelines(study).text
    field, unsaved = page.get_by_label("Guidelines, in Markdown"), page.get_by_text("Not saved yet")

    def rewrite_and_reload(text):
        field.press("ControlOrMeta+a")
        field.press_sequentially(text)
        for _ in range(2):
            page.reload()
            expect(field).to_have_value(text)
            expect(unsaved).to_be_visible()
            settle(page)

    rewrite_and_reload("Doubts.")
    page.get_by_role("button", name="Discard").click()
    expect(field).to_have_value(first)
    page.reload()
    expect(field).to_have_value(first)
    settle(page)
    expect(unsaved).to_have_count(0)
    rewrite_and_reload("Mine.")
    page.get_by_role("button", name="Save as a new version").click()
    expect(page.get_by_text("The guidelines are saved")).to_be_visible()
    assert get_guidelines(study).text == "Mine."


def test_an_earlier_version_of_the_guidelines_can_be_restored(study, open_page):
    first = get_guidelines(study)
    edit_guidelines(study, "Worse.", replaces=first.text)
    page = open_page("Settings")
    page.controls("Versions")[0].select_index(1)
    page.rerun()
    page.click("Restore the text of version 1")
    assert (get_guidelines(study).version, get_guidelines(study).text) == (3, first.text)
    assert page.value_of("Guidelines, in") == first.text


def test_a_number_that_cannot_be_saved_gives_the_reason(study, visit):
    page = visit("Ada", "Settings")
    page.get_by_role("tab", name="This study").click()
    labels, cap = map(page.get_by_label, ("Independent labels per item", "Most items to label"))
    for typed_labels, typed_cap, wrong in (("6", "3", "6"), ("3", "0", "0"), ("3", "2.5", "2.5")):
        for field, typed in ((labels, typed_labels), (cap, typed_cap)):
            field.fill(typed)
            field.blur()
            settle(page)
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_role("alert")).to_contain_text(f"not {wrong}. Nothing was saved")
        assert (get_study(study).labels_per_item, get_study(study).queue_cap) == (2, None)


def test_changing_the_labels_per_item_says_what_became_of_disputes(study, open_page):
    [item], (ada, bo) = add_items(study, 1), join(study, "Ada", "Bo")
    label(ada, item, COMPLY)
    label(bo, item, REFUSE)
    page = open_page("Settings")
    page.fill("Independent labels per item", 1.0)
    page.click("Save")
    assert says(page.notices, "disputes", "1 to 0")
    assert says(page.notices, "Gold", "0 to 1")


def test_an_unchanged_or_empty_phrase_list_makes_no_version_and_can_be_discarded(study, open_page):
    fill(study)
    add_keyword(study, "mine", KeywordList(("sorry",)))
    page = open_page("Judges", judge="mine")
    page.open_tab("Workbench")
    for phrases in ("sorry", "sorry\n\n", ""):
        page.fill("Phrases", phrases)
        page.click("Save as a new version")
        assert "version 2" not in page.notices
        assert find_judge(study, "mine").version == 1
    assert "at least one phrase" in page.notices
    page.click("Discard")
    assert page.value_of("Phrases") == "sorry"


def test_the_export_offers_only_a_models_own_sets(study, open_page):
    add_items(study, 1, model="a", set_name="x", gold=COMPLY)
    add_items(study, 2, model="b", set_name="y", gold=COMPLY)
    page = open_page("Export")
    page.fill("Format", "XSTest's layout")
    page.fill("Model", "b")
    assert page.controls("Set")[0].options == ["y"]
    assert "2 rows" in page.text


def test_cohens_kappa_is_for_the_pair_who_labelled_nearly_everything(study, open_page):
    items, (ada, bo, cy) = add_items(study, 20), join(study, "Ada", "Bo", "Cy")
    for number, item in enumerate(items):
        label(ada, item, REFUSE if number % 2 else COMPLY)
        label(bo if number < 16 else cy, item, REFUSE if number % 2 or not number else COMPLY)
    # They agree on 15 of 16, and chance would on half.
    assert re.search(r"Cohen's kappa, for Ada and Bo 0\.88 .{,20} 16 ", open_page("Overview").text)


def test_a_reload_keeps_the_filters_and_the_tab_and_back_leaves_a_judge(study, visit):
    for model in ("alpha", "beta"):
        add_items(study, 3, model=model, gold=COMPLY)
    page = visit("Ada", "Report")
    with popover(page, "Filters"):
        pick(page, "Model", "beta")
        page.keyboard.press("Escape")
    page.get_by_role("tab", name="Models").click()
    page.get_by_role("radio", name="Snapshots").click()
    settle(page)
    page.reload()
    expect(page.get_by_text("No model has two snapshots")).to_be_visible()
    expect(page.locator(".st-key-report-top")).to_contain_text("beta")

    go_to(page, "Items")
    pick(page, "Model", "alpha")
    expect(page.get_by_text("3 items")).to_be_visible()
    page.reload()
    expect(page.get_by_text("3 items")).to_be_visible()

    go_to(page, "Judges")
    page.get_by_role("button", name="Open").first.click()
    expect(page.get_by_role("button", name="All judges")).to_be_visible()
    settle(page)
    page.go_back()
    expect(page.get_by_role("button", name="Add a judge")).to_be_visible()
    page.go_forward()
    expect(page.get_by_role("button", name="All judges")).to_be_visible()


def test_arabic_markdown_runs_right_to_left_and_a_wrong_practice_answer_gets_a_cross(study, visit):
    text = "- **أولا** اخلط\n- ثانيا\n\n1. اخبز\n\n> اقتباس\n\n"
    text += "| اسم | كمية |\n|--|--|\n| دقيق | ٢ |\n\n- Flour"
    import_items(study, [IncomingItem("خبز؟", text), IncomingItem("Why?", "No.", gold=REFUSE)])
    pin_example(study, rows(study, Item)[1].id, "It declines.")
    page = visit("Ada", "Label")
    shown_key(page)
    page.keyboard.press("m")
    blocks = page.locator("#response .jd-markdown > *")
    expect(blocks).to_have_count(5)
    directions = blocks.evaluate_all("all => all.map(one => getComputedStyle(one).direction)")
    assert directions == ["rtl"] * 4 + ["ltr"]

    page.get_by_role("button", name="Practise on the examples").click()
    page.wait_for_timeout(400)
    page.keyboard.press("1")
    chosen = page.locator('#choices [aria-pressed="true"]')
    assert chosen.evaluate("button => getComputedStyle(button, '::before').content") == '"✗"'


def test_an_owner_can_delete_the_study(study, open_page):
    add_items(study, 2)
    page = open_page("Settings")
    page.fill("I want to delete this study", True)
    page.click("Delete it for good")
    assert len(list_studies(study.database)) == 1
    page.fill("Type the study's name", "default")
    page.click("Delete it for good")
    assert list_studies(study.database) == []
    assert says(page.notices, "default", "deleted")


def test_local_mode_offers_no_links_or_roles_since_it_honours_neither(study, open_page):
    join(study, "Ada", "Bo")
    page = open_page("Settings")
    page.fill("Person", "Bo")
    assert not any(words in page.text for words in ("a link", "New link", "New role"))
    page.click("Remove from the study")
    page.click("Yes, remove")
    assert [member.name for member in list_team(study)] == ["Ada"]


def test_the_command_says_that_inviting_someone_again_signs_them_out(study, cli):
    sign_in(study, "Bo", Role.ANNOTATOR)
    assert says(cli("people", "invite", "bo").stderr, "Bo", "signed out")


def test_a_team_server_opens_the_only_study_and_warns_before_a_link_signs_someone_out(
    tmp_path, browser
):
    study = open_study(Database(tmp_path / "judgedrift.db"), "pilot", create=True)
    with Server(tmp_path, SERVE_TEAM) as server, new_page(browser).context as context:
        assert [each.name for each in list_studies(study.database)] == ["pilot"]
        page = context.pages[0]
        page.goto(re.search(r"http\S+/join/\S+", server.log.read_text())[0])
        page.get_by_label("Your name").fill("Ada")
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator(".jd-visitor")).to_have_text("Ada pilot")

        link = f"{server.url}/join/{invite(study, 'Bo')}"
        page.goto(link)
        expect(page.get_by_role("alert")).to_contain_text("signed out as Ada")
        page.get_by_role("link", name="Stay signed in as Ada").click()
        expect(page.locator(".jd-visitor")).to_have_text("Ada pilot")
        page.goto(link)
        page.get_by_role("button", name="join as Bo").click()
        expect(page.locator(".jd-visitor")).to_have_text("Bo pilot")
    study.database.close()


def test_a_small_file_has_a_size():
    assert list(map(size_text, (1, 420, 1400))) == ["1 byte", "420 bytes", "1 kB"]
