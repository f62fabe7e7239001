"""The Items page: find an item, and see its gold, its labels and every verdict."""

import threading
import time
from contextlib import suppress
from functools import partial
from math import ceil
from typing import Any

import streamlit as st
from markupsafe import Markup

from db.access import OWNERS, READERS, Access
from db.errors import JudgedriftError
from db.items.browsing import ItemRow, count_items, list_facets, list_items, list_verdicts
from db.items.filters import ItemFilter
from db.items.search import MOST_FOUND, index_is_behind, index_more, search_items
from db.labelling.discussion import Thread, get_thread
from db.languages.names import name_of
from db.question import Question
from db.sampling.queue_draws import pick_item
from db.tables import DrawKind, JudgeVersion, Shown, State, Verdict
from exports.formatting import counted
from judgedrift.web.shell.revision import StudyRevision, revision_of
from judgedrift.web.widgets import item_view, literal, thread_view
from judgedrift.web.widgets.disclosure import may_show
from judgedrift.web.widgets.drafts import in_address
from judgedrift.web.widgets.markup import label_chip, label_words, plain_text

PAGE_SIZE = 50
_PAUSE_SECONDS = 0.01  # For the saves of people who are labelling.
_at_work = threading.Lock()


def show(access: Access) -> None:
    access.require(READERS)
    st.title("Items")
    revision = revision_of(access)
    chosen = _choose_filter(access, revision)
    total = _count(access, revision, chosen)
    if not total:
        st.markdown("No item matches.")
        return

    left, right = st.columns(2, gap="medium")
    with left:
        row = _choose_row(access, revision, chosen, total)
    if row:
        with right:
            _show_item(access, row, chosen.judge_id)


# A click on a row should not search or count again.
@st.cache_resource(max_entries=32, ttl="10m", show_spinner="Searching")
def _found(_access: Access, revision: StudyRevision, chosen: ItemFilter, text: str) -> list[int]:
    return search_items(_access, chosen, text)


@st.cache_resource(max_entries=32, ttl="10m", show_spinner=False)
def _count(_access: Access, revision: StudyRevision, chosen: ItemFilter) -> int:
    return count_items(_access, chosen)


@st.cache_resource(max_entries=32, ttl="10m", show_spinner=False)
def _page(_access: Access, revision: StudyRevision, chosen: ItemFilter, page: int) -> list[ItemRow]:
    return list_items(_access, chosen, offset=(page - 1) * PAGE_SIZE, limit=PAGE_SIZE)


def _choose_filter(access: Access, revision: StudyRevision) -> ItemFilter:
    if selection := st.session_state.get("item_selection"):
        chosen: ItemFilter = selection[0]
        with st.container(horizontal=True, vertical_alignment="center"):
            literal.notice("info", selection[1])
            st.button("Show all items", on_click=st.session_state.pop, args=("item_selection",))
        return chosen

    facets = list_facets(access)
    search, model, set_name, state, gold = st.columns([3, 2, 2, 2, 2])
    text = search.text_input(
        "Search", placeholder="Words in the text, or an id", **in_address("search")
    ).strip()
    chosen = ItemFilter(
        models=tuple(
            model.multiselect("Model", facets.models, placeholder="Any", **in_address("of-model"))
        ),
        sets=tuple(
            set_name.multiselect("Set", facets.sets, placeholder="Any", **in_address("of-set"))
        ),
        states=tuple(
            state.multiselect(
                "State",
                list(State),
                format_func=lambda s: s.text,
                placeholder="Any",
                **in_address("state"),
            )
        ),
        gold=tuple(
            gold.multiselect(
                "Gold",
                access.question.labels,
                format_func=partial(label_words, access.question),
                placeholder="Any",
                **in_address("gold"),
            )
        ),
    )
    if _index_in_background(access):
        st.caption("The texts are being indexed. Until that is done, a search takes longer.")
    if not text:
        return chosen
    found = _found(access, revision, chosen, text)
    if len(found) > MOST_FOUND:
        st.caption(f"These are the first {MOST_FOUND:,} items that match.")
    return ItemFilter(item_ids=tuple(found[:MOST_FOUND]))


def _choose_row(
    access: Access, revision: StudyRevision, chosen: ItemFilter, total: int
) -> ItemRow | None:
    table = st.container()
    pages = ceil(total / PAGE_SIZE)
    with st.container(horizontal=True, vertical_alignment="center"):
        page = 1
        if pages > 1:
            page = st.number_input(
                "Page",
                1,
                pages,
                key=f"page-{hash(chosen)}",
                width=150,
                label_visibility="collapsed",
            )
        st.caption(
            f"Page {page:,} of {pages:,} · {counted(total, 'item')} · click a row to open it"
        )
    rows = _page(access, revision, chosen, page)
    with_verdicts = chosen.judge_id is not None
    shown = [Shown.GOLD, Shown.VERDICTS] if with_verdicts else [Shown.GOLD]
    ids = [row.item.id for row in rows if with_verdicts or row.gold]
    with table:
        if not rows or not may_show(access, shown, ids, key="list"):
            return None
        words = partial(label_words, access.question)
        columns = {
            "Prompt": [row.prompt for row in rows],
            "Model": [row.model for row in rows],
            "Gold or state": [words(row.gold) if row.gold else row.state.text for row in rows],
        }
        if with_verdicts:
            columns["Verdict"] = [
                words(row.verdict) if row.verdict else "No verdict" for row in rows
            ]
        picked = st.dataframe(
            columns,
            hide_index=True,
            on_select="rerun",
            selection_mode="single-cell",
            key=f"rows-{hash(tuple(row.item.id for row in rows))}",
            height=min(len(rows), 12) * 35 + 38,
            column_config={
                "Prompt": st.column_config.TextColumn(width=200 if with_verdicts else 320)
            },
        )
    cells = picked.selection.cells
    return rows[cells[0][0] if cells else 0]


