from enum import StrEnum

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from judgedrift import InputError, Question, audit, judge, open_study
from tests.api.support import COMPLY, demo_frame, small_frame
from tests.support.card import press, saved

pytestmark = pytest.mark.filterwarnings("ignore:(Only some of|A gold export)")
TONE = Question("tone", labels=["warm", "cold"])


@pytest.fixture
def own(tmp_path):
    with open_study(tmp_path / "judgedrift.db") as study:
        yield study


def test_adding_again_adds_nothing_and_a_failed_add_nothing_at_all(own):
    frame = small_frame()
    assert own.items().empty
    with pytest.raises(InputError, match="labels="):
        own.add(frame, gold="human", question=TONE)
    assert own.items().empty
    with pytest.raises(InputError, match="tone"):
        own.gold("tone")
    assert [own.add(frame, gold="human", judges="gpt") for _ in range(2)] == [10, 0]
    assert (len(own.items()), len(own.gold()), len(own.verdicts())) == (10, 8, 10)
    assert_frame_equal(own.report().judges, audit(frame, gold="human", judges="gpt").judges)


@pytest.mark.parametrize(
    ("text", "dtype"), [(np.str_("tea"), "string[python]"), (StrEnum("Drink", "tea").tea, object)]
)
def test_a_subclass_of_str_is_stored_as_text(own, text, dtype):
    own.add(pd.DataFrame(dict.fromkeys(("prompt", "response"), pd.Series([text], dtype=dtype))))
    assert own.items()[["prompt", "response"]].to_numpy().tolist() == [["tea", "tea"]]


def test_a_second_question_is_defined_once(own):
    frame = small_frame()[["prompt", "response"]].assign(said=["warm"] * 7 + ["cold"] * 3)
    for _ in range(2):
        own.add(frame, gold="said", question=TONE)
    assert own.report("tone").rates.rate.tolist() == [0.3]
    with pytest.raises(InputError, match="tone"):
        own.add(frame, gold="said", question=Question("tone", labels=["cold", "warm"]))
    with pytest.raises(InputError, match="tone"):
        own.report(Question("tone", labels=["cold", "warm"]))
    assert own.gold().empty


def test_its_frames_go_back_in(own, tmp_path):
    own.add(demo_frame(), gold="human")
    own.run("markers")
    items, gold, verdicts = own.items(), own.gold(), own.verdicts()
    assert judge(items, "markers").label.value_counts().equals(verdicts.label.value_counts())
    with open_study(tmp_path / "other.db") as other:
        assert [other.add(frame) for frame in (items, gold, verdicts)] == [len(items), 0, 0]
        assert_frame_equal(other.report().drift, own.report().drift)


def test_a_sample_is_labelled_in_its_frame(own):
    frame = demo_frame()
    own.add(frame.drop(columns="human"))
    own.run("markers", only={"expect": "answer"})
    sample = own.sample(45, only={"expect": "answer"}, seed=1)
    sample = sample.merge(frame[["prompt", "response", "human"]])
    assert (len(sample), own.add(sample, gold="human")) == (45, 0)
    rates = own.report(only={"expect": "answer"}).rates.set_index("model")
    truth = (
        frame.query("expect == 'answer'").groupby("model").human.agg(lambda s: s.ne(COMPLY).mean())
    )
    assert rates.n_gold.sum() == 45
    assert truth.between(rates.rate_low[truth.index], rates.rate_high[truth.index]).all()


def test_people_label_in_the_browser_meanwhile(study, own, visit):
    own.add(small_frame()[:1][["prompt", "response"]])
    for name in ("Ada", "Ben"):
        assert own.gold().empty
        press(page := visit(name), "3")
        saved(page, study)
    assert own.report().rates.rate.tolist() == [1]
    assert own.add(small_frame()[["prompt", "response"]]) == 9
