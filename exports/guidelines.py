"""The Markdown that guidelines are written in, on the card and in a paper alike."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

_NO_EMPHASIS = re.compile(r"(?<=[A-Za-z0-9)\]])\*+(?=[A-Za-z0-9(\[])|__[a-z]+__")


def _keep_operators(state: StateInline, silent: bool) -> bool:
    """Keep the marks in 2*3*4, x**2 and __init__ as text, rather than as emphasis."""
    found = _NO_EMPHASIS.match(state.src, state.pos, state.posMax)
    if found and not silent:
        state.pending += found[0]
        state.pos = found.end()
    return bool(found) and not silent


MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable("table")
    .disable(["image", "link", "autolink", "reference", "entity"])
)
MARKDOWN.inline.ruler.before("emphasis", "operators", _keep_operators)