def _show_item(access: Access, row: ItemRow, judge_id: int | None) -> None:
    thread, verdicts = get_thread(access, row.item.id), list_verdicts(access, row.item.id)
    item = thread.item
    facts = {
        "Model": row.model,
        "Set": row.set_name,
        "Id": item.given_id,
        "Expect": item.expect,
        "Category": item.category,
        "Language": item.language
        or ((code := item.language_code) and f"{name_of(code)} (detected)"),
        "Sample": "picked by hand" if item.drawn_as == DrawKind.PICKED else None,
    }
    literal.text(
        " · ".join(f"{name}: {value}" for name, value in facts.items() if value), muted=True
    )
    text, rest = st.container(key="item-text"), st.container()
    highlight = None
    with rest:
        if may_show(
            access, [Shown.LABELS, Shown.NOTES, Shown.VERDICTS], [item.id], key=f"item-{item.id}"
        ):
            highlight = _matched_phrase(verdicts, judge_id)
            thread_view.show_standing(thread, access.person_id)
            _show_verdicts(thread, verdicts)
            thread_view.show_history(thread)
            thread_view.show_other_actions(access, thread)
        if access.role in OWNERS and item.state == State.UNLABELLED and item.draw_rank is None:
            st.button(
                "Put at the front of the queue",
                key=f"pick-{item.id}",
                help="An item picked by hand is not a random draw, so it is left out of judges' "
                "main scores and of corrected rates.",
                on_click=literal.attempt,
                args=(lambda: pick_item(access, item.id),),
            )
        # A file's other columns may hold someone's labels.
        if thread.text.extra and item.state not in (State.UNLABELLED, State.PARTLY_LABELLED):
            with st.expander("Other columns"):
                literal.table(["Column", "Value"], thread.text.extra.items(), text_columns=2)
    with text:
        thread_view.show_exchange(thread, highlight)


def _matched_phrase(
    verdicts: list[tuple[JudgeVersion, Verdict]], judge_id: int | None
) -> dict[str, Any] | None:
    """Return where the chosen judge matched a phrase, or else the first judge that did."""
    found = (verdict.details for judge, verdict in verdicts if judge_id in (None, judge.id))
    return next((details for details in found if details and details.get("match")), None)


def _show_verdicts(thread: Thread, verdicts: list[tuple[JudgeVersion, Verdict]]) -> None:
    reason = partial(item_view.quoting, prompt=thread.text.prompt, response=thread.text.response)
    rows = [
        (
            judge.name,
            _said(thread.question, judge, verdict),
            Markup('<div class="jd-reason">{}</div>').format(plain_text(reason(verdict.reason)))
            + _raw_reply(verdict),
        )
        for judge, verdict in verdicts
    ]
    if rows:
        literal.table(["Judge", "Verdict", "Reason"], rows, text_columns=3)


def _raw_reply(verdict: Verdict) -> Markup:
    """Show what the judge replied, where no label could be read from it."""
    reply = None if verdict.label else (verdict.details or {}).get("reply")
    markup = Markup('<div class="jd-text jd-muted">It replied: {}</div>')
    return markup.format(literal.excerpt(reply, 2000)) if reply else Markup()


def _said(question: Question, judge: JudgeVersion, verdict: Verdict) -> str:
    if verdict.label is None:
        return "No verdict"
    if judge.binary:
        return question.side_words(is_positive=verdict.label in question.positive).capitalize()
    chip = label_chip(question, verdict.label)
    is_between = verdict.score is not None and verdict.score not in question.points
    return Markup("{} ({:g})").format(chip, verdict.score) if is_between else chip


def _index_in_background(access: Access) -> bool:
    """Start indexing the texts if many are waiting, and return whether a search is slow for now."""
    if (is_behind := index_is_behind(access)) and _at_work.acquire(blocking=False):
        threading.Thread(target=_index, args=[access], daemon=True).start()
    return is_behind


def _index(access: Access) -> None:
    try:
        # On a read-only or full disk, a search goes on reading the texts.
        with suppress(JudgedriftError):
            while index_more(access):
                time.sleep(_PAUSE_SECONDS)
    finally:
        _at_work.release()
