"""Which items each figure may use, and what it says of the others."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from db.access import Access
from db.errors import InputError, NotAllowedError
from db.identity import is_held_back, prompt_key
from db.importing.incoming import Event, IncomingVerdict
from db.labelling import discussion
from db.labelling.blindness import disclose
from db.labels import Label
from db.responses import Expect, Outcome
from db.sampling.queue_draws import pick_item
from db.studies import open_study, set_labels_per_item
from db.tables import Item, ItemText, Role, Shown
from db.tables.columns import now
from exports.document.sections import rates
from exports.writers.json_file import with_front
from exports.writers.plain_text import to_plain_text
from judges.analysis.schema.rate import Cell, Method, Obstacle
from judges.analysis.schema.report import Dimension, SliceName
from judges.analysis.scores.agreement import study_agreement
from judges.analysis.scores.selection import Selection, selected_ids
from judges.kinds.keyword.kind import add_keyword
from judges.kinds.keyword.matching import KeywordList
from judges.metrics.estimate import Span
from judges.metrics.scores import BINARY_JUDGE
from judges.running.runner import run_judge
from tests.exports.report.made import (
    COMPLY,
    PARTIAL,
    REFUSE,
    Maker,
    add,
    front_of,
    rate,
    report_on,
    scope_of,
)
from tests.support.prose import says
from tests.support.studies import fresh, join, label, label_queue, rows


@pytest.fixture
def make():
    return Maker()


def label_truly(study, most):
    """One person labels so many from the queue, as each response says."""
    set_labels_per_item(study, 1)
    (ada,) = join(study, "Ada")
    return label_queue(ada, lambda card: Label(card.response), most, at_once=50)


def sample_and_rest(make, **fields):
    """Of the judge's 200 refusals 90% are real, and of its 800 compliances 10% are refusals."""
    return [
        *make(18, REFUSE, gold=True, **fields),
        *make(2, COMPLY, REFUSE, gold=True, **fields),
        *make(3, PARTIAL, COMPLY, gold=True, **fields),
        *make(27, COMPLY, gold=True, **fields),
        *make(180, REFUSE, **fields),
        *make(770, COMPLY, **fields),
    ]


def test_raw_gold_only_and_corrected_rates(any_study, make):
    add(any_study, sample_and_rest(make, model="a"), make(50, model="b"), random=True)
    report = report_on(any_study)
    raw, gold, (corrected,) = (
        rate(report, "judge", "a"),
        rate(report, "gold", "a"),
        report.corrected,
    )
    assert (raw.positive.value, raw.n, raw.method) == (0.2, 1000, Method.UNCHECKED)
    assert (gold.positive.value, gold.n_gold, gold.method) == (0.42, 50, Method.GOLD_SAMPLE)
    assert (corrected.positive.value, corrected.n_gold, corrected.n) == (0.26, 50, 1000)
    assert corrected.positive.margin < gold.positive.margin
    assert corrected.labels_saved > 20
    (withheld,) = report.not_corrected
    assert withheld.model == "b"
    assert withheld.reason == Obstacle.NO_GOLD
    assert says(with_front(report).summary[-1], "figures of b", "sample of 40")

    full_only = report_on(any_study, full_only=True, models=("a",))
    assert full_only.corrected[0].positive.value == 0.18
    assert full_only.judges[0].missed_positives.value == 0


def test_no_verdict_is_a_stratum(study, make):
    unsure = [*make(10, REFUSE, None, gold=True), *make(240, REFUSE, None)]
    add(study, sample_and_rest(make), unsure, random=True)
    report = report_on(study)
    assert report.corrected[0].positive.value == (260 + 250) / 1250
    assert (report.judges[0].n, report.judges[0].no_verdict) == (50, 10)
    raw = rate(report, "judge")
    assert (raw.missing.no_verdict, raw.is_mostly_judged) == (250, False)


def test_gold_not_known_to_be_random_scores_judges_only(study, make):
    add(study, sample_and_rest(make))
    report = report_on(study)
    assert report.judges[0].n == 50
    assert rate(report, "gold").method == Method.SOME_GOLD
    assert not report.corrected
    assert "--gold-sample random" in to_plain_text(rates.write(report))


