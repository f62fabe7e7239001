"""The Questions tab of the Settings page."""

import streamlit as st

from db.access import Access
from db.errors import InputError
from db.labelling.question_changes import add_question, retire_question, reword_question
from db.question import Question
from db.questions.defining import define_question, from_preset
from db.questions.presets import PRESETS
from db.questions.reading import list_questions
from judgedrift.web.shell.question_chooser import title_of
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import Draft, kept

OWN_LABELS, SCALE = "My own labels", "A scale"
_PRESETS = {f"Preset: {question.title.lower()}": question for question in PRESETS.values()}


def show_questions(access: Access) -> None:
    left, right = st.columns(2, gap="large")
    with left, literal.errors_shown():
        st.subheader("This study asks")
        literal.table(
            ["Question", "Labels"],
            [
                (title_of(question), question.describe())
                for question in list_questions(access, retired=True)
            ],
            text_columns=2,
        )
        _show_changes(access, pick_question(access, "Question to change"))
    with right, literal.errors_shown():
        st.subheader("Add a question")
        _show_adding(access)


def pick_question(access: Access, title: str) -> Question:
    questions = {question.title: question for question in list_questions(access, retired=True)}
    if len(questions) == 1:
        return access.question
    return questions[st.selectbox(title, questions, width=300, **kept(title))]


def _show_changes(access: Access, question: Question) -> None:
    parts = [f"Label {place}" for place, _ in enumerate(question.labels, 1)]
    stored = {"Text": question.text, **dict(zip(parts, question.wording, strict=True))}
    draft = Draft(("wording", question.name), stored)
    text = st.text_input("Its text", **draft.text("Text"))
    with st.container(horizontal=True):
        wording = [
            st.text_input(literal.button_words(label), width=190, **draft.text(part))
            for label, part in zip(question.labels, parts, strict=True)
        ]
    st.caption("Rewording changes how a label is shown, and never what it means.")
    if draft.save_button("Save the wording"):
        reword_question(access, question, text, wording)
        draft.saved(f"{question.title} is reworded.")
    key = f"retired-{question.number}-{question.retired}"
    if question.retired and st.button("Ask it again", key=key):
        add_question(access, question)
        _done(f"The Label page asks {question.title} again.")
    if not question.retired and st.button("Retire this question", key=key):
        retire_question(access, question.name)
        _done(f"Nobody is asked {question.title} any more. Its labels, judges and report stay.")


def _done(words: str) -> None:
    literal.flash("success", words)
    st.rerun()


def _show_adding(access: Access) -> None:
    known = {question.name for question in list_questions(access, retired=True)}
    kinds = [words for words, preset in _PRESETS.items() if preset.name not in known]
    kind = st.selectbox("Start from", [*kinds, OWN_LABELS, SCALE], **kept("start from", *kinds))
    preset = _PRESETS.get(kind)
    blank = {"Name": preset.name if preset else "", "Text": preset.text if preset else ""}
    draft = Draft(
        ("new question", kind),
        blank | {"Labels": "", "Ordered": False, "Scale": "1..5", "Positive": []},
    )
    name = st.text_input("Name, for commands and files", placeholder="tone", **draft.text("Name"))
    text = st.text_input("What is asked", placeholder="How warm is it?", **draft.text("Text"))
    labels, ordered, scale = [], False, None
    if kind == SCALE:
        scale = st.text_input("Lowest and highest number", **draft.text("Scale"))
    elif kind == OWN_LABELS:
        typed = st.text_area("Labels, one on each line", **draft.text("Labels"))
        labels = [line for line in typed.splitlines() if line.strip()]
        ordered = st.checkbox("They run from least to most", **draft.field("Ordered"))
    elif preset:
        literal.text(f"Labels: {', '.join(preset.wording)}. It comes with guidelines.", muted=True)
    offered = preset or _so_far(labels, scale)
    positive = st.multiselect(
        "Labels that its rate counts",
        offered.labels if offered else (),
        placeholder=", ".join(offered.positive) if offered else "Give the labels first",
        **draft.field("Positive"),
    )
    st.caption(
        "The new question is asked of every item, including those with gold. If a person has "
        "already seen others' labels or verdicts on an item, their answer is stored as not blind."
    )
    if not draft.save_button("Add the question", even_unchanged=True):
        return
    if preset:
        question, guidelines = from_preset(preset.name, name, positive, text)
    elif scale is None and not labels:
        raise InputError("The question has no labels.", "Write one on each line.")
    else:
        question, guidelines = (
            define_question(
                name, labels=labels, ordered=ordered, scale=scale, positive=positive, text=text
            ),
            "",
        )
    if question.name in known:
        raise InputError(f"The study has a question named {question.name}.", "Choose another name.")
    add_question(access, question, guidelines)
    next_step = "Read its guidelines" if preset else "Write its guidelines"
    draft.saved(
        f"The Label page now asks {question.name}: {question.describe()}. {next_step} next."
    )


def _so_far(labels: list[str], scale: str | None) -> Question | None:
    """Return the question as typed so far, or None. Its errors are shown when it is added."""
    try:
        return define_question("draft", labels=labels, scale=scale)
    except InputError:
        return None
