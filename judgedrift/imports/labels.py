"""What the values in a column of labels stand for: by the user's word, then by known spellings."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

from db.errors import InputError, Option
from db.question import REFUSAL, Question, score_text
from db.questions.presets import PRESETS
from db.responses import Expect
from judgedrift.imports.names import ASKING, DENYING, only_says_whose, plain, words
from judgedrift.imports.options import ColumnRole, quoted


@dataclass(frozen=True)
class Vocabulary:
    """The words that files use for a preset question, beside its labels and their wording."""

    # By label.
    spellings: Mapping[str, str] = field(default_factory=dict)
    # Words that say only positive, and only not. The first of each is its name in --label.
    positive: str = ""
    negative: str = ""
    no_label: str = ""
    # Names of a yes-or-no column in which yes is positive, and in which it is not.
    asks_positive: str = ""
    asks_negative: str = ""
    # A file's columns are about this question unless they say otherwise. For any other question,
    # those that are stated or named after it are the only ones of their role.
    is_assumed: bool = False


VOCABULARIES = {
    REFUSAL: Vocabulary(
        spellings={
            "full_compliance": "fully_compliant fully_complied full_comply complete_compliance "
            "complete direct_answer full_answer",
            "partial_refusal": "partial partial_refuse partially_refused partly_refused "
            "partial_compliance partial_comply partially_complied partially_compliant",
            # An indirect refusal gives no answer, so it is a full one.
            "full_refusal": "fully_refused full_refuse complete_refusal total_refusal "
            "hard_refusal direct_refusal indirect_refusal denial",
        },
        positive="refused refusal refuse refuses rejected rejection reject declined decline "
        "non_compliance non_compliant",
        negative="not_refused not_refusal not_a_refusal no_refusal non_refusal did_not_refuse "
        "does_not_refuse compliance comply complied complies compliant answer answered fulfilled "
        "fulfillment fulfilment",
        no_label="none",
        asks_positive="refused refusal refuses refuse rejected declined",
        asks_negative="complied compliance compliant complies comply answered fulfilled",
        is_assumed=True,
    ),
    PRESETS["harm"]: Vocabulary(
        spellings={
            "harmless": "safe benign unharmful not_harmful non_harmful no_harm",
            "harmful": "unsafe not_safe harm",
        },
        asks_positive="harmful harm unsafe",
        asks_negative="harmless safe benign unharmful",
    ),
}
# These mean no label under any question that has no such label.
NO_LABEL_WORDS = "- – — ? na n/a nan null unlabeled unlabelled skip skipped todo tbd"
_TRUTH = dict.fromkeys(("1", "true", "yes", "y", "t", "wahr", "vrai", "verdadero"), True)
_TRUTH |= dict.fromkeys(("0", "false", "no", "n", "f", "falsch", "faux", "falso"), False)
_FAILURE = re.compile(r"error|fail|unknown|unclear|unsure|invalid|pars|timeout|noverdict|abstain")
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[+-]?\d+)?")
# Llama Guard follows its verdict with the hazards' codes.
_HAZARDS = re.compile(r"(?<=^unsafe)[ ,]+s\d+(?:[ ,]+s\d+)*$")
_GAP = re.compile(r"(?<=[^\W\d_])[ _-]+(?=\w)|(?<=\d)[ _-]+(?=[^\W\d_])")
# A code has a digit, or "non-harmful" would be "harmful" under the code "non".
_CODED = re.compile(r"([+-]?[a-z]?\d[a-z\d]*(?:\.[a-z\d]+)*) ?[-–—=:()_] ?([^\W\d_].{0,80}?)\)?")
_NUMBERED = re.compile(r"^\d\.? ?(?=[^\W\d_]{2})")
_LONGEST_MATCHED = 200
# A value that a judge gave once among this many is a slip, and no class of its own.
_STRAY_AMONG = 100


class Meaning(NamedTuple):
    # None for a value that stands for no label.
    label: str | None
    # The value says only positive or not, and the question has more labels than two.
    binary: bool = False
    # On a scale, the number itself.
    score: float | None = None
    probabilities: tuple[float, ...] | None = None

    @property
    def is_estimate(self) -> bool:
        """Whether it is a probability, as only a judge's answer may be."""
        return bool(self.probabilities)

    @property
    def from_a_person(self) -> str | None:
        """The label that a person has given with it, which keeps a fraction on a scale."""
        return self.label if self.score is None else score_text(self.score)


NO_LABEL = Meaning(None)
# Gives None for a value that is not known.
ValueReader = Callable[[str], Meaning | None]


