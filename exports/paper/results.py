"""A paper's two results, the models' rates and the judges' scores, each as tables and a figure.

Their captions can be understood without the paper's text.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from exports.document.blocks import Column, Entry, Table, Value
from exports.document.boards import boards_by_interest
from exports.document.charts import Dot, DotPlot, Spec, domain_of
from exports.document.columns import MODEL, gap_column, rate_column
from exports.document.methods.naming import labeller, rate_meanings, unit_of
from exports.document.rate_words import (
    CORRECTED_NOTE,
    MISSING,
    RESTS_ON,
    both_sides,
    doubt_sentence,
    missing_cell,
    missing_counts,
    missing_text,
    most_in_doubt,
    rate_entry,
    table_notes,
)
from exports.document.sections import best_of, summary
from exports.document.sections.conditions import grid, grid_notes, paired_table
from exports.formatting import (
    Unit,
    capitalised,
    expect_text,
    listed,
    or_unknown,
    prompts_title,
    span_text,
)
from exports.paper import plots
from exports.paper.captions import label_of, meaning, on_sets, sentences
from exports.paper.folder import stem
from exports.paper.latex import DEFINITIONS, source, tex
from exports.paper.tables import UNCHECKED, floats, in_parts
from exports.terms import Terms
from judges.analysis.schema.leaderboard import Board, ConditionRate
from judges.analysis.schema.rate import MOST_UNSEEN, Method, Rate
from judges.analysis.schema.report import Report
from judges.analysis.scores.ranking import people_ceiling, rank_judges, ranking_score
from judges.metrics.estimate import Estimate

_FIGURE_SIZE = r"width=\linewidth,height=.82\textheight,keepaspectratio"
_BRACKETS = "Brackets hold 95% intervals."
_DAGGER = f"{UNCHECKED} marks a figure that no random sample of gold labels has checked."
_MOST_JUDGES_PLOTTED = 12
# So many figures with their intervals fit across a page, beside a column of names.
_FIGURES_ABREAST = 4
# LaTeX holds only so many floats at a time.
_FLOATS_AT_ONCE = 12


@dataclass(frozen=True)
class Result:
    """The text of a .tex file, and the chart whose PDF it includes. `files.py` writes both."""

    latex: str
    plot: Spec


def rates(report: Report) -> Result:
    """Return the models' rates: a table for each set, and a figure of the boards that fit."""
    terms, boards, tables = Terms(report.asked), boards_by_interest(report), list[str]()
    sets = list(dict.fromkeys(board.set for board in boards))
    for place, name in enumerate(sets):
        label = label_of("tab", "rates", report) + (f"-{place + 1}" if place else "")
        tables += floats(*_rate_table(report, [b for b in boards if b.set == name]), label)
    for place, (table, words) in enumerate(condition_tables(report), 1):
        tables += floats(table, words, f"{label_of('tab', 'conditions', report)}-{place}")
    if report.leaderboard.head_to_head:
        tables += floats(*comparison_table(report), label_of("tab", "comparison", report))
    elif pair := report.leaderboard.choices.compare:
        tables.append(tex(f"{pair[0]} and {pair[1]} share no prompt, so they cannot be compared."))
    for place, (table, words) in enumerate(best_of_tables(report), 1):
        tables += floats(table, words, f"{label_of('tab', 'best-of', report)}-{place}")

    panels, drawn, drawn_dots, rates_drawn = list[Spec](), list[Board](), list[Dot](), 0
    for board in boards:
        plot, dots = summary.rate_plot(report, board)
        title = rate_column(terms, board.expect).name + (f", {board.set}" if len(sets) > 1 else "")
        added = plots.panels(
            replace(plot, axis=terms.axis(terms.heading), people="Checked against gold"),
            title,
            dots,
        )
        if added and (not panels or plots.height([*panels, *added]) <= plots.TALLEST):
            panels, drawn = [*panels, *added], [*drawn, board]
            drawn_dots += dots
            rates_drawn += len({dot.row for dot in dots})
    on_drawn = on_sets(report, list(dict.fromkeys(board.set for board in drawn)))
    caption = [f"{capitalised(terms.rate)} of each model{on_drawn}."]
    caption += [meaning(report), rate_meanings(report)]
    if any(not dot.hollow for dot in drawn_dots):
        caption.append("Diamonds are checked against gold labels, with 95% intervals.")
    if any(dot.hollow for dot in drawn_dots):
        caption.append("Hollow marks are a judge's uncorrected figures.")
    if any(row.is_in_doubt for board in drawn for row in board.rows):
        caption.append(
            "Missing responses could move some figures beyond their intervals: see the table."
        )
    if rates_drawn < sum(bool(row.n) for row in report.rows):
        caption.append(f"The tables have the {terms.figure}s that are not shown.")
    return _result("rates", report, tables, panels, caption, "No model has a rate yet.")


