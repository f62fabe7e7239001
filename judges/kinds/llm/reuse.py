"""Which verdicts a new version of an LLM judge keeps, and what the rest will cost."""

from collections.abc import Sequence

from db.access import Access
from db.formatting import counted
from db.judging.costs import Prices
from db.judging.results import count_judgeable
from db.judging.thresholds import THRESHOLD, with_threshold
from db.judging.verdicts import Work, count_work
from db.judging.versions import judge_versions
from db.tables import JudgeVersion
from judges.kinds.llm.judge_prompt import token_limits
from judges.protocol import JudgeKind, Settings
from judges.running.forecast import forecast_work


def cost_of_change(
    access: Access, kind: JudgeKind, name: str, settings: Settings, prices: Prices | None = None
) -> str:
    """Say how many verdicts a version with these settings would keep, and what the rest cost."""
    versions = [one for one in judge_versions(access, name.strip()) if one.kind == kind.name]
    left = (Work(one.id, retry=only_labels) for one, only_labels in alike(versions, settings))
    work = min(left, key=lambda each: count_work(access, each), default=Work(None))
    like = next((one for one in versions[:1] if one.settings["model"] == settings["model"]), None)
    ahead = forecast_work(access, kind, settings, work, like, prices)
    if not versions or with_threshold(versions[0].settings, None) == settings:
        return f"To run it: {ahead}"
    kept = count_judgeable(access) - ahead.items
    keeps = counted(kept, "verdict") if kept else "no verdict"
    return f"Version {versions[0].version + 1} keeps {keeps}. To run it: {ahead}"


def alike(versions: Sequence[JudgeVersion], settings: Settings) -> list[tuple[JudgeVersion, bool]]:
    """Return the versions whose verdicts still hold, and for each whether only its labels do.

    Another key or threshold needs no call. Nor does more room for a reply that gave its label.
    """
    aside = {"api_key_env": None, "max_tokens": None, THRESHOLD: None}
    return [
        (one, one.settings["max_tokens"] != settings["max_tokens"])
        for one in versions
        if one.settings | aside == settings | aside
        and max(token_limits(one.settings)) <= max(token_limits(settings))
    ]
