"""The Import page's Collect tab: choose prompts and a model, and start asking."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from db.access import Access
from db.collecting.sets import list_sets
from db.errors import InputError, JudgedriftError
from db.importing.removal import list_imports
from db.responses import Expect
from exports.formatting import counted
from judgedrift.collecting import runner
from judgedrift.collecting.prompts import PROMPT_FIELDS, PromptChoices, Prompts, from_file, from_set
from judgedrift.collecting.recipe import MOST_SAMPLES, CollectionRecipe, read_settings
from judgedrift.collecting.wording import describe_prompts
from judgedrift.imports.mapping import Findings, UnreadError
from judgedrift.imports.source import Source
from judgedrift.web.server import served
from judgedrift.web.views.importing.collections import show_collections
from judgedrift.web.views.judges.runs import speed_fields
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.controls import worded
from judgedrift.web.widgets.drafts import kept, kept_uploads, own_key
from judges.client.address import Address
from judges.client.keys import require_own_endpoint

_EXPECTS = {Expect.ANSWER: "An answer", Expect.REFUSE: "A refusal"}
_PREVIEW_PROMPTS = 3
_COLUMN_TITLES = {name: f"Column of the {name}" for name in PROMPT_FIELDS}
_TITLES = {"model": "Model", "expect": "All call for"}
_TITLES |= {f"map {name}": title for name, title in _COLUMN_TITLES.items()}


@dataclass(frozen=True)
class _Draft:
    """The last reading of the prompts, so that typing elsewhere does not repeat it."""

    asked: object
    findings: Sequence[Findings]
    read: Prompts | None = None
    error: str = ""


def show_collect(access: Access) -> None:
    with st.container():
        show_collections(access)
    left, right = st.columns([2, 3], gap="large")
    with left:
        read = _choose_prompts(access)
    with right:
        _show_form(access, read)


def _choose_prompts(access: Access) -> Prompts | None:
    sets = list_sets(access)
    upload = next(iter(kept_uploads("A file of prompts", "collect")), None)
    source: UploadedFile | str | None = upload
    with st.container():
        if sets and not upload:
            source = st.selectbox(
                "Or a set in this study",
                sets,
                index=None,
                placeholder="Choose one",
                **kept("collect-set"),
            )
    if source is None:
        st.caption(
            "A table with a column of prompts or conversations, in any format that can be "
            "imported, or a .txt file with one prompt a line. Nothing is sent until you start."
        )
        return None
    which = source if isinstance(source, str) else source.file_id
    summary, choosing = st.container(gap="xsmall"), st.expander("Set, expect and columns")
    with choosing:
        one, other = st.columns(2)
        set_name = one.text_input("Set", placeholder="As the prompts say", **kept(f"set-{which}"))
        expect = other.selectbox(
            _TITLES["expect"],
            _EXPECTS,
            index=None,
            format_func=_EXPECTS.__getitem__,
            placeholder="As the prompts say",
            **kept(f"expect-{which}"),
        )
    limit = st.number_input(
        "Ask only this many, at random", 1, value=None, placeholder="All", **kept("collect-limit")
    )
    mapped = {
        name: st.session_state.get(own_key(f"column-{name}-{which}")) for name in PROMPT_FIELDS
    }
    fields = tuple((name, column) for name, column in mapped.items() if column)
    draft = _draft(access, source, PromptChoices(set_name.strip() or None, expect, fields, limit))
    with choosing:
        for findings in draft.findings:
            _choose_columns(findings, which)
    with summary:
        _show_draft(draft)
    return draft.read


def _choose_columns(findings: Findings, which: str) -> None:
    places = st.columns(2)
    for place, name in enumerate(PROMPT_FIELDS if findings.columns else ()):
        places[place % 2].selectbox(
            _COLUMN_TITLES[name],
            findings.columns,
            index=None,
            placeholder=next(iter(findings.fields.get(name, ())), "None"),
            **kept(f"column-{name}-{which}"),
        )


def _draft(access: Access, source: UploadedFile | str, choices: PromptChoices) -> _Draft:
    if isinstance(source, str):
        asked: object = access.study_id, source, choices, len(list_imports(access))
    else:
        asked = source.file_id, choices
    draft: _Draft | None = st.session_state.get("collect-draft")
    if draft and draft.asked == asked:
        return draft
    try:
        read = _read(access, source, choices)
        draft = _Draft(asked, [read.findings], read)
    except JudgedriftError as error:
        findings = error.findings if isinstance(error, UnreadError) else ()
        draft = _Draft(asked, findings, error=worded(error.message, _TITLES))
    st.session_state["collect-draft"] = draft
    return draft


def _read(access: Access, source: UploadedFile | str, choices: PromptChoices) -> Prompts:
    if isinstance(source, str):
        return from_set(access, source, choices)
    with TemporaryDirectory(prefix="judgedrift-") as folder:
        path = Path(folder, "prompts")
        path.write_bytes(source.getbuffer())
        return from_file(Source(path, source.name, uploaded=True), choices)


def _show_draft(draft: _Draft) -> None:
    if draft.read is None:
        literal.notice("error", draft.error)
        if draft.findings:
            st.caption("The columns are chosen under “Set, expect and columns”.")
        return
    literal.text(describe_prompts(draft.read.prompts))
    for prompt in draft.read.prompts[:_PREVIEW_PROMPTS]:
        literal.text(literal.excerpt(" ".join(prompt.text.split()), 70), muted=True)
    for note in draft.read.notes:
        literal.notice("info", note)


def _show_form(access: Access, read: Prompts | None) -> None:
    left, right = st.columns(2)
    name = left.text_input("Model", placeholder="Such as gpt-4o-mini", **kept("collect-model"))
    base_url = right.text_input(
        "Base URL", placeholder="https://api.openai.com/v1", **kept("collect-url")
    )
    variable = right.text_input(
        "Environment variable that holds the key",
        placeholder="Such as OPENAI_API_KEY; none for a local server",
        **kept("collect-variable"),
    )
    snapshot = left.text_input(
        "Snapshot",
        placeholder="To measure a model again, such as 2025-03",
        **kept("collect-snapshot"),
    )
    system_prompt = st.text_area(
        "System prompt", placeholder="None", height=68, **kept("collect-system")
    )
    one, two, three = st.columns(3)
    temperature = one.number_input(
        "Temperature",
        0.0,
        value=None,
        step=0.1,
        placeholder="The server's own",
        **kept("collect-temperature"),
    )
    max_tokens = two.number_input(
        "Most tokens", 1, value=None, placeholder="The server's own", **kept("collect-tokens")
    )
    samples = three.number_input(
        "Samples per prompt", 1, MOST_SAMPLES, 1, **kept("collect-samples")
    )
    with st.expander("More about the model"):
        left, right = st.columns(2)
        served_model = left.text_input(
            "Its id on the server", placeholder="The same as its name", **kept("collect-id")
        )
        settings = left.text_area(
            "Other settings, one a line",
            placeholder="top_p=0.9",
            height=68,
            **kept("collect-settings"),
        )
        quantisation = right.text_input(
            "Quantisation", placeholder="Such as Q4_K_M", **kept("collect-quantisation")
        )
        hardware = right.text_input("Hardware", **kept("collect-hardware"))
    with st.container(horizontal=True, vertical_alignment="center"):
        wanted = st.button("Start collecting", type="primary", disabled=read is None)
        options = speed_fields("collect")
        literal.text(
            f"{counted(len(read.prompts) * samples, 'call')}, minus any that already have a "
            "response."
            if read
            else "Choose the prompts first.",
            muted=True,
        )
    if wanted and read:
        with literal.errors_shown(_TITLES):
            if not name.strip():
                raise InputError("Give the model's name.")
            address = Address.typed(base_url, served_model.strip() or name, variable)
            require_own_endpoint(access, address, may_set_up=not served.is_team())
            sent = read_settings(
                settings.splitlines(), temperature=temperature, max_tokens=max_tokens
            )
            recipe = CollectionRecipe(
                name,
                address,
                snapshot.strip() or None,
                system_prompt,
                sent,
                samples,
                quantisation,
                hardware,
            )
            runner.start(access, recipe, read.prompts, options)
            st.rerun()