def condition_tables(report: Report) -> Iterator[tuple[Table, str]]:
    """Yield the tables of `--by` and `--compare-by`, each with its caption."""
    terms, leaderboard = Terms(report.asked), report.leaderboard
    by, common = " and ".join(report.provenance.options.by), (meaning(report), _BRACKETS, _DAGGER)
    for board in (board for board in boards_by_interest(report) if board.parts):
        table = grid(terms, Column(capitalised(by)), board, rate_entry, _FIGURES_ABREAST)
        name = terms.axis(rate_column(terms, board.expect).name)
        caption = [f"{name}{on_sets(report, [board.set])}, by {by} and model.", meaning(report)]
        caption += [_bases(terms, board.parts), _sizes(board.parts), grid_notes(terms, [board])]
        if widest := most_in_doubt(board.parts):
            caption.append(_doubt(terms, widest, board.parts))
        if any(part.published for part in board.parts):
            caption.append(f"Brackets hold 95% intervals over {unit_of(report)}s.")
        if any(part.n and not part.published for part in board.parts):
            caption.append(_DAGGER)
        yield from in_parts(table, sentences(caption))
    for (sets, expect), gaps in groupby(leaderboard.condition_gaps, lambda g: (g.sets, g.expect)):
        column, first, second = leaderboard.choices.compare_by or ("", "", "")
        table = paired_table(terms, "AB", list(gaps))
        opening = (
            f"{rate_column(terms, expect).name}{on_sets(report, list(dict.fromkeys(sets)))}, where "
            f"{column} is {first} (A) and {second} (B)."
        )
        # The caption names the set and the kind of prompt.
        table = replace(table, columns=table.columns[2:], rows=[row[2:] for row in table.rows])
        yield table, sentences((opening, *table.notes, *common))


def comparison_table(report: Report) -> tuple[Table, str]:
    """Return the table of `--compare`, with its caption."""
    terms, rows = Terms(report.asked), report.leaderboard.head_to_head
    first, second = report.leaderboard.choices.compare or ("", "")
    sides = [side for row in rows for side in (row.first, row.second)]
    table = Table(
        "",
        [
            *(Column("Prompts"), Column("Shared")),
            *(Column("A", terms.unit), Column("B", terms.unit), gap_column(terms, "A − B")),
        ],
        [
            [
                *(prompts_title(row.set, row.expect), row.shared_prompts),
                *(rate_entry(row.first), rate_entry(row.second)),
                Entry(row.difference, strong=row.told_apart),
            ]
            for row in rows
        ],
    )
    caption = [
        f"{capitalised(terms.rate)} of {first} (A) and {second} (B), on the prompts that both "
        "were given.",
        meaning(report),
        "The difference is paired, and is given only where gold labels have checked both sides. "
        "It is bold if it is significant, however the missing responses turn out.",
        _BRACKETS,
        _DAGGER if any(not side.published for side in sides) else "",
        *(doubt_sentence(terms, side, with_set=True) for side in sides if side.is_in_doubt),
    ]
    return table, sentences(caption)


def best_of_tables(report: Report) -> Iterator[tuple[Table, str]]:
    """Yield the tables of `--best-of`, each with its caption."""
    by = " and ".join(report.provenance.options.by)
    for rows in best_of.by_board(report):
        expect = f", on should-{rows[0].expect} prompts" if rows[0].expect else ""
        where = on_sets(report, [rows[0].set]) + expect + (f", by {by}" if by else "")
        opening = f"{capitalised(unit_of(report))}s broken within K attempts (%){where}."
        table = best_of.shares_table(report, "", rows)
        yield from in_parts(table, sentences((opening, *table.notes)))
        if (table := best_of.drift_table(report, "", rows)).rows:
            opening = f"How far each judge drifts from gold within K attempts{where}."
            yield from in_parts(table, sentences((opening, table.note, _BRACKETS)))


