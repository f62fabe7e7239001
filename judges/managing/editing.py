"""Change some of a judge's settings, its threshold among them, or go back to an earlier version."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from db.access import OWNERS, Access
from db.errors import Command, InputError
from db.judging.costs import Prices, set_prices
from db.judging.results import gives_scores
from db.judging.thresholds import KEEP, NewThreshold, threshold_of, with_threshold
from db.judging.tuning import chosen_settings
from db.judging.versions import add_version, before_tuning, judge_versions, stored_model_if_any
from db.runs import require_idle
from db.tables import JudgeVersion
from judges.managing.adding import carry_over, is_tuning
from judges.managing.versions import get_judge
from judges.protocol import HasBuiltIns
from judges.registry import get_kind
from judges.settings import NO_CONTEXT, AddContext


def edit_judge(
    access: Access,
    name: str,
    changes: Mapping[str, Any],
    threshold: NewThreshold = KEEP,
    context: AddContext = NO_CONTEXT,
) -> JudgeVersion:
    """Store the judge's next version, which differs from the current one only as given.

    `changes` are by the names of the fields of the kind's settings model.
    """
    judge = get_judge(access, name)
    if not changes:
        return judge if threshold is KEEP else set_threshold(access, judge, threshold)
    kind = get_kind(judge.kind)
    if threshold not in (KEEP, None) and (why := kind.why_no_scores(judge, access.question)):
        raise InputError(f"{name} can have no threshold. {why}")
    return kind.settings_model.edit(access, judge, changes, replace(context, threshold=threshold))


def why_no_threshold(access: Access, judge: JudgeVersion) -> str | None:
    """Return why a threshold would mean nothing for this judge, or None if it may have one."""
    if why := get_kind(judge.kind).why_no_scores(judge, access.question):
        return why
    return "None of its verdicts has a score." if gives_scores(access, judge) is False else None


def set_threshold(access: Access, judge: JudgeVersion, threshold: float | None) -> JudgeVersion:
    """Store a version with this threshold, and cut the stored scores at it. Nothing is judged."""
    if threshold is not None and (why := why_no_threshold(access, judge)):
        raise InputError(f"{judge.name} can have no threshold. {why}")
    return _store_again(access, judge, threshold)


def may_go_back(access: Access, earlier: JudgeVersion, current: JudgeVersion) -> bool:
    """Whether the earlier version can be stored again as the judge's next."""
    if with_threshold(earlier.settings, None) == with_threshold(current.settings, None):
        return earlier.settings != current.settings
    kind = get_kind(current.kind)
    built_in = kind.built_in_judges(access.question) if isinstance(kind, HasBuiltIns) else {}
    return kind.is_self_contained and current.name not in built_in


def go_back(access: Access, earlier: JudgeVersion) -> JudgeVersion:
    """Store a new version that has the settings of an earlier one, and bring back its verdicts."""
    current = get_judge(access, earlier.name)
    if earlier.settings != current.settings and not may_go_back(access, earlier, current):
        raise InputError(
            f"Version {earlier.version} of {earlier.name} depends on gold, files or other judges "
            "as they were then, so it cannot be brought back.",
            ("Give its settings again with ", Command("judge edit"), "."),
        )
    judge = _store_again(access, earlier, threshold_of(earlier.settings))
    if not judge.prices and earlier.prices:
        set_prices(access, judge, Prices.of(earlier))
    return judge


def _store_again(access: Access, source: JudgeVersion, threshold: float | None) -> JudgeVersion:
    access.require(OWNERS)
    require_idle(access, source.name)
    current = get_judge(access, source.name)
    judged_by = get_kind(source.kind).edited_settings(source.settings)
    judge = add_version(
        access,
        source.name,
        source.kind,
        source.settings,
        threshold=threshold,
        binary=source.binary,
        tuned=source.tuned or is_tuning(access, source.name, judged_by),
        undoes_tuning=_undoes_tuning(access, source, threshold),
        model=stored_model_if_any(access, current),
    )
    carry_over(access, judge)
    return judge


def _undoes_tuning(access: Access, source: JudgeVersion, threshold: float | None) -> bool:
    """Whether this is the judge as it was before tuning, which owes nothing to the tuning half."""
    if (untuned := before_tuning(judge_versions(access, source.name))) is None:
        return False
    return chosen_settings(with_threshold(source.settings, threshold)) == chosen_settings(
        untuned.settings
    )
