"""The rows behind a rate, and the rate with its interval."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from judges.metrics.coding import YES_OR_NO, Measure
from judges.metrics.corrected import Strata
from judges.metrics.estimate import Estimate, Floats, Ints, Mask
from judges.metrics.proportions import Clusters
from judges.metrics.resampling import average

# The stratum of the labelled rows that stand for no others.
ITSELF = 0


@dataclass(frozen=True)
class Evidence:
    """The rows that a rate is estimated from. Each array has one value for each row.

    At least one row is labelled, and within a stratum the labelled rows are a random sample.
    """

    # The rows grouped by prompt. Their weights are uneven only where all the rows are labelled.
    clusters: Clusters
    stratum: Ints
    # From 0 to 1, and NaN without a label. A dispute lies between its labels.
    values: Floats
    # What a judge said, on the same scale, and NaN without a verdict.
    guesses: Floats
    measure: Measure = YES_OR_NO

    @cached_property
    def labelled(self) -> Mask:
        return ~np.isnan(self.values)

    @property
    def value(self) -> float:
        if self.labelled.all():
            return float(self.measure.value(np.average(self.values, weights=self.clusters.weights)))
        return self.strata.rate

    def estimate(self, seed: int) -> Estimate:
        """Return the rate, with an interval that allows for the prompts and the unlabelled rows."""
        if self.labelled.all():
            return average(self.clusters, self.values, self.measure, seed)
        return self.strata.estimate()

    @cached_property
    def strata(self) -> Strata:
        """The rows as counts by stratum and step, without the empty strata.

        A step is a whole number from 0 to `measure.top`: 0 or 1 for a rate, or a scale's point.
        """
        top, sizes = self.measure.top, np.bincount(self.stratum)
        # A value between two steps counts in part for each.
        steps, stratum = top * self.values[self.labelled], self.stratum[self.labelled]
        lower = np.minimum(steps.astype(int), top - 1)
        found = np.zeros((len(sizes), top + 1))
        np.add.at(found, (stratum, lower), lower + 1 - steps)
        np.add.at(found, (stratum, lower + 1), steps - lower)
        kept = sizes > 0
        kept[ITSELF] = False
        return Strata(
            unlabelled=(sizes - np.bincount(stratum, minlength=len(sizes)))[kept].astype(float),
            found=found[kept],
            guess=top * self.guess_by_stratum[kept],
            known=found[ITSELF],
            effective_items=self._effective_rows(),
            measure=self.measure,
        )

    @cached_property
    def guess_by_stratum(self) -> Floats:
        """The value to assume for a stratum in which no row is labelled."""
        guesses = np.nan_to_num(self.guesses, nan=self.values[self.labelled].mean())
        means: Floats = np.bincount(self.stratum, guesses) / np.bincount(self.stratum).clip(1)
        return means

    def _effective_rows(self) -> float:
        """Return how many independent prompts the rows are worth.

        Where prompts repeat, that depends on how alike one prompt's responses are. The labels and
        the judge each give an estimate of that, and the more cautious one is taken: few labels may
        share a prompt, and a judge's errors make responses look less alike than they are.
        """
        every = self.clusters
        if len(every.sizes) == every.n:
            return every.n
        some, values = every.take(self.labelled), self.values[self.labelled]
        mean, correlation = values.mean(), 0.0
        if some.mates:
            # Solve design effect = 1 + mates * correlation, for the correlation within a prompt.
            correlation = min((some.n / some.effective_n(values > mean) - 1) / some.mates, 1)
        best_guess = np.where(self.labelled, self.values, self.guesses)
        known = ~np.isnan(best_guess)
        by_judge = every.effective_n(best_guess > mean) if known.mean() > 0.5 else every.n
        return min(by_judge, every.n / (1 + every.mates * correlation))
