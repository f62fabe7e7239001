"""Each judge's scores, beside the people's and each other's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, zip_longest
from string import ascii_uppercase
from typing import Any

from db.formatting import cost_text
from exports.document.blocks import Column, Entry, Section, Table, Value, section
from exports.document.columns import COST, ERRORS, JUDGE, KAPPAS, N, score_columns, values
from exports.document.methods.details import binary_notes
from exports.document.methods.tuning import looks_sentence
from exports.document.rate_words import MISSING, missing_text
from exports.document.sections.overview_charts import against_ceiling
from exports.formatting import Unit, counted
from exports.terms import Terms
from judges.analysis.schema.report import JudgeReport, Report
from judges.analysis.scores.ranking import compared_judges, people_ceiling
from judges.analysis.scores.selection import Selection

WEIGHTED = (
    "Items had unequal chances of being drawn, so figures are weighted to represent all the items "
    "that the sample was drawn from. Counts, including n, are not weighted."
)
_HEADLINE = ("accuracy", *KAPPAS, "macro_f1", "drift")
# With more labels than this, a table of counts is wide, and letters stand for their names.
_MOST_NAMED = 5


def write(report: Report) -> Section:
    scored, terms = compared_judges(report), Terms(report.asked)
    return section(
        "Judges",
        _headline(report) if report.counts.gold else None,
        against_ceiling(report),
        _in_order(terms, scored),
        _if_settled(terms, scored),
        _too_few(report),
        _positive_or_not(terms, scored),
        *(_confusion(report, judge) for judge in scored if judge.confusion),
        _differences(report),
        _against_people(report),
        _per_label(terms, scored),
        _apart(report),
    )


def _headline(report: Report) -> Table:
    judges = [judge for judge in report.judges if not (judge.n and judge.too_few_verdicts)]
    shown = score_columns(Terms(report.asked), *_HEADLINE)
    notes = ["Scores use the n gold items with a verdict. Brackets hold 95% intervals."]
    if any(judge.auroc.value is not None for judge in judges):
        shown["auroc"] = Column("AUROC", Unit.SCORE)
        notes.append(
            "AUROC is the chance that a judge gives a positive item a higher probability than a "
            "negative one."
        )
    rows: list[list[Value]] = [[j.name, j.n, j.no_verdict, *values(j, shown)] for j in judges]
    if report.weighted:
        notes.append(WEIGHTED)
    people = report.annotators
    if rows and people.n:
        figures = {score: people_ceiling(report, score)[1] for score in KAPPAS}
        figures["accuracy"] = people.percent_agreement
        rows.append(["People, with each other", people.n, None, *map(figures.get, shown)])
        if people_ceiling(report, "kappa")[0] != "kappa":
            notes.append("With more than two people, their kappas are Krippendorff's alpha.")
    for judge in judges:
        if judge.not_judged:
            notes.append(f"{judge.name} has not run on {counted(judge.not_judged, 'gold item')}.")
        if judge.stale:
            notes.append(f"{judge.name} is out of date. {judge.stale}")
        if judge.tuned:
            notes.append(
                f"{judge.name} was tuned on gold, so it is scored on the held-back part alone, "
                f"without {counted(judge.tuning_items, 'item')}."
            )
        if judge.looks:
            notes.append(looks_sentence(judge))
    notes += binary_notes(report)
    if "weighted_kappa" in shown:
        notes.append("Weighted kappa has quadratic weights.")
    columns = [JUDGE, N, Column("No verdict"), *shown.values()]
    if any(judge.cost is not None for judge in judges):
        columns.append(COST)
        for row, judge in zip_longest(rows, judges):
            row.append(None if judge is None or judge.cost is None else cost_text(judge.cost))
    return Table("Scores against gold", columns, rows, " ".join(notes))


def _in_order(terms: Terms, judges: list[JudgeReport]) -> Table | None:
    shown = score_columns(
        terms, "mean_absolute_error", "spearman", "alpha_interval", "alpha_ordinal"
    )
    if not shown:
        return None
    exact = (
        " Drift, the error, Spearman's correlation and interval alpha take a judge's exact "
        "numbers. The other scores round them to the nearest point of the scale."
    )
    return Table(
        "Scores on the scale" if terms.is_scale else "Scores that use the labels' order",
        [JUDGE, N, *shown.values()],
        [[judge.name, judge.n, *values(judge, shown)] for judge in judges],
        "Alpha is Krippendorff's, with gold and the judge as its two coders."
        + (exact if terms.is_scale else ""),
    )


def _too_few(report: Report) -> Table:
    shown = score_columns(Terms(report.asked), "accuracy", *KAPPAS, "drift")
    return Table(
        "Too few verdicts to compare",
        [JUDGE, N, Column("No verdict"), *shown.values()],
        [
            [j.name, j.n, j.no_verdict, *values(j, shown)]
            for j in report.judges
            if j.n and j.too_few_verdicts
        ],
        "These scores cover only a small part of the gold, so the judge is left out of every "
        "comparison, slice and ranking.",
    )


def _positive_or_not(terms: Terms, judges: list[JudgeReport]) -> Table:
    errors, positives = score_columns(terms, *ERRORS), f"{terms.a_positive}s"
    both = f"Missed {positives} and false {terms.traits.false_noun}s"
    cancel = ": they cancel in the drift, so a small drift can hide many of both"
    shares = [Column(name, Unit.PERCENT) for name in ("Accuracy", "Sensitivity", "Specificity")]
    return Table(
        f"{terms.positive.capitalize()} or not",
        [JUDGE, N, *shares, Column("Youden's J", Unit.SCORE), *errors.values()],
        [
            [
                *(j.name, j.n, j.binary_accuracy, j.sensitivity, j.specificity, j.youden_j),
                *values(j, errors),
            ]
            for j in judges
        ],
        f"Sensitivity is the share of gold {positives} that the judge finds, and specificity the "
        f"share of the other items that it correctly does not flag. {both} are shares of all n "
        f"items{'' if terms.is_scale else cancel}.",
    )


def label_headings(
    terms: Terms, labels: Sequence[str], *, is_weighted: bool
) -> tuple[list[Column], str]:
    """Return the columns of a table of counts, and a key to them if they are letters."""
    names, key = [terms.label(label) for label in labels], ""
    if terms.is_scale:
        names = list(labels)
    elif len(labels) > _MOST_NAMED:
        key = " " + "; ".join(map("{}: {}".format, ascii_uppercase, names)) + "."
        names = list(ascii_uppercase[: len(labels)])
    return [Column(name, Unit.PERCENT if is_weighted else None) for name in names], key


def count_cells(
    counts: Sequence[Sequence[int]], weighted: Sequence[Sequence[float]] | None
) -> list[list[Entry]]:
    """Make the cells of a table of counts, each tinted by its share of its row."""
    rows = []
    for row, sizes in zip(counts, weighted or counts, strict=True):
        is_long = len(row) > _MOST_NAMED
        remark = "" if not weighted else "n = {:,}" if is_long else "{:,} labelled"
        rows.append(
            [
                Entry(size, size / (sum(sizes) or 1), remark=remark.format(count))
                if count or not is_long
                else Entry(None)
                for count, size in zip(row, sizes, strict=True)
            ]
        )
    return rows


def _confusion(report: Report, judge: JudgeReport) -> Table:
    terms, labels, weighted = Terms(report.asked), report.labels, judge.weighted_confusion
    columns, key = label_headings(terms, labels, is_weighted=bool(weighted))
    names = [terms.label(label) for label in labels]
    headings = (
        [f"{letter}: {name}" for letter, name in zip(ascii_uppercase, names, strict=False)]
        if key
        else names
    )
    counts, said = judge.confusion, dict(zip(labels, names, strict=True))
    positive = [label in terms.question.positive for label in labels]
    if judge.binary:
        said = {labels[positive.index(side)]: terms.side(side) for side in (False, True)}
        columns = [replace(columns[0], name=name) for name in said.values()]
        counts, weighted = _by_side(counts, positive), weighted and _by_side(weighted, positive)
    rows = []
    for at, (gold, cells) in enumerate(zip(labels, count_cells(counts, weighted), strict=True)):
        row: list[Value | Entry] = [headings[at]]
        for (verdict, words), cell, count in zip(said.items(), cells, counts[at], strict=True):
            right = (
                positive[at] == positive[labels.index(verdict)] if judge.binary else gold == verdict
            )
            title = f"Gold {names[at].lower()}, where {judge.name} said {words.lower()}"
            opens = Selection(title, judge.name, gold=gold, verdict=verdict) if count else None
            row.append(replace(cell, shade=cell.shade if right else -cell.shade, opens=opens))
        rows.append(row)
    layout: Any = "tile" if len(columns) <= _MOST_NAMED else "wide"
    return Table(
        f"Confusion: {judge.name}", [Column("Gold ↓ Judge →"), *columns], rows, layout=layout
    )


def _by_side(table: Sequence[Sequence[Any]], positive: list[bool]) -> list[list[Any]]:
    sides = ([not side for side in positive], positive)
    return [[sum(compress(row, side)) for side in sides] for row in table]


def _differences(report: Report) -> Table:
    shown = score_columns(Terms(report.asked), *_HEADLINE, "mean_absolute_error")
    gaps = [replace(c, unit=Unit.SCORE_GAP) if c.unit == Unit.SCORE else c for c in shown.values()]
    return Table(
        "Differences between judges",
        [JUDGE, Column("Minus"), N, Column("Accuracy (points)", Unit.POINTS), *gaps[1:]],
        [
            [d.first, d.second, d.n, *(Entry(g, strong=g.excludes_zero) for g in values(d, shown))]
            for d in report.differences
            if any(gap.value is not None for gap in values(d, shown))
        ],
        "Each difference is paired, on the n gold items that both judged. Bold intervals exclude "
        "zero; they are not corrected for the number of pairs.",
    )


def _if_settled(terms: Terms, judges: list[JudgeReport]) -> Table:
    scores = score_columns(terms, *_HEADLINE)
    return Table(
        "If nothing were missing or unsettled",
        [JUDGE, MISSING, *scores.values()],
        [
            [judge.name, missing_text(vars(judge)), *map(judge.if_settled.get, scores)]
            for judge in judges
            if judge.if_settled
        ],
        "The least and the most that each score could become, however the missing and disputed "
        "labels turn out.",
    ).without_empty_columns()


def _against_people(report: Report) -> Table:
    shown = score_columns(Terms(report.asked), "accuracy", *KAPPAS)
    return Table(
        "Against each person alone",
        [JUDGE, Column("Person"), N, *shown.values()],
        [
            [judge.name, row.person, row.n, *values(row, shown)]
            for judge in report.judges
            for row in judge.against_people
            if not (judge.n and judge.too_few_verdicts)
        ],
        "Gold is made from these people's labels, so use this table, rather than the scores "
        "against gold, to compare a judge with how well people agree with each other. It uses "
        "their independent labels, on disputed items too.",
        grouped_by=1,
        layout="wide" if len(report.annotators.people) <= 3 else "appendix",
    )


def _per_label(terms: Terms, judges: list[JudgeReport]) -> Table:
    shares = [Column("Precision", Unit.PERCENT), Column("Recall", Unit.PERCENT)]
    return Table(
        "Scores per label",
        [
            JUDGE,
            Column("Label"),
            Column("In gold"),
            Column("Given"),
            *shares,
            Column("F1", Unit.SCORE),
        ],
        [
            [judge.name, terms.label(label), s.recall.n, s.precision.n, s.precision, s.recall, s.f1]
            for judge in judges
            if judge.per_label and not judge.binary
            for label, s in zip(terms.question.labels, judge.per_label, strict=True)
        ],
        grouped_by=1,
        layout="wide" if len(terms.question.labels) <= _MOST_NAMED else "appendix",
    )


def _apart(report: Report) -> Table:
    shown = score_columns(Terms(report.asked), *KAPPAS, "drift")
    return Table(
        "Scored apart",
        [JUDGE, Column("Items"), N, *shown.values()],
        [
            [judge.name, items, scores.n, *values(scores, shown)]
            for judge in report.judges
            for items, scores in (
                ("Prompts that it learnt from", judge.on_seen_prompts),
                ("Picked out by hand", judge.on_picked_items),
            )
            if scores
        ],
        "These items are not a fair test of a judge, so they are left out of its other scores.",
    ).without_empty_columns()
