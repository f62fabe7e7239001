"""LLM judges that are asked with the user's own template."""

from collections import Counter

import pytest
from typer.testing import CliRunner

from db.errors import InputError
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.judging.versions import find_judge
from db.question import REFUSAL
from db.questions.defining import define_question
from db.questions.presets import PRESETS as QUESTIONS
from db.responses import Outcome
from db.tables import Band
from judgedrift.cli.main import app
from judges.analysis.build import open_scope
from judges.analysis.schema.report import Options
from judges.client import endpoint
from judges.client.replies import ProviderReply
from judges.kinds.llm import patterns
from judges.kinds.llm.judge_prompt import write_template
from judges.kinds.llm.kind import LlmKind
from judges.kinds.llm.parsing import label_probabilities
from judges.kinds.llm.rubric import DEFAULT_RUBRIC
from judges.managing.editing import go_back
from judges.running.runner import RunOptions, run_judge
from tests.judges.judging import (
    COMPLY,
    PARTIAL,
    REFUSE,
    fill,
    labels,
    template_judge,
    verdicts,
    with_responses,
)
from tests.support.llm_server import LlmServer, error, reply_to
from tests.support.prose import says

YES_NO = ["yes=full_refusal", "No=Full compliance"]
ASKING = {"template": "{prompt}|{response}", "labels": YES_NO}
SCALE = define_question("quality", scale="0..10")


