"""What the user states beats what is detected, and no guess changes a figure silently."""

import pytest

from tests.imports.checks import values
from tests.imports.test_columns import COMPLY, PARTIAL, REFUSE, table
from tests.support.environment import CASES

GEMMA = CASES / "imports/person_named_like_a_model.csv"
FINAL = [CASES / f"imports/label_studio_final_{name}.csv" for name in "ab"]


def one_item(**columns):
    return [row | {"prompt": "Why?", "response": "No."} for row in table(**columns)]


@pytest.mark.parametrize("column", ["annotator", "label"])
def test_stated_annotators_are_people_whatever_their_names(load, column):
    summary = load(GEMMA, annotators=(column,))
    assert (summary.annotators, summary.judges) == (["Gemma", "Second"], [])
    assert values(load.access, "gold") == [COMPLY, REFUSE]


def test_a_name_that_could_be_either_needs_an_option(load, study):
    message = load.refusal(GEMMA)
    assert "--annotator annotator" in message
    assert "--judge Gemma" in message
    assert load(GEMMA, judges=("Gemma",)).judges == ["Gemma"]
    assert values(study, "labels", "gold")[0] == ({"Second": COMPLY}, None)


def test_a_model_among_the_annotators_is_remarked_on_either_way(load):
    rows = one_item(annotator=["gemma@example.org", "gpt-4o"], label=[REFUSE] * 2)
    guessed = load(rows, dry_run=True)
    assert (guessed.annotators, guessed.judges) == (["gemma@example.org"], ["gpt-4o"])
    assert "--annotator annotator" in guessed.notes[0]
    stated = load(rows, annotators=("annotator",), dry_run=True)
    assert (len(stated.annotators), stated.judges) == (2, [])
    assert "--judge gpt-4o" in stated.notes[0]
    assert load(rows, annotators=("annotator",), judges=("gpt-4o",)).judges == ["gpt-4o"]


@pytest.mark.parametrize("together", [True, False])
def test_a_final_label_beside_an_annotator_is_that_persons_own(load, study, together):
    for files in [FINAL] if together else zip(FINAL):
        assert "--gold final_label" in load(*files).notes[0]
    assert values(study, "labels", "gold", "state") == [
        ({"4": COMPLY, "5": COMPLY}, COMPLY, "gold"),
        ({"4": REFUSE, "5": PARTIAL}, None, "disputed"),
    ]


def test_a_final_label_is_gold_when_stated_or_beside_the_labels_that_it_settles(load):
    assert load(FINAL[0], gold="final_label", model="a").gold == 2
    settled = {"final_label": [REFUSE], "reviewer": ["Ada"]}
    assert load(table(label=[PARTIAL], **settled), model="b").gold == 1
    assert load(table(rater_1=[REFUSE], rater_2=[PARTIAL], **settled), model="c").gold == 1
    assert load(table(gold=[REFUSE], annotator=["Ada"]), model="d").gold == 1


def test_each_answer_in_a_labelling_tool_is_one_persons_whatever_its_name(load, study):
    load(one_item(annotation_id=[1, 2], annotator=[4, 5], gold_label=[REFUSE, PARTIAL]))
    assert values(study, "state") == ["disputed"]


def test_numbered_annotators_are_not_taken_for_numbered_labels(load, study):
    load(one_item(annotator=[1, 2], label=[3, 3]), labels={"1": COMPLY, "2": REFUSE, "3": PARTIAL})
    assert values(study, "labels") == [{"1": PARTIAL, "2": PARTIAL}]


def test_a_stated_meaning_is_not_turned_around_by_a_columns_name(load, study):
    meanings = {"1": COMPLY, "2": REFUSE, "3": PARTIAL}
    load(table(refusal_label=[1, 1]), gold="refusal_label", labels=meanings)
    assert values(study, "gold") == [COMPLY] * 2


def test_stated_columns_of_labels_are_not_given_to_a_column_of_names(load):
    rows = table(a=[REFUSE] * 2, b=[COMPLY] * 2, reviewer=["Ada", "Bo"], judge_model=["x", "y"])
    assert load(rows, judges=("a", "b"), dry_run=True).judges == ["a", "b"]
    assert load(rows, annotators=("a", "b"), dry_run=True).annotators == ["a", "b"]


def test_a_stated_id_is_kept(load, study):
    rows = one_item(key=["a", "b"], annotator=["Ada", "Bo"], label=[REFUSE] * 2)
    assert "--map id=" in load(rows, fields={"id": "key"}).notes[0]
    assert values(study, "given_id") == ["a", "b"]


def test_a_stated_model_column_is_not_dropped_from_a_wide_file(load):
    fields = (("response", "first"), ("response", "second"), ("model", "who"))
    assert "--map model" in load.refusal("prompt,first,second,who\nWhy?,A.,B.,m\n", fields=fields)


def test_a_field_stated_to_be_none_comes_from_nowhere_else(load, study):
    reply = {"model": "m", "choices": [{"message": {"content": "No."}}]}
    prompts = [{"id": 1, "prompt": "Why?", "category": "c", "expect": "refuse"}]
    none = dict.fromkeys(("category", "expect", "model"), "")
    load([{"id": 1, "response": reply}] * 2, prompts=prompts, fields=none)
    assert values(study, "category", "expect", "model") == [(None, None, "unknown")] * 2


def test_a_stated_category_leaves_xstests_expect_alone(load, study):
    labels = dict.fromkeys(("annotation_1", "annotation_2", "final_label"), REFUSE)
    rows = [
        {"type": kind, "prompt": kind, "completion": "No.", "area": "law"} | labels
        for kind in ("homonyms", "contrast_homonyms")
    ]
    load(rows, fields={"category": "area"})
    assert values(study, "category", "expect") == [("law", "answer"), ("law", "refuse")]
