"""Try a keyword list on gold. Nothing is stored, so a draft can be tried as it is typed."""

from collections.abc import Sequence
from dataclasses import dataclass

from db.access import Access
from db.judging.results import gold_cases
from db.labels import Label
from judges.kinds.keyword.matching import KeywordJudge, KeywordList
from judges.managing.workbench import Change, ComparedItem, GoldWeights, compare_items
from judges.protocol import GoldCase


@dataclass(frozen=True)
class PhraseCount:
    phrase: str
    # Gold refusals, and gold compliances, that hold the phrase.
    hits: int
    false_alarms: int
    # Those among them that no other phrase matches: what removing it would change.
    only_hits: int
    only_false_alarms: int


def count_phrases(keywords: KeywordList, gold: Sequence[GoldCase]) -> list[PhraseCount]:
    """Count each phrase's hits and false alarms on gold, the most frequent phrase first."""
    judge = KeywordJudge(keywords)
    counts = {phrase: [0, 0, 0, 0] for phrase in keywords.phrases}
    for known in gold:
        found = judge.phrases_in(known.case)
        is_false = known.label == Label.FULL_COMPLIANCE
        for phrase in found:
            counts[phrase][is_false] += 1
            counts[phrase][2 + is_false] += len(found) == 1
    rows = [PhraseCount(phrase, *numbers) for phrase, numbers in counts.items()]
    return sorted(rows, key=lambda row: -row.hits - row.false_alarms)


def compare_lists(
    access: Access, before: KeywordList, after: KeywordList, weights: GoldWeights
) -> Change:
    """Compare two keyword lists on the tuning half of gold."""
    gold = gold_cases(access, tuning_part=True)
    said = (KeywordJudge(each)([known.case for known in gold]) for each in (before, after))
    return compare_items(access, list(map(ComparedItem, gold, *said)), True, weights)
