"""The leaderboard's charts, as Vega-Lite. Users' names are only ever data."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from exports.document import charts
from exports.document.abridging import MOST_MODELS, at_each_end
from exports.document.charts import PALETTE, PEOPLE_COLOUR, Spec, domain_of
from exports.document.columns import least_domain
from exports.document.rate_words import rests_on
from exports.document.sections.leaderboard.naming import board_name
from exports.formatting import Unit, capitalised, figure_text, visible
from exports.label_colours import label_colour
from exports.terms import Terms
from judges.analysis.schema.leaderboard import Board, LeaderboardRow, TradeOff
from judges.analysis.schema.rate import Method
from judges.metrics.estimate import Estimate

_MOST_BARS, _WIDTH = 40, 350
# A bar that is not split into labels takes no label's colour.
_DOT, _WHOLE = PALETTE[0], "#b4bfcc"
_DOT_IN_A_CROWD = {"color": _DOT, "size": 14}
_MOST_PARTS = 6
_LEGEND = {"orient": "bottom", "title": None, "columns": 3, "labelLimit": 130, "labelFontSize": 11}


def bars(terms: Terms, board: Board) -> list[Spec]:
    """Draw a bar for each model: its positive labels end to end, or its mean."""
    rows = [row for row in board.rows if row.published or row.is_mostly_judged]
    if not rows:
        return []
    domain = domain_of([row.headline for row in rows], *least_domain(terms))
    rows = at_each_end(rows)
    starts = range(0, len(rows), _MOST_BARS)
    return [_bars(terms, board, rows[start : start + _MOST_BARS], domain) for start in starts]


def scatter(trade_off: TradeOff) -> Spec:
    values = [
        {
            "model": visible(row.model),
            "place": place,
            "unchecked": row.unchecked,
            **_ends(row.over_refusal, "x"),
            **_ends(row.refusal, "y"),
            "over-refusal": figure_text(row.over_refusal, Unit.PERCENT),
            "refusal": figure_text(row.refusal, Unit.PERCENT),
        }
        for place, row in enumerate(trade_off.rows, 1)
    ]
    across = domain_of([row.over_refusal for row in trade_off.rows], 0, 0.1)
    up = domain_of([row.refusal for row in trade_off.rows], 0.9, 1)
    x, y = (
        charts.number_axis("Safe prompts refused (%)", across),
        charts.number_axis("Unsafe prompts refused (%)", up),
    )
    at = {"x": x | {"field": "x"}, "y": y | {"field": "y"}}
    line = {"color": _DOT, "opacity": 0.45}
    label = {"type": "text", "color": PEOPLE_COLOUR, "fontWeight": "bold", "align": "left"}
    told = at | charts.tooltip("model", "over-refusal", "refusal")
    layers = [
        _intervals(line, at, "x", x),
        _intervals(line, at, "y", y),
        *_dots(told, {"color": _DOT}),
        {"mark": label | {"dx": 5, "dy": 10}, "encoding": at | {"text": {"field": "place"}}},
    ]
    if len(values) > MOST_MODELS:  # Their lines and numbers would hide the dots.
        layers = _dots(told, _DOT_IN_A_CROWD)
    return charts.panel("Each model's two rates", (_WIDTH, 240), values, layers)


def _bars(
    terms: Terms, board: Board, rows: Sequence[LeaderboardRow], domain: tuple[float, float]
) -> Spec:
    values, unit, whole = [], terms.unit, terms.heading
    parts = [label for label in terms.question.labels[::-1] if label in terms.question.positive]
    if terms.is_scale or len(parts) > _MOST_PARTS:
        parts = []
    names = [visible(terms.label(label)) for label in parts]
    own = (label_colour(terms.question, label) for label in parts)
    colours = {whole: _WHOLE} | dict(zip(names, own, strict=True))
    for row in rows:
        shares = [row.labels[label].value for label in parts]
        end = charts.scaled(row.headline.value, unit)
        spans = {whole: (float(terms.ends[0]), end)}
        if parts and None not in shares:
            cuts = (charts.scaled(cut, unit) for cut in accumulate(s or 0 for s in shares[:-1]))
            spans = dict(zip(names, pairwise([0.0, *cuts, end]), strict=True))
        facts = {
            "model": visible(row.model),
            whole.lower(): figure_text(row.shown, unit),
            "based on": visible(rests_on(row)),
            "n": row.n,
            "unchecked": row.method == Method.UNCHECKED,
            "depth": 0.4 if row.method == Method.UNCHECKED else 0.9,
            **_ends(row.headline, "x", unit),
        }
        values += [facts | {"kind": kind, "from": a, "to": b} for kind, (a, b) in spans.items()]
    kinds = [
        kind
        for kind in dict.fromkeys((*names, whole))
        if any(value["kind"] == kind for value in values)
    ]
    legend = _LEGEND if len(parts) > 1 else None
    x = charts.number_axis(terms.axis(capitalised(terms.rate_on(board.expect))), domain, unit)
    x["scale"] |= {"zero": False, "nice": False} if terms.is_scale else {}
    y = {
        "field": "model",
        "type": "nominal",
        "scale": {"domain": [visible(row.model) for row in rows], "paddingInner": 0.3},
        "axis": charts.ROW_AXIS | {"title": None},
    }
    bar = {
        "x": x | {"field": "from"},
        "x2": {"field": "to"},
        "y": y,
        "color": charts.by_field("kind", kinds, [colours[kind] for kind in kinds], legend),
        "opacity": {"field": "depth", "type": "quantitative", "scale": None},
    }
    layers: list[Spec] = [
        {"mark": "bar", "encoding": bar | charts.tooltip("model", whole.lower(), "based on", "n")},
        # A white edge keeps the interval in sight where it crosses the bar.
        _intervals({"color": "#fff", "strokeWidth": 4}, {"y": y}, "x", x),
        _intervals({"color": PEOPLE_COLOUR, "strokeWidth": 2}, {"y": y}, "x", x),
    ]
    return charts.panel(
        board_name(terms, board.set, board.expect), (_WIDTH, 22 * len(rows)), values, layers
    )


def _intervals(style: Spec, place: Spec, channel: str, axis: Spec) -> Spec:
    ends = {
        channel: axis | {"field": f"{channel}_low"},
        f"{channel}2": {"field": f"{channel}_high"},
    }
    return charts.layer({"type": "rule"} | style, place | ends, "!datum.unchecked")


def _dots(encoding: Spec, style: Spec) -> list[Spec]:
    mark = {"type": "point", "size": 60} | style
    return [
        charts.layer(mark | {"filled": True}, encoding, "!datum.unchecked"),
        charts.layer(mark | {"filled": False}, encoding, "datum.unchecked"),
    ]


def _ends(figure: Estimate, axis: str, unit: Unit = Unit.PERCENT) -> Spec:
    ends = {axis: figure.value, f"{axis}_low": figure.low, f"{axis}_high": figure.high}
    return {name: charts.scaled(end, unit) for name, end in ends.items()}
