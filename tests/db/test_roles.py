"""Every function in `db` that takes an access is tried as each role. A new one is tried too, and
is taken to be for owners until it is listed here."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import pytest

import db
from db.access import Access
from db.errors import JudgedriftError, NotAllowedError
from db.items.filters import ItemFilter
from db.judging.verdicts import Work
from db.labelling.annotations import Submission
from db.people.team import remove_member
from db.question import REFUSAL
from db.sampling.members import SampleMembers
from db.tables import Guidelines, JudgeVersion, Role, Run, Shown
from db.tables.columns import now
from tests.support.studies import COMPLY, REFUSE, add_items, join, label
from tests.support.team import sign_in

TOTALS = """disclose count_unblinded get_guidelines list_guidelines progress_by_person get_name
    list_members get_study has_items count_states load_labels sign_out list_open_disputes
    has_open_disputes
    list_closed_disputes list_own_differences labels_with_others count_missing labelling_pace
    list_samples revisions_learnt_from list_questions find_question
    own_languages study_languages list_stuck_languages practice_examples
    access_to_matching_question require_matching_question hides_responses set_hides_responses"""
ALLOWED = {
    Role.ANNOTATOR: f"""{TOTALS} save_label skip_item list_own_labels list_own_skips next_items
        no_longer_wanted release_items get_progress count_awaiting_others served_samples
        step_content""",
    Role.VIEWER: f"""{TOTALS} get_thread snapshot count_items list_items list_facets list_verdicts
        list_item_ids search_items index_is_behind index_more
        count_judgeable coverage gold_labels gold_cases has_tuning_gold
        has_judged_gold common_reasons shared_labels has_late_votes current_judges judge_versions
        count_with_details gives_scores tuning_history
        find_judge is_unused load_study_data metadata_columns load_metadata load_exchanges
        list_drawn_ahead is_guided may_be_weighted latest_runs running require_idle count_work
        count_shared versions_of_kind verdicts_by_language has_misread""",
    "removed": "",
}
# Parts of a function that is tried here, which cannot be called alone.
INNER = {"items_by_id", "match", "still_skipped", "import_staged", "name_judges_apart"}
INNER |= {"in_state", "with_gold", "with_standing", "require_question", "in_pool"}

JUDGE = JudgeVersion(id=1, study_id=1, name="judge", kind="keyword")
BY_NAME = {
    "submission": Submission("operation", 1, COMPLY),
    "shown": [Shown.LABELS],
    "label": COMPLY,
    "role": Role.VIEWER,
    "chosen": ItemFilter(),
    "judge": JUDGE,
    "first": JUDGE,
    "second": JUDGE,
    "panel": JUDGE,
    "source": JUDGE,
    "target": JUDGE,
    "versions": [JUDGE],
    "members": [JUDGE],
    "run": Run(id=1),
    "work": Work(1),
    "started_at": now(),
    "item_ids": [1],
    "judge_id": 1,
    "path": Path("never-written"),
    "membership": SampleMembers(np.zeros(0, int)),
    "cap": 1,
    "other": Access(None, 1),
    "question": REFUSAL,
    "seen": REFUSAL,
    "wording": REFUSAL.wording,
    "hides": True,
    "languages": ["en"],
    "codes": ["en"],
    "guidelines": Guidelines(examples=[]),
    "settings": {},
}
BY_TYPE = {int: 1, str: "words"}


def functions():
    for found in pkgutil.walk_packages(db.__path__, "db."):
        if not found.name.startswith("db.migrations"):
            for name, value in vars(importlib.import_module(found.name)).items():
                own = inspect.isfunction(value) and value.__module__ == found.name
                if (
                    own
                    and name[0] != "_"
                    and name not in INNER
                    and list(inspect.signature(value).parameters)[:1] == ["access"]
                ):
                    yield value


def is_refused(function, access):
    needed = list(inspect.signature(function).parameters.values())[1:]
    arguments = {
        each.name: BY_NAME.get(each.name, BY_TYPE.get(each.annotation, []))
        for each in needed
        if each.default is each.empty and each.kind != each.VAR_KEYWORD
    }
    try:
        result = function(access, **arguments)
        if isinstance(result, AbstractContextManager):
            with result:
                pass
        elif isinstance(result, Iterator):
            list(result)
    except JudgedriftError as error:
        return isinstance(error, NotAllowedError)
    return False


@pytest.mark.parametrize("who", ALLOWED)
@pytest.mark.slow
def test_a_role_reaches_only_its_own_functions(study, who):
    (item,) = add_items(study, 1)  # In dispute between two other people.
    for person, choice in zip(join(study, "A", "B"), (COMPLY, REFUSE), strict=True):
        label(person, item, choice)
    reached = set()
    for function in functions():
        access, _ = sign_in(study, "Tried", Role.OWNER if who == "removed" else who)
        if who == "removed":
            remove_member(study, "Tried")
        if not is_refused(function, access):
            reached.add(function.__name__)
    assert reached == set(ALLOWED[who].split())
