"""In the workbench: the button that tunes a judge, what it found, and a judge's threshold."""

from dataclasses import replace

import streamlit as st

from db.access import Access
from db.judging.thresholds import USUAL_THRESHOLD, threshold_of
from db.runs import latest_runs
from db.tables import JudgeVersion
from exports.document.blocks import Chart
from exports.document.threshold_charts import threshold_panels
from exports.formatting import Unit, counted, figure_text
from exports.terms import Terms
from judgedrift.tuning_words import change_text, outcome_sentences
from judgedrift.web.shell.revision import StudyRevision, revision_of
from judgedrift.web.views.judges.common import widget_key
from judgedrift.web.views.judges.forms import saved
from judgedrift.web.views.judges.runs import price_fields, speed_fields
from judgedrift.web.views.report.blocks import show_chart
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.drafts import kept
from judges.managing.editing import set_threshold, why_no_threshold
from judges.protocol import CallsEndpoint
from judges.registry import get_kind
from judges.tuning.gain import Finding
from judges.tuning.halves import Halves
from judges.tuning.plan import TuneOptions, has_rubric, plan_tuning
from judges.tuning.threshold import AtThreshold, TuningScores
from judges.tuning.tuner import Outcome, start_tuning

_TITLES = {
    "max-calls": "Most calls",
    "max-cost": "Stop before it costs more than",
    "with": "Model that rewrites the rubric",
    "with-prices": "Its prices",
}


def can_be_tuned(access: Access, judge: JudgeVersion | None) -> bool:
    return judge is not None and (has_rubric(judge) or not why_no_threshold(access, judge))


def show(access: Access, judge: JudgeVersion, *, has_gold: bool, is_running: bool) -> None:
    if has_gold and not is_running:
        with st.container(border=True, gap="xsmall"), literal.errors_shown(_TITLES):
            _show_button(access, judge)
    if judge.tuning:
        _show_outcome(access, _outcome(access, judge, judge.id, revision_of(access)))
    if not has_rubric(judge):
        _show_threshold(access, judge, is_running=is_running)


def _show_button(access: Access, judge: JudgeVersion) -> None:
    """Draw the button and its options. What tuning would take stands under them."""
    with st.container(horizontal=True, vertical_alignment="center"):
        button = st.container(horizontal=True, width="content")
        is_paid = isinstance(get_kind(judge.kind), CallsEndpoint)
        options = _option_fields(access, judge) if is_paid else TuneOptions()
    plan = None
    try:
        run = latest_runs(access).get(judge.name)
        plan = _plan(access, judge.name, options, run.id if run else None, revision_of(access))
        literal.text(plan, muted=True)
    finally:
        button.button(
            "Tune",
            type="primary",
            disabled=plan is None,
            on_click=literal.attempt,
            args=(lambda: start_tuning(access, judge.name, options),),
        )


@st.cache_data(max_entries=8, show_spinner=False)
def _plan(
    _access: Access, name: str, options: TuneOptions, last_run: int | None, revision: StudyRevision
) -> str:
    return str(plan_tuning(_access, name, options))


def _option_fields(access: Access, judge: JudgeVersion) -> TuneOptions:
    key = widget_key("tune", judge.name)
    with st.popover("Limits", key=key):
        calls = st.number_input(
            _TITLES["max-calls"], 1, value=None, placeholder="Automatic", **kept(key, "most calls")
        )
        cost = price_fields(access, judge, key)
    speed = speed_fields(key)
    options = TuneOptions(calls, cost, concurrency=speed.concurrency, timeout=speed.timeout)
    if not has_rubric(judge):
        return options
    with st.popover("Rewriter", key=f"{key}-with"):
        model = st.text_input(
            _TITLES["with"],
            placeholder="The judge's own",
            help="A model at the judge's endpoint, or the name of another LLM judge.",
            **kept(key, "with"),
        ).strip()
        prices = st.text_input(
            _TITLES["with-prices"], placeholder="IN,OUT", disabled=not model, **kept(key, "prices")
        )
    return replace(options, with_model=model, with_prices=prices or None) if model else options


@st.cache_data(max_entries=8, show_spinner=False)
def _outcome(
    _access: Access, _judge: JudgeVersion, judge_id: int, revision: StudyRevision
) -> Outcome:
    return Outcome.of(_access, _judge)


def _show_outcome(access: Access, outcome: Outcome) -> None:
    is_better = outcome.gain and outcome.gain.finding == Finding.BETTER
    sentences = outcome_sentences(access.question, outcome)
    if outcome.step.changed == "threshold":
        sentences.insert(0, change_text(outcome))
    literal.notice("success" if is_better else "warning", " ".join(sentences))
    if outcome.step.changed == "rubric":
        with st.expander("What tuning changed in the rubric", expanded=True):
            literal.text(change_text(outcome))


@st.cache_data(max_entries=8, show_spinner=False)
def _scores(
    _access: Access, _judge: JudgeVersion, judge_id: int, revision: StudyRevision
) -> tuple[TuningScores, list[AtThreshold]]:
    scores = TuningScores.of(_access, _judge, Halves.of(_access))
    return scores, scores.curve()


def _show_threshold(access: Access, judge: JudgeVersion, *, is_running: bool) -> None:
    """Plot kappa and drift against the threshold, under a field that sets it."""
    terms, current = Terms(access.question), threshold_of(judge.settings)
    scores, curve = _scores(access, judge, judge.id, revision_of(access))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.number_input(
            "Threshold",
            0.0,
            1.0,
            current,
            step=0.05,
            format="%g",
            placeholder="The judge's own",
            width=220,
            key=f"threshold-{judge.id}",
        )
        chosen = None if typed is None else round(typed, 14)
        if st.button("Save the threshold", disabled=chosen == current or is_running):
            with literal.errors_shown():
                saved(access, set_threshold(access, judge, chosen))
        if curve and chosen:
            at = scores.at(chosen)
            kappa, drift = figure_text(at.kappa, Unit.SCORE), figure_text(at.drift, Unit.POINTS)
            literal.text(f"Kappa {kappa}, and drift {drift} points.", muted=True)
    if curve:
        points = [(one.threshold, one.kappa, one.drift) for one in curve]
        note = (
            f"On {counted(len(scores.scores), 'gold item')} of the tuning half, with 95% "
            f"intervals. A score at or above the threshold counts as {terms.positive}. Saving a "
            "new threshold makes a new version of the judge, with no new calls."
        )
        panels = threshold_panels(terms, points, chosen or USUAL_THRESHOLD)
        show_chart(Chart("Against the threshold", panels, note))