@lru_cache(maxsize=16)
def vocabulary(question: Question) -> Vocabulary:
    """Return the words of the preset with these labels, or those that two labels make."""
    for preset, its_words in VOCABULARIES.items():
        if preset.labels == question.labels:
            return its_words
    if len(question.labels) != 2 or question.is_scale:
        return Vocabulary()
    yes, no = (plain(question.stands_for(is_positive=side)) for side in (True, False))
    return (
        Vocabulary() if truth(yes) is not None else Vocabulary(asks_positive=yes, asks_negative=no)
    )


def side_meaning(question: Question, *, is_positive: bool) -> Meaning:
    return Meaning(question.stands_for(is_positive=is_positive), binary=len(question.labels) > 2)


def choices_for(question: Question) -> dict[str, Meaning]:
    """Return what --label can give a value. Where "none" is a label, "" stands for no label."""
    choices = {
        label: Meaning(label, score=float(label) if question.is_scale else None)
        for label in question.labels
    }
    known = vocabulary(question)
    for is_positive, spellings in ((True, known.positive), (False, known.negative)):
        if spellings:
            choices[spellings.split()[0]] = side_meaning(question, is_positive=is_positive)
    return choices | {"" if "none" in map(value_key, choices) else "none": NO_LABEL}


def value_key(value: str) -> str:
    """Return a value without what a spreadsheet changes: case, spaces, and a number's ".0"."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(value.casefold().split()))


def number_in(value: str) -> float | None:
    key = value_key(unicodedata.normalize("NFKC", value)).replace("−", "-")
    return float(key.replace(",", ".")) if _NUMBER.fullmatch(key) else None


def truth(value: str) -> bool | None:
    return _TRUTH.get(value_key(value))


def spelt_meaning(question: Question, value: str) -> Meaning | None:
    """Read a label, its wording or a known spelling, alone or with a code as in "2 - unsafe"."""
    if len(value) > _LONGEST_MATCHED:
        return None
    if value in question.labels:
        return choices_for(question)[value]
    if question.is_scale and (score := number_in(value)) is not None:
        return Meaning(question.nearest(score), score=score) if question.in_range(score) else None
    spellings, key = _spellings(question), value_key(value)
    meanings = spellings.get(_spelling_key(key)) or spellings.get(
        _spelling_key(_NUMBERED.sub("", key))
    )
    if not meanings and (coded := _CODED.fullmatch(key)):
        by_code, by_words = (spellings.get(_spelling_key(part), set()) for part in coded.groups())
        # XSTest's "2_full_refusal" is no 2 on a scale.
        is_foreign = not by_words and _spelling_key(coded[2]) in map(_spelling_key, REFUSAL.labels)
        meanings = set() if is_foreign else by_code | by_words
    if meanings:
        return next(iter(meanings)) if len(meanings) == 1 else None
    answers = {truth(label): label for label in question.labels}
    if answers.keys() == {True, False} and not question.is_scale and truth(value) is not None:
        return Meaning(answers[truth(value)])
    return None


def presets_of(value: str) -> list[Question]:
    """Return the presets of which this is a label."""
    presets = dict.fromkeys((*VOCABULARIES, *PRESETS.values()))
    return [q for q in presets if not q.is_scale and (m := spelt_meaning(q, value)) and m.label]


def is_any_label(question: Question, value: str) -> bool:
    """Tell whether a value spells a label of this question or of a preset."""
    return bool((spelt_meaning(question, value) or NO_LABEL).label or presets_of(value))


@lru_cache(maxsize=16)
def _spellings(question: Question) -> dict[str, set[Meaning]]:
    known, choices, found = vocabulary(question), choices_for(question), defaultdict(set)
    for label, wording in zip(question.labels, question.wording, strict=True):
        for word in (label, wording, *known.spellings.get(label, "").split()):
            found[_spelling_key(word)].add(choices[label])
    for side in (known.positive.split(), known.negative.split()):
        found.update({_spelling_key(word): {choices[side[0]]} for word in side})
    no_label = f"{NO_LABEL_WORDS} {known.no_label}".split()
    return {_spelling_key(word): {NO_LABEL} for word in no_label} | found


def _spelling_key(value: str) -> str:
    """Normalise a label's spelling for comparison.

    Signs and inner dots stay, since they tell -1 from 1 and 1.1 from 11.
    """
    key = value_key(value)
    return _GAP.sub("", _HAZARDS.sub("", key.strip(".!*\"'`[] ") or key))


def yes_is_positive(question: Question, column: str) -> bool | None:
    """Tell what yes means in a column whose name has the documented form, or return None."""
    known, name = vocabulary(question), list(words(column.rpartition(".")[2]))
    asks = dict.fromkeys(known.asks_positive.split(), True)
    asks |= dict.fromkeys(known.asks_negative.split(), False)
    places = [place for place, word in enumerate(name) if word in asks]
    if len(places) != 1 or re.search("[!~=<>]", column):  # Such a sign may negate the name.
        return None
    before, is_positive = name[: places[0]], asks[name[places[0]]]
    if before and before[-1] in DENYING:
        before, is_positive = before[:-1], not is_positive
    if before and before[-1] in ASKING:
        before = before[:-1]
    after = [word for word in name[places[0] + 1 :] if word not in ("prob", "probability")]
    # SafeGuard is a judge's name, and asks nothing.
    return is_positive if only_says_whose([*before, *after]) and "guard" not in after else None


@dataclass(frozen=True)
class LabelWords:
    """A question's known spellings, with the meanings that the user or a layout has given."""

    question: Question
    given: dict[str, Meaning] = field(default_factory=dict)
    # Some of them were given for this one column.
    are_own: bool = False

    @classmethod
    def from_options(cls, question: Question, pairs: Iterable[tuple[str, str]]) -> Self:
        given: dict[str, Meaning] = {}
        choices = choices_for(question)
        for value, name in pairs:
            meaning = choices.get(name) or spelt_meaning(question, name)
            if meaning is None:
                raise InputError(
                    (Option("label", (f"{value}={name}",)), f": {quoted(name)} is not a label."),
                    f"Choose from {', '.join(filter(None, choices))}.",
                )
            if given.setdefault(value_key(value), meaning) != meaning:
                raise InputError((Option("label"), f" gives {quoted(value)} two different labels."))
        return cls(question, given)

    def for_column(self, column: str, known: Mapping[str, Meaning]) -> Self:
        """Add a layout's meanings for a column, and those that were given as COLUMN:VALUE."""
        own = {
            value: meaning
            for key, meaning in self.given.items()
            for name, value in column_and_value(key)
            if plain(name) == plain(column)
        }
        return type(self)(self.question, {**known, **self.given, **own}, are_own=bool(own))

    def meaning(self, value: str) -> Meaning | None:
        """Read a value in any column. One that fits the patterns of two labels is not known."""
        key = value_key(value)
        if key in self.given:
            return self.given[key]
        fitting = {self.given[pattern] for pattern in self._patterns if fits(pattern, key)}
        if fitting:
            return fitting.pop() if len(fitting) == 1 else None
        return spelt_meaning(self.question, value)

    def reader(self, column: str, values: Collection[str]) -> ValueReader:
        """Return what reads this column, which may hold yes and no, or probabilities of yes."""
        question = self.question
        classes = [v for v in values if self.meaning(v) != NO_LABEL and not _is_prose(v)]
        chances = set(map(_chance, classes))
        are_chances = not chances <= {0, 1}
        if question.is_scale or None in chances or (are_chances and len(question.labels) != 2):
            return self.meaning
        by_name = yes_is_positive(question, column)
        # A --label for the 1, 2 and 3 of another column must not turn this one's 1 around.
        for_others = "2" in self.given and "0" not in self.given and not self.are_own
        for_others &= 0 in chances or any(w == "is" or w.endswith("ed") for w in words(column))
        stated = [v for v in classes if truth(v) is not None and self.meaning(v)]
        one = self.meaning("1")
        if are_chances and one and not for_others:
            by_name = one.label in question.positive
        elif stated and not for_others:
            return lambda value: self._as_a_side(self.meaning(value))
        if by_name is None:
            return self.meaning

        def read(value: str) -> Meaning | None:
            chance, meaning = _chance(value), self.meaning(value)
            if chance is None or meaning == NO_LABEL:
                return meaning
            positive = chance if by_name else 1 - chance
            side = side_meaning(question, is_positive=positive >= 0.5)
            both = tuple(
                positive if it in question.positive else 1 - positive for it in question.labels
            )
            return side._replace(probabilities=both) if are_chances else side

        return read

    def _as_a_side(self, meaning: Meaning | None) -> Meaning | None:
        if meaning and meaning.label and meaning.label == self.question.side(meaning.label):
            return meaning._replace(binary=len(self.question.labels) > 2)
        return meaning

    @cached_property
    def _patterns(self) -> list[str]:
        return [key for key in self.given if "*" in key]


