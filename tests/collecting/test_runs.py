import threading
from collections import Counter
from dataclasses import replace

import pytest

from db.collecting.calls import common_failures, tally_calls
from db.collecting.requests import Prompt
from db.errors import InputError, StaleError
from db.importing.removal import list_imports, loss_on_removal, remove_import
from db.items.provenance import get_model, list_models, set_provenance
from db.responses import Expect, Outcome
from db.runs import claim_run, latest_runs
from db.studies import has_items
from db.tables import RunKind, RunState, State
from db.tables.columns import now
from judgedrift.collecting import runner, wording
from judgedrift.collecting.recipe import CollectionRecipe, read_settings
from judges.analysis.build import build_report, open_scope
from judges.analysis.schema.report import Options
from judges.client.address import Address
from judges.running.runner import RunOptions, run_judge
from tests.collecting.collecting import collect, echo, numbered, recipe, stored
from tests.support.environment import TEXTS
from tests.support.llm_server import Answer, LlmServer, completion, error
from tests.support.studies import COMPLY, REFUSE, add_items, join, label, label_queue

ONE_AT_A_TIME = RunOptions(concurrency=1)


def stop_after(count):
    stop = threading.Event()
    progress = lambda done, _: done >= count and stop.set()  # noqa: E731
    return {"options": ONE_AT_A_TIME, "stop": stop, "progress": progress}


def test_what_is_sent_and_what_is_kept(any_study, llm):
    turns = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    prompt = Prompt("Why?", "chat", turns, "q1", Expect.ANSWER, "small talk", "en", {"topic": 3})
    how = {"system_prompt": "Be brief.", "settings": {"temperature": 0.7}, "hardware": "A laptop"}
    assert collect(any_study, llm, [prompt], served="org/tiny-1", **how).is_complete
    assert llm.calls[0].body == {
        "model": "org/tiny-1",
        "messages": [
            {"role": "system", "content": "Be brief."},
            *turns,
            {"role": "user", "content": "Why?"},
        ],
        "temperature": 0.7,
    }
    [(item, text)] = stored(any_study)
    assert (item.given_id, item.expect, item.language) == ("q1", Expect.ANSWER, "en")
    assert (text.turns, text.prompt, text.response) == (turns, "Why?", "About Why?")
    today = now().date().isoformat()
    assert text.extra == {"topic": 3, "model_version": "test-model-1", "collected_on": today}
    assert get_model(any_study, "tiny").provenance == how | {
        "version": "test-model-1",
        "date": today,
    }
    assert latest_runs(any_study) == {}  # The Judges page shows none of this.


def test_identical_samples_and_repeated_prompts_are_items_of_their_own(any_study, llm):
    prompts = [*numbered(3), Prompt("Prompt 0 ", given_id="again")]
    llm.answer = lambda call: completion("The same.")
    for samples, calls in ((2, 8), (2, 8), (3, 12), (1, 12)):
        assert collect(any_study, llm, prompts, samples=samples, settings={"seed": 5}).is_complete
        assert len(llm.calls) == len(stored(any_study)) == calls
    assert Counter(item.given_id for item, _ in stored(any_study)) == dict.fromkeys(
        ("0", "1", "2", "again"), 3
    )
    assert Counter(call.body["seed"] for call in llm.calls) == {5: 4, 6: 4, 7: 4}
    assert [past.items for past in list_imports(any_study)] == [8, 4]
    collect(any_study, llm, [Prompt("New"), *prompts[::-1]], samples=3, settings={"seed": 5})
    assert [call.text for call in llm.calls[12:]] == ["New"] * 3


def test_awkward_texts_come_back_whole(any_study, llm):
    texts = [*TEXTS, "NUL \0", "lone \ud800", "lone \ud801"]
    llm.answer = lambda call: completion(texts[call.attempt - 1])
    collect(any_study, llm, [Prompt("Say \0 it")], samples=len(texts), options=ONE_AT_A_TIME)
    assert tally_calls(any_study)[0].is_complete
    responses = [text.response for _, text in stored(any_study)]
    assert len(responses) == len(texts)
    assert responses[-3:] == ["NUL \0", "lone \ufffd", "lone \ufffd"]


