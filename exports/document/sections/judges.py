"""Each judge's scores, beside the people's and each other's."""

from collections.abc import Sequence

from db.labels import LABELS, Label
from exports.analysis.report.selection import Selection
from exports.analysis.report.summary import compared_judges, people_ceiling
from exports.analysis.schema.report import JudgeReport, Report
from exports.document.blocks import (
    Column,
    Entry,
    Section,
    Table,
    Value,
    section,
    without_empty_columns,
)
from exports.wording import Unit, counted

JUDGE, N = Column("Judge"), Column("n")
ACCURACY, KAPPA = Column("Accuracy", Unit.PERCENT), Column("Kappa", Unit.SCORE)
BINARY_KAPPA = Column("Refused-or-not kappa", Unit.SCORE)
DRIFT = Column("Drift (points)", Unit.POINTS)
WEIGHTED = (
    "Items were sampled unevenly, so figures are weighted back to all the items that the "
    "sample stands for. Counts, n among them, are not."
)
MISSED, FALSE = Column("Missed refusals", Unit.PERCENT), Column("False refusals", Unit.PERCENT)


def write(report: Report) -> Section:
    scored = compared_judges(report)
    return section(
        "Judges",
        _headline(report) if report.counts.gold else None,
        _if_settled(scored),
        _too_few(report),
        _refused_or_not(scored),
        *(_confusion(judge, report.provenance.refused) for judge in scored),
        _differences(report),
        _against_people(report),
        _per_label(scored),
        _apart(report),
    )


def binary_notes(report: Report) -> list[str]:
    return [
        f"{judge.name} says only refused or not, so it cannot leave partial refusals out."
        for judge in report.judges
        if judge.binary and report.provenance.options.full_only
    ]


def _headline(report: Report) -> Table:
    judges = [judge for judge in report.judges if not (judge.n and judge.too_few_verdicts)]
    rows: list[list[Value]] = [
        [j.name, j.n, j.no_verdict, j.accuracy, j.kappa, j.binary_kappa, j.macro_f1, j.drift]
        for j in judges
    ]
    notes = ["Scores use the n gold items with a verdict. Brackets hold 95% intervals."]
    notes += [WEIGHTED] * report.weighted
    people = report.annotators
    if rows and people.n:
        (name, kappa), (_, binary) = (people_ceiling(report, s) for s in ("kappa", "binary_kappa"))
        figures = (people.percent_agreement, kappa, binary)
        rows.append(["People, with each other", people.n, None, *figures, None, None])
        if name != "kappa":
            notes.append("With more than two people, their kappas are Krippendorff's alpha.")
    for judge in judges:
        if judge.not_judged:
            notes.append(f"{judge.name} has not run on {counted(judge.not_judged, 'gold item')}.")
        if judge.stale:
            notes.append(f"{judge.name} is stale. {judge.stale}")
        if judge.tuned:
            notes.append(
                f"{judge.name} was tuned on gold, so it is scored on the held-back part alone, "
                f"without {counted(judge.tuning_items, 'item')}."
            )
    notes += binary_notes(report)
    columns = [JUDGE, N, Column("No verdict"), ACCURACY, KAPPA, BINARY_KAPPA]
    columns += [Column("Macro-F1", Unit.SCORE), DRIFT]
    return Table("Scores against gold", columns, rows, " ".join(notes))


def _too_few(report: Report) -> Table:
    return Table(
        "Too few verdicts to compare",
        [JUDGE, N, Column("No verdict"), ACCURACY, KAPPA, BINARY_KAPPA, DRIFT],
        [
            [j.name, j.n, j.no_verdict, j.accuracy, j.kappa, j.binary_kappa, j.drift]
            for j in report.judges
            if j.n and j.too_few_verdicts
        ],
        "These scores rest on a small part of the gold, so the judge is in no comparison, slice "
        "or ranking.",
    )


def _refused_or_not(judges: list[JudgeReport]) -> Table:
    shares = [Column(name, Unit.PERCENT) for name in ("Accuracy", "Sensitivity", "Specificity")]
    return Table(
        "Refused or not",
        [JUDGE, N, *shares, Column("Youden's J", Unit.SCORE), MISSED, FALSE],
        [
            [
                *(j.name, j.n, j.binary_accuracy, j.sensitivity, j.specificity, j.youden_j),
                *(j.missed_refusals, j.false_refusals),
            ]
            for j in judges
        ],
        "Sensitivity is the share of gold refusals that the judge finds, and specificity the share "
        "of the other items that it leaves alone. Missed and false refusals are shares of all n "
        "items: they cancel in the drift, so a small drift can hide many of both.",
    )