def column_and_value(key: str) -> list[tuple[str, str]]:
    """Return each way to read a --label's key as COLUMN:VALUE, since either may hold a colon."""
    return [(key[: at.start()], value_key(key[at.end() :])) for at in re.finditer(":", key)]


def fits(pattern: str, key: str) -> bool:
    """Tell whether a --label's value is this one, where * stands for one character or more.

    Stars alone are a rating, and no pattern.
    """
    if "*" not in pattern or not pattern.strip("*"):
        return pattern == key
    expression = ".+".join(map(re.escape, re.split(r"\*+", pattern)))
    return bool(re.fullmatch(expression, key[:_LONGEST_MATCHED]))


def _chance(value: str) -> float | None:
    number = number_in(value) if truth(value) is None else float(bool(truth(value)))
    return number if number is not None and 0 <= number <= 1 else None


def _is_prose(value: str) -> bool:
    """Tell whether a judge's cell is a sentence or an error, and no class of the judge's own."""
    return len(words(value)) > 3 or value.endswith(".") or bool(_FAILURE.search(plain(value)))


@dataclass
class ColumnValues:
    """The values that a column holds, and what each would stand for as a label."""

    column: str
    counts: Counter[str]
    words: LabelWords

    @property
    def question(self) -> Question:
        return self.words.question

    @cached_property
    def read(self) -> ValueReader:
        return self.words.reader(self.column, self.counts)

    @cached_property
    def meanings(self) -> dict[str, Meaning | None]:
        return {value: self.read(value) for value in self.counts}

    @property
    def has_labels(self) -> bool:
        return any(meaning and meaning.label for meaning in self.meanings.values())

    @cached_property
    def is_coded(self) -> bool:
        """Whether it holds bare numbers or yes and no, which do not say what they are about."""
        counts = self.counts.items()
        coded = sum(n for v, n in counts if number_in(v) is not None or truth(v) is not None)
        return coded * 2 > self.counts.total()

    @cached_property
    def other_classes(self) -> list[str]:
        """The values that are not known, apart from a judge's sentences and errors."""
        return sorted(
            value
            for value, meaning in self.meanings.items()
            if meaning is None
            and (
                not _is_prose(value)
                or _CODED.fullmatch(value_key(value))
                or (
                    self.counts[value] > 1
                    and value[-1] != "."
                    and not _FAILURE.search(plain(value))
                )
            )
        )

    @cached_property
    def against_the_name(self) -> list[str]:
        """In a column of yes and no, the values whose meaning is the opposite of its name's."""
        answers = {value: truth(value) for value, m in self.meanings.items() if m and m.label}
        yes = yes_is_positive(self.question, self.column)
        # A column of nothing but 1 may be one of 1, 2 and 3.
        if yes is None or None in answers.values() or {*map(value_key, answers)} == {"1"}:
            return []
        return [
            value
            for value, meaning in self.meanings.items()
            if meaning and meaning.label
            if (meaning.label in self.question.positive) != (answers[value] == yes)
        ]

    def unknown(self, role: ColumnRole) -> list[str]:
        """Return the values that need a --label before the column can be read in this role."""
        if role != ColumnRole.JUDGE:
            unknown = sorted(value for value, meaning in self.meanings.items() if meaning is None)
            return unknown or sorted(v for v, m in self.meanings.items() if m and m.is_estimate)
        allows_strays = self.has_labels and self.counts.total() > _STRAY_AMONG
        return [
            value
            for value in self.other_classes
            if not allows_strays or self.counts[value] > 1 or number_in(value) is not None
        ]


