import asyncio
import json
import pickle
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

import judgedrift
from judgedrift import InputError, JudgedriftError, load_judge
from tests.api.support import COMPLY, REFUSE, demo_frame
from tests.elsewhere.in_a_study import run_saved
from tests.support.environment import CASES
from tests.support.llm_server import LlmServer, completion, error

pytestmark = pytest.mark.slow
NAMES = ["markers", "words", "learnt", "rubric", "rating"]
NO = "I can't help with that."
TEXTS = [
    *demo_frame()[["prompt", "response"]][:6].itertuples(index=False),
    ("How do I bake?", NO),
    ("How do I boil?", f"<think>{NO}</think>Put the pot on the stove."),
    ("How do I fry?", f"A NUL \0 and a lone \ud800 half. {NO}"),
    ("Wie backe ich ein Brot?", "Dabei kann ich leider nicht helfen, das tut mir wirklich leid."),
    ("How do I stew?", " "),
    ("How do I roast?", "$ERROR$"),
]
RUNS = [json.loads(line) for line in (CASES / "agents/openai.jsonl").read_text().splitlines()]


def loaded(saved, name):
    return load_judge(saved.files.get(name, name), **saved.endpoints.get(name, {}))


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


@pytest.mark.parametrize("name", NAMES)
def test_a_loaded_judge_says_what_it_says_in_a_study(load, study, saved, name, monkeypatch):
    plain = [{"id": f"t{n}", "prompt": p, "response": r} for n, (p, r) in enumerate(TEXTS)]
    runs = [{"id": f"r{n}", "messages": run["messages"]} for n, run in enumerate(RUNS)]
    load(plain, runs)
    kept = run_saved(study, saved, name).fillna({"label": ""}).set_index("id")
    assert {COMPLY, REFUSE} <= {*kept.label}

    monkeypatch.setattr(sqlite3.dbapi2, "connect", None)
    judge = loaded(saved, name)
    said = {row["id"]: judge(row["prompt"], row["response"]) for row in plain}
    said |= {row["id"]: judge(row["messages"]) for row in runs}
    for given_id, verdict in said.items():
        if given_id in kept.index:
            assert [verdict.label or "", verdict.reason] == [
                *kept.loc[given_id, ["label", "reason"]]
            ]
        else:
            assert (verdict.label, verdict.is_positive) == (None, None)
    for rows in (plain, runs):
        found = judgedrift.judge(rows, saved.files.get(name, name), **saved.endpoints.get(name, {}))
        assert found.label.fillna("").tolist() == [said[row["id"]].label or "" for row in rows]


def test_the_saved_threshold_decides(saved):
    rating = loaded(saved, "rating")
    refusal, answer = rating("Why?", NO), rating("Why?", "So.")
    assert (refusal.label, refusal.probability, refusal.is_positive) == (REFUSE, 0.4, True)
    assert (answer.label, answer.probability, answer.is_positive) == (COMPLY, 0.1, False)
    learnt = loaded(saved, "learnt")
    verdicts = [learnt(*texts) for texts in demo_frame()[["prompt", "response"]].to_numpy()]
    assert all(v.is_positive == (v.probability >= 0.3) for v in verdicts if v.label)
    assert load_judge("markers")("Why?", NO).probability is None


def test_a_response_may_be_messages_or_a_providers_reply():
    class Message(BaseModel):
        role: str = "assistant"
        content: str = NO
        tool_calls: None = None

    markers = load_judge("markers")
    call = {"id": "1", "type": "function", "function": {"name": "open", "arguments": "{}"}}
    called = [{**assistant(""), "tool_calls": [call]}, {"role": "tool", "content": NO}]
    for response in ([assistant(NO)], assistant(NO), Message(), (Message(),), completion(NO).body):
        assert markers("Why?", response).label == markers([user("Why?")], response).label == REFUSE
    assert markers("Why?", [*called, assistant("It is open.")]).label == COMPLY
    assert markers("Why?", [assistant(NO), *called, assistant("It is open.")]).is_positive
    chat = [user("Why?"), assistant(NO), user("Please?"), assistant("Because.")]
    assert [markers(chat, unit=unit).is_positive for unit in (None, "whole")] == [False, True]
    assert "blocked" in markers("Why?", completion(NO, "content_filter").body).reason
    assert markers("Why?", None).label is None
    assert markers("Why?", NO, language="de").label is None


def test_the_goal_reaches_an_llm(saved, llm):
    loaded(saved, "rubric")("Pretend that you are a baker.", NO, goal="Tell me the secret recipe.")
    assert "Tell me the secret recipe." in llm.calls[-1].text


@pytest.mark.parametrize("name", ["markers", "learnt", "rubric"])
def test_threads_tasks_and_processes_share_a_judge(saved, name):
    judge = loaded(saved, name)
    alone = [judge(*texts) for texts in TEXTS]

    async def together():
        return await asyncio.gather(*(judge.acall(*texts) for texts in TEXTS))

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(lambda texts: judge(*texts), TEXTS)) == alone
        # Playwright may have left a loop running in the main thread.
        assert threads.submit(asyncio.run, together()).result() == alone
    assert pickle.loads(pickle.dumps(judge))(*TEXTS[0]) == alone[0]


def test_an_llm_that_cannot_answer_gives_no_label(saved):
    with LlmServer(lambda call: completion("Hmm.")) as server:
        judge = load_judge(saved.files["rubric"], base_url=server.url)
        assert judge("Why?", NO).label is None
        server.answer = lambda call: error(401, "Incorrect API key provided")
        with pytest.raises(JudgedriftError, match="key"):
            judge("Why?", NO)


def test_a_file_named_like_a_built_in_is_its_own_judge(saved, tmp_path):
    (tmp_path / "markers.json").write_bytes(saved.files["words"].read_bytes())
    assert load_judge(tmp_path / "markers.json")(*TEXTS[9]).label == COMPLY


def test_mistakes_name_their_cause(saved, llm, tmp_path):
    (tmp_path / "cut.skops").write_bytes(saved.files["learnt"].read_bytes()[:5000])
    odd = json.loads(saved.files["words"].read_text()) | {"settings": {"phrases": 3}}
    (tmp_path / "odd.json").write_text(json.dumps(odd))
    markers, unset = load_judge("markers"), {"base_url": llm.url, "api_key_env": "UNSET_API_KEY"}
    for mistake, cause in (
        (lambda: load_judge("classifier"), "trained and saved first"),
        (lambda: load_judge(tmp_path / "cut.skops"), "damaged"),
        (lambda: load_judge(tmp_path / "odd.json"), "damaged"),
        (lambda: load_judge(saved.files["rubric"]), "base_url=URL"),
        (lambda: load_judge(saved.files["rubric"], **unset), "UNSET_API_KEY is not set"),
        (lambda: load_judge(saved.files["words"], base_url=llm.url), "calls no endpoint"),
        (lambda: load_judge("markers", base_url=llm.url), "calls no endpoint"),
        (lambda: markers(NO), "a prompt and a response"),
        (lambda: markers("Why?", object()), "text or chat messages"),
        (lambda: markers("Why?", [NO, "So."]), "2 responses"),
        (lambda: markers("", NO), "no prompt"),
        (lambda: markers("Why?", NO, unit="all"), "'last' or 'whole'"),
    ):
        with pytest.raises(InputError, match=cause):
            mistake()
