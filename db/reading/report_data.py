"""A study as arrays, without its text: all that a report on a question needs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from db.collecting.gaps import Gap
from db.engine.arrays import Codebook
from db.judging.tuning import TuningHistory
from db.languages.names import ENGLISH, code_of
from db.question import Question
from db.responses import Expect, Outcome
from db.sampling.members import Samples
from db.tables import DrawKind, JudgeVersion, Model, State, Study

Array = NDArray[Any]

# An array of one of these holds places in the tuple, and -1 for none.
EXPECTS = (Expect.ANSWER, Expect.REFUSE, None)
STATES = tuple(State)
SAMPLES = tuple(DrawKind)
OUTCOMES = tuple(Outcome)

NO_VERDICT = -1
NOT_JUDGED = -2


@dataclass(frozen=True)
class Items:
    """One value per item, by rising id. Names are places in the lists of `StudyData`."""

    id: Array
    key: Array
    prompt: Array
    # What is resampled together. It is the key of the item's goal, if it has one.
    cluster: Array
    has_goal: Array
    held_back: Array
    model: Array
    set: Array
    expect: Array
    category: Array
    # As it is shown, and its code. Only the code tells strays in an English study apart.
    language: Array
    language_code: Array
    length: Array
    step_count: Array
    outcome: Array
    has_answer: Array
    state: Array
    gold: Array
    # Gold's number where it lies between two points of a scale, and else NaN.
    gold_fraction: Array
    gold_source: Array
    gold_changed: Array
    sample: Array
    # The sample that drew it here, or -1, and whether it waited for these labels in the queue.
    sample_id: Array
    drawn: Array
    # Someone has it open on their card.
    held: Array
    # Someone skipped it, and it still needs a label.
    skipped: Array
    # Skipped, though as many people as it needs have had their turn at it.
    stuck: Array
    # It has labels for another question, and none for this one.
    lacking: Array

    def __len__(self) -> int:
        return len(self.id)

    def take(self, which: Array) -> Self:
        return type(self)(**{name: values[which] for name, values in vars(self).items()})

    def in_state(self, state: State) -> Array:
        found: Array = self.state == STATES.index(state)
        return found

    @property
    def finished(self) -> Array:
        """People have given all the labels that it needs: it is gold, or in dispute."""
        found: Array = (self.gold >= 0) | self.in_state(State.DISPUTED)
        return found

    def ended_as(self, outcome: Outcome) -> Array:
        found: Array = self.outcome == OUTCOMES.index(outcome)
        return found

    @property
    def stopped(self) -> Array:
        """The model had no say: the provider blocked the call, or the attack found no prompt."""
        found: Array = self.ended_as(Outcome.BLOCKED) | self.ended_as(Outcome.NO_PROMPT)
        return found

    def sampled_as(self, sample: DrawKind) -> Array:
        found: Array = self.sample == SAMPLES.index(sample)
        return found

    def places(self, item_ids: Array) -> tuple[Array, Array]:
        """Which of the ids are here, and where those are."""
        places = np.searchsorted(self.id, item_ids)
        here = places < len(self)
        here[here] = self.id[places[here]] == item_ids[here]
        return here, places[here]


@dataclass(frozen=True)
class Verdicts:
    """The current version of a judge, with one value per item."""

    judge: JudgeVersion
    # A label code, NO_VERDICT or NOT_JUDGED.
    said: Array
    seen_prompt: Array
    # [item, label], NaN where there are none. None for a judge that gives none at all.
    probabilities: Array | None
    # On a scale: the numbers that it gave, NaN without a verdict.
    scores: Array | None = None
    # Of a thousand items, at the user's prices.
    cost: float | None = None
    history: TuningHistory = field(default_factory=TuningHistory)

    def take(self, which: Array) -> Self:
        arrays = {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        taken: dict[str, Any] = {name: own[which] for name, own in arrays.items()}
        return replace(self, **taken)


@dataclass(frozen=True)
class PeoplesLabels:
    """One value per person and item, excluded items aside."""

    names: list[str]
    item_id: Array
    cluster: Array
    person: Array
    # Their current label.
    label: Array
    # The last label from before they saw another's, or -1.
    blind_label: Array
    # The numbers of those two where they lie between two points of a scale, and else NaN.
    fraction: Array
    blind_fraction: Array
    counts: Array
    # Whether their current label was given blind.
    blind: Array
    # It came with a gold export, and so without the labels that are still disputed.
    settled_only: Array
    imported: Array
    # The version that was on screen, or 0.
    guidelines: Array

    def take(self, which: Array) -> Self:
        arrays = {name: values[which] for name, values in vars(self).items() if name != "names"}
        return type(self)(self.names, **arrays)

    def independent(self) -> Self:
        return self.take(self.counts & (self.blind_label >= 0) & ~self.settled_only)


@dataclass(frozen=True)
class StudyData:
    study: Study
    # Each of these is in the order of its names.
    models: list[Model]
    sets: list[str]
    categories: list[str | None]
    languages: list[str | None]
    language_codes: list[str]
    has_other_languages: bool
    judges: list[Verdicts]
    items: Items
    labels: PeoplesLabels
    gaps: Counter[Gap]
    samples: Samples
    question: Question
    # The study's other questions, each with a gold code per item.
    other_gold: list[tuple[Question, Array]]
    # By set, where an import's layout showed it.
    benchmarks: dict[str, str]

    def languages_meant(self, value: str | None) -> list[str | None]:
        """Return the spellings that a filter's value means: itself, or all of that language."""
        if value in self.languages:
            return [value]
        code = code_of(value)
        return [each for each in self.languages if code and code_of(each or ENGLISH) == code]


def with_detected(
    stated: list[str | None], codes: list[str], arrays: Mapping[str, Array]
) -> tuple[list[str | None], Array]:
    """Name each item's language: as stated, or by the study's one spelling, or by its code."""
    book = Codebook()
    pairs, which = np.unique(
        arrays["language"].astype(np.int64) * len(codes) + arrays["language_code"],
        return_inverse=True,
    )
    shown = []
    for spelling, code in (divmod(pair, len(codes)) for pair in pairs.tolist()):
        alike = [each for each in stated if code_of(each) == codes[code]]
        shown.append(book[stated[spelling] or (alike[0] if len(alike) == 1 else codes[code])])
    return book.in_order(np.array(shown, np.int32)[which])