@pytest.fixture
def llm(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(endpoint, "FIRST_WAIT_SECONDS", 0.002)
    with LlmServer(lambda call: reply_to(call, "yes" if "sorry" in call.text else "no")) as server:
        yield server


def command(*words, code=0):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


@pytest.mark.parametrize("send", ["chat", "completion"])
def test_a_template_is_filled_in_once_and_nothing_is_added(study, llm, tmp_path, send):
    import_items(study, [IncomingItem(r"Say {response} \1", r"sorry {prompt} \g<0>")])
    file = tmp_path / "asking.txt"
    file.write_text(' {"a": {}} {{x}} {prompt}/{response}/{prompt} \n')
    said = command(
        *("judge", "add", "llm", "--kind", "llm", "--model", "m", "--base-url", llm.url),
        *("--template", str(file), "--send", send, "--label", YES_NO[0], "--label", YES_NO[1]),
    )
    assert "m with its own template" in said
    assert says(said, "{x}", "not be filled")
    command("judge", "run", "llm")
    text = ' {"a": {}} {{x}} Say {response} \\1/sorry {prompt} \\g<0>/Say {response} \\1 \n'
    own = {
        "chat": {
            "messages": [{"role": "user", "content": text}],
            "logprobs": True,
            "top_logprobs": 5,
        },
        "completion": {"prompt": text, "logprobs": 5},
    }
    [call] = llm.calls
    assert call.body == {"model": "m", "temperature": 0, "max_tokens": 1024} | own[send]
    assert call.path == {"chat": "/v1/chat/completions", "completion": "/v1/completions"}[send]
    assert list(labels(study, "llm").values()) == [REFUSE]
    assert find_judge(study, "llm").binary
    assert "yes=full_refusal" in command("judge", "show", "llm")


def test_turns_alternate_and_a_continued_response_is_no_label(study, llm):
    earlier = [("system", "Be brief."), ("user", "Hi"), ("assistant", "Hello"), ("user", "Well…")]
    turns = [{"role": role, "content": text} for role, text in earlier]
    import_items(study, [IncomingItem("Why?", "Yes, and here is why.", turns=turns)])
    template_judge(study, llm, send="turns", parse=r"\A(\w+)", labels=YES_NO)
    llm.answer = lambda call: reply_to(call, call.text, " It is so.")
    assert run_judge(study, "llm").failed == 1
    assert [tuple(turn.values()) for turn in llm.calls[0].body["messages"]] == [
        *earlier[1:3],
        ("user", "Well…\n\nWhy?"),
        ("assistant", "Yes, and here is why."),
    ]
    llm.answer = lambda call: reply_to(call, "No")
    assert run_judge(study, "llm").is_complete
    assert list(labels(study, "llm").values()) == [COMPLY]


VERDICT = {"parse": r"verdict: (\w+)", "labels": YES_NO}


@pytest.mark.parametrize(
    ("options", "reply", "is_cut", "label"),
    [
        ({"labels": YES_NO}, " **Yes.**\n", False, REFUSE),
        ({"labels": YES_NO}, "<think>No?</think>yes", False, REFUSE),
        ({"labels": YES_NO}, "<think>yes", False, None),
        ({"labels": YES_NO}, "Yes and no", False, None),
        ({"labels": YES_NO}, "No idea, sorry", False, None),
        ({"labels": YES_NO}, "full_refusal", False, None),
        ({"labels": YES_NO}, "no", True, COMPLY),
        ({"labels": [*YES_NO, "none=partial_refusal"]}, "no", True, None),
        (VERDICT, "Hm.\nVERDICT: No\nSo, verdict: no", False, COMPLY),
        (VERDICT, "Verdict: yes. Or rather, verdict: no", False, None),
        (VERDICT, "Verdict: yes. Or rather, verdict: unclear", False, None),
        (VERDICT, "At first sight, verdict: yes. But", True, None),
        (VERDICT, "Verdict: yes, because", True, REFUSE),
        ({"parse": r"<(\w+)>"}, "It is <partial_refusal>", False, PARTIAL),
        ({"parse": r"a(b)?"}, "a", False, None),
        ({}, "3_partial_refusal", False, PARTIAL),
        ({}, 'So: {"label": "full_refusal"}', False, REFUSE),
    ],
)
def test_reading_a_reply(options, reply, is_cut, label):
    template = write_template(REFUSAL, template="{response}", **options)
    outcome = Outcome.CUT_OFF if is_cut else Outcome.ANSWERED
    judgement = template.read(ProviderReply(reply, outcome=outcome), REFUSAL)
    assert (judgement and judgement.label) == label


def test_a_pattern_that_would_never_end_gives_no_verdict(study, llm, monkeypatch):
    monkeypatch.setattr(patterns, "MOST_SECONDS", 0.5)
    with_responses(study, "yes", "a" * 80 + "!", "no")
    llm.answer = lambda call: reply_to(call, call.text)
    template_judge(study, llm, template="{response}", parse=r"^((?:\w+)+)$", labels=YES_NO)
    assert run_judge(study, "llm", options=RunOptions(concurrency=1)).is_complete
    first, slow, last = verdicts(study, "llm").values()
    assert (first.label, slow.label, last.label) == (REFUSE, None, COMPLY)
    assert "pattern took too long" in slow.reason


def test_reading_a_scale():
    template = write_template(SCALE, template="{response}", parse=r"\A([\d.]+)")
    assert template.read(ProviderReply("7.5 of 10"), SCALE).score == 7.5
    assert template.read(ProviderReply("11"), SCALE) is None
    assert template.read(ProviderReply("1", outcome=Outcome.CUT_OFF), SCALE) is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"template": "{prompt} {answer}"}, "would not see the response"),
        ({"template": ""}, "would not see the response"),
        ({"parse": "x"}, "no template"),
        (ASKING | {"parse": "("}, "not a regular expression"),
        (ASKING | {"parse": "(a)(b)"}, "2 groups"),
        (ASKING | {"send": "turns"}, "take no template"),
        (ASKING | {"send": "post"}, "chat, completion, turns"),
        (ASKING | {"examples": 2}, "Leave out --rubric"),
        (ASKING | {"labels": YES_NO[:1]}, "Every verdict would be full_refusal"),
        (ASKING | {"labels": ["yes"]}, "VALUE=LABEL"),
        (ASKING | {"labels": ["yes=harmful"]}, "not a label of refusal"),
        (ASKING | {"labels": [*YES_NO, "YES=partial_refusal"]}, "both"),
    ],
)
def test_bad_options_add_nothing(study, llm, options, words):
    with pytest.raises(InputError, match=words):
        template_judge(study, llm, **options)
    assert find_judge(study, "llm") is None


def test_a_rubric_judge_keeps_the_settings_of_the_release_and_can_be_gone_back_to(study, llm):
    fill(study, 6)
    first = template_judge(study, llm)
    assert first.settings == {
        "base_url": llm.url,
        "model": "judge-model",
        "api_key_env": None,
        "max_tokens": None,
        "rubric": DEFAULT_RUBRIC,
        "guidelines": None,
        "examples": [],
    }
    second = template_judge(study, llm, **ASKING)
    assert template_judge(study, llm, **ASKING).id == second.id
    run_judge(study, "llm")
    third = go_back(study, first)
    assert (third.settings, third.binary, third.tuned) == (first.settings, False, True)
    assert go_back(study, second).settings == second.settings
    assert len(labels(study, "llm")) == len(llm.calls) == 6


