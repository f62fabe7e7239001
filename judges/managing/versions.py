"""Find a judge by name, and bring it up to date with what its verdicts depend on."""

from collections.abc import Sequence

from db.access import Access
from db.errors import InputError
from db.judging.results import has_late_votes
from db.judging.versions import add_version, current_judges, find_judge, judge_versions
from db.tables import JudgeVersion
from judges.kinds.keyword.presets import PRESETS
from judges.kinds.python import settings_now
from judges.managing.training import train_version, why_retrain
from judges.protocol import Progress, Settings
from judges.registry import BUILT_IN, Kind


def no_progress(_done: int, _total: int | None) -> None:
    pass


def kind_of(access: Access, name: str) -> Kind:
    if judge := find_judge(access, name):
        return Kind(judge.kind)
    if name in BUILT_IN:
        return BUILT_IN[name]
    names = dict.fromkeys([*(judge.name for judge in current_judges(access)), *BUILT_IN])
    raise InputError(f"There is no judge named {name!r}. Choose from: {', '.join(names)}.")


def get_judge(access: Access, name: str) -> JudgeVersion:
    kind_of(access, name)
    judge = find_judge(access, name)
    if judge is None:
        raise InputError(f"{name} has not run in this study yet. Run it first.")
    return judge


def panels_last(access: Access, names: Sequence[str]) -> list[str]:
    """Each name once, in an order in which they can run."""
    return sorted(dict.fromkeys(names), key=lambda name: kind_of(access, name) == Kind.PANEL)


def up_to_date(access: Access, name: str, progress: Progress = no_progress) -> JudgeVersion:
    """The version that a run uses. It is made now if there is none, or the current one is stale."""
    kind, judge = kind_of(access, name), find_judge(access, name)
    if judge and not why_stale(access, judge):
        return judge
    if kind == Kind.CLASSIFIER:
        return train_version(access, name, progress)
    if judge is None or kind == Kind.KEYWORD:
        return add_version(access, name, kind, PRESETS[name].settings())
    if kind == Kind.PYTHON:
        return add_version(access, name, kind, settings_now(judge.settings), binary=judge.binary)
    members = [get_judge(access, member) for member in member_names(judge)]
    return add_panel_version(access, name, members, even_if_same=True)


def with_version(access: Access, name: str, progress: Progress = no_progress) -> JudgeVersion:
    """The current version, stale or not. A built-in judge that has none gets its first."""
    return find_judge(access, name) or up_to_date(access, name, progress)


def why_stale(access: Access, judge: JudgeVersion) -> str | None:
    """Why the next run will make a new version, if it will."""
    match judge.kind:
        case Kind.CLASSIFIER:
            return why_retrain(access, judge)
        case Kind.KEYWORD if judge.name in PRESETS:
            if PRESETS[judge.name].settings() != judge.settings:
                return "This release of Judgedrift has another list under its name."
        case Kind.PYTHON:
            try:
                if settings_now(judge.settings) != judge.settings:
                    return "Its file has changed."
            except InputError as error:
                return str(error)
        case Kind.PANEL:
            found = (find_judge(access, name) for name in member_names(judge))
            members = [member for member in found if member]
            if _panel_settings(members) != judge.settings:
                return "A member has a new version, or is gone."
            if any(member.tuned for member in members) and not judge.tuned:
                return "A member has been tuned on gold."
            if has_late_votes(access, judge, members):
                return "A member has given verdicts since the panel voted."
    return None


def add_panel_version(
    access: Access, name: str, members: Sequence[JudgeVersion], *, even_if_same: bool = False
) -> JudgeVersion:
    settings = _panel_settings(members)
    return add_version(
        access,
        name,
        Kind.PANEL,
        settings,
        binary=settings["binary"],
        tuned=any(member.tuned for member in members),
        even_if_same=even_if_same,
    )


def member_names(judge: JudgeVersion) -> list[str]:
    return [member["name"] for member in judge.settings.get("members", ())]


def members_of(access: Access, judge: JudgeVersion) -> tuple[JudgeVersion, ...]:
    """The versions whose votes a panel counts. Other kinds have none."""
    return tuple(
        version
        for member in judge.settings.get("members", ())
        for version in judge_versions(access, member["name"])
        if version.version == member["version"]
    )


def _panel_settings(members: Sequence[JudgeVersion]) -> Settings:
    return {
        "members": [{"name": member.name, "version": member.version} for member in members],
        "binary": any(member.binary for member in members),
    }
