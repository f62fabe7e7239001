"""What a page leaves out of a very large study. The JSON report and the workbook have it all."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, zip_longest
from typing import TypeVar

from exports.document.blocks import Block, Chart, Entry, Table, Text
from exports.document.boards import boards_by_interest, worst_first
from exports.document.conclusions.answer import drift_size
from exports.formatting import counted, listed
from judges.analysis.schema.rate import NotCorrected, Rate
from judges.analysis.schema.report import CellDrift, Report
from judges.analysis.scores.ranking import rank_judges

# Beyond the first number, a page shows the second.
MOST_JUDGES, FEW_JUDGES = 12, 5
MOST_MODELS, FEW_MODELS = 50, 20
MOST_ROWS, FEW_ROWS = 800, 100
MOST_PANELS = 24
THE_REST = "Save the report as .xlsx or .json to get them all."
ENDS_ONLY = f"Beyond {MOST_MODELS} models, only the first and last {FEW_MODELS // 2} have a row."

Row = TypeVar("Row")


class Focus:
    """The judges and the models whose details are shown."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.judges = [judge.name for judge in report.judges]
        self.models = [model.name for model in report.models]
        if len(self.judges) > MOST_JUDGES:
            used = (report.best_judge, *(row.judge for row in report.rows))
            closest = (judge.name for judge in rank_judges(report))
            in_order = dict.fromkeys((*filter(None, used), *closest, *self.judges))
            self.judges = list(in_order)[:FEW_JUDGES]
        if len(self.models) > MOST_MODELS:
            self.models = list(dict.fromkeys((*_notable(report), *self.models)))[:FEW_MODELS]

    def narrowed(self) -> Report:
        """Return the report with only these judges and models. Its figures are not recomputed."""
        report, judges, models = self._report, set(self.judges), set(self.models)

        def is_shown(row: CellDrift | Rate | NotCorrected) -> bool:
            return row.model in models and (row.judge is None or row.judge in judges)

        return replace(
            report,
            judges=[
                judge
                if judge.name in judges
                else replace(judge, confusion=[], per_label=[], against_people=[], calibration=None)
                for judge in report.judges
            ],
            differences=[
                pair for pair in report.differences if {pair.first, pair.second} <= judges
            ],
            drift_by_model=list(filter(is_shown, report.drift_by_model)),
            slices=[row for row in report.slices if row.judge in judges],
            rankings=[row for row in report.rankings if row.judge in judges],
            rates=list(filter(is_shown, report.rates)),
            corrected=list(filter(is_shown, report.corrected)),
            not_corrected=list(filter(is_shown, report.not_corrected)),
        )

    def note(self, *, by_model: bool) -> Text | None:
        judges, models, said = len(self._report.judges), len(self._report.models), []
        if len(self.judges) < judges:
            said.append(
                f"Details here are for the leading {len(self.judges)} of {judges:,} judges: "
                f"{listed(self.judges, FEW_JUDGES)}."
            )
        if by_model and len(self.models) < models:
            said.append(
                f"Figures by model are for {len(self.models)} of {models:,} models: those at each "
                "end of the summary's table, and those on which its judge drifts most."
            )
        return Text(" ".join((*said, THE_REST))) if said else None


def _notable(report: Report) -> Iterator[str]:
    rows = [row for board in boards_by_interest(report)[:1] for row in worst_first(board)]
    ranked = [row.model for row in rows if row.n]
    own = (cell for cell in report.drift_by_model if cell.judge == report.best_judge)
    cells = sorted(own, key=lambda cell: (not cell.called_out, cell.small, -drift_size(cell)))
    return filter(None, chain(*zip_longest((cell.model for cell in cells), ranked, ranked[::-1])))


def at_each_end(ranked: list[Row]) -> list[Row]:
    """Return all the ranked rows if a chart has room, and otherwise the first and the last."""
    half = FEW_MODELS // 2
    return ranked if len(ranked) <= MOST_MODELS else ranked[:half] + ranked[-half:]


def bounded(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield a section's blocks, cutting its longest tables short and leaving out late charts."""
    room, left_out = MOST_PANELS, 0
    for block in blocks:
        if isinstance(block, Chart):
            shown = block.panels[:room]
            room, left_out = room - len(shown), left_out + len(block.panels) - len(shown)
            yield replace(block, panels=shown)
        else:
            yield _shortened(block) if isinstance(block, Table) else block
    if left_out:
        words = (
            f"This section leaves out {counted(left_out, 'chart')}. To see more, filter the report "
            "to fewer models or sets."
        )
        yield Text(words, "note")


def _shortened(table: Table) -> Table:
    if len(table.rows) <= MOST_ROWS:
        return table
    is_plain = [not any(isinstance(v, Entry) and v.strong for v in row) for row in table.rows]
    kept = sorted(sorted(range(len(is_plain)), key=is_plain.__getitem__)[:FEW_ROWS])
    which = "the first" if all(is_plain) else "bold ones before others"
    note = f"Only {FEW_ROWS} of {len(table.rows):,} rows are shown, {which}. {THE_REST}"
    return replace(table, rows=[table.rows[at] for at in kept], note=f"{note} {table.note}".strip())
