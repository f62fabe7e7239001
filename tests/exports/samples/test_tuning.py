"""What the Judges page says of a guided sample's gold."""

import pytest

from db.identity import is_held_back
from db.judging.versions import find_judge
from judges.analysis.scores.judge_status import gold_weights
from judges.kinds.classifier.kind import ClassifierSettings
from judges.managing import files
from judges.managing.workbench import compare_versions
from tests.exports.report.made import scope_of
from tests.exports.samples.guided import fill


def test_without_a_guided_sample_gold_has_no_weights(study):
    fill(study, "a")
    assert gold_weights(study) is None


@pytest.mark.slow
def test_the_workbench_weights_scores_and_not_counts(labelled):
    scope, judge = scope_of(labelled), find_judge(labelled, "judge")
    tuning = [at for at in scope.labelled if not is_held_back(scope.items.prompt[at])]
    right, weights = (scope.items.gold == scope.judge("judge").said)[tuning], scope.weights[tuning]
    change = compare_versions(labelled, judge, judge, gold_weights(labelled))
    assert change.after.accuracy.value == pytest.approx(weights[right].sum() / weights.sum())
    assert change.after.accuracy.value > right.mean() + 0.005
    assert (change.paired, len(change.wrong)) == (len(tuning), (~right).sum())


@pytest.mark.slow
def test_the_classifier_says_that_its_gold_was_hard_also_once_saved(labelled):
    judge = ClassifierSettings(harder_test=True).add(labelled, "classifier")
    loaded = files.from_file(labelled, "loaded", files.to_file(labelled, judge), "saved.skops")
    assert all("not weighted" in each.settings["notes"][-1] for each in (judge, loaded))
