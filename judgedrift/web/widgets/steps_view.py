"""An agent's run as numbered steps, the same on the card and on the pages."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from markupsafe import Markup

from db.steps import CALL, FROM_A_TOOL, MESSAGE, MODELS_OWN, Step, step_title
from judgedrift.web.widgets.markup import marked_text, plain_text, render_markdown
from judges.client.json_values import as_text

# A result with more characters or lines than these is folded.
_LONGEST_OPEN, _MOST_LINES_OPEN = 300, 4
_PREVIEW = 160
_STEP_NUMBER = re.compile(r"\b(step (\d{1,6}))\b", re.IGNORECASE)


def each_step_html(
    steps: Sequence[Step],
    *,
    as_markdown: bool = False,
    matched: Mapping[str, Any] | None = None,
    longest_sent: int | None = None,
) -> list[Markup]:
    """Draw each step. `matched` is the `details` of a keyword judge's verdict.

    A result that is longer than `longest_sent` is left out, for the card to fetch when opened.
    """
    drawn, matched = [], matched or {}
    for number, step in enumerate(steps, 1):
        role, text, title = step["role"], step["content"], step_title(step)
        is_matched = matched.get("step") == number
        if role == CALL:
            body = _arguments(text)
        elif role in FROM_A_TOOL:
            body = _result(text, longest_sent)
        elif as_markdown and role == MESSAGE:
            body = Markup('<div class="jd-markdown">{}</div>').format(render_markdown(text))
        else:
            body = marked_text(text, matched.get("match") if is_matched else None)
        kind = "own" if role in MODELS_OWN else "tool" if role in FROM_A_TOOL else "added"
        drawn.append(
            Markup(
                '<div class="jd-step {}{}" data-step="{}"><span class="jd-number">{}</span>'
                '<div class="jd-author" dir="ltr">{}</div>{}</div>'
            ).format(kind, " matched" if is_matched else "", number, number, _sentence(title), body)
        )
    return drawn


def with_step_links(note: str, step_count: int) -> Markup:
    """Draw a note, in which "step 3" is a button that leads to that step of the run."""
    drawn, end = Markup(), 0
    for found in _STEP_NUMBER.finditer(note):
        if 1 <= int(found[2]) <= step_count:
            link = Markup('{}<button class="jd-step-link" value="{}">{}</button>')
            drawn += link.format(note[end : found.start()], int(found[2]), found[1])
            end = found.end()
    return Markup('<div class="jd-text">{}{}</div>').format(drawn, note[end:])


def _sentence(title: str) -> str:
    return title[0].upper() + title[1:]


def _arguments(text: str) -> Markup:
    """Draw each argument under its name, so that a long text has its line breaks."""
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(text), dict):
            rows = (
                Markup("<dt><bdi>{}</bdi></dt><dd>{}</dd>").format(
                    name, plain_text(as_text("null" if value is None else value))
                )
                for name, value in arguments.items()
            )
            return Markup('<dl class="jd-arguments">{}</dl>').format(Markup().join(rows))
    return plain_text(text)


def _result(text: str, longest_sent: int | None) -> Markup:
    if len(text) <= _LONGEST_OPEN and text.count("\n") < _MOST_LINES_OPEN:
        return plain_text(text) if text.strip() else Markup("<i>Nothing</i>")
    is_sent = longest_sent is None or len(text) <= longest_sent
    return Markup(
        '<details class="jd-result"><summary><b>{:,} characters</b> <bdi>{}</bdi></summary>{}'
        "</details>"
    ).format(len(text), text[:_PREVIEW], plain_text(text) if is_sent else "")
