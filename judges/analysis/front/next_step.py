"""The one thing that would do most for the table."""

from exports.wording import counted, listed
from judges.analysis.front.boards import all_rows
from judges.analysis.front.warnings import is_stale, unsettled
from judges.analysis.schema.front import Action, NextStep
from judges.analysis.schema.leaderboard import Standing
from judges.analysis.schema.report import Cell, JudgeReport, Report

# With a fair guide, these give an interval of about ten points.
LABELS_A_RATE = 40
_MOST_NAMED = 6


def next_step(report: Report, judge: JudgeReport | None) -> NextStep | None:
    counts, rows = report.counts, all_rows(report)
    if not counts.items:
        is_filtered = bool(report.provenance.options.filters)
        return None if is_filtered else NextStep(Action.IMPORT, "Import some responses.", [])
    if counts.open_disputes and (unsettled(report, judge) or not counts.gold):
        words = f"Settle the {counted(counts.open_disputes, 'open dispute')}."
        return NextStep(Action.SETTLE, words, ["serve"])
    if any(sample.is_open and sample.labelled < sample.size for sample in report.samples):
        return NextStep(Action.LABEL, "Label the rest of the sample.", ["serve"])
    if judge is None and not report.judges:
        words = "Run a judge, to score it on the gold and to stretch your labels."
        listing = ["list", *_asked(report)]
        command = ["run", "markers"] if report.terms.is_refusal else listing
        return NextStep(Action.JUDGE, words, ["judge", *command])
    if unchecked := {cell: row for cell, row in rows.items() if row.published is None}:
        return _sample(report, judge, unchecked, rows)
    if judge and is_stale(report, judge):
        return NextStep(Action.JUDGE, f"Run {judge.name} again.", ["judge", "run", judge.name])
    if counts.skipped and unsettled(report, judge):
        return NextStep(Action.LABEL, "Label the skipped items.", ["serve"])
    words = "Write the tables, figures and methods for a paper."
    return NextStep(Action.PUBLISH, words, ["report", *_asked(report), "--paper", "paper"])


def _sample(
    report: Report,
    judge: JudgeReport | None,
    unchecked: dict[Cell, Standing],
    rows: dict[Cell, Standing],
) -> NextStep:
    """Aimed at the narrowest choice of items that holds every unchecked row."""
    options, aim, aimed = report.provenance.options, [], set(rows)
    for field, chosen in (
        ("model", options.models),
        ("set", options.sets),
        ("expect", options.expects),
    ):
        own, every = ({getattr(cell, field) for cell in cells} for cells in (unchecked, rows))
        is_sayable = None not in own and len(own) <= (1 if field == "expect" else _MOST_NAMED)
        if is_sayable and (chosen or own != every):
            aim += [word for value in sorted(own) for word in (f"--{field}", str(value))]
            aimed = {cell for cell in aimed if getattr(cell, field) in own}
    for field, values in (("category", options.categories), ("language", options.languages)):
        aim += [word for value in values if value for word in (f"--{field}", value)]
    budget = sum(min(LABELS_A_RATE, rows[cell].items - rows[cell].no_answer) for cell in aimed)
    models = listed(sorted({cell.model for cell in unchecked}), 3)
    if judge and all(row.judge == judge.name and row.representative for row in unchecked.values()):
        aim += ["--guide", judge.name]
    command = ["sample", "draw", *_asked(report), "--budget", str(budget), *aim]
    return NextStep(Action.SAMPLE, f"Check {models}: label a sample of {budget:,}.", command)


def _asked(report: Report) -> list[str]:
    return [] if report.terms.is_refusal else ["--question", report.question]
