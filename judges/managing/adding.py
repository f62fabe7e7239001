"""The rules for adding or changing a judge of any kind."""

from collections.abc import Sequence

from db.access import OWNERS, Access
from db.errors import InputError
from db.judging.copies import copy_verdicts
from db.judging.costs import Prices, set_prices
from db.judging.results import has_judged_gold
from db.judging.versions import find_judge, judge_versions, require_kind, require_question
from db.people.members import checked_name
from db.questions.reading import list_questions
from db.runs import require_idle
from db.tables import JudgeVersion
from judges.managing.versions import free_built_in_name, get_judge, kind_of
from judges.protocol import CallsEndpoint, Settings
from judges.registry import built_in_judges, get_kind


def checked_judge_name(access: Access, name: str, kind: str, allowed: Sequence[str] = ()) -> str:
    """Return the name without outer spaces, or raise if a judge of this kind cannot take it now.

    `allowed` are the built-in judges that this one may replace.
    """
    access.require(OWNERS)
    name = checked_name(name, "judge")
    if name == "gold":
        raise InputError("Reports call people's labels gold, so a judge needs another name.")
    questions = list_questions(access, retired=True)
    if name not in allowed and any(name in built_in_judges(each) for each in questions):
        raise InputError(f"{name} is a built-in judge, which runs as it is. Choose another name.")
    free_built_in_name(access, name)
    if current := find_judge(access, name):
        require_question(access, current)
        require_kind(current, kind)
    require_idle(access, name)
    return name


def price_judge(access: Access, names: Sequence[str], typed: str) -> None:
    """Store the typed prices for the one judge among these names that makes paid calls."""
    paid = [name for name in names if isinstance(kind_of(access, name), CallsEndpoint)]
    if len(paid) != 1:
        raise InputError(f"Prices are those of one LLM judge, and {len(paid)} are named here.")
    set_prices(access, get_judge(access, paid[0]), Prices.typed(typed))


def is_tuning(access: Access, name: str, edited: Settings) -> bool:
    """Whether storing `edited` changes the settings of a judge that has already judged gold.

    Its author may then have seen its errors, so the new version counts as tuned.
    """
    versions = judge_versions(access, name)
    if not versions or edited.items() <= versions[0].settings.items():
        return False
    return has_judged_gold(access, versions)


def carry_over(access: Access, judge: JudgeVersion) -> None:
    """Copy to a new version the verdicts of earlier ones that still hold."""
    earlier = judge_versions(access, judge.name)[1:]
    for source, only_labels in get_kind(judge.kind).alike(earlier, judge.settings):
        copy_verdicts(access, source, judge, only_labels=only_labels)
