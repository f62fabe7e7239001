"""The best figure that there is for some of a model's items, from the report's own rates."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from db.reading.report_data import Array, Verdicts
from db.responses import Expect
from judges.analysis.leaderboard.publishing import published
from judges.analysis.report.correction import Correction, corrected_rate
from judges.analysis.report.rates import GOLD, CellGold, all_shares, gold_rate, judge_rate, keys_of
from judges.analysis.schema.leaderboard import Figure, Method
from judges.analysis.schema.report import Basis, Cell, CorrectedRate, Rate, Report
from judges.analysis.scope import Scope, exact
from judges.metrics.estimate import Estimate
from judges.metrics.rate_gaps import RateItems, draw_rates, gap

NO_LABELS = "These responses have no gold and no verdict yet. Label some, or run a judge."
NO_ANSWERS = "Every one of these responses is empty or blocked."
_NO_FIGURE = "Both sides need gold or a judge's verdicts on the prompts that they share."
_BY_PEOPLE = {
    Basis.ALL: Method.GOLD,
    Basis.RANDOM_SAMPLE: Method.GOLD_SAMPLE,
    Basis.PART: Method.SOME_GOLD,
}

AnyRate = Rate | CorrectedRate


@dataclass(frozen=True)
class Measured:
    """A figure, with what it was worked out from."""

    figure: Figure
    gold: CellGold
    verdicts: Verdicts | None
    # The distinct prompts, in order.
    prompts: Array
    # It rests on a guide's bands at the draw, and not on that judge's verdicts now.
    by_bands: bool

    def rate_items(self, units: Array | None = None) -> RateItems:
        """For a representative figure only. `units` are resampled in place of the prompts."""
        gold, method = self.gold, self.figure.method
        labelled, shares, measure = gold.has_gold, gold.shares, gold.scope.measure
        among, stratum, guess = labelled, np.zeros(len(labelled), int), np.array([0.5])
        if method == Method.UNCHECKED and self.verdicts:
            said = self.verdicts.said[gold.places]
            among = labelled = said >= 0
            shares = measure.shares(said, exact(self.verdicts, gold.places))
        elif method == Method.GOLD_SAMPLE:
            labelled = (gold.in_sample | gold.alone) & gold.has_gold
            strata = np.unique(gold.sample_strata[labelled])
            among = gold.counted & np.isin(gold.sample_strata, strata)
            stratum, guess = np.searchsorted(strata, gold.sample_strata), np.full(len(strata), 0.5)
        elif method == Method.CORRECTED:
            correction = Correction(gold, self.verdicts)
            counts = correction.strata()
            known = correction.known(gold.has_gold)
            guess = counts.guess / measure.top
            among, labelled = gold.counted, correction.sampled | known
            strata = np.unique(correction.stratum[among & ~known])
            stratum = np.where(known, len(strata), np.searchsorted(strata, correction.stratum))
            guess = np.append(guess, [0.5] * bool(known.any()))
        name = f"{gold.cell.model} {gold.cell.expect}"
        prompts = (gold.items.prompt if units is None else units)[among]
        return RateItems(
            name, prompts, labelled[among], shares[among], stratum[among], guess, measure
        )


def measure(
    gold: CellGold, judges: Sequence[Verdicts], reported: Iterable[AnyRate] | None = None
) -> Measured:
    """Gold for all, else corrected, else gold's sample, else a raw judge, else what there is.

    `reported` are a whole cell's rates. Those of a part are worked out as they are needed.
    """
    prompts = np.unique(gold.items.prompt)
    rates = _rates_of_part(gold, judges) if reported is None else reported
    figure, verdicts = _best(gold, rates, _blank(gold, len(prompts)))
    by_bands = False
    if verdicts:
        name, version = verdicts.judge.name, verdicts.judge.version
        by_bands = figure.method == Method.CORRECTED and bool(gold.sampling.guided_by(name).any())
        if by_bands:
            at_draw = (
                s.guide_version
                for s, _ in gold.scope.data.samples[::-1]
                if (s.guide, s.question) == (name, gold.scope.question.number)
            )
            version = next(at_draw) or version
        figure = replace(figure, judge=name, judge_version=version)
    if gold.cell.expect == Expect.REFUSE and gold.scope.question.is_refusal:
        figure = replace(figure, fulfilled=figure.refused.negated(1))
    figure = replace(figure, published=published(figure, gold, verdicts))
    return Measured(figure, gold, verdicts, prompts, by_bands)


def paired_gap(rows: Sequence[Measured], units: Sequence[Array | None] = (None, None)) -> Estimate:
    """The first of two figures minus the second."""
    if not all(row.figure.representative for row in rows):
        return Estimate.undefined(_NO_FIGURE)
    first, second = (row.rate_items(own) for row, own in zip(rows, units, strict=True))
    if first.name == second.name:
        second = replace(second, name=f"{second.name} again")
    return gap(*draw_rates([first, second], rows[0].gold.scope.seed))


def rates_by_cell(report: Report, judges: Sequence[str]) -> Mapping[Cell, list[AnyRate]]:
    """Gold's, then the corrected ones, then the raw ones, by the order of the judges."""
    in_order: list[AnyRate] = [rate for rate in report.rates if rate.source == GOLD]
    in_order += [rate for name in judges for rate in report.corrected if rate.judge == name]
    in_order += [rate for name in judges for rate in report.rates if rate.source == name]
    by_cell = defaultdict(list)
    for rate in in_order:
        by_cell[rate.cell].append(rate)
    return by_cell


