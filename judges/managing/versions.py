"""Find a judge by name, and bring it up to date with what its verdicts depend on."""

from collections.abc import Sequence
from itertools import chain

from db.access import Access
from db.errors import InputError
from db.judging.renaming import rename_imported
from db.judging.results import has_misread
from db.judging.versions import current_judges, find_judge, judge_versions, remove_unused
from db.questions.reading import list_questions
from db.tables import JudgeVersion
from judges.language_limits import LanguageLimit, Outside
from judges.protocol import (
    CallsEndpoint,
    HasMembers,
    JudgeKind,
    LimitsLanguages,
    Progress,
    Renewable,
    Settings,
    no_progress,
)
from judges.registry import built_in_judges, get_kind


def judge_names(access: Access) -> list[str]:
    """Return the names of the question's judges: the study's own, then the built-in ones."""
    built_in = built_in_judges(access.question)
    return [*(j.name for j in current_judges(access) if j.name not in built_in), *built_in]


def about_judge(access: Access, name: str) -> Access:
    """Return the access about the question that the named judge answers."""
    questions = list_questions(access, retired=True)
    if judge := find_judge(access, name):
        return access.about(questions[judge.question])
    for question in questions:
        if name in built_in_judges(question):
            return access.about(question)
    judges = [j.name for question in questions for j in current_judges(access.about(question))]
    names = dict.fromkeys(chain(judges, *map(built_in_judges, questions)))
    raise InputError(f"There is no judge named {name!r}. Choose from: {', '.join(names)}.")


def kind_of(access: Access, name: str) -> JudgeKind:
    """Return the kind of a stored or built-in judge, or raise if there is none of this name."""
    if judge := find_judge(access, name):
        return get_kind(judge.kind)
    return built_in_judges(about_judge(access, name).question)[name]


def shadowed_built_in(access: Access, judge: JudgeVersion) -> JudgeKind | None:
    """Return the kind of the built-in judge whose name this imported judge has, if any."""
    if get_kind(judge.kind).can_run:
        return None
    questions = list_questions(access, retired=True)
    found = (built_in_judges(question).get(judge.name) for question in questions)
    return next(filter(None, found), None)


def runnable(access: Access, name: str) -> tuple[JudgeKind, JudgeVersion | None]:
    """Return the kind and the current version that a run of this name would use."""
    judge = find_judge(access, name)
    if judge and (built_in := shadowed_built_in(access, judge)):
        return built_in, None
    return kind_of(access, name), judge


def free_built_in_name(access: Access, name: str) -> str | None:
    """Rename an imported judge that has a built-in judge's name, and return its new name."""
    judge = find_judge(access, name)
    return rename_imported(access, name) if judge and shadowed_built_in(access, judge) else None


def remove_judge(access: Access, name: str) -> None:
    """Remove a judge that has never given a label, such as one with a mistyped address."""
    readers = {}
    for judge in judge_versions(access, name):
        same_calls = sharing_calls(access, get_kind(judge.kind), judge.settings)
        readers[judge.id] = [other.id for other in same_calls if other.name != name]
    remove_unused(access, name, readers)


def require_same_question(access: Access, name: str) -> None:
    if (own := about_judge(access, name).question).number != access.question.number:
        raise InputError(f"{name} answers {own.name}, and not {access.question.name}.")


def get_judge(access: Access, name: str) -> JudgeVersion:
    """Return the judge's current version, or raise if it has none."""
    kind_of(access, name)
    judge = find_judge(access, name)
    if judge is None:
        raise InputError(f"{name} has not run in this study yet. Run it first.")
    return judge


def named_version(access: Access, wanted: str) -> JudgeVersion:
    """Return the version that NAME@NUMBER names, or for a name alone the current one."""
    name, _, number = wanted.rpartition("@")
    if find_judge(access, wanted) or not (name and number.isdecimal()):
        return get_judge(access, wanted)
    for judge in judge_versions(access, name):
        if judge.version == int(number):
            return judge
    raise InputError(f"{name} has versions up to {get_judge(access, name).version}, not {number}.")


def members_first(access: Access, names: Sequence[str]) -> list[str]:
    """Return each name once, with panels after the judges that could be their members."""
    return sorted(dict.fromkeys(names), key=lambda name: bool(member_names(access, name)))


def up_to_date(access: Access, name: str, progress: Progress) -> JudgeVersion:
    """Return the version that a run uses, making it if there is none or it is stale."""
    if (judge := find_judge(access, name)) and not why_stale(access, judge):
        return judge
    kind = kind_of(access, name)
    assert isinstance(kind, Renewable)  # No other kind is built in, or goes stale.
    return kind.renew(access, name, progress)


def with_version(access: Access, name: str, progress: Progress = no_progress) -> JudgeVersion:
    """Return the current version, stale or not. A built-in judge that has none gets its first."""
    return find_judge(access, name) or up_to_date(access, name, progress)


def why_stale(access: Access, judge: JudgeVersion) -> str | None:
    """Return why the next run will make a new version of the judge, or None if it will not."""
    if stale := what_has_changed(access, judge):
        return stale
    limit = language_limit(judge)
    if limit and limit.outside == Outside.WITHHELD and has_misread(access, judge, limit.reads):
        return "Its verdicts do not take account of the languages now recorded for the items."
    return None


def what_has_changed(access: Access, judge: JudgeVersion) -> str | None:
    """Return the kind's own reason why the version is stale, which is quick to work out."""
    kind = get_kind(judge.kind)
    return kind.why_stale(access, judge) if isinstance(kind, Renewable) else None


def follows_study(judge: JudgeVersion) -> bool:
    """Whether it goes stale with the study's own gold or verdicts, and not by an edit."""
    kind = get_kind(judge.kind)
    return isinstance(kind, Renewable) and kind.follows_study


def language_limit(judge: JudgeVersion) -> LanguageLimit | None:
    kind = get_kind(judge.kind)
    return kind.language_limit(judge) if isinstance(kind, LimitsLanguages) else None


def sharing_calls(access: Access, kind: JudgeKind, settings: Settings) -> list[JudgeVersion]:
    """Return the versions that make the same calls as one with these settings would."""
    return kind.sharing_calls(access, settings) if isinstance(kind, CallsEndpoint) else []


def says_any_label(judge: JudgeVersion) -> bool:
    """Whether it can give each of the question's labels, and not only positive or not."""
    return get_kind(judge.kind).says_any_label and not judge.binary


def member_versions(judge: JudgeVersion) -> dict[str, int]:
    """Return the number of each member's version by its name. Only a panel has any."""
    kind = get_kind(judge.kind)
    return kind.members(judge) if isinstance(kind, HasMembers) else {}


def member_names(access: Access, name: str) -> list[str]:
    kind_of(access, name)  # Raises for an unknown name.
    return list(member_versions(judge)) if (judge := find_judge(access, name)) else []


def members_of(access: Access, judge: JudgeVersion) -> tuple[JudgeVersion, ...]:
    """Return the versions whose votes the judge counts."""
    return tuple(
        member
        for name, version in member_versions(judge).items()
        for member in judge_versions(access, name)
        if member.version == version
    )
