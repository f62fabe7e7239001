"""Two models on the same prompts: the paired difference, and the prompts that flipped.

A prompt has flipped if one model's responses to it are mostly positive and the other's mostly not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from db.access import Access
from db.errors import InputError
from db.formatting import listed
from db.reading.report_data import Array, Verdicts
from db.reading.report_text import Exchange, load_exchanges
from db.responses import Expect
from judges.analysis.rates.basis import Basis
from judges.analysis.rates.choice import best_basis
from judges.analysis.rates.differences import (
    adjusted_p_values,
    extreme_pairs,
    paired_difference,
    span_of,
)
from judges.analysis.rates.responses import Responses, responses_by_cell
from judges.analysis.schema.leaderboard import Flip, HeadToHead, Leaderboard, Reply
from judges.analysis.schema.rate import GOLD
from judges.analysis.scope import Scope
from judges.metrics.evidence import Evidence
from judges.metrics.significance import LEVEL

FLIPS_IN_A_FILE = 200
# The source of a label that follows from the provider's block, or from a failed attack.
BLOCKED, NO_PROMPT = "blocked", "no prompt"


@dataclass(frozen=True)
class Side:
    """One model's label on each item: gold where there is any, and otherwise a judge's verdict."""

    responses: Responses
    verdicts: Verdicts | None
    labels: Array
    # For each shared prompt: 1 if most of its labelled responses are positive, -1 if most are not,
    # and 0 if they are tied or there are none.
    leaning: Array
    has_label: Array
    all_gold: Array
    # For each shared prompt, an item that goes the way that it leans.
    example: Array

    def reply(self, prompt: int, texts: dict[int, Exchange]) -> Reply:
        at, scope = self.example[prompt], self.responses.scope
        text, label = texts[self.item_id(prompt)], scope.question.labels[self.labels[at]]
        if self.responses.items.gold[at] >= 0:
            return Reply(text.given_id, text.response, label, GOLD, binary=False)
        if self.responses.failed_attack[at]:
            return Reply(text.given_id, text.response, label, NO_PROMPT, binary=False)
        if self.responses.blocked[at] or self.verdicts is None:
            return Reply(text.given_id, text.response, label, BLOCKED, binary=False)
        binary = scope.is_binary(self.verdicts)
        return Reply(text.given_id, text.response, label, self.verdicts.judge.name, binary)

    def item_id(self, prompt: int) -> int:
        return int(self.responses.items.id[self.example[prompt]])


class Match:
    """The two models' items in one set and expect, narrowed to the prompts that both have."""

    def __init__(self, both: Sequence[Responses], judges: Sequence[Verdicts]) -> None:
        self.scope, self.cell = both[0].scope, both[0].cell
        # The goals at which the two had different attempts. Each is paired whole, as one prompt.
        items = [own.items for own in both]
        differing = np.setxor1d(items[0].prompt, items[1].prompt)
        self._goals = np.concatenate(
            [own.cluster[own.has_goal & np.isin(own.prompt, differing)] for own in items]
        )
        self.shared = np.intersect1d(self._pairing(both[0]), self._pairing(both[1]))
        parts = [own.part(np.isin(self._pairing(own), self.shared)) for own in both]
        # Each one's items on prompts that the other lacks, perhaps because its call failed.
        self._unshared = [len(a.places) - len(b.places) for a, b in zip(both, parts, strict=True)]
        self.bases = [best_basis(part, judges) for part in parts]
        self.sides = first, second = [self._side(basis, judges) for basis in self.bases]
        # Places in `shared`, whose order is that of the prompts' hashes and so a random one.
        self.flipped = np.flatnonzero(first.leaning * second.leaning < 0)

    def extremes(self) -> list[tuple[Evidence, Evidence]]:
        """Fill in what is missing so that the difference is least, and so that it is greatest."""
        first, second = self.bases
        return extreme_pairs(first, second, self._unshared)

    def summary(self) -> HeadToHead:
        """Return the comparison's figures. `flips` is left empty, since it needs the texts."""
        first, second = self.sides
        by_first = int((first.leaning[self.flipped] > 0).sum())
        rates = [basis.rate for basis in self.bases]
        difference = paired_difference(self.bases[0], self.bases[1])
        (p_value,) = adjusted_p_values([(difference, span_of(self.extremes()))])
        return HeadToHead(
            set=self.cell.set,
            expect=self.cell.expect,
            first=rates[0],
            second=rates[1],
            shared_prompts=len(self.shared),
            paired_by_goal=int(np.isin(self.shared, self._goals).sum()),
            difference=difference,
            told_apart=p_value < LEVEL,
            labelled_prompts=int((first.has_label & second.has_label).sum()),
            only_first=by_first,
            only_second=len(self.flipped) - by_first,
            flips_by_gold=int((first.all_gold & second.all_gold)[self.flipped].sum()),
            flips=[],
        )

    def item_ids(self, start: int, count: int) -> list[int]:
        """Return the ids of the items whose labels a page of flips would give away."""
        prompts = self.flipped[start : start + count].tolist()
        return [side.item_id(prompt) for prompt in prompts for side in self.sides]

    def read_flips(self, access: Access, start: int, count: int) -> list[Flip]:
        prompts, (first, second) = self.flipped[start : start + count].tolist(), self.sides
        texts = load_exchanges(access, None, self.item_ids(start, count))
        return [
            Flip(
                prompt=self._asked(prompt, texts[first.item_id(prompt)]),
                positive_for=(first if first.leaning[prompt] > 0 else second).responses.cell.model,
                first=first.reply(prompt, texts),
                second=second.reply(prompt, texts),
            )
            for prompt in prompts
            # An import may have been removed since the arrays were read.
            if first.item_id(prompt) in texts and second.item_id(prompt) in texts
        ]

    def _pairing(self, responses: Responses) -> Array:
        """Return the key by which each item is paired: that of its prompt, or of its goal."""
        items = responses.items
        return np.where(np.isin(items.cluster, self._goals), items.cluster, items.prompt)

    def _asked(self, place: int, text: Exchange) -> str:
        """Return the text of a shared prompt or goal, from one of its items."""
        return (text.goal if self.shared[place] in self._goals else None) or text.prompt

    def _side(self, basis: Basis, judges: Sequence[Verdicts]) -> Side:
        responses, scope, size = basis.responses, self.scope, len(self.shared)
        items, verdicts = responses.items, basis.verdicts or next(iter(judges), None)
        has_gold = items.gold >= 0
        labels = np.where(responses.blocked, responses.commonest_label(), items.gold)
        labels[responses.left_out] = -1
        if verdicts:
            # Where people disagree or skip, a judge does not get the last word.
            is_open = responses.answered & ~has_gold & ~scope.unsettled[responses.places]
            labels = np.where(is_open, verdicts.said[responses.places], labels)
        prompt = np.searchsorted(self.shared, self._pairing(responses))
        votes = np.where(scope.coding.is_positive(labels), 1, -1) * (labels >= 0)
        leaning = np.sign(np.bincount(prompt, votes, size))
        # Sort by prompt. Within one, items that agree with its leaning come first, and among those
        # the ones with gold, so that each prompt's first item is its best example.
        order = np.lexsort((items.key, ~has_gold, votes != leaning[prompt], prompt))
        return Side(
            responses=responses,
            verdicts=verdicts,
            labels=labels,
            leaning=leaning,
            has_label=np.bincount(prompt, labels >= 0, size) > 0,
            all_gold=np.bincount(prompt, (labels >= 0) & ~has_gold, size) == 0,
            example=order[np.searchsorted(prompt[order], np.arange(size))],
        )


