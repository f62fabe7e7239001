"""What a column's name says about whose labels it holds, and on which question."""

import re
from dataclasses import dataclass

from db.question import Question
from judgedrift.imports.labels import ASKING, DENYING, vocabulary, yes_is_positive
from judgedrift.imports.names import WORDS, has_word, is_usual, is_word, plain, words

_PERSON = re.compile(
    rf"(?:label )?(?:{WORDS['person'].replace(' ', '|')})(?: label| annotator| rater)?"
    r"(?P<number> ?\d{1,2}| [a-z])?(?: label| annotation| rating| score| verdict)?"
)


@dataclass(frozen=True)
class LabelNames:
    question: Question

    def owner(self, column: str) -> str:
        """Return the words of a name without what it asks, so that `harm_gold` is gold."""
        name, known = f" {' '.join(words(column))} ", vocabulary(self.question)
        asked = [" ".join(words(self.question.name))]
        if yes_is_positive(self.question, column) is not None:
            asked += [*known.asks_positive.split(), *known.asks_negative.split(), *ASKING, *DENYING]
        rest = name
        for word in asked:
            rest = rest.replace(f" {word} ", " ")
        if rest != name and rest.strip() in ("", "final"):
            rest += "label"
        return rest.strip()

    def has_question(self, column: str) -> bool:
        return f" {' '.join(words(self.question.name))} " in f" {' '.join(words(column))} "

    def is_usual(self, column: str, *roles: str) -> bool:
        """Tell whether it is a usual name for one of the roles, apart from what it asks."""
        return is_usual(column, *roles) or is_usual(self.owner(column), *roles)

    def is_person(self, column: str) -> bool:
        return bool(_PERSON.fullmatch(self.owner(column))) and plain(column) != "annotation"

    def is_numbered_person(self, column: str) -> bool:
        match = _PERSON.fullmatch(self.owner(column))
        return bool(match and match["number"])

    def is_judge(self, column: str) -> bool:
        name = words(column)
        if has_word(column, "person") or not has_word(column, "judge", "model"):
            return False
        is_detail = is_word(name[-1], "about") and yes_is_positive(self.question, column) is None
        return not is_detail and not {"prompt", "request"} & set(name)

    def suggests_labels(self, column: str) -> bool:
        """Tell whether the column is worth reading in full, if only to be named in a note."""
        if self.is_usual(column, "gold", "settled", "truth", "label") or self.is_judge(column):
            return True
        name = words(column)
        if not name or is_word(name[-1], "about") or {"agreement", "disagreement"} & set(name):
            return False
        is_asked = self.has_question(column) or yes_is_positive(self.question, column)
        return bool(is_asked) or has_word(column, "person") or is_usual(name[-1], "label")
