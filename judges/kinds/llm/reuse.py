"""Which verdicts a new version of an LLM judge keeps, and what the rest will cost."""

from db.access import Access
from db.formatting import counted
from db.judging.costs import Prices
from db.judging.results import count_judgeable
from db.judging.verdicts import Work, copy_verdicts, count_work
from db.judging.versions import judge_versions
from db.tables import JudgeVersion
from judges.kinds.llm.judge_prompt import token_limits
from judges.protocol import JudgeKind, Settings
from judges.running.forecast import forecast_work


def carry_over(access: Access, judge: JudgeVersion) -> None:
    """Copy to a new version the verdicts of earlier ones that still hold."""
    for earlier, only_labels in _alike(judge_versions(access, judge.name)[1:], judge.settings):
        copy_verdicts(access, earlier, judge, only_labels=only_labels)


def cost_of_change(
    access: Access, kind: JudgeKind, name: str, settings: Settings, prices: Prices | None = None
) -> str:
    """Say how many verdicts a version with these settings would keep, and what the rest cost."""
    versions = [one for one in judge_versions(access, name.strip()) if one.kind == kind.name]
    left = (Work(one.id, retry=only_labels) for one, only_labels in _alike(versions, settings))
    work = min(left, key=lambda each: count_work(access, each), default=Work(None))
    like = next((one for one in versions[:1] if one.settings["model"] == settings["model"]), None)
    ahead = forecast_work(access, kind, settings, work, like, prices)
    if not versions or versions[0].settings == settings:
        return f"To run it: {ahead}"
    kept = count_judgeable(access) - ahead.items
    keeps = counted(kept, "verdict") if kept else "no verdict"
    return f"Version {versions[0].version + 1} keeps {keeps}. To run it: {ahead}"


def _alike(versions: list[JudgeVersion], settings: Settings) -> list[tuple[JudgeVersion, bool]]:
    """Return the versions whose verdicts still hold, and for each whether only its labels do.

    Another key changes no verdict. Nor does more room for a reply that had stated its label.
    """
    aside = {"api_key_env": None, "max_tokens": None}
    return [
        (one, one.settings["max_tokens"] != settings["max_tokens"])
        for one in versions
        if one.settings | aside == settings | aside
        and max(token_limits(one.settings)) <= max(token_limits(settings))
    ]
