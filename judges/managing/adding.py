"""Add a judge, or change one, which makes its next version."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain, zip_longest

from db.access import OWNERS, Access
from db.errors import InputError, NotAllowedError
from db.judging.results import gold_cases, has_judged_gold
from db.judging.verdicts import copy_verdicts
from db.judging.versions import add_version, find_judge, judge_versions
from db.labelling.guidelines import get_guidelines
from db.labels import LABELS
from db.people.members import checked_name
from db.runs import require_idle
from db.tables import JudgeVersion
from judges.client.address import Address
from judges.client.keys import require_own_endpoint
from judges.kinds import python as python_function
from judges.kinds.keyword.matching import KeywordList
from judges.kinds.llm.rubric import MOST_EXAMPLES, Rubric, RubricExample
from judges.managing.training import is_loaded, load_version, train_version
from judges.managing.versions import (
    add_panel_version,
    kind_of,
    no_progress,
    up_to_date,
    with_version,
)
from judges.protocol import Progress, Settings
from judges.registry import BUILT_IN, Kind

_LONGEST_CHOSEN_EXAMPLE = 2000


def add_keyword(
    access: Access, name: str, keywords: KeywordList, *, tuned: bool = False
) -> JudgeVersion:
    name, settings = _free_name(access, name, Kind.KEYWORD), keywords.settings()
    tuned = tuned or _is_tuning(access, name, settings)
    return add_version(access, name, Kind.KEYWORD, settings, tuned=tuned)


def add_llm(
    access: Access,
    name: str,
    address: Address,
    rubric: Rubric,
    *,
    max_tokens: int | None = None,
    tuned: bool = False,
) -> JudgeVersion:
    name = _free_name(access, name, Kind.LLM)
    if max_tokens is not None and max_tokens < 1:
        raise InputError("The limit on a reply's tokens must be at least 1.")
    require_own_endpoint(access, address)
    tuned = tuned or _is_tuning(access, name, rubric.settings())
    settings = asdict(address) | rubric.settings() | {"max_tokens": max_tokens}
    judge = add_version(access, name, Kind.LLM, settings, tuned=tuned)
    # Going back to an earlier rubric, or naming another key, changes no verdict.
    for earlier in judge_versions(access, name)[1:]:
        if earlier.settings | {"api_key_env": address.api_key_env} == settings:
            copy_verdicts(access, earlier, judge)
            break
    return judge


def reword_llm(
    access: Access, judge: JudgeVersion, rubric: Rubric, *, tuned: bool = False
) -> JudgeVersion:
    address, max_tokens = Address.from_settings(judge.settings), judge.settings["max_tokens"]
    return add_llm(access, judge.name, address, rubric, max_tokens=max_tokens, tuned=tuned)


def restore_version(access: Access, earlier: JudgeVersion) -> JudgeVersion:
    """A keyword or LLM judge's earlier settings, as its next version."""
    if earlier.kind == Kind.LLM:
        return reword_llm(access, earlier, Rubric.from_settings(earlier.settings))
    return add_keyword(access, earlier.name, KeywordList.from_settings(earlier.settings))


def add_panel(access: Access, name: str, members: Sequence[str]) -> JudgeVersion:
    name = _free_name(access, name, Kind.PANEL)
    if len(set(members)) < max(2, len(members)):
        raise InputError("A panel needs at least two members, each named once.")
    for member in members:
        if kind_of(access, member) == Kind.PANEL:
            raise InputError(f"{member} is a panel, and cannot be a member of one.")
    versions = [with_version(access, member) for member in members]
    return add_panel_version(access, name, versions)


def add_python(access: Access, name: str, target: str, *, binary: bool = False) -> JudgeVersion:
    if access.person_id is not None:
        raise NotAllowedError(
            "A Python judge runs code, so it is added from the command line only."
        )
    name = _free_name(access, name, Kind.PYTHON)
    settings = python_function.function_settings(target, binary=binary)
    python_function.build(settings)
    return add_version(access, name, Kind.PYTHON, settings, binary=binary)


def add_classifier(access: Access, name: str, progress: Progress = no_progress) -> JudgeVersion:
    name = _free_name(access, name, Kind.CLASSIFIER)
    current = find_judge(access, name)
    if current and not is_loaded(current):
        return up_to_date(access, name, progress)
    return train_version(access, name, progress)


def load_classifier(access: Access, name: str, content: bytes, file_name: str) -> JudgeVersion:
    return load_version(access, _free_name(access, name, Kind.CLASSIFIER), content, file_name)


def choose_examples(access: Access, count: int) -> tuple[RubricExample, ...]:
    """Gold from the tuning part, a label at a time: pinned items first, then at random."""
    if not 0 <= count <= MOST_EXAMPLES:
        raise InputError(f"A rubric takes from 0 to {MOST_EXAMPLES} examples.")
    if not count:
        return ()
    pinned = {example["item_id"] for example in get_guidelines(access).examples}
    gold = sorted(
        gold_cases(access, tuning_part=True),
        key=lambda known: (
            known.case.item_id not in pinned,
            len(known.case.prompt) + len(known.case.response) > _LONGEST_CHOSEN_EXAMPLE,
        ),
    )
    if len(gold) < count:
        raise InputError(
            f"Examples come from the tuning half of gold, which has {len(gold)} items. "
            f"Ask for fewer than {count}, or label more."
        )
    by_label = [[known for known in gold if known.label == label] for label in LABELS]
    in_turn = [known for known in chain.from_iterable(zip_longest(*by_label)) if known]
    return tuple(RubricExample.of(known) for known in in_turn[:count])


def _free_name(access: Access, name: str, kind: Kind) -> str:
    access.require(OWNERS)
    name = checked_name(name, "judge")
    if name == "gold":
        raise InputError("Reports call people's labels gold, so a judge needs another name.")
    if name in BUILT_IN and not (kind == BUILT_IN[name] == Kind.CLASSIFIER):
        raise InputError(f"{name} is a built-in judge, which runs as it is. Choose another name.")
    current = find_judge(access, name)
    if current and current.kind != kind:
        raise InputError(
            f"The name {name!r} is taken by a judge of the kind {current.kind}. Choose another."
        )
    require_idle(access, name)
    return name


def _is_tuning(access: Access, name: str, wording: Settings) -> bool:
    """Rewording a judge that has been scored on gold is tuning, in the workbench or outside it."""
    versions = judge_versions(access, name)
    if not versions or all(versions[0].settings[key] == value for key, value in wording.items()):
        return False
    return has_judged_gold(access, versions)
