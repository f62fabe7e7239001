"""The Sample page's three questions, and the draw that follows from the answers."""

from dataclasses import replace
from typing import Any

import streamlit as st

from db.access import OWNERS, Access
from db.errors import StaleError
from db.reading.overview import LabellingPace, labelling_pace
from db.reading.report_data import StudyData
from db.responses import Expect
from exports.document.blocks import Table, Text, section
from exports.document.plan import describe_plan
from exports.document.samples import describe_draw
from exports.formatting import counted
from exports.terms import Terms
from judgedrift.web.shell import navigation
from judgedrift.web.shell.revision import StudyRevision, revision_of
from judgedrift.web.views.report.blocks import show_section
from judgedrift.web.views.report.filters import choose_options, condition_columns
from judgedrift.web.views.report.view import ReportView, study_data
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import kept, own_key
from judges.analysis.build import open_scope
from judges.analysis.samples.draw import draw_sample
from judges.analysis.samples.plan import DEFAULT_MARGIN, Plan, make_plan
from judges.analysis.schema.report import Options

# A judge's name, True for the best guide, or False for none.
Guide = str | bool
_MINUTES, _MINUTES_TO_BEGIN = 60, 20


def show_planning(access: Access, newest: int, *, is_large: bool) -> None:
    """Show the plan and its button to draw. `newest` is the id of the last drawn sample, or 0."""
    revision = _held_revision(access, newest) if is_large else revision_of(access)
    data, pace = study_data(access, revision), labelling_pace(access)
    st.markdown("##### 1. What do you want to report?")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        aim = choose_options(data, "sample")
        if columns := condition_columns(
            data, ReportView(access, revision, data, aim).metadata_columns()
        ):
            by = st.multiselect(
                "A rate for each",
                columns,
                max_selections=2,
                placeholder="Model only",
                help="Each value of the column, such as each attack, is sampled separately, so "
                "that it gets its own rate.",
                **kept("sample", "by"),
            )
            aim = replace(aim, by=tuple(by))
    people = data.study.labels_per_item
    who = {1: "one person", 2: "two people"}.get(people, f"{people} people")
    st.markdown(f"##### 2. How long can {who} spare?")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        budget, margin = _choose_size(Terms(data.question), pace, has_judge=bool(data.judges))
        guide = _choose_guide(data)
    st.markdown("##### 3. What will that buy?")
    with literal.errors_shown():
        plan = _plan(access, data, revision, aim, guide, budget, margin)
        blocks = describe_plan(plan, pace, with_flags=False).blocks
        show_section(section("", *(block for block in blocks if isinstance(block, Text))))
        if plan.budget:
            if not data.judges or plan.not_run:
                navigation.link("Judges", "Run a judge to guide the sample")
            _offer_draw(access, plan, pace, newest)
        show_section(section("", *(block for block in blocks if isinstance(block, Table))))


def fill_in(command: list[str]) -> None:
    """Set the plan's fields to the options of a `sample draw` command."""

    def given(option: str) -> list[str]:
        pairs = zip(command[2::2], command[3::2], strict=True)
        return [value for flag, value in pairs if flag == f"--{option}"]

    fields: dict[tuple[str, ...], object] = {
        ("sample", "by"): given("by"),
        ("plan by",): "Items",
        ("budget",): int(given("budget")[0]),
        ("guide",): next(iter(given("guide")), True),
    }
    st.session_state.update({own_key(*name): value for name, value in fields.items()})
    for name in ("model", "set", "category", "language"):
        st.session_state[f"sample-{name}"] = given(name)
    st.session_state["sample-expect"] = list(map(Expect, given("expect")))


def _held_revision(access: Access, newest: int) -> StudyRevision:
    """Return the revision to plan on. A large study is read again only when the user asks."""
    key, latest = own_key("planned on", newest), revision_of(access)
    held: StudyRevision = st.session_state.setdefault(key, latest)
    with st.container(key="stale-plan", horizontal=True, vertical_alignment="center"):
        if held != latest:
            literal.notice("warning", "The study has changed since this plan was begun.")
            st.button("Refresh", on_click=st.session_state.pop, args=(key, None))
    return held


def _choose_size(
    terms: Terms, pace: LabellingPace, *, has_judge: bool
) -> tuple[int | None, float | None]:
    """Ask for the size of the sample, and return either a budget or a margin."""
    way = st.segmented_control(
        "Plan by", ("Time", "Items", "Margin"), default="Time", required=True, **kept("plan by")
    )
    if way == "Margin":
        factor, digits = terms.unit.scale, 2 if terms.is_scale else 1
        length, least = terms.length * factor, 10.0**-digits
        look: dict[str, Any] = kept("margin", length) | {"format": f"%.{digits}f", "width": 200}
        bounds = (least, 0.49 * length, DEFAULT_MARGIN * length, 5 * least)
        return None, st.number_input(f"Within ± {terms.points}", *bounds, **look) / factor
    if way == "Items":
        return st.number_input(
            "Items to draw", 1, 10**9, 100, 10, width=200, **kept("budget")
        ), None
    minutes = _MINUTES if has_judge else _MINUTES_TO_BEGIN
    look = kept("minutes", minutes) | {"width": 200}
    minutes = st.number_input("Minutes each", 1, 10**6, minutes, 10, **look)
    return max(1, int(minutes * 60 / pace.seconds)), None


def _choose_guide(data: StudyData) -> Guide:
    if not data.judges:
        return False
    words: dict[Guide, str] = {True: "Automatic", False: "None: draw evenly"}
    guides: list[Guide] = [True, *(verdicts.judge.name for verdicts in data.judges), False]
    chosen: Guide = st.selectbox(
        "Guide",
        guides,
        format_func=lambda guide: words.get(guide, str(guide)),
        help="The sample is stratified by this judge's verdicts, with more items where they are "
        "least certain. Labellers never see the verdicts. Automatic picks the judge that "
        "best fits the labels so far.",
        width=260,
        **kept("guide"),
    )
    return chosen


@st.cache_resource(max_entries=32, ttl="1h", show_spinner="Working out the plan…")
def _plan(
    _access: Access,
    _data: StudyData,
    revision: StudyRevision,
    aim: Options,
    guide: Guide,
    budget: int | None,
    margin: float | None,
) -> Plan:
    scope = open_scope(_access, aim, _data if guide else replace(_data, judges=[]))
    return make_plan(scope, margin, guide if isinstance(guide, str) else None, budget)


def _offer_draw(access: Access, plan: Plan, pace: LabellingPace, newest: int) -> None:
    if access.role not in OWNERS:
        st.caption("An owner can draw this sample.")
        return
    with st.container(horizontal=True):
        words = f"Draw {counted(plan.budget, 'item')}"
        size = 0
        if plan.first_round:
            first = f"Draw a first round of {plan.first_round:,}"
            if st.button(first, type="primary", key=own_key("first round", newest)):
                size = plan.first_round
        if st.button(
            words, type="secondary" if plan.first_round else "primary", key=own_key("draw", newest)
        ):
            size = plan.budget
        with st.expander("Seed", width=200):
            seed = st.number_input(
                "Seed of the draw", 0, 2**53 - 1, None, placeholder="The study's", **kept("seed")
            )
    if not size:
        return
    try:
        with st.spinner("Drawing…"):
            drawn = draw_sample(access, plan.aim, size, plan.judge, seed, newest_seen=newest)
        literal.flash("success", describe_draw(drawn, size, plan.labels_per_item, pace))
    except StaleError as error:
        literal.flash("info", error.message)
    st.rerun()
