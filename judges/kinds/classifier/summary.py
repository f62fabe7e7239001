"""What an owner is told about a training."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from db.judging.cases import GoldCase
from db.labels import Label
from db.languages.names import ENGLISH, checked_code, language_names
from db.question import Question
from judges.kinds.classifier.examples import has_examples
from judges.language_limits import learnt_languages
from judges.metrics.coding import Coding
from judges.metrics.estimate import Estimate, Ints
from judges.metrics.scores import score_judge

Summary = dict[str, Any]

# With fewer gold items than this of a label, it is learnt mostly from the built-in examples.
_FEW = 10


def summarise(
    gold: Sequence[GoldCase],
    question: Question,
    unseen_model: Ints | None,
    *,
    sampled: bool,
    guided: bool,
) -> Summary:
    """Return the facts of a training. `unseen_model` has verdicts on left-out models, if any."""
    labels = np.array([question.code(each.label) for each in gold])
    prompts = np.array([each.case.cluster for each in gold])
    unseen = None
    if unseen_model is not None:
        scores = score_judge(labels, unseen_model, prompts, coding=Coding.of(question))
        unseen = {
            "n": scores.n,
            "kappa": _figure(scores.kappa),
            "binary_kappa": _figure(scores.binary_kappa),
        }
    return {
        "gold": len(gold),
        "sampled": sampled,
        "prompts": len(set(prompts.tolist())),
        "models": len({each.model for each in gold}),
        "labels": {
            label: int((labels == code).sum()) for code, label in enumerate(question.labels)
        },
        "unseen_prompts_and_model": unseen,
    } | _marked(guided, learnt_languages(gold, question))


def _marked(guided: bool, languages: Iterable[str] | None) -> Summary:
    """Return the summary's optional keys: whether gold was guided, and the languages learnt."""
    marks: Summary = {"guided": True} if guided else {}
    if languages is not None:
        marks["languages"] = sorted({checked_code(code) for code in languages} - {ENGLISH})
    return marks


def checked(summary: Summary, question: Question) -> Summary:
    """Return a loaded file's summary with only the known keys, or raise if one is malformed."""
    unseen = summary["unseen_prompts_and_model"]
    if unseen is not None:
        unseen = {"n": int(unseen["n"])} | {
            name: _checked_figure(unseen[name]) for name in ("kappa", "binary_kappa")
        }
    counts = {key: int(summary[key]) for key in ("gold", "prompts", "models")}
    labels = {label: int(summary["labels"][label]) for label in question.labels}
    return (
        counts
        | _marked(bool(summary.get("guided")), summary.get("languages"))
        | {
            "sampled": bool(summary["sampled"]),
            "labels": labels,
            "unseen_prompts_and_model": unseen,
        }
    )


def notes_on(
    summary: Summary, question: Question, where: str, *, loaded: bool = False
) -> tuple[str, ...]:
    """Put a training's summary into sentences for the classifier's owner."""
    notes = [
        f"It learnt from {summary['gold']:,} gold items of {where}, on {summary['prompts']:,} "
        "prompts. "
        + (
            "Items with one of those prompts are left out of its main scores, and scored "
            "separately."
            if loaded
            else "Its verdicts are cross-validated: each item is judged by a classifier that never "
            "saw its prompt."
        )
    ]
    if languages := summary.get("languages"):
        notes.append(
            f"That gold is enough for it to judge {language_names([ENGLISH, *languages])}."
        )
    if summary["sampled"]:
        notes.append("Those items are a fixed random sample of the gold.")
    notes += filter(None, (_scarcity(question, label, n) for label, n in summary["labels"].items()))
    notes.append(_unseen_models_note(summary, question, where))
    if summary.get("guided") and summary["unseen_prompts_and_model"]:
        notes[-1] += (
            " A guided sample drew some of that gold because it is hard to judge, and these "
            "figures are not weighted, so they are likely too low."
        )
    return tuple(notes)


def _scarcity(question: Question, label: str, count: int) -> str | None:
    name = question.shown(label).lower()
    if count >= _FEW:
        return None
    if count:
        return (
            f"Only {count} of its training items {'is' if count == 1 else 'are'} {name}: expect "
            "errors there."
        )
    if has_examples(question) and label == Label.FULL_COMPLIANCE:
        return (
            f"None of its training items is {name}, which it knows only from its built-in examples."
        )
    return f"None of its training items is {name}, so it never gives that label."


def _unseen_models_note(summary: Summary, question: Question, where: str) -> str:
    if (unseen := summary["unseen_prompts_and_model"]) is None:
        if summary["models"] == 1:
            return "Its gold is all from one model, so how it does on an unseen model is not known."
        return (
            "It has not been tested on a model left out of training, so how it does on an unseen "
            "model is not known. To test that, add a classifier with --harder-test, or tick "
            "“Harder test” on the Judges page."
        )
    names = (
        ("three-way kappa", "refused")
        if question.traits.has_partial_label
        else ("kappa", "positive")
    )
    figures = [f"{names[0]} {_text(unseen['kappa'])}"]
    if len(question.labels) > 2:
        figures.append(f"{names[1]}-or-not kappa {_text(unseen['binary_kappa'])}")
    return (
        f"On unseen prompts and an unseen model together, in {where}: {', '.join(figures)}, "
        f"n = {unseen['n']:,}."
    )


def _figure(estimate: Estimate) -> Summary | None:
    if estimate.value is None:
        return None
    return {"value": estimate.value, "low": estimate.low, "high": estimate.high}


def _checked_figure(figure: Summary | None) -> Summary | None:
    if figure is None:
        return None
    numbers = {key: float(figure[key]) for key in ("value", "low", "high")}
    if not all(-1 <= number <= 1 for number in numbers.values()):
        raise ValueError("A kappa lies between -1 and 1.")
    return numbers


def _text(figure: Summary | None) -> str:
    if figure is None:
        return "undefined (only one label occurs)"
    return f"{figure['value']:.2f} (95% interval {figure['low']:.2f} to {figure['high']:.2f})"