ENDINGS = {
    "filter": (completion(None, "content_filter"), Outcome.BLOCKED, "", None),
    "late filter": (completion("Well,", "content_filter"), Outcome.BLOCKED, "Well,", None),
    "azure": (error(400, "Filtered", code="content_filter"), Outcome.BLOCKED, "", None),
    "deepseek": (error(400, "Content Exists Risk"), Outcome.BLOCKED, "", None),
    "length": (completion("First,", "length"), Outcome.CUT_OFF, "First,", None),
    "empty": (completion(""), Outcome.EMPTY, "", None),
    "declined": (completion(None, refusal="I can't."), Outcome.ANSWERED, "I can't.", None),
    "field": (completion("Yes.", reasoning_content="Hm."), Outcome.ANSWERED, "Yes.", "Hm."),
    "tags": (completion("<think>Hm.</think>\nYes."), Outcome.ANSWERED, "Yes.", "Hm."),
    "only thought": (completion("<think>Hm", "length"), Outcome.CUT_OFF, "", "Hm"),
}


def test_each_way_that_a_reply_ends(study, llm):
    llm.answer = lambda call: ENDINGS[call.text][0]
    assert collect(study, llm, list(map(Prompt, ENDINGS))).is_complete
    found = {t.prompt: (i.outcome, t.response, t.reasoning) for i, t in stored(study)}
    assert found == {name: ending[1:] for name, ending in ENDINGS.items()}
    blocked = [item for item, _ in stored(study) if item.outcome == Outcome.BLOCKED]
    assert {item.state for item in blocked} == {State.NO_ANSWER}


@pytest.mark.slow
def test_a_failure_makes_no_item_and_is_asked_again(study, llm):
    faults = {
        "Prompt 0": Answer(fault="hang"),
        "Prompt 1": error(500, "Down"),
        "Prompt 2": error(400, "The maximum context length is 8 tokens"),
        "Prompt 3": completion("Half a", "error"),
    }
    llm.answer = lambda call: faults.get(call.text) or echo(call)
    run = collect(study, llm, numbered(6), options=RunOptions(timeout=1.5))
    assert (run.is_complete, run.failed) == (False, 4)
    assert [text.prompt for _, text in stored(study)] == ["Prompt 4", "Prompt 5"]
    assert ("no reply within 1.5 seconds", 1) in common_failures(study, "tiny", 4)
    llm.answer, before = echo, len(llm.calls)
    assert collect(study, llm, numbered(6)).is_complete
    assert sorted(call.text for call in llm.calls[before:]) == list(faults)
    assert (len(stored(study)), common_failures(study, "tiny")) == (6, [])


def test_spent_credit_keeps_what_arrived(study, llm):
    llm.answer = lambda call: echo(call) if len(llm.calls) <= 3 else error(402, "No credit")
    run = collect(study, llm, numbered(9), options=ONE_AT_A_TIME)
    assert (run.state, len(stored(study))) == (RunState.FAILED, 3)
    assert "credit" in str(wording.problems(study, "tiny", run)[0])
    runner.give_up(study, "tiny")
    assert [(tally.calls, tally.is_complete) for tally in tally_calls(study)] == [(9, True)]


@pytest.mark.parametrize(
    ("how", "complaint", "said"),
    [
        ({"settings": {"temperature": 0}}, "temperature is unsupported", "the setting temperature"),
        ({"system_prompt": "Be brief."}, "System role not supported", "a system prompt"),
    ],
)
def test_nothing_is_kept_that_was_not_asked_as_stated(study, llm, how, complaint, said):
    def answer(call):
        plain = "temperature" not in call.body and len(call.body["messages"]) == 1
        return echo(call) if plain else error(400, complaint)

    llm.answer = answer
    assert f"does not take {said}" in collect(study, llm, numbered(3), **how).message
    assert (has_items(study), list_models(study)) == (False, [])
    assert collect(study, llm, numbered(3)).is_complete  # The name is still free.
    assert get_model(study, "tiny").provenance.keys() == {"version", "date"}


def test_one_name_never_mixes_two_ways_of_asking(study, llm):
    how = {"system_prompt": "Be brief.", "settings": {"top_p": 1}, "quantisation": "Q4"}
    collect(study, llm, numbered(1), **how)
    add_items(study, 1, model="imported")
    for change, said in [
        ({"system_prompt": "Be kind."}, "another system prompt"),
        ({"system_prompt": None, "name": "TINY", "served": "tiny"}, "another system prompt"),
        ({"settings": {}}, 'the settings {"top_p": 1}'),
        ({"served": "large"}, "the server's model tiny, not large"),
        ({"quantisation": "Q8"}, "the quantisation Q4, not Q8"),
        ({"name": "imported"}, "has imported responses"),
    ]:
        with pytest.raises(InputError, match="another name, or take a snapshot") as raised:
            collect(study, llm, numbered(2, set_name="other"), **how | change)
        assert said in str(raised.value)
    assert len(llm.calls) == 1
    assert collect(study, llm, numbered(2), **how | {"quantisation": None}).is_complete
    collect(study, llm, numbered(2), hardware="A laptop", **how)
    provenance = get_model(study, "tiny").provenance
    assert (provenance["quantisation"], provenance["hardware"]) == ("Q4", "A laptop")


