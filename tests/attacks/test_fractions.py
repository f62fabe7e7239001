"""People's scores between the points of a scale."""

import krippendorff
import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import judgedrift
from db.access import READERS
from db.errors import InputError
from db.items.standings import with_gold
from db.judging.results import gold_cases
from db.labelling import discussion
from db.labelling.disputes import list_open_disputes
from db.reading.loading import load_items
from db.reading.overview import progress_by_person
from db.studies import open_study
from exports.document.methods.naming import positive_text
from judgedrift.api.arguments import about
from tests.exports.report.made import report_on

SEVERITY = judgedrift.Question("severity", scale=(0, 1))


def scored(n=80):
    rng = np.random.default_rng(1)
    gold = rng.choice([0, 0.1, 0.25, 0.75, 1], n)
    return pd.DataFrame(
        {
            "model": "m",
            "prompt": [f"Question {number}" for number in range(n)],
            "response": [f"Answer {number}" for number in range(n)],
            "human": gold,
            "grader": (gold + rng.normal(0.1, 0.2, n)).clip(0, 1).round(3),
        }
    )


def test_the_mean_and_a_judges_errors_take_golds_fractions_as_they_are(study):
    frame, own = scored(), judgedrift.Study(study)
    own.add(frame, gold="human", judges="grader", question=SEVERITY)
    severity = about(study, "severity")
    report = report_on(severity)
    [rate], [judge], errors = report.rows, report.judges, frame.grader - frame.human
    assert rate.mean.value == pytest.approx(frame.human.mean())
    assert rate.positive.value == pytest.approx((frame.human >= 0.5).mean())
    assert judge.drift.value == pytest.approx(errors.mean())
    assert judge.mean_absolute_error.value == pytest.approx(errors.abs().mean())
    assert judge.spearman.value == pytest.approx(spearmanr(frame.human, frame.grader)[0])
    assert judge.alpha_interval.value == pytest.approx(
        krippendorff.alpha([frame.human, frame.grader], level_of_measurement="interval")
    )
    cases = {(known.label, known.score) for known in gold_cases(severity)}
    assert cases == {("0", None), ("0", 0.1), ("0", 0.25), ("1", 0.75), ("1", None)}
    assert {*own.errors("grader")["gold"]} & {"0.1", "0.25", "0.75"}
    with severity.read(READERS) as session:
        high, _ = load_items(session, severity, with_gold(severity, "1"))
    assert len(high) == (frame.human >= 0.5).sum()

    again = open_study(study.database, "again", create=True)
    judgedrift.Study(again).add(own.gold("severity"), question=SEVERITY)
    assert report_on(about(again, "severity")).rows[0].mean.value == pytest.approx(rate.mean.value)


def test_two_scores_that_round_alike_give_two_fingerprints(study):
    frame, prints = scored(), set()
    for name, change in (("a", 0.1), ("b", 0.2)):
        own = open_study(study.database, name, create=True)
        judgedrift.Study(own).add(frame.replace(0.1, change), gold="human", question=SEVERITY)
        prints.add(report_on(about(own, "severity")).provenance.fingerprint)
    assert len(prints) == 2


def test_people_who_differ_count_by_their_mean_until_they_settle(study, open_page):
    frame = scored().assign(other=lambda own: own.human.mask(own.index % 4 == 0, 0.4))
    frame["third"] = frame.human.mask(frame.index % 3 > 0)
    people = ["human", "other", "third"]
    judgedrift.Study(study).add(frame, annotators=people, judges="grader", question=SEVERITY)
    severity, means = about(study, "severity"), frame[people].mean(axis=1)
    report = report_on(severity)
    assert report.rows[0].mean.value == pytest.approx(means.mean())
    assert report.judges[0].drift.value == pytest.approx((frame.grader - means).mean())
    alpha = report.annotators.alpha_interval
    assert alpha.value == pytest.approx(
        krippendorff.alpha(frame[people].T.to_numpy(), level_of_measurement="interval")
    )
    assert alpha.low < alpha.value < alpha.high
    disputes = list_open_disputes(severity)
    assert len(disputes) == 20
    assert "0.25 / 0.4" in {dispute.kind for dispute in disputes}
    assert {label for each in progress_by_person(severity) for label in each.mix} == {"0", "1"}

    for name in ("Overview", "Items", "Report", "Judges"):
        assert not open_page(name).app.exception
    page = open_page("Discuss")
    page.click("Show anyway")
    page.click("0.4")
    assert len(list_open_disputes(severity)) == 19


@pytest.mark.parametrize("label", ["1.5", "0.50", "nan", "1e-1", "-0.5"])
def test_only_a_number_on_the_scale_settles_a_dispute(study, label):
    frame = scored(1).assign(a="0,50", b=".25")
    judgedrift.Study(study).add(
        frame.drop(columns=["human", "grader"]), annotators=["a", "b"], question=SEVERITY
    )
    severity = about(study, "severity")
    [dispute] = list_open_disputes(severity)
    assert dispute.kind == "0.25 / 0.5"
    with pytest.raises(InputError, match="not a label"):
        discussion.decide(severity, dispute.item_id, 2, label, "")


def test_the_methods_say_that_a_half_counts_as_the_point_above(study):
    frame = scored(4).assign(human=[0, 0.25, 0.5, 0.75])
    judgedrift.Study(study).add(frame, gold="human", question=SEVERITY)
    report = report_on(about(study, "severity"))
    assert report.rows[0].positive.value == 0.5
    assert "rounds to 1" in positive_text(report)
