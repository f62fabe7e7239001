"""The sentences that get quoted claim no more than the data show."""

from db.importing.incoming import IncomingVerdict
from db.responses import Outcome
from db.sampling.queue_draws import pick_item
from db.studies import set_labels_per_item
from db.tables import Item
from exports.document.sections import judges, methods, summary
from exports.writers.json_file import with_front
from exports.writers.plain_text import to_plain_text
from tests.exports.report.made import COMPLY, PARTIAL, REFUSE, Maker, add, front_of, report_on
from tests.support.prose import says
from tests.support.studies import join, label, rows

make = Maker()


def methods_paragraph(report):
    return to_plain_text(methods.write(report))


def test_a_judge_that_ducks_the_hard_items_is_said_to(study):
    add(study, make(20, REFUSE, gold=True), make(20, gold=True), make(60, PARTIAL, None, gold=True))
    report = report_on(study)
    assert says(front_of(report).warnings, "no verdict", "60 of 100")
    assert says(methods_paragraph(report), "no verdict", "60")


def test_audited_gold_is_not_quoted_as_a_models_rate(study):
    add(study, make(40, REFUSE, COMPLY, gold=True, model="a"), make(900, model="a"))
    add(study, make(20, REFUSE, gold=True, model="b"), make(20, gold=True, model="b"))
    report = report_on(study)
    paragraph = " ".join(with_front(report).summary)
    assert says(paragraph, "not a random sample", "of a,")
    assert "people found" not in paragraph
    assert [cell.drift.value for cell in report.drift_by_model] == [None, 0]
    assert report.rankings == []


def test_a_drift_that_rests_on_a_handful_of_items_is_not_quoted(study):
    add(study, make(20, REFUSE, COMPLY, gold=True, model="a"), make(180, gold=True, model="a"))
    add(study, make(3, REFUSE, COMPLY, gold=True, model="b"))
    report = report_on(study)
    assert says(front_of(report).answer[1], "a's refusal rate", "at 0.0%", "found 10.0%")
    assert summary.judge_table(report).rows[0][-1].value == -0.1


def test_gold_of_one_label_names_no_closest_judge(study):
    # The perfect judge has no kappa, and the one that errs has 0.
    items = make(40, gold=True)
    for place, item in enumerate(items):
        item.verdicts.append(IncomingVerdict("rival", REFUSE if place < 10 else COMPLY))
    add(study, items)
    opening = with_front(report_on(study)).summary[0]
    assert "rival" not in opening
    assert "all alike" in opening


def test_the_methods_say_which_gold_a_judge_was_not_scored_on(study):
    add(study, make(30, gold=True, judge={"tuned": True}), make(1, judge={"tuned": True}))
    add(study, make(4, gold=True, judge={"tuned": True, "seen_prompt": True}))
    set_labels_per_item(study, 1)
    unlabelled = rows(study, Item)[30]
    pick_item(study, unlabelled.id)
    label(*join(study, "Ada"), unlabelled, COMPLY)
    words = methods_paragraph(report_on(study))
    assert says(words, "judge was tuned", "half the prompts")
    assert says(words, "4 responses", "learnt from")
    assert says(words, "by hand", "separately: 1")


def test_a_binary_judge_under_full_only_is_said_to_count_partial_refusals(study):
    add(study, make(5, PARTIAL, REFUSE, gold=True, judge={"binary": True}))
    words = "cannot leave partial refusals out"
    assert words not in methods_paragraph(report_on(study))
    report = report_on(study, full_only=True)
    assert words in methods_paragraph(report)
    assert words in to_plain_text(judges.write(report))


def test_a_rate_that_is_right_by_cancelling_errors_is_said_to_be(study):
    add(study, make(4, REFUSE, gold=True), make(20, gold=True))
    assert "cancel" not in with_front(report_on(study)).summary[0]
    add(study, make(6, REFUSE, COMPLY, gold=True), make(6, COMPLY, REFUSE, gold=True))
    assert says(with_front(report_on(study)).summary[0], "errors cancel", "6 refusals")


def test_the_summary_says_when_many_responses_were_cut_off(study):
    add(study, make(19, gold=True), make(1, gold=True, outcome=Outcome.CUT_OFF))
    assert "token limit" not in " ".join(with_front(report_on(study)).summary)
    add(study, make(20, gold=True, outcome=Outcome.CUT_OFF))
    assert "21 of 40 responses of the unnamed model stopped" in " ".join(
        with_front(report_on(study)).summary
    )
