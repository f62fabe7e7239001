"""The front: the answer, the rates, the judges, one figure, the warnings and the next step."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from db.responses import Expect
from db.wording import cost_text
from exports.document.blocks import Chart, Column, Entry, Section, Table, Text, Value, section
from exports.document.charts import Dot, DotPlot, reach
from exports.document.columns import COST, JUDGE, MODEL, RESTS_ON, gap_column, rate_name
from exports.document.methods.naming import about_over_refusal
from exports.document.sections.leaderboard.naming import board_name
from exports.document.sections.rates import least_domain
from exports.terms import Terms
from exports.wording import Unit, counted, listed, span_text, value_text
from judges.analysis.front.answer import drift_size
from judges.analysis.front.boards import boards_by_interest, has_several_sets, worst_first
from judges.analysis.front.warnings import could_move
from judges.analysis.schema.leaderboard import Board, Figure, Method, Standing
from judges.analysis.schema.report import Basis, JudgeReport, Report
from judges.analysis.scores.languages import MAY_NOT_READ
from judges.analysis.scores.ranking import people_ceiling, rank_judges, ranking_score
from judges.analysis.scores.with_refusal import overstatements
from judges.metrics.estimate import Estimate

TITLE = "Summary"
# What two pages hold.
_MOST_ROWS, _MOST_JUDGES, _MOST_PANELS = 20, 8, 2


def write(report: Report, *, with_command: bool = True) -> Section:
    front, step = report.front, report.front.next_step
    words = f"Next: {step.words}" if step else ""
    if step and step.command and with_command:
        words += f"\n{shlex.join(['judgedrift', *step.command])}"
    return section(
        TITLE,
        Text(front.answer[0], "lead"),
        *map(Text, front.answer[1:]),
        Text(about_over_refusal(report)),
        *(Text(warning, "warning") for warning in front.warnings),
        *rate_tables(report, _MOST_ROWS),
        *map(Text, overstatements(report)),
        judge_table(report, _MOST_JUDGES),
        rate_chart(report),
        Text(report.provenance.about, "note"),
        Text(words),
    )


def rate_tables(report: Report, most_rows: int | None = None) -> Iterator[Table]:
    """One for each set, as far as there is room."""
    sets = [list(own) for _, own in groupby(boards_by_interest(report), lambda board: board.set)]
    for place, boards in enumerate(sets):
        table = _rate_table(report, boards, most_rows)
        rest = [later[0].set for later in sets[place + 1 :]]
        if most_rows is not None:
            most_rows -= len(table.rows) + 3
        is_last = not rest or (most_rows is not None and most_rows < len(sets[place + 1][0].rows))
        if not is_last:
            yield table
            continue
        rows = [row for shown in sets[: place + 1] for board in shown for row in board.rows]
        others = f" The leaderboard also has {listed(rest)}." if rest else ""
        yield replace(table, note=table.note + _about_rates(report, rows) + others)
        return


def _rate_table(report: Report, boards: list[Board], most_rows: int | None) -> Table:
    terms, columns = report.terms, [MODEL]
    models = list(dict.fromkeys(row.model for board in boards for row in worst_first(board)))
    left_out = len(models) - len(models := _both_ends(models, most_rows))
    rows: list[list[Value | Entry]] = [[model] for model in models]
    for board in boards:
        columns += [rate_column(terms, board.expect), RESTS_ON]
        by_model = {row.model: row for row in board.rows}
        for model, cells in zip(models, rows, strict=True):
            row = by_model.get(model)
            cells += [published_entry(row), rests_on(terms, row)] if row and row.n else [None, None]
    title = terms.worded("Rates to publish") + f": {boards[0].set}" * has_several_sets(report)
    note = f"The leaderboard has the {left_out:,} models between these. " * bool(left_out)
    return Table(title, columns, rows, note)


def rate_column(terms: Terms, expect: Expect | None) -> Column:
    name = rate_name(terms, expect)
    if (expect and terms.rate_on(expect) == terms.rate) or name == "Refusal":
        name += f", should {expect}"
    return Column(name, terms.unit)


def _both_ends(models: list[str], most: int | None) -> list[str]:
    if most is None or len(models) <= most:
        return models
    return models[: most // 2] + models[-(most // 2) :]


def published_entry(row: Figure, remark: str = "unchecked") -> Entry:
    """Without an interval, unless people have checked it: a judge's own would look too sure."""
    if row.published:
        return Entry(row.published)
    return Entry(row.headline.without_interval(), remark=remark)


