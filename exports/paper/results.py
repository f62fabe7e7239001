"""The front's tables and figure for a paper, with captions that stand alone."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from exports.document.blocks import Entry, Table, Value
from exports.document.charts import Spec
from exports.document.methods.naming import labeller, rate_text
from exports.document.sections import front
from exports.paper.captions import about_expects, label_of, meaning, on_sets, sentences
from exports.paper.conditions import condition_tables
from exports.paper.folder import stem
from exports.paper.latex import DEFINITIONS, source, tex
from exports.paper.plots import Panel, figure
from exports.paper.tables import UNCHECKED, floats
from exports.wording import listed
from judges.analysis.front.boards import boards_by_interest
from judges.analysis.report.rates import MOST_UNSEEN
from judges.analysis.schema.leaderboard import Board, Method, Standing
from judges.analysis.schema.report import Report
from judges.analysis.scores.ranking import people_ceiling, rank_judges, ranking_score
from judges.metrics.estimate import Estimate

# In points: with its caption, a figure this tall still fits a column.
_TALLEST = 430
_FITTED = r"width=\linewidth,height=.82\textheight,keepaspectratio"
_MOST_JUDGES, _MOST_EXCEPTIONS = 12, 2
# LaTeX holds only so many floats at a time.
_FLOATS_AT_ONCE = 12


@dataclass(frozen=True)
class Result:
    latex: str
    plot: Spec


def rates(report: Report) -> Result:
    boards, tables, panels, drawn = boards_by_interest(report), list[str](), list[Panel](), {}
    sets = list(dict.fromkeys(board.set for board in boards))
    for place, name in enumerate(sets):
        label = label_of("tab", "rates", report) + f"-{place + 1}" * bool(place)
        own = _with_boards(report, [board for board in boards if board.set == name])
        tables += floats(*_rate_table(own), label)
    for place, (table, words) in enumerate(condition_tables(report), 1):
        tables += floats(table, words, f"{label_of('tab', 'conditions', report)}-{place}")
    for board in boards:
        for panel in _rate_panels(_with_boards(report, [board]), has_sets=len(sets) > 1):
            if not panels or sum(each.height for each in (*panels, panel)) <= _TALLEST:
                panels.append(panel)
                drawn[board.set] = True
    dots = [dot for panel in panels for dot in panel.dots]
    checked = "Diamonds are checked against gold labels, with 95% intervals."
    rows = sum(bool(row.n) for board in boards for row in board.rows)
    caption = (
        f"{rate_text(report).capitalize()} of each model{on_sets(report, list(drawn))}.",
        *(meaning(report), *about_expects(report)),
        checked * any(not dot["hollow"] for dot in dots),
        "Outlines are a judge's verdicts alone." * any(dot["hollow"] for dot in dots),
        "The tables have the rates that are not shown." * (sum(len(p.rows) for p in panels) < rows),
    )
    return _result("rates", report, tables, panels, caption, "No model has a rate yet.")


def judges(report: Report) -> Result:
    table, terms, nothing = front.judge_table(report), report.terms, "No judge has a score yet."
    if not (ranked := rank_judges(report)):
        return _result("judges", report, [], [], (), nothing)
    score, chosen, who = ranking_score(report), report.front.judge, f"{labeller(report)}s"
    name, people = people_ceiling(report, score)
    among = f"{who.capitalize()}, with each other" + f" ({name})" * ("alpha" in name)
    names = [Entry(judge.name, strong=judge.name == chosen and len(ranked) > 1) for judge in ranked]
    rows = [[n, *row[1:]] for n, row in zip([*names, Entry(among)], table.rows, strict=False)]
    sets = on_sets(report, [each.name for each in report.sets])
    opening = (f"How well each judge agrees with the gold labels{sets}.", meaning(report))
    caption = (
        *(*opening, *table.notes),
        "Brackets hold 95% intervals.",
        "The judge that we chose is in bold." * any(entry.strong for entry in names),
    )
    label = label_of("tab", "judges", report)
    tables = list(floats(replace(table, rows=rows), sentences(caption), label))

    shown = [j for at, j in enumerate(ranked) if at < _MOST_JUDGES or j.name == chosen]
    kappas = [_dot(judge.name, getattr(judge, score), 1) for judge in shown]
    drifts = [_dot(j.name, j.drift, terms.gap_unit.scale) for j in shown]
    band = None if people.low is None or people.high is None else (people.low, people.high)
    panels = [Panel(terms.score_name(score).capitalize(), kappas, band, people.value)]
    drift = Panel(f"Drift ({terms.points})", [d for d in drifts if d["value"] is not None], line=0)
    if drift.dots and panels[0].height + drift.height <= _TALLEST:
        panels.append(drift)
    caption = (
        *(*opening, "Bars are 95% intervals."),
        f"The shaded band is the {who}' agreement with each other." * bool(band),
        f"Drift is the judge's {rate_text(report)} minus gold's." * (len(panels) > 1),
        "The table has the weaker judges." * (len(shown) < len(ranked)),
    )
    return _result("judges", report, tables, panels, caption, nothing)


def _result(
    name: str,
    report: Report,
    tables: list[str],
    panels: list[Panel],
    caption: tuple[str, ...],
    nothing: str,
) -> Result:
    plot = figure(panels, nothing)
    if not tables:
        return Result(f"% {nothing}\n", plot)
    file = f"{stem(name, report.terms.question)}.pdf"
    picture = (
        r"\ifdefined\judgedriftfolder",
        r"\begin{figure}[tp]",
        rf"\centering\includegraphics[{_FITTED}]{{\judgedriftfolder/{file}}}",
        rf"\caption{{{tex(sentences(caption))}}}",
        rf"\label{{{label_of('fig', name, report)}}}",
        r"\end{figure}",
        r"\fi",
    )
    latex = source(
        r"% Needs \usepackage{booktabs}. For the figure too, load graphicx and name this folder:",
        r"% \newcommand{\judgedriftfolder}{paper}",
        DEFINITIONS,
        *(t + "\n\\clearpage" * (not at % _FLOATS_AT_ONCE) for at, t in enumerate(tables, 1)),
        *(picture if panels else ()),
    )
    return Result(latex, plot)


def _with_boards(report: Report, boards: list[Board]) -> Report:
    return replace(report, leaderboard=replace(report.leaderboard, tables=boards))


def _rate_table(report: Report) -> tuple[Table, str]:
    """Of a report on one set, with its caption."""
    (table,), boards = front.rate_tables(report), report.leaderboard.tables
    standings = [row for board in boards for row in board.rows if row.n]
    alike = _corrected_alike(report, standings)
    rows, bases = [list(row) for row in table.rows], [alike]
    # What nearly all of a column's figures rest on is said once, in the caption.
    for at in range(2, len(table.columns), 2):
        if not alike:
            which = "Each figure" if len(boards) == 1 else f"“{table.columns[at - 1].name}”"
            if not (basis := _usual_basis(rows, at)):
                continue
            bases.append(f"{which} rests on {basis}.")
        for row in rows:
            row[at] = None
    caption = (
        f"{rate_text(report).capitalize()} of each model{on_sets(report, [boards[0].set])}.",
        *(meaning(report), *about_expects(report), *bases),
        "With “+”, a random sample of so many gold labels corrects the judge."
        * (not alike and any(row.method == Method.CORRECTED for row in standings)),
        "The models did not all have the same prompts."
        * any(row.other_prompts > MOST_UNSEEN for row in standings),
        *table.notes,
        f"{UNCHECKED}\N{NO-BREAK SPACE}Not checked against a random sample of gold labels, and so "
        "without an interval." * any(row.published is None for row in standings),
    )
    return replace(table, rows=rows).without_empty_columns(), sentences(caption)


def _usual_basis(rows: list[list[Value | Entry]], at: int) -> str:
    """With its exceptions. Empty if they are too many for a caption."""
    usual = Counter(row[at] for row in rows if row[at]).most_common(1)[0][0]
    others = [f"that of {row[0]} on {row[at]}" for row in rows if row[at] not in (usual, None)]
    if len(others) > _MOST_EXCEPTIONS:
        return ""
    words = re.sub(r"^gold (for (all )?[\d,]+)", r"gold labels \1 responses", str(usual))
    return words + f", but {listed(others)}" * bool(others)


def _corrected_alike(report: Report, rows: list[Standing]) -> str:
    """One sentence for all the rows, if they differ only in how many gold labels they have."""
    bases = {front.rests_on(report.terms, replace(row, n_gold=0)) for row in rows}
    if not rows or bases != {f"0 gold + {rows[0].judge}"}:
        return ""
    counts = sorted(row.n_gold for row in rows)
    span = " to ".join(dict.fromkeys(f"{count:,}" for count in (counts[0], counts[-1])))
    return (
        f"Each {report.terms.worded('rate')} is that of the judge {rows[0].judge}, corrected by a "
        f"random sample of {span} gold labels."
    )


def _rate_panels(report: Report, *, has_sets: bool) -> Iterator[Panel]:
    """Of a report on one board."""
    (board,), terms = report.leaderboard.tables, report.terms
    name = front.rate_column(terms, board.expect).name + f", {board.set}" * has_sets
    for spec in front.rate_chart(report).panels:
        dots = [
            dot | {"series": f"{dot['series']} alone" if dot["hollow"] else "Checked against gold"}
            for dot in spec["data"]["values"]
        ]
        yield Panel(terms.axis(name), dots)


def _dot(row: str, found: Estimate, scale: int) -> Spec:
    ends = {"value": found.value, "low": found.low, "high": found.high}
    scaled = {key: None if end is None else end * scale for key, end in ends.items()}
    return scaled | {"row": row, "series": "", "hollow": False}
