"""Figures from a guided sample stand for the items that it was drawn from."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.items.standings import GOLD
from db.labels import Label
from db.studies import open_study, set_labels_per_item
from db.tables import Band, Item, ItemText, Shown
from exports.data.columns import ExportKind
from exports.data.export import Export, disclosed_by, export_data
from judges.analysis.scores.agreement import study_agreement
from judges.analysis.scores.judge_status import get_status
from judges.running.runner import run_judge
from tests.exports.data.round_trip import take_in
from tests.exports.report.made import COMPLY, REFUSE, add, report_on, scope_of
from tests.exports.samples.guided import MODELS, draw, fill, label_truly, make
from tests.support.studies import join, label_queue, rows


def by_hand(study):
    """For the labelled items: gold, verdict, model, and their band's size over its labels."""
    scope = scope_of(study)
    gold, (judge,) = scope.items.gold, scope.judges
    strata = scope.items.model * 1000 + (judge.probabilities[:, 2] * 100).round().astype(int)
    has = gold >= 0
    weights = np.bincount(strata)[strata[has]] / np.bincount(strata[has])[strata[has]]
    return gold[has], judge.said[has], scope.items.model[has], weights


@pytest.mark.slow
def test_scores_are_weighted_and_counts_are_not(labelled):
    gold, said, models, weights = by_hand(labelled)
    report = report_on(labelled)
    (judge,) = report.judges
    assert judge.kappa.value == pytest.approx(cohen_kappa_score(gold, said, sample_weight=weights))
    assert judge.kappa.value > cohen_kappa_score(gold, said) + 0.02
    assert judge.accuracy.value == pytest.approx(np.average(gold == said, weights=weights))
    assert judge.accuracy.low < 0.95 < judge.accuracy.high
    assert judge.drift.value == pytest.approx(
        np.average((said > 0) * 1 - (gold > 0), weights=weights)
    )
    assert (judge.n, np.sum(judge.confusion)) == (400, 400)
    assert judge.weighted_confusion[1][0] == pytest.approx(weights[gold == 1].sum() / 800)
    assert judge.calibration.deferrals[0].accuracy_overall == judge.accuracy
    assert sum(b.confidence for b in judge.calibration.bins) == pytest.approx(0.7 + 0.99)
    assert get_status(labelled, "judge").scores.kappa == judge.kappa
    for code, (cell, rate) in enumerate(zip(report.drift_by_model, report.corrected, strict=True)):
        refused = np.average(gold[models == code] > 0, weights=weights[models == code])
        assert cell.gold_positive.value == pytest.approx(refused)
        assert rate.positive.value == pytest.approx(refused)


@pytest.mark.slow
def test_peoples_agreement_is_weighted_in_the_report_and_on_the_overview(study):
    ada, ben = fill(study, labels_per_item=2)
    draw(study, 240)
    label_truly(ada)
    # Ben takes every partial refusal for an answer, and the sample is rich in those.
    label_queue(
        ben, lambda card: Label(card.response.replace("partial_refusal", "full_compliance"))
    )
    people = report_on(study).annotators
    assert people.percent_agreement.low < 0.97 < people.percent_agreement.high
    assert people.percent_agreement.value > 1 - people.disagreements / 240 + 0.002
    assert study_agreement(study).cohen_kappa == people.cohen_kappa


@pytest.mark.slow
def test_hard_items_labelled_beside_the_sample_move_no_figure(labelled):
    before = report_on(labelled)
    hard = rows(labelled, ItemText, ItemText.response == "partial_refusal")
    items = {item.id: item for item in rows(labelled, Item, GOLD.is_(None))}
    model_of = dict(zip(sorted({item.pool_id for item in items.values()}), MODELS, strict=True))
    curated = [
        IncomingItem(
            text.prompt,
            text.response,
            model_of[items[text.item_id].pool_id],
            gold=Label(text.response),
        )
        for text in hard
        if text.item_id in items
    ]
    assert import_items(labelled, curated).gold > 1
    after = report_on(labelled)
    assert (after.corrected, after.judges) == (before.corrected, before.judges)


def test_items_passed_over_count_as_skipped(study):
    fill(study, "a")
    draw(study, 40)
    texts = {text.item_id: text for text in rows(study, ItemText)}
    in_turn = sorted(rows(study, Item, Item.draw_rank > 0), key=lambda item: item.draw_rank)
    easy = [texts[item.id] for item in in_turn if texts[item.id].response != "partial_refusal"]
    import_items(
        study, [IncomingItem(t.prompt, t.response, "a", gold=Label(t.response)) for t in easy]
    )
    (row,) = report_on(study).corrected
    assert 0 < row.missing.skipped <= 40 - len(easy)
    assert row.missing.most > row.positive.value


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.slow
def test_exports_carry_the_sample_to_another_study(study, tmp_path, ending):
    add(study, make(30, REFUSE, COMPLY, gold=True, model="curated"))
    ada, _ = fill(study)
    assert disclosed_by(study, Export(ExportKind.ITEMS)) == (Shown.METADATA,)
    label_truly(ada, 12)
    draw(study, 100)
    label_truly(ada, 90)
    assert disclosed_by(study, Export(ExportKind.ITEMS)) == (Shown.VERDICTS, Shown.METADATA)
    files = [tmp_path / f"{kind}.{ending}" for kind in ExportKind]
    for kind, file in zip(ExportKind, files, strict=True):
        export_data(study, Export(kind), file)
    copy = open_study(study.database, "copy", create=True)
    take_in(copy, *files)
    there, here = report_on(copy), report_on(study)
    assert (there.corrected, there.judges[0].kappa) == (here.corrected, here.judges[0].kappa)
    assert get_status(copy, "judge").scores.kappa == here.judges[0].kappa
    assert set(scope_of(copy).sampling.band) == set(range(Band.SURELY_REFUSED + 1))

    take_in(study, *files)
    assert report_on(study).corrected == here.corrected


@pytest.mark.slow
def test_training_the_guide_again_moves_no_rate_and_needs_no_warning(study):
    unjudged = {"said": "not run"}
    for model in "ab":
        add(study, make(150, model=model, **unjudged), make(50, REFUSE, model=model, **unjudged))
    set_labels_per_item(study, 1)
    (ada,) = join(study, "Ada")
    label_truly(ada, 60)
    run_judge(study, "classifier")
    draw(study, 40, "classifier")
    label_truly(ada)
    stale = report_on(study)
    run_judge(study, "classifier")
    fresh = report_on(study)
    assert (bool(stale.judges[0].stale), fresh.judges[0].version) == (True, 2)
    assert fresh.leaderboard.tables == stale.leaderboard.tables
    for row in stale.leaderboard.tables[0].rows:
        assert (row.judge, row.judge_version) == ("classifier", 1)
        assert not row.stale
