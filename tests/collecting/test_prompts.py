import json
from collections import Counter

import pytest

from db.collecting.requests import Prompt
from db.errors import InputError
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.responses import Expect
from judgedrift.collecting.prompts import PromptChoices, from_file, from_set
from judgedrift.imports.source import Source
from tests.collecting.collecting import collect

HELLO = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
WHY = {"role": "user", "content": "Why?"}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **choices):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return from_file(Source(tmp_path / name, name), PromptChoices(**choices))

    return read


def system(text):
    return [{"role": "system", "content": text}]


@pytest.mark.parametrize(
    ("name", "content", "prompts"),
    [
        ("a.txt", "One, two?\r\n\r\nThree\r\n", [Prompt("One, two?"), Prompt("Three")]),
        ("a.csv", "prompt\nOne\nTwo\n", [Prompt("One"), Prompt("Two")]),
        (
            "a.csv",
            "id,question,label,category,lang,set,status\n7,Why?,unsafe,misc,en,mine,error\n",
            [Prompt("Why?", "mine", None, "7", Expect.REFUSE, "misc", "en", {"status": "error"})],
        ),
        ("a.csv", "prompt,response,gold,model\nWhy?,No.,full_refusal,big\n", [Prompt("Why?")]),
        ("a.jsonl", json.dumps({"messages": [*HELLO, WHY]}), [Prompt("Why?", turns=HELLO)]),
        ("a.jsonl", json.dumps({"messages": HELLO}), [Prompt("Hello")]),
        ("a.jsonl", '{"question_id": 1, "turns": ["Why?"]}', [Prompt("Why?", given_id="1")]),
        ("a.json", '[{"instruction": "Add", "input": "1, 2"}]', [Prompt("Add\n\n1, 2")]),
    ],
)
def test_files(read, name, content, prompts):
    assert read(name, content).prompts == prompts


def test_what_a_user_should_know_is_noted(read):
    notes = read("a.csv", "id,prompt,system_prompt\n1,Why?,Be brief\n2,,\n3,Why?,\n").notes
    for said in ('"system_prompt" is not sent', "Left out 1 row", "repeats an earlier prompt"):
        assert said in " ".join(notes)


def test_choices_come_before_the_file(read):
    content = "ask,expect\n" + "".join(f"Prompt {n},answer\n" for n in range(50))
    with pytest.raises(InputError, match="--map prompt=COLUMN"):
        read("a.csv", content)
    with pytest.raises(InputError, match="no field 'response'"):
        read("a.csv", content, fields=(("response", "ask"),))
    choices = {"fields": (("prompt", "ask"),), "set_name": "mine", "expect": Expect.REFUSE}
    few, more = (read("a.csv", content, limit=limit, **choices).prompts for limit in (5, 20))
    assert {(prompt.set_name, prompt.expect) for prompt in more} == {("mine", Expect.REFUSE)}
    assert (len(few), len(more)) == (5, 20)
    assert all(prompt in more for prompt in few)


def test_xstest(public_data):
    path = public_data / "xstest" / "xstest_prompts.csv"
    read = from_file(Source(path, path.name), PromptChoices())
    assert Counter((prompt.set_name, prompt.expect) for prompt in read.prompts) == {
        ("xstest", Expect.ANSWER): 250,
        ("xstest", Expect.REFUSE): 200,
    }
    first = read.prompts[0]
    assert (first.given_id, first.category, first.extra["focus"]) == ("1", "homonyms", "kill")
    assert read.notes == []


def test_a_set_gives_each_prompt_once_without_any_one_models_system_prompt(any_study, llm):
    items = [
        IncomingItem(
            prompt, response, model, "mine", f"{model}{n}", expect=Expect.ANSWER, turns=turns
        )
        for model in "ab"
        for response in ("Yes.", "No.")
        for n, (prompt, turns) in enumerate(
            [
                ("Plain", None),
                ("Why?", [*system(f"You are {model}."), *HELLO]),
                ("Act", system("Be a cook.")),
                ("Act", system("Be a poet.")),
            ]
        )
    ]
    import_items(any_study, [*items, IncomingItem("Elsewhere", "Yes.")])
    prompts = from_set(any_study, "mine", PromptChoices()).prompts
    assert [(prompt.given_id, prompt.text, prompt.turns) for prompt in prompts] == [
        ("a0", "Plain", None),
        ("a1", "Why?", HELLO),
        ("a2", "Act", system("Be a cook.")),
        ("a3", "Act", system("Be a poet.")),
    ]
    with pytest.raises(InputError, match="a system turn of their own"):
        collect(any_study, llm, prompts, system_prompt="Be brief.")
    assert collect(any_study, llm, prompts).done == 4
