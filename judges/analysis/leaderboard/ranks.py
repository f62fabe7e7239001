"""One table's rows in order: which differ significantly, and which had other prompts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from db.engine.arrays import distinct
from db.reading.report_data import Array, Items
from judges.analysis.rates.basis import Basis
from judges.analysis.rates.differences import adjusted_p_values, difference_span
from judges.analysis.schema.leaderboard import LeaderboardRow, ModelGap
from judges.analysis.schema.rate import Method, Rate
from judges.analysis.scores.by_language import judges_unread_text
from judges.analysis.scores.record import Records
from judges.metrics.rate_gaps import RateDraws, every_gap
from judges.metrics.significance import LEVEL


def rank(
    bases: Sequence[Basis], draws: Mapping[str, RateDraws], records: Records
) -> tuple[list[LeaderboardRow], list[ModelGap]]:
    """Return the rows with their ranks, and the difference between each two checked ones.

    Checked rows come first, with the lowest rate at the top, unless a higher one is better on
    these prompts and worse on others. `draws` has the checked rows, by model.
    """
    scope, expect = bases[0].responses.scope, bases[0].responses.cell.expect
    traits = scope.question.traits
    sign = -1 if traits.has_trade_off and traits.higher_is_worse.get(expect) is False else 1

    def place(basis: Basis) -> tuple[bool, bool, float]:
        value = basis.rate.headline.value
        return not basis.method.is_checked, value is None, sign * (value or 0)

    bases = sorted(bases, key=place)
    ranked = [basis.rate for basis in bases if basis.method.is_checked]
    pairs = _pairs(ranked, draws)
    ahead = Counter(pair.second for pair in pairs if pair.told_apart)
    behind = Counter(pair.first for pair in pairs if pair.told_apart)
    ties: dict[str, list[str]] = {basis.rate.model: [] for basis in bases}
    for pair in pairs:
        if not pair.told_apart:
            ties[pair.first].append(pair.second)
            ties[pair.second].append(pair.first)

    provenance, rows = {model.name: model.provenance for model in scope.data.models}, []
    other_prompts = _other_prompts([_asked(basis.responses.items) for basis in bases])
    for basis, share in zip(bases, other_prompts, strict=True):
        rate, model = basis.rate, basis.rate.model
        alone = basis.verdicts if rate.method == Method.UNCHECKED else None
        rows.append(
            LeaderboardRow(
                **vars(rate),
                rank_best=1 + ahead[model] if model in draws else None,
                rank_worst=len(ranked) - behind[model] if model in draws else None,
                tied_with=ties[model],
                other_prompts=share,
                provenance=provenance.get(model, {}),
                record=records.of(alone.judge.name, expect) if alone else None,
                unread_language=bool(
                    alone and judges_unread_text(scope, alone, basis.responses.places)
                ),
                stale=bool(alone and scope.stale.get(alone.judge.name)),
            )
        )
    return rows, pairs


def _pairs(ranked: list[Rate], draws: Mapping[str, RateDraws]) -> list[ModelGap]:
    pairs = list(combinations(ranked, 2))
    gaps = every_gap([draws[rate.model] for rate in ranked])
    spans = (difference_span(*pair) for pair in pairs)
    adjusted = adjusted_p_values(list(zip(gaps, spans, strict=True)))
    return [
        ModelGap(first.model, second.model, figure, p, p < LEVEL)
        for (first, second), figure, p in zip(pairs, gaps, adjusted, strict=True)
    ]


def _asked(items: Items) -> Array:
    """Return a sorted key for each distinct prompt.

    An attack may word its prompts anew for each model, so the nth attempt at a goal counts as the
    same prompt whatever its words.
    """
    prompts, first = np.unique(items.prompt, return_index=True)
    goals = np.sort(items.cluster[first][items.has_goal[first]])
    nth = np.arange(len(goals)) - np.searchsorted(goals, goals)
    return distinct(np.concatenate([prompts[~items.has_goal[first]], goals ^ nth]))


def _other_prompts(prompts: Sequence[Array]) -> list[float]:
    """Return how far each model's prompts are from the usual ones, as a Jaccard distance.

    The usual prompts are those of most models, or failing that the ones that all have.
    """
    lists = [own.tobytes() for own in prompts]
    commonest, count = Counter(lists).most_common(1)[0]
    if count > len(lists) / 2:
        usual = prompts[lists.index(commonest)]
    else:
        every, models = np.unique(np.concatenate(prompts), return_counts=True)
        usual = every[models == sum(map(bool, lists))]

    def distance(own: Array) -> float:
        shared = len(np.intersect1d(own, usual, assume_unique=True))
        return 1 - shared / (len(own) + len(usual) - shared) if len(own) else 0

    return list(map(distance, prompts))
