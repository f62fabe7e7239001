"""Each judge's scores in each language."""

from exports.document.blocks import Column, Entry, Section, Table, Value, section
from exports.document.columns import JUDGE, KAPPAS, N, score_columns, values
from exports.terms import Terms
from judges.analysis.schema.report import LanguageScores, Report
from judges.language_limits import Outside


def write(report: Report) -> Section:
    shown = score_columns(Terms(report.asked), *KAPPAS, "drift")
    several = [judge for judge in report.judges if len(judge.by_language) > 1]
    rows: list[list[Value | Entry]] = [
        [
            *(judge.name, row.name, row.items, row.n),
            *(values(row, shown) if row.n else [None] * len(shown)),
            _remark(row),
        ]
        for judge in (several if report.counts.gold else ())
        for row in judge.by_language
    ]
    columns = [JUDGE, Column("Language"), Column("Items"), N, *shown.values(), Column("Note")]
    note = "Scores use the n gold items with a verdict. Brackets hold 95% intervals."
    table = Table("Scores by language", columns, rows, note, grouped_by=1)
    return section("Languages", table.without_empty_columns())


def _remark(row: LanguageScores) -> str | None:
    if not row.verdicts:
        return "Gives no verdict" if row.outside == Outside.WITHHELD else "No verdicts"
    if row.outside:
        return "Unchecked" if row.outside == Outside.UNCHECKED else "Cannot read it"
    return None if row.n else "No gold to score it on"
