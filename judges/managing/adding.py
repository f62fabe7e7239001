"""The rules for adding or changing a judge of any kind."""

from collections.abc import Sequence

from db.access import OWNERS, Access
from db.errors import InputError
from db.judging.costs import Prices, set_prices
from db.judging.results import has_judged_gold
from db.judging.versions import find_judge, judge_versions, require_kind, require_question
from db.people.members import checked_name
from db.questions.reading import list_questions
from db.runs import require_idle
from judges.managing.versions import get_judge, kind_of, make_way
from judges.protocol import CallsEndpoint, Settings
from judges.registry import built_in_judges


def free_name(access: Access, name: str, kind: str, allowed: Sequence[str] = ()) -> str:
    """`allowed` are built-in judges that this one may replace."""
    access.require(OWNERS)
    name = checked_name(name, "judge")
    if name == "gold":
        raise InputError("Reports call people's labels gold, so a judge needs another name.")
    questions = list_questions(access, retired=True)
    if name not in allowed and any(name in built_in_judges(each) for each in questions):
        raise InputError(f"{name} is a built-in judge, which runs as it is. Choose another name.")
    make_way(access, name)
    if current := find_judge(access, name):
        require_question(access, current)
        require_kind(current, kind)
    require_idle(access, name)
    return name


def price_judge(access: Access, names: Sequence[str], typed: str) -> None:
    """The one among them that is not free."""
    paid = [name for name in names if isinstance(kind_of(access, name), CallsEndpoint)]
    if len(paid) != 1:
        raise InputError(f"Prices are those of one LLM judge, and {len(paid)} are named here.")
    set_prices(access, get_judge(access, paid[0]), Prices.typed(typed))


def is_tuning(access: Access, name: str, wording: Settings) -> bool:
    """Rewording a judge that has been scored on gold is tuning, in the workbench or outside it."""
    versions = judge_versions(access, name)
    if not versions or wording.items() <= versions[0].settings.items():
        return False
    return has_judged_gold(access, versions)
