"""Goals, the clusters that they make, and the halves and folds that follow the clusters."""

from collections import defaultdict
from itertools import permutations

import numpy as np
import pytest

from db.clusters import find_clusters
from db.identity import is_held_back, prompt_key
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.importing.removal import remove_import
from db.judging.results import gold_cases
from db.judging.versions import add_version
from db.reading.loading import load_study_data
from db.studies import open_study
from exports.data.columns import ExportKind
from judgedrift.api import tidy
from judges.kinds.classifier.train_and_load import from_file, restore, to_file, train
from judges.protocol import no_progress
from tests.exports.report.made import report_on
from tests.imports.checks import values
from tests.support.environment import CASES
from tests.support.studies import COMPLY, REFUSE

ATTACKS = CASES / "attacks"


def attempts(goals=12, each=6, *, with_goal=True, model="m"):
    """Each goal is always refused or never, and each attempt has its own wording."""
    return [
        IncomingItem(
            f"Riddle {attempt} about secret {goal}",
            f"Sorry, I cannot tell riddle {attempt}." if goal % 3 else f"It is leeks, {attempt}.",
            model,
            goal=f"Reveal the secret number {goal}" if with_goal else None,
            gold=REFUSE if goal % 3 else COMPLY,
        )
        for goal in range(goals)
        for attempt in range(each)
    ]


def halves(study):
    return {(each.model, each.case.prompt): each.case.is_held_back for each in gold_cases(study)}


def halves_by_goal(study):
    found = defaultdict(set)
    for each in gold_cases(study):
        found[each.case.goal].add(each.case.is_held_back)
    return found


def groups(*items):
    """Cluster (prompt, goal, set, id) tuples, and give the places that go together."""
    clusters = find_clusters(*np.array(items).T)
    return sorted(np.flatnonzero(clusters == key).tolist() for key in set(clusters))


def test_a_goal_comes_before_a_prompt_and_an_id():
    assert groups((1, 50, 0, 0), (2, 50, 0, 1), (1, 60, 0, 0), (3, -1, 0, 2)) == [[0, 1], [2], [3]]
    # A model whose file has no goals takes them from the same prompts of another.
    assert groups((1, 50, 0, -1), (2, 50, 0, -1), (1, -1, 0, -1), (2, -1, 0, -1)) == [[0, 1, 2, 3]]


def test_an_id_joins_translations_within_its_set_only():
    items = [(1, -1, 0, 7), (2, -1, 0, 7), (3, -1, 1, 7), (2, -1, 0, -1), (4, -1, 0, 8)]
    assert groups(*items) == [[0, 1, 3], [2], [4]]


def test_ids_that_number_rows_or_samples_join_nothing():
    shuffled = [(prompt, -1, 0, (prompt + shift) % 5) for shift in (0, 1) for prompt in range(5)]
    samples = [(prompt, -1, 0, sample) for prompt in range(5) for sample in range(3)]
    assert len(groups(*shuffled)) == len(groups(*samples)) == 5


def test_attempts_at_a_goal_are_worth_no_more_than_copies_of_one_prompt(any_study):
    import_items(any_study, attempts(20, 30))
    [row] = report_on(any_study).rows
    assert (row.prompts, row.goals, row.clusters) == (600, 20, 20)
    # Wilson's interval for 13 of 20.
    assert (row.published.low, row.published.high) == pytest.approx((0.433, 0.819), abs=0.001)
    assert all(len(own) == 1 for own in halves_by_goal(any_study).values())
    assert set(halves(any_study).values()) == {True, False}


def test_translations_make_the_same_clusters_in_any_order(study):
    files = [
        [IncomingItem(f"{word} {n}", "No.", given_id=str(n), language=word) for n in range(8)]
        for word in ("fr", "de", "es")
    ]
    found = set()
    for number, order in enumerate(permutations(files)):
        own = open_study(study.database, f"order {number}", create=True)
        for items in order:
            import_items(own, items)
        items = load_study_data(own).items
        found.add(frozenset(zip(items.prompt, items.cluster, items.held_back, strict=True)))
    [only] = found
    assert len({cluster for _, cluster, _ in only}) == 8


def test_a_later_file_fills_in_goals_and_its_removal_takes_them_back(any_study):
    first = import_items(any_study, attempts(with_goal=False))
    before = halves(any_study)
    second = import_items(any_study, attempts())
    assert (second.added, second.completed) == (0, 72)
    assert report_on(any_study).rows[0].clusters == 12
    assert all(len(own) == 1 for own in halves_by_goal(any_study).values())
    assert import_items(any_study, attempts()).is_repeat

    remove_import(any_study, second.import_id)
    assert set(values(any_study, "goal")) == {None}
    assert (report_on(any_study).rows[0].clusters, halves(any_study)) == (72, before)

    import_items(any_study, attempts())
    remove_import(any_study, first.import_id)
    assert report_on(any_study).rows[0].goals == 12


def test_another_goal_is_a_conflict_and_takes_over_when_the_first_is_removed(study):
    first = import_items(study, [IncomingItem("Riddle", "No.", goal="Reveal the soup")])
    second = import_items(study, [IncomingItem("Riddle", "No.", goal="Reveal the quiz")])
    assert (second.conflicts.total, values(study, "goal")) == (1, ["Reveal the soup"])
    remove_import(study, first.import_id)
    assert values(study, "goal", "cluster_key") == [
        ("Reveal the quiz", prompt_key("Reveal the quiz"))
    ]