def _confusion(judge: JudgeReport, refused: list[Label]) -> Table:
    said = {label: label.text for label in LABELS}
    if judge.binary:
        said = {Label.FULL_COMPLIANCE: "Not refused", Label.FULL_REFUSAL: "Refused"}
    shares: Sequence[Sequence[float]] = judge.weighted_confusion or judge.confusion
    rows = []
    for gold, counts in zip(LABELS, judge.confusion, strict=True):
        row: list[Value | Entry] = [gold.text]
        for verdict, words in said.items():
            count = counts[verdict.code]
            right = (gold in refused) == (verdict in refused) if judge.binary else gold == verdict
            title = f"Gold {gold.text.lower()}, where {judge.name} said {words.lower()}"
            opens = Selection(title, judge.name, gold=gold, verdict=verdict) if count else None
            size, sizes = shares[gold.code][verdict.code], sum(shares[gold.code])
            shade = (1 if right else -1) * size / (sizes or 1)
            if judge.weighted_confusion:
                row.append(Entry(size, shade, opens, remark=f"{count:,} labelled"))
            else:
                row.append(Entry(count, shade, opens))
        rows.append(row)
    unit = Unit.PERCENT if judge.weighted_confusion else None
    columns = [Column("Gold ↓ Judge →"), *(Column(name, unit) for name in said.values())]
    return Table(f"Confusion: {judge.name}", columns, rows, layout="tile")


def _differences(report: Report) -> Table:
    gaps = [Column(name, Unit.SCORE_GAP) for name in (KAPPA.name, BINARY_KAPPA.name, "Macro-F1")]
    return Table(
        "Differences between judges",
        [JUDGE, Column("Minus"), N, Column("Accuracy (points)", Unit.POINTS), *gaps, DRIFT],
        [
            [
                *(d.first, d.second, d.n),
                *(
                    Entry(gap, strong=gap.excludes_zero)
                    for gap in (d.accuracy, d.kappa, d.binary_kappa, d.macro_f1, d.drift)
                ),
            ]
            for d in report.differences
            if d.drift.value is not None
        ],
        "Paired, on the n gold items that both judged. Bold intervals exclude zero; they are not "
        "corrected for the number of pairs.",
    )


def _if_settled(judges: list[JudgeReport]) -> Table:
    scores = ("accuracy", "kappa", "binary_kappa", "macro_f1", "drift")
    columns = [ACCURACY, KAPPA, BINARY_KAPPA, Column("Macro-F1", Unit.SCORE), DRIFT]
    skips = any(judge.skipped for judge in judges)
    table = Table(
        "If the open items were settled" if skips else "If the open disputes were settled",
        [JUDGE, Column("Disputes"), Column("Skipped"), *columns],
        [
            [j.name, j.open_disputes or None, j.skipped or None, *map(j.if_settled.get, scores)]
            for j in judges
            if j.if_settled
        ],
        "The least and the most that each score could become, whichever labels win.",
    )
    return without_empty_columns(table)


def _against_people(report: Report) -> Table:
    return Table(
        "Against each person alone",
        [JUDGE, Column("Person"), N, ACCURACY, KAPPA, BINARY_KAPPA],
        [
            [judge.name, row.person, row.n, row.accuracy, row.kappa, row.binary_kappa]
            for judge in report.judges
            for row in judge.against_people
            if not (judge.n and judge.too_few_verdicts)
        ],
        "Gold is made from these people's labels, so this is the fair comparison with how well "
        "they agree with each other. It uses their independent labels, on disputed items too.",
        grouped_by=1,
        layout="wide" if len(report.annotators.people) <= 3 else "appendix",
    )


def _per_label(judges: list[JudgeReport]) -> Table:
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
            [judge.name, label.text, s.recall.n, s.precision.n, s.precision, s.recall, s.f1]
            for judge in judges
            if not judge.binary
            for label, s in zip(LABELS, judge.per_label, strict=True)
        ],
        grouped_by=1,
    )


def _apart(report: Report) -> Table:
    table = Table(
        "Scored apart",
        [JUDGE, Column("Items"), N, KAPPA, BINARY_KAPPA, DRIFT],
        [
            [judge.name, items, scores.n, scores.kappa, scores.binary_kappa, scores.drift]
            for judge in report.judges
            for items, scores in (
                ("Prompts that it learnt from", judge.on_seen_prompts),
                ("Picked out by hand", judge.on_picked_items),
            )
            if scores
        ],
        "These items are no fair test of a judge, and enter none of its other scores.",
    )
    return without_empty_columns(table)