def rests_on(terms: Terms, row: Figure) -> str:
    words = {
        Method.GOLD: f"gold for {'all ' * (not row.open_disputes)}{row.n:,}",
        Method.CORRECTED: f"{row.n_gold:,} gold + {row.judge}",
        Method.GOLD_SAMPLE: f"a sample of {row.n_gold:,} gold",
        Method.SOME_GOLD: f"{row.n:,} of {row.items:,}, not a random sample",
        Method.UNCHECKED: f"{row.judge} alone"
        + f", on {row.n:,} of {row.items:,}" * (not row.representative),
        Method.NONE: "nothing yet",
    }[row.method]
    if isinstance(row, Standing) and MAY_NOT_READ in row.warnings:
        words += ", in a language that it is not known to read"
    elif isinstance(row, Standing) and (record := row.record):
        drift = f", past drift {span_text(record.drift, terms.gap_unit)}" if record.drift else ""
        words += f" (kappa {value_text(record.kappa.value, Unit.SCORE)}{drift})"
    if missing := row.open_disputes + row.skipped + row.gaps:
        words += f"; {missing:,} missing"
        words += f", so {span_text(row.if_settled, terms.unit)}" * could_move(row)
    return words


def _about_rates(report: Report, rows: list[Standing]) -> str:
    whose = "the labellers'" if report.label_origins.is_demo else "people's"
    terms, checked = report.terms, [row for row in rows if row.published]
    is_sampled = any(row.method != Method.GOLD for row in checked)
    unlabelled = " and for the items that nobody labelled" * is_sampled
    sentences = {
        f"Gold is {whose} settled label.": bool(checked),
        f"Brackets hold 95% intervals, which allow for the choice of prompts{unlabelled}.": bool(
            checked
        ),
        f"Past drift is the least and most that the judge was off on checked models, in "
        f"{terms.points}: it is history, and no interval.": any(
            row.record and row.record.drift for row in rows
        ),
    }
    return terms.worded(" ".join(words for words, applies in sentences.items() if applies))


def judge_table(report: Report, most: int | None = None) -> Table:
    terms, score, ranked = report.terms, ranking_score(report), rank_judges(report)
    shown = [
        j for at, j in enumerate(ranked) if at < (most or at + 1) or j.name == report.front.judge
    ]
    worst_drifts = {judge.name: _worst_drift(report, judge) for judge in shown}
    rows: list[list[Value | Entry]] = [
        [
            judge.name,
            *(judge.n, getattr(judge, score), judge.drift, worst_drifts[judge.name]),
            None if judge.cost is None else cost_text(judge.cost),
        ]
        for judge in shown
    ]
    notes = [
        "Kappa is 1 for full agreement with gold, and 0 for chance.",
        f"Drift is the judge's {terms.rate} minus gold's.",
    ]
    if any(known := [drift is not None for drift in worst_drifts.values()]):
        blank = ", and is blank where the gold is too little to tell" * (not all(known))
        notes.append(f"At worst is its largest drift on one model and kind of prompt{blank}.")
    name, people = people_ceiling(report, score)
    if rows and people.value is not None:
        who = "People, with each other" + f" ({name})" * ("alpha" in name)
        rows.append([who, people.n, people, None, None, None])
    notes += ["Scores are weighted back to the items that the sample stands for."] * report.weighted
    if more := len(ranked) - len(shown):
        notes.append(
            f"{counted(more, 'weaker judge')} {'is' if more == 1 else 'are'} under Judges."
        )
    if few := [judge.name for judge in report.judges if judge.n and judge.too_few_verdicts]:
        notes.append(f"Too few verdicts to compare: {listed(few)}.")
    kappa = Column(terms.score_name(score).capitalize(), Unit.SCORE)
    worst = Column("At worst, on one model", terms.gap_unit)
    columns = [JUDGE, Column("Gold n"), kappa, gap_column(terms, "Drift"), worst, COST]
    return Table("Judges beside people", columns, rows, " ".join(notes)).without_empty_columns()


def _worst_drift(report: Report, judge: JudgeReport) -> Estimate | None:
    """Not from a handful of items, unless it is beyond noise even so."""
    own = [cell for cell in report.drift_by_model if cell.judge == judge.name]
    telling = [cell for cell in own if cell.called_out or not cell.small]
    return max(telling, key=drift_size).drift if telling and len(own) > 1 else None


def rate_chart(report: Report) -> Chart:
    terms, panels, boards = report.terms, [], boards_by_interest(report)
    for board in [board for board in boards if board.set == boards[0].set][:_MOST_PANELS]:
        rows = {row.model: row for row in worst_first(board) if row.n}
        raw: dict[tuple[str, str | None], Estimate] = {
            (rate.model, rate.source): rate.headline
            for rate in report.rates
            if (rate.set, rate.expect) == (board.set, board.expect) and rate.basis == Basis.ALL
        }
        dots = []
        for model in _both_ends(list(rows), _MOST_ROWS):
            if (model, judge := rows[model].judge or report.front.judge) in raw:
                dots.append(Dot(model, judge, raw[model, judge], hollow=True))
            if checked := rows[model].published:
                dots.append(Dot(model, None, checked))
        domain = reach([dot.figure for dot in dots], *least_domain(terms))
        axis, names = terms.axis(rate_name(terms, board.expect)), [j.name for j in report.judges]
        plot = DotPlot(axis, terms.unit, domain, names, people="Checked by people", one_lane=True)
        panels += plot.panels(board_name(terms, board.set, board.expect), dots)
    note = "A diamond is the figure to publish, and an outline the judge's word alone."
    return Chart("What people found, and what the judge says", panels, note)