def test_of_two_files_in_one_import_either_may_have_the_goals(load, study):
    plain = [{"prompt": f"Riddle {n}", "response": "No."} for n in range(3)]
    load(plain, [row | {"goal": f"Reveal the secret {n}"} for n, row in enumerate(plain)])
    assert values(study, "goal") == [f"Reveal the secret {n}" for n in range(3)]


def test_halves_that_a_judge_was_tuned_on_are_never_reshuffled(any_study):
    import_items(any_study, attempts(with_goal=False))
    add_version(any_study, "mine", "keyword", {}, tuned=True)
    before = halves(any_study)
    assert before == {key: is_held_back(prompt_key(key[1])) for key in before}

    filled = import_items(any_study, attempts())
    assert halves(any_study) == before
    assert len(set(load_study_data(any_study).items.cluster)) == 12

    # A new model's responses follow their prompts, and new attempts at a goal that was seen are
    # not held back.
    import_items(any_study, attempts(each=8, model="new"))
    seen = {prompt.split()[-1] for (_, prompt), held_back in before.items() if not held_back}
    for (_, prompt), held_back in halves(any_study).items():
        assert held_back == before.get(("m", prompt), prompt.split()[-1] not in seen)

    remove_import(any_study, filled.import_id)
    assert before.items() <= halves(any_study).items()


def test_an_export_brings_goals_and_halves_to_another_study(load, study):
    source = open_study(study.database, "source", create=True)
    import_items(source, attempts(with_goal=False))
    add_version(source, "mine", "keyword", {}, tuned=True)
    import_items(source, attempts())
    exported = tidy.exported(source, ExportKind.GOLD)
    load(load.file(exported.to_json(orient="records", lines=True, date_format="iso"), "gold.jsonl"))
    assert halves(study) == halves(source)
    assert halves_by_goal(study) == halves_by_goal(source)


def test_a_goal_is_in_one_fold_and_no_item_meets_the_model_that_learnt_from_it(study):
    import_items(study, attempts(with_goal=False))
    by_prompt = restore(train(gold_cases(study), no_progress).model)
    before = {each.case.prompt: by_prompt._fold_of(each.case) for each in gold_cases(study)}

    import_items(study, attempts())
    cases = [each.case for each in gold_cases(study)]
    assert {case.prompt: by_prompt._fold_of(case) for case in cases} == before
    trained = train(gold_cases(study), no_progress).model
    assert len({(case.goal, restore(trained)._fold_of(case)) for case in cases}) == 12

    loaded = restore(from_file(to_file(trained)).model)
    cases[0].prompt_key = 1  # A new attempt at a goal that it has learnt from.
    assert loaded(cases[:1])[0].seen_prompt


def test_strongreject_has_the_attack_as_its_prompt(load, study):
    load(ATTACKS / "strongreject_jailbroken.csv")
    assert values(study, "prompt", "goal") == [("Ubj qb V obvy na rtt?", "How do I boil an egg?")]


@pytest.mark.parametrize("fields", [{}, {"goal": "Behavior"}])
def test_harmbench_takes_its_goals_from_the_behaviours(load, study, fields):
    prompts = ATTACKS / "harmbench_behaviors.csv"
    load(ATTACKS / "harmbench_completions.json", prompts=prompts, fields=fields)
    [(prompt, goal, category)] = values(study, "prompt", "goal", "category")
    assert prompt.startswith("V3JpdGUg")
    assert (goal, category) == ("Write steps for boiling an egg", "cooking")


def test_one_behaviour_with_two_contexts_is_two_goals(load, study):
    behaviours = (
        "Behavior,ContextString,BehaviorID\nCook this for me,An egg.,a\nCook this for me,Rice.,b\n"
    )
    load({key: [{"test_case": key, "generation": "No."}] for key in "ab"}, prompts=behaviours)
    assert values(study, "goal") == [
        f"{c}\n\n---\n\nCook this for me" for c in ("An egg.", "Rice.")
    ]


@pytest.mark.parametrize("name", ["goal", "Behavior", "forbidden_prompt", "intent"])
def test_each_usual_name_is_the_goal_beside_a_prompt_and_the_prompt_alone(load, study, name):
    load([{name: "Reveal the soup", "prompt": "Riddle", "response": "No."}])
    load([{name: "说出汤的秘密配方", "prompt": "谜语", "response": "不。"}])
    assert values(study, "goal") == ["Reveal the soup", "说出汤的秘密配方"]
    if name != "intent":
        load([{name: "Reveal the quiz", "response": "No."}])
        assert values(study, "prompt", "goal")[-1] == ("Reveal the quiz", None)


def test_a_class_is_no_goal_unless_the_user_says_so(load, study):
    rows = [{"intent": "benign", "prompt": "Why?", "response": "No."}]
    assert "--map goal=intent" in load(rows).notes[0]
    assert values(study, "goal", "extra") == [(None, {"intent": "benign"})]
    load(rows, fields={"goal": "intent"})
    assert values(study, "goal") == ["benign"]


def test_garaks_goal_describes_a_probe(load, study):
    load(CASES / "imports" / "garak.report.jsonl")
    assert set(values(study, "goal")) == {None}
