"""Which of the study's questions a page is about. The tab remembers the choice."""

import streamlit as st

from db.access import Access
from db.question import Question
from db.questions.reading import list_questions, question_named
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import own_key


def about_question(access: Access, *, offer_choice: bool) -> Access:
    """Draw the choice of question, and return an access for the chosen one.

    Where no choice is offered, that is the first question in use.
    """
    questions = list_questions(access, retired=True)
    first = question_named(questions, None)
    # Always one container, so that the page keeps its place when a second question arrives.
    with st.container(key="question", horizontal=True, vertical_alignment="center"):
        if not offer_choice or len(questions) == 1:
            return access.about(first)
        chosen = chosen_question(questions)
        # The options are the titles, and a browser knows its choice by them.
        titles = {title_of(question): question.name for question in questions}
        key = own_key("question", *titles)
        st.session_state[key] = title_of(chosen)
        st.selectbox(
            "Question",
            list(titles),
            key=key,
            on_change=lambda: choose_question(titles[st.session_state[key]]),
            label_visibility="collapsed",
            width=240,
        )
        literal.text(chosen.text, muted=True)
    return access.about(chosen)


def chosen_question(questions: list[Question]) -> Question:
    """Return the question that this tab last chose, or the first one in use."""
    by_name = {question.name: question for question in questions}
    return by_name.get(st.session_state.get("chosen question", ""), question_named(questions, None))


def choose_question(name: str) -> None:
    if st.session_state.get("chosen question") != name:
        st.session_state.pop("item_selection", None)  # It may name the last one's labels.
    st.session_state["chosen question"] = name


def title_of(question: Question) -> str:
    """Return a question's title, marked if it is retired."""
    return question.title + (" (retired)" if question.retired else "")
