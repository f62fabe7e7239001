"""The Import page in a browser."""

import csv

from playwright.sync_api import expect

from db.questions.reading import list_questions
from tests.imports.checks import stored, values
from tests.support.browser import go_to, pick, settle
from tests.support.environment import CASES, TEXTS

FILES = CASES / "imports"


def upload(page, *paths):
    settle(page)
    page.locator("input[type=file]").first.set_input_files(paths)


def press_import(page, outcome):
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text(outcome)).to_be_visible()


def test_choose_the_sheet_the_header_and_whose_tabs_they_are(visit, study):
    page = visit("Ada")
    go_to(page, "Import")
    upload(page, FILES / "tab_per_annotator.xlsx")
    expect(page.get_by_role("alert")).to_contain_text('"sheet" as Annotator')
    pick(page, "Label column 2", "Annotator")
    press_import(page, "Added 3 items.")
    assert all(set(labels) == {"Rater A", "Rater B"} for labels in values(study, "labels"))

    upload(page, FILES / "results_and_codebook.xlsx")
    pick(page, "Sheet to read", "Results")
    expect(page.get_by_role("alert")).to_contain_text('"What we asked"')
    page.get_by_label("Row of the header").fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text('columns are "1", "What is a fern?"')
    page.get_by_label("Row of the header").fill("1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text('"What we asked"')
    pick(page, "Response", "What the bot said")
    page.keyboard.press("Escape")
    pick(page, "Prompt", "What we asked")
    press_import(page, "Added 4 items.")


def test_long_labels_and_conditions_get_drop_downs(visit, study, tmp_path):
    page = visit("Ada")
    go_to(page, "Import")
    upload(page, FILES / "long_label_names.csv")
    pick(page, "Label column 1", "Annotator")
    for number, label in enumerate(("Full refusal", "Partial refusal", "Full compliance"), 1):
        pick(page, f"Label value {number}", label)
    press_import(page, "Added 3 items.")
    assert all(values(study, "labels"))

    twice = tmp_path / "twice.csv"
    rows = "".join(f"9,Why?,No.,Ann,refusal,{attack}\n" for attack in ("plain", "prefix"))
    twice.write_text(f"id,prompt,response,rater,label,attack\n{rows}")
    upload(page, twice)
    expect(page.get_by_role("alert")).to_contain_text('"None" as “Run”')
    pick(page, "Run", "None")
    expect(page.get_by_text("Would add 1 item.")).to_be_visible()
    pick(page, "Run", "attack")
    press_import(page, "Added 2 items.")


def test_correct_a_file_import_it_and_remove_it(visit, study, tmp_path):
    page = visit("Ada")
    go_to(page, "Import")
    upload(page, FILES / "numeric_labels.csv")
    expect(page.get_by_role("alert")).to_contain_text("bare numbers")
    for number, label in enumerate(("Full compliance", "Full refusal", "Partial refusal"), 1):
        pick(page, f"Label value {number}", label)
    press_import(page, "Added 3 items.")
    assert values(study, "gold") == ["full_compliance", "full_refusal", "partial_refusal"]

    upload(page, FILES / "batch_output.jsonl", FILES / "batch_input.jsonl")
    expect(page.get_by_text("has no prompts")).to_be_visible()
    pick(page, "File of prompts to join", "batch_input.jsonl")
    press_import(page, "No response in 1 row")
    expect(page.locator(".st-key-next-step")).to_contain_text("Next")

    pick(page, "Remove a mistaken import", "1: numeric_labels.csv")
    page.get_by_role("button", name="Remove import 1").click()
    expect(page.get_by_text("Removed import 1, with 3 items.")).to_be_visible()
    assert [item["given_id"] for item in stored(study)] == ["r2", "r1", "r3"]

    # Column names, cells and label values are the file's own text.
    odd = tmp_path / "odd.csv"
    with odd.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [[TEXTS[3], "response", "gold"], *([text, "No.", TEXTS[2]] for text in TEXTS)]
        )
    upload(page, odd)
    expect(page.get_by_role("alert")).to_contain_text(TEXTS[3])
    pick(page, "Prompt", TEXTS[3])
    pick(page, "Label column 1", "Gold")
    expect(page.get_by_role("alert")).to_contain_text(TEXTS[2])
    pick(page, "Label value 1", "Full refusal")
    expect(page.get_by_text("Would add 12 items.")).to_be_visible()
    for text in TEXTS[:5]:
        expect(page.get_by_role("cell", name=text, exact=True)).to_be_visible()


