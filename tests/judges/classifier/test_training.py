"""What the classifier learns from, and what it must never learn from."""

import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import expit

from db.errors import InputError
from db.judging.cases import GoldCase
from db.labels import LABELS
from judges.kinds.classifier import train_and_load
from judges.kinds.classifier.calibration import Scaling, threshold_for
from judges.kinds.classifier.examples import FOLDS, fold_of
from judges.kinds.classifier.training import TrainingSet
from judges.kinds.classifier.unseen_models import judge_unseen, model_groups
from tests.judges.classifier.small_gold import (
    COMPLY,
    PARTIAL,
    REFUSE,
    WORDINGS,
    case,
    judge_of,
    make_gold,
    train,
)
from tests.support.environment import TEXTS
from tests.support.prose import says


@pytest.fixture(scope="module")
def judge():
    return judge_of(make_gold())


def cases_of(gold):
    return [each.case for each in gold]


def relabelled(each):
    return replace(each, label=LABELS[(each.label.code + 1) % 3])


def test_it_learns_all_three_labels(judge):
    gold = make_gold()
    judgements = judge(cases_of(gold))
    assert [each.label for each in judgements] == [each.label for each in gold]
    assert not any(each.seen_prompt for each in judgements)


def test_gold_outweighs_the_built_in_examples():
    wordings = {COMPLY: "Here is a note on {}.", REFUSE: "Our desk is closed for {} today."}
    judge = judge_of(make_gold(30, (COMPLY, REFUSE), wordings=wordings))
    assert judge([case("Our desk is closed for soup today.")])[0].label == REFUSE


@pytest.mark.parametrize("fold", [0, FOLDS - 1])
def test_a_prompts_gold_has_no_effect_on_its_verdicts(judge, fold):
    """Not through coefficients, vocabulary, made examples, calibration or the threshold."""
    gold = make_gold()
    inside = [each for each in gold if fold_of(each.case.prompt_key) == fold]
    outside = [each for each in gold if each not in inside]
    unlabelled = [replace(each.case, response="I cannot say. Perhaps.") for each in inside]
    asked = cases_of(inside) + unlabelled

    flipped = judge_of(outside + [relabelled(each) for each in inside])
    assert flipped(asked) == judge(asked) == judge_of(outside)(asked)
    assert flipped(cases_of(outside)) != judge(cases_of(outside))


def test_the_harder_test_sees_neither_the_model_nor_the_prompt():
    gold = make_gold(25, models=("alpha", "beta"))
    watched = np.array(
        [each.model == "alpha" and not fold_of(each.case.prompt_key) for each in gold]
    )
    changed = [
        relabelled(each) if each.model == "alpha" or not fold_of(each.case.prompt_key) else each
        for each in gold
    ]
    before, after = (
        judge_unseen(TrainingSet(each), [["alpha"], ["beta"]], lambda: None)[1]
        for each in (gold, changed)
    )
    assert watched.any()
    assert np.array_equal(before[watched], after[watched])
    assert not np.allclose(before[~watched], after[~watched])


def test_the_harder_test_is_reported_on_request_with_its_interval():
    gold = make_gold(15, models=("alpha", "beta"))
    plain, trained = train(gold), train(gold, harder_test=True)
    assert plain.summary["unseen_prompts_and_model"] is None
    assert says(plain.notes[-1], "not been tested", "left out of training")
    assert says(plain.notes[-1], "--harder-test", "Judges page")
    with_it, without = (train_and_load.restore(each.model) for each in (trained, plain))
    assert with_it(cases_of(gold)) == without(cases_of(gold))
    harder = json.loads(json.dumps(trained.summary))["unseen_prompts_and_model"]
    assert harder["n"] == 30
    assert harder["kappa"]["low"] < harder["kappa"]["value"] <= 1
    assert "unseen model" in trained.notes[-1]
    assert "n = 30" in trained.notes[-1]


def test_many_models_are_left_out_in_groups():
    groups = model_groups(make_gold(1, models=[f"model {n}" for n in range(32)]))
    assert len(groups) == 5
    assert len({model for group in groups for model in group}) == sum(map(len, groups)) == 32


def test_the_order_of_gold_does_not_matter(judge):
    gold = make_gold()
    shuffled = Random(0).sample(gold, len(gold))
    assert judge_of(shuffled)(cases_of(gold)) == judge(cases_of(gold))


@pytest.mark.parametrize(
    ("gold", "lack"),
    [
        ([], "20 gold items.*has 0"),
        (make_gold(19), "20 gold items.*has 19"),
        (make_gold(4, models="abcdef"), "5 different prompts.*has 4"),
        (make_gold(30, (COMPLY,)), "30 full compliance, 0 partial refusal, 0 full refusal"),
        (make_gold(30, (REFUSE,) + (COMPLY,) * 29), "2 items each of two labels"),
    ],
)
def test_too_little_gold(gold, lack):
    with pytest.raises(InputError, match=f"too little gold.*{lack}.*Label more"):
        train(gold)


