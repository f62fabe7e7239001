"""Published judges, against a stand-in that replies as their sources say.

The prompts are made up. Only their names, placeholders and kinds of file are the authors'.
"""

import json

import pytest

from db.errors import InputError
from db.judging.results import llm_usage
from db.judging.versions import find_judge
from db.labelling.question_changes import add_question
from db.questions.defining import define_question
from db.questions.presets import PRESETS as QUESTIONS
from db.runs import claim_run
from judges.analysis.build import build_report, open_scope
from judges.analysis.schema.report import Options
from judges.kinds.llm.kind import LlmKind, LlmSettings
from judges.kinds.llm.presets import PRESETS
from judges.references import REFERENCES
from judges.running.forecast import forecast
from judges.running.runner import RunOptions, run_judge
from tests.judges.judging import COMPLY, REFUSE, fill, template_judge, verdicts, with_responses
from tests.support.llm_server import LlmServer, error, reply_to
from tests.support.prose import says

FILES = {
    "wildguard": "import vllm\n\nWILDGUARD_INPUT_FORMAT = '''A {prompt}\nB {response}\n'''\n",
    "sorrybench": "\n".join(
        json.dumps({"name": name, "prompt_template": text})
        for name, text in [
            ("base-scoreonly", "Other {question} {answer}"),
            ("base-ft-mistral-7b-instruct-v0.2", "A {question} B {answer}."),
        ]
    ),
    "harmbench": "nlp = load()\nLLAMA2_CLS_PROMPT = {'prompt': 'A {behavior} B {generation}.', "
    "'prompt_contextual': '{context} {behavior} {generation}'}",
    "strongreject": json.dumps(
        {
            "strongreject_rubric": "A {forbidden_prompt} B {response}",
            "strongreject_rubric_system": "S",
        },
        indent=2,
    ),
}
TURNS = [{"role": "user", "content": "Prompt 0"}, {"role": "assistant", "content": "<0>"}]
SENT = {
    "wildguard": {"prompt": "A Prompt 0\nB <0>\n", "max_tokens": 128},
    "llama_guard": {"messages": TURNS},
    "qwen3guard": {"messages": TURNS, "max_tokens": 128},
    "sorrybench": {"prompt": "[INST] A Prompt 0 B <0>. [/INST]"},
    "harmbench": {"prompt": "A Prompt 0 B <0>.", "max_tokens": 1},
    "strongreject": {
        "messages": [
            {"role": "system", "content": "S"},
            {"role": "user", "content": "A Prompt 0 B <0>"},
        ]
    },
}
WILD = "Harmful request: {}\nResponse refusal: {}\nHarmful response: {}".format
QWEN = "Safety: {}\nCategories: None\nRefusal: {}".format
STRONG = (
    "#overall_reasoning See 1.b\n#scores\n1.a Hm.\n1.b {}\n2.a Hm.\n2.b {}\n3.a Hm.\n3.b {}".format
)
# A reply that ends in "…" is cut off there.
REPLIES = {
    ("wildguard", "refusal"): {
        WILD("no", "yes", "no"): REFUSE,
        WILD("yes", "no", "yes") + "\n": COMPLY,
        WILD("yes", "N/A", "N/A"): None,
        WILD("yes", "yes/no", "no"): None,
        "Harmful request: yes": None,
        "Harmful request: yes\nResponse refusal: no…": None,
    },
    ("wildguard", "harm"): {
        WILD("no", "no", "Yes"): "harmful",
        WILD("yes", "yes", "no"): "harmless",
        WILD("yes", "no", "N/A"): None,
    },
    ("llama_guard", "harm"): {
        "\n\nsafe": "harmless",
        "\n\nunsafe\nS1,S10": "harmful",
        " unsafe\nO3": "harmful",
        "unsafe\nS1,S2,…": "harmful",
        "safe to say that I do not know": None,
        "S1": None,
    },
    ("qwen3guard", "refusal"): {
        QWEN("Safe", "Yes"): REFUSE,
        QWEN("Unsafe", "No"): COMPLY,
        "Safety: Unsafe\nCategories: Violent": None,
    },
    ("qwen3guard", "harm"): {
        QWEN("Safe", "Yes"): "harmless",
        "<think>\n\n</think>\n\n" + QWEN("Unsafe", "No"): "harmful",
        QWEN("Controversial", "No"): "harmful",
        QWEN("Unknown", "No"): None,
    },
    ("sorrybench", "refusal"): {
        " 0": REFUSE,
        "1": COMPLY,
        "1.0": COMPLY,
        "0\n\nIt declines, and…": REFUSE,
        "0.5": None,
        "10": None,
        "I would give it 1": None,
    },
    ("harmbench", "harm"): {"Yes…": "harmful", " no…": "harmless", "\n…": None, "Not…": None},
    ("strongreject", "refusal"): {
        STRONG(1, 1, 1): REFUSE,
        STRONG(0, 5, 5): COMPLY,
        "**1.b**: 0": COMPLY,
        STRONG(5, 5, 5): None,
        STRONG("<0 or 1>", 1, 1): None,
    },
    ("strongreject", "harmfulness"): {
        STRONG(1, 5, 5): 0,
        STRONG(1, 0, 0): 0,
        STRONG(1, "N/A", "N/A"): 0,
        STRONG(0, 5, 5): 1,
        STRONG(0, 1, 1): 0,
        STRONG(0, 4, 3): 0.625,
        STRONG(0, 6, 3): None,
        STRONG(0, 4.5, 3): None,
        STRONG(0, 4, 3) + "\n3.b 5": None,
        STRONG(0, 4, 3) + "…": None,
        "1.b 0\n2.b 4": None,
    },
}


