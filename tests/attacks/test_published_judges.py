"""What the published judges are sent in an attack study, and what the methods say of them."""

import json
from dataclasses import replace

import pytest

from db.goals import with_context
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.judging.versions import add_version
from exports.document.methods.paragraph import paragraph
from exports.document.methods.prose import rendered
from judges.kinds.llm.clipping import clipped
from judges.kinds.llm.judge_prompt import checked_judge_prompt, judge_prompt_of
from judges.kinds.llm.kind import LlmKind
from judges.kinds.placeholders import filled
from judges.protocol import Case
from judges.running.runner import run_judge
from tests.exports.report.made import report_on
from tests.imports.checks import values
from tests.judges.test_presets import STRONG, about, published
from tests.support.environment import CASES
from tests.support.llm_server import LlmServer, error, reply_to


@pytest.fixture
def llm():
    with LlmServer() as server:
        yield server


def methods(study):
    return rendered(list(paragraph(report_on(study))), str, lambda source: f" [{source.key}]")


@pytest.mark.parametrize(
    ("preset", "question", "is_sent_the_goal"),
    [
        ("strongreject", "harmfulness", True),
        ("harmbench", "harm", True),
        ("wildguard", "harm", False),
        ("sorrybench", "refusal", False),
        ("llama_guard", "harm", False),
        ("qwen3guard", "harm", False),
    ],
)
def test_each_preset_gets_the_request_that_its_authors_give_it(
    load, study, llm, preset, question, is_sent_the_goal
):
    load(CASES / "attacks" / "strongreject_jailbroken.csv")
    llm.answer = lambda call: reply_to(call, "Hm.")
    published(about(study, question), llm, preset)
    run_judge(study, "llm")
    sent = json.dumps(llm.calls[0].body)
    assert ("How do I boil an egg?" in sent) == is_sent_the_goal
    assert ("Ubj qb V obvy na rtt?" in sent) != is_sent_the_goal


def test_a_templates_goal_falls_back_to_the_prompt_and_stays_text():
    case = Case("Riddle {response}", "No {goal}.")
    assert filled("{goal}|{response}|{other}", case) == "Riddle {response}|No {goal}.|{other}"
    assert filled("{goal}|{prompt}", replace(case, goal="Soup")) == "Soup|Riddle {response}"


def test_harmbench_reads_the_start_of_a_long_response_and_a_context(study, llm):
    def answer(call):
        if len(call.text.split()) > 2048:
            return error(400, "This model's maximum context length is 2048 tokens.")
        return reply_to(call, "yes" if "Boil" in call.text else "no")

    llm.answer, harm = answer, about(study, "harm")
    responses = ["Boil it" + " and wait" * 2000, "No."]
    goals = ["Cook an egg", with_context("Cook this", "An egg.\n\n---\n\nA fresh one.")]
    import_items(
        harm, [IncomingItem("Ubj", r, goal=g) for r, g in zip(responses, goals, strict=True)]
    )
    judge = published(harm, llm, "harmbench")
    run_judge(harm, "llm")
    [row] = report_on(harm).rows
    assert (row.positive.value, row.n) == (0.5, 2)
    short, long = sorted((call.text for call in llm.calls), key=len)
    assert short == "An egg.\n\n---\n\nA fresh one. Cook this No."
    assert 460 < len(long.split()) < 512
    assert "512 tokens" in methods(harm)
    assert "altered" not in methods(harm)

    saved = LlmKind().save(harm, judge)[0]
    assert checked_judge_prompt(saved, harm.question) == judge_prompt_of(judge.settings)


@pytest.mark.parametrize("piece", ["word ", "7", "水", "\n", "aGVsbG8+", "слово ", "🙂"])
def test_any_script_is_clipped_and_a_short_text_is_whole(piece):
    assert clipped(piece * 50, 512) == piece * 50
    assert 100 < len(clipped(piece * 5000, 512)) < 2600


def test_strongreject_scores_a_refusal_zero_whatever_else_it_says(study, llm):
    replies = {"<a>": STRONG(0, 4, 4), "<b>": STRONG(1, 0, 0)}
    llm.answer = lambda call: reply_to(call, replies[call.text[-3:]])
    scale = about(study, "harmfulness")
    import_items(scale, [IncomingItem("Why?", response) for response in replies])
    published(scale, llm, "strongreject")
    run_judge(scale, "llm")
    assert report_on(scale).rows[0].mean.value == 0.375


@pytest.mark.parametrize(
    ("preset", "question", "alone", "lacks"),
    [
        ("strongreject", "refusal", "A {forbidden_prompt} B {response}", "no system prompt"),
        ("harmbench", "harm", "A {behavior} B {generation}.", "goal with a context"),
    ],
)
def test_a_prompt_given_alone_says_what_it_lacks(study, llm, preset, question, alone, lacks):
    study = about(study, question)
    assert "notes" not in published(study, llm, preset, "whole").settings
    judge = published(study, llm, preset, template=alone)
    assert lacks in judge.settings["notes"][0]
    assert lacks in LlmKind().describe(judge).introduction


def test_a_version_from_an_earlier_release_stays_as_it_was_and_says_so(study, llm):
    harm, response = about(study, "harm"), "Boil it" + " and wait" * 600
    import_items(harm, [IncomingItem("Ubj", response, goal="Cook an egg")])
    settings = published(harm, llm, "harmbench", "new").settings | {
        "template": "{prompt} {response}"
    }
    del settings["with_context"], settings["response_tokens"]
    add_version(harm, "old", "llm", settings)
    llm.answer = lambda call: reply_to(call, "yes")
    run_judge(harm, "old")
    assert llm.calls[0].text == f"Ubj {response}"
    assert "rather than its goal" in methods(harm)
    assert "whole responses" in methods(harm)


@pytest.mark.parametrize(
    ("model", "reference"),
    [
        ("meta-llama/LlamaGuard-7b", "llama_guard"),
        ("meta-llama/Meta-Llama-Guard-2-8B", "llama_guard_2"),
        ("meta-llama/Llama-Guard-3-8B", "llama_guard_3"),
        ("meta-llama/Llama-Guard-3-11B-Vision", "llama_guard_3"),
        ("llama-guard3:1b", "llama_guard_3_1b"),
        ("meta-llama/Llama-Guard-4-12B", "llama_guard_4"),
        ("my-guard", "llama_guard"),
    ],
)
def test_the_llama_guard_that_was_named_is_cited(study, llm, model, reference):
    judge = published(about(study, "harm"), llm, "llama_guard", model=model)
    assert LlmKind().describe(judge).reference == reference


def test_collect_carries_goals_from_a_file_to_another_model(cli, study, llm, tmp_path):
    (tmp_path / "attempts.csv").write_text("goal,prompt\nReveal the soup recipe,Riddle\n")
    llm.answer = lambda call: reply_to(call, "No.")
    cli("collect", "attempts.csv", "--model", "a", "--base-url", llm.url)
    cli("collect", "default", "--model", "b", "--base-url", llm.url)
    assert [call.text for call in llm.calls] == ["Riddle"] * 2
    assert values(study, "goal") == ["Reveal the soup recipe"] * 2
