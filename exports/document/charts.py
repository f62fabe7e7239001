"""Dots with intervals, as Vega-Lite. Users' names are only ever data, never an expression."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from exports.formatting import Unit, figure_text, visible
from judges.metrics.estimate import Estimate

Spec = dict[str, Any]

# Okabe and Ito's colours, which stay apart in colour blindness. Each series also has a shape.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a800")
SHAPES = ("circle", "square", "triangle-up", "triangle-down", "cross", "triangle-right")
# People are grey, which shows on both light and dark.
PEOPLE_COLOUR, PEOPLE_SHAPE = "#757f8c", "diamond"
ROW_AXIS = {
    "labelLimit": 170,
    "labelFontSize": 11,
    "labelPadding": 9,
    "ticks": False,
    "domain": False,
}
_LEGEND_LABELS = {"labelLimit": 110, "labelFontSize": 11}
_MOST_DOTS_DOWN = 48


@dataclass(frozen=True)
class Dot:
    row: str
    # A judge's name, or None for people.
    series: str | None
    figure: Estimate
    # Drawn as an outline, without its interval.
    hollow: bool = False


@dataclass(frozen=True)
class DotPlot:
    """The settings that a chart's panels share."""

    axis: str
    unit: Unit
    domain: tuple[float, float]
    # All of the report's, so that a judge has one colour throughout.
    judges: Sequence[str]
    people: str = "People"
    zero_line: bool = False
    # An interval to shade behind the dots.
    band: Estimate | None = None
    # Whether each row has one dot, so that it needs no legend.
    single: bool = False
    # Whether a row's dots share one line.
    one_lane: bool = False
    legend_columns: int = 4

    def panels(self, title: str, dots: Sequence[Dot]) -> list[Spec]:
        """Draw the dots that are defined, in several panels if a page has too little room."""
        dots = [dot for dot in dots if dot.figure.value is not None]
        rows = list(dict.fromkeys(dot.row for dot in dots))
        lanes = 1 if self.single or self.one_lane else len({dot.series for dot in dots})
        step = max(1, _MOST_DOTS_DOWN // max(lanes, 1))
        parts = [set(rows[start : start + step]) for start in range(0, len(rows), step)]
        return [self._panel(title, [d for d in dots if d.row in part], lanes) for part in parts]

    def _panel(self, title: str, dots: list[Dot], lanes: int) -> Spec:
        shown = {dot.series for dot in dots}
        styles = [
            style
            for style in (
                (None, PEOPLE_COLOUR, PEOPLE_SHAPE),
                *zip(self.judges, cycle(PALETTE), cycle(SHAPES), strict=False),
            )
            if style[0] in shown
        ]
        series = [self._name(name) for name, _, _ in styles]
        below = {"orient": "bottom", "title": None, "columns": self.legend_columns}
        legend = None if self.single else below
        rows = list(dict.fromkeys(visible(dot.row) for dot in dots))
        place: Spec = {
            "y": {"field": "row", "type": "nominal", "scale": {"domain": rows}, "title": None},
            "stroke": by_field("series", series, [colour for _, colour, _ in styles], legend),
        }
        if lanes > 1:
            place["y"]["scale"]["paddingInner"] = 0.42
            place["yOffset"] = {"field": "series", "scale": {"domain": series}}
        point = place | {
            "x": self._x("value"),
            "shape": by_field("series", series, [shape for _, _, shape in styles], legend),
            **tooltip("row", "series", "figure", "n"),
        }
        interval = place | {"x": self._x("low"), "x2": {"field": "high"}}
        # So that the legend has an outline for a series that has nothing else.
        filled = {dot.series for dot in dots if not dot.hollow}
        fills = [colour if name in filled else "transparent" for name, colour, _ in styles]
        mark = {"type": "point", "size": 45, "strokeWidth": 1.3}
        layers = [
            *self._backdrop(),
            layer({"type": "rule", "strokeWidth": 2}, interval, "!datum.hollow"),
            layer(
                mark, point | {"fill": by_field("series", series, fills, legend)}, "!datum.hollow"
            ),
            layer(mark, point, "datum.hollow"),
        ]
        size = (270, len(rows) * (10 + 13 * lanes))
        spec = panel(title, size, [self._datum(dot) for dot in dots], layers)
        spec["config"] |= {"axisY": ROW_AXIS | {"labelFlush": False}, "legend": _LEGEND_LABELS}
        return spec

    def _backdrop(self) -> list[Spec]:
        layers = []
        if self.band and self.band.value is not None:
            ends = [scaled(end, self.unit) for end in (self.band.low, self.band.high)]
            layers.append(
                {
                    "data": {"values": [dict(zip(("low", "high"), ends, strict=True))]},
                    "mark": {"type": "rect", "color": PEOPLE_COLOUR, "opacity": 0.18},
                    "encoding": {"x": self._x("low"), "x2": {"field": "high"}},
                }
            )
        if self.zero_line:
            layers.append(zero_line("x", self._x("value")))
        return layers

    def _x(self, field: str) -> Spec:
        return number_axis(self.axis, self.domain, self.unit) | {"field": field}

    def _datum(self, dot: Dot) -> Spec:
        figure = dot.figure
        told = figure.without_interval() if dot.hollow else figure
        return {
            "row": visible(dot.row),
            "series": self._name(dot.series),
            "value": scaled(figure.value, self.unit),
            "low": scaled(figure.low, self.unit),
            "high": scaled(figure.high, self.unit),
            "figure": figure_text(told, self.unit),
            "n": figure.n,
            "hollow": dot.hollow,
        }

    def _name(self, series: str | None) -> str:
        if series is not None:
            return visible(series)
        return f"({self.people})" if self.people in self.judges else self.people


def scaled(value: float | None, unit: Unit) -> float:
    return round((value or 0) * unit.scale, 4)


def domain_of(figures: Sequence[Estimate], *also: float) -> tuple[float, float]:
    """Return the narrowest domain that holds these intervals and values."""
    ends = [end for f in figures for end in (f.low, f.value, f.high) if end is not None]
    return min([*ends, *also]), max([*ends, *also])


def curve(
    title: str,
    axes: tuple[str, str],
    points: Sequence[tuple[float, Estimate]],
    colour: str,
    *,
    diagonal: bool = False,
) -> Spec:
    """Plot a proportion against a fraction, in percent. `diagonal` marks where they are equal."""
    values = [
        {"x": 100 * x, "y": 100 * y.value, "low": 100 * y.low, "high": 100 * y.high, "n": y.n}
        for x, y in points
        if y.value is not None and y.low is not None and y.high is not None
    ]
    scale: Spec = {"domain": [0, 100]} if diagonal else {"zero": False}

    def along(field: str, axis: int) -> Spec:
        style = {"title": axes[axis], "tickCount": 5, "titleFontWeight": "normal"}
        return {"field": field, "type": "quantitative", "scale": scale, "axis": style}

    position = {"x": along("x", 0), "y": along("y", 1)}
    guide = {
        "data": {"values": [{"x": 0, "y": 0}, {"x": 100, "y": 100}]},
        "mark": {"type": "line", "color": PEOPLE_COLOUR, "strokeDash": [4, 3], "strokeWidth": 1},
        "encoding": position,
    }
    interval = position | {"y": along("low", 1), "y2": {"field": "high"}}
    dot = {"color": colour, "filled": True, "size": 45}
    layers: list[Spec] = [
        *([guide] if diagonal else []),
        {"mark": {"type": "rule", "color": colour, "opacity": 0.6}, "encoding": interval},
        {"mark": {"type": "line", "color": colour, "point": dot}, "encoding": position},
    ]
    return panel(title, (270, 180), values, layers)


def colour_of(judge: str, judges: Sequence[str]) -> str:
    return PALETTE[judges.index(judge) % len(PALETTE)]


def panel(title: str, size: tuple[int, int], values: list[Spec], layers: list[Spec]) -> Spec:
    return {
        "title": {"text": visible(title), "anchor": "start", "fontSize": 12, "limit": 380},
        "width": size[0],
        "height": size[1],
        "data": {"values": values},
        "layer": layers,
        "config": {"view": {"stroke": None}},
    }


def number_axis(title: str, domain: tuple[float, float], unit: Unit = Unit.PERCENT) -> Spec:
    return {
        "type": "quantitative",
        "scale": {"domain": [scaled(end, unit) for end in domain], "nice": True},
        "axis": {"title": title, "tickCount": 5, "titleFontWeight": "normal", "grid": True},
    }


def zero_line(channel: str, axis: Spec) -> Spec:
    mark = {"type": "rule", "color": PEOPLE_COLOUR, "strokeWidth": 1.5}
    return {"data": {"values": [{axis["field"]: 0}]}, "mark": mark, "encoding": {channel: axis}}


def by_field(field: str, names: list[str], looks: list[str], legend: Spec | None) -> Spec:
    scale = {"domain": names, "range": looks}
    return {"field": field, "type": "nominal", "scale": scale, "legend": legend}


def tooltip(*fields: str) -> Spec:
    return {"tooltip": [{"field": field} for field in fields]}


def layer(mark: Spec, encoding: Spec, only: str) -> Spec:
    return {"transform": [{"filter": only}], "mark": {"opacity": 1} | mark, "encoding": encoding}