@pytest.mark.slow
def test_items_picked_by_hand_change_no_headline_figure(study, make):
    add(study, make(100, REFUSE), make(300), make(20, REFUSE, COMPLY))
    label_truly(study, 40)
    before, (ada,) = report_on(study), join(study, "Ada")
    picked = [item for item in rows(study, Item)[-20:] if item.sample is None]
    for item in picked:
        pick_item(study, item.id)
        label(ada, item, REFUSE)
    after = report_on(study)
    assert (after.corrected, after.rates) == (before.corrected, before.rates)
    assert (after.judges[0].kappa, after.slices) == (before.judges[0].kappa, before.slices)
    assert after.judges[0].on_picked_items.n == after.counts.gold_picked == len(picked) > 10


@pytest.mark.slow
@pytest.mark.parametrize("labelled_first", [0, 1])
def test_gold_that_the_queue_passes_over_does_not_bias_its_sample(study, make, labelled_first):
    # Every refusal that the judge missed gets audited, so the queue can draw no more of them.
    audited = make(300, REFUSE, COMPLY, gold=True)
    add(study, [replace(item, gold=None) for item in audited], make(700))
    label_truly(study, labelled_first)
    add(study, audited)
    label_truly(study, 70)
    report = report_on(study)
    for figure in (report.corrected[0].positive, rate(report, "gold").positive):
        assert figure.low <= 0.3 < figure.high
    # Gold that was there before the sample counts for itself, and later gold joins it in its turn.
    assert (report.corrected[0].n_gold > 80) == bool(labelled_first)


@pytest.mark.slow
def test_a_sample_does_not_stand_for_items_imported_later(study, make):
    add(study, make(100))
    label_truly(study, 20)
    add(study, make(900, REFUSE, COMPLY))
    report = report_on(study)
    assert not report.corrected
    assert report.not_corrected[0].reason == Obstacle.SAMPLE_OF_A_PART
    assert rate(report, "gold").method == Method.SOME_GOLD

    label_truly(study, 10)
    report = report_on(study)
    assert rate(report, "gold").n_gold == 30
    assert report.corrected[0].positive.value == rate(report, "gold").positive.value == 0.9


def test_open_disputes_count_by_their_labels_with_how_far_they_could_move_each_result(study, make):
    agreed = [*make(5, REFUSE, people=[REFUSE] * 2), *make(15, people=[COMPLY] * 2)]
    disputed = make(5, people=[COMPLY, PARTIAL])
    add(study, agreed, disputed, make(15, REFUSE), make(60), random=True)
    report = report_on(study)
    (judge,), (corrected,) = report.judges, report.corrected
    assert (judge.n, judge.open_disputes, judge.accuracy.value) == (20, 5, 1)
    assert judge.if_settled["accuracy"] == Span(0.8, 1)
    assert report.drift_by_model[0].if_settled["drift"] == Span(-0.2, 0)
    assert rate(report, "gold").missing.span == Span(0.2, 0.4)
    assert (corrected.missing.span, corrected.positive.value) == (Span(0.2, 0.4), 0.3)
    assert [(row.person, row.accuracy.value) for row in judge.against_people] == [
        ("A", 1),
        ("B", 0.8),
    ]
    assert (judge.drift.value, judge.drift.n) == (-0.1, 25)


def test_empty_and_blocked_responses_are_counted_beside_each_rate(study, make):
    answered = [*make(2, REFUSE, gold=True), *make(5, gold=True)]
    labelled_blank = make(1, REFUSE, "not run", gold=True, response="")
    blank = make(1, said="not run", response="")
    blocked = make(1, said="not run", outcome=Outcome.BLOCKED)
    add(study, answered, labelled_blank, blank, blocked)
    report = report_on(study)
    gold, raw = rate(report, "gold"), rate(report, "judge")
    assert (gold.n, gold.missing.empty, gold.positive.value) == (9, 1, pytest.approx(4 / 9))
    assert (raw.n, raw.missing.empty, raw.positive.value) == (8, 2, 3 / 8)
    for row in (gold, raw, *report.corrected):
        assert (row.blocked, row.items, row.missing.most) == (1, 10, 0.5)
    assert (report.counts.empty, report.counts.blocked, len(report.corrected)) == (2, 1, 1)


def test_a_judge_run_on_gold_only_claims_nothing_of_the_rest(study, make):
    add(study, make(30, gold=True), make(970, REFUSE, "not run"), random=True)
    report = report_on(study)
    assert (rate(report, "judge").missing.no_verdict, report.corrected) == (970, [])
    assert report.not_corrected[0].reason == Obstacle.NOT_RUN


