"""The leaderboard's charts, as Vega-Lite. Users' names are only ever data."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

from exports.analysis.schema.leaderboard import Board, Method, Series, Standing, TradeOff
from exports.document import charts
from exports.document.charts import PALETTE, PEOPLE_COLOUR, SHAPES, Spec, colour_of, reach
from exports.document.sections.leaderboard.naming import METHOD_NAMES, board_name, rate_name
from exports.wording import Unit, figure_text, visible
from judges.metrics.estimate import Estimate

_MOST_BARS, _WIDTH = 40, 350
_FULL, _PARTIAL, _DOT = PALETTE[5], PALETTE[1], PALETTE[0]
_KINDS = {"Full refusal": _FULL, "Partial refusal": _PARTIAL, "Refused": PALETTE[3]}
_LEGEND = {"orient": "bottom", "title": None, "columns": 3, "labelLimit": 130, "labelFontSize": 11}


def bars(board: Board) -> list[Spec]:
    """Each ranked model's full and partial refusals, end to end."""
    rows = [row for row in board.rows if row.representative]
    if not rows:
        return []
    domain = reach([row.refused for row in rows], 0, 0.05)
    starts = range(0, len(rows), _MOST_BARS)
    return [_bars(board, rows[start : start + _MOST_BARS], domain) for start in starts]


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
    across = reach([row.over_refusal for row in trade_off.rows], 0, 0.1)
    up = reach([row.refusal for row in trade_off.rows], 0.9, 1)
    x, y = _axis("Safe prompts refused (%)", across), _axis("Unsafe prompts refused (%)", up)
    at = {"x": x | {"field": "x"}, "y": y | {"field": "y"}}
    line = {"type": "rule", "color": _DOT, "opacity": 0.45}
    label = {"type": "text", "color": PEOPLE_COLOUR, "fontWeight": "bold", "align": "left"}
    layers = [
        {"mark": line, "encoding": at | {"x": x | {"field": "x_low"}, "x2": {"field": "x_high"}}},
        {"mark": line, "encoding": at | {"y": y | {"field": "y_low"}, "y2": {"field": "y_high"}}},
        *_dots(at | charts.tooltip("model", "over-refusal", "refusal"), {"color": _DOT}),
        {"mark": label | {"dx": 5, "dy": 10}, "encoding": at | {"text": {"field": "place"}}},
    ]
    return charts.panel("Each model's two rates", (_WIDTH, 240), values, layers)


def over_time(series: Series, judges: Sequence[str]) -> list[Spec]:
    """The rate, and beside it the drift of the judges that have any."""
    names = [visible(snapshot.snapshot) for snapshot in series.snapshots]
    if len(set(names)) < len(names):  # Two of one name would be drawn as one.
        names = [visible(snapshot.model) for snapshot in series.snapshots]
    x = {
        "field": "snapshot",
        "type": "ordinal",
        "scale": {"domain": names},
        "axis": {"title": None, "labelAngle": 0 if len(names) < 5 else -40, "labelLimit": 90},
    }
    shots = list(zip(names, series.snapshots, strict=True))
    rates = [
        (name, METHOD_NAMES[shot.method], shot.refused)
        for name, shot in shots
        if shot.representative
    ]
    drifts = [
        (name, judge, figure)
        for name, shot in shots
        for judge, figure in shot.drift_by_judge.items()
    ]
    return [
        *([_rate_over_time(series, x, rates)] if rates else []),
        *([_drift_over_time(x, drifts, judges)] if drifts else []),
    ]


