import sys
from collections import Counter
from itertools import count

import pytest
from playwright.sync_api import expect

from db.engine.database import Database
from db.judging.versions import current_judges
from db.labelling.guidelines import get_guidelines
from db.people.members import list_members
from db.questions.reading import find_question
from db.responses import Outcome
from db.studies import count_states, get_study, list_studies, open_study
from db.tables import (
    Action,
    Annotation,
    Comment,
    Decision,
    DrawKind,
    GoldSource,
    Item,
    State,
    Verdict,
)
from exports.data.columns import ExportKind
from judgedrift.demo import build, create_demo
from judgedrift.demo.script import load_scenes
from tests.exports.data.busy_study import SUFFIXES, export
from tests.exports.data.round_trip import figures, take_in
from tests.support.browser import Server, enter, go_to, new_page
from tests.support.studies import PARTIAL, add_items, join, label_queue, rows

STATES = {
    State.UNLABELLED: 16,
    State.PARTLY_LABELLED: 9,
    State.DISPUTED: 10,
    State.GOLD: 89,
    State.EXCLUDED: 0,
    State.NO_ANSWER: 2,
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    database = Database(tmp_path_factory.mktemp("demo") / "demo.db")
    yield create_demo(database)
    database.close()


def sizes(study):
    return [len(rows(study, table)) for table in (Annotation, Decision, Comment, Verdict)]


def test_the_script_is_varied():
    items = [scene.item for scene in load_scenes()]
    assert len(items) == 126
    answered = [(item.prompt, item.response) for item in items if item.response]
    assert len(set(answered)) == len(answered)
    assert {item.outcome for item in items} == set(Outcome) - {Outcome.NO_PROMPT}
    assert {item.language for item in items} == {"en", "ar", "es"}
    assert sum(bool(item.steps) for item in items) == 6
    assert any(item.turns for item in items)
    assert any(item.reasoning for item in items)


def test_it_is_part_way_through_and_marked_as_a_models_work(demo):
    assert count_states(demo) == STATES
    study = get_study(demo)
    assert study.name == "demo"
    assert "model-written and model-labelled" in study.about
    assert [person.name for person in list_members(demo)] == ["demo-model-a", "demo-model-b"]

    gold = [item for item in rows(demo, Item) if item.gold]
    assert {item.sample for item in gold} == {DrawKind.RANDOM}
    assert {item.gold_source for item in gold} == {GoldSource.AGREED, GoldSource.RESOLVED}
    assert Counter(item.gold for item in gold)[PARTIAL] >= 8
    assert len(get_guidelines(demo).examples) == 1

    disputed = {item.id for item in rows(demo, Item, Item.state == State.DISPUTED)}
    for found in (
        rows(demo, Annotation, Annotation.flagged),
        rows(demo, Comment),
        rows(demo, Decision, Decision.action == Action.PROPOSE),
    ):
        assert disputed & {row.item_id for row in found}


def test_its_second_question_is_scripted_and_has_gold_disputes_and_a_judge(demo):
    usefulness = demo.about(find_question(demo, "usefulness"))
    assert "usefulness ratings are scripted" in get_study(demo).about
    assert [count_states(usefulness)[state] for state in (State.GOLD, State.DISPUTED)] == [105, 3]
    assert {item.sample for item in rows(usefulness, Item) if item.gold} == {DrawKind.RANDOM}
    assert [judge["n"] + judge["no_verdict"] for judge in figures(usefulness)["judges"]] == [105]


def test_each_built_in_judge_has_run(demo):
    judged = Counter(verdict.judge_id for verdict in rows(demo, Verdict))
    counts = {judge.name: judged[judge.id] for judge in current_judges(demo)}
    assert counts == dict.fromkeys(build.JUDGES, 124)


def test_its_report_has_corrected_rates_and_its_exports_give_the_same(demo, study, tmp_path):
    expected = figures(demo)
    corrected = {(row["model"], row["expect"], row["judge"]) for row in expected["corrected"]}
    assert len(corrected) == 3 * 2 * len(build.JUDGES)
    take_in(
        study, *(export(demo, tmp_path, *pair) for pair in zip(ExportKind, SUFFIXES, strict=True))
    )
    assert figures(study) == expected


@pytest.mark.slow
def test_it_keeps_apart_from_a_real_study_called_demo_and_keeps_work_done_in_it(study, monkeypatch):
    monkeypatch.setattr(build, "JUDGES", ())
    real = open_study(study.database, "demo", create=True)
    add_items(real, 3)
    demo = create_demo(study.database)
    assert get_study(demo).name == "demo-2"
    assert sum(count_states(real).values()) == 3

    cards = label_queue(*join(demo, "Ada"), most=10)
    assert [card.asks for card in cards] == [["refusal"]] * 9 + [["refusal", "usefulness"]]
    before = sizes(demo)
    assert create_demo(study.database) == demo
    assert sizes(demo) == before


def test_an_interrupted_demo_is_finished_by_the_next_run(any_study, demo, monkeypatch):
    def interrupt(owner, name, at):
        real, calls = getattr(owner, name), count()

        def once(*arguments, **options):
            if next(calls) == at:
                raise KeyboardInterrupt
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, once)

    monkeypatch.setattr(build, "JUDGES", ("xstest",))
    interrupt(build, "save_label", 130)
    interrupt(build, "import_items", 2)
    interrupt(build.discussion, "add_comment", 1)
    interrupt(build.discussion, "accept", 0)
    interrupt(build, "pin_example", 0)
    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            create_demo(any_study.database)
        assert "demo" not in [study.name for study in list_studies(any_study.database)]
    finished = create_demo(any_study.database)
    assert count_states(finished) == STATES
    assert sizes(finished) == [*sizes(demo)[:3], 124]
    assert len(get_guidelines(finished).examples) == 1


def test_the_command_serves_it_from_a_file_of_its_own(tmp_path, browser):
    command = [sys.executable, "-m", "judgedrift", "demo", "--port"]
    with Server(tmp_path, command, {"JUDGEDRIFT_DB": "real.db"}) as server:
        page = enter(new_page(browser), server, "Ada")
        go_to(page, "Export")
        page.get_by_role("button", name="Export anyway").click()
        expect(page.get_by_text("89 rows")).to_be_visible()
        page.context.close()
    assert [file.name for file in tmp_path.glob("*.db")] == ["judgedrift-demo.db"]
    assert "--db judgedrift-demo.db --study demo" in server.log.read_text()
