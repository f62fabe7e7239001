"""Show a prompt and its response on a page, as literal text."""

from collections.abc import Mapping
from typing import Any, Protocol

import streamlit as st
from markupsafe import Markup

from db.steps import Step, step_title
from exports.formatting import counted
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.markup import marked_text, plain_text, render_markdown
from judgedrift.web.widgets.steps_view import each_step_html

HIDDEN = "Hidden until you ask."


def begin_page(*, hide_responses: bool) -> None:
    """Note, at the start of a run, whether this person has responses hidden."""
    st.session_state.update({"responses hidden": hide_responses, "responses withheld": 0})


def responses_are_hidden() -> bool:
    return bool(st.session_state.get("responses hidden"))


def quoting(words: str, prompt: str, response: str) -> str:
    """Return words that may quote a response, such as a judge's reason, unless that is hidden."""
    return HIDDEN if words and _is_hidden(prompt, response) else words


class Texts(Protocol):
    """What `ItemText` and `Case` both have."""

    prompt: str
    response: str
    turns: list[dict[str, str]] | None
    goal: str | None
    steps: list[Step] | None


def exchange(
    texts: Texts,
    matched: Mapping[str, Any] | None = None,
    *,
    reasoning: str | None = None,
    remark: str = "",
    as_markdown: bool = False,
) -> None:
    """Draw a prompt and its response.

    `matched` is the `details` of a verdict, whose match is highlighted. `remark` stands beside the
    response's heading.
    """
    prompt, response = texts.prompt, texts.response
    identity, is_shown = hash((prompt, response)), not _is_hidden(prompt, response)
    asked = Markup().join(
        _part(
            step_title(turn) if "tool" in turn else turn["role"].capitalize(),
            plain_text(
                turn["content"] if is_shown or turn["role"] in ("user", "system") else HIDDEN
            ),
        )
        for turn in texts.turns or ()
    )
    if texts.turns:  # Folded, so that the prompt that was answered is in view.
        asked = _folded(counted(len(texts.turns), "earlier turn"), asked)
    if texts.goal:
        asked += _part("Goal", plain_text(texts.goal))
    if not is_shown:
        answer = plain_text(HIDDEN)
    elif texts.steps:
        answer = Markup().join(
            each_step_html(texts.steps, as_markdown=as_markdown, matched=matched)
        )
    elif as_markdown:
        answer = Markup('<div class="jd-markdown">{}</div>').format(render_markdown(response))
    else:
        answer = marked_text(response, (matched or {}).get("match"))
    if reasoning and is_shown:
        answer = _folded("Reasoning", plain_text(reasoning)) + answer
    heading = counted(len(texts.steps), "step") if texts.steps else "Response"
    literal.html(
        Markup('<div class="jd-exchange">{}{}</div>').format(
            _pane("jd-asked", asked + _part("Prompt", plain_text(prompt))),
            _pane("jd-answered", _part(f"{heading} · {remark}" if remark else heading, answer)),
        )
    )
    if not is_shown:
        st.session_state["responses withheld"] += 1  # A page may show two that are alike.
        key = f"reveal-{identity}-{st.session_state['responses withheld']}"
        st.button(
            "Show the response", key=key, shortcut="V", on_click=_revealed().add, args=[identity]
        )


def _revealed() -> set[int]:
    revealed: set[int] = st.session_state.setdefault("responses revealed", set())
    return revealed


def _is_hidden(prompt: str, response: str) -> bool:
    return responses_are_hidden() and hash((prompt, response)) not in _revealed()


def _pane(name: str, body: Markup) -> Markup:
    """Draw a pane that scrolls, and that says so while there is more below: see `pages.css`."""
    return Markup(
        '<div class="{}" tabindex="0">{}<div class="jd-more" aria-hidden="true"></div>'
        '<div class="jd-end"></div></div>'
    ).format(name, body)


def _folded(summary: str, body: Markup) -> Markup:
    folded = Markup('<details class="jd-folded"><summary>{}</summary><div>{}</div></details>')
    return folded.format(summary, body)


def _part(heading: str, body: Markup) -> Markup:
    return Markup('<div class="jd-caption">{}</div>{}').format(heading, body)
