"""The form that loads a judge from its file."""

import streamlit as st

from db.access import Access
from db.errors import InputError
from db.tables import JudgeVersion
from judgedrift.judge_files import load_judge
from judgedrift.web.server import served
from judgedrift.web.views.judges.forms import Adder, KindPage
from judgedrift.web.widgets.drafts import Draft, drop_uploads, kept_uploads
from judges.managing.files import read_file
from judges.protocol import CallsEndpoint
from judges.registry import get_kind


def _form(access: Access, draft: Draft) -> Adder:
    file = next(iter(kept_uploads("A file that “Save to a file” made", "judge")), None)
    saved = read_file(file.getvalue()) if file else None
    endpoint: dict[str, str | bool] = {}
    if saved and isinstance(get_kind(saved.kind), CallsEndpoint):
        st.caption("The file names no endpoint. A run sends the prompts and responses to yours.")
        left, right = st.columns(2)
        endpoint = {
            "base_url": left.text_input("Base URL", **draft.text("Base URL")),
            "api_key_env": right.text_input(
                "Environment variable that holds the key", **draft.text("Variable")
            ),
            "may_set_up": not served.is_team(),
        }

    def add(name: str) -> JudgeVersion:
        if file is None:
            raise InputError("Choose the judge's file.")
        judge = load_judge(access, name, file.getvalue(), file.name, **endpoint)
        drop_uploads("judge")
        return judge

    return add


PAGE = KindPage("From a file", lambda _: {"Base URL": "", "Variable": ""}, _form)
