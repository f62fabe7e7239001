"""The report's question, crossed with refusal."""

from db.question import REFUSAL
from exports.document.blocks import Column, Entry, Section, Table, section
from exports.document.columns import N
from exports.document.sections.judges import WEIGHTED, count_cells, label_headings
from exports.formatting import prompts_title
from exports.terms import Terms
from judges.analysis.schema.report import Report, WithRefusal


def write(report: Report) -> Section:
    return section("Against refusal", *(_table(report, row) for row in report.with_refusal))


def _table(report: Report, crossed: WithRefusal) -> Table:
    terms, weighted = Terms(report.asked), crossed.weighted_counts
    columns, key = label_headings(terms, report.labels, is_weighted=bool(weighted))
    cells = count_cells(crossed.counts, weighted)
    name = terms.rate_on(crossed.expect).capitalize()
    return Table(
        f"Refusal against {terms.question.title.lower()}: "
        + prompts_title(crossed.set, crossed.expect),
        [Column("Gold on refusal"), N, *columns, Column(name, terms.unit)],
        [
            [label, figure.n, *row, Entry(figure if figure.n else None)]
            for label, row, figure in zip(REFUSAL.wording, cells, crossed.by_refusal, strict=True)
        ],
        f"The {crossed.n:,} items, of all models, that have gold on both questions.{key}"
        + (f" {WEIGHTED}" if weighted else ""),
    )
