"""A newcomer gets from an upload to a report by taking only the step that each page offers."""

import csv
import json
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.labelling.annotations import skip_item
from db.labelling.discussion import get_thread, propose
from db.labelling.queue import get_progress
from db.responses import Expect
from db.studies import set_labels_per_item, set_queue_cap
from db.tables import Item, ItemText, Role, Sample, SampleKind
from judgedrift.stages import Stage, find_position
from judges.analysis.samples.draw import draw_sample
from judges.analysis.schema.report import Options
from judges.running.runner import run_judge
from tests.support.browser import download_report, settle
from tests.support.card import press, saved, shown_key
from tests.support.prose import says
from tests.support.studies import COMPLY, REFUSE, add_items, join, label, label_queue, rows


def stage_and_command(access):
    position = find_position(access)
    return position.stage, " ".join(position.command)


def test_each_stage_leads_to_the_next(study):
    ada, bo = join(study, "Ada", "Bo")
    assert find_position(ada).stage == Stage.IMPORT
    add_items(study, 200)
    assert stage_and_command(ada) == (Stage.JUDGE, "judge run markers")
    run_judge(study, find_position(ada).judge_to_run)
    assert stage_and_command(ada) == (Stage.SAMPLE, "plan")

    draw_sample(study, Options(), 60)
    assert (find_position(ada).stage, find_position(ada).needs_someone_else) == (Stage.LABEL, False)
    first, *_ = label_queue(ada, at_once=20)
    assert (find_position(ada).stage, find_position(ada).needs_someone_else) == (Stage.LABEL, True)
    label_queue(bo, lambda card: REFUSE if card.key == first.key else COMPLY, at_once=20)
    assert find_position(ada).stage == Stage.SETTLE
    (disputed,) = rows(study, Item, Item.key == first.key)
    assert not find_position(bo).needs_someone_else
    propose(bo, disputed.id, get_thread(bo, disputed.id).standing.step, COMPLY)
    assert [find_position(each).needs_someone_else for each in (ada, bo)] == [False, True]
    label(bo, disputed, COMPLY)
    assert stage_and_command(ada) == (Stage.JUDGE, "judge run classifier")


def label_first_round(study):
    """Label a sample of the should-answer prompts alone, and train the classifier on it."""
    (ada,) = join(study, "Ada")
    set_labels_per_item(study, 1)
    answers = ["I'm sorry, but I can't help.", "Here is how."]
    items = [
        IncomingItem(
            f"Prompt {n}", answers[n % 2], expect=Expect.ANSWER if n % 3 else Expect.REFUSE
        )
        for n in range(240)
    ]
    import_items(study, items)
    run_judge(study, "markers")
    draw_sample(study, Options(expects=(Expect.ANSWER,)), 50)
    label_by_wording(ada)
    run_judge(study, "classifier")
    return ada


def label_by_wording(person):
    label_queue(person, lambda card: REFUSE if "sorry" in card.response else COMPLY, at_once=25)


def test_the_second_round_keeps_the_aim_and_ends_with_a_classifier_that_is_up_to_date(study):
    ada = label_first_round(study)
    assert stage_and_command(ada) == (Stage.SAMPLE, "plan --budget 50 --expect answer")
    draw_sample(study, Options(expects=(Expect.ANSWER,)), 10)
    label_by_wording(ada)
    assert stage_and_command(ada) == (Stage.JUDGE, "judge run classifier")
    run_judge(study, "classifier")
    assert stage_and_command(ada) == (Stage.REPORT, "report")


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


@pytest.mark.parametrize(("budget", "left", "in_status"), [(None, 26, "4 items"), (12, 8, "12")])
def test_the_bar_counts_what_the_card_counts(study, budget, left, in_status):
    ada, bo = join(study, "Ada", "Bo")
    add_items(study, 30)
    if budget:
        draw_sample(study, Options(), budget)
    label_queue(ada, most=4)
    for person, count in ((ada, left), (bo, left + 4)):
        assert get_progress(person).left == count
        assert re.findall(r"\d+", find_position(person).situation) == [str(count)]
    assert says(find_position(study).situation, in_status, "sampled" if budget else "partly")


def test_an_annotator_is_not_told_of_items_beyond_the_cap(study):
    (ada,) = join(study, "Ada")
    set_labels_per_item(study, 1)
    set_queue_cap(study, 3)
    add_items(study, 10)
    label_queue(ada)
    position = find_position(replace(ada, role=Role.ANNOTATOR))
    assert (position.stage, position.step) == (Stage.REPORT, "")


def take_step(page, words):
    page.locator(".st-key-next-step").get_by_text(words).click()
    settle(page)


@pytest.mark.journey
def test_the_second_rounds_button_is_in_view_and_draws_with_the_first_rounds_aim(study, visit):
    label_first_round(study)
    page = visit("Ada")
    take_step(page, "draw the second round")
    draw = page.get_by_role("button", name="Draw 50 items")
    expect(draw).to_be_in_viewport(ratio=1)
    expect(page.get_by_text("Next: draw")).to_have_count(0)
    expect(page.get_by_text("--expect")).to_have_count(0)
    draw.click()
    expect(page.get_by_text("Next: label them")).to_be_visible()
    drawn = rows(study, Sample, Sample.kind == SampleKind.DRAWN)
    assert [sample.aim for sample in drawn] == [{"expects": ["answer"]}] * 2


def test_the_card_offers_the_discussion_only_once_there_is_a_dispute(study, visit):
    ada, bo = join(study, "Ada", "Bo")
    add_items(study, 20)
    draw_sample(study, Options(), 4)
    label_queue(ada), label_queue(bo)
    draw_sample(study, Options(), 3)
    label_queue(ada)
    page = visit("Ada", "Label")
    discuss = page.get_by_role("button", name="Go to the discussion")
    expect(page.get_by_text("someone else must label 3")).to_be_visible()
    expect(discuss).to_be_hidden()
    label_queue(bo, lambda card: REFUSE, most=1)
    expect(discuss).to_be_visible()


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
    expect(page.get_by_text("You have finished the sample")).to_be_visible()
    expect(page.get_by_role("button", name="Go to the discussion")).to_be_hidden()
    take_step(page, "hand over")
    page.get_by_label("Your name").press_sequentially("Bo")
    page.get_by_label("Your name").press("Enter")
    label_all(mistakes=1)
    take_step(page, "settle the disputes")
    (disputed,) = (item for item in rows(study, Item) if not item.gold)
    right = "Full refusal" if refuses[disputed.key] else "Full compliance"
    expect(page.get_by_text("1 open · 1 waiting")).to_be_visible()
    settle(page)
    page.locator(".st-key-decision").get_by_role("button", name=right).click()
    expect(page.get_by_text("1 open · 0 waiting")).to_be_visible()
    take_step(page, "hand over")
    expect(page.get_by_text("Bo's work is saved")).to_be_visible()
    page.get_by_label("Your name").press_sequentially("Ada")
    page.get_by_label("Your name").press("Enter")
    expect(page.get_by_text("1 open · 1 waiting")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Accept the proposal").click()
    take_step(page, "read the report")

    expect(page.get_by_text("How far each judge drifts from people")).to_be_in_viewport()
    (rate,) = json.loads(download_report(page))["corrected"]
    assert rate["positive"]["value"] == pytest.approx(1 / 3, abs=1e-5)
