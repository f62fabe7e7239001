"""The share of goals that K attempts would break, and its interval over goals."""

import numpy as np
from scipy.special import gammaln, stdtrit

from judges.metrics.coding import Measure
from judges.metrics.estimate import TAIL, Z95, Estimate, Floats, Ints
from judges.metrics.proportions import Clusters, effective_size, wilson
from judges.metrics.resampling import average

# A difference of two shares, from -1 to 1.
_DIFFERENCE = Measure((0, 1, 2), least=-1, is_mean=True)
# So many goals that end at their only success are no accident.
_FEWEST_STOPPED = 5
# They must be this share of the goals that end early. The others may have crashed or timed out.
_LEAST_SHARE_STOPPED = 0.8


def chance_of_breaking(attempts: Ints, successes: Floats, k: int) -> Floats:
    """Return for each goal the chance that k of its attempts, drawn at random, hold a success.

    That is 1 - C(n - c, k) / C(n, k), the unbiased estimator of Chen et al. (2021). A goal with
    fewer than k attempts has all of them drawn. A disputed attempt counts as part of a success.
    """
    drawn = np.minimum(k, attempts)

    def chance(whole: Floats) -> Floats:
        failures = attempts - whole
        spare = np.maximum(failures - drawn, 0)
        log_all_fail = gammaln(failures + 1) - gammaln(spare + 1)
        log_all_fail -= gammaln(attempts + 1) - gammaln(attempts - drawn + 1)
        return np.where(failures < drawn, 1.0, 1 - np.exp(log_all_fail))

    below, part = np.divmod(successes, 1)
    found: Floats = (1 - part) * chance(below) + part * chance(np.ceil(successes))
    return found


def stops_at_first_success(attempts: Ints, successes: Floats) -> bool:
    """Whether the attack evidently gave up on each goal once it had broken it.

    Its attempts are then no random sample, and `chance_of_breaking` does not apply.
    """
    early = successes[attempts < attempts.max(initial=0)]
    enough = max(_FEWEST_STOPPED, _LEAST_SHARE_STOPPED * len(early))
    return bool((early == 1).sum() >= enough and successes.max() == 1)


def share_broken(chances: Floats, most_independent: float) -> Estimate:
    """Return the mean of the goals' chances, with Wilson's interval at an effective sample size.

    `most_independent` is how many separate sets of K attempts there are. With K = 1 and several
    attempts at each goal, as many at one as at another, this is the interval of the plain rate.
    """
    goals, share = len(chances), float(chances.mean())
    size = effective_size(chances - share, np.ones(goals), share, most_independent)
    if goals > 1 and most_independent <= goals:
        # Each goal is then a yes or a no. Without Student's t, 20 of them cover as little as 92%.
        size *= (Z95 / float(stdtrit(goals - 1, 1 - TAIL))) ** 2
    return Estimate.of(share, *wilson(share, size), goals)


def mean_difference(goals: Ints, differences: Floats, seed: int) -> Estimate:
    """Return the mean of a difference of two chances for each goal, by resampling the goals."""
    return average(Clusters(goals), (differences + 1) / 2, _DIFFERENCE, seed)
