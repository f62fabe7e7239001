"""What runs on every page: who is here, in which study, and the navigation."""

import streamlit as st
from markupsafe import Markup

from db.people.members import hides_responses
from db.questions.reading import list_questions
from db.studies import has_items
from judgedrift.web.components import STATIC, read_static
from judgedrift.web.shell import entrance
from judgedrift.web.shell.content_warning import has_read_warning, show_hiding_switch
from judgedrift.web.shell.navigation import OPEN_WHEN_EMPTY, load_pages, pages_for, switch_to
from judgedrift.web.shell.question_chooser import chosen_question
from judgedrift.web.shell.stage_bar import show_stage_bar
from judgedrift.web.shell.visitor import Visitor, forget_visitor, recall_visitor, tab_is_up_to_date
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.item_view import begin_page


def show_app() -> None:
    st.set_page_config(page_title="Judgedrift", page_icon=STATIC / "icon.svg", layout="wide")
    st.html(f"<style>{read_static('content.css', 'pages.css')}</style>")
    with literal.errors_shown():
        known, visitor = recall_visitor()
        if visitor is None:
            st.navigation(pages_for(None), position="hidden")
            if known:
                entrance.show()
            return
        st.logo(STATIC / "icon.svg")
        page = st.navigation(pages_for(visitor.access), position="top")
        if st.session_state.get("first_page"):
            # The tab's answer reruns the page that it is on, which would undo an earlier switch.
            if tab_is_up_to_date():
                switch_to(st.session_state.pop("first_page"))
            return
        begin_page(hide_responses=hides_responses(visitor.access))
        _show_visitor(visitor)
        literal.show_flashes()
        if not has_read_warning(visitor):
            return
        question = chosen_question(list_questions(visitor.access, retired=True))
        show_stage_bar(visitor.access.about(question), page.title)
        if page.title in OPEN_WHEN_EMPTY or has_items(visitor.access):
            page.run()
        else:
            st.title(page.title)
            entrance.show_first_steps(visitor.access)
        load_pages()


def _show_visitor(visitor: Visitor) -> None:
    with st.container(key="visitor", horizontal=True, vertical_alignment="center", gap="small"):
        show_hiding_switch(visitor.access)
        literal.html(
            Markup(
                '<div class="jd-visitor"><bdi>{}</bdi> <bdi class="jd-muted">{}</bdi></div>'
            ).format(visitor.name, visitor.study.name)
        )
        st.button("Switch", type="tertiary", on_click=forget_visitor, help="Change name or study")
