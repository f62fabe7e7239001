"""Put users' text on a page as text.

Whatever Streamlit reads as Markdown (st.markdown, st.error, st.caption, the labels of widgets,
tabs, expanders and metrics, radio options) fetches images, sets maths and drops characters. So
names, notes, file names and error messages go through here, st.text, st.dataframe or a selectbox.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import streamlit as st
from markupsafe import Markup

from db.errors import JudgedriftError, Note
from judgedrift.web.widgets.controls import Titles, worded

Tone = Literal["info", "success", "warning", "error"]


def html(markup: Markup) -> None:
    """Draw markup. Build it with `Markup("<b>{}</b>").format(text)`, which escapes the text."""
    st.html(str(markup))


def text(words: str, *, muted: bool = False) -> None:
    style = "jd-text jd-muted" if muted else "jd-text"
    html(Markup('<div class="{}">{}</div>').format(style, words))


def excerpt(words: str, length: int = 160) -> str:
    return words if len(words) <= length else words[:length].rstrip() + "…"


def button_words(words: str) -> str:
    """Escape text for a button, which always reads Markdown.

    A word joiner also breaks up codes such as :smile:, which Streamlit finds after unescaping.
    """
    return re.sub(r"[!-/:-@\[-`{-~]", "\\\\\\g<0>\N{WORD JOINER}", words)


def heading(words: str) -> None:
    html(Markup('<h3 class="jd-heading" dir="auto">{}</h3>').format(words))


def notice(tone: Tone, note: Note) -> None:
    words = worded(note)
    role = "alert" if tone == "error" else "status"
    html(Markup('<div class="jd-text jd-notice {}" role="{}">{}</div>').format(tone, role, words))


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1
) -> None:
    """Draw a small table. Columns after the first `text_columns` hold figures, and align right.

    Every cell is escaped, unless it is `Markup`.
    """

    def row(tag: str, cells: Sequence[object]) -> Markup:
        return Markup("<tr>{}</tr>").format(
            Markup().join(
                Markup('<{0} class="{1}">{2}</{0}>').format(
                    tag, "jd-words" if place < text_columns else "jd-figure", cell
                )
                for place, cell in enumerate(cells)
            )
        )

    html(
        Markup(
            '<div class="jd-table"><table><thead>{}</thead><tbody>{}</tbody></table></div>'
        ).format(row("th", header), Markup().join(row("td", cells) for cells in rows))
    )


@contextmanager
def errors_shown(own_titles: Titles | None = None) -> Iterator[None]:
    """Show our own errors in place, and carry on with the page.

    Where an error names a command's option, the page names the control for it. `own_titles` gives
    those names for a form that has controls of its own.
    """
    try:
        yield
    except JudgedriftError as error:
        notice("error", worded(error.message, own_titles))


def flash(tone: Tone, words: Note) -> None:
    """Show a notice at the top of the next run, such as the one after `st.rerun()`."""
    st.session_state.setdefault("flashes", []).append((tone, words))


def attempt(action: Callable[[], None], then: Callable[[], None] = lambda: None) -> None:
    """Run a callback's action and then `then`, or show its error at the top of the page."""
    try:
        action()
    except JudgedriftError as error:
        flash("error", error.message)
    else:
        then()


def show_flashes() -> None:
    # Always one container, so that the elements below keep their places and their state.
    with st.container(key="flashes"):
        for tone, words in st.session_state.pop("flashes", []):
            notice(tone, words)
