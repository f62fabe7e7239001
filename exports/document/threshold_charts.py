"""Plot a judge's kappa and drift against its threshold."""

from collections.abc import Sequence

from exports.document.charts import PALETTE, PEOPLE_COLOUR, Spec, panel, scaled, tooltip
from exports.formatting import Unit, figure_text
from exports.terms import Terms
from judges.metrics.estimate import Estimate

# A threshold, with the kappa and the drift that it gives.
Point = tuple[float, Estimate, Estimate]


def threshold_panels(terms: Terms, points: Sequence[Point], marked: float) -> list[Spec]:
    """Return a panel for kappa and one for drift, each with a line at the marked threshold."""
    kappa = terms.score_name("binary_kappa" if terms.has_many_labels else "kappa").capitalize()
    return [
        _panel(kappa, Unit.SCORE, [(at, figure) for at, figure, _ in points], marked),
        _panel("Drift (points)", Unit.POINTS, [(at, figure) for at, _, figure in points], marked),
    ]


def _panel(title: str, unit: Unit, points: Sequence[tuple[float, Estimate]], marked: float) -> Spec:
    values = [
        {"threshold": at, "figure": figure_text(figure, unit)}
        | {end: scaled(getattr(figure, end), unit) for end in ("value", "low", "high")}
        for at, figure in points
        if figure.low is not None
    ]
    axis = {"tickCount": 5, "titleFontWeight": "normal"}
    x = {"field": "threshold", "type": "quantitative", "scale": {"domain": [0, 1]}}
    x |= {"axis": axis | {"title": "Threshold"}}

    def y(field: str) -> Spec:
        return {"field": field, "type": "quantitative", "axis": axis | {"title": None}}

    rule = {"type": "rule", "color": PEOPLE_COLOUR}
    dots = {"color": PALETTE[0], "filled": True, "size": 30}
    layers: list[Spec] = [
        {
            "mark": {"type": "area", "color": PALETTE[0], "opacity": 0.18},
            "encoding": {"x": x, "y": y("low"), "y2": {"field": "high"}},
        },
        {"data": {"values": [{"value": 0}]}, "mark": rule, "encoding": {"y": y("value")}},
        {
            "data": {"values": [{"threshold": marked}]},
            "mark": rule | {"strokeDash": [4, 3]},
            "encoding": {"x": x},
        },
        {
            "mark": {"type": "line", "color": PALETTE[0], "point": dots},
            "encoding": {"x": x, "y": y("value")} | tooltip("threshold", "figure"),
        },
    ]
    return panel(title, (270, 180), values, layers)
