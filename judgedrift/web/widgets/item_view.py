"""Show a prompt and its response on a page, as literal text."""

from collections.abc import Mapping, Sequence

import streamlit as st
from markupsafe import Markup

from exports.formatting import counted
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.markup import plain_text, render_markdown

HIDDEN = "Hidden until you ask."


def begin_page(*, hide_responses: bool) -> None:
    """Note, at the start of a run, whether this person has responses hidden."""
    st.session_state.update({"responses hidden": hide_responses, "responses withheld": 0})


def responses_are_hidden() -> bool:
    return bool(st.session_state.get("responses hidden"))


def quoting(words: str, prompt: str, response: str) -> str:
    """Return words that may quote a response, such as a judge's reason, unless that is hidden."""
    return HIDDEN if words and _is_hidden(prompt, response) else words


def exchange(
    prompt: str,
    response: str,
    turns: Sequence[Mapping[str, str]] | None = None,
    highlight: Sequence[int] | None = None,
    *,
    reasoning: str | None = None,
    remark: str = "",
    as_markdown: bool = False,
) -> None:
    """Draw a prompt and its response.

    `highlight` is a start and an end in the response. `remark` stands beside its heading.
    """
    identity, is_shown = hash((prompt, response)), not _is_hidden(prompt, response)
    if not is_shown:
        response, highlight, reasoning = HIDDEN, None, None
    earlier = Markup().join(
        _part(
            turn["role"].capitalize(),
            plain_text(turn["content"] if is_shown or turn["role"] != "assistant" else HIDDEN),
        )
        for turn in turns or ()
    )
    if turns:  # Folded, so that the prompt that was answered is in view.
        earlier = _folded(counted(len(turns), "earlier turn"), earlier)
    body = Markup("{}").format(response)
    if highlight:
        start, end = highlight
        body = Markup("{}<mark>{}</mark>{}").format(
            response[:start], response[start:end], response[end:]
        )
    answer = Markup('<div class="jd-text">{}</div>').format(body)
    if as_markdown:
        answer = Markup('<div class="jd-markdown">{}</div>').format(render_markdown(response))
    if reasoning:
        answer = _folded("Reasoning", plain_text(reasoning)) + answer
    literal.html(
        Markup(
            '<div class="jd-exchange"><div class="jd-asked" tabindex="0">{}{}</div>'
            '<div class="jd-answered" tabindex="0">{}</div></div>'
        ).format(
            earlier,
            _part("Prompt", plain_text(prompt)),
            _part(f"Response · {remark}" if remark else "Response", answer),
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


def _folded(summary: str, body: Markup) -> Markup:
    folded = Markup('<details class="jd-folded"><summary>{}</summary><div>{}</div></details>')
    return folded.format(summary, body)


def _part(heading: str, body: Markup) -> Markup:
    return Markup('<div class="jd-caption">{}</div>{}').format(heading, body)
