"""The workbench: edit a judge, and see what that fixed and broke."""

import streamlit as st

from db.access import Access
from db.judging.results import has_tuning_gold
from db.judging.versions import judge_versions
from db.tables import JudgeVersion
from exports.document.blocks import Table
from judgedrift.judge_tables import change_table
from judgedrift.web.shell import navigation
from judgedrift.web.views.judges.common import (
    pick_place,
    show_judged,
    show_table,
    weights_of,
    widget_key,
)
from judgedrift.web.widgets import literal
from judges.managing.workbench import Change, ComparedItem, compare_versions


def introduce(access: Access) -> bool:
    """Explain the workbench, and return whether there is gold to tune on."""
    has_gold = has_tuning_gold(access)
    if has_gold:
        st.caption(
            "A judge scores too well on the gold that it was tuned on. So this page shows only "
            "half of the gold, split by prompt, and the report scores what you save here on the "
            "other half."
        )
    else:
        literal.notice("info", "You can edit the judge, but there is no gold to try it on yet.")
        navigation.link("Label", "Label items")
    return has_gold


def show_last_change(access: Access, judge: JudgeVersion) -> ComparedItem | None:
    """Compare the version with the latest earlier one that has judged gold, or show it alone."""
    weights = weights_of(access)
    change, before = compare_versions(access, judge, judge, weights), None
    if not change.paired and not change.no_verdict:
        literal.notice("info", "Run this version on gold to see where it goes wrong.")
        return None
    for earlier in judge_versions(access, judge.name)[1:]:
        if (paired := compare_versions(access, earlier, judge, weights)).paired:
            change, before = paired, f"Version {earlier.version}"
            break
    return show_change(access, change, before, f"Version {judge.version}")


def show_change(
    access: Access, change: Change, before: str | None, after: str
) -> ComparedItem | None:
    """Show the scores and then one item at a time, and return that item.

    `before` names the earlier side, or is None to show the later one alone.
    """
    groups = {"Wrong": change.wrong, "No verdict": change.no_verdict}
    if before:
        show_table(change_table(change, before, after))
        groups = {"Broke": change.broke, "Fixed": change.fixed} | groups
    else:
        table = change_table(change, "", after)
        rows = [row[::2] for row in table.rows]
        title = f"Wrong on {len(change.wrong):,} of {change.paired:,}"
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
    show_judged(access, row.gold.case, row.gold.as_given, said, "workbench")
    return row
