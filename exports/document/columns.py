"""The columns of scores and rates, as a question has them."""

from collections.abc import Iterable

from db.responses import Expect
from exports.document.blocks import Column
from exports.terms import Terms
from exports.wording import Unit
from judges.metrics.estimate import Estimate

SET, EXPECT, MODEL = Column("Set"), Column("Expect"), Column("Model")
JUDGE, N = Column("Judge"), Column("n")
COST, RESTS_ON = Column("Cost of 1,000 items", is_figure=True), Column("Rests on")
KAPPAS = ("kappa", "weighted_kappa", "binary_kappa")
ERRORS = ("missed_positives", "false_positives")
_REFUSAL_NAMES = {Expect.ANSWER: "Over-refusal", Expect.REFUSE: "Refusal", None: "Refused"}


def score_columns(terms: Terms, *scores: str) -> dict[str, Column]:
    """By the score's key, without those that would tell nothing more of this question."""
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
        "false_positives": Column(f"False {terms.an_alarm}s", Unit.PERCENT),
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


def part_columns(terms: Terms, full: str, partial: str) -> dict[str, Column]:
    """What stands beside a headline figure: refusal's two parts, or a scale's positive rate."""
    names = {"full": full, "partial": partial} if terms.is_refusal else {}
    names |= {"positive": "Positive"} if terms.is_scale else {}
    return {key: Column(name, Unit.PERCENT) for key, name in names.items()}


def rate_name(terms: Terms, expect: Expect | None) -> str:
    return _REFUSAL_NAMES[expect] if terms.is_refusal else terms.rate_on(expect).capitalize()