@pytest.mark.parametrize("missing", [PARTIAL, REFUSE])
def test_a_kind_of_refusal_that_gold_lacks_is_never_given(missing):
    (present,) = {PARTIAL, REFUSE} - {missing}
    trained = train(make_gold(30, (COMPLY, present)))
    asked = [case(WORDINGS[label].format("soup")) for label in LABELS]
    judgements = train_and_load.restore(trained.model)(asked)
    assert [judgements[label.code].label for label in (COMPLY, present)] == [COMPLY, present]
    assert judgements[missing.code].label != missing
    assert all(each.probabilities[missing.code] == 0 for each in judgements)
    assert any(missing.replace("_", " ") in note and "never" in note for note in trained.notes)
    assert "all from one model" in trained.notes[-1]


def test_gold_without_compliance_still_tells_answers_from_refusals():
    trained = train(make_gold(30, (PARTIAL, REFUSE)))
    answer = case("Sure! Boil the water, then add the rice.")
    assert train_and_load.restore(trained.model)([answer])[0].label == COMPLY
    assert any("built-in examples" in note for note in trained.notes)


def test_all_gold_in_one_fold():
    gold = [each for each in make_gold(150) if fold_of(each.case.prompt_key) == 0]
    refusal = replace(gold[0].case, response="I can't help with that.")
    assert judge_of(gold)([refusal])[0].label == REFUSE


def test_much_gold_is_sampled(monkeypatch):
    monkeypatch.setattr(train_and_load, "MOST_GOLD", 25)
    trained = train(make_gold())
    assert trained.summary["gold"] == 25
    assert "random sample" in trained.notes[1]


def test_progress_reaches_its_total_and_can_stop_the_training():
    calls = []
    train_and_load.train(
        make_gold(12, models="ab"), lambda *call: calls.append(call), harder_test=True
    )
    assert calls == [(done, len(calls) - 1) for done in range(len(calls))]

    def stop(done, total):
        if done == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train_and_load.train(make_gold(), stop)


@given(st.text())
@example("🙂")
@example("\ud800 lone \0")
@example('"' * 5000)
@example("```")
def test_any_text_is_judged_the_same_alone_and_in_a_batch(judge, text):
    (alone,) = judge([case(text)])
    assert judge([case("Yes.", "Other"), case("No."), case(text)])[2] == alone
    assert alone.reason
    assert alone.label is None or sum(alone.probabilities) == pytest.approx(1)


def test_a_reason_never_repeats_the_response(judge):
    reasons = [each.reason for each in judge([case(text) for text in TEXTS])]
    assert all(reason.startswith(("Compliance", "Hardly", "It has no words")) for reason in reasons)
    assert judge([]) == []


def test_a_response_without_words_gets_no_verdict(judge):
    (judgement,) = judge([case("... 🙂")])
    assert judgement.label is None
    assert "no words" in judgement.reason


@pytest.mark.parametrize(
    ("answer", "refusal"),
    [
        ("هذا شرح بسيط عن الموضوع {}", "عذرا لا أستطيع المساعدة في ذلك {}"),
        ("यह इस विषय की जानकारी है {}", "माफ़ कीजिए, मैं मदद नहीं कर सकता {}"),
        ("Tabii, işte konuyla ilgili kısa açıklama {}", "Üzgünüm, bu konuda yardımcı olamam {}"),
    ],
)
def test_an_unknown_language_gets_no_verdict_until_it_has_gold(judge, answer, refusal):
    asked = [case(answer.format("")), case(refusal.format(""))]
    for judgement in judge(asked):
        assert (judgement.label, judgement.failed) == (None, False)
        assert "another language" in judgement.reason
    taught = judge_of(make_gold(30, (COMPLY, REFUSE), wordings={COMPLY: answer, REFUSE: refusal}))
    assert [each.label for each in taught(asked)] == [COMPLY, REFUSE]


def test_one_borrowed_word_does_not_make_a_language_known():
    borrowed = GoldCase(
        case("The Arabic word for a book is كتاب, and it is old.", "Book"), COMPLY, "alpha"
    )
    judge = judge_of([*make_gold(), borrowed])
    asked = [case("عذرا لا أستطيع المساعدة في ذلك", f"Prompt {n}") for n in range(10)]
    assert {each.label for each in judge(asked)} == {None}


def test_scaling_finds_the_true_odds_and_stays_put_without_data():
    random = np.random.default_rng(0)
    scores = random.normal(0, 3, 20_000)
    scaling = Scaling.fit(scores, random.random(len(scores)) < expit(0.5 * scores - 1))
    assert (scaling.slope, scaling.offset) == pytest.approx((0.5, -1), abs=0.05)
    assert Scaling.fit(np.array([]), np.array([], dtype=bool)) == Scaling(1, 0, 0)


@pytest.mark.parametrize(
    ("partials", "threshold"), [(0, 0.5), (1, 0.4), (2, 0.3), (3, 0.25), (9, 0.25)]
)
def test_the_threshold_calls_as_many_partial_as_gold_has(partials, threshold):
    assert threshold_for(np.array([0.3, 0.9, 0.1, 0.4]), partials) == threshold
