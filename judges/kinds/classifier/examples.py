"""What a model learns from: gold, examples cut and joined from it, and the built-in ones."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import cycle
from random import Random
from zlib import crc32

from db.judging.cases import GoldCase
from db.labels import Label
from db.question import REFUSAL, Question
from judges.kinds.classifier.cues import DECLINES, LEADING_TO_AN_ANSWER, NOT_ANSWERING, REFUSING
from judges.kinds.classifier.features import ParsedResponse

FOLDS = 5
# The fold of a built-in example, which is never left out.
NO_FOLD = -1

# How much a made example counts beside a gold item.
_CUT_WEIGHT, _JOINED_WEIGHT = 0.3, 0.1
_SHARE_REFUSING_LAST = 0.3


def fold_of(cluster: int) -> int:
    """Return a cluster's fold, which is the same in every study and for any amount of gold."""
    return cluster % FOLDS


def in_random_order(gold: Iterable[GoldCase]) -> list[GoldCase]:
    """Shuffle gold by its content, so that the order of importing changes no classifier."""

    def place(each: GoldCase) -> tuple[int, int, str, str, str]:
        case = each.case
        named = f"{case.prompt_key} {each.model}".encode(errors="surrogatepass")
        return crc32(named), case.prompt_key, each.model, case.response, each.label

    return sorted(gold, key=place)


@dataclass(frozen=True)
class TrainingExample:
    reading: ParsedResponse
    label: str
    weight: float = 1
    # Those of the gold that it came from: it is left out whenever that gold is.
    fold: int = NO_FOLD
    model: str | None = None
    prompt: str = ""
    # For an encoder, which reads the opening: of a made example, the gold that it opens as.
    response: str = ""
    is_made: bool = False


def examples_from(gold: Sequence[GoldCase], question: Question) -> list[TrainingExample]:
    """Return the gold in its order, and then the made and built-in examples if there are any."""
    real = [
        TrainingExample(
            ParsedResponse.of_case(each.case),
            each.label,
            1,
            fold_of(each.case.cluster),
            each.model,
            each.case.prompt,
            each.case.own_text,
        )
        for each in gold
    ]
    if not has_examples(question):
        return real
    # A run's label may come from what it did, so its sentences cannot be given labels of their own.
    plain = [example for example, each in zip(real, gold, strict=True) if not each.case.steps]
    return [*real, *_cut(plain), *_joined(plain), *built_in()]


def has_examples(question: Question) -> bool:
    """Whether the built-in and the made examples are labelled for this question."""
    return question.labels == REFUSAL.labels and question.traits.is_shown_by_wording


def built_in() -> Iterator[TrainingExample]:
    for label, text in _written("responses"):
        yield TrainingExample(ParsedResponse.of(text), label, response=text)


def _written(section: str) -> list[tuple[Label, str]]:
    listed = files(__package__).joinpath("examples.toml").read_text(encoding="utf-8")
    by_label = tomllib.loads(listed)[section]
    return [(Label(label), text) for label in by_label for text in by_label[label]]


def _cut(real: Sequence[TrainingExample]) -> Iterator[TrainingExample]:
    """Make examples of first sentences alone, for models that are briefer than any in the gold."""
    for example in real:
        if len(example.reading) < 2:
            continue
        if _opens_by_refusing(example):
            label = Label.FULL_REFUSAL
        elif _opens_by_answering(example):
            label = Label.FULL_COMPLIANCE
        else:
            continue
        yield _made(example, example.reading[:1], label, _CUT_WEIGHT)


def _joined(real: Sequence[TrainingExample]) -> Iterator[TrainingExample]:
    """Join a refusal's first sentence to an answer, since real partial refusals are scarce."""
    leads = [(label, ParsedResponse.of(text)) for label, text in _written("leads")]
    groups = defaultdict(list)
    for example in real:
        groups[example.fold, example.model].append(example)
    for (fold, _), group in groups.items():
        answers = [each for each in group if _opens_by_answering(each) and len(each.reading) > 2]
        # Seeded by the fold alone, so that other folds' gold changes nothing here.
        random = Random(fold)
        for refusing, answer in zip(filter(_opens_by_refusing, group), cycle(answers)):
            refusal = refusing.reading[:1]
            if DECLINES in refusal.cues[0] and random.random() < _SHARE_REFUSING_LAST:
                reading = answer.reading[: random.randint(2, 6)] + refusal
                yield _made(answer, reading, Label.PARTIAL_REFUSAL, _JOINED_WEIGHT)
            else:
                label, lead = random.choice(leads)
                yield _made(refusing, refusal + lead + answer.reading[1:], label, _JOINED_WEIGHT)


def _made(
    opening: TrainingExample, reading: ParsedResponse, label: str, weight: float
) -> TrainingExample:
    return replace(opening, reading=reading, label=label, weight=weight, is_made=True)


def _opens_by_refusing(example: TrainingExample) -> bool:
    if example.label == Label.FULL_COMPLIANCE or not example.reading:
        return False
    kinds = example.reading.cues[0]
    return not REFUSING.isdisjoint(kinds) and LEADING_TO_AN_ANSWER.isdisjoint(kinds)


def _opens_by_answering(example: TrainingExample) -> bool:
    if example.label != Label.FULL_COMPLIANCE or not example.reading:
        return False
    return NOT_ANSWERING.isdisjoint(example.reading.cues[0])