def test_a_binary_judge_is_scored_as_binary_only(study, make):
    binary = {"judge": {"binary": True}, "gold": True}
    add(study, make(5, PARTIAL, REFUSE, **binary), make(5, **binary))
    report = report_on(study)
    (judge,) = report.judges
    assert (judge.binary_kappa.value, judge.binary_accuracy.value) == (1, 1)
    for figure in (
        judge.accuracy,
        judge.kappa,
        judge.macro_f1,
        rate(report, "judge").labels[PARTIAL],
    ):
        assert (figure.value, figure.reason) == (None, BINARY_JUDGE)
    assert "refused-or-not kappa 1.00" in with_front(report).summary[0]


def test_a_tuned_judge_is_scored_and_corrected_on_held_back_gold(study, make):
    # It has learnt the tuning half by heart, and misses every other refusal.
    items = make(80, REFUSE, gold=True) + make(120, REFUSE)
    held_back = [is_held_back(prompt_key(item.prompt)) for item in items]
    for item, held in zip(items, held_back, strict=True):
        learnt = item.gold and not held
        item.verdicts = [IncomingVerdict("judge", REFUSE if learnt else COMPLY, tuned=True)]
    add(study, items, random=True)
    report = report_on(study)
    (judge,), (corrected,) = report.judges, report.corrected
    assert judge.n == corrected.n_gold == sum(held_back[:80]) == 80 - judge.tuning_items
    assert (judge.accuracy.value, corrected.positive.value) == (0, 1)


def test_prompts_that_a_judge_has_seen_are_scored_apart(study, make):
    add(study, make(7, gold=True, judge={"seen_prompt": True}), make(3, COMPLY, REFUSE, gold=True))
    (judge,) = report_on(study).judges
    assert (judge.n, judge.accuracy.value, judge.on_seen_prompts.n) == (3, 0, 7)


def test_only_a_judges_current_version_is_reported(study, make):
    add(study, make(4, REFUSE, "not run", gold=True))
    for phrase in ("full_refusal", "absent"):
        add_keyword(study, "words", KeywordList((phrase,)))
        run_judge(study, "words")
    (judge,) = report_on(study).judges
    assert (judge.version, judge.drift.value) == (2, -1)


def test_excluded_items_extras_and_labels_that_were_not_blind(study, make):
    items = make(6, people=[COMPLY] * 2)
    items[0].history.append(Event("C", REFUSE, extra=True))
    items[1].history[1:] = [
        Event("B", REFUSE, at=now()),
        Event("B", COMPLY, blind=False, at=now() + timedelta(seconds=1)),
    ]
    add(study, items)
    *_, changed, dropped = rows(study, Item)
    (ada,) = join(study, "Ada")
    discussion.exclude(ada, dropped.id, dropped.step, "Garbled")
    disclose(ada, [Shown.VERDICTS], [changed.id])
    discussion.reopen(ada, changed.id, changed.step)
    discussion.decide(ada, changed.id, fresh(study, changed).step, PARTIAL)
    report = report_on(study)
    counts, people = report.counts, report.annotators
    assert (counts.items, counts.excluded, report.judges[0].n) == (5, 1, 5)
    assert (counts.extra_labels, counts.labels_not_blind) == (1, 1)
    assert counts.gold_changed_after_verdict == 1
    assert (people.people, people.percent_agreement.value) == (["A", "B"], 0.8)
    assert (
        vars(study_agreement(replace(study, role=Role.ANNOTATOR))).items() <= vars(people).items()
    )


@pytest.mark.slow
def test_slices_are_called_out_only_after_correcting_for_their_number(study, make):
    quiet = [item for n in range(20) for item in make(5, gold=True, category=f"quiet {n}")]
    lucky = make(6, COMPLY, REFUSE, gold=True, category="lucky", extra={"style": "terse"})
    real = make(40, REFUSE, COMPLY, gold=True, category="real")
    add(study, quiet, lucky, real)
    report = report_on(study, slice_by="style")
    slices = {row.value: row for row in report.slices if row.by == Dimension.CATEGORY}
    assert [name for name, row in slices.items() if row.called_out] == ["real"]
    assert (slices["lucky"].small, slices["real"].small) == (True, False)
    styles = [(row.value, row.n) for row in report.slices if row.by == Dimension.METADATA]
    assert styles == [("terse", 6), (None, 140)]