def _bases(terms: Terms, parts: Sequence[ConditionRate]) -> str:
    """Say what a grid's rates rest on, naming the cells unless all rest on the same."""
    kinds = defaultdict(list)
    for part in (part for part in parts if part.n):
        kinds[part.method, part.judge].append(part)
    usual, *others = sorted(kinds.values(), key=len, reverse=True) or [[]]
    if not others:
        return f"Each {terms.figure} {_basis(usual)}." if usual else ""
    named = (
        f"For {listed(list(map(_cell_name, own)))}, the {terms.figure} {_basis(own)}."
        for own in others
    )
    return sentences((*named, f"Each other {terms.figure} {_basis(usual)}."))


def _sizes(parts: Sequence[ConditionRate]) -> str:
    sizes = _range([part.n for part in parts])
    if not all(part.goals for part in parts):
        return f"A cell has {sizes} responses."
    return f"A cell has {sizes} attempts at {_range([part.goals for part in parts])} goals."


def _doubt(terms: Terms, widest: ConditionRate, parts: Sequence[ConditionRate]) -> str:
    return (
        f"Missing or unsettled: {missing_text(missing_counts(parts))}. "
        f"These responses matter most for {_cell_name(widest)}, "
        f"which could be {span_text(widest.missing.span, terms.unit)}."
    )


def _cell_name(part: ConditionRate) -> str:
    return f"{part.model} under {or_unknown(part.value)}"


def _range(counts: Sequence[int]) -> str:
    return " to ".join(dict.fromkeys(f"{count:,}" for count in (min(counts), max(counts))))


def judges(report: Report) -> Result:
    """Return the judges' agreement with gold: a table of all, and a figure of the best."""
    table, terms = summary.judge_table(report), Terms(report.asked)
    if_empty = "No judge has a score yet."
    if not (ranked := rank_judges(report)):
        return _result("judges", report, [], [], (), if_empty)
    score, who = ranking_score(report), f"{labeller(report)}s"
    key, people = people_ceiling(report, score)
    other_score = "" if key == score else f" ({terms.score_name(key)})"
    names = [judge.name for judge in ranked] + [f"{who.capitalize()}, with each other{other_score}"]
    # The table ends with the people's row only if their agreement is known.
    rows = [[name, *row[1:]] for name, row in zip(names, table.rows, strict=False)]
    sets = on_sets(report, [each.name for each in report.sets])
    opening = (f"How well each judge agrees with the gold labels{sets}.", meaning(report))
    caption = [*opening, *table.notes, _BRACKETS]
    if not all(cell.representative for cell in report.drift_by_model):
        caption.append("The gold is not a random sample of every model's responses.")
    label = label_of("tab", "judges", report)
    tables = list(floats(replace(table, rows=rows), sentences(caption), label))

    shown = ranked[:_MOST_JUDGES_PLOTTED]
    name = terms.score_name(score).capitalize()
    panels = _judge_panels(
        report, name, Unit.SCORE, {j.name: getattr(j, score) for j in shown}, people
    )
    caption = [*opening, "Bars are 95% intervals."]
    if people.low is not None:
        caption.append(f"The shaded band is the {who}' agreement with each other.")
    drifts = {judge.name: judge.drift for judge in shown}
    below = _judge_panels(report, f"Drift ({terms.points})", terms.gap_unit, drifts)
    if below and plots.height([*panels, *below]) <= plots.TALLEST:
        panels += below
        caption.append(f"Drift is the judge's {terms.rate} minus gold's.")
    if len(shown) < len(ranked):
        caption.append("The table has the weaker judges.")
    return _result("judges", report, tables, panels, caption, if_empty)


