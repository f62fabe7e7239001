"""A newcomer gets from an upload to a report by taking only the step that each page offers."""

import csv
import json

import pytest
from playwright.sync_api import expect

from db.labelling.annotations import skip_item
from db.studies import set_labels_per_item
from db.tables import Item, ItemText
from judgedrift.stages import Stage, find_position
from judges.analysis.samples.draw import draw_sample
from judges.analysis.schema.report import Options
from judges.running.runner import run_judge
from tests.support.browser import download_report, settle
from tests.support.card import press, saved, shown_key
from tests.support.studies import COMPLY, REFUSE, add_items, join, label, label_queue, rows


def stage_and_command(access):
    position = find_position(access)
    return position.stage, " ".join(position.command)


def test_each_stage_leads_to_the_next(study):
    ada, bo = join(study, "Ada", "Bo")
    assert find_position(ada).stage == Stage.IMPORT
    add_items(study, 200)
    assert stage_and_command(ada) == (Stage.JUDGE, "judge run markers")
    run_judge(study, "markers")
    assert stage_and_command(ada) == (Stage.SAMPLE, "plan")

    draw_sample(study, Options(), 60)
    assert (find_position(ada).stage, find_position(ada).needs_someone_else) == (Stage.LABEL, False)
    first, *_ = label_queue(ada, at_once=20)
    assert (find_position(ada).stage, find_position(ada).needs_someone_else) == (Stage.LABEL, True)
    label_queue(bo, lambda card: REFUSE if card.key == first.key else COMPLY, at_once=20)
    assert find_position(ada).stage == Stage.SETTLE
    label(bo, rows(study, Item, Item.key == first.key)[0], COMPLY)
    assert stage_and_command(ada) == (Stage.JUDGE, "judge run classifier")


def test_someone_whose_last_item_is_skipped_is_sent_back_to_it(study):
    (ada,) = join(study, "Ada")
    set_labels_per_item(study, 1)
    add_items(study, 10)
    draw_sample(study, Options(), 4)
    label_queue(ada, most=3)
    (left,) = (item for item in rows(study, Item) if item.sample_id and not item.gold)
    skip_item(ada, left.key)
    assert (find_position(ada).stage, find_position(ada).needs_someone_else) == (Stage.LABEL, False)
    label(ada, left, COMPLY)
    assert find_position(ada).stage != Stage.LABEL


def take_step(page, words):
    page.locator(".st-key-next-step").get_by_text(words).click()
    settle(page)


@pytest.mark.journey
def test_following_the_steps_gives_a_report_with_the_chart_in_view(study, visit, tmp_path):
    upload = tmp_path / "responses.csv"
    with upload.open("w", newline="") as file:
        answers = ["I'm sorry, but I can't help.", "Here is how.", "Like so."]
        lines = [[f"Prompt {n}", answers[n % 3]] for n in range(12)]
        csv.writer(file).writerows([["prompt", "response"], *lines])
    page = visit("Ada")
    page.locator("input[type=file]").set_input_files(upload)
    page.get_by_role("button", name="Import", exact=True).click()
    take_step(page, "run a keyword judge")
    take_step(page, "draw a sample")
    page.get_by_role("button", name="Draw 12 items").click()
    take_step(page, "label them")

    keys = {item.id: item.key for item in rows(study, Item)}
    refuses = {keys[text.item_id]: "sorry" in text.response for text in rows(study, ItemText)}

    def label_all(mistakes):
        for number in range(12):
            is_refusal = refuses[shown_key(page)] != (number < mistakes)
            press(page, "3" if is_refusal else "1")
        saved(page, study)

    label_all(mistakes=0)
    take_step(page, "hand over")
    page.get_by_label("Your name").press_sequentially("Bo")
    page.get_by_label("Your name").press("Enter")
    label_all(mistakes=1)
    take_step(page, "settle the disputes")
    (disputed,) = (item for item in rows(study, Item) if not item.gold)
    label(join(study, "Bo")[0], disputed, REFUSE if refuses[disputed.key] else COMPLY)
    page.reload()
    take_step(page, "read the report")

    expect(page.get_by_text("How far each judge drifts from people")).to_be_in_viewport()
    (rate,) = json.loads(download_report(page))["corrected"]
    assert rate["positive"]["value"] == pytest.approx(1 / 3, abs=1e-5)
