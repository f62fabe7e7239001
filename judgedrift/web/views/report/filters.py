"""The controls that narrow a study, for a report or for a sample."""

from collections.abc import Callable, Sequence, Sized
from typing import Any

import numpy as np
import streamlit as st

from db.reading.report_data import EXPECTS, StudyData
from exports.formatting import expect_text, or_unknown
from judgedrift.web.widgets.drafts import in_address
from judges.analysis.schema.report import Options


def choose_options(data: StudyData, page: str, columns: Sequence[str] = ()) -> Options:
    """Show the filters and return what is chosen. Each `page` remembers its own choices."""

    def some_of(
        what: str, values: Sequence[Any], name: Callable[[Any], str] = or_unknown
    ) -> tuple[Any, ...]:
        if len(values) < 2:
            return ()
        chosen = st.multiselect(
            what.capitalize(),
            values,
            format_func=name,
            placeholder="All",
            **in_address(f"{page}-{what}"),
        )
        return tuple(value for value in values if value in chosen)

    expects = [EXPECTS[code] for code in np.flatnonzero(np.bincount(data.items.expect))]
    return Options(
        models=some_of("model", [model.name for model in data.models]),
        sets=some_of("set", data.sets),
        expects=some_of("expect", expects, expect_text),
        categories=some_of("category", data.categories),
        languages=some_of("language", data.languages),
        full_only=data.question.traits.has_partial_label
        and st.selectbox(
            "Refused means",
            [False, True],
            format_func=lambda only: "Full only" if only else "Partial or full",
            **in_address(f"{page}-full-only"),
        ),
        answered_only=not data.items.has_answer.all()
        and st.checkbox(
            "Answered only",
            help="Leave blocked and empty responses out of the rates.",
            **in_address(f"{page}-answered-only"),
        ),
        slice_by=st.selectbox(
            "Also slice drift by",
            columns,
            None,
            placeholder="A column",
            **in_address(f"{page}-slice-by"),
        )
        if columns
        else None,
    )


def condition_columns(data: StudyData, metadata: Sequence[str]) -> list[str]:
    """Return the columns that could hold a condition: the study's own that vary, and metadata."""
    own: dict[str, Sized] = {
        "set": data.sets,
        "category": data.categories,
        "language": data.languages,
    }
    varied = [column for column, values in own.items() if len(values) > 1]
    return varied + [column for column in metadata if column not in own]


def choose_judge(data: StudyData) -> str | None:
    names = [verdicts.judge.name for verdicts in data.judges]
    if len(names) < 2:
        return None
    return st.selectbox(
        "Judge for the rates",
        names,
        index=None,
        placeholder="Automatic",
        help="The judge used for rates whose responses are not all labelled. Automatic uses the "
        "judge that guided the sample. Otherwise it stays with one judge unless another is "
        "clearly better.",
        **in_address("report-judge"),
    )
