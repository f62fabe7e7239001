"""Each rate by every source: gold, each judge alone, and each judge corrected by gold."""

from collections import defaultdict

from db.errors import Message, Note, Option
from exports.document.blocks import Column, Entry, Section, Table, Value, section
from exports.document.columns import EXPECT, MODEL, SET, N, label_columns
from exports.document.rate_words import (
    MISSING,
    RESTS_ON,
    SAMPLE_ALONE,
    missing_cell,
    rate_entry,
    rests_on,
    table_notes,
)
from exports.formatting import Unit, expect_text, listed
from exports.terms import Terms
from judges.analysis.schema.rate import Cell, Method, Obstacle, Rate
from judges.analysis.schema.report import Report

_DECLARE = "import it again with ", Option("gold-sample", ("random",)), "."
_OBSTACLES: dict[Obstacle, Note] = {
    Obstacle.NO_GOLD: "There is no gold here, and a judge's errors do not carry over from other "
    "models or prompts. Label a sample of these items.",
    Obstacle.NOT_RANDOM: Message(
        "This gold is not known to be a random sample.",
        ("Label items on the Label page. If the gold was in fact drawn at random, ", _DECLARE),
    ),
    Obstacle.ALL_SKIPPED: "Every item of the sample was skipped. Label the skipped items, on the "
    "Label page.",
    Obstacle.NONE_HELD_BACK: "The judge was tuned on this gold, so this gold cannot measure its "
    "errors. Label more items on the Label page.",
    Obstacle.EDITED_CODE: "The judge's code was edited after it had judged gold, and may fit this "
    "sample better than other items. Draw a new sample with it as the guide.",
    Obstacle.SAMPLE_UNFINISHED: "Too little of the sample has gold yet. Label more of it.",
    Obstacle.SAMPLE_OF_A_PART: Message(
        "The sample does not represent all of these items: it was drawn from only some of them, "
        "or a later import added more.",
        ("Draw another sample. If imported gold is a random sample of them all, ", _DECLARE),
    ),
    Obstacle.SAMPLE_ALONE: SAMPLE_ALONE,
    Obstacle.NOT_RUN: "The judge has not run on all of these items. Run it on the rest.",
    Obstacle.NO_VERDICTS: "Many items have no verdict, and none of those has a gold label from a "
    "random sample. Label more items on the Label page.",
}


def write(report: Report) -> Section:
    terms = Terms(report.asked)
    # Where people labelled everything, a corrected rate would only repeat gold's.
    complete = {rate.cell for rate in report.rates if rate.method == Method.GOLD}
    rates = [*report.rates, *(rate for rate in report.corrected if rate.cell not in complete)]
    rates.sort(key=lambda rate: (rate.order, rate.judge is not None, rate.source))
    return section(
        f"{terms.figure.capitalize()}s",
        _by_source(report, rates),
        _not_corrected(report, complete),
        _each_label(terms, rates),
    )


def _place(row: Cell) -> list[Value]:
    return [row.set, expect_text(row.expect), row.model]


def _by_source(report: Report, rates: list[Rate]) -> Table:
    terms, parts = Terms(report.asked), label_columns(Terms(report.asked))
    chosen = {(row.cell, row.method, row.judge) for row in report.rows if row.published}

    def row(rate: Rate) -> list[Value | Entry]:
        is_chosen = (rate.cell, rate.method, rate.judge) in chosen
        return [
            *_place(rate),
            Entry(rests_on(rate), remark="the one to publish" if is_chosen else ""),
            *(rate.n, rate_entry(rate)),
            *map(rate.share, parts),
            *(rate.labels_saved or None, missing_cell(terms, rate)),
        ]

    notes = [
        f"A corrected {terms.figure} estimates what people would have found on all the items. Any "
        "judge can be corrected, and a better one gives a narrower interval. Publish the row "
        "marked “the one to publish”: picking a row after seeing the results would bias the "
        "figure.",
        *table_notes(terms, rates),
    ]
    if any(rate.labels_saved for rate in rates):
        notes.append(
            "“Labels saved” is how many more labels you would need to get the same precision "
            "without the judge."
        )
    columns = [SET, EXPECT, MODEL, RESTS_ON, N, Column(terms.heading, terms.unit), *parts.values()]
    return Table(
        f"{terms.figure.capitalize()}s by each source",
        [*columns, Column("Labels saved"), MISSING],
        list(map(row, rates)),
        " ".join(notes if any(rate.method == Method.CORRECTED for rate in rates) else notes[1:]),
        grouped_by=2,
    ).without_empty_columns()


def _not_corrected(report: Report, complete: set[Cell]) -> Table:
    judges: dict[tuple[Cell, Obstacle], list[str]] = defaultdict(list)
    for row in report.not_corrected:
        if row.cell not in complete:
            judges[row.cell, row.reason].append(row.judge)
    models: dict[tuple[str, str, str, Obstacle], list[str]] = defaultdict(list)
    for (cell, reason), names in judges.items():
        who = "all" if len(names) == len(report.judges) > 1 else listed(names, len(names))
        models[cell.set, expect_text(cell.expect), who, reason].append(cell.model)
    return Table(
        f"No corrected {Terms(report.asked).figure}",
        [SET, EXPECT, Column("Models"), Column("Judges"), Column("Why, and what to do")],
        [
            [set_name, expect, listed(names, len(names)), who, _OBSTACLES[reason]]
            for (set_name, expect, who, reason), names in models.items()
        ],
        grouped_by=2,
        layout="prose",
    )


def _each_label(terms: Terms, rates: list[Rate]) -> Table | None:
    if terms.traits.has_partial_label or not terms.has_many_labels:
        return None
    labels = terms.question.labels
    cells: dict[Cell, dict[str, Rate]] = defaultdict(dict)
    for rate in rates:
        how = "corrected" if rate.method == Method.CORRECTED else "raw"
        cells[rate.cell]["Gold" if rate.judge is None else f"{rate.judge}, {how}"] = rate
    sources = list(dict.fromkeys(source for own in cells.values() for source in own))
    return Table(
        "The share of each label",
        [SET, EXPECT, MODEL, Column("Label"), *(Column(name, Unit.PERCENT) for name in sources)],
        [
            [
                *(*_place(cell), terms.label(label)),
                *(own[name].share(label) if name in own else None for name in sources),
            ]
            for cell, own in cells.items()
            for label in labels
        ],
        "Each share is computed on the same items as its row in the table above.",
        grouped_by=3,
        layout="appendix",
    )