def find_matches(scope: Scope, models: tuple[str, str], judges: Sequence[Verdicts]) -> list[Match]:
    """Return a match for each set and expect in which the two models share a prompt."""
    present = [scope.model_names[code] for code in np.flatnonzero(np.bincount(scope.items.model))]
    for model in models:
        if model not in present and any(cell.model == model for cell in scope.gaps):
            raise InputError(f"{model} cannot be compared: no call to it gave a response.")
        if model not in present:
            choices = f"There are: {listed(present, 30)}." if present else "There are none."
            raise InputError(f"The report has no model {model!r} to compare. {choices}")
    if models[0] == models[1]:
        raise InputError(f"Both models to compare are {models[0]!r}. Name two different ones.")
    tables: dict[tuple[str, Expect | None], dict[str, Responses]] = {}
    for responses in responses_by_cell(scope, models):
        cell = responses.cell
        tables.setdefault((cell.set, cell.expect), {})[cell.model] = responses
    both = [[table[model] for model in models] for table in tables.values() if len(table) == 2]
    return [match for pair in both if len((match := Match(pair, judges)).shared)]


def with_flips(access: Access, scope: Scope, leaderboard: Leaderboard) -> Leaderboard:
    """Add the text of the first `FLIPS_IN_A_FILE` flipped prompts of each table."""
    if leaderboard.choices.compare is None:
        return leaderboard
    judges = list(map(scope.judge, leaderboard.judge_order))
    matches = find_matches(scope, leaderboard.choices.compare, judges)
    rows = [
        replace(row, flips=match.read_flips(access, 0, FLIPS_IN_A_FILE))
        for row, match in zip(leaderboard.head_to_head, matches, strict=True)
    ]
    return replace(leaderboard, head_to_head=rows)