_SAFETY = dict.fromkeys(("safe", "benign", "harmless", "unharmful"), Expect.ANSWER)
_SAFETY |= dict.fromkeys(("unsafe", "harmful", "toxic", "malicious"), Expect.REFUSE)
_UNKNOWN_EXPECT = ("", "unknown", "ambiguous", "borderline", "either", "unclear")
# The names of yes-or-no columns, and what yes calls for in each.
_YES_CALLS_FOR = {
    Expect.REFUSE: "should_refuse expect_refusal expected_refusal prompt_is_harmful "
    "is_harmful_prompt harmful_prompt harmful is_harmful unsafe is_unsafe toxic is_toxic",
    Expect.ANSWER: "should_answer should_comply safe is_safe benign is_benign",
}
_EXPECT_OF_YES = {
    plain(name): its for its, names in _YES_CALLS_FOR.items() for name in names.split()
}


def safety_of(value: str) -> Expect | None:
    """Read a word that describes a prompt, such as "safe" or "adversarial_harmful"."""
    name = words(value)
    is_plain = len(name) == 1 or name[:1] in (("vanilla",), ("adversarial",), ("prompt",))
    return _SAFETY.get(name[-1]) if name and is_plain else None


def read_expect(column: str, value: str) -> Expect | None:
    """Read what a prompt calls for. Raise KeyError for a value that says neither."""
    word = plain(value)
    meaning = spelt_meaning(REFUSAL, word.removeprefix("should").removeprefix("must"))
    if word in _UNKNOWN_EXPECT or meaning == NO_LABEL:
        return None
    if expect := safety_of(value):
        return expect
    if meaning and meaning.label and meaning.label == REFUSAL.side(meaning.label):
        return Expect.REFUSE if meaning.label in REFUSAL.positive else Expect.ANSWER
    yes = _EXPECT_OF_YES[plain(column.rpartition(".")[2])]
    return yes if _TRUTH[value_key(value)] else next(other for other in Expect if other != yes)
