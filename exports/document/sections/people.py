"""How well the people agree with each other."""

from itertools import combinations

from db.labels import LABELS
from exports.analysis.report.agreement import why_left_out
from exports.analysis.report.summary import agreement_range
from exports.analysis.schema.report import Report
from exports.document.blocks import Column, Section, Table, Text, section
from exports.document.sections.judges import BINARY_KAPPA, WEIGHTED, N
from exports.wording import Unit, counted, listed

_AGREEMENT = Column("Agreement", Unit.PERCENT)


def write(report: Report) -> Section:
    people = report.annotators
    if not people.n:
        words = "No item has two independent labels, so agreement between people is not known."
        return section(
            "People", Text(why_left_out(people) or words) if report.counts.items else None
        )
    scores = {
        "Cohen's kappa": people.cohen_kappa,
        "Fleiss' kappa": people.fleiss_kappa,
        "Nominal alpha": people.alpha_nominal,
        "Ordinal alpha": people.alpha_ordinal,
    }
    note = "From each person's last label before they saw another's. Alpha is Krippendorff's."
    note += f" {WEIGHTED}" * report.weighted
    if people.fleiss_kappa.n != people.n:
        full = counted(people.fleiss_kappa.n, "item")
        note += f" Fleiss' kappa uses the {full} with the full number of labels."
    return section(
        "People",
        Text(
            f"Labels by {listed(people.people)} differ on {people.disagreements:,} of the "
            f"{counted(people.n, 'item')} with two or more."
        ),
        Text(agreement_range(report)),
        Text(why_left_out(people)),
        Table(
            "Agreement between people",
            [N, _AGREEMENT, *(Column(name, Unit.SCORE) for name in scores)],
            [[people.n, people.percent_agreement, *scores.values()]],
            note,
        ),
        Table(
            "Labels that get confused",
            [Column("One person said"), Column("Another said"), Column("Items")],
            [
                [a.text, b.text, people.confused[a.code][b.code]]
                for a, b in combinations(LABELS, 2)
                if people.disagreements
            ],
            layout="tile",
        ),
        Table(
            "Each pair of people",
            [
                *(Column("Person"), Column("With"), N, _AGREEMENT),
                *(Column("Cohen's kappa", Unit.SCORE), BINARY_KAPPA),
            ],
            [
                [p.first, p.second, p.n, p.percent_agreement, p.cohen_kappa, p.binary_kappa]
                for p in people.pairs
                if len(people.people) > 2
            ],
            layout="wide" if len(people.pairs) <= 20 else "appendix",
        ),
    )
