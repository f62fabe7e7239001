"""Check the facts in a text without fixing its wording."""

import re


def says(text, *facts):
    """Whether one sentence of a text, or of a list of paragraphs, holds all the facts.

    A fact matches whole words and numbers only, so "4" is not found in "40" or "0.4".
    """
    paragraphs = [text] if isinstance(text, str) else text
    patterns = [rf"(?<![\w.]){re.escape(fact)}(?!\w|\.\d)" for fact in facts]
    return any(
        all(re.search(pattern, sentence) for pattern in patterns)
        for paragraph in paragraphs
        for sentence in re.split(r"(?<!et al\.)(?<=\.) ", " ".join(paragraph.split()))
    )
