"""The pictures that open the sections on judges and on drift."""

from itertools import groupby

from exports.document.blocks import Chart
from exports.document.charts import Dot, DotPlot, domain_of
from exports.formatting import Unit, prompts_title
from exports.terms import Terms
from judges.analysis.schema.report import Report
from judges.analysis.scores.ranking import compared_judges, people_ceiling


def against_ceiling(report: Report) -> Chart:
    names = [judge.name for judge in report.judges]
    panels, has_ceiling = [], False
    terms, either = Terms(report.asked), f"{Terms(report.asked).positive.capitalize()} or not"
    titles = {
        terms.kappa: f"All {len(report.labels)} labels",
        "binary_kappa": either,
    }
    for score, title in (titles if terms.has_many_labels else {"kappa": either}).items():
        dots = [
            Dot(judge.name, judge.name, getattr(judge, score)) for judge in compared_judges(report)
        ]
        dots.sort(key=lambda dot: -(dot.figure.value or 0))
        if all(dot.figure.value is None for dot in dots):
            continue
        _, ceiling = people_ceiling(report, score)
        has_ceiling |= ceiling.value is not None
        dots.insert(0, Dot("People, with each other", None, ceiling))
        domain = domain_of([dot.figure for dot in dots], 0, 1)
        axis = "Weighted kappa" if score == "weighted_kappa" else "Kappa"
        plot = DotPlot(axis, Unit.SCORE, domain, names, band=ceiling, single=True)
        panels += plot.panels(title, dots)
    note = "Kappa against gold: 1 is perfect and 0 is chance. Lines are 95% intervals."
    if has_ceiling:
        note += " The grey band is how well the people agree before any discussion."
    return Chart("How close each judge is to people", panels, note)


def drift_per_model(report: Report) -> Chart:
    terms = Terms(report.asked)
    cells = sorted(report.drift_by_model, key=lambda cell: cell.order)
    plot = DotPlot(
        f"Judge's {terms.rate} minus gold's ({terms.points})",
        terms.gap_unit,
        domain_of([cell.drift for cell in cells], -0.05 * terms.length, 0.05 * terms.length),
        [judge.name for judge in report.judges],
        zero_line=True,
    )
    panels = [
        panel
        for title, group in groupby(cells, key=lambda cell: prompts_title(cell.set, cell.expect))
        for panel in plot.panels(title, [Dot(c.model, c.judge, c.drift) for c in group])
    ]
    less, more = (
        ("scores lower", "higher")
        if terms.is_scale
        else (f"finds fewer {terms.a_positive}s", "more")
    )
    note = f"Left of zero, the judge {less} than people did, and right of it {more}."
    return Chart("Drift per model", panels, note)
