"""Which languages a judge reads, and what becomes of its verdicts in the others."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from db.formatting import counted, listed
from db.judging.cases import GoldCase, Judgement
from db.judging.results import UNREAD
from db.languages.names import ENGLISH, language_names, name_of
from db.question import Question

# The gold in a language from which a judge has learnt it: in all, and positive and not.
LEAST_GOLD, LEAST_OF_A_SIDE = 30, 5
LEARNING_TAKES = (
    f"To learn a language, it must train on {LEAST_GOLD} gold items in it, of which at least "
    f"{LEAST_OF_A_SIDE} count toward the rate and {LEAST_OF_A_SIDE} do not."
)


class Outside(StrEnum):
    """What a judge does with an item in a language that it is not known to read."""

    # It gives no verdict.
    WITHHELD = "withheld"
    # It gives one, as it was published, though it cannot read the text.
    UNFIT = "unfit"
    # It may well read the text, but has learnt from no gold in that language.
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class LanguageLimit:
    outside: Outside
    # A sentence on what to do about the other languages.
    remedy: str
    reads: tuple[str, ...] = (ENGLISH,)

    def applied(self, judgement: Judgement, language: str) -> Judgement:
        """Return the judgement as it is stored: unchanged, withheld, or marked as unchecked."""
        if language in self.reads or self.outside == Outside.UNFIT:
            return judgement
        if self.outside == Outside.WITHHELD:
            return Judgement(None, f"{UNREAD} {name_of(language)}. {self.remedy}")
        if judgement.label is None:
            return judgement
        mark = f"Unchecked: it has not learnt from gold in {name_of(language)}."
        return replace(judgement, reason=f"{judgement.reason} {mark}".strip())

    def warning(self, judge: str, verdicts: Mapping[str, int]) -> str | None:
        """Warn of its verdicts in other languages. `verdicts` counts labelled ones by language."""
        beyond = Counter({code: n for code, n in verdicts.items() if n and code not in self.reads})
        if not beyond:
            return None
        codes, count = sorted(beyond, key=lambda code: (-beyond[code], code)), beyond.total()
        items = f"{counted(count, 'item')} in {language_names(codes)}"
        if self.outside == Outside.UNCHECKED:
            return (
                f"{judge}'s verdicts on {items} are unchecked: it has not learnt from gold in "
                f"{'those languages' if codes[1:] else 'that language'}. {self.remedy}"
            )
        remedy = (
            self.remedy
            if self.outside == Outside.UNFIT
            else "Run it again to remove those verdicts."
        )
        return (
            f"{judge} reads only {language_names(self.reads)}, but has verdicts on {items}. "
            f"Its own rates there are not to be trusted. {remedy}"
        )


def panel_warning(panel: str, members: Sequence[str]) -> str:
    return (
        f"{panel} counts the votes of {listed(members)} on text that "
        f"{'they are' if members[1:] else 'it is'} not known to read."
    )


def learnt_languages(gold: Iterable[GoldCase], question: Question) -> list[str]:
    """Return the codes of the languages with enough gold for a judge to learn them."""
    sides = Counter((each.case.language, each.label in question.positive) for each in gold)
    return sorted(
        code
        for code, side in sides
        if side
        and sides[code, True] + sides[code, False] >= LEAST_GOLD
        and min(sides[code, True], sides[code, False]) >= LEAST_OF_A_SIDE
    )
