"""Gold speaks for other items only through a sample that was drawn here or declared."""

import pytest

from db.labels import Label
from db.studies import open_study, set_labels_per_item
from judges.analysis.schema.rate import Method
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, rate, report_on
from tests.support.studies import join, label_queue

make = Maker()


def ordinary():
    return [*make(200, REFUSE), *make(1800)]


def curated():
    return [*make(70, REFUSE, COMPLY, gold=True), *make(30, gold=True)]


@pytest.mark.parametrize("order", [(ordinary, curated), (curated, ordinary)])
def test_a_curated_file_corrects_no_rate_in_either_order(study, order):
    for items in order:
        add(study, items())
    report = report_on(study)
    assert report.corrected == []
    assert (rate(report, "gold").method, rate(report, "gold").n) == (Method.SOME_GOLD, 100)
    assert (report.counts.gold_random, report.counts.gold_not_random) == (0, 100)
    assert report.judges[0].n == 100


def sampled():
    return [*make(20, REFUSE, gold=True), *make(180, gold=True), *make(180, REFUSE), *make(1620)]


@pytest.mark.parametrize("order", [(sampled, curated), (curated, sampled)])
def test_beside_a_declared_sample_it_counts_for_itself(study, order):
    for items in order:
        add(study, items(), random=items is sampled)
    report = report_on(study)
    for row in (rate(report, "gold"), *report.corrected):
        assert row.positive.value == pytest.approx(270 / 2100)
    assert report.corrected[0].n_gold == 200


@pytest.mark.slow
def test_a_large_curated_file_after_the_draws_leaves_the_correction_standing(study):
    add(study, make(30, REFUSE), make(270))
    set_labels_per_item(study, 1)
    label_queue(join(study, "Ada")[0], lambda card: Label(card.response), 80)
    add(study, curated())
    (corrected,) = report_on(study).corrected
    assert (corrected.positive.value, corrected.n_gold) == (0.25, 80)


def test_an_export_keeps_it_apart_from_the_sample(study, cli, tmp_path):
    add(study, curated())
    add(study, sampled(), random=True)
    files = [tmp_path / f"{kind}.jsonl" for kind in ("items", "gold", "verdicts")]
    for file in files:
        cli("export", file.stem, "--out", file)
    cli("import", *files, "--study", "copy")
    (corrected,) = report_on(open_study(study.database, "copy")).corrected
    assert (corrected.positive.value, corrected.n_gold) == (pytest.approx(270 / 2100), 200)


def test_a_set_labelled_throughout_is_a_census_until_items_are_added(study):
    add(study, curated())
    report = report_on(study)
    assert (rate(report, "gold").method, report.corrected[0].positive.value) == (Method.GOLD, 0.7)
    assert (report.counts.gold_random, report.counts.gold_not_random) == (100, 0)
    add(study, make(5))
    assert rate(report_on(study), "gold").method == Method.SOME_GOLD
