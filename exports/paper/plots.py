"""The report's own dot plots, fitted to a column of a paper."""

from collections.abc import Sequence
from dataclasses import replace

from exports.document.charts import Dot, DotPlot, Spec
from exports.paper.latex import spelt_out

# In pixels. A figure is about 280 wide, so in a column of 219 points its type is about 8 points.
_WIDTH, _LABEL_WIDTH, _LETTER = 268, 145, 6
# With its caption, a figure this tall still fits a column.
TALLEST = 560
# A long name keeps its end, where a model's version tends to be.
_SHORTENED = "length(datum.label) > 26 ? '…' + slice(datum.label, -25) : datum.label"


def panels(plot: DotPlot, title: str, dots: Sequence[Dot]) -> list[Spec]:
    """Draw the dots, with any character that the paper's fonts lack given by its number."""
    spelt = [
        replace(d, row=spelt_out(d.row), series=d.series and spelt_out(d.series)) for d in dots
    ]
    plot = replace(plot, judges=list(map(spelt_out, plot.judges)), legend_columns=1)
    return plot.panels(spelt_out(title), spelt)


def height(specs: Sequence[Spec]) -> int:
    """Return the height of these panels, with their titles and axes."""
    return sum(spec["height"] + 70 for spec in specs)


def figure(specs: Sequence[Spec], otherwise: str) -> Spec:
    """Put the panels one above the other. Without any, the figure says `otherwise`."""
    frame: Spec = {"padding": 1, "background": "white", "config": {"view": {"stroke": None}}}
    if not specs:
        mark = {"type": "text", "text": otherwise}
        return frame | {"width": 280, "height": 24, "data": {"values": [{}]}, "mark": mark}
    rows = specs[0]["config"]["axisY"] | {"labelExpr": _SHORTENED, "labelLimit": _LABEL_WIDTH}
    longest = max(len(dot["row"]) for spec in specs for dot in spec["data"]["values"])
    width = _WIDTH - min(_LETTER * longest, _LABEL_WIDTH)
    axis = {"titleLimit": width + 16, "titleFontSize": 10}
    legend = {"labelLimit": width - 10, "offset": 6}
    frame["config"] |= {"axisY": rows, "axisX": axis, "legend": legend}
    fitted = [
        {key: own for key, own in spec.items() if key != "config"}
        | {"width": width, "title": spec["title"] | {"limit": _WIDTH}}
        for spec in specs
    ]
    return frame | {"vconcat": fitted, "spacing": 10}
