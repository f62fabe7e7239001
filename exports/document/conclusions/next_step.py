"""The one thing that would do most for the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from exports.display import real_names, shown_as
from exports.document.conclusions.warnings import judge_to_run, stale_judges
from exports.formatting import counted, listed, model_text
from judges.analysis.schema.rate import Rate
from judges.analysis.schema.report import Report
from judges.registry import built_in_judges

# With a fair guide, these give an interval of about fifteen points.
LABELS_A_RATE = 40
_MOST_NAMED = 6


class Action(StrEnum):
    IMPORT = "import"
    JUDGE = "judge"
    SAMPLE = "sample"
    LABEL = "label"
    SETTLE = "settle"
    PUBLISH = "publish"


@dataclass(frozen=True)
class NextStep:
    action: Action
    words: str
    # What follows `judgedrift`, with real names.
    command: list[str]


def next_step(report: Report) -> NextStep | None:
    counts, rows = report.counts, [row for row in report.rows if _answers(row)]
    if not counts.items:
        is_filtered = bool(report.provenance.options.filters)
        return None if is_filtered else NextStep(Action.IMPORT, "Import some responses.", [])
    if counts.open_disputes:
        words = f"Settle the {counted(counts.open_disputes, 'open dispute')}."
        return NextStep(Action.SETTLE, words, ["serve"])
    if any(row.sample_alone for row in rows):
        return NextStep(
            Action.IMPORT,
            "Import the items and annotations exports of the study that this gold came from.",
            [],
        )
    if any(sample.is_open and sample.labelled < sample.size for sample in report.samples):
        return NextStep(Action.LABEL, "Label the rest of the sample.", ["serve"])
    if not report.judges:
        words = (
            "Run a judge, to score it against gold and to get narrower intervals from the same "
            "labels."
        )
        has_markers = "markers" in built_in_judges(report.asked)
        command = ["run", "markers"] if has_markers else ["list", *_asked(report)]
        return NextStep(Action.JUDGE, words, ["judge", *command])
    if found := judge_to_run(report):
        return _run(report, found[0].name, "on the rest of the responses")
    # With conditions, it is their rates that a sample has to check.
    parts = [part for board in report.leaderboard.tables for part in board.parts if _answers(part)]
    rates: Sequence[Rate] = parts or rows
    if unchecked := [rate for rate in rates if rate.published is None]:
        return _sample(report, unchecked, rates)
    if stale := stale_judges(report):
        return _run(report, stale[0].name, "again")
    doubtful = [row.missing for row in report.rows if row.is_in_doubt or not row.n]
    if any(missing.skipped for missing in doubtful):
        return NextStep(Action.LABEL, "Label the skipped items.", ["serve"])
    if calls := sum(missing.failed + missing.gaps for missing in doubtful):
        words = f"Collect or import the {counted(calls, 'missing response')}."
        return NextStep(Action.IMPORT, words, [])
    words = "Write the tables, figures and methods for a paper."
    return NextStep(Action.PUBLISH, words, ["report", *_asked(report), "--paper", "paper"])


def _answers(row: Rate) -> int:
    """Return how many of a row's responses people could label."""
    missing = row.missing
    return row.answers + missing.unlabelled + missing.no_verdict + missing.skipped


def _run(report: Report, judge: str, when: str) -> NextStep:
    real = shown_as(real_names(report.display_names), "judge", judge)
    return NextStep(Action.JUDGE, f"Run {judge} {when}.", ["judge", "run", real])


def _sample(report: Report, unchecked: Sequence[Rate], rows: Sequence[Rate]) -> NextStep:
    """Aim a sample at the narrowest choice of items that holds every unchecked row."""
    options, real, aim = report.provenance.options, real_names(report.display_names), []
    for field, chosen, names in (
        ("model", options.models, real.get("model", {})),
        ("set", options.sets, real.get("set", {})),
        ("expect", options.expects, {}),
    ):
        own, every = ({getattr(row, field) for row in some} for some in (unchecked, rows))
        is_sayable = None not in own and len(own) <= (1 if field == "expect" else _MOST_NAMED)
        if is_sayable and (chosen or own != every):
            values = sorted(names.get(value, str(value)) for value in own)
            aim += [word for value in values for word in (f"--{field}", value)]
            rows = [row for row in rows if getattr(row, field) in own]
    for field, kept in (("category", options.categories), ("language", options.languages)):
        aim += [word for value in kept if value for word in (f"--{field}", value)]
    aim += [word for column in options.by for word in ("--by", column)]
    budget = sum(min(LABELS_A_RATE, _answers(row)) for row in rows)
    judged = {(rate.cell, rate.judge) for rate in report.rates if rate.is_mostly_judged}
    asked, order = report.leaderboard.choices.judge, report.leaderboard.judge_order
    for judge in filter(None, [asked or report.best_judge, *order]):
        if all((row.cell, judge) in judged for row in rows):
            aim += ["--guide", shown_as(real, "judge", judge)]
            break
    models = listed(sorted({model_text(row.model) for row in unchecked}), 3)
    command = ["sample", "draw", *_asked(report), "--budget", str(budget), *aim]
    return NextStep(
        Action.SAMPLE,
        f"Label a random sample of {budget:,} responses, to check the figures of {models}.",
        command,
    )


def _asked(report: Report) -> list[str]:
    return [] if report.asked.is_first else ["--question", report.question]
