"""From the API's arguments to what the commands' options become."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from db import question as stored
from db.access import Access
from db.errors import InputError
from db.labelling.question_changes import add_question, require_same_meaning
from db.questions.defining import define_question, from_preset
from db.questions.presets import PRESETS
from db.questions.reading import find_question, list_questions
from judgedrift.api.frames import FrameSource, as_frame
from judgedrift.imports.files import Job
from judgedrift.imports.options import ImportOptions, checked_unit
from judges.analysis.schema.report import Options
from judges.client.json_values import as_text

# One, or several.
Names = str | Iterable[str]
# The label of each value, or for a column's name the labels of its own values.
Meanings = Mapping[Any, str | Mapping[Any, str]]


@dataclass(frozen=True)
class Question:
    """A question of your own, for labels that are not about refusal or another preset.

    Args:
        name: Its name in the study.
        labels: Its labels, from 2 to 12. Give these or a scale.
        ordered: Whether the labels run from least to most.
        scale: The first and last of its whole numbers, such as `(1, 5)`.
        positive: The labels that its rate counts. By default the last, or a scale's upper half.
        text: The question as people are asked it.

    Example:
        tone = judgedrift.Question("tone", labels=["warm", "cold"], positive="cold")
        judgedrift.audit(frame, gold="human", judges=["gpt"], question=tone)
    """

    name: str
    labels: Sequence[str] = ()
    ordered: bool = False
    scale: tuple[int, int] | None = None
    positive: Names = ()
    text: str = ""


def names(given: Names | Iterable[int] | None) -> tuple[str, ...]:
    if given is None:
        return ()
    return (
        tuple(map(str, given))
        if isinstance(given, Iterable) and not isinstance(given, str)
        else (str(given),)
    )


def _mapping(given: Mapping[Any, Any] | None, name: str, example: str) -> Mapping[Any, Any]:
    if given is not None and not hasattr(given, "items"):
        raise InputError(f"{name} must be a dict, such as {example}.")
    return {} if given is None else dict(given.items())


def _meanings(labels: Meanings | None) -> tuple[tuple[str, str], ...]:
    """Return the labels as pairs of texts. True and 1 are one key of a dict, so each means both."""
    given = _mapping(labels, "labels", "{True: 'refused', False: 'not_refused'}")
    pairs = {as_text(twin): str(given[twin]) for twin in (True, 1, False, 0) if twin in given}
    for key, its in given.items():
        if isinstance(its, Mapping):
            pairs |= {f"{key}:{value}": label for value, label in _meanings(its)}
        else:
            pairs[as_text(key)] = str(its)
    return tuple(pairs.items())


def about(access: Access, question: str | Question | None, *, adds: bool = False) -> Access:
    """Return the study about a question. With `adds`, a new one or a preset is added first."""
    name = question.name if isinstance(question, Question) else question
    known = {each.name for each in list_questions(access, retired=True)}
    if adds and isinstance(question, Question):
        add_question(access, defined(question))
    elif adds and name in PRESETS.keys() - known:
        add_question(access, *from_preset(name, name))
    found = find_question(access, name)
    if isinstance(question, Question):
        require_same_meaning(found, defined(question))
    return access.about(found)


def defined(question: Question) -> stored.Question:
    return define_question(
        question.name,
        labels=names(question.labels),
        ordered=question.ordered,
        scale="..".join(names(question.scale)) or None,
        positive=names(question.positive),
        text=question.text,
    )


def import_job(
    frame: object,
    *,
    gold: str | None = None,
    judges: Names = (),
    annotators: Names = (),
    probabilities: Mapping[str, Names] | None = None,
    labels: Meanings | None = None,
    columns: Mapping[str, Names] | None = None,
    unit: str | None = None,
    keeps_texts: bool = True,
    **others: Any,
) -> Job:
    frame, columns = as_frame(frame), _mapping(columns, "columns", "{'response': 'output'}")
    probabilities = _mapping(probabilities, "probabilities", "{'gpt': 'p_refused'}")
    chances = {str(name): names(its) for name, its in probabilities.items()}
    # A judge may be its probabilities alone.
    alone = {
        name for name, its in chances.items() if name in its or name not in map(str, frame.columns)
    }
    options = ImportOptions(
        unit=checked_unit(unit),
        fields=tuple((field, one) for field, its in columns.items() for one in names(its) or [""]),
        annotators=names(annotators),
        gold=None if gold is None else str(gold),
        judges=tuple(
            name for name in dict.fromkeys([*names(judges), *chances]) if name not in alone
        ),
        probabilities=tuple(chances.items()),
        labels=_meanings(labels),
        **others,
    )
    return Job([FrameSource(frame)], options, keeps_texts=keeps_texts)


def report_options(only: Mapping[str, Names] | None, **others: Any) -> Options:
    only = _mapping(only, "only", "{'model': 'gpt4'}")
    return Options.keeping({field: names(values) for field, values in only.items()}, **others)


def attempts(given: int | Iterable[int]) -> tuple[int, ...]:
    """Return one number of attempts, or several, as a tuple. `Options` checks them."""
    return tuple(given) if isinstance(given, Iterable) else (given,)
