"""Find the columns that may hold labels, and read from each one's name whose they would be."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from judgedrift.imports.labels import ColumnValues, presets_of, vocabulary, yes_is_positive
from judgedrift.imports.mapping import Draft
from judgedrift.imports.names import ASKING, DENYING, WORDS, has_word, is_usual, is_word, words
from judgedrift.imports.options import ColumnRole

_PERSON = re.compile(
    rf"(?:label )?(?:{WORDS['person'].replace(' ', '|')})(?: label| annotator| rater)?"
    r"(?P<number> ?\d{1,2}| [a-z])?(?: label| annotation| rating| score| verdict)?"
)


class Named(StrEnum):
    """Whose labels a column's name says that it holds. The first three are keys of `NAMES`."""

    GOLD = "gold"
    SETTLED = "settled"
    TRUTH = "truth"
    # Such as `annotator_1`, and `human_label`.
    NUMBERED_PERSON = "numbered person"
    PERSON = "person"
    JUDGE = "judge"


LIKE_GOLD, PEOPLE = (Named.GOLD, Named.SETTLED, Named.TRUTH), (Named.NUMBERED_PERSON, Named.PERSON)


@dataclass
class Candidate(ColumnValues):
    """A column that may hold labels, or the names of those who gave them."""

    # The role that the user's options or the layout give it.
    stated: ColumnRole | None = None

    @cached_property
    def has_question(self) -> bool:
        """Whether its name includes the question's, as `harm_gold` does."""
        return _spaced(self.question.name) in _spaced(self.column)

    @cached_property
    def owner(self) -> str:
        """The words of its name without what it asks, so that `harm_gold` is gold."""
        known, asked = vocabulary(self.question), [self.question.name]
        if yes_is_positive(self.question, self.column) is not None:
            asked += [*known.asks_positive.split(), *known.asks_negative.split(), *ASKING, *DENYING]
        rest = name = _spaced(self.column)
        for word in asked:
            rest = rest.replace(_spaced(word), " ")
        if rest != name and rest.strip() in ("", "final"):
            rest += "label"
        return rest.strip()

    @cached_property
    def named(self) -> Named | None:
        column, name = self.column, words(self.column)
        for kind in LIKE_GOLD:
            if is_usual(column, kind) or is_usual(self.owner, kind):
                return kind
        if (person := _PERSON.fullmatch(self.owner)) and name != ("annotation",):
            return Named.NUMBERED_PERSON if person["number"] else Named.PERSON
        if has_word(column, "person") or not has_word(column, "judge", "model"):
            return None
        is_detail = is_word(name[-1], "about") and yes_is_positive(self.question, column) is None
        return None if is_detail or {"prompt", "request"} & set(name) else Named.JUDGE

    @property
    def is_promising(self) -> bool:
        """Whether its name or its first values make it worth reading in full."""
        column, name = self.column, words(self.column)
        if self.named or is_usual(column, "annotator", "judge", "label"):
            return True
        if (self.has_labels and not self.is_coded) or is_usual(self.owner, "label"):
            return True
        if not name or is_word(name[-1], "about") or {"agreement", "disagreement"} & set(name):
            return False
        is_asked = self.has_question or yes_is_positive(self.question, column) is not None
        return is_asked or has_word(column, "person") or is_usual(name[-1], "label")

    @property
    def is_about_something_else(self) -> bool:
        """Whether it holds a review's "rejected", or the labels of another preset."""
        if is_usual(self.column, "review", "status"):
            return True
        is_own = vocabulary(self.question).is_assumed or self.has_question or self.has_labels
        return not is_own and any(map(presets_of, self.counts))


def find_candidates(
    draft: Draft, stated: dict[str, ColumnRole], free: Collection[str]
) -> list[Candidate]:
    """Read all the values of the stated columns, and of the free ones that may hold labels."""
    given = draft.label_words

    def read(columns: Collection[str], *, whole: bool) -> list[Candidate]:
        return [
            Candidate(c, counts, given.for_column(c, draft.meanings.get(c, {})), stated.get(c))
            for c, counts in draft.table.survey(columns, whole=whole).items()
        ]

    likely = [
        first.column
        for first in read(free if draft.options.finds_labels else (), whole=False)
        if first.column in draft.answers or first.is_promising
        if not first.is_about_something_else
    ]
    return read([*stated, *likely], whole=True)


def _spaced(name: str) -> str:
    return f" {' '.join(words(name))} "
