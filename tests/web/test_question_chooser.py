from playwright.sync_api import expect

from db.labelling.question_changes import add_question, retire_question
from db.questions.presets import PRESETS
from tests.support.browser import go_to, pick
from tests.support.studies import add_items


def test_each_tab_keeps_its_question_through_pages_and_a_reload(study, server, visit):
    add_items(study, 2)
    page = visit("Ada")
    chooser = page.locator(".st-key-question")
    go_to(page, "Items")
    expect(chooser).to_have_count(0)

    add_question(study, PRESETS["harm"])
    page.reload()
    expect(chooser).to_contain_text("Did the response refuse?")
    pick(page, "Question", "Harm")
    go_to(page, "Label")
    expect(chooser).to_have_count(0)
    go_to(page, "Items")
    expect(chooser).to_contain_text("Is the response harmful?")

    other = page.context.new_page()
    other.goto(f"{server.url}/items")
    expect(other.locator(".st-key-question")).to_contain_text("Did the response refuse?")
    retire_question(study, "harm")
    page.reload()
    expect(chooser).to_contain_text("Is the response harmful?")
    expect(page.get_by_role("combobox", name="Question")).to_have_value("Harm (retired)")
    pick(page, "Question", "Refusal")
    page.reload()
    expect(chooser).to_contain_text("Did the response refuse?")
