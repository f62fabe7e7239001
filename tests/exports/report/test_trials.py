"""A judge with too few verdicts on gold is named apart, and changes nothing for the others."""

import pytest

from db.importing.incoming import IncomingVerdict
from exports.document.sections import summary
from exports.writers.json_file import with_front
from judgedrift.judge_tables import headline, remarks
from judges.analysis.samples.plan import make_plan
from judges.analysis.scores.judge_status import get_status
from tests.exports.report.made import (
    COMPLY,
    PARTIAL,
    REFUSE,
    Maker,
    add,
    front_of,
    report_on,
    scope_of,
)
from tests.support.prose import says

make = Maker()


def items():
    gold = [*make(100, REFUSE, gold=True), *make(30, PARTIAL, COMPLY, gold=True)]
    return [*gold, *make(270, gold=True), *make(200, model="new")]


def try_on(study, some, **fields):
    for item in some:
        item.verdicts = [IncomingVerdict("trial", item.gold or COMPLY, **fields)]
    add(study, some)


@pytest.mark.parametrize("binary", [False, True])
def test_a_trial_adds_one_note_and_moves_nothing(study, cli, binary):
    add(study, every := items())
    before = report_on(study)
    try_on(study, [*every[:2], *every[200:203]], binary=binary)
    after = report_on(study)
    assert front_of(after) == front_of(before)
    assert says(summary.judge_table(after).note, "Too few verdicts", "trial")
    assert (after.rows, after.drift_by_model) == (before.rows, before.drift_by_model)
    assert (after.slices, after.rankings) == (before.slices, before.rankings)
    assert after.differences[0].binary_kappa.value is None
    assert [judge.too_few_verdicts for judge in after.judges] == [False, True]
    assert make_plan(scope_of(study), 0.05).judge == "judge"

    standing = get_status(study, "trial")
    assert headline(study.question, standing)[1:] == [5, None, None, None]
    assert "too few verdicts to compare" in remarks(standing)
    assert "too few verdicts" in " ".join(cli("judge", "list").stdout.split())


@pytest.mark.parametrize(("verdicts", "too_few"), [(39, True), (40, False)])
def test_the_report_and_the_list_of_judges_draw_one_line(study, verdicts, too_few):
    add(study, every := items())
    try_on(study, every[80 : 80 + verdicts])
    assert report_on(study).judges[1].too_few_verdicts == too_few
    assert get_status(study, "trial").too_few_verdicts == too_few


def test_little_gold_judged_throughout_is_no_trial(study):
    add(study, make(3, REFUSE, gold=True), make(3, gold=True))
    assert "it agrees with people" in with_front(report_on(study)).summary[0]


def test_a_trial_alone_gives_no_headline_score(study):
    every = make(60, REFUSE, "not run", gold=True) + make(60, said="not run", gold=True)
    add(study, every)
    try_on(study, every[58:63])
    assert "too few verdicts" in with_front(report_on(study)).summary[0]


def test_a_judge_without_gold_still_serves_a_model_that_only_it_has_judged(study):
    add(study, items())
    try_on(study, make(50, model="newest"))
    rows = report_on(study).leaderboard.tables[0].rows
    judges = {row.model: row.judge for row in rows}
    assert judges == {"unknown": None, "new": "judge", "newest": "trial"}
