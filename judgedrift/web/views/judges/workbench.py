"""The workbench: edit a keyword list or a rubric, and see what that fixed and broke."""

from dataclasses import replace

import streamlit as st

from db.access import Access
from db.judging.results import gold_cases, has_tuning_gold
from db.judging.versions import judge_versions
from db.labelling.guidelines import get_guidelines
from db.tables import JudgeVersion
from exports.analysis.judge_standings import JudgeStanding
from exports.document.blocks import Table
from judgedrift.judge_tables import change_table, keywords_of, phrase_table
from judgedrift.web.shell import navigation
from judgedrift.web.views.judges.common import pick_place, show_judged, show_table, widget_key
from judgedrift.web.views.judges.forms import (
    keyword_fields,
    keyword_values,
    require_new_name,
    saved,
)
from judgedrift.web.views.judges.runs import start
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import Draft, kept
from judges.kinds.llm.rubric import Rubric, RubricExample
from judges.managing.adding import add_keyword, reword_llm
from judges.managing.workbench import Change, ComparedItem, compare_lists, compare_versions
from judges.registry import BUILT_IN
from judges.running.forecast import forecast_rubric
from judges.running.runner import RunOptions

_GOLD_ONLY = RunOptions(gold_only=True)


def show(access: Access, standing: JudgeStanding, *, is_running: bool) -> None:
    has_gold = has_tuning_gold(access)
    if has_gold:
        st.caption(
            "Tuning on gold flatters a judge. So this shows half of the gold, split by prompt, "
            "and the report scores what you save here on the other half."
        )
    else:
        literal.notice("info", "You can edit the judge, but there is no gold to try it on yet.")
        navigation.link("Label", "Label items")
    if standing.judge and "rubric" in standing.judge.settings:
        _tune_rubric(access, standing.judge, has_gold=has_gold, is_running=is_running)
    else:
        _tune_keywords(access, standing, has_gold=has_gold, is_running=is_running)


def show_change(
    access: Access, change: Change, before: str | None, after: str
) -> ComparedItem | None:
    """The scores, then one item at a time, which is given back. `before` is None for no change."""
    groups = {"Wrong": change.wrong, "No verdict": change.no_verdict}
    if before:
        show_table(change_table(change, before, after))
        groups = {"Broke": change.broke, "Fixed": change.fixed} | groups
    else:
        table = change_table(change, "", after)
        rows = [row[::2] for row in table.rows]
        title = f"Wrong on {len(change.wrong):,} of {change.after.n:,}"
        show_table(Table(title, table.columns[::2], rows, table.note))
    groups = {f"{words} ({len(rows):,})": rows for words, rows in groups.items() if rows}
    if not groups:
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        group = st.radio(
            "Items", groups, horizontal=True, label_visibility="collapsed", width="stretch"
        )
        row = groups[group][pick_place(len(groups[group]), widget_key("place", after + group))]
    said = [(before, row.before), (after, row.after)] if before else [(after, row.after)]
    show_judged(access, row.gold.case, row.gold.label, said, "workbench")
    return row


def _tune_keywords(
    access: Access, standing: JudgeStanding, *, has_gold: bool, is_running: bool
) -> None:
    name, judge, current = standing.name, standing.judge, keywords_of(standing)
    editor, results = st.columns([2, 3], gap="large")
    with editor:
        edits = Draft(("keywords", name), keyword_values(current))
        draft = keyword_fields(current, edits)()
        is_copy, target = name in BUILT_IN or judge is None, name
        if is_copy:
            target = st.text_input("Name of your copy", f"my-{name}", **kept("copy of", name))
        words = "Save and run" if is_copy else "Save as a new version and run"
        if edits.save_button(words, even_unchanged=True, disabled=is_running and not is_copy):
            with literal.errors_shown():
                if is_copy:
                    require_new_name(access, target)
                tuned = has_gold and draft != current
                made = add_keyword(access, target, draft, tuned=tuned)
                start(access, [made.name], RunOptions())
                saved(access, made, edits)
        if has_gold:
            st.caption("Press Ctrl+Enter in the list to try it. Nothing is stored until you save.")
    if not has_gold:
        return
    with results:
        change = compare_lists(access, current, draft)
        show_change(access, change, *(("Saved", "Draft") if draft != current else (None, "Saved")))
    show_table(phrase_table(draft, gold_cases(access, tuning_part=True), tuning_part=True))


def _tune_rubric(access: Access, judge: JudgeVersion, *, has_gold: bool, is_running: bool) -> None:
    current = Rubric.from_settings(judge.settings)
    stored = {"Rubric": current.rubric, "Guidelines": bool(current.guidelines)}
    edits = Draft(("rubric", judge.name), stored | {"Examples": current.examples})
    editor, results = st.columns([2, 3], gap="large")
    with editor:
        text = st.text_area("Rubric", height=300, **edits.text("Rubric"))
        guided = st.checkbox("Add the study's guidelines", **edits.field("Guidelines"))
        _show_examples(edits)
        examples = edits["Examples"]
        guidelines = get_guidelines(access).text if guided else None
        draft = replace(current, rubric=text.strip(), guidelines=guidelines, examples=examples)
        words = "Save and run on gold" if has_gold else "Save"
        if edits.save_button(words, even_unchanged=True, disabled=is_running):
            with literal.errors_shown():
                made = reword_llm(access, judge, draft, tuned=has_gold and draft != current)
                if has_gold:
                    start(access, [made.name], _GOLD_ONLY)
                saved(access, made, edits)
        if has_gold:
            ahead = forecast_rubric(access, None, draft, _GOLD_ONLY)
            literal.text(f"A new version takes {ahead}", muted=True)
    if has_gold:
        with results:
            _show_last_change(access, judge, edits)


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


def _show_last_change(access: Access, judge: JudgeVersion, edits: Draft) -> None:
    change, before = compare_versions(access, judge, judge), None
    if not change.after.n and not change.no_verdict:
        literal.notice("info", "Run this version on gold to see where it goes wrong.")
        return
    for earlier in judge_versions(access, judge.name)[1:]:
        if (paired := compare_versions(access, earlier, judge)).difference.n:
            change, before = paired, f"Version {earlier.version}"
            break
    if row := show_change(access, change, before, f"Version {judge.version}"):
        example, examples = RubricExample.of(row.gold), edits["Examples"]
        st.button(
            "Use as an example",
            disabled=example in examples,
            on_click=edits.set,
            args=["Examples", (*examples, example)],
            help="Items with this prompt are then scored apart.",
        )
