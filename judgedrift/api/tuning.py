"""Edit and tune a study's judges from Python."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from pydantic import ValidationError

from db.access import Access
from db.errors import InputError, JudgedriftError
from db.judging.thresholds import KEEP, THRESHOLD, threshold_of
from judgedrift.imports.files import Progress
from judgedrift.judge_errors import error_table
from judgedrift.tuning_words import change_text, outcome_sentences
from judges.managing.describe import describe_run
from judges.managing.editing import edit_judge, go_back
from judges.managing.versions import about_judge, named_version
from judges.registry import get_kind
from judges.running.lifecycle import Tell
from judges.tuning.plan import TuneOptions
from judges.tuning.tuner import tune_judge


@dataclass(frozen=True)
class Tuning:
    """What `Study.tune` found. Print it for the words that the command prints.

    Attributes:
        version: The new version's number, or None if nothing was better on the tuning half.
        threshold: The judge's threshold now, if it has one.
        rubric: The judge's rubric now, if it has one.
        finding: What the held-back half shows: "better", "worse", "could be noise" or "too little
            gold". It is None without a new version, as are the figures below.
        kappa_before: The old version's kappa on the held-back half.
        kappa_after: The new version's, on the same `n` items.
        gain: Their difference, with its paired 95% interval from `gain_low` to `gain_high`.
        looks: How many tuned versions of this judge have been scored on the held-back half.
    """

    text: str
    version: int | None
    threshold: float | None
    rubric: str | None
    looks: int
    finding: str | None = None
    n: int | None = None
    kappa_before: float | None = None
    kappa_after: float | None = None
    gain: float | None = None
    gain_low: float | None = None
    gain_high: float | None = None

    def __str__(self) -> str:
        return self.text


def tune(access: Access, name: str, options: TuneOptions, progress: Progress, tell: Tell) -> Tuning:
    access = about_judge(access, name)
    run, tuner = tune_judge(access, name, options, partial(progress, name), tell=tell)
    if (outcome := tuner.outcome) is None:
        raise JudgedriftError((f"{name}: ", describe_run(run).parts))
    lines = [
        str(describe_run(run)),
        change_text(outcome),
        *outcome_sentences(access.question, outcome),
    ]
    settings, figures = (outcome.after or outcome.before).settings, dict[str, Any]()
    if gain := outcome.gain:
        figures = {
            "finding": gain.finding.value,
            "n": gain.difference.n,
            "kappa_before": gain.before.value,
            "kappa_after": gain.after.value,
            "gain": gain.difference.value,
            "gain_low": gain.difference.low,
            "gain_high": gain.difference.high,
        }
    return Tuning(
        "\n".join(filter(None, lines)),
        outcome.after.version if outcome.after else None,
        threshold_of(settings),
        settings.get("rubric"),
        outcome.looks,
        **figures,
    )


def edit(access: Access, name: str, options: Mapping[str, Any]) -> int:
    """Change a judge as `judge edit` does, and return the number of its current version."""
    named = named_version(access, name)
    access = about_judge(access, named.name)
    if name != named.name:
        if options:
            raise InputError("Go back to a version first, without options, and then edit it.")
        return go_back(access, named).version
    fields = get_kind(named.kind).settings_model.setting_fields()
    by_option = {field.flag.replace("-", "_"): field.name for field in fields}
    if unknown := options.keys() - {*by_option, THRESHOLD}:
        choices = ", ".join([*by_option, THRESHOLD])
        raise InputError(f"{name} has no setting {min(unknown)!r}.", f"Choose from: {choices}.")
    changes = {by_option[key]: value for key, value in options.items() if key != THRESHOLD}
    try:
        return edit_judge(access, name, changes, options.get(THRESHOLD, KEEP)).version
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg']}.") from error


def errors(access: Access, name: str) -> pd.DataFrame:
    judge = named_version(access, name)
    table, _ = error_table(about_judge(access, judge.name), judge)
    return pd.DataFrame(list(table.rows), columns=list(table.columns)).astype({"score": "float64"})
