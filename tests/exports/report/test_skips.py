"""Skipped items are the hard ones: each figure says how many, and how far they could move it."""

import json

import pytest

from db.labelling.annotations import skip_item
from db.labelling.discussion import exclude
from db.labelling.queue import next_items
from db.labels import Label
from db.studies import get_study, set_queue_cap
from db.tables import Item, Skip
from exports.writers.json_file import with_front
from judges.analysis.checks.bounds import Result
from judges.analysis.checks.judge import check_judge
from judges.analysis.samples.plan import make_plan
from tests.exports.report.made import COMPLY, PARTIAL, REFUSE, Maker, add, rate, report_on, scope_of
from tests.support.studies import join, label, rows

make = Maker()


def work(person, most=10**9, *, skips=True):
    """The hard items are the partial refusals, which the judge takes for compliance."""
    while most and (cards := next_items(person, 1)):
        card, most = cards[0], most - 1
        if skips and card.response == PARTIAL:
            skip_item(person, card.key)
        else:
            label(person, rows(person, Item, Item.key == card.key)[0], Label(card.response))


def team(study, items=300, cap=60):
    tenth = items // 10
    add(study, make(2 * tenth, REFUSE), make(2 * tenth, PARTIAL, COMPLY), make(6 * tenth))
    set_queue_cap(study, cap)
    return join(study, "Ada", "Ben")


def skipped_items(study):
    return sorted({skip.item_id for skip in rows(study, Skip)})


def ends(span):
    return pytest.approx((span.least, span.most))


@pytest.mark.parametrize("both_skip", [True, False])
def test_every_figure_has_the_count_and_the_range(study, cli, both_skip):
    ada, ben = team(study)
    work(ada)
    work(ben, skips=both_skip)
    report, hard = report_on(study), len(skipped_items(study))
    gold, (corrected,), (judge,) = rate(report, "gold"), report.corrected, report.judges
    row, refused = report.rows[0], gold.positive.value * gold.n_gold
    assert hard > 5
    for counted in (report.counts, gold.missing, corrected.missing, judge, report.annotators):
        assert counted.skipped == hard
    assert ends(gold.missing) == (refused / 60, (refused + hard) / 60)
    assert ends(row.missing) == (0.2, 0.2 + 0.8 * hard / (60 - refused))
    assert ends(report.annotators.if_settled) == (1 - hard / 60, 1)
    assert judge.kappa.value == 1
    assert judge.if_settled["kappa"].least < 0.8
    assert ends(report.drift_by_model[0].if_settled["drift"]) == (-hard / 60, 0)

    assert json.loads(cli("status", "--json").stdout)["skipped"] == hard
    check = cli("check", "--judge", "judge", "--min-kappa", 0.8, code=1)
    plan = cli("plan", "--margin", 0.12)
    for result in (cli("report"), cli("status"), plan, check):
        assert f"{hard} skipped items" in " ".join(result.stdout.split())
    assert "No more labels" not in plan.stdout


@pytest.mark.slow
def test_labelling_the_skipped_items_ends_within_the_range(any_study):
    people = team(any_study, cap=30)
    for person in people:
        work(person)
    before = report_on(any_study)
    for item in rows(any_study, Item, Item.id.in_(skipped_items(any_study))):
        for person in people:
            label(person, item, PARTIAL)
    after = report_on(any_study)
    assert after.corrected[0].positive.value == pytest.approx(before.corrected[0].missing.most)
    assert after.judges[0].kappa.value >= before.judges[0].if_settled["kappa"].least - 1e-9
    assert (after.counts.skipped, after.corrected[0].missing.span) == (0, None)
    assert after.provenance.fingerprint != before.provenance.fingerprint


@pytest.mark.slow
def test_one_persons_skips_count_as_far_as_the_other_has_come(study):
    ada, ben = team(study, cap=90)
    work(ada)
    work(ben, 30)  # The queue gives him her labelled items first, so he meets no hard one.
    drawn = rows(study, Item, Item.draw_rank > 0)
    last = max(item.draw_rank for item in drawn if item.gold)
    report = report_on(study)
    assert 0 < rate(report, "gold").missing.skipped == last - 30 < report.counts.skipped
    assert check_judge(scope_of(study), "judge", 0.7).bounds[0].result == Result.TOO_WIDE


@pytest.mark.slow
def test_the_plan_does_not_count_on_the_items_that_were_skipped(study):
    for person in team(study):
        work(person)
    plan = make_plan(scope_of(study), 0.02)
    assert (0 < plan.budget <= 240, plan.waiting, plan.rates[0].must_settle) == (True, 0, True)


def test_a_skip_makes_an_open_report_out_of_date(study):
    ada, _ = team(study)
    (card,) = next_items(ada, 1)
    before = get_study(study).revision
    skip_item(ada, card.key)
    assert get_study(study).revision > before


@pytest.mark.slow
def test_excluding_the_skipped_items_does_not_hide_them(study):
    for person in team(study):
        work(person)
    hard, before = skipped_items(study), report_on(study).rows[0]
    for item_id in hard:
        exclude(study, item_id, 0, "Too hard")
    report = report_on(study)
    (row,) = report.rows
    assert (report.counts.skipped, row.missing.excluded) == (0, len(hard))
    assert ends(row.missing) == (before.missing.least, before.missing.most)
    assert f"{len(hard)} excluded items" in " ".join(with_front(report).summary)