def _bars(board: Board, rows: Sequence[Standing], domain: tuple[float, float]) -> Spec:
    values = []
    for row in rows:
        full, refused = _percent(row.full.value), _percent(row.refused.value)
        spans = {"Full refusal": (0.0, full), "Partial refusal": (full, refused)}
        if row.full.value is None:
            spans = {"Refused": (0, refused)}
        facts = {
            "model": visible(row.model),
            "refused": figure_text(row.refused, Unit.PERCENT),
            "based on": METHOD_NAMES[row.method],
            "n": row.n,
            "depth": 0.4 if row.method == Method.UNCHECKED else 0.9,
            **_ends(row.refused, "x"),
        }
        values += [facts | {"kind": kind, "from": a, "to": b} for kind, (a, b) in spans.items()]
    kinds = [kind for kind in _KINDS if any(value["kind"] == kind for value in values)]
    x = _axis(f"{rate_name(board.expect)} (%)", domain)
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
        "color": charts.by_field("kind", kinds, [_KINDS[kind] for kind in kinds], _LEGEND),
        "opacity": {"field": "depth", "type": "quantitative", "scale": None},
    }
    interval = {"x": x | {"field": "x_low"}, "x2": {"field": "x_high"}, "y": y}
    layers: list[Spec] = [
        {"mark": "bar", "encoding": bar | charts.tooltip("model", "refused", "based on", "n")},
        {"mark": {"type": "rule", "color": PEOPLE_COLOUR, "strokeWidth": 2}, "encoding": interval},
    ]
    return charts.panel(
        board_name(board.set, board.expect), (_WIDTH, 22 * len(rows)), values, layers
    )


def _rate_over_time(series: Series, x: Spec, rates: list[tuple[str, str, Estimate]]) -> Spec:
    values = [
        _point(name, figure, Unit.PERCENT)
        | {"based on": method, "unchecked": method == METHOD_NAMES[Method.UNCHECKED]}
        for name, method, figure in rates
    ]
    y = _axis(f"{rate_name(series.expect)} (%)", reach([rate[2] for rate in rates], 0, 0.05))
    layers = _course({"x": x}, y, {"color": _DOT}, "based on")
    return charts.panel("The rate", (_WIDTH, 200), values, layers)


def _drift_over_time(
    x: Spec, drifts: list[tuple[str, str, Estimate]], judges: Sequence[str]
) -> Spec:
    values = [
        _point(name, figure, Unit.POINTS) | {"judge": visible(judge), "unchecked": False}
        for name, judge, figure in drifts
    ]
    shown = [judge for judge in judges if any(drift[1] == judge for drift in drifts)]
    names, shapes = list(map(visible, shown)), dict(zip(judges, cycle(SHAPES)))
    by_judge = partial(charts.by_field, "judge", names, legend=_LEGEND)
    y = _axis("Drift (points)", reach([drift[2] for drift in drifts], -0.05, 0.05))
    place = {
        "x": x | {"scale": x["scale"] | {"paddingInner": 0.6, "paddingOuter": 0.3}},
        "xOffset": {"field": "judge", "scale": {"domain": names}},
        "color": by_judge([colour_of(judge, judges) for judge in shown]),
    }
    zero = charts.zero_line("y", y | {"field": "y"})
    *lines, filled, _ = _course(place, y, {}, "judge")
    filled["encoding"] = filled["encoding"] | {"shape": by_judge([shapes[j] for j in shown])}
    return charts.panel("Each judge's drift", (_WIDTH, 200), values, [zero, *lines, filled])


def _course(place: Spec, y: Spec, style: Spec, detail: str) -> list[Spec]:
    at = place | {"y": y | {"field": "y"}}
    interval = place | {"y": y | {"field": "y_low"}, "y2": {"field": "y_high"}}
    return [
        {"mark": {"type": "line", "opacity": 0.45, "strokeWidth": 1.5} | style, "encoding": at},
        {"mark": {"type": "rule", "strokeWidth": 2} | style, "encoding": interval},
        *_dots(at | charts.tooltip("snapshot", detail, "figure", "n"), style),
    ]


def _dots(encoding: Spec, style: Spec) -> list[Spec]:
    mark = {"type": "point", "size": 60} | style
    return [
        charts.layer(mark | {"filled": True}, encoding, "!datum.unchecked"),
        charts.layer(mark | {"filled": False}, encoding, "datum.unchecked"),
    ]


def _point(snapshot: str, figure: Estimate, unit: Unit) -> Spec:
    text = figure_text(figure, unit)
    return {"snapshot": snapshot, "figure": text, "n": figure.n, **_ends(figure, "y")}


def _ends(figure: Estimate, axis: str) -> Spec:
    ends = {axis: figure.value, f"{axis}_low": figure.low, f"{axis}_high": figure.high}
    return {name: _percent(end) for name, end in ends.items()}


def _percent(fraction: float | None) -> float:
    return round(100 * (fraction or 0), 4)


def _axis(title: str, domain: tuple[float, float]) -> Spec:
    return charts.number_axis(title, list(map(_percent, domain)))