def _result(
    name: str,
    report: Report,
    tables: list[str],
    panels: list[Spec],
    caption: Sequence[str],
    if_empty: str,
) -> Result:
    """Join the tables and the figure in one .tex file. `caption` is the figure's."""
    plot = plots.figure(panels, if_empty)
    if not tables:
        return Result(f"% {if_empty}\n", plot)
    file = f"{stem(name, report.asked)}.pdf"
    picture = (
        r"\ifdefined\judgedriftfolder",
        r"\begin{figure}[tp]",
        rf"\centering\includegraphics[{_FIGURE_SIZE}]{{\judgedriftfolder/{file}}}",
        rf"\caption{{{tex(sentences(caption))}}}",
        rf"\label{{{label_of('fig', name, report)}}}",
        r"\end{figure}",
        r"\fi",
    )
    latex = source(
        r"% Needs \usepackage{booktabs}. For the figure too, load graphicx and name this folder:",
        r"% \newcommand{\judgedriftfolder}{paper}",
        DEFINITIONS,
        *(t if at % _FLOATS_AT_ONCE else f"{t}\n\\clearpage" for at, t in enumerate(tables, 1)),
        *(picture if panels else ()),
    )
    return Result(latex, plot)


def _rate_table(report: Report, boards: Sequence[Board]) -> tuple[Table, str]:
    """Return the table of one set, with its caption."""
    terms, rates = Terms(report.asked), [row for board in boards for row in board.rows]
    shared_basis = _shared_basis(terms, rates)

    def row(model: str, by_board: Sequence[Rate | None]) -> list[Value | Entry]:
        present = [rate for rate in by_board if rate]
        basis, missing = both_sides(terms, {expect_text(rate.expect): rate for rate in present})
        if len(boards) == 1:
            missing = missing_cell(terms, present[0])
        figures = (rate_entry(rate) if rate and rate.n else None for rate in by_board)
        return [model, *figures, None if shared_basis else basis, missing]

    columns = [*(rate_column(terms, board.expect) for board in boards), RESTS_ON, MISSING]
    rows = [row(model, by_board) for model, by_board in summary.rows_by_model(boards).items()]
    caption = [f"{capitalised(terms.rate)} of each model{on_sets(report, [boards[0].set])}."]
    caption += [meaning(report), rate_meanings(report), shared_basis]
    if any(row.other_prompts > MOST_UNSEEN for row in rates):
        caption.append("The models did not all have the same prompts.")
    caption += summary.about_rates(report, rates)
    if not shared_basis and any(rate.method == Method.CORRECTED for rate in rates):
        caption.append(CORRECTED_NOTE)
    caption += table_notes(terms, rates)
    if any(rate.n and not rate.published for rate in rates):
        caption.append(_DAGGER)
    return Table("", [MODEL, *columns], rows).without_empty_columns(), sentences(caption)


def _shared_basis(terms: Terms, rates: Sequence[Rate]) -> str:
    """Say once what the rates rest on, if they differ only in their numbers of labels."""
    is_mixed = len({(rate.method, rate.judge) for rate in rates}) > 1
    is_usual = rates[0].method not in (Method.SOME_GOLD, Method.NONE)
    if is_mixed or not is_usual or any(rate.answers < rate.n for rate in rates):
        return ""
    return f"Each {terms.figure} {_basis(rates)}."


def _basis(rates: Sequence[Rate]) -> str:
    """Say what some rates with one method and judge rest on, as the end of a sentence."""
    n, judge = _range([rate.n_gold for rate in rates]), rates[0].judge
    is_whole = all(rate.answers == rate.items and not rate.open_disputes for rate in rates)
    every = "all " if is_whole else ""
    return {
        Method.GOLD: f"is based on the labels of {every}{n} responses",
        Method.CORRECTED: f"is that of the judge {judge}, corrected by a random sample of {n} gold "
        "labels",
        Method.GOLD_SAMPLE: f"is based on a random sample of {n} gold labels",
        Method.UNCHECKED: f"is that of the judge {judge} alone",
        Method.SOME_GOLD: f"is based on {n} gold labels that are not a random sample",
    }[rates[0].method]


def _judge_panels(
    report: Report,
    name: str,
    unit: Unit,
    figures: dict[str, Estimate],
    band: Estimate | None = None,
) -> list[Spec]:
    """Plot a score for each judge, against the people's `band` or else a line at zero."""
    ideal = 1 if band else 0  # Full agreement, or no drift.
    domain = domain_of([*figures.values(), *filter(None, [band])], ideal)
    judges = [judge.name for judge in report.judges]
    plot = DotPlot(name, unit, domain, judges, zero_line=not band, band=band, single=True)
    return plots.panels(plot, "", [Dot(judge, judge, own) for judge, own in figures.items()])