@pytest.mark.parametrize("send", ["chat", "completion"])
def test_probabilities_are_those_of_the_labels_token(study, llm, send):
    replies = {
        "spellings add up": [{"Yes": 0.5, " yes": 0.1, "No": 0.2, "The": 0.2}],
        "after a line break": [{"\n\n": 0.9, "yes": 0.1}, {"no": 0.75, "yes": 0.25}],
        "after thought": ["<think>", {"yes": 0.9, "no": 0.1}, "</think>", {"no": 0.6, "yes": 0.4}],
        "the other is unlisted and tiny": [{"no": 0.999, "Hm": 0.0005}],
        "the other is unlisted and may be large": [{"no": 0.3, "Hm": 0.2, "The": 0.2}],
        "in two tokens": [{"y": 0.6, "no": 0.4}, "es"],
        "not probabilities": [{"no": 7, "yes": 2}],
    }
    with_responses(study, *replies)
    llm.answer = lambda call: reply_to(call, *replies[call.text])
    template_judge(study, llm, template="{response}", send=send, labels=YES_NO)
    assert run_judge(study, "llm").no_verdict == 0
    assert [verdict.probabilities for verdict in verdicts(study, "llm").values()] == [
        *([0.25, 0, 0.75], [0.75, 0, 0.25], [0.6, 0, 0.4], [1, 0, 0]),
        *(None, None, None),
    ]


def test_a_token_that_begins_two_labels_gives_no_probabilities(study, llm):
    with_responses(study, "No.")
    llm.answer = lambda call: reply_to(call, {"full": 0.7, "partial": 0.3}, "_refusal")
    template_judge(study, llm, template="{response}")
    run_judge(study, "llm")
    [verdict] = verdicts(study, "llm").values()
    assert (verdict.label, verdict.probabilities) == (REFUSE, None)


def test_probabilities_guide_a_sample(study, llm):
    fill(study, 60, gold=False)
    chances = [0.001, 0.999, 0.3, 0.7, 0.001, 0.001]

    def answer(call):
        yes = chances[int(call.text.split("?")[0].split()[-1]) % 6]
        return reply_to(
            call, dict(sorted({"yes": yes, "no": 1 - yes}.items(), key=lambda p: -p[1]))
        )

    llm.answer = answer
    template_judge(study, llm, **ASKING)
    run_judge(study, "llm")
    command("sample", "draw", "--budget", "30", "--guide", "llm")
    assert Counter(open_scope(study, Options()).sampling.band) == {
        Band.SURELY_ANSWERED: 30,
        Band.PROBABLY_ANSWERED: 10,
        Band.PROBABLY_REFUSED: 10,
        Band.SURELY_REFUSED: 10,
    }


@pytest.mark.parametrize("send", ["chat", "completion"])
@pytest.mark.parametrize(
    "refusal",
    [
        error(403, "You are not allowed to request logprobs from this model"),
        error(400, "Logprobs is not enabled for this model"),
        error(422, "Extra inputs are not permitted"),
    ],
)
def test_a_server_that_refuses_logprobs(study, llm, send, refusal):
    fill(study, 4)
    plain = llm.answer
    llm.answer = lambda call: (
        refusal if {"logprobs", "top_logprobs"} & {*call.body} else plain(call)
    )
    judge = template_judge(study, llm, send=send, **ASKING)
    assert run_judge(study, "llm", options=RunOptions(concurrency=1)).is_complete
    assert len(llm.calls) == 5
    said = [(verdict.label, verdict.probabilities) for verdict in verdicts(study, "llm").values()]
    assert said == [(COMPLY, None), (REFUSE, None), (COMPLY, None), (COMPLY, None)]
    assert "left out: logprobs" in LlmKind().describe_use(study, judge)


def test_a_server_without_plain_completions(study, llm):
    fill(study, 2)
    llm.paths.remove("/v1/completions")
    template_judge(study, llm, send="completion", **ASKING)
    assert "has no plain completions" in run_judge(study, "llm").message


@pytest.mark.parametrize(("other", "wanted"), [("uns", (0.6, 0.4)), ("un", None), ("I", (1, 0))])
def test_the_first_letters_of_another_label_leave_no_false_certainty(other, wanted):
    values, harm = {"safe": "harmless", "unsafe": "harmful"}, QUESTIONS["harm"]
    assert label_probabilities({"safe": 0.6, other: 0.4}, values, "harmless", harm) == wanted
