"""The fields of an LLM judge that has a template or a preset."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from db.question import Question
from judgedrift.web.widgets.drafts import Draft
from judges.kinds.llm.judge_prompt import write_template
from judges.kinds.llm.presets import PRESETS, Send
from judges.kinds.llm.template import Template

_SENDS: dict[str, str] = {
    Send.CHAT: "A chat message",
    Send.COMPLETION: "A plain completion",
    Send.TURNS: "The conversation's turns",
}


def template_values(template: Template) -> dict[str, Any]:
    return {
        "Send as": template.send,
        "Template": template.template or "",
        "Pattern": template.parse or "",
        "Labels": template.pairs(),
    }


def template_fields(question: Question, draft: Draft, start: Template) -> Callable[[], Template]:
    send = st.selectbox("Send as", _SENDS, format_func=_SENDS.__getitem__, **draft.field("Send as"))
    text = None
    if send != Send.TURNS:
        text = st.text_area(
            "Template",
            height=200,
            placeholder="Sent as it is, with {prompt} and {response} filled in",
            **draft.text("Template"),
        )
    left, right = st.columns(2)
    parse = left.text_input(
        "Pattern",
        placeholder="The whole reply",
        help="A regular expression with one group around the value, such as `Verdict: (\\w+)`.",
        **draft.text("Pattern"),
    )
    pairs = right.text_area(
        "Labels",
        placeholder=f"yes={question.stands_for(is_positive=True)}\n"
        f"no={question.stands_for(is_positive=False)}",
        help="What each value stands for, one a line. Without any, a value is itself a label.",
        **draft.text("Labels"),
    )

    def written() -> Template:
        labels = [line for line in pairs.splitlines() if line.strip()]
        made = write_template(
            question, preset=start.preset, template=text, send=send, parse=parse, labels=labels
        )
        if made.template:
            made = replace(made, with_context=made.with_context or start.with_context)
        return replace(made, system=made.system or start.system) if send == Send.CHAT else made

    return written


def preset_fields(question: Question, draft: Draft, name: str) -> Callable[[], Template]:
    text = None
    if prompt := PRESETS[name].prompt:
        text = st.text_area("Template", height=160, **draft.text("Template"))
        st.caption(f"Paste all of [its authors' file]({prompt.url}), with `{prompt.name}`.")
    return lambda: write_template(question, preset=name, template=text)
