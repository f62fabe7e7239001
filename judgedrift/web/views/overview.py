"""The Overview page: how far the study has come, and how well its people agree."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import streamlit as st

from db.access import OWNERS, READERS, Access
from db.formatting import with_flag
from db.items.filters import ItemFilter
from db.labelling.annotator_languages import list_stuck_languages
from db.labelling.guidelines import list_waiting_examples
from db.question import Question
from db.reading.overview import (
    HASTY_SECONDS,
    PersonProgress,
    count_missing,
    list_stuck_items,
    progress_by_person,
)
from db.sampling.samples import SampleProgress, list_samples
from db.studies import count_states, get_study
from db.tables import Shown, State, Study
from exports.document.abridging import FEW_ROWS, THE_REST
from exports.document.conclusions.warnings import why_left_out
from exports.document.sections.people import cohen_kappa_title
from exports.formatting import Unit, counted, figure_text, interval_text, value_text
from judgedrift.web.shell.navigation import link, open_items
from judgedrift.web.shell.revision import MOST_ITEMS_UNASKED, StudyRevision, revision_of
from judgedrift.web.shell.sample_progress import show_progress
from judgedrift.web.views.sample.margins import show_margins
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.disclosure import may_show
from judgedrift.web.widgets.markup import label_chip, label_words, utc_text
from judges.analysis.scores.agreement import study_agreement
from judges.metrics.agreement import MOST_RESAMPLED, Agreement

MOST_STUCK_ROWS = 50
MOST_HASTY_SHARE = 0.25
MOST_LABEL_COLUMNS = 5
MOST_CONFUSED_ROWS = 6
_WEIGHTED = (
    " The measures are weighted, since items had unequal chances of being drawn. The counts are "
    "not."
)


def show(access: Access) -> None:
    st.title("Overview")
    study, states = get_study(access), count_states(access)
    if study.about:
        literal.text(study.about, muted=True)
    _show_states(states)
    if stuck := list_stuck_languages(access):
        remedy = "An owner can invite a reader, or change who reads what, in Settings."
        literal.notice("warning", " ".join([*map(str, stuck), remedy]))
    if access.role in OWNERS:
        _show_waiting_examples(access)
    if access.question.retired:
        st.caption("This question is retired: nobody is asked it, and its disputes are on hold.")
    elif open_samples := [progress for progress in list_samples(access) if progress.is_open]:
        _show_sample(access, open_samples, states)
    agreement = _agreement(access, revision_of(access))
    weighted = any(pair.weighted_confusion for pair in agreement.pairs)
    _show_people(access, agreement)
    if weighted and access.role in OWNERS:
        st.caption(
            "These are raw counts of labels. Do not read their shares as a model's rates: those "
            "are on the Report page."
        )
    _show_agreement(access.question, agreement, count_missing(access)["skipped"], weighted=weighted)
    if access.role in OWNERS:
        _show_stuck(access, study)


@st.cache_resource(max_entries=8, show_spinner=False)
def _agreement(_access: Access, revision: StudyRevision) -> Agreement:
    return study_agreement(_access)


def _show_states(states: dict[State, int]) -> None:
    rare = (State.EXCLUDED, State.NO_ANSWER)
    figures = {"Items": sum(states.values())}
    figures |= {state.text: n for state, n in states.items() if n or state not in rare}
    for column, (name, figure) in zip(st.columns(len(figures)), figures.items(), strict=True):
        hint = (
            "Empty or blocked responses, which skip the queue."
            if name == State.NO_ANSWER.text
            else None
        )
        column.metric(name, f"{figure:,}", border=True, help=hint)


def _show_sample(
    access: Access, open_samples: list[SampleProgress], states: dict[State, int]
) -> None:
    with st.container(border=True):
        progress, margins = (
            st.columns([2, 3], gap="large") if access.role in READERS else (st.container(), None)
        )
        with progress:
            show_progress(open_samples, states)
            if access.role in OWNERS:
                link("Sample", "Draw more, or close the sample")
        if margins:
            with margins:
                show_margins(access, is_large=sum(states.values()) > MOST_ITEMS_UNASKED)


def _show_people(access: Access, agreement: Agreement) -> None:
    st.subheader("People")
    people = progress_by_person(access)
    # Not a dict: a label may be called "Skipped".
    columns: list[tuple[str, Callable[[PersonProgress], str]]] = [
        ("Name", lambda person: person.name),
        ("Labels", lambda person: f"{person.total:,}"),
        ("Skipped", lambda person: f"{person.skipped:,}"),
    ]
    if access.role in OWNERS:
        columns += [
            *((words, partial(_share, labels)) for words, labels in _mix_columns(access.question)),
            ("Agrees with others", partial(_agreement_with_others, agreement)),
            ("Median time", lambda p: f"{p.median_seconds:.1f} s" if p.median_seconds else ""),
        ]
    columns.append(("Last label", lambda p: utc_text(p.last_label_at) if p.last_label_at else ""))
    rows = [[cell(person) for _, cell in columns] for person in people]
    literal.table([heading for heading, _ in columns], rows)
    for person in people:
        if person.hasty_share > MOST_HASTY_SHARE:
            literal.notice(
                "warning",
                f"{person.name} gave {person.hasty_share:.0%} of their labels in under "
                f"{HASTY_SECONDS:.0f} second, which is too fast to read most responses.",
            )


def _mix_columns(question: Question) -> list[tuple[str, tuple[str, ...]]]:
    if len(question.labels) > MOST_LABEL_COLUMNS:
        return [(literal.excerpt(question.side_words(is_positive=True), 60), question.positive)]
    return [(label_words(question, label), (label,)) for label in question.labels]


def _share(labels: tuple[str, ...], person: PersonProgress) -> str:
    return f"{sum(person.mix[label] for label in labels) / person.total:.0%}" if person.mix else ""


def _agreement_with_others(agreement: Agreement, person: PersonProgress) -> str:
    pairs = [pair for pair in agreement.pairs if person.name in (pair.first, pair.second)]
    same = sum(row[code] for pair in pairs for code, row in enumerate(pair.confusion))
    compared = sum(pair.n for pair in pairs)
    return f"{same:,} of {compared:,}" if compared else ""


def _show_agreement(
    question: Question, agreement: Agreement, skipped: int, *, weighted: bool
) -> None:
    st.subheader("Agreement")
    if why := why_left_out(agreement):
        literal.notice("info", why)
    elif not agreement.n:
        st.markdown("No item has two blind labels yet.")
    if not agreement.n:
        return
    st.caption(
        "Agreement uses each person's last label before they saw anyone else's. Intervals resample "
        "prompts."
        + (_WEIGHTED if weighted else "")
        + (
            f" It leaves out {counted(skipped, 'item')} that people skipped, which are often the "
            "hard ones."
            if skipped
            else ""
        )
    )
    measures = [
        ("Percent agreement", agreement.percent_agreement, Unit.PERCENT),
        (cohen_kappa_title(agreement), agreement.cohen_kappa, Unit.SCORE),
        ("Fleiss' kappa", agreement.fleiss_kappa, Unit.SCORE),
        ("Krippendorff's alpha, nominal", agreement.alpha_nominal, Unit.SCORE),
    ]
    if question.is_ordered:
        measures.append(("Krippendorff's alpha, ordinal", agreement.alpha_ordinal, Unit.SCORE))
    if question.is_scale:
        measures.append(("Krippendorff's alpha, interval", agreement.alpha_interval, Unit.SCORE))
    left, right = st.columns(2, gap="large")
    with left:
        literal.table(
            ["Measure", "Value", "95% interval", "Items"],
            [
                (name, value_text(figure.value, unit), interval_text(figure, unit), f"{figure.n:,}")
                for name, figure, unit in measures
            ],
        )
        for reason in dict.fromkeys(figure.reason for _, figure, _ in measures if figure.reason):
            names = [name for name, figure, _ in measures if figure.reason == reason]
            literal.text(f"{'; '.join(names)}: {reason}", muted=True)
    with right:
        _show_confused(question, agreement)
    pairs = agreement.pairs
    if len(pairs) > MOST_RESAMPLED:
        st.caption(f"The {FEW_ROWS} of {len(pairs):,} pairs that share the most items. {THE_REST}")
        pairs = sorted(pairs, key=lambda pair: -pair.n)[:FEW_ROWS]
    if pairs and len(agreement.people) > 2:
        literal.table(
            ["Pair", "Items", "Agreement", "Cohen's kappa"],
            [
                (
                    f"{pair.first} and {pair.second}",
                    f"{pair.n:,}",
                    figure_text(pair.percent_agreement, Unit.PERCENT),
                    figure_text(pair.cohen_kappa, Unit.SCORE),
                )
                for pair in pairs
            ],
        )


def _show_confused(question: Question, agreement: Agreement) -> None:
    chips = [label_chip(question, label) for label in question.labels]
    rows = [
        (chips[one], chips[other], agreement.confused[one][other])
        for one, other in combinations(range(len(chips)), 2)
    ]
    rows.sort(key=lambda row: -row[2])
    if len(rows) > MOST_CONFUSED_ROWS:
        rows = [row for row in rows if row[2]]
    if rows:
        literal.table(
            ["One said", "Another said", "Items"], rows[:MOST_CONFUSED_ROWS], text_columns=2
        )
    if rarer := rows[MOST_CONFUSED_ROWS:]:
        st.caption(f"And {counted(len(rarer), 'more pair')} of labels.")


def _show_waiting_examples(access: Access) -> None:
    if waiting := list_waiting_examples(access):
        examples = counted(len(waiting), "pinned example")
        literal.notice(
            "warning",
            f"{examples} cannot get enough labels, since the guidelines show the answer for a "
            "pinned example, and so nobody is asked to label it. Unpin an example to have it "
            "labelled; until then it counts as skipped.",
        )
        if st.button(f"Open {examples}"):
            open_items(ItemFilter(item_ids=tuple(waiting)), "Pinned and short of labels")


def _skip_text(name: str, note: str, flagged: bool) -> str:
    return ": ".join(filter(None, [with_flag(name, flagged), note]))


def _show_stuck(access: Access, study: Study) -> None:
    stuck = list_stuck_items(access, study.labels_per_item)
    if not stuck:
        return
    st.subheader("Skipped and still open")
    shown = stuck[:MOST_STUCK_ROWS]
    with_notes = may_show(access, [Shown.NOTES], [item.item_id for item in shown], key="skips")
    literal.table(
        ["Prompt", "Skipped by", "What it needs"],
        [
            (
                item.prompt[:200],
                "\n".join(_skip_text(*skip) if with_notes else skip[0] for skip in item.skips),
                f"{counted(item.labels_missing, 'more label')}. "
                + (
                    "Others can still label it."
                    if item.people_left >= item.labels_missing
                    else "Stuck: someone who skipped it must label it, or a new labeller must "
                    "join. Exclude it only if the item is faulty."
                ),
            )
            for item in shown
        ],
        text_columns=3,
    )
    if st.button(f"Open {counted(len(stuck), 'skipped item')}"):
        open_items(
            ItemFilter(item_ids=tuple(item.item_id for item in stuck)), "Skipped and still open"
        )
