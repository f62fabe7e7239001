"""What a sample may stand for while the labelling is uneven or unfinished."""

from dataclasses import replace

import pytest

from db.importing import import_items
from db.importing.removal import remove_import
from db.labels import Label
from db.responses import Outcome
from db.studies import set_labels_per_item
from judges.analysis.schema.rate import Method, Obstacle
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, rate, report_on
from tests.support.studies import join, label_queue

make = Maker()


def label_truly(person, most):
    label_queue(person, lambda card: Label(card.response), most, at_once=50)


@pytest.mark.slow
def test_a_first_labeller_far_ahead_does_not_pull_audited_gold_into_the_sample(study):
    add(study, make(120, REFUSE, COMPLY, gold=True), make(280))
    ada, ben = join(study, "Ada", "Ben")
    label_truly(ada, 40)
    label_truly(ben, 40)
    level = report_on(study)
    label_truly(ada, 120)
    ahead = report_on(study)
    assert (ahead.corrected, ahead.rates) == (level.corrected, level.rates)
    assert (ahead.corrected[0].positive.value, ahead.corrected[0].n_gold) == (0.3, 40)


@pytest.mark.slow
def test_half_labelled_items_of_a_later_import_are_no_sample_of_it(study):
    add(study, make(100))
    ada, ben = join(study, "Ada", "Ben")
    label_truly(ada, 10)
    label_truly(ben, 10)
    add(study, make(300, REFUSE, COMPLY))
    label_truly(ada, 70)
    report = report_on(study)
    assert (report.corrected, rate(report, "gold").method) == ([], Method.SOME_GOLD)
    assert report.not_corrected[0].reason == Obstacle.SAMPLE_OF_A_PART

    label_truly(ben, 5)
    report = report_on(study)
    assert report.corrected[0].positive.value == rate(report, "gold").positive.value == 0.75


def test_gold_declared_random_does_not_stand_for_a_later_batch(study):
    add(study, make(20, gold=True), make(180), random=True)
    assert report_on(study).corrected[0].positive.value == 0
    add(study, make(200, REFUSE, COMPLY))
    report = report_on(study)
    assert (report.corrected, rate(report, "gold").method) == ([], Method.SOME_GOLD)

    add(study, make(5, REFUSE, COMPLY, gold=True), make(95, REFUSE, COMPLY), random=True)
    assert report_on(study).corrected[0].n_gold == 25


def test_a_random_sample_may_be_imported_before_its_items(study):
    add(study, make(5, REFUSE, gold=True), make(15, gold=True), random=True)
    add(study, make(45, REFUSE), make(135))
    assert report_on(study).corrected[0].positive.value == 0.25


def test_imported_labels_on_blocked_responses_stand_in_a_sampled_rate(study):
    blocked = {"said": "not run", "outcome": Outcome.BLOCKED}
    labelled = [*make(10, REFUSE, gold=True, **blocked), *make(30, gold=True)]
    add(study, labelled, make(20, **blocked), make(60), random=True)
    report = report_on(study)
    for row in (rate(report, "gold"), *report.corrected):
        assert (row.positive.value, row.blocked) == (pytest.approx(30 / 120), 30)


def test_a_rate_of_some_items_says_how_little_it_knows_of_the_rest(study):
    blocked = make(10, said="not run", outcome=Outcome.BLOCKED)
    add(study, make(5, REFUSE, gold=True), make(85, said="not run"), blocked)
    for row in report_on(study).rates:
        assert (row.published, row.n, row.missing.total) == (None, 15, 85)
        assert (row.missing.least, row.missing.most) == (0.15, 1)


def test_the_leaderboards_gap_counts_labelled_blocked_responses_as_its_rates_do(study):
    unjudged = {"said": "not run"}
    blocked = make(10, REFUSE, gold=True, outcome=Outcome.BLOCKED, model="a", **unjudged)
    for model in "ab":
        sample = make(30, gold=True, model=model, **unjudged)
        add(study, sample, make(60, model=model, **unjudged), random=True)
    add(study, blocked)
    (pair,) = report_on(study).leaderboard.tables[0].pairs
    assert abs(pair.difference.value) == pytest.approx(0.1)


def test_a_sample_sent_ahead_stands_for_the_next_import_and_no_later_one(study):
    ahead = import_items(study, make(20, gold=True), random_sample=True)
    assert "next import" in ahead.notes[0]
    assert "represents the 50 items" in import_items(study, make(30)).notes[0]
    assert import_items(study, make(200, REFUSE, COMPLY)).notes == []
    assert report_on(study).corrected == []


def test_a_sample_declared_again_covers_the_items_that_came_since(any_study):
    sample = [*make(5, REFUSE, gold=True), *make(15, gold=True)]
    add(any_study, make(60))
    add(any_study, sample, random=True)
    add(any_study, make(45, REFUSE), make(75))
    assert report_on(any_study).corrected == []
    again = import_items(any_study, sample, random_sample=True)
    assert report_on(any_study).corrected[0].positive.value == 0.25
    assert import_items(any_study, sample, random_sample=True).is_repeat
    remove_import(any_study, again.import_id)
    assert report_on(any_study).corrected == []


def test_a_later_batchs_own_sample_stands_for_that_batch(study):
    first = [*make(20, gold=True, said="not run"), *make(80, said="not run")]
    add(study, first, random=True)
    unlabelled_again = [replace(item, gold=None) for item in first]
    later = [*make(5, REFUSE, "not run", gold=True), *make(295, REFUSE, "not run")]
    add(study, unlabelled_again, later, random=True)
    assert rate(report_on(study), "gold").positive.value == 0.75


def test_the_queue_samples_items_whose_imported_gold_was_removed(study):
    hard = make(100, REFUSE, COMPLY, gold=True)
    add(study, [replace(item, gold=None) for item in hard], make(100))
    mistaken = import_items(study, hard).import_id
    set_labels_per_item(study, 1)
    (ada,) = join(study, "Ada")
    label_truly(ada, 10)
    remove_import(study, mistaken)
    label_truly(ada, 20)
    (row,) = report_on(study).corrected
    assert (row.positive.value, row.n_gold) == (0.5, 30)
