"""Gold speaks for other items only through a sample that was drawn here or declared."""

import pytest

from exports.report.shapes import Basis
from tests.report.made import COMPLY, REFUSE, Maker, add, rate, report_on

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
    assert (rate(report, "gold").basis, rate(report, "gold").n) == (Basis.PART, 100)
    assert (report.counts.gold_random, report.counts.gold_not_random) == (0, 100)
    assert report.judges[0].n == 100