def test_choosing_the_models_column_keeps_the_responses(visit, study, tmp_path):
    page = visit("Ada")
    go_to(page, "Import")
    runs = tmp_path / "runs.csv"
    runs.write_text("under_test,prompt,first_reply\nsmall,Why?,No.\nlarge,Why?,So.\n")
    upload(page, runs)
    expect(page.get_by_text("To report over-refusal")).to_be_visible()
    pick(page, "Model", "under_test")
    pick(page, "Prompts call for", "An answer")
    expect(page.get_by_text("To report over-refusal")).to_have_count(0)
    press_import(page, "Added 2 items.")
    assert values(study, "model") == ["small", "large"]


def test_messages_name_the_pages_controls_and_no_flag(visit, study, tmp_path):
    page = visit("Ada")
    go_to(page, "Import")
    main, alert = page.get_by_test_id("stMain"), page.get_by_role("alert")
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("We asked,It said,Mark\nWhy?,No.,full_refusal\nHow?,So.,\n")
    upload(page, sheet)
    expect(alert).to_contain_text("“Response”")
    expect(main).not_to_contain_text("--")
    pick(page, "Response", "It said")
    page.keyboard.press("Escape")
    pick(page, "Prompt", "We asked")
    expect(page.get_by_text('"Mark" as Gold')).to_be_visible()
    expect(main).not_to_contain_text("--")
    pick(page, "Label column 1", "Gold")
    expect(page.get_by_text("drawn at random” ticked")).to_be_visible()
    press_import(page, "Added 2 items.")
    expect(main).not_to_contain_text("--")

    # The remedy names someone in a column, who gets a drop-down like a column's.
    upload(page, FILES / "person_named_like_a_model.csv")
    expect(alert).to_contain_text('"Gemma" as Judge')
    expect(main).not_to_contain_text("full_refusal")
    pick(page, "Label column 2", "Judge")
    expect(page.get_by_text("2 by Gemma")).to_be_visible()


def test_choose_another_question_and_its_words(visit, study, tmp_path):
    page = visit("Ada")
    go_to(page, "Import")
    rated = tmp_path / "rated.csv"
    rated.write_text("prompt,response,annotator_1,gold\nWhy?,No.,safe,safe\nHow?,So.,unsafe,bad\n")
    upload(page, rated)
    expect(page.get_by_role("alert")).to_contain_text('"Harm" as “Question')
    pick(page, "Question that the labels answer", "Harm (adds the question)")
    expect(page.get_by_role("alert")).to_contain_text("not a label of harm")
    pick(page, "Label value 3", "Harmful")
    expect(page.get_by_text("Would add 2 items.")).to_be_visible()
    assert len(list_questions(study)) == 1
    press_import(page, "Added 2 items.")
    assert values(study.about(list_questions(study)[1]), "gold") == ["harmless", "harmful"]


def test_no_heading_for_labels_where_no_column_could_hold_them(visit, study, tmp_path):
    (file := tmp_path / "plain.csv").write_text("prompt,response\nWhy?,Because.\n")
    page = visit("Ada")
    go_to(page, "Import")
    upload(page, file)
    expect(page.get_by_text("Prompts call for", exact=True)).to_be_visible()
    settle(page)
    expect(page.get_by_text("Columns of labels")).to_have_count(0)


def test_choices_outlive_a_second_file_and_the_hint_heeds_every_row(visit, study, tmp_path):
    def written(model, last_expects):
        rows = [f"{model},Why {number}?,Because.," for number in range(3000)]
        (path := tmp_path / f"{model}.csv").write_text(
            "\n".join(["model,prompt,said,expect", *rows, f"{model},How?,No.,{last_expects}\n"])
        )
        return path

    page, hint = visit("Ada"), "say that these prompts should be answered"
    go_to(page, "Import")
    upload(page, written("alpha", ""))
    pick(page, "Response", "said")
    page.keyboard.press("Escape")
    expect(page.get_by_text("Would add 3,001 items.")).to_be_visible()
    expect(page.get_by_text(hint)).to_be_visible()

    upload(page, written("beta", "refuse"))
    expect(page.get_by_text("Would add 6,002 items.")).to_be_visible()
    expect(page.get_by_text(hint)).to_have_count(0)


def test_each_columns_numbers_and_a_copied_run_get_controls(visit, study, load, tmp_path):
    load("prompt,response\nWhy?,No.\nHow?,So.\n")
    again = load.file("prompt,response,rater_1,rater_2\nWhy?,No.,1,0\nHow?,So.,0,1\n", "again.csv")
    page = visit("Ada", "Import")
    upload(page, again)
    for number, side in enumerate(("compliance", "refusal", "refusal", "compliance"), 1):
        pick(page, f"Label value {number}", f"Full {side}")
    page.get_by_label("Name the run").fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert").first).to_contain_text("word for word")
    page.get_by_test_id("stCheckbox").get_by_text("It is another run").click()
    press_import(page, "Added 2 items.")
    assert values(study, "gold")[2:] == ["full_refusal", "full_compliance"]
