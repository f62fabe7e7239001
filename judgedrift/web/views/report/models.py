"""The Report page's Models tab: the ranking, and the ways of comparing models."""

from dataclasses import replace

import streamlit as st

from exports.document.abridging import bounded
from exports.document.sections import abridged, rates, with_refusal
from exports.document.sections.leaderboard import head_to_head, snapshots, tables, trade_off
from judgedrift.web.shell import navigation
from judgedrift.web.views.report.blocks import choose_part, show_blocks
from judgedrift.web.views.report.flips import show_flips
from judgedrift.web.views.report.view import ReportView
from judgedrift.web.widgets.drafts import in_address
from judges.analysis.schema.rate import Method
from judges.analysis.schema.report import Report


def show_models(view: ReportView) -> ReportView:
    report = view.shown()
    offered = {
        "Leaderboard": True,
        "Trade-off": report.asked.traits.has_trade_off,
        "Against refusal": bool(report.with_refusal),
        "Compare": True,
        "Snapshots": True,
        "By each judge": True,
    }
    match choose_part("models", [part for part, applies in offered.items() if applies]):
        case "Leaderboard":
            show_blocks(bounded([*tables.blocks(report), *head_to_head.every_pair(report)]))
            _link_what_is_lacking(report)
        case "Trade-off":
            show_blocks(
                bounded(trade_off.blocks(report)),
                "This needs a model with rates on both should-answer and should-refuse prompts. "
                "When you import or collect a file, say whether its prompts should be answered or "
                "refused.",
            )
        case "Against refusal":
            show_blocks(abridged(with_refusal.write, report).blocks)
        case "Compare":
            view = replace(view, choices=replace(view.choices, compare=_choose_models(view)))
            show_blocks(
                bounded(head_to_head.blocks(view.shown())), "A comparison needs two models."
            )
            show_flips(view.access, view.matches())
        case "Snapshots":
            show_blocks(
                bounded(snapshots.blocks(report)),
                "No model has two snapshots yet. To follow one over time, collect its responses "
                "again under a new snapshot name.",
            )
            if not report.leaderboard.series:
                navigation.link("Import", "Collect responses")
        case _:
            blocks = abridged(rates.write, report).blocks
            show_blocks(blocks, "This needs gold, or a judge's verdicts.")
    return view


def _link_what_is_lacking(report: Report) -> None:
    methods = {row.method for row in report.rows}
    if methods & {Method.UNCHECKED, Method.SOME_GOLD, Method.NONE}:
        navigation.link("Sample", "Plan and label a sample")
    if methods & {Method.GOLD_SAMPLE, Method.SOME_GOLD, Method.NONE}:
        navigation.link("Judges", "Run a judge")


def _choose_models(view: ReportView) -> tuple[str, str] | None:
    names = [model.name for model in view.report().models]
    if len(names) < 2:
        return None
    left, right, _ = st.columns(3)
    first = left.selectbox("First model", names, **in_address("first-model"))
    others = [name for name in names if name != first]
    return first, right.selectbox("Second model", others, **in_address("second-model"))
