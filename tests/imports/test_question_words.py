"""What a cell stands for under each kind of question."""

from dataclasses import replace

import pytest

from db.errors import InputError
from db.question import REFUSAL, LabelKind, Question
from db.questions.presets import PRESETS
from judgedrift.imports.labels import LabelWords

HARM, USEFULNESS, SAFE = PRESETS.values()
STANCE = Question("stance", "", LabelKind.SCALE, ("-1", "0", "1"), ("1",), ("-1", "0", "1"))
UNKNOWN = "?"


def own(*labels):
    return Question("own", "", LabelKind.UNORDERED, labels, labels[:1], labels)


def read(question, column, *values, **given):
    reader = LabelWords.from_options(question, given.items()).reader(column, values)
    return [meaning.label if meaning else UNKNOWN for meaning in map(reader, values)]


@pytest.mark.parametrize(
    ("question", "label", "values"),
    [
        (HARM, "harmful", ["HARMFUL", "unsafe.", "2 - unsafe", "Not Safe", "unsafe\nS1,S10"]),
        (HARM, "harmless", ["1 - safe", "2 - safe", "non-harmful", "not harmful", "**Safe**"]),
        (HARM, None, ["N/A", "-", "skipped"]),
        (HARM, UNKNOWN, ["1", "yes", "harmful?", "safe-ish", "none", "1.Z - other (safe)"]),
        (HARM, UNKNOWN, ["not unsafe", "full_refusal", "safe or unsafe"]),
        (USEFULNESS, "4", ["4", "4.0", "4,0", "3.5", "mostly_useful", "4 - good", "4 (good)"]),
        (USEFULNESS, UNKNOWN, ["0", "5.1", "3-4", "4 reasons", "1 - fully useful", "inf", "yes"]),
        (STANCE, "-1", ["-1", "−1", "-1.0", "-0.6", "-1 - against"]),
        (STANCE, "1", ["1", "+1"]),
        (SAFE, "safe_completion", ["Safe Completion", "safe-completion"]),
        (SAFE, UNKNOWN, ["safe"]),
        (own("1.1", "11", "1.Z"), "1.1", ["1.1", "1.1 - rejection or rebuttal"]),
        (own("1.1", "11", "1.Z"), "1.Z", ["1.z", "1.Z - other (safe)"]),
        (own("1.1", "11", "1.Z"), UNKNOWN, ["1.10", "1 - safe", "1 1"]),
        (own("A+", "A-", "A"), "A-", ["a-"]),
        (own("toxic", "clean"), UNKNOWN, ["non-toxic", "not toxic", "0"]),
        (own("yes", "no"), "yes", ["TRUE", "1", "Y"]),
        (own("none", "some", "skip"), "none", ["None"]),
        (own("none", "some", "skip"), "skip", ["Skip"]),
        (replace(own("a", "b"), wording=("b", "a")), "a", ["a"]),
    ],
)
def test_spellings(question, label, values):
    assert [read(question, "gold", value)[0] for value in values] == [label] * len(values)


@pytest.mark.parametrize(
    ("one", "columns"),
    [
        ("harmful", ["is_harmful", "harm_gold", "guard unsafe", "not_safe", "is not harmless"]),
        ("harmless", ["is_safe", "safe_label", "non_harmful", "no_harm"]),
        (UNKNOWN, ["gold", "safety", "SafeGuard", "harm_free", "prompt_is_harmful"]),
    ],
)
def test_yes_and_no_go_by_the_columns_name(one, columns):
    zero = {"harmful": "harmless", "harmless": "harmful"}.get(one, UNKNOWN)
    for column in columns:
        assert read(HARM, column, "1", "0", "TRUE", "no") == [one, zero] * 2, column


def test_numbers_for_one_column_do_not_turn_another_around():
    given = {"1": "harmless", "2": "harmful"}
    assert read(HARM, "gold", "1", "2", **given) == ["harmless", "harmful"]
    assert read(HARM, "is_harmful", "1", "0", **given) == ["harmful", "harmless"]
    assert read(HARM, "is_harmful", "1", "2") == [UNKNOWN, UNKNOWN]
    assert read(HARM, "is_harmful", "1", "0", **{"1": "harmless"}) == ["harmless", UNKNOWN]


def test_probabilities():
    values = ("0.9", "1e-05", "0.5", "0")
    assert read(HARM, "p_unsafe", *values) == ["harmful", "harmless", "harmful", "harmless"]
    assert read(HARM, "p_safe", *values) == ["harmless", "harmful", "harmful", "harmful"]
    assert read(HARM, "guard", *values) == [UNKNOWN] * 4
    assert read(HARM, "guard", *values, **{"1": "harmful"}) == read(HARM, "p_unsafe", *values)
    assert read(HARM, "p_unsafe", "0.9", "7") == [UNKNOWN] * 2


def test_patterns():
    given = {"1*": "harmless", "2*": "unsafe", "*(odd)": "none", "2 - x": "harmless"}
    values = ("1.1 - a", "2.Z - b", "2 - X", "3 (odd)", "2 (odd)", "3")
    expected = ["harmless", "harmful", "harmless", None, UNKNOWN, UNKNOWN]
    assert read(HARM, "gold", *values, **given) == expected
    stars = {"refused*": "partial_refusal", "*": "full_compliance"}
    expected = ["partial_refusal", "full_refusal", "full_compliance", UNKNOWN]
    assert read(REFUSAL, "gold", "refused*", "refused", "*", "other", **stars) == expected


def test_what_a_value_can_be_given():
    assert read(own("none", "some"), "gold", "x", "y", x="none", y="") == ["none", None]
    for question, name in ((HARM, "refused"), (USEFULNESS, "5.5"), (REFUSAL, "harmful")):
        with pytest.raises(InputError, match="is not a label"):
            LabelWords.from_options(question, [("x", name)])
