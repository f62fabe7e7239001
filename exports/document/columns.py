"""The columns of scores and rates, as a question has them."""

from collections.abc import Iterable

from db.responses import Expect
from exports.document.blocks import Column
from exports.formatting import Unit, capitalised
from exports.terms import Terms
from judges.metrics.estimate import Estimate

SET, EXPECT, MODEL = Column("Set"), Column("Expect"), Column("Model")
JUDGE, N = Column("Judge"), Column("n")
COST = Column("Cost of 1,000 items", is_figure=True)
KAPPAS = ("kappa", "weighted_kappa", "binary_kappa")
ERRORS = ("missed_positives", "false_positives")


def score_columns(terms: Terms, *scores: str) -> dict[str, Column]:
    """Return a column for each of these scores that means something for the question."""
    by_order = terms.kappa == "weighted_kappa"
    columns = {
        "accuracy": Column("Accuracy", Unit.PERCENT),
        "kappa": Column("Kappa", Unit.SCORE),
        "weighted_kappa": by_order and Column("Weighted kappa", Unit.SCORE),
        "binary_kappa": terms.has_many_labels
        and Column(terms.score_name("binary_kappa").capitalize(), Unit.SCORE),
        "macro_f1": Column("Macro-F1", Unit.SCORE),
        "drift": gap_column(terms, "Drift"),
        "missed_positives": Column(f"Missed {terms.a_positive}s", Unit.PERCENT),
        "false_positives": Column(f"False {terms.traits.false_noun}s", Unit.PERCENT),
        "alpha_ordinal": by_order and Column("Ordinal alpha", Unit.SCORE),
        "mean_absolute_error": terms.is_scale and Column("Mean absolute error", Unit.SCORE),
        "spearman": terms.is_scale and Column("Spearman's correlation", Unit.SCORE),
        "alpha_interval": terms.is_scale and Column("Interval alpha", Unit.SCORE),
    }
    return {score: column for score in scores if isinstance(column := columns[score], Column)}


def values(row: object, scores: Iterable[str]) -> list[Estimate]:
    return [getattr(row, score) for score in scores]


def gap_column(terms: Terms, name: str) -> Column:
    return Column(f"{name} ({terms.points})", terms.gap_unit)


def rate_column(terms: Terms, expect: Expect | None) -> Column:
    name = capitalised(terms.rate_on(expect))
    is_general = expect and terms.rate_on(expect) == terms.rate
    return Column(f"{name}, should {expect}" if is_general else name, terms.unit)


def label_columns(terms: Terms) -> dict[str | None, Column]:
    """Return the shares that stand beside a headline figure, as `Rate.share` takes them."""
    if terms.is_scale:
        return {None: Column("Positive", Unit.PERCENT)}
    parts = terms.question.positive[::-1] if terms.traits.has_partial_label else ()
    return {label: Column(terms.label(label), Unit.PERCENT) for label in parts}


def least_domain(terms: Terms) -> tuple[float, float]:
    """Return what an axis of rates or means must hold."""
    return terms.ends if terms.is_scale else (0, 0.05)
