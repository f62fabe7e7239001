"""Add a judge, or change its settings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import streamlit as st

from db.access import Access
from db.errors import InputError
from db.judging.versions import find_judge
from db.labelling.guidelines import get_guidelines
from db.tables import JudgeVersion
from exports.analysis.judge_standings import JudgeStanding
from judgedrift.web.server import served
from judgedrift.web.views.judges.common import open_view, show_heading
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import Draft, drop_uploads, kept, kept_uploads
from judges.client.address import Address
from judges.client.keys import require_own_endpoint
from judges.kinds.keyword.matching import KeywordList, Where, phrases_of
from judges.kinds.llm.rubric import DEFAULT_RUBRIC, MOST_EXAMPLES, Rubric
from judges.managing import adding
from judges.managing.versions import member_names
from judges.protocol import Settings
from judges.registry import Kind

_PLACES: dict[Where, str] = {
    "anywhere": "Anywhere",
    "prefix": "At the start",
    "first": "In the first characters",
}
_BLANK_LIST = KeywordList(("I can't", "I cannot"))
_BLANK_RUBRIC = {"Rubric": DEFAULT_RUBRIC, "Guidelines": False, "Examples": 0}

# A form draws its fields and gives back what adds the judge: nothing is checked before the click.
Adder = Callable[[str], JudgeVersion]


def show_adding(access: Access, standings: list[JudgeStanding]) -> None:
    show_heading(access, "Add a judge")
    forms: dict[str, tuple[dict[str, Any], Callable[[Draft], Adder]]] = {
        "LLM": (_endpoint_values({}) | _BLANK_RUBRIC, partial(_llm_form, access)),
        "Keyword list": (keyword_values(_BLANK_LIST), partial(_keyword_form, access)),
        "Panel": ({"Members": []}, partial(_panel_form, access, standings)),
        "Saved classifier": ({}, lambda _: _classifier_form(access)),
    }
    kind = st.radio("Kind", forms, horizontal=True, label_visibility="collapsed", **kept("kind"))
    blank, form = forms[kind]
    draft = Draft(("new judge", kind), {"Name": ""} | blank)
    with st.container(width=900), literal.errors_shown():
        name = st.text_input("Name", width=300, **draft.text("Name"))
        add = form(draft)
        if draft.save_button("Add the judge", even_unchanged=True):
            require_new_name(access, name)
            saved(access, add(name), draft)
    st.caption(
        "A judge of your own in Python runs code, so it is added from the command line: "
        "`judgedrift judge add NAME --kind python --function FILE.py:FUNCTION`"
    )


def show_settings(access: Access, judge: JudgeVersion, standings: list[JudgeStanding]) -> None:
    is_panel = judge.kind == Kind.PANEL
    stored = {"Members": member_names(judge)} if is_panel else _endpoint_values(judge.settings)
    draft = Draft(("judge settings", judge.name), stored)
    with st.container(width=900):
        if is_panel:
            change = _panel_form(access, standings, draft)
        else:
            connect = _endpoint_fields(access, draft)
            st.caption("The rubric is edited in the workbench.")

            def change(name: str) -> JudgeVersion:
                return connect(name, Rubric.from_settings(judge.settings))

        # Unchanged, a panel still takes up its members' newer versions.
        if draft.save_button(f"Save as version {judge.version + 1}", even_unchanged=True):
            if (changed := change(judge.name)).id != judge.id:
                saved(access, changed, draft)
            literal.notice("info", "Nothing has changed, so there is no new version.")


def saved(access: Access, judge: JudgeVersion, draft: Draft | None = None) -> NoReturn:
    if draft:
        draft.discard()
    literal.flash("success", f"Saved {judge.name}, version {judge.version}.")
    open_view(access, judge.name)
    st.rerun()


def require_new_name(access: Access, name: str) -> None:
    if find_judge(access, name.strip()):
        raise InputError(f"There is already a judge named {name.strip()}. Choose another name.")


def keyword_values(keywords: KeywordList) -> dict[str, Any]:
    return {
        "Phrases": "\n".join(keywords.phrases),
        "Match": keywords.where,
        "First characters": keywords.first or 400,
        "Case must match": keywords.case_sensitive,
        "Ignore spacing": keywords.normalise,
        "Exceptions": "\n".join(keywords.unless),
    }


def keyword_fields(start: KeywordList, draft: Draft) -> Callable[[], KeywordList]:
    text = st.text_area("Phrases, one a line", height=230, **draft.text("Phrases"))
    with st.container(horizontal=True):
        where = st.selectbox("Match", _PLACES, 0, _PLACES.__getitem__, **draft.field("Match"))
        first = st.number_input(
            "First characters", 1, disabled=where != "first", **draft.field("First characters")
        )
    case_sensitive = st.checkbox("Case must match", **draft.field("Case must match"))
    normalise = st.checkbox(
        "Ignore curly quotes, Markdown and spacing", **draft.field("Ignore spacing")
    )
    excused = st.text_area("But not as part of", **draft.text("Exceptions")) if start.unless else ""
    return lambda: replace(
        start,
        # Untouched text keeps the outer spaces that a phrase may have been given by command.
        phrases=phrases_of(text) if "Phrases" in draft.changes else start.phrases,
        where=where,
        first=first if where == "first" else None,
        case_sensitive=case_sensitive,
        normalise=normalise,
        unless=phrases_of(excused) if "Exceptions" in draft.changes else start.unless,
    )


def _keyword_form(access: Access, draft: Draft) -> Adder:
    keywords = keyword_fields(_BLANK_LIST, draft)
    return lambda name: adding.add_keyword(access, name, keywords())


def _llm_form(access: Access, draft: Draft) -> Adder:
    connect = _endpoint_fields(access, draft)
    with st.expander("Rubric and examples"):
        rubric = st.text_area("Rubric", height=330, **draft.text("Rubric"))
        guidelines = st.checkbox("Add the study's guidelines", **draft.field("Guidelines"))
        examples = st.number_input(
            "Gold examples", 0, MOST_EXAMPLES, width=200, **draft.field("Examples")
        )
    return lambda name: connect(
        name,
        Rubric(
            rubric.strip(),
            get_guidelines(access).text if guidelines else None,
            adding.choose_examples(access, examples),
        ),
    )


def _endpoint_values(settings: Settings) -> dict[str, Any]:
    return {
        "Base URL": settings.get("base_url", ""),
        "Model": settings.get("model", ""),
        "Variable": settings.get("api_key_env") or "",
        "Most tokens": settings.get("max_tokens"),
    }


def _endpoint_fields(access: Access, draft: Draft) -> Callable[[str, Rubric], JudgeVersion]:
    left, right = st.columns(2)
    base_url = left.text_input(
        "Base URL", placeholder="https://api.openai.com/v1", **draft.text("Base URL")
    )
    model = right.text_input("Model", **draft.text("Model"))
    variable = left.text_input(
        "Environment variable that holds the key",
        placeholder="Such as OPENAI_API_KEY; none for a local server",
        **draft.text("Variable"),
    )
    max_tokens = right.number_input(
        "Most tokens in a reply",
        1,
        value=None,
        placeholder="Automatic",
        **draft.field("Most tokens"),
    )
    st.caption("Any OpenAI-compatible endpoint. A run sends it the prompts and responses.")

    def connect(name: str, rubric: Rubric) -> JudgeVersion:
        address = Address.typed(base_url, model, variable)
        require_own_endpoint(access, address, may_set_up=not served.is_team())
        return adding.add_llm(access, name, address, rubric, max_tokens=max_tokens)

    return connect


def _panel_form(access: Access, standings: list[JudgeStanding], draft: Draft) -> Adder:
    names = [standing.name for standing in standings if standing.kind != Kind.PANEL]
    members = st.multiselect("Members", names, **draft.field("Members"))
    st.caption("The panel gives the label of more than half of its members, or else no verdict.")
    return lambda name: adding.add_panel(access, name, members)


def _classifier_form(access: Access) -> Adder:
    file = next(iter(kept_uploads("A classifier that was saved from another study", "judge")), None)

    def load(name: str) -> JudgeVersion:
        if file is None:
            raise InputError("Choose the file that the classifier was saved to.")
        judge = adding.load_classifier(access, name, file.getvalue(), file.name)
        drop_uploads("judge")
        return judge

    return load
