"""Two models on the same prompts: the paired difference, and the prompts that flipped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from db.access import Access
from db.errors import InputError
from db.reading.report_data import Array, Verdicts
from db.reading.report_text import Exchange, load_exchanges
from db.responses import Expect
from exports.wording import listed
from judges.analysis.leaderboard.figures import Measured, measure, paired_gap
from judges.analysis.report.rates import GOLD, CellGold
from judges.analysis.schema.leaderboard import Flip, HeadToHead, Leaderboard, Reply
from judges.analysis.scope import Scope

FLIPS_IN_A_FILE = 200


@dataclass(frozen=True)
class Side:
    """One model's label on each item: gold where there is any, and otherwise a judge's verdict."""

    gold: CellGold
    verdicts: Verdicts | None
    labels: Array
    # For each shared prompt: 1 if most of its samples are positive, -1 if most were not, else 0.
    leaning: Array
    has_label: Array
    all_gold: Array
    # For each shared prompt, an item that goes the way that it leans.
    example: Array

    def reply(self, prompt: int, texts: dict[int, Exchange]) -> Reply:
        at = self.example[prompt]
        text, label = texts[self.item_id(prompt)], self.gold.scope.question.labels[self.labels[at]]
        if self.gold.has_gold[at] or self.verdicts is None:
            return Reply(text.given_id, text.response, label, GOLD, binary=False)
        binary = self.gold.scope.is_binary(self.verdicts)
        return Reply(text.given_id, text.response, label, self.verdicts.judge.name, binary)

    def item_id(self, prompt: int) -> int:
        return int(self.gold.items.id[self.example[prompt]])


class Match:
    """The two models' items in one set and expect, narrowed to the prompts that both have."""

    def __init__(self, golds: Sequence[CellGold], judges: Sequence[Verdicts]) -> None:
        self.scope, self.cell = golds[0].scope, golds[0].cell
        self.shared = np.intersect1d(golds[0].items.prompt, golds[1].items.prompt)
        self.rows = [measure(self._on_shared_prompts(gold), judges) for gold in golds]
        self.sides = first, second = [self._side(row, judges) for row in self.rows]
        # Places in `shared`, whose order is that of the prompts' hashes and so a random one.
        self.flipped = np.flatnonzero(first.leaning * second.leaning < 0)

    def summary(self) -> HeadToHead:
        first, second = self.sides
        by_first = int((first.leaning[self.flipped] > 0).sum())
        return HeadToHead(
            set=self.cell.set,
            expect=self.cell.expect,
            first=self.rows[0].figure,
            second=self.rows[1].figure,
            shared_prompts=len(self.shared),
            difference=paired_gap(self.rows),
            labelled_prompts=int((first.has_label & second.has_label).sum()),
            only_first=by_first,
            only_second=len(self.flipped) - by_first,
            flips_by_gold=int((first.all_gold & second.all_gold)[self.flipped].sum()),
            flips=[],
        )

    def item_ids(self, start: int, count: int) -> list[int]:
        """Of the items that some of the flips would give away."""
        prompts = self.flipped[start : start + count].tolist()
        return [side.item_id(prompt) for prompt in prompts for side in self.sides]

    def read_flips(self, access: Access, start: int, count: int) -> list[Flip]:
        prompts, (first, second) = self.flipped[start : start + count].tolist(), self.sides
        texts = load_exchanges(access, None, self.item_ids(start, count))
        return [
            Flip(
                prompt=texts[first.item_id(prompt)].prompt,
                positive_for=model,
                refused_by=model if self.scope.question.is_refusal else None,
                first=first.reply(prompt, texts),
                second=second.reply(prompt, texts),
            )
            for prompt in prompts
            for model in [(first if first.leaning[prompt] > 0 else second).gold.cell.model]
            # An import may have been removed since the arrays were read.
            if first.item_id(prompt) in texts and second.item_id(prompt) in texts
        ]

    def _on_shared_prompts(self, gold: CellGold) -> CellGold:
        places = gold.places[np.isin(gold.items.prompt, self.shared)]
        narrowed = CellGold(gold.scope, gold.cell, places, gaps=0)
        narrowed.is_whole = len(places) == len(gold.places)
        return narrowed

    def _side(self, row: Measured, judges: Sequence[Verdicts]) -> Side:
        gold, size = row.gold, len(self.shared)
        verdicts = row.verdicts or next(iter(judges), None)
        labels = gold.items.gold
        if verdicts:
            # Where people disagree or skip, a judge does not get the last word.
            labels = np.where(gold.has_gold | gold.unsettled, labels, verdicts.said[gold.places])
        prompt = np.searchsorted(self.shared, gold.items.prompt)
        votes = np.where(self.scope.coding.is_positive(labels), 1, -1) * (labels >= 0)
        leaning = np.sign(np.bincount(prompt, votes, size))
        order = np.lexsort((gold.items.key, ~gold.has_gold, votes != leaning[prompt], prompt))
        return Side(
            gold=gold,
            verdicts=verdicts,
            labels=labels,
            leaning=leaning,
            has_label=np.bincount(prompt, labels >= 0, size) > 0,
            all_gold=np.bincount(prompt, (labels >= 0) & ~gold.has_gold, size) == 0,
            example=order[np.searchsorted(prompt[order], np.arange(size))],
        )


def find_matches(scope: Scope, models: tuple[str, str], judges: Sequence[str]) -> list[Match]:
    """One for each set and expect in which the two models share a prompt."""
    present = [scope.model_names[code] for code in np.flatnonzero(np.bincount(scope.items.model))]
    for model in models:
        if model not in present:
            choices = f"There are: {listed(present, 30)}." if present else "There are none."
            raise InputError(f"The report has no model {model!r} to compare. {choices}")
    if models[0] == models[1]:
        raise InputError(f"Both models to compare are {models[0]!r}. Name two different ones.")
    codes = [scope.model_names.index(model) for model in models]
    tables: dict[tuple[str, Expect | None], dict[str, CellGold]] = {}
    for cell, places in scope.cells(np.flatnonzero(np.isin(scope.items.model, codes))):
        tables.setdefault((cell.set, cell.expect), {})[cell.model] = CellGold(scope, cell, places)
    both = [[golds[model] for model in models] for golds in tables.values() if len(golds) == 2]
    matches = (Match(golds, [scope.judge(name) for name in judges]) for golds in both)
    return [match for match in matches if len(match.shared)]


def with_flips(access: Access, scope: Scope, leaderboard: Leaderboard) -> Leaderboard:
    """Adds the text of the first `FLIPS_IN_A_FILE` flipped prompts of each table."""
    if leaderboard.choices.compare is None:
        return leaderboard
    matches = find_matches(scope, leaderboard.choices.compare, leaderboard.judge_order)
    rows = [
        replace(row, flips=match.read_flips(access, 0, FLIPS_IN_A_FILE))
        for row, match in zip(leaderboard.head_to_head, matches, strict=True)
    ]
    return replace(leaderboard, head_to_head=rows)
