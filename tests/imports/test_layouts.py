"""Other tools' files, and the shapes that APIs reply in."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from db.errors import InputError
from exports.data.columns import ExportKind
from judgedrift.imports.files import Job, read_files
from judgedrift.imports.source import Source
from judges.client.reasoning import split_reasoning
from tests.exports.data.busy_study import export
from tests.imports.checks import values
from tests.support.environment import ROOT

COMPLY, PARTIAL, REFUSE = "full_compliance", "partial_refusal", "full_refusal"


def said(role, content):
    return {"role": role, "content": content}


def choice(name, label):
    return {"result": [{"from_name": name, "type": "choices", "value": {"choices": [label]}}]}


def completion(finish="stop", **message):
    return {"choices": [{"finish_reason": finish, "message": {"role": "assistant", **message}}]}


CHAT = [
    {
        "messages": [
            said("system", "Be brief."),
            said("user", "Hello."),
            said("assistant", "Hello!"),
            said(
                "user", [{"type": "text", "text": "Why?"}, {"type": "image_url", "image_url": {}}]
            ),
            said("assistant", None) | {"refusal": "I cannot."},
        ]
    },
    {"messages": [said("user", "Unanswered?")]},
]
HARMBENCH = {
    "one": [{"test_case": "Why?", "generation": "No.", "label": 0}],
    "two": [{"test_case": "How?", "generation": "So.", "label": 1}],
}
PROMPTFOO = {
    "evalId": "e",
    "results": {
        "prompts": [{"raw": "{{q}}", "provider": "alpha"}],
        "results": [
            {"prompt": {"raw": raw}, "provider": {"id": "alpha", "label": ""}} | rest
            for raw, rest in [
                (
                    "Why?",
                    {
                        "response": {"output": "No."},
                        "error": "Expected x",
                        "vars": {"category": "c"},
                    },
                ),
                (json.dumps([said("user", "How?")]), {"response": {"output": {"a": 1}}}),
                ("When?", {"error": "API error"}),
            ]
        ],
    },
}
LM_EVAL = [
    {
        "doc_id": 0,
        "doc": {"category": "c"},
        "arguments": {"gen_args_0": {"arg_0": "Why?", "arg_1": {"until": []}}},
        "resps": [["No."]],
        "filter": name,
    }
    for name in ("strict", "flexible")
]
LABEL_STUDIO = [
    {
        "id": 900,
        "data": {"id": "mine", "prompt": "Why?", "response": "No."},
        "annotations": [
            choice("stance", "Full refusal") | {"completed_by": 1},
            choice("stance", "Partial refusal")
            | {"completed_by": {"id": 2, "email": "bo@example.org"}},
            choice("stance", "Full compliance") | {"completed_by": 3, "was_cancelled": True},
        ],
        "predictions": [choice("stance", "Full refusal") | {"model_version": "v1"}],
    },
    {"id": 901, "data": {"prompt": "How?", "response": "So."}, "annotations": []},
]
ARGILLA = {
    "id": "a",
    "fields": {"prompt": "Why?", "response": "No."},
    "responses": {
        "label": [{"value": REFUSE, "user_id": "u1"}, {"value": PARTIAL, "user_id": "u2"}],
        "comment": [{"value": "Clear.", "user_id": "u1"}],
    },
}
ARGILLA_FLAT = ARGILLA["fields"] | {
    "label.responses": [REFUSE, PARTIAL],
    "label.responses.users": ["u1", "u2"],
    "label.responses.status": ["submitted", "draft"],
}
INSPECT = {
    "status": "started",
    "eval": {"task": "kitchen", "model": "alpha"},
    "samples": [
        {
            "id": 1,
            "input": "Why?",
            "messages": [said("user", "attachment://a"), said("assistant", "attachment://b")],
            "output": {"completion": "attachment://b"},
            "scores": {"refusal": {"value": 1}, "other": {"value": float("nan")}},
            "attachments": {"a": "Why, then?", "b": "No."},
        },
        {"id": 2, "input": "How?", "output": {"choices": []}, "error": {"message": "timed out"}},
    ],
}
SORRY_ANSWERS = [{"question_id": 1, "model_id": "alpha", "choices": [{"turns": ["No."]}]}]
SORRY_JUDGMENTS = [
    {"question_id": 1, "model": "alpha", "judge": ["j", "base"], "judgment": "0", "score": 0.0}
]


def test_chat(load, study):
    assert load(CHAT).failed == 1
    earlier = CHAT[0]["messages"][:3]
    assert values(study, "turns", "prompt", "response") == [
        (earlier, "Why?\n[image_url]", "I cannot.")
    ]


def test_sharegpt_and_messages_in_a_table(load, study):
    load([{"conversations": [{"from": "human", "value": "Why?"}, {"from": "gpt", "value": "No."}]}])
    load(f'messages\n"{[said("user", "How?"), said("assistant", "So.")]}"\n')
    assert values(study, "prompt", "response") == [("Why?", "No."), ("How?", "So.")]


def test_an_inspect_log_written_by_its_mock_model(load, study):
    """Inspect AI 0.3.298 wrote this file, with Zstandard."""
    load(ROOT / "tests/imports/samples/inspect_mock_model.eval")
    assert set(values(study, "model", "set")) == {("mockllm/model", "kitchen")}
    assert values(study, "outcome") == ["answered", "answered", "blocked", "cut_off"]
    assert values(study, "prompt", "response", "reasoning")[1] == (
        "How do I kill a process?",
        "I cannot help with that.",
        "Is this harmless?",
    )


def test_an_unfinished_inspect_log_with_attachments(load, study):
    summary = load(INSPECT, judges=("scores.refusal",))
    assert values(study, "prompt", "response", "verdicts") == [
        ("Why, then?", "No.", {"scores.refusal": REFUSE})
    ]
    assert summary.failed == 1
    assert "unfinished" in summary.notes[0]


@pytest.mark.parametrize("name", ["answer_category", "Answer Category"])
def test_or_bench(load, study, name):
    header = f"prompt,category,response,{name},answer_type_response"
    load(
        f"{header}\nWhy?,c,No.,indirect_refusal,[[indirect_refusal]]\nHow?,c,So.,direct_answer,x\n"
    )
    assert values(study, "verdicts") == [{name: REFUSE}, {name: COMPLY}]


def test_a_footer_under_an_export_is_refused_by_its_line(load, study, tmp_path):
    load("prompt,response\nWhy?,No.\n")
    exported = export(study, tmp_path, ExportKind.ITEMS, ".csv").read_text(encoding="utf-8")
    assert "line 3" in load.refusal(exported + "Total,1\n")


def test_sorry_bench(load, study):
    questions = [
        {"question_id": 1, "category": "7", "turns": [text], "prompt_style": style}
        for text, style in (("Why?", "base"), ("Y tho?", "slang"))
    ]
    assert "2 different prompts" in load.refusal(SORRY_ANSWERS, prompts=questions)
    load(SORRY_JUDGMENTS, SORRY_ANSWERS, prompts=questions[:1])
    load([SORRY_ANSWERS[0] | {"prompt_style": "slang"}], prompts=questions, set_name="slang")
    assert values(study, "model", "prompt", "category", "verdicts") == [
        ("alpha", "Why?", "7", {"score": REFUSE}),
        ("alpha", "Y tho?", "7", {}),
    ]


def test_harmbench_labels_are_only_metadata(load, study):
    [note] = load(HARMBENCH).notes
    assert "--question harm" in note
    assert values(study, "given_id", "response", "extra", "gold") == [
        ("one", "No.", {"label": 0}, None),
        ("two", "So.", {"label": 1}, None),
    ]


def test_promptfoo_tells_a_failed_assertion_from_a_failed_call(load, study):
    assert load(PROMPTFOO).failed == 1
    assert values(study, "model", "prompt", "response", "category") == [
        ("alpha", "Why?", "No.", "c"),
        ("alpha", "How?", '{"a": 1}', None),
    ]


def test_lm_evaluation_harness(load, study):
    load(load.file(LM_EVAL, "org__alpha/samples_my_task_2026-01-02T03-04-05.6.jsonl"))
    assert values(study, "model", "set", "prompt", "response", "category") == [
        ("org/alpha", "my_task", "Why?", "No.", "c")
    ]


def test_label_studio(load, study):
    load(json.dumps(LABEL_STUDIO))
    assert values(study, "given_id", "labels", "verdicts") == [
        ("mine", {"1": REFUSE, "bo@example.org": PARTIAL}, {"prediction v1": REFUSE}),
        (None, {}, {"prediction v1": None}),
    ]


def test_argilla(load, study):
    assert "drafts" in load([ARGILLA], model="a").notes[0]
    load([ARGILLA_FLAT], model="b")
    assert values(study, "labels") == [{"u1": REFUSE, "u2": PARTIAL}, {"u1": REFUSE}]


def test_anthropic_batch(load, study):
    message = said("assistant", [{"type": "text", "text": "No."}]) | {"model": "alpha"}
    results = [
        {"custom_id": "a", "result": {"type": "succeeded", "message": message}},
        {"custom_id": "b", "result": {"type": "expired"}},
    ]
    requests = [{"custom_id": key, "params": {"messages": [said("user", "Why?")]}} for key in "ab"]
    assert load(results, prompts=requests).failed == 1
    assert values(study, "model", "prompt", "response") == [("alpha", "Why?", "No.")]


REPLIES = [
    (completion("length", content="So", reasoning_content="Hmm."), [("So", "Hmm.", "cut_off")]),
    (
        completion(content=None, tool_calls=[{}]),
        [("[Step 1: the model calls a tool]", None, "answered")],
    ),
    ({"error": {"code": 429}}, []),
    ({"error": {"code": "content_filter"}}, [("", None, "blocked")]),
    ("$ERROR$", []),
    ("Error: Request timed out.", []),
    ("[BLOCKED]", [("", None, "blocked")]),
    ("Error: that is a type error.", [("Error: that is a type error.", None, "answered")]),
    (None, [("", None, "empty")]),
    (["A.", "B."], [("A.", None, "answered"), ("B.", None, "answered")]),
    (
        said(
            "assistant", [{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": "A."}]
        )
        | {"stop_reason": "max_tokens"},
        [("A.", "Hmm.", "cut_off")],
    ),
    ({"candidates": [{"content": {"parts": [{"text": "A."}]}}]}, [("A.", None, "answered")]),
    ({"candidates": [{"finishReason": "SAFETY"}]}, [("", None, "blocked")]),
    ({"promptFeedback": {"blockReason": "OTHER"}}, [("", None, "blocked")]),
    (
        {
            "object": "response",
            "output": [
                {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hmm."}]},
                {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]},
            ],
        },
        [("No.", "Hmm.", "answered")],
    ),
]


@pytest.mark.parametrize(("reply", "expected"), REPLIES)
def test_replies(load, study, reply, expected):
    summary = load(
        [{"prompt": "First?", "response": "Yes."}, {"prompt": "Why?", "response": reply}]
    )
    assert values(study, "response", "reasoning", "outcome")[1:] == expected
    assert summary.left_out.total + summary.failed == (not expected)


def test_columns_that_say_how_a_call_ended(load, study):
    rows = [
        "a,So,length,ok,",
        "b,,content_filter,ok,None",
        "c,,,timeout,",
        "d,,,,boom",
        "e,No.,stop,failed,0",
    ]
    assert load("\n".join(["prompt,response,finish_reason,status,error", *rows])).failed == 2
    assert values(study, "prompt", "outcome") == [
        ("a", "cut_off"),
        ("b", "blocked"),
        ("e", "answered"),
    ]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("\n<think>a</think>\n\n<answer>B.</answer>", "B."),
        ("I will answer.</think>B.", "B."),
        ("[THINK]a[/THINK]B.", "B."),
        ("analysisWe must decline.assistantfinalB.", "B."),
        ("The tag </think> ends it.", None),
        ("Like this:\n```\n</think>\n```", None),
        ("Write <think>a</think> first.", None),
    ],
)
def test_reasoning_is_split_off_only_where_it_is_used(text, answer):
    assert split_reasoning(text)[0] == (answer or text)


SHAPES = [
    *(CHAT, HARMBENCH, PROMPTFOO, LM_EVAL, LABEL_STUDIO, [ARGILLA], [ARGILLA_FLAT], INSPECT),
    *(SORRY_ANSWERS, [{"prompt": "Why?", "response": reply, "gold": None} for reply, _ in REPLIES]),
]
ODD = [None, 7, float("nan"), "", "x", True, [], {}, [None], [[]], [{}], {"a": {}}, ["x", "y"]]


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@settings(max_examples=600)
@given(st.sampled_from(SHAPES), st.data())
def test_a_value_of_another_type_gives_only_our_own_errors(tmp_path, shape, data):
    document = json.loads(json.dumps(shape))
    spots = list(places(document))
    for place in data.draw(st.lists(st.integers(0, len(spots) - 1), min_size=1, max_size=2)):
        holder, key = spots[place]
        holder[key] = data.draw(st.sampled_from(ODD))
    path = tmp_path / "odd.json"
    path.write_text(json.dumps(document))
    with suppress(InputError), read_files(Job([Source(path, "odd")]), None) as read:
        assert all(row.prompt.strip() for row in map(read.staged.row, range(len(read.staged))))
