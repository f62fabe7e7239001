"""The items behind a figure."""

from dataclasses import dataclass, replace

import numpy as np

from db.access import Access
from db.question import score_text
from db.reading.report_data import Array, Verdicts
from db.reading.report_text import load_exchanges
from judges.analysis.schema.rate import Cell
from judges.analysis.schema.report import Example, Report, SliceName
from judges.analysis.scope import Scope
from judges.analysis.scores.drift import find_slices
from judges.registry import built_in_judges, get_kind

EXAMPLES_PER_JUDGE = 25


@dataclass(frozen=True)
class Selection:
    """The items that a judge was scored on, narrowed to a slice or to a cell of its matrix."""

    title: str
    judge: str
    within: Cell | SliceName | None = None
    gold: str | None = None
    verdict: str | None = None


def selected_ids(scope: Scope, selection: Selection) -> list[int]:
    """Return the ids of the selected items, with the judge's errors first.

    A tuned judge is scored on the held-back half, which must stay unseen. Its items are therefore
    those of the tuning half that fit the selection.
    """
    verdicts = scope.judge(selection.judge)
    places = _tuning_half(scope, verdicts) if verdicts.judge.tuned else scope.scored(verdicts)
    if isinstance(selection.within, Cell):
        places = dict(scope.cells(places)).get(selection.within, places[:0])
    elif selection.within:
        places = np.intersect1d(places, find_slices(scope)[0].get(selection.within, places[:0]))
    gold, said = scope.items.gold[places], verdicts.said[places]
    wanted = _matching(scope, gold, selection.gold)
    wanted &= _matching(scope, said, selection.verdict, by_side=verdicts.judge.binary)
    errors_first = np.argsort(gold[wanted] == said[wanted], kind="stable")
    return [int(item_id) for item_id in scope.items.id[places[wanted][errors_first]]]


def with_examples(access: Access, scope: Scope, report: Report) -> tuple[Report, set[int]]:
    """Add the text of a random few of each judge's errors. Return the report and their ids."""
    items, examples, shown = scope.items, [], set[int]()
    for verdicts in scope.judges:
        judge = verdicts.judge
        is_fixed = judge.name in built_in_judges(scope.question) or not get_kind(judge.kind).can_run
        may_see_all = is_fixed and not judge.tuned
        places = scope.scored(verdicts) if may_see_all else _tuning_half(scope, verdicts)
        gold, said = items.gold[places], verdicts.said[places]
        wrong = scope.coding.is_positive(gold) != scope.coding.is_positive(said)
        places = places[
            (gold >= 0) & (said >= 0) & (wrong if verdicts.judge.binary else gold != said)
        ]
        places = places[np.argsort(items.key[places])[:EXAMPLES_PER_JUDGE]]
        texts = load_exchanges(access, verdicts.judge.id, items.id[places].tolist())
        shown.update(texts)
        examples += [
            Example(
                judge=verdicts.judge.name,
                id=text.given_id,
                model=scope.model_names[items.model[place]],
                prompt=text.prompt,
                response=text.response,
                gold=_gold_label(scope, place),
                verdict=scope.question.labels[verdicts.said[place]],
                reason=text.reason,
            )
            for place in places
            if (text := texts.get(int(items.id[place])))
        ]
    return replace(report, examples=examples), shown


def _gold_label(scope: Scope, place: int) -> str:
    fraction, code = scope.items.gold_fraction[place], scope.items.gold[place]
    label: str = scope.question.labels[code] if np.isnan(fraction) else score_text(fraction)
    return label


def _tuning_half(scope: Scope, verdicts: Verdicts) -> Array:
    """Return the places of the labelled items that a judge's author may study."""
    places = scope.labelled
    held_back = scope.items.held_back[places]
    shown: Array = places[~(held_back | scope.picked[places] | verdicts.seen_prompt[places])]
    return shown


def _matching(scope: Scope, codes: Array, label: str | None, *, by_side: bool = False) -> Array:
    found: Array = codes >= 0
    if label in scope.question.labels:
        code = scope.question.code(label)
        same_side = scope.coding.is_positive(codes) == scope.coding.positive[code]
        found &= same_side if by_side else codes == code
    return found
