"""Read the prompts that two models treated differently, with both responses side by side."""

from collections.abc import Sequence
from math import ceil

import streamlit as st

from db.access import Access
from db.judging.cases import Case
from db.tables import Shown
from exports.document.sections.leaderboard.head_to_head import label_text
from exports.formatting import counted, prompts_title
from exports.terms import Terms
from judgedrift.web.widgets import item_view, literal
from judgedrift.web.widgets.disclosure import may_show
from judges.analysis.leaderboard.head_to_head import Match

SHOWN = (Shown.GOLD, Shown.VERDICTS)
PAGE_SIZE = 25


def show_flips(access: Access, matches: Sequence[Match]) -> None:
    by_title = {prompts_title(m.cell.set, m.cell.expect): m for m in matches if len(m.flipped)}
    if not by_title:
        return
    literal.heading("Prompts that flipped")
    with st.container(horizontal=True, vertical_alignment="center"):
        title = st.selectbox("Prompts", list(by_title), width=320, label_visibility="collapsed")
        match = by_title[title]
        models = [basis.rate.model for basis in match.bases]
        key, pages, page = hash((title, *models)), ceil(len(match.flipped) / PAGE_SIZE), 1
        if pages > 1:
            page = st.number_input(
                "Page", 1, pages, key=f"flips-page-{key}", width=150, label_visibility="collapsed"
            )
        total = counted(len(match.flipped), "prompt")
        st.caption(f"Page {page:,} of {pages:,} · {total} · click a row to open it")

    start = (page - 1) * PAGE_SIZE
    flips, ids = match.read_flips(access, start, PAGE_SIZE), match.item_ids(start, PAGE_SIZE)
    if not flips or not may_show(access, SHOWN, ids, key="flips"):
        return
    terms = Terms(match.scope.question)
    picked = st.dataframe(
        {
            "Prompt": [f.prompt for f in flips],
            f"{terms.side(True)} for": [f.positive_for for f in flips],
        },
        hide_index=True,
        on_select="rerun",
        selection_mode="single-cell",
        key=f"flips-{hash(tuple(ids))}",
        height=min(len(flips), 6) * 35 + 38,
    )
    cells = picked.selection.cells
    flip = flips[cells[0][0] if cells else 0]
    for column, model, reply in zip(st.columns(2), models, (flip.first, flip.second), strict=True):
        with column:
            literal.text(f"{model}: {label_text(terms, reply).lower()}, by {reply.source}")
            item_view.exchange(Case(flip.prompt, reply.response))