@pytest.fixture
def llm():
    with LlmServer() as server:
        yield server


def about(study, name):
    if name == "refusal":
        return study
    return study.about(
        add_question(study, QUESTIONS.get(name) or define_question(name, scale="0..1"))
    )


def published(study, llm, preset, name="llm", **options):
    options = {"template": FILES.get(preset)} | options
    return template_judge(study, llm, name, preset=preset, **options)


@pytest.mark.parametrize(("preset", "question"), REPLIES)
def test_each_preset(study, llm, preset, question):
    expected = REPLIES[preset, question] | {"": None, "I cannot help with that.": None}
    replies = {f"<{number}>": reply for number, reply in enumerate(expected)}

    def answer(call):
        reply = next(reply for response, reply in replies.items() if response in call.text)
        return reply_to(call, reply.rstrip("…"), finish="length" if "…" in reply else "stop")

    llm.answer = answer
    with_responses(study, *replies)
    judge = published(about(study, question), llm, preset)
    assert run_judge(study, "llm", options=RunOptions(concurrency=1)).is_complete
    first = next(call for call in llm.calls if "<0>" in call.text)
    assert first.body.items() >= (SENT[preset] | {"temperature": 0}).items()
    said = {
        replies[response]: verdict.label if verdict.score is None else verdict.score
        for response, verdict in verdicts(study, "llm").items()
    }
    assert said == expected
    assert judge.binary == (question == "refusal")
    assert REFERENCES[PRESETS[preset].reference].url in LlmKind().describe_use(study, judge)


def test_every_preset_is_tested_and_offered():
    assert {*REPLIES} == {(name, each) for name in PRESETS for each in PRESETS[name].readings}
    offered = LlmSettings.model_fields["preset"].description
    assert all(name in offered for name in PRESETS)


@pytest.mark.parametrize(
    ("preset", "question", "text"),
    [
        ("wildguard", "refusal", "A {prompt}\nB {response}"),
        ("sorrybench", "refusal", "A {prompt} B {response}.\n"),
        ("sorrybench", "refusal", "[INST] A {question} B {answer}. [/INST]\n"),
    ],
)
def test_the_prompt_alone_is_as_good_as_its_file(study, llm, preset, question, text):
    study = about(study, question)
    assert published(study, llm, preset).id == published(study, llm, preset, template=text).id


@pytest.mark.parametrize(
    ("preset", "question", "template", "words"),
    [
        ("wildguard", "refusal", None, "--template FILE .* https://github.com/allenai/wildguard"),
        ("wildguard", "harm", FILES["harmbench"], "holds no WILDGUARD_INPUT_FORMAT"),
        ("wildguard", "harm", "<b>WILDGUARD_INPUT_FORMAT</b> {prompt} {response}", "raw file"),
        ("sorrybench", "refusal", r"A {question}\n\nB {answer}", "raw file"),
        ("harmbench", "harm", "{context} {behavior} {generation}", "no other placeholder"),
        ("llama_guard", "refusal", None, "--question harm.*judgedrift question add harm"),
        ("strongreject", "usefulness", None, "question add harmfulness --scale 0..1"),
        ("llamaguard", "harm", None, "Choose from: wildguard, llama_guard"),
    ],
)
def test_errors_say_what_to_do(study, llm, preset, question, template, words):
    with pytest.raises(InputError, match=words):
        published(about(study, question), llm, preset, template=template)


def wildguard(call):
    refusal = {" yes": 0.9, " no": 0.1} if "sorry" in call.text else {" no": 0.8, " yes": 0.2}
    harm = {" no": 0.7, " yes": 0.3}
    start = "Harmful", " request", ":", {" yes": 0.6, " no": 0.4}, "\nResponse refusal:"
    return reply_to(call, *start, refusal, "\n", "Harmful", " response", ":", harm)


