"""The summary: the answer, a chart, the warnings, the rates, the judges and the next step."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from db.formatting import cost_text
from exports.document.blocks import Chart, Column, Entry, Section, Table, Text, Value, section
from exports.document.boards import boards_by_interest, has_several_sets, worst_first
from exports.document.charts import Dot, DotPlot, domain_of
from exports.document.columns import COST, JUDGE, MODEL, gap_column, least_domain, rate_column
from exports.document.conclusions.answer import answer, drift_size, overstatements
from exports.document.conclusions.next_step import next_step
from exports.document.conclusions.warnings import warnings
from exports.document.methods.naming import rate_meanings, unit_of
from exports.document.rate_words import (
    CORRECTED_NOTE,
    RESTS_ON,
    missing_cell,
    rate_entry,
    rests_on,
    table_notes,
)
from exports.document.sections.leaderboard.naming import board_name
from exports.formatting import Unit, capitalised, counted, listed, span_text, value_text
from exports.terms import Terms
from judges.analysis.schema.leaderboard import Board, LeaderboardRow
from judges.analysis.schema.rate import Method
from judges.analysis.schema.report import JudgeReport, Report
from judges.analysis.scores.ranking import people_ceiling, rank_judges, ranking_score
from judges.metrics.estimate import Estimate

TITLE = "Summary"
# What two pages hold.
_MOST_ROWS, _MOST_JUDGES, _MOST_PANELS = 20, 8, 2


def write(report: Report, *, with_command: bool = True, with_step: bool = True) -> Section:
    (lead, *rest), step = answer(report), next_step(report) if with_step else None
    words = f"Next: {step.words}" if step else ""
    if step and step.command and with_command:
        words += f"\n{shlex.join(['judgedrift', *step.command])}"
    drift_chart = _drift_chart(report)
    return section(
        TITLE,
        Text(lead, "lead"),
        *map(Text, rest),
        drift_chart,
        Text(rate_meanings(report)),
        *(Text(warning, "warning") for warning in warnings(report)),
        *_rate_tables(report),
        *map(Text, overstatements(report)),
        judge_table(report, _MOST_JUDGES),
        None if drift_chart else _rate_chart(report),
        Text(report.provenance.about, "note"),
        Text(words),
    )


def rows_by_model(boards: Sequence[Board]) -> dict[str, list[LeaderboardRow | None]]:
    """Return each model's row in each of a set's tables, with the worst model first."""
    by_model = [{row.model: row for row in worst_first(board)} for board in boards]
    models = dict.fromkeys(model for rows in by_model for model in rows)
    return {model: [rows.get(model) for rows in by_model] for model in models}


def about_rates(report: Report, rows: Sequence[LeaderboardRow]) -> list[str]:
    """Explain gold and the intervals, for a table of these rows."""
    notes = []
    if checked := [row for row in rows if row.published]:
        whose = "the labellers'" if report.label_origins.is_demo else "people's"
        allowed_for = f"sampling error in the {unit_of(report)}s"
        if any(row.method != Method.GOLD for row in checked):
            allowed_for += " and for the items that nobody labelled"
        notes.append(f"Gold is {whose} final label for a response.")
        notes.append(f"Brackets hold 95% intervals, which allow for {allowed_for}.")
    return notes


def _rate_tables(report: Report) -> Iterator[Table]:
    """Yield a table for each set, as far as there is room."""
    sets = [list(own) for _, own in groupby(boards_by_interest(report), lambda board: board.set)]
    room, shown = _MOST_ROWS, list[LeaderboardRow]()
    while sets:
        boards, *sets = sets
        table = _rate_table(report, boards, room)
        room -= len(table.rows) + 3
        shown += [row for board in boards for row in board.rows]
        if sets and room >= len(sets[0][0].rows):
            yield table
            continue
        notes = [table.note, *about_rates(report, shown)]
        if any(row.method == Method.CORRECTED for row in shown):
            notes.append(CORRECTED_NOTE)
        notes += table_notes(Terms(report.asked), shown)
        if any(row.record and row.record.drift for row in shown):
            notes.append(
                "“Past drift” is the range of the judge's drift on models that people have "
                f"checked, in {Terms(report.asked).points}. It is not a confidence interval."
            )
        if sets:
            notes.append(f"The leaderboard also has {listed([own[0].set for own in sets])}.")
        yield replace(table, note=" ".join(filter(None, notes)))
        return


def _rate_table(report: Report, boards: list[Board], most_rows: int) -> Table:
    terms, by_model = Terms(report.asked), rows_by_model(boards)
    models = _both_ends(list(by_model), most_rows)
    columns = [MODEL, *(own for b in boards for own in (rate_column(terms, b.expect), RESTS_ON))]
    rows: list[list[Value | Entry]] = [
        [model, *(cell for row in by_model[model] for cell in _cells(terms, row))]
        for model in models
    ]
    checked = {bool(row.published) for board in boards for row in board.rows if row.n}
    title = f"{terms.figure.capitalize()}s to publish"
    if any(row.open_disputes for board in boards for row in board.rows):
        title = f"{terms.figure.capitalize()}s so far, with disputes open"
    if False in checked:
        title = f"{terms.figure.capitalize()}s, not {'all ' if True in checked else ''}checked yet"
    if has_several_sets(report):
        title += f": {boards[0].set}"
    left_out = len(by_model) - len(models)
    note = f"The leaderboard has the {left_out:,} models between these." if left_out else ""
    return Table(title, columns, rows, note)


def _cells(terms: Terms, row: LeaderboardRow | None) -> list[Value | Entry]:
    if row is None:
        return [None, None]
    words = rests_on(row)
    if row.unread_language:
        words += ", in a language that it is not known to read"
    elif record := row.record:
        drift = f", past drift {span_text(record.drift, terms.gap_unit)}" if record.drift else ""
        words += f" (kappa {value_text(record.kappa.value, Unit.SCORE)}{drift})"
    return [rate_entry(row) if row.n else None, Entry(words, remark=missing_cell(terms, row) or "")]


def _both_ends(models: list[str], most: int) -> list[str]:
    return models if len(models) <= most else models[: most // 2] + models[-(most // 2) :]


def judge_table(report: Report, most: int | None = None) -> Table:
    terms, score, ranked = Terms(report.asked), ranking_score(report), rank_judges(report)
    shown = ranked[:most]
    worst_drifts = [_worst_drift(report, judge) for judge in shown]
    rows: list[list[Value | Entry]] = [
        [
            *(judge.name, judge.n, getattr(judge, score), judge.drift, worst),
            None if judge.cost is None else cost_text(judge.cost),
        ]
        for judge, worst in zip(shown, worst_drifts, strict=True)
    ]
    notes = [
        "Kappa is 1 for full agreement with gold, and 0 for chance.",
        f"Drift is the judge's {terms.rate} minus gold's, on the labelled responses.",
    ]
    if any(worst_drifts):
        blank = "" if all(worst_drifts) else ", and is blank where there is too little gold to tell"
        notes.append(f"“At worst” is its largest drift on one model and kind of prompt{blank}.")
    key, people = people_ceiling(report, score)
    if rows and people.value is not None:
        other_score = "" if key == score else f" ({terms.score_name(key)})"
        rows.append([f"People, with each other{other_score}", people.n, people, None, None, None])
    if report.weighted:
        notes.append(
            "Scores are weighted to represent all the items that the sample was drawn from."
        )
    if more := len(ranked) - len(shown):
        notes.append(f"The section Judges also has {counted(more, 'weaker judge')}.")
    if few := [judge.name for judge in report.judges if judge.n and judge.too_few_verdicts]:
        notes.append(f"Too few verdicts to compare: {listed(few)}.")
    kappa = Column(terms.score_name(score).capitalize(), Unit.SCORE)
    at_worst = Column("At worst, on one model", terms.gap_unit)
    columns = [JUDGE, Column("Gold n"), kappa, gap_column(terms, "Drift"), at_worst, COST]
    return Table(
        "Judges compared with people", columns, rows, " ".join(notes)
    ).without_empty_columns()


def _worst_drift(report: Report, judge: JudgeReport) -> Estimate | None:
    """Return its largest drift on a model: not from a handful of items, unless significant."""
    own = [cell for cell in report.drift_by_model if cell.judge == judge.name]
    telling = [cell for cell in own if cell.representative and (cell.called_out or not cell.small)]
    return max(telling, key=drift_size).drift if telling and len(own) > 1 else None


def rate_plot(report: Report, board: Board) -> tuple[DotPlot, list[Dot]]:
    """Return a plot of each model's checked rate, and as an outline its judge's raw rate."""
    terms, rows = Terms(report.asked), {row.model: row for row in worst_first(board) if row.n}
    raw = {(own.cell, own.judge): own.headline for own in report.rates if own.is_mostly_judged}
    dots = []
    for row in map(rows.__getitem__, _both_ends(list(rows), _MOST_ROWS)):
        if (row.cell, judge := row.judge or report.best_judge) in raw:
            dots.append(Dot(row.model, judge, raw[row.cell, judge], hollow=True))
        if row.published:
            dots.append(Dot(row.model, None, row.published))
    domain = domain_of([dot.figure for dot in dots], *least_domain(terms))
    axis = terms.axis(capitalised(terms.rate_on(board.expect)))
    names = [judge.name for judge in report.judges]
    return DotPlot(axis, terms.unit, domain, names, "Checked by people", one_lane=True), dots


def _drift_chart(report: Report) -> Chart | None:
    """Return the picture of how far each judge drifts from people, if any has been scored."""
    terms, judges = Terms(report.asked), rank_judges(report)[:_MOST_JUDGES]
    overall = [Dot(j.name, j.name, j.drift) for j in judges if j.drift.value is not None]
    worst = [Dot(j.name, j.name, drift) for j in judges if (drift := _worst_drift(report, j))]
    if not overall:
        return None
    reach = 0.05 * terms.length
    plot = DotPlot(
        f"Judge's {terms.rate} minus people's ({terms.points})",
        terms.gap_unit,
        domain_of([dot.figure for dot in (*overall, *worst)], -reach, reach),
        [judge.name for judge in report.judges],
        zero_line=True,
        single=True,
    )
    panels = plot.panels("On all the labelled responses", overall)
    panels += plot.panels("On the model where it is furthest off", worst)
    low = "scores lower" if terms.is_scale else f"finds fewer {terms.a_positive}s"
    note = f"Left of zero, the judge {low} than people do. Lines are 95% intervals."
    return Chart("How far each judge drifts from people", panels, note)


def _rate_chart(report: Report) -> Chart:
    panels, boards = [], boards_by_interest(report)
    for board in [board for board in boards if board.set == boards[0].set][:_MOST_PANELS]:
        plot, dots = rate_plot(report, board)
        panels += plot.panels(board_name(Terms(report.asked), board.set, board.expect), dots)
    note = (
        "A diamond is the figure to publish, and a hollow mark is the judge's uncorrected figure."
    )
    return Chart("What people found, and what the judge says", panels, note)
