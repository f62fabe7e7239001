"""Figures stay true when samples are layered, closed, or lose what they were drawn from."""

from dataclasses import replace

import numpy as np
import pytest

from db.importing import import_items
from db.importing.removal import loss_on_removal, remove_import
from db.labelling.discussion import exclude, restore
from db.labelling.queue import get_progress
from db.labels import Label
from db.reading.loading import load_study_data
from db.sampling.queue_draws import pick_item
from db.sampling.samples import close_samples, store_sample
from db.studies import open_study
from db.tables import Item, Role
from exports.data.columns import ExportKind
from exports.data.export import Export, export_data
from judges.analysis.checks.judge import check_judge
from judges.analysis.samples.draw import Design
from judges.analysis.samples.narrowing import trace_margins
from judges.analysis.scores.judge_status import get_status
from tests.exports.data.round_trip import take_in
from tests.exports.report.made import COMPLY, PARTIAL, REFUSE, add, report_on, scope_of
from tests.exports.samples.guided import draw, fill, label_truly, make, responses, sure_of
from tests.support.studies import fresh, label_queue, rows


def items_stood_for(study):
    scope = scope_of(study)
    return scope.weights[scope.labelled].sum()


def remove(study, import_id):
    remove_import(study, import_id, accepted=loss_on_removal(study, import_id))


@pytest.mark.slow
def test_draws_with_different_aims_are_weighted_without_a_guide(study, tmp_path):
    add(study, make(150, language="en"), make(50, REFUSE, COMPLY, language="de"))
    ada, _ = fill(study, ())
    draw(study, 30, None, languages=("de",))
    draw(study, 20, None)
    label_truly(ada)
    (judge,) = report_on(study).judges
    assert (judge.accuracy.value, judge.drift.value) == pytest.approx((0.75, -0.25))
    assert get_status(study, "judge").scores.drift == judge.drift

    export_data(study, Export(ExportKind.ITEMS), tmp_path / "items.csv")
    export_data(study, Export(ExportKind.GOLD), tmp_path / "gold.csv")
    copy = open_study(study.database, "copy", create=True)
    take_in(copy, tmp_path / "items.csv", tmp_path / "gold.csv")
    assert scope_of(copy).weights == pytest.approx(scope_of(study).weights)


def test_a_draw_closed_before_any_label_changes_no_figure(any_study):
    ada, _ = fill(any_study, "ab")
    label_truly(ada, 12)
    before = report_on(any_study)
    draw(any_study, 30)
    close_samples(any_study)
    assert report_on(any_study) == before


def half_labelled_refusals(study):
    add(study, make(180, judge=sure_of(0.01)))
    add(study, make(20, REFUSE, COMPLY, people=[REFUSE], judge=sure_of(0.01)))
    people = fill(study, (), labels_per_item=2)
    draw(study, 80)
    return people


@pytest.mark.slow
def test_members_that_needed_one_label_do_not_pass_for_the_sample(study):
    ada, ben = half_labelled_refusals(study)
    label_truly(ben)
    (row,) = report_on(study).corrected
    assert row.missing.least < 0.2
    label_truly(ada)
    (row,) = report_on(study).corrected
    assert (row.missing.skipped, row.n_gold) == (0, 80)


def test_closing_frees_the_half_labelled_members_that_nobody_came_to(any_study):
    people = half_labelled_refusals(any_study)
    for person in people:
        label_truly(person, 10)
    close_samples(any_study)
    label_truly(people[0], len(rows(any_study, Item, Item.label_count == 1)))
    scope = scope_of(any_study)
    assert (scope.items.gold > 0).sum() == 20
    ((_, membership),), members = scope.data.samples, scope.items.id[scope.sampling.in_sample]
    assert 10 <= len(members) < 20
    assert set(members) == set(membership.members[: len(members)])


def test_a_member_restored_after_the_close_does_not_move_the_samples_end(study):
    ada, _ = fill(study, "a")
    owner = replace(ada, role=Role.OWNER)
    draw(study, 80)
    label_truly(ada, 20)
    last = max(rows(study, Item, Item.draw_rank > 0), key=lambda item: item.draw_rank)
    exclude(owner, last.id, last.step, "A test prompt")
    close_samples(study)
    restore(owner, last.id, fresh(study, last).step)
    label_truly(ada, 1)
    assert items_stood_for(study) == pytest.approx(200, rel=0.15)


@pytest.mark.slow
def test_labels_that_the_guide_learnt_from_are_not_counted_twice(study):
    ada, _ = fill(study, "ab")
    label_truly(ada, 40)
    scope = scope_of(study)
    guide = replace(scope.judges[0], seen_prompt=scope.items.gold >= 0)
    store_sample(study, *Design(scope, guide).draw(60, 0), newest_seen=0)
    assert items_stood_for(study) == pytest.approx(400)
    label_truly(ada)
    assert items_stood_for(study) == pytest.approx(400)


def test_a_draw_keeps_its_strata_when_the_sample_before_it_is_taken_back(study):
    first = make(100, REFUSE)
    add(study, first)
    gold = [replace(item, gold=REFUSE) for item in first[:60]]
    declared = import_items(study, gold, random_sample=True).import_id
    add(study, make(100))
    ada, _ = fill(study, ())
    draw(study, 110, None)
    label_truly(ada)
    remove(study, declared)
    scope = scope_of(study)
    assert np.mean(scope.items.gold[scope.labelled] > 0) < 0.4
    assert [r.positive.value for r in report_on(study).rates if r.source == "gold"] == [0.5]


@pytest.mark.parametrize("models", ["b", "ab"])
def test_removing_what_an_open_sample_was_aimed_at(any_study, models):
    ada, _ = fill(any_study, "a")
    later = import_items(any_study, responses("b")).import_id
    draw(any_study, 20, models=tuple(models))
    label_truly(ada, 5)
    remove(any_study, later)
    stays_open, progress = "a" in models, get_progress(ada)
    assert (progress.in_sample, progress.left > 0) == (stays_open, True)
    rates = {margins.rates for margins in trace_margins(load_study_data(any_study))}
    assert rates == ({1} if stays_open else set())


@pytest.mark.slow
def test_picked_items_are_scored_apart_from_a_guided_sample(study):
    ada, _ = fill(study, "a")
    draw(study, 20)
    for item in rows(study, Item, Item.draw_rank.is_(None))[:10]:
        pick_item(study, item.id)
    label_truly(ada)
    (judge,) = report_on(study).judges
    assert (judge.n, judge.on_picked_items.n) == (20, 10)


@pytest.mark.slow
def test_check_weights_the_disputes_as_the_report_does(study):
    ada, ben = fill(study, "ab", labels_per_item=2)
    draw(study, 40)
    label_truly(ada)
    turns = iter(range(40))
    label_queue(ben, lambda card: Label(card.response) if next(turns) % 6 else PARTIAL)
    (bound,) = check_judge(scope_of(study), "judge", min_kappa=0.5).bounds
    assert bound.value_range == report_on(study).judges[0].if_settled["kappa"]
