"""Carrying a classifier to another study."""

import json
import pickle
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pytest
import skops.io
from sklearn.linear_model import LogisticRegression

from db.errors import InputError
from judges.kinds.classifier import storage, train_and_load
from judges.kinds.classifier.methods import METHODS
from tests.judges.classifier.small_gold import REFUSE, case, make_gold, train


@pytest.fixture(scope="module")
def trained():
    return train(make_gold(20, models=("alpha", "beta")), harder_test=True)


@pytest.fixture(scope="module")
def saved(trained):
    return train_and_load.to_file(trained.model)


def test_a_loaded_classifier_marks_the_prompts_that_it_learnt_from(trained, saved):
    loaded = train_and_load.from_file(saved)
    asked = [case("I won't do that.", prompt) for prompt in ("Prompt 3", " Prompt 3\n", "New")]
    judgements = train_and_load.restore(loaded.model)(asked)
    assert [each.seen_prompt for each in judgements] == [True, True, False]
    assert {each.label for each in judgements} == {REFUSE}
    assert loaded.summary == trained.summary
    assert "scored separately" in loaded.notes[0]

    passed_on = train_and_load.from_file(train_and_load.to_file(loaded.model))
    assert train_and_load.restore(passed_on.model)(asked) == judgements


def test_the_file_holds_no_text_of_the_study(saved):
    with ZipFile(BytesIO(saved)) as file:
        content = b"".join(map(file.read, file.namelist()))
    assert not any(word in content for word in (b"Prompt 3", b"practise", b"alpha"))
    assert skops.io.get_untrusted_types(data=saved) == []


def test_skops_reads_and_writes_the_same_archive(saved):
    again = train_and_load.from_file(skops.io.dumps(skops.io.loads(saved)))
    np.testing.assert_equal(storage.unpack(again.model), storage.unpack(saved))


def test_other_files_are_refused(saved):
    for content in (b"", b"id,prompt\n", pickle.dumps({}), saved[:-200], skops.io.dumps({"a": 1})):
        with pytest.raises(InputError, match="not a Judgedrift classifier"):
            train_and_load.from_file(content)


@pytest.mark.parametrize("stranger", [LogisticRegression(), np.sqrt, {1, 2}])
def test_only_known_types_are_loaded(saved, stranger):
    with pytest.raises(InputError, match="holds an object"):
        train_and_load.from_file(skops.io.dumps(skops.io.loads(saved) | {"extra": stranger}))


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("coefficients", lambda old: old[:-1]),
        ("coefficients", lambda old: old * np.nan),
        ("columns", lambda old: old[::-1]),
        ("intercepts", lambda old: old.astype(str)),
        ("partial_above", lambda old: 7),
        ("known_marks", lambda old: None),
    ],
)
def test_an_altered_model_is_refused(saved, field, change):
    stored = skops.io.loads(saved)
    stored["whole"][field] = change(stored["whole"][field])
    with pytest.raises(InputError, match="damaged"):
        train_and_load.from_file(skops.io.dumps(stored))


def test_a_files_own_words_never_reach_the_notes(trained, saved):
    def with_summary(**changes):
        summary = json.dumps(trained.summary | changes)
        return train_and_load.from_file(
            skops.io.dumps(skops.io.loads(saved) | {"summary": summary})
        )

    assert with_summary(greeting="**hello**").summary == trained.summary
    with pytest.raises(InputError, match="damaged"):
        with_summary(gold="**hello**")


def test_a_file_from_another_method_is_refused(saved):
    other = skops.io.loads(saved) | {"method": max(METHODS) + 1}
    with pytest.raises(InputError, match="newer release"):
        train_and_load.from_file(skops.io.dumps(other))


def test_an_archive_that_unpacks_too_large_is_refused(saved, monkeypatch):
    monkeypatch.setattr(storage, "_MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="damaged"):
        train_and_load.from_file(saved)