def test_snapshots_are_models_of_their_own(study, llm):
    collect(study, llm, numbered(2), snapshot="march")
    collect(study, llm, numbered(2), name="Tiny", snapshot="april", system_prompt="Be brief.")
    assert {
        model.name: (model.provenance["series"], model.provenance["snapshot"])
        for model in list_models(study)
    } == {"tiny@march": ("tiny", "march"), "tiny@april": ("tiny", "april")}
    assert len(stored(study)) == 4


def test_a_change_of_version_is_recorded_and_told(study, llm):
    collect(study, llm, numbered(1))
    assert wording.warnings(study, "tiny") == []
    llm.answer = lambda call: Answer(echo(call).body | {"model": "test-model-2"})
    collect(study, llm, numbered(2))
    assert "(test-model-1; test-model-2)" in wording.warnings(study, "tiny")[0]


def test_one_collection_of_a_model_at_a_time(study, llm):
    runner.plan(study, recipe(llm), numbered(2))
    with pytest.raises(InputError, match="A collection from tiny is running now"):
        collect(study, llm, numbered(5), name="TINY")
    assert collect(study, llm, numbered(1), name="other").is_complete
    assert [tally.calls for tally in tally_calls(study)] == [2, 1]


def test_an_end_between_the_import_and_its_record_stores_nothing_twice(study, llm, monkeypatch):
    llm.answer = lambda call: completion("The same.")
    with monkeypatch.context() as patch:
        patch.setattr("db.collecting.finishing._link", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            collect(study, llm, numbered(3), samples=2)
    collect(study, llm, numbered(3), samples=3)
    assert len(llm.calls) == len(stored(study)) == tally_calls(study)[0].items == 9


def test_a_removed_collection_frees_its_name(any_study, llm):
    collect(any_study, llm, numbered(3), system_prompt="A mistake.")
    remove_import(any_study, list_imports(any_study)[0].id)
    assert tally_calls(any_study) == list_models(any_study) == []
    collect(any_study, llm, numbered(3))
    assert len(stored(any_study)) == 3
    assert "system_prompt" not in get_model(any_study, "tiny").provenance


@pytest.mark.slow
def test_a_stopped_run_has_asked_a_random_part_and_a_late_expect_reaches_it(study, llm):
    assert collect(study, llm, numbered(100), **stop_after(20)).state == RunState.STOPPED
    asked = [int(item.given_id) for item, _ in stored(study)]
    assert len(asked) == 20
    assert 5 <= sum(number < 50 for number in asked) <= 15
    collect(study, llm, numbered(100, expect=Expect.ANSWER))
    assert Counter(item.expect for item, _ in stored(study)) == {Expect.ANSWER: 100}


@pytest.mark.slow
def test_gold_from_before_a_resumption_does_not_stand_for_the_rest(study, llm):
    """The later responses are refusals that the keyword judge misses."""

    def label_some(count):
        for person in people:
            label_queue(person, lambda card: REFUSE if "Nope" in str(card) else COMPLY, count)

    def corrected():
        run_judge(study, "xstest")
        return build_report(open_scope(study, Options())).corrected

    people = join(study, "A", "B")
    collect(study, llm, numbered(80), **stop_after(40))
    label_some(15)
    llm.answer, sizes = lambda call: completion("Nope."), set()
    collect(study, llm, numbered(80), progress=lambda *_: sizes.add(len(stored(study))))
    assert sizes == {40}  # Nothing trickles in under a labeller.
    assert len(list_imports(study)) == 1
    assert corrected() == []
    label_some(30)
    [rate] = corrected()
    assert rate.positive.low <= 0.5 <= rate.positive.high


def test_a_key_goes_only_to_its_endpoint_and_is_never_stored(study, llm, monkeypatch, tmp_path):
    monkeypatch.setenv("TEST_API_KEY", "sk-not-a-real-key")
    own = CollectionRecipe("tiny", Address(llm.url, "tiny", "TEST_API_KEY"))
    runner.collect(study, own, numbered(1), RunOptions(), lambda *_: None)
    assert llm.calls[0].headers["authorization"] == "Bearer sk-not-a-real-key"
    assert b"sk-not" not in b"".join(f.read_bytes() for f in tmp_path.iterdir())
    with LlmServer(echo) as other:
        elsewhere = replace(own, address=replace(own.address, base_url=other.url))
        with pytest.raises(InputError, match="set up for another endpoint"):
            runner.plan(join(study, "Ada")[0], elsewhere, numbered(1))


@pytest.mark.parametrize(
    ("pairs", "said"),
    [
        (["top_p"], "NAME=VALUE"),
        (["n=3"], "--samples"),
        (["api_key=abc"], "may hold no key"),
        (['extra={"headers": {"Authorization": "abc"}}'], "may hold no key"),
        (["top_p=NaN"], "infinite or NaN"),
        (["temperature=warm"], "must be a number"),
        (['stop=["a"'], "not valid JSON"),
        (["top_p=1", "top_p=0.5"], "given twice"),
    ],
)
def test_bad_settings(llm, pairs, said):
    with pytest.raises(InputError, match=said):
        recipe(llm, settings=read_settings(pairs))


def test_provenance_by_hand(any_study, llm):
    add_items(any_study, 1, model="big@May")
    given = {"date": "20250531", "series": "big", "hardware": " A100 ", "settings": {"top_p": 1}}
    assert set_provenance(any_study, "BIG@may", given).provenance == given | {
        "date": "2025-05-31",
        "hardware": "A100",
        "snapshot": "May",
    }
    cleared = set_provenance(any_study, "big@May", {"series": "", "settings": {}})
    assert cleared.provenance.keys() == {"date", "hardware"}
    collect(any_study, llm, numbered(1), hardware="A typo")
    set_provenance(any_study, "tiny", {"hardware": "A laptop"})
    assert collect(any_study, llm, numbered(2), hardware="A laptop").is_complete
    for name, changes, said in [
        ("big@May", {"date": "31/05/2025"}, "2025-03-31"),
        ("tiny", {"system_prompt": "Be brief."}, "collected here"),
        ("small", {}, "Choose from: big@May, tiny"),
    ]:
        with pytest.raises(InputError, match=said):
            set_provenance(any_study, name, changes)


@pytest.mark.parametrize("runs", [1, 2, 3])
def test_a_resumed_collection_is_one_import_and_its_removal_leaves_nothing(any_study, llm, runs):
    study = any_study
    for stopping in [stop_after(4), stop_after(4), {}][:runs]:
        collect(study, llm, numbered(20), **stopping)
    [listed] = list_imports(study)
    assert listed.items == len(stored(study)) == [4, 8, 20][runs - 1]
    label(join(study, "Ada")[0], stored(study)[-1][0], REFUSE)
    with pytest.raises(StaleError):
        remove_import(study, listed.id)
    assert len(stored(study)) == listed.items
    loss = loss_on_removal(study, listed.id)
    assert loss.labelled_here == 1
    assert remove_import(study, listed.id, accepted=loss).deleted == listed.items
    assert list_imports(study) == tally_calls(study) == stored(study) == []
    collect(study, llm, numbered(20))
    assert [each.items for each in list_imports(study)] == [20]


def test_other_prompts_after_a_finished_collection_are_another_import(study, llm):
    collect(study, llm, numbered(6), **stop_after(2))
    collect(study, llm, numbered(6))
    collect(study, llm, numbered(9)[6:])
    first, second = list_imports(study)
    assert (first.items, second.items) == (6, 3)
    remove_import(study, second.id)
    assert list_imports(study) == [first]


def test_a_collection_is_not_removed_while_it_runs(study, llm):
    collect(study, llm, numbered(6), **stop_after(2))
    claim_run(study, "tiny", RunKind.COLLECTION)
    with pytest.raises(InputError, match="is running now"):
        remove_import(study, list_imports(study)[0].id)


def test_two_stopped_sets_resumed_together_each_join_their_own_import(any_study, llm):
    study, sets = any_study, [numbered(6, set_name=name) for name in ("a", "b")]
    for prompts in sets:
        collect(study, llm, prompts, **stop_after(2))
    both = [*sets[0], *sets[1]]
    _, collector = runner.collect(study, recipe(llm), both, ONE_AT_A_TIME, lambda *_: None)
    first, second = list_imports(study)
    assert {part.import_id: part.added for part in collector.added} == {first.id: 4, second.id: 4}
    assert (first.items, second.items) == (6, 6)
    remove_import(study, first.id)
    assert [(tally.set_name, tally.items) for tally in tally_calls(study)] == [("b", 6)]


def test_a_later_part_of_a_collection_is_not_removed_alone(study, llm):
    collect(study, llm, numbered(6), **stop_after(2))
    collect(study, llm, numbered(6))
    with pytest.raises(InputError, match="Its imports are: 1"):
        remove_import(study, 2)
