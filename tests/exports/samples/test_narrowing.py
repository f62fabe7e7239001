from statistics import median

import pytest

from db.reading.loading import load_study_data
from db.sampling.samples import close_samples
from judges.analysis.samples.narrowing import trace_margins
from tests.exports.report.made import report_on
from tests.exports.samples.guided import draw, fill, label_truly

AIM = ("a", "b", "c")


def reported(study):
    (table,) = report_on(study, models=AIM).leaderboard.tables
    margins = [row.published.margin for row in table.rows if row.published]
    return median(margins), max(margins)


@pytest.mark.parametrize("guide", ["judge", None])
@pytest.mark.slow
def test_each_point_is_what_the_report_said_then(study, guide):
    ada, _ = fill(study)
    draw(study, 120, guide, models=AIM)
    said = []
    for _ in range(3):
        label_truly(ada, 30)
        said.append(reported(study))
    start, *so_far, forecast = trace_margins(load_study_data(study))
    assert (start.labelled, start.rates, start.checked, start.widest) == (0, 3, 0, None)
    assert [step.labelled for step in so_far] == [30, 60, 90]
    assert [(step.typical, step.widest) for step in so_far] == said

    label_truly(ada)
    end = trace_margins(load_study_data(study))[-1]
    assert [(step.labelled, step.is_forecast) for step in (forecast, end)] == [
        (120, True),
        (120, False),
    ]
    assert forecast.typical == pytest.approx(end.typical, rel=0.4)
    close_samples(study)
    assert trace_margins(load_study_data(study)) == []
