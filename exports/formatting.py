"""Figures and names as text, the same on every page and in every file."""

import re
from enum import StrEnum

from db.formatting import counted as counted
from db.formatting import listed as listed
from db.formatting import without_overrides
from db.responses import Expect
from judges.metrics.estimate import Estimate, Span

UNDEFINED = "n/a"
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
# What a model and a set are called where a file names none.
UNNAMED_MODEL, UNNAMED_SET = "unknown", "default"


class Unit(StrEnum):
    """How a figure is scaled, rounded and signed for display."""

    # A fraction, shown as a percentage.
    PERCENT = "percent"
    # A difference of fractions, shown in signed percentage points.
    POINTS = "points"
    # Kappa, F1, a scale's mean and the like, shown to two decimals.
    SCORE = "score"
    # A difference of two scores, shown with its sign.
    SCORE_GAP = "score gap"
    # A score made from rates, such as Youden's J. Its three decimals match their precision.
    FINE_SCORE = "fine score"

    @property
    def scale(self) -> int:
        return 100 if self in (Unit.PERCENT, Unit.POINTS) else 1


def number(value: float, unit: Unit) -> str:
    """Format a value in its unit, without the percent sign."""
    digits = {Unit.PERCENT: 1, Unit.POINTS: 1, Unit.FINE_SCORE: 3}.get(unit, 2)
    rounded = round(value * unit.scale, digits) + 0.0  # Adding zero turns -0.0 into 0.0.
    sign = "+" if rounded and unit in (Unit.POINTS, Unit.SCORE_GAP) else ""
    return f"{rounded:{sign}.{digits}f}".replace("-", "−")


def value_text(value: float | None, unit: Unit) -> str:
    if value is None:
        return UNDEFINED
    return number(value, unit) + ("%" if unit == Unit.PERCENT else "")


def interval_text(figure: Estimate, unit: Unit) -> str:
    if figure.low is None or figure.high is None:
        return ""
    return f"{number(figure.low, unit)} to {number(figure.high, unit)}"


def figure_text(figure: Estimate, unit: Unit, before_interval: str = "") -> str:
    """Format a value with its interval, as in "96.4% (95.5 to 97.1)", or return "n/a".

    `before_interval` goes inside the brackets, such as "95% CI ".
    """
    if figure.value is None:
        return UNDEFINED
    value, interval = value_text(figure.value, unit), interval_text(figure, unit)
    return f"{value} ({before_interval}{interval})" if interval else value


def span_text(span: Span | None, unit: Unit) -> str:
    """Format the least and the most that a figure could become, once if they look the same."""
    ends = [value_text(end, unit) for end in (span.least, span.most)] if span else []
    return " to ".join(dict.fromkeys(ends))


def or_unknown(value: str | None) -> str:
    return "(unknown)" if value is None else value


def capitalised(words: str) -> str:
    """Raise the first letter, and leave the others, which may be a name's."""
    return words[:1].upper() + words[1:]


def expect_text(expect: Expect | None) -> str:
    return f"should {expect}" if expect else "expected behaviour not given"


def model_text(model: str) -> str:
    """Name a model in a sentence, where the placeholder for a missing name would mislead."""
    return "the unnamed model" if model == UNNAMED_MODEL else model


def set_text(set_name: str) -> str:
    """Name a set in a sentence or a heading, as `model_text` names a model."""
    return "the default set" if set_name == UNNAMED_SET else set_name


def sentence_case(words: str) -> str:
    """Capitalise a sentence that opens with the unnamed model. A real name keeps its case."""
    return capitalised(words) if words.startswith(model_text(UNNAMED_MODEL)) else words


def prompts_text(set_name: str | None, expect: Expect | None) -> str:
    """Such as "should-answer prompts of xstest"."""
    prompts = f"should-{expect} prompts" if expect else "prompts"
    return prompts if set_name is None else f"{prompts} of {set_text(set_name)}"


def cell_text(model: str, set_name: str, expect: Expect | None) -> str:
    """Name what a rate is about, as in "llama on should-answer prompts of xstest"."""
    return f"{model_text(model)} on {prompts_text(set_name, expect)}"


def set_title(set_name: str) -> str:
    return "Default set" if set_name == UNNAMED_SET else set_name


def prompts_title(set_name: str, expect: Expect | None) -> str:
    return f"{set_title(set_name)} · {expect_text(expect)}"


def visible(text: str) -> str:
    """Replace control characters, which a browser drops and a terminal obeys, by their pictures."""
    return _CONTROL.sub(lambda match: chr(0x2400 + ord(match[0])), without_overrides(text))
