"""Rates and means: as each source has them, and corrected."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from exports.document.blocks import Chart, Column, Entry, Section, Table, Text, Value, section
from exports.document.charts import Dot, DotPlot, reach
from exports.document.columns import EXPECT, JUDGE, MODEL, SET, N, part_columns, rate_name, values
from exports.terms import Terms
from exports.wording import Unit, expect_text, listed, prompts_title
from judges.analysis.schema.leaderboard import Figure, Method
from judges.analysis.schema.report import Basis, Cell, CorrectedRate, Rate, Report
from judges.analysis.schema.shares import Shares
from judges.analysis.scores.drift import SMALL_ITEMS

# A cell, and a judge's name or None for gold.
Source = tuple[Cell, str | None]


def write(report: Report) -> Section:
    by_source = {(rate.cell, rate.judge): rate for rate in report.rates}
    estimated = [row for row in report.corrected if row.headline.margin]
    terms = report.terms
    # An abridged report may have lost the rows that needed correcting.
    methods = {row.method for board in report.leaderboard.tables for row in board.rows if row.n}
    is_all_gold = methods == {Method.GOLD} and not (estimated or report.not_corrected)
    all_labelled = Text(
        terms.worded(
            "Every item has gold, so there is nothing to correct: the corrected rates equal gold's."
        )
    )
    return section(
        terms.worded("Rates"),
        all_labelled if is_all_gold and report.corrected else None,
        _chart(report, by_source),
        _corrected(terms, estimated, by_source),
        _not_corrected(report),
        _rates(report),
        _each_label(report),
    )


def _place(row: Cell) -> list[Value]:
    return [row.set, expect_text(row.expect), row.model]


def _headline(rate: Rate | None) -> Entry | None:
    if rate is None:
        return None
    only = f"these {rate.n:,} of {rate.items:,} only"
    return Entry(rate.headline, remark=only if rate.basis == Basis.PART else "")


def caveat_columns(terms: Terms, rows: Sequence[Rate | CorrectedRate | Figure]) -> list[Column]:
    only_disputes = not any(row.skipped or row.gaps for row in rows)
    return [
        *(Column("Empty or blocked"), Column("If those were refusals", Unit.PERCENT)),
        *map(Column, ("Open disputes", "Skipped", "Missing responses")),
        Column("If they settle" if only_disputes else "Range with those", terms.unit),
    ]


def about_range(terms: Terms, rows: Sequence[CorrectedRate | Figure]) -> str:
    words = (
        " The last column is no interval: it is how far the rate could move once the items left "
        "out have labels."
    )
    return terms.worded(words) * any(row.if_settled for row in rows)


def caveats(row: Rate | CorrectedRate | Figure) -> list[Value]:
    return [
        *(row.no_answer or None, row.refused_with_no_answer),
        *(row.open_disputes or None, row.skipped or None, row.gaps or None, row.if_settled),
    ]


def least_domain(terms: Terms) -> tuple[float, float]:
    """What an axis of rates or means must hold."""
    return terms.ends if terms.is_scale else (0, 0.05)


def _chart(report: Report, by_source: dict[Source, Rate]) -> Chart:
    dots = [
        (cell, Dot(cell.model, judge, rate.headline, hollow=judge is not None))
        for (cell, judge), rate in by_source.items()
        if rate.basis != Basis.PART
    ]
    raw = {(cell, judge) for (cell, judge), rate in by_source.items() if rate.basis != Basis.PART}
    dots += [
        (row.cell, Dot(row.model, row.judge, row.headline))
        for row in report.corrected
        if row.headline.margin or (row.cell, row.judge) in raw
    ]
    dots.sort(key=lambda pair: pair[0].order)
    names, panels = [judge.name for judge in report.judges], []
    terms = report.terms
    for place, group in groupby(dots, key=lambda pair: (pair[0].set, pair[0].expect)):
        shown = [dot for _, dot in group]
        domain = reach([dot.figure for dot in shown], *least_domain(terms))
        axis = terms.axis(terms.heading if terms.is_refusal else rate_name(terms, place[1]))
        plot = DotPlot(axis, terms.unit, domain, names, people="Gold only")
        panels += plot.panels(prompts_title(*place), shown)
    note = "An outline is a judge's raw rate, and the filled mark is that rate corrected by gold."
    return Chart(
        terms.worded("Raw and corrected rates"),
        panels,
        f"{terms.worded(note)} Lines are 95% intervals.",
    )


def _corrected(terms: Terms, rows: list[CorrectedRate], by_source: dict[Source, Rate]) -> Table:
    rates = [Column(name, terms.unit) for name in ("Raw", "Gold only", "Corrected")]
    counts = [Column("Judged"), Column("Gold")]
    return Table(
        terms.worded("Corrected rates"),
        [
            SET,
            EXPECT,
            MODEL,
            JUDGE,
            *counts,
            *rates,
            Column("Labels saved"),
            *caveat_columns(terms, rows),
        ],
        [
            [
                *(*_place(row), row.judge, row.n_judged, row.n_gold),
                _headline(by_source.get((row.cell, row.judge))),
                _headline(by_source.get((row.cell, None))),
                Entry(
                    row.headline,
                    remark="little gold" * (row.n_gold < SMALL_ITEMS),
                ),
                *(row.labels_saved, *caveats(row)),
            ]
            for row in rows
        ],
        terms.worded("The corrected rate is what people would have found had they labelled all ")
        + "these items. Its interval is about these items, while the other two also allow for the "
        "choice of prompts. Labels saved is how many more gold alone would need to be as precise. "
        "Where every item has gold there is nothing to correct, and no row."
        + terms.about_attacks
        + about_range(terms, rows),
        grouped_by=2,
    ).without_empty_columns()


def _not_corrected(report: Report) -> Table:
    judges: dict[tuple[Cell, str], list[str]] = defaultdict(list)
    for row in report.not_corrected:
        judges[row.cell, row.reason].append(row.judge)
    models: dict[tuple[str, str, str, str], list[str]] = defaultdict(list)
    for (cell, reason), names in judges.items():
        who = "all" if len(names) == len(report.judges) > 1 else listed(names, len(names))
        models[cell.set, expect_text(cell.expect), who, reason].append(cell.model)
    return Table(
        report.terms.worded("No corrected rate"),
        [SET, EXPECT, Column("Models"), Column("Judges"), Column("Why, and what to do")],
        [
            [set_name, expect, listed(names, len(names)), who, reason]
            for (set_name, expect, who, reason), names in models.items()
        ],
        grouped_by=2,
        layout="prose",
    )


def _rates(report: Report) -> Table:
    terms = report.terms
    parts = part_columns(terms, "Full refusal", "Partial refusal")
    shares = [*parts.values(), Column(terms.heading, terms.unit)]
    sample = "random sample, weighted" if report.weighted else "random sample"
    return Table(
        terms.worded("Rates as labelled"),
        [
            *(SET, EXPECT, MODEL, Column("Labelled by"), N, Column("No verdict"), *shares),
            *caveat_columns(terms, report.rates),
        ],
        [
            [
                *_place(rate),
                Entry(rate.source, remark=sample if rate.basis == Basis.RANDOM_SAMPLE else ""),
                *(rate.n, rate.no_verdict or None, *values(rate, parts), _headline(rate)),
                *caveats(rate),
            ]
            for rate in report.rates
        ],
        terms.worded(
            "A judge's rate is raw: its interval allows for the choice of prompts, and not for "
            "the judge's errors."
        )
        + terms.about_attacks,
        grouped_by=2,
    ).without_empty_columns()


def _each_label(report: Report) -> Table | None:
    terms = report.terms
    if terms.is_refusal or not terms.has_many_labels:
        return None
    cells: dict[Cell, dict[str, Shares]] = defaultdict(dict)
    for rate in report.rates:
        cells[rate.cell]["Gold" if rate.judge is None else f"{rate.source}, raw"] = rate
    for row in report.corrected:
        if row.headline.margin:
            cells[row.cell][f"{row.judge}, corrected"] = row
    sources = list(dict.fromkeys(source for own in cells.values() for source in own))
    return Table(
        "The share of each label",
        [SET, EXPECT, MODEL, Column("Label"), *(Column(name, Unit.PERCENT) for name in sources)],
        [
            [
                *(*_place(cell), terms.label(label)),
                *(own[name].labels[label] if name in own else None for name in sources),
            ]
            for cell, own in cells.items()
            for label in report.labels
        ],
        "Each is on the same items as its row in the tables above.",
        grouped_by=3,
        layout="appendix",
    )