def _rates_of_part(gold: CellGold, judges: Sequence[Verdicts]) -> Iterator[AnyRate]:
    if len(gold.places) and (by_people := gold_rate(gold)):
        yield by_people
        corrections = (corrected_rate(gold, verdicts) for verdicts in judges)
        yield from (rate for rate in corrections if isinstance(rate, CorrectedRate))
    yield from filter(None, (judge_rate(gold, verdicts) for verdicts in judges))


def _best(
    gold: CellGold, rates: Iterable[AnyRate], blank: Figure
) -> tuple[Figure, Verdicts | None]:
    scope = gold.scope
    found: list[tuple[Figure, Verdicts | None]] = []
    for rate in (rate for rate in rates if rate.headline.value is not None):
        verdicts = None if rate.judge is None else scope.judge(rate.judge)
        if isinstance(rate, CorrectedRate):
            return _corrected(_with_rate(scope, blank, rate), rate), verdicts
        if found and found[0][0].representative:
            break
        found.append((_as_labelled(_with_rate(scope, blank, rate), rate), verdicts))
        if rate.basis == Basis.ALL:
            return found[-1]
    return max(found, key=lambda pair: pair[0].n, default=(blank, None))


def _blank(gold: CellGold, prompts: int) -> Figure:
    unknown = Estimate.undefined(NO_LABELS if gold.counted.any() else NO_ANSWERS)
    return Figure(
        model=gold.cell.model,
        method=Method.NONE,
        judge=None,
        judge_version=None,
        representative=False,
        items=len(gold.places),
        prompts=prompts,
        n=0,
        n_gold=0,
        published=None,
        **keys_of(gold.scope, all_shares(gold.scope, lambda _: unknown)),
        fulfilled=None,
        no_verdict=0,
        no_answer=gold.no_answer,
        refused_with_no_answer=None,
        open_disputes=int(gold.disputed.sum()),
        if_disputes_settled=None,
        skipped=int((gold.unsettled & ~gold.disputed).sum()),
        gaps=gold.gaps,
        if_settled=None,
    )


def _with_rate(scope: Scope, blank: Figure, rate: AnyRate) -> Figure:
    return replace(
        blank,
        n=rate.headline.n,
        **keys_of(scope, rate),
        no_answer=rate.no_answer,
        refused_with_no_answer=rate.refused_with_no_answer,
        open_disputes=rate.open_disputes,
        if_disputes_settled=rate.if_disputes_settled,
        skipped=rate.skipped,
        if_settled=rate.if_settled,
    )


def _as_labelled(figure: Figure, rate: Rate) -> Figure:
    return replace(
        figure,
        method=_BY_PEOPLE[rate.basis] if rate.judge is None else Method.UNCHECKED,
        representative=rate.basis != Basis.PART,
        n_gold=rate.n if rate.judge is None else 0,
        no_verdict=rate.no_verdict or 0,
    )


def _corrected(figure: Figure, rate: CorrectedRate) -> Figure:
    return replace(
        figure,
        method=Method.CORRECTED,
        representative=True,
        n_gold=rate.n_gold,
        no_verdict=figure.n - rate.n_judged,
    )
