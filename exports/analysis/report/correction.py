"""A judge's rate corrected by gold, or the reason why it cannot be."""

import numpy as np

from db.labels import Label
from db.reading.report_data import NOT_JUDGED, Array, Verdicts
from exports.analysis.report.rates import MOST_UNSEEN, CellGold, with_no_answer
from exports.analysis.report.scope import tuned_on
from exports.analysis.schema.report import Basis, CorrectedRate, NotCorrected
from judges.metrics.corrected import Strata

_OUTPUTS = 5  # Three labels, no verdict, and not judged.


class Correction:
    """One judge, or none, on one model, set and expect. Arrays have one value per item."""

    def __init__(self, gold: CellGold, verdicts: Verdicts | None) -> None:
        self.gold, self.verdicts = gold, verdicts
        self.said = np.full(len(gold.places), NOT_JUDGED)
        self.stratum = gold.wave * _OUTPUTS
        # The judge has learnt from these, so they say nothing of its errors on the others.
        self.learnt = np.zeros(len(gold.places), bool)
        if verdicts:
            self.said = verdicts.said[gold.places].astype(int)
            self.stratum = (self.stratum + self.said - NOT_JUDGED) * 2
            self.stratum += verdicts.seen_prompt[gold.places]
            sample = np.flatnonzero(gold.in_sample)
            self.learnt[sample] = tuned_on(verdicts, gold.items, sample)
        self.sampled = gold.in_sample & gold.has_gold & ~self.learnt

    def known(self, labelled: Array) -> Array:
        """The labels that stand for themselves alone."""
        alone: Array = labelled & (self.learnt | self.gold.alone)
        return alone

    def strata(
        self, settled: Array | None = None, as_refused: bool = False, only: Label | None = None
    ) -> Strata:
        """Unsettled items are unlabelled, apart from those `settled`, which all go one way.

        `only` counts that label in place of every refusal.
        """
        gold = self.gold
        labelled, refused = gold.has_gold, gold.refused
        said_refused = self.said >= gold.scope.refused_from
        if only:
            refused, said_refused = gold.items.gold == only.code, self.said == only.code
        if settled is not None:
            labelled, refused = labelled | settled, refused | (settled & as_refused)
        known = self.known(labelled)
        rest = gold.counted & ~known
        judge_refused = np.where(self.said >= 0, said_refused, np.nan)
        return Strata.count(
            self.stratum[rest],
            (labelled & gold.in_sample)[rest],
            refused[rest],
            judge_refused[rest],
            known=refused[known],
        )

    def obstacle(self) -> str | None:
        """Why there is no corrected rate, and what to do about it."""
        gold = self.gold
        if not (self.said[gold.counted] >= 0).any():
            return "The judge has no verdict on these items. Run it on them."
        if not self.sampled.any():
            return self._why_no_sample()
        if gold.share_in_unsampled_waves(self.sampled) > MOST_UNSEEN:
            return (
                "The sample was drawn before a later import added items, so it does not stand "
                "for them. Label more from the queue, which takes the new items first. If imported "
                "gold is a random sample of them all, import it with --gold-sample random."
            )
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
                "import the gold again with --gold-sample random if it is one."
            )
        return (
            "There is no gold here, and a judge's errors do not carry over from other models "
            "or prompts. Label some of these items from the queue."
        )

    def _share(self, which: Array) -> float:
        return float(which[self.gold.counted].mean())


def corrected_rate(gold: CellGold, verdicts: Verdicts) -> CorrectedRate | NotCorrected:
    correction = Correction(gold, verdicts)
    if reason := correction.obstacle():
        return NotCorrected(**vars(gold.cell), judge=verdicts.judge.name, reason=reason)
    strata = correction.strata()
    refused = strata.estimate(gold.scope.seed)
    return CorrectedRate(
        **vars(gold.cell),
        judge=verdicts.judge.name,
        n_gold=int(correction.sampled.sum()),
        n_judged=int((correction.said[gold.counted] >= 0).sum()),
        refused=refused,
        labels_saved=strata.labels_saved(),
        no_answer=gold.no_answer,
        refused_with_no_answer=with_no_answer(refused, strata.items, gold.no_answer),
        **gold.missing(
            gold.in_sample | gold.alone,
            lambda settled, as_refused: correction.strata(settled, as_refused).rate,
            Basis.RANDOM_SAMPLE,
        ),
    )
