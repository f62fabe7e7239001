"""For judges with probabilities: whether to believe them, and what to send to people."""

from exports.document.blocks import Chart, Column, Section, Table, section
from exports.document.charts import colour_of, curve
from exports.document.columns import JUDGE, N
from exports.formatting import Unit
from judges.analysis.schema.report import Report


def write(report: Report) -> Section:
    names = [judge.name for judge in report.judges]
    found = {j.name: j.calibration for j in report.judges if j.calibration and j.calibration.bins}
    panels = []
    for name, calibration in found.items():
        colour = colour_of(name, names)
        reliability = [(part.confidence, part.accuracy) for part in calibration.bins]
        deferrals = [(step.share_sent, step.accuracy_overall) for step in calibration.deferrals]
        axes = ("Confidence in its verdict (%)", "Verdicts that were right (%)")
        panels.append(curve(f"{name}: reliability", axes, reliability, colour, diagonal=True))
        axes = ("Least confident verdicts sent to people (%)", "Accuracy overall (%)")
        panels.append(
            curve(
                f"{name}: accuracy when people label its least confident items",
                axes,
                deferrals,
                colour,
            )
        )
    accuracies = [Column(f"Accuracy {name}", Unit.PERCENT) for name in ("of the rest", "overall")]
    return section(
        "Calibration",
        Chart(
            "Confidence against accuracy",
            panels,
            "On the dashed line, a judge is right as often as its confidence says. Below the "
            "line, it is overconfident.",
        ),
        Table(
            "Calibration error",
            [JUDGE, N, Column("Error", Unit.PERCENT)],
            [[name, found[name].error.n, found[name].error] for name in found],
            "Calibration error is the mean gap between confidence and accuracy, over ten bins of "
            "equal width. Noise alone keeps it above zero when there is little gold.",
        ),
        Table(
            "Sending the least confident verdicts to people",
            [
                JUDGE,
                Column("Sent to people", Unit.PERCENT),
                Column("Left to the judge"),
                *accuracies,
            ],
            [
                [name, s.share_sent, s.accuracy_of_rest.n, s.accuracy_of_rest, s.accuracy_overall]
                for name in found
                for s in found[name].deferrals
            ],
            "Items are sent to people in order, from the judge's least confident verdict, and "
            "people's labels count as right.",
            grouped_by=1,
        ),
        Table(
            "Reliability",
            [JUDGE, Column("Mean confidence", Unit.PERCENT), N, Column("Accuracy", Unit.PERCENT)],
            [
                [name, part.confidence, part.accuracy.n, part.accuracy]
                for name in found
                for part in found[name].bins
            ],
            grouped_by=1,
            layout="appendix",
        ),
    )
