"""The form that trains a classifier, and its settings."""

from dataclasses import replace
from typing import Any

import streamlit as st

from db.access import Access
from db.tables import JudgeVersion
from judgedrift.web.views.judges.common import held_sign_ins
from judgedrift.web.views.judges.forms import Adder, KindPage, open_adding, save_settings
from judgedrift.web.widgets.drafts import Draft
from judges.analysis.scores.standings import JudgeStanding
from judges.kinds.classifier import teachers
from judges.kinds.classifier.kind import ClassifierKind, Recipe, is_loaded
from judges.kinds.pretrained import Pretrained
from judges.managing.adding import free_name

_SUGGESTED_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_PLAIN = Recipe()


def offer_learning(access: Access, standings: list[JudgeStanding]) -> None:
    is_trained = any(one.judge and one.kind.name == ClassifierKind.name for one in standings)
    if not is_trained and teachers.choices(access, held_sign_ins()):
        words = "Train a classifier on another study's gold"
        st.button(words, on_click=open_adding, args=(access, PAGE))
        st.caption("It is the best guide for a sample, and needs no label here.")


def _settings(access: Access, judge: JudgeVersion) -> None:
    if is_loaded(judge):
        st.caption("It was trained in another study, so it has no settings here.")
        return
    draft = Draft(("judge settings", judge.name), _values(recipe := Recipe.of(judge)))
    save_settings(access, judge, draft, _training_fields(access, draft, recipe))


def _values(recipe: Recipe) -> dict[str, Any]:
    encoder = recipe.encoder.short_name if recipe.encoder else ""
    return {"Studies": recipe.studies, "Encoder": encoder, "Harder test": recipe.harder_test}


def _training_fields(access: Access, draft: Draft, current: Recipe = _PLAIN) -> Adder:
    studies = st.multiselect(
        "Learn from the gold of these studies, and this one's",
        sorted({*teachers.choices(access, held_sign_ins()), *current.studies}),
        **draft.field("Studies"),
    )
    encoder = st.text_input(
        "Sentence encoder on Hugging Face, for other languages (optional)", **draft.text("Encoder")
    ).strip()
    st.caption(f"It is downloaded, and runs here. We measured `{_SUGGESTED_ENCODER}`")
    harder_test = st.checkbox(
        "Harder test: also score it on models left out of training, which takes longer",
        **draft.field("Harder test"),
    )

    def train(name: str) -> JudgeVersion:
        kind = ClassifierKind()
        name = free_name(access, name, kind.name, allowed=kind.built_in_for(access.question))
        with st.spinner("Training"), (place := st.empty()):

            def progress(done: int, total: int | None) -> None:
                place.progress(done / (total or 1))

            # What was chosen before stays, even where this person could not choose it.
            recipe = replace(current, harder_test=harder_test)
            if sorted(studies) != current.studies:
                recipe = replace(recipe, studies=teachers.checked(access, studies, held_sign_ins()))
            if encoder != _values(current)["Encoder"]:
                named = Pretrained.named(access, encoder) if encoder else None
                recipe = replace(recipe, encoder=named)
            judge = kind.train_unless_same(access, name, recipe, progress)
            place.empty()
        return judge

    return train


PAGE = KindPage("Classifier", lambda _: _values(_PLAIN), _training_fields, _settings)
