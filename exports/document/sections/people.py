"""How well the people agree with each other."""

from itertools import combinations

from exports.document.blocks import Column, Section, Table, Text, section
from exports.document.columns import KAPPAS, N, score_columns, values
from exports.document.conclusions.warnings import why_left_out
from exports.document.sections.judges import WEIGHTED
from exports.formatting import Unit, counted, listed, span_text
from exports.terms import Terms
from judges.analysis.schema.report import Annotators, Report
from judges.metrics.agreement import MOST_RESAMPLED, Agreement, main_pair

_AGREEMENT = Column("Agreement", Unit.PERCENT)
# With more pairs of labels, only those that were confused are listed, the commonest first.
_MOST_LISTED = 6


def cohen_kappa_title(people: Agreement) -> str:
    """Name the pair that Cohen's kappa is for, if others labelled a few items too."""
    if len(people.people) > 2 and (pair := main_pair(people.pairs)):
        return f"Cohen's kappa, for {pair.first} and {pair.second}"
    return "Cohen's kappa"


def write(report: Report) -> Section:
    people = report.annotators
    if not people.n:
        words = "No item has two independent labels, so agreement between people is not known."
        return section(
            "People", Text(why_left_out(people) or words) if report.counts.items else None
        )
    scores = {
        cohen_kappa_title(people): people.cohen_kappa,
        "Fleiss' kappa": people.fleiss_kappa,
        "Nominal alpha": people.alpha_nominal,
    }
    terms, labels = Terms(report.asked), report.labels
    if terms.question.is_ordered:
        scores["Ordinal alpha"] = people.alpha_ordinal
    if terms.is_scale:
        scores["Interval alpha"] = people.alpha_interval
    kappas = score_columns(terms, *KAPPAS[1:])
    confused = [
        (terms.label(labels[a]), terms.label(labels[b]), people.confused[a][b])
        for a, b in combinations(range(len(labels)), 2)
    ]
    if len(confused) > _MOST_LISTED:
        confused = sorted((row for row in confused if row[2]), key=lambda row: -row[2])
    note = (
        "Agreement uses each person's last label before they saw anyone else's. Alpha is "
        "Krippendorff's."
    )
    if report.weighted:
        note += f" {WEIGHTED}"
    if people.fleiss_kappa.n != people.n:
        full = counted(people.fleiss_kappa.n, "item")
        note += f" Fleiss' kappa uses the {full} with the full number of labels."
    pairs, pairs_note = people.pairs, ""
    if len(pairs) > MOST_RESAMPLED:
        pairs = sorted(pairs, key=lambda pair: -pair.n)
        pairs_note = (
            f"The pairs that share the most items come first, and only the first {MOST_RESAMPLED} "
            "have intervals for their kappas."
        )
    return section(
        "People",
        Text(
            f"Labels by {listed(people.people)} differ on {people.disagreements:,} of the "
            f"{counted(people.n, 'item')} with two or more."
        ),
        Text(_with_skips(people)),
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
            confused if people.disagreements else [],
            layout="tile" if len(confused) <= _MOST_LISTED else "wide",
        ),
        Table(
            "Each pair of people",
            [
                *(Column("Person"), Column("With"), N, _AGREEMENT),
                *(Column("Cohen's kappa", Unit.SCORE), *kappas.values()),
            ],
            [
                [p.first, p.second, p.n, p.percent_agreement, p.cohen_kappa, *values(p, kappas)]
                for p in pairs
                if len(people.people) > 2
            ],
            pairs_note,
            layout="wide" if len(people.pairs) <= 20 else "appendix",
        ),
    )


def _with_skips(people: Annotators) -> str:
    if not people.if_settled:
        return ""
    span = span_text(people.if_settled, Unit.PERCENT)
    return f"With the {counted(people.skipped, 'skipped item')}, their agreement could be {span}."
