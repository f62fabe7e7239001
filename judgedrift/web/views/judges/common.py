"""What the views of the Judges page share."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b

import streamlit as st
from markupsafe import Markup

from db.access import Access
from db.judging.tuning import reasons_for_gold
from db.tables import Shown
from exports.document.blocks import Table
from exports.writers.markup import blocks_html
from judgedrift.web.server import served
from judgedrift.web.shell.navigation import this_visit
from judgedrift.web.shell.revision import StudyRevision, revision_of
from judgedrift.web.shell.visitor import open_studies
from judgedrift.web.widgets import item_view, literal
from judgedrift.web.widgets.disclosure import may_show
from judgedrift.web.widgets.markup import label_chip
from judges.analysis.scores.judge_status import gold_weights
from judges.protocol import Case, Judgement

# No judge has this name, since a name cannot be blank.
ADDING = " "


def open_view(access: Access, view: str | None) -> None:
    """Choose what the page shows next: a judge by its name, ADDING, or None for the list."""
    st.session_state["judge_views"][access.study_id, access.question.number] = view


def opened_view(access: Access) -> str:
    """Return the chosen view, and keep it in the page's address for a reload and for Back."""
    place = access.study_id, access.question.number
    views = st.session_state.setdefault("judge_views", {place: st.query_params.get("judge")})
    in_address, visit = st.query_params.get("judge", ""), this_visit()
    if visit.get("address", in_address) != in_address:  # The browser's Back or Forward changed it.
        views[place] = in_address
    view: str = views.get(place) or ""
    visit["address"] = view
    if view and view != in_address:
        st.query_params["judge"] = view
    elif view != in_address:
        del st.query_params["judge"]
    return view


def held_sign_ins() -> list[Access]:
    return list(open_studies().values()) if served.is_team() else []


def weights_of(access: Access) -> Mapping[int, float] | None:
    return _weights(access, revision_of(access))


@st.cache_data(max_entries=8, show_spinner=False)
def _weights(_access: Access, revision: StudyRevision) -> Mapping[int, float] | None:
    return gold_weights(_access)


def show_heading(access: Access, title: str, subtitle: str = "") -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        markup = Markup('<div class="jd-judge-heading"><h1><bdi>{}</bdi></h1><bdi>{}</bdi></div>')
        literal.html(markup.format(title, subtitle))
        st.button(
            "All judges", icon=":material/arrow_back:", on_click=open_view, args=(access, None)
        )


def widget_key(what: str, name: str) -> str:
    return f"{what}-{blake2b(name.encode(), digest_size=6).hexdigest()}"


def show_table(table: Table) -> None:
    literal.html(blocks_html([table]))


def pick_place(count: int, key: str) -> int:
    """Draw Previous and Next buttons, and return which of `count` items to show, from 0."""
    place: int = min(st.session_state.get(key, 0), count - 1)

    def move(to: int) -> None:
        st.session_state[key] = to

    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        st.button(
            "Previous", key=f"{key}-back", disabled=not place, on_click=move, args=[place - 1]
        )
        st.text(f"{place + 1:,} of {count:,}")
        last = place == count - 1
        st.button("Next", key=f"{key}-on", disabled=last, on_click=move, args=[place + 1])
    return place


def show_judged(
    access: Access, case: Case, gold: str | None, said: Sequence[tuple[str, Judgement]], key: str
) -> None:
    """Show an item with its gold and some verdicts, and the last one's match and raw reply."""
    shown = [Shown.VERDICTS, Shown.GOLD] if gold else [Shown.VERDICTS]
    why = reasons_for_gold(access, [case.item_id]).get(case.item_id, ()) if gold else ()
    if not may_show(access, [*shown, Shown.LABELS] if why else shown, [case.item_id], key=key):
        return
    lines = [("Gold", Judgement(gold, "\n".join(why)))] if gold else []
    cells = Markup().join(
        Markup('<bdi>{}</bdi><div>{}</div><div class="jd-text jd-reason">{}</div>').format(
            who,
            label_chip(access.question, one.label) if one.label else "No verdict",
            item_view.quoting(one.reason, case.prompt, case.response),
        )
        for who, one in [*lines, *said]
    )
    literal.html(Markup('<div class="jd-said">{}</div>').format(cells))
    details = said[-1][1].details or {}
    item_view.exchange(case, details)
    if details.get("reply"):
        with st.expander("The judge's raw reply", expanded=not said[-1][1].label):
            literal.text(details["reply"])
