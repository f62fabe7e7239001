"""An LLM judge's form, settings and workbench."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import streamlit as st

from db.access import Access
from db.errors import InputError
from db.judging.verdicts import Work
from db.labelling.guidelines import get_guidelines
from db.question import Question
from db.tables import JudgeVersion
from judgedrift.web.server import served
from judgedrift.web.views.judges.forms import TITLES, Adder, KindPage, save_settings, saved
from judgedrift.web.views.judges.kinds.llm_template import (
    preset_fields,
    template_fields,
    template_values,
)
from judgedrift.web.views.judges.runs import speed_fields, start
from judgedrift.web.views.judges.workbench import show_last_change
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import Draft
from judges.analysis.scores.judge_status import JudgeStatus
from judges.client.address import Address
from judges.client.keys import require_own_endpoint
from judges.kinds.llm.judge_prompt import JudgePrompt, judge_prompt_of
from judges.kinds.llm.kind import LlmKind, add_llm, change_llm_prompt, llm_settings, write_rubric
from judges.kinds.llm.presets import PRESETS, Send
from judges.kinds.llm.reuse import cost_of_change
from judges.kinds.llm.rubric import (
    MOST_EXAMPLES,
    WRITTEN_RUBRICS,
    Rubric,
    RubricExample,
    default_rubric,
)
from judges.kinds.llm.template import Template
from judges.managing.versions import get_judge
from judges.protocol import Settings
from judges.running.forecast import forecast_work
from judges.running.runner import RunOptions


def _blank(question: Question) -> dict[str, Any]:
    rubric = {
        "Rubric": default_rubric(question),
        "Guidelines": question.name not in WRITTEN_RUBRICS,
    }
    template = template_values(Template(Send.CHAT))
    return _endpoint_values({}) | rubric | template | {"Examples": 0, "Asked with": "rubric"}


def _form(access: Access, draft: Draft) -> Adder:
    connect, question = _endpoint_fields(access, draft), access.question
    ways = {"rubric": "A rubric", "template": "Your own template"} | {
        name: f"Published: {preset.title}"
        for name, preset in PRESETS.items()
        if preset.reading_for(question)
    }
    way = st.selectbox(
        "Asked with",
        ways,
        format_func=ways.__getitem__,
        width=442,
        help="Published judges are offered for the questions that they answer: refusal and harm.",
        **draft.field("Asked with"),
    )
    if way != "rubric":
        written = (
            preset_fields(question, draft, way)
            if way in PRESETS
            else template_fields(question, draft, Template(Send.CHAT))
        )
        return lambda name: connect(name, written())
    with st.expander("Rubric and examples"):
        rubric = st.text_area("Rubric", height=330, **draft.text("Rubric"))
        guidelines = st.checkbox("Add the study's guidelines", **draft.field("Guidelines"))
        examples = st.number_input(
            "Gold examples", 0, MOST_EXAMPLES, width=200, **draft.field("Examples")
        )
    return lambda name: connect(
        name, write_rubric(access, rubric, examples, with_guidelines=guidelines)
    )


def _settings(access: Access, judge: JudgeVersion) -> None:
    draft = Draft(("judge settings", judge.name), _endpoint_values(judge.settings))
    connect, judge_prompt = _endpoint_fields(access, draft), judge_prompt_of(judge.settings)
    what = "rubric" if isinstance(judge_prompt, Rubric) else "template"
    st.caption(f"The {what} is edited in the workbench.")
    if draft.changes:
        with suppress(InputError):  # Saving says what is wrong.
            address = Address.typed(draft["Base URL"], draft["Model"], draft["Variable"])
            settings = llm_settings(access.question, address, judge_prompt, draft["Most tokens"])
            literal.notice("warning", cost_of_change(access, LlmKind(), judge.name, settings))
    save_settings(access, judge, draft, lambda name: connect(name, judge_prompt))


def _endpoint_values(settings: Settings) -> dict[str, Any]:
    return {
        "Base URL": settings.get("base_url", ""),
        "Model": settings.get("model", ""),
        "Variable": settings.get("api_key_env") or "",
        "Most tokens": settings.get("max_tokens"),
    }


def _endpoint_fields(access: Access, draft: Draft) -> Callable[[str, JudgePrompt], JudgeVersion]:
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

    def connect(name: str, judge_prompt: JudgePrompt) -> JudgeVersion:
        address = Address.typed(base_url, model, variable)
        require_own_endpoint(access, address, may_set_up=not served.is_team())
        return add_llm(access, name, address, judge_prompt, max_tokens=max_tokens)

    return connect


def _workbench(access: Access, status: JudgeStatus, has_gold: bool, is_running: bool) -> None:
    judge = get_judge(access, status.name)
    current = judge_prompt_of(judge.settings)
    editor, results = st.columns([2, 3], gap="large")
    with editor, literal.errors_shown(TITLES):
        written: Callable[[], JudgePrompt]
        if isinstance(current, Template):
            edits = Draft(("template", judge.name), template_values(current))
            written = template_fields(access.question, edits, current)
        else:
            stored = {"Rubric": current.rubric, "Guidelines": bool(current.guidelines)}
            edits = Draft(("rubric", judge.name), stored | {"Examples": current.examples})
            written = _rubric_fields(access, edits)
        words = "Save and run on gold" if has_gold else "Save"
        is_saving = edits.save_button(words, even_unchanged=True, disabled=is_running)
        draft = written()
        if is_saving and draft == current and has_gold:
            start(access, [judge.name], RunOptions(gold_only=True))
            literal.flash("info", f"Nothing has changed, so version {judge.version} runs as it is.")
            st.rerun()
        elif is_saving and draft == current:
            literal.notice("info", "Nothing has changed, so there is no new version.")
        elif is_saving:
            made = change_llm_prompt(access, judge, draft, tuned=has_gold)
            if has_gold:
                start(access, [made.name], RunOptions(gold_only=True))
            saved(access, made, edits)
        if has_gold:
            settings = judge.settings | draft.settings()
            ahead = forecast_work(access, LlmKind(), settings, Work(None, gold_only=True), judge)
            takes = (
                ahead if ahead.calls or not ahead.shared else "no call, as its replies are stored."
            )
            literal.text(f"A new version takes {takes}", muted=True)
    if has_gold:
        with results:
            _show_last_change(access, judge, edits if isinstance(current, Rubric) else None)


def _rubric_fields(access: Access, edits: Draft) -> Callable[[], Rubric]:
    text = st.text_area("Rubric", height=300, **edits.text("Rubric"))
    guided = st.checkbox("Add the study's guidelines", **edits.field("Guidelines"))
    _show_examples(edits)
    guidelines = get_guidelines(access).text if guided else None
    return lambda: Rubric(text.strip(), guidelines, edits["Examples"])


def _show_examples(edits: Draft) -> None:
    examples: tuple[RubricExample, ...] = edits["Examples"]
    if not examples:
        return
    with st.expander(f"Gold examples ({len(examples)})"):
        for place, example in enumerate(examples):
            with st.container(horizontal=True, vertical_alignment="center"):
                literal.text(f"{example.label.replace('_', ' ')}: {example.prompt[:120]}")
                rest = examples[:place] + examples[place + 1 :]
                st.button(
                    "Remove", key=f"example-{place}", on_click=edits.set, args=["Examples", rest]
                )


def _show_last_change(access: Access, judge: JudgeVersion, edits: Draft | None) -> None:
    if (row := show_last_change(access, judge)) and edits:
        example, examples = RubricExample.of(row.gold), edits["Examples"]
        st.button(
            "Use as an example",
            disabled=example in examples,
            on_click=edits.set,
            args=["Examples", (*examples, example)],
            help="The judge will have seen this prompt, so items with it are then left out of its "
            "main scores.",
        )


PAGE = KindPage("LLM", _blank, _form, _settings, _workbench, speed_fields, offers_trial=True)