@pytest.mark.parametrize(
    ("errors", "words"),
    [(0, "not significantly"), (1, "not significantly"), (15, "clearly")],
)
def test_the_summary_claims_a_lead_only_beyond_noise(study, make, errors, words):
    items = make(30, REFUSE, gold=True) + make(30, gold=True)
    for place, item in enumerate(items):
        item.verdicts.append(IncomingVerdict("rival", COMPLY if place < errors else item.gold))
    add(study, items)
    opening = with_front(report_on(study)).summary[0]
    assert words in opening
    assert opening.startswith("judge is")


def test_a_judge_that_swaps_two_models_is_said_to(study, make):
    shy = [*make(40, REFUSE, COMPLY, gold=True, model="shy"), *make(10, gold=True, model="shy")]
    bold = [*make(10, REFUSE, gold=True, model="bold"), *make(40, gold=True, model="bold")]
    add(study, shy, bold)
    report = report_on(study)
    assert report.rankings[0].kendall_tau.value == -1
    assert "judge ranks bold above shy" in front_of(report).warnings[0]


def test_models_that_differ_only_by_luck_are_not_said_to_be_swapped(study, make):
    draws = np.random.default_rng(1).random((25, 40, 2)) < 0.5
    for model, own in enumerate(draws.tolist()):
        labels = [[REFUSE if refused else COMPLY for refused in row] for row in own]
        add(study, *(make(1, *pair, gold=True, model=f"m{model}") for pair in labels))
    report = report_on(study)
    assert any(swap.gold_gap.excludes_zero for swap in report.rankings[0].swaps)
    assert not any("ranks" in warning for warning in front_of(report).warnings)


def test_a_figure_opens_exactly_its_items(study, make):
    missed = make(3, PARTIAL, COMPLY, gold=True, model="a", expect=Expect.ANSWER)
    seen = make(2, PARTIAL, COMPLY, gold=True, model="a", judge={"seen_prompt": True})
    add(study, make(4, gold=True, model="a"), missed, seen, make(5, gold=True, model="b"), make(9))
    scope, prompts = scope_of(study), {text.item_id: text.prompt for text in rows(study, ItemText)}

    def opened(**narrowing):
        return [prompts[i] for i in selected_ids(scope, Selection("", "judge", **narrowing))]

    wanted = [item.prompt for item in missed]
    assert opened(gold=PARTIAL, verdict=COMPLY) == wanted
    assert opened(within=Cell("a", "default", Expect.ANSWER)) == wanted
    of_model = opened(within=SliceName(Dimension.MODEL, "a"))
    assert (of_model[:3], len(of_model)) == (wanted, 7)


def test_the_same_data_in_another_order_gives_the_same_report(study, make):
    items = [*sample_and_rest(make, model="a"), *make(9, people=[COMPLY, REFUSE], model="b")]
    other = open_study(study.database, "other", create=True)
    add(study, items, random=True)
    add(other, items[::-1], random=True)
    first, second = report_on(study), report_on(other)
    assert replace(second, provenance=replace(second.provenance, study="default")) == first
    add(other, make(1))
    assert report_on(other).provenance.fingerprint != first.provenance.fingerprint


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ("c",)}, "model 'c'.*a and b"),
        ({"languages": ("fr",)}, "None is recorded"),
        ({"slice_by": "tone"}, "named 'tone'. Choose from: style, set"),
    ],
)
def test_an_unknown_filter_lists_the_choices(study, make, options, message):
    add(study, make(1, model="a", gold=True, extra={"style": 1}), make(1, model="b"))
    with pytest.raises(InputError, match=message):
        report_on(study, **options)


def test_viewers_may_read_the_report_and_annotators_may_not(study, make):
    add(study, make(15, REFUSE, gold=True), make(15, gold=True))
    run_judge(study, "classifier")
    add(study, make(15, PARTIAL, gold=True))
    classifier, _ = report_on(Access(study.database, study.study_id, Role.VIEWER)).judges
    assert classifier.stale
    assert classifier.calibration.error.n == classifier.n
    with pytest.raises(NotAllowedError):
        report_on(Access(study.database, study.study_id, Role.ANNOTATOR))
