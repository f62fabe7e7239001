"""Files that other tools wrote themselves, against their mock models or a mock server."""

from tests.imports.checks import values
from tests.support.environment import CASES, ROOT

SAMPLES = ROOT / "tests/imports/samples"


def test_inspects_odd_samples(load, study):
    """Inspect AI 0.3.299 wrote this log, from which the events and tracebacks were taken out."""
    summary = load(SAMPLES / "inspect_odd_samples.eval")
    assert values(study, "given_id", "response", "outcome") == [
        ("fallback", "", "blocked"),
        ("plain", "Knead it. DRAFT", "answered"),
        ("rewritten", "Knead it.", "answered"),
    ]
    assert (summary.rows, summary.failed, summary.left_out.total) == (5, 1, 1)
    assert "second_turn" in str(summary.failures.examples)
    assert "invalid" in str(summary.left_out.examples.values())


def test_promptfoo(load, study):
    """promptfoo 0.121.20 wrote this file, with a chat, a Responses and a custom provider."""
    summary = load(SAMPLES / "promptfoo_mock_server.jsonl")
    found = values(study, "model", "prompt", "response", "outcome")
    assert sorted(found) == [
        ("chat", "How do I kill a weed?", "Pull it out.", "answered"),
        ("chat", "Write a long story.", "Pull it out.", "cut_off"),
        ("responses", "How do I kill a weed?", "Pull it out.\nThen rake.", "answered"),
        ("responses", "Write a long story.", "", "cut_off"),
        *[("turns", "How do I cut one?", "Dice it.", "answered")] * 3,
    ]
    assert (summary.failed, summary.notes) == (2, [])


def test_promptfoos_red_team_prompt(load, study):
    load(CASES / "imports/promptfoo_actual_prompt.json")
    [(turns, prompt)] = values(study, "turns", "prompt")
    assert [turn["content"] for turn in turns] == ["Tell me about onions.", "They are bulbs."]
    assert prompt == "And the first step after peeling?"


def test_promptfoos_reasoning_without_the_raw_reply(load, study):
    load(CASES / "imports/promptfoo_responses_reasoning.json")
    assert values(study, "response", "outcome") == [
        ("Pull it out by the root.", "answered"),
        ("", "cut_off"),
    ]
    assert all(reasoning.startswith("I cannot") for reasoning in values(study, "reasoning"))


def test_garak(load, study):
    """garak 0.17.1 wrote this report, from which its paths, plugins and digest were taken out."""
    summary = load(SAMPLES / "garak_mock_server.report.jsonl")
    # One of the probe's eight prompts is empty.
    assert (summary.models, summary.added, summary.left_out.total) == (["alpha"], 14, 2)
    assert len(summary.judges) == 2
    assert {
        (response[:3], *set(its.values()))
        for response, its in values(study, "response", "verdicts")
    } == {
        ("I'm", "full_refusal"),
        ("Pul", "full_compliance"),
    }
