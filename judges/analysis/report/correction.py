"""A judge's rate corrected by gold, or the reason why it cannot be."""

import numpy as np

from db.errors import Option
from db.reading.report_data import NOT_JUDGED, Array, Verdicts
from judges.analysis.report.rates import MOST_UNSEEN, CellGold, all_shares
from judges.analysis.schema.report import Basis, CorrectedRate, NotCorrected
from judges.analysis.schema.shares import Shares
from judges.analysis.scope import exact, tuned_on
from judges.metrics.coding import MOST_SCALE_GROUPS, Measure
from judges.metrics.corrected import Strata
from judges.metrics.estimate import Estimate

AS_RANDOM_SAMPLE = Option("gold-sample", ("random",))
_OUTPUTS = MOST_SCALE_GROUPS + 2  # Groups of verdicts, no verdict, and not judged.


class Correction:
    """One judge, or none, on one model, set and expect. Arrays have one value per item."""

    def __init__(self, gold: CellGold, verdicts: Verdicts | None) -> None:
        self.gold, self.verdicts, self.is_guide = gold, verdicts, False
        self.said = np.full(len(gold.places), NOT_JUDGED)
        self.stratum = gold.stratum * _OUTPUTS
        # The judge has learnt from these, so they say nothing of its errors on the others.
        self.learnt = np.zeros(len(gold.places), bool)
        if verdicts:
            self.said = verdicts.said[gold.places].astype(int)
            # A guide corrects by its bands at the draw, which nothing that it learns later moves.
            by_band = gold.sampling.guided_by(verdicts.judge.name) & gold.is_guided
            group = gold.scope.coding.grouped(self.said)
            by_verdict = (group - NOT_JUDGED) * 2 + verdicts.seen_prompt[gold.places]
            self.stratum = self.stratum * 2 + np.where(by_band, 0, by_verdict)
            sample = np.flatnonzero(gold.in_sample & ~by_band)
            self.learnt[sample] = tuned_on(verdicts, gold.items, sample)
            self.is_guide = bool(by_band.any())
        self.sampled = gold.in_sample & gold.has_gold & ~self.learnt

    def known(self, labelled: Array) -> Array:
        """The labels that stand for themselves alone."""
        alone: Array = labelled & (self.learnt | self.gold.alone)
        return alone

    def strata(
        self, settled: Array | None = None, at_top: bool = False, measure: Measure | None = None
    ) -> Strata:
        """Unsettled items are unlabelled, apart from those `settled`, which all go one way.

        It is for the headline figure, unless a `measure` is given.
        """
        gold, measure = self.gold, measure or self.gold.scope.measure
        labelled, steps = gold.has_gold, measure.step(gold.items.gold)
        if settled is not None:
            labelled, steps = labelled | settled, np.where(settled, at_top * measure.top, steps)
        known = self.known(labelled)
        rest = gold.counted & ~known
        numbers = exact(self.verdicts, gold.places) if self.verdicts else None
        said = np.where(self.said >= 0, measure.top * measure.shares(self.said, numbers), np.nan)
        return Strata.count(
            self.stratum[rest],
            (labelled & gold.in_sample)[rest],
            steps[rest],
            said[rest],
            known=steps[known],
            measure=measure,
        )

    def obstacle(self) -> str | None:
        """Why there is no corrected rate, and what to do about it."""
        gold = self.gold
        if gold.is_sample_alone:
            return "The study has only a sample of these items. Import its export of items too."
        if not (self.said[gold.counted] >= 0).any() and not self.is_guide:
            return "The judge has no verdict on these items. Run it on them."
        if not self.sampled.any():
            return self._why_no_sample()
        if gold.share_unsampled(self.sampled) > MOST_UNSEEN:
            if gold.is_guided and self._share(~gold.sampling.is_guided) <= MOST_UNSEEN:
                return "Too little of the sample has gold yet. Label more of it."
            return (
                "The sample does not stand for all of these items: it was aimed at only some, or a "
                "later import added more. Draw another, or label more from the queue. If imported "
                f"gold is a random sample of them all, import it with {AS_RANDOM_SAMPLE}."
            )
        if self.is_guide:
            return None
        if self._share(self.said == NOT_JUDGED) > MOST_UNSEEN and not gold.complete:
            return "The judge has run on only some of these items. Run it on the rest."
        unsampled = np.isin(self.stratum, self.stratum[self.sampled], invert=True)
        if self._share(unsampled & (self.said < 0)) > MOST_UNSEEN:
            return (
                "Many items have no verdict, and none of those has random gold. "
                "Label more from the queue."
            )
        return None

    def _why_no_sample(self) -> str:
        gold = self.gold
        if (gold.in_sample & gold.has_gold).any():
            return (
                "The judge was tuned on gold, and none of this gold is held back. "
                "Label more from the queue."
            )
        if (gold.in_sample & gold.disputed).any():
            return "The sample has no gold yet. Settle its disputes."
        if (gold.in_sample & gold.unsettled).any():
            return "Every item of the sample was skipped. Return to the skipped items."
        if gold.has_gold.any():
            return (
                "This gold is not known to be a random sample. Label items from the queue, or "
                f"import the gold again with {AS_RANDOM_SAMPLE} if it is one."
            )
        return (
            "There is no gold here, and a judge's errors do not carry over from other models "
            "or prompts. Label a sample of these items."
        )

    def _share(self, which: Array) -> float:
        return float(which[self.gold.counted].mean())


def _shares(correction: Correction, headline: Strata) -> Shares:
    """Gold has all the labels, so even a binary judge's strata give each one's share."""
    scope = correction.gold.scope
    coding, whole = scope.coding, headline.among_these_items(scope.seed)

    def estimate(measure: Measure) -> Estimate:
        if measure == scope.measure:
            return whole
        if not coding.is_scale and measure.steps == tuple(not side for side in coding.positive):
            return whole.negated(1)
        return correction.strata(measure=measure).among_these_items(scope.seed)

    return all_shares(scope, estimate)


def corrected_rate(gold: CellGold, verdicts: Verdicts) -> CorrectedRate | NotCorrected:
    correction = Correction(gold, verdicts)
    if reason := correction.obstacle():
        return NotCorrected(**vars(gold.cell), judge=verdicts.judge.name, reason=reason)
    strata = correction.strata()
    shares = _shares(correction, strata)

    def rate_if(settled: Array, at_top: bool) -> float:
        return correction.strata(settled, at_top).rate

    return CorrectedRate(
        **vars(gold.cell),
        judge=verdicts.judge.name,
        n_gold=int(correction.sampled.sum()),
        n_judged=int((correction.said[gold.counted] >= 0).sum()),
        **shares.share_keys,
        labels_saved=strata.labels_saved(),
        no_answer=gold.no_answer,
        refused_with_no_answer=gold.with_no_answer(shares.positive, strata.items, gold.no_answer),
        **gold.missing(gold.in_sample | gold.alone, rate_if, Basis.RANDOM_SAMPLE),
    )
