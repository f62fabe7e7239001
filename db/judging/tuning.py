"""What tuning a judge reads and keeps: people's reasons, paid replies, and its own history."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from sqlalchemy import exists
from sqlmodel import Session, col, delete, select

from db.access import OWNERS, READERS, Access
from db.chunks import chunks
from db.items.filters import also_in_study, in_study, visible
from db.items.standings import GOLD, in_state, standing_on
from db.judging.thresholds import with_threshold
from db.judging.verdicts import FOR_TUNING
from db.judging.versions import before_tuning, versions_named
from db.runs import require_holder
from db.tables import (
    Annotation,
    Comment,
    Decision,
    Item,
    JudgeVersion,
    Standing,
    State,
    TuningCall,
    Verdict,
)

# Settings that change when a judge is renewed, and not by anyone's choice.
_FOLLOW_GOLD = ("gold", "gold_items", "training", "notes", "api_key_env")


@dataclass(frozen=True)
class TuningStep:
    """How `judge tune` made one version. Both kappas are of the tuning half, and so flatter."""

    changed: Literal["threshold", "rubric"]
    from_version: int
    # The gold of the tuning half that the choice was made on.
    n: int
    kappa_before: float
    kappa_after: float
    # For a rubric: the model that wrote it, and how many rubrics that model proposed.
    rewriter: str | None = None
    proposals: int = 0
    # The limit on calls or cost ended the search.
    met_limit: bool = False
    # The judge's current version no longer has that threshold or rubric.
    superseded: bool = False


@dataclass(frozen=True)
class TuningHistory:
    """What a reader needs to know of how a judge was tuned."""

    # How many different tuned versions have been scored on the held-back half.
    looks: int = 0
    steps: tuple[TuningStep, ...] = ()
    # Nothing but its threshold has changed since its last version that was not tuned.
    only_threshold: bool = False


def tuning_history(access: Access, judge: JudgeVersion) -> TuningHistory:
    with access.read(READERS) as session:
        return load_tuning_history(session, access, judge)


def load_tuning_history(session: Session, access: Access, judge: JudgeVersion) -> TuningHistory:
    """Return the history of all the judge's versions, whether tuned by hand or by command."""
    if judge.version == 1 and not judge.tuned:
        return TuningHistory()
    versions = versions_named(session, access, judge.name, visible(JudgeVersion))[::-1]
    scored = {
        json.dumps(chosen_settings(version.settings), sort_keys=True)
        for version in versions
        if version.tuned and _has_judged_held_back(session, access, version)
    }
    steps = []
    for version in versions:
        if version.tuning:
            step = TuningStep(**version.tuning)
            is_kept = version.settings[step.changed] == judge.settings.get(step.changed)
            steps.append(replace(step, superseded=not is_kept))
    untuned = before_tuning(versions[::-1])
    since = [
        with_threshold(version.settings, None)
        for version in versions
        if untuned and version.version >= untuned.version
    ]
    only_threshold = bool(since) and all(settings == since[0] for settings in since)
    return TuningHistory(len(scored), tuple(steps), only_threshold)


def chosen_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings without those that change when a judge is renewed."""
    return {key: value for key, value in settings.items() if key not in _FOLLOW_GOLD}


def _has_judged_held_back(session: Session, access: Access, judge: JudgeVersion) -> bool:
    labelled = exists().where(
        col(Verdict.item_id) == Item.id,
        col(Verdict.judge_id) == judge.id,
        col(Verdict.label).is_not(None),
    )
    held_back = also_in_study(access.study_id), in_state(access, State.GOLD), ~FOR_TUNING
    return session.exec(select(Item.id).where(*held_back, labelled).limit(1)).first() is not None


def reasons_for_gold(access: Access, item_ids: Collection[int]) -> dict[int, list[str]]:
    """Return why people chose each item's gold, without their names. Held-back items get none.

    The reasons for settling on it come first, then the notes of those who gave it, then comments.
    """
    question, found = access.question.number, defaultdict[int, dict[str, None]](dict)
    queries = [
        select(table.item_id, words)
        .join(Item)
        .join(Standing, standing_on(question))
        .where(table.question == question, table.label == GOLD)
        .order_by(col(table.step))
        for table, words in ((Decision, Decision.reason), (Annotation, Annotation.note))
    ]
    queries.append(select(Comment.item_id, Comment.text).join(Item).order_by(col(Comment.id)))
    with access.read(OWNERS) as session:
        for ids in chunks(list(item_ids)):
            wanted = also_in_study(access.study_id), FOR_TUNING, col(Item.id).in_(ids)
            for query in queries:
                for item_id, text in session.exec(query.where(*wanted)):
                    if text.strip():
                        found[item_id][text.strip()] = None
    return {item_id: list(texts) for item_id, texts in found.items()}


# A hash of what was asked, and the item that it was about, if any.
CallKey = tuple[str, int | None]


def stored_calls(access: Access, judge: JudgeVersion) -> dict[CallKey, dict[str, Any]]:
    """Return the result of each call that was made to tune this version."""
    with access.read(OWNERS) as session:
        calls = session.exec(select(TuningCall).filter_by(judge_id=judge.id))
        return {(call.request, call.item_id): call.result for call in calls}


def store_calls(
    access: Access, judge: JudgeVersion, results: Mapping[CallKey, dict[str, Any]], run_id: int
) -> None:
    with access.write(OWNERS, changes_figures=False) as session:
        require_holder(session, run_id)
        # An import may have been removed since its items were read.
        asked = col(Item.id).in_([item_id for _, item_id in results if item_id])
        present = {None, *session.exec(select(Item.id).where(in_study(access.study_id), asked))}
        session.add_all(
            TuningCall(judge_id=judge.id, request=request, item_id=item_id, result=result)
            for (request, item_id), result in results.items()
            if item_id in present
        )


def forget_calls(access: Access, judge: JudgeVersion) -> None:
    """Delete the calls that were made to tune this version, once they have led to the next."""
    with access.write(OWNERS, changes_figures=False) as session:
        session.exec(delete(TuningCall).filter_by(judge_id=judge.id))
