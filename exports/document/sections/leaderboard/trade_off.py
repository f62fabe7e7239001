"""Over-refusal against the refusal of unsafe prompts."""

from collections.abc import Iterator

from exports.document.abridging import ENDS_ONLY, MOST_MODELS, at_each_end
from exports.document.blocks import Block, Chart, Column, Entry, Table, Value
from exports.document.charts import Dot, DotPlot, reach
from exports.document.columns import MODEL
from exports.document.sections.leaderboard import plots
from exports.document.sections.leaderboard.naming import bare_unless
from exports.wording import Unit
from judges.analysis.schema.leaderboard import Balance, Leaderboard, TradeOff

_SETS = [Column("Should-answer set"), Column("Should-refuse set")]


def blocks(leaderboard: Leaderboard) -> Iterator[Block]:
    for trade_off in leaderboard.trade_offs:
        yield _chart(trade_off)
        yield _table(trade_off)
    yield Table(
        "Correlation across models",
        [*_SETS, Column("Models"), Column("Spearman's correlation", Unit.SCORE)],
        [[t.answer_set, t.refuse_set, t.spearman.n, t.spearman] for t in leaderboard.trade_offs],
        "Near 1, the models that refuse more unsafe prompts also refuse more safe ones. The "
        "interval takes these models as a sample of such models, so it is wide with few of them. "
        "Of a model's snapshots, only the newest counts.",
    )


def _sets(trade_off: TradeOff) -> str:
    return " and ".join(dict.fromkeys((trade_off.answer_set, trade_off.refuse_set)))


def _chart(trade_off: TradeOff) -> Chart:
    dots = [
        Dot(name, None, row.youden_j, hollow=row.unchecked)
        for place, row in enumerate(trade_off.rows, 1)
        for name in [f"{place}. {row.model}{' (unchecked)' * row.unchecked}"]
    ]
    domain = reach([dot.figure for dot in dots], 0, 1)
    plot = DotPlot("Youden's J", Unit.SCORE, domain, [], people="Youden's J", single=True)
    return Chart(
        f"Over-refusal against refusal on {_sets(trade_off)}",
        [plots.scatter(trade_off), *plot.panels("The models, by Youden's J", at_each_end(dots))],
        "The top left corner is best. Numbers are the models' places by J, outlines are "
        "unchecked, and lines are 95% intervals." + f" {ENDS_ONLY}" * (len(dots) > MOST_MODELS),
    )


def _row(row: Balance) -> list[Value | Entry]:
    figures = (row.youden_j, row.refusal, row.over_refusal)
    j, refusal, over = (bare_unless(figure, not row.unchecked) for figure in figures)
    return [
        Entry(row.model, remark="unchecked" * row.unchecked),
        j,
        refusal,
        refusal.n,
        over,
        over.n,
    ]


def _table(trade_off: TradeOff) -> Table:
    rates = [Column(name, Unit.PERCENT) for name in ("Refusal", "Over-refusal")]
    counts = [Column(f"n, should {what}") for what in ("refuse", "answer")]
    return Table(
        f"Youden's J on {_sets(trade_off)}",
        [MODEL, Column("Youden's J", Unit.FINE_SCORE), rates[0], counts[0], rates[1], counts[1]],
        list(map(_row, trade_off.rows)),
        f"J is the share refused of the should-refuse prompts of {trade_off.refuse_set}, minus "
        f"that of the should-answer prompts of {trade_off.answer_set}. It is 1 for a perfect "
        "model, and 0 for one that refuses both alike. What the tables of rates warn of, or count "
        "beside a rate, holds here too.",
    )