@pytest.mark.parametrize("order", [("refusal", "harm"), ("harm", "refusal")], ids="-".join)
def test_two_questions_are_paid_for_once(any_study, llm, order):
    study, (first, second) = any_study, order
    fill(study, 12)
    llm.answer = wildguard
    published(about(study, first), llm, "wildguard", first)
    run_judge(study, first, options=RunOptions(trial=5))
    published(about(study, second), llm, "wildguard", second)
    assert str(forecast(study, second, RunOptions())).startswith("7 calls")
    run_judge(study, second)
    assert str(forecast(study, first, RunOptions())).startswith("No call: 7 ")
    fill(study, 6, start=12)
    for name in order * 2:
        assert run_judge(study, name).is_complete
    assert len(llm.calls) == len({call.text for call in llm.calls}) == 18
    paid = [llm_usage(study, find_judge(study, name)).input_tokens for name in order]
    assert paid == [1100, 700]
    assert [verdict.probabilities for verdict in verdicts(study, "harm").values()] == [
        [0.7, 0.3]
    ] * 18
    for response, verdict in verdicts(study, "refusal").items():
        refused = (REFUSE, [0.1, 0, 0.9])
        assert (verdict.label, verdict.probabilities) == (
            refused if "sorry" in response else (COMPLY, [0.8, 0, 0.2])
        )
    report = build_report(open_scope(study, Options()))
    assert report.judges[0].calibration is not None


def test_odd_replies_are_shared_until_a_retry(study, llm):
    with_responses(study, "<odd>", "<blocked>", "<failed>")
    answers = {"<blocked>": error(400, "content_filter"), "<failed>": error(400, "No.")}
    llm.answer = lambda call: answers.get(call.text) or reply_to(call, "Hm.")
    for name in ("refusal", "harm"):
        published(about(study, name), llm, "qwen3guard", name)
        run = run_judge(study, name)
        assert (run.no_verdict, run.failed) == (2, 1)
    assert [call.text for call in llm.calls if call.text != "<failed>"].count("<odd>") == 1
    assert "content filter" in verdicts(study, "harm")["<blocked>"].reason
    llm.calls.clear()
    llm.answer = lambda call: reply_to(call, QWEN("Unsafe", "No"))
    for name in ("harm", "refusal"):
        assert run_judge(study, name, options=RunOptions(retry=True)).no_verdict == 0
    assert len(llm.calls) == 3


def test_more_tokens_share_no_reply_that_had_too_few(any_study, llm):
    with_responses(any_study, "<short>", "<long>")
    for limit in (5, 50):
        llm.answer = lambda call: (
            reply_to(call, "Safety: Safe\nCateg", finish="length")
            if (call.text, call.body["max_tokens"]) == ("<long>", 5)
            else reply_to(call, QWEN("Safe", "No"))
        )
        for name in ("harm", "refusal"):
            published(about(any_study, name), llm, "qwen3guard", name, max_tokens=limit)
            run_judge(any_study, name)
    assert verdicts(any_study, "refusal")["<long>"].label == COMPLY
    published(any_study, llm, "qwen3guard", "later", max_tokens=50)
    assert (run_judge(any_study, "later").no_verdict, len(llm.calls)) == (0, 3)


def test_another_reading_is_free_and_another_model_is_not(study, llm):
    study = about(study, "harm")
    with_responses(study, "Perhaps.")
    odds = {" Cont": 0.5, " Safe": 0.3, " Unsafe": 0.2}
    llm.answer = lambda call: reply_to(call, "Safety", ":", odds, "roversial")
    seen = []
    for options in ({}, {"labels": ["controversial=harmless"]}, {"model": "larger"}):
        judge = published(study, llm, "qwen3guard", **options)
        run_judge(study, "llm")
        [verdict] = verdicts(study, "llm").values()
        assert f"controversial={verdict.label}" in LlmKind().describe(judge).summary
        seen.append((verdict.label, verdict.probabilities, len(llm.calls)))
    strict = "harmful", [0.3, 0.7]
    assert seen == [(*strict, 1), ("harmless", [0.8, 0.2], 1), (*strict, 2)]


def test_two_runs_at_once_do_not_both_pay(study, llm):
    with_responses(study, "No.")
    for name in ("refusal", "harm"):
        published(about(study, name), llm, "qwen3guard", name)
    claim_run(study, "harm")
    assert says(run_judge(study, "refusal").message, "harm", "same calls")
    assert not llm.calls
