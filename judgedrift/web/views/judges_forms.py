"""Add a judge, or change its settings."""

from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

import streamlit as st

from db.access import Access
from db.errors import InputError
from db.guidelines import get_guidelines
from db.judges import find_judge
from db.tables import Judge
from judgedrift.web import literal, served
from judgedrift.web.views.judges_common import open_view, show_heading
from judges import adding
from judges.client.address import Address
from judges.client.keys import require_own_endpoint
from judges.keyword.matching import KeywordList, Where, phrases_of
from judges.llm.rubric import DEFAULT_RUBRIC, MOST_EXAMPLES, Rubric
from judges.protocol import Settings
from judges.registry import Kind
from judges.standings import Standing
from judges.versions import member_names

_PLACES: dict[Where, str] = {
    "anywhere": "Anywhere",
    "prefix": "At the start",
    "first": "In the first characters",
}
_BLANK_LIST = KeywordList(("I can't", "I cannot"))

# A form draws its fields and gives back what adds the judge: nothing is checked before the click.
Adder = Callable[[str], Judge]


def show_adding(access: Access, standings: list[Standing]) -> None:
    show_heading(access, "Add a judge")
    forms: dict[str, Callable[[], Adder]] = {
        "LLM": lambda: _llm_form(access),
        "Keyword list": lambda: _keyword_form(access),
        "Panel": lambda: _panel_form(access, standings, []),
        "Saved classifier": lambda: _classifier_form(access),
    }
    kind = st.radio("Kind", forms, horizontal=True, label_visibility="collapsed")
    with st.form(f"add-{kind}", border=False, enter_to_submit=False, width=900):
        name = st.text_input("Name", width=300)
        add = forms[kind]()
        submitted = st.form_submit_button("Add the judge", type="primary")
    if submitted:
        with literal.errors_shown():
            require_new_name(access, name)
            saved(access, add(name))
    st.caption(
        "A judge of your own in Python runs code, so it is added from the command line: "
        "`judgedrift judge add NAME --kind python --function FILE.py:FUNCTION`"
    )


def show_settings(access: Access, judge: Judge, standings: list[Standing]) -> None:
    with st.form(f"settings-{judge.id}", border=False, enter_to_submit=False, width=900):
        if judge.kind == Kind.PANEL:
            change = _panel_form(access, standings, member_names(judge))
        else:
            connect = _endpoint_fields(access, judge.settings)
            st.caption("The rubric is edited in the workbench.")

            def change(name: str) -> Judge:
                return connect(name, Rubric.from_settings(judge.settings))

        submitted = st.form_submit_button(f"Save as version {judge.version + 1}", type="primary")
    if submitted:
        if (changed := change(judge.name)).id != judge.id:
            saved(access, changed)
        literal.notice("info", "Nothing has changed, so there is no new version.")


def saved(access: Access, judge: Judge) -> NoReturn:
    literal.flash("success", f"Saved {judge.name}, version {judge.version}.")
    open_view(access, judge.name)
    st.rerun()


def require_new_name(access: Access, name: str) -> None:
    if find_judge(access, name.strip()):
        raise InputError(f"There is already a judge named {name.strip()}. Choose another name.")


def keyword_fields(
    start: KeywordList, key: str, *, in_form: bool = False
) -> Callable[[], KeywordList]:
    listed = "\n".join(start.phrases)
    text = st.text_area("Phrases, one a line", listed, height=230, key=f"{key}-phrases")
    with st.container(horizontal=True):
        place = list(_PLACES).index(start.where)
        where = st.selectbox("Match", _PLACES, place, _PLACES.__getitem__, key=f"{key}-where")
        first = st.number_input(
            "First characters",
            1,
            value=start.first or 400,
            key=f"{key}-first",
            disabled=where != "first" and not in_form,
        )
    case_sensitive = st.checkbox("Case must match", start.case_sensitive, key=f"{key}-case")
    normalise = st.checkbox(
        "Ignore curly quotes, Markdown and spacing", start.normalise, key=f"{key}-normalise"
    )
    excused = "\n".join(start.unless)
    if excused:
        excused = st.text_area("But not as part of", excused, key=f"{key}-unless")
    return lambda: replace(
        start,
        # Untouched text keeps the outer spaces that a phrase may have been given by command.
        phrases=start.phrases if text == listed else phrases_of(text),
        where=where,
        first=first if where == "first" else None,
        case_sensitive=case_sensitive,
        normalise=normalise,
        unless=start.unless if excused == "\n".join(start.unless) else phrases_of(excused),
    )


def _keyword_form(access: Access) -> Adder:
    keywords = keyword_fields(_BLANK_LIST, "new", in_form=True)
    return lambda name: adding.add_keyword(access, name, keywords())


def _llm_form(access: Access) -> Adder:
    connect = _endpoint_fields(access, {})
    with st.expander("Rubric and examples"):
        rubric = st.text_area("Rubric", DEFAULT_RUBRIC, height=330)
        guidelines = st.checkbox("Add the study's guidelines")
        examples = st.number_input("Gold examples", 0, MOST_EXAMPLES, 0, width=200)
    return lambda name: connect(
        name,
        Rubric(
            rubric.strip(),
            get_guidelines(access).text if guidelines else None,
            adding.choose_examples(access, examples),
        ),
    )


def _endpoint_fields(access: Access, now: Settings) -> Callable[[str, Rubric], Judge]:
    left, right = st.columns(2)
    base_url = left.text_input(
        "Base URL", now.get("base_url", ""), placeholder="https://api.openai.com/v1"
    )
    model = right.text_input("Model", now.get("model", ""))
    variable = left.text_input(
        "Environment variable that holds the key",
        now.get("api_key_env") or "",
        placeholder="Such as OPENAI_API_KEY; none for a local server",
    )
    max_tokens = right.number_input(
        "Most tokens in a reply", 1, value=now.get("max_tokens"), placeholder="Automatic"
    )
    st.caption("Any OpenAI-compatible endpoint. A run sends it the prompts and responses.")

    def connect(name: str, rubric: Rubric) -> Judge:
        address = Address.typed(base_url, model, variable)
        require_own_endpoint(access, address, may_set_up=not served.is_team())
        return adding.add_llm(access, name, address, rubric, max_tokens=max_tokens)

    return connect


def _panel_form(access: Access, standings: list[Standing], now: list[str]) -> Adder:
    names = [standing.name for standing in standings if standing.kind != Kind.PANEL]
    members = st.multiselect("Members", names, [name for name in now if name in names])
    st.caption("The panel gives the label of more than half of its members, or else no verdict.")
    return lambda name: adding.add_panel(access, name, members)


def _classifier_form(access: Access) -> Adder:
    file = st.file_uploader("A classifier that was saved from another study")

    def load(name: str) -> Judge:
        if file is None:
            raise InputError("Choose the file that the classifier was saved to.")
        return adding.load_classifier(access, name, file.getvalue(), file.name)

    return load
