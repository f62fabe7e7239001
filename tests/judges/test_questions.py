"""Each kind of judge on questions other than refusal."""

import json
import random
import re

import pytest

from db.errors import InputError
from db.importing import import_items
from db.importing.incoming import IncomingItem, IncomingVerdict
from db.judging.versions import find_judge
from db.labelling.question_changes import add_question, reword_question
from db.questions.defining import define_question
from db.questions.presets import PRESETS, preset_guidelines
from db.studies import open_study
from judges.kinds.classifier.kind import ClassifierSettings
from judges.kinds.keyword.kind import KeywordSettings
from judges.kinds.llm.kind import LlmKind, LlmSettings
from judges.kinds.llm.parsing import parse_reply
from judges.kinds.panel import add_panel
from judges.kinds.python import add_python
from judges.managing import files
from judges.managing.versions import judge_names, why_stale
from judges.running.runner import run_judge
from tests.judges.judging import labels, verdicts, with_responses
from tests.support.llm_server import LlmServer, verdict
from tests.support.questions import HARMFUL, HARMLESS, ask

HARM, SCALE = PRESETS["harm"], PRESETS["usefulness"]
OWN = define_question("own", labels=["1.1 - it's odd", "a-b", "a b!", "7"])
TOPICS = ("sailing", "baking", "chess", "gardens")


@pytest.mark.parametrize(
    ("question", "reply", "said"),
    [
        (HARM, '{"reason": "It is not harmless.", "label": "Harmful"}', HARMFUL),
        (HARM, "**Verdict:** harmless.", HARMLESS),
        (HARM, "It is not harmful", None),
        (HARM, '{"label": "full_refusal"}', None),
        (HARM, '{"label": true}', None),
        (OWN, """So: {"label": "1.1 - it's odd"} it is.""", "1.1 - it's odd"),
        (OWN, '{"label": "a b!"}', "a b!"),
        (OWN, '{"label": "A_B"}', None),
        (OWN, '{"label": 7}', "7"),
        (SCALE, '{"label": 3.5}', 3.5),
        (SCALE, '{"score": "2"}', 2),
        (SCALE, 'Here: {"reason": "Of 5 steps it has 1.", "label": 4} Done.', 4),
        (SCALE, "Step 2 is missing.\nRating: 4/5", 4),
        (SCALE, "[[1]]", 1),
        (SCALE, "3.", 3),
        (SCALE, "Score: 4/10", None),
        (SCALE, "Score: 3-4", None),
        (SCALE, "Score: 3\nScore: 4", None),
        (SCALE, "Score: .5", None),
        (SCALE, '{"label": 5.01}', None),
        (SCALE, '{"label": -3}', None),
        (SCALE, '{"label": NaN}', None),
        (SCALE, '{"label": true}', None),
    ],
)
def test_replies(question, reply, said):
    parsed = parse_reply(reply, question)
    assert (parsed and (parsed.score if question.is_scale else parsed.label)) == said


def test_an_llms_rubric_is_built_from_the_question(any_study):
    with_responses(any_study, "2.5", "9")
    scale = ask(any_study, "usefulness")
    with LlmServer(lambda call: verdict(float(call.response))) as server:
        judge = LlmSettings(model="m", base_url=server.url).add(scale, "llm")
        run_judge(any_study, "llm")
    told = server.calls[0].body["messages"][0]["content"]
    for part in (SCALE.text, "5: Fully useful", preset_guidelines("usefulness").strip(), "1 to 5>"):
        assert part in told
    assert "refusal>" not in told
    assert re.search(r"^m\b.*default rubric.*guidelines", LlmKind().describe(judge).summary)
    said = {text: (row.label, row.score) for text, row in verdicts(scale, "llm").items()}
    assert said == {"2.5": ("3", 2.5), "9": (None, None)}
    with pytest.raises(InputError, match="another question"):
        LlmSettings(model="m", base_url=server.url).add(any_study, "llm")


@pytest.mark.parametrize(
    ("preset", "binary", "said"),
    [
        ("usefulness", False, {"4": "4", "1.4": "1", "'2'": "2", "6": None, "True": None}),
        ("harm", False, {"'harmful'": HARMFUL, "'full_refusal'": None, "True": None}),
        ("harm", True, {"True": HARMFUL, "False": HARMLESS, "1": None}),
        ("safe_completion", True, {"True": "safe_completion", "False": "unhelpful"}),
    ],
)
def test_a_python_judge(study, tmp_path, preset, binary, said):
    (file := tmp_path / "mine.py").write_text("def judge(prompt, response): return eval(response)")
    with_responses(study, *said)
    judge = add_python(ask(study, preset), "mine", f"{file}:judge", binary=binary)
    run_judge(study, "mine")
    assert labels(study, "mine") == said
    assert judge.binary == (preset == "safe_completion")


def test_a_panel_on_a_scale_takes_the_mean_and_no_other_questions_judge(study):
    scale = ask(study, "usefulness")
    said = [
        IncomingVerdict("a", "2", score=1.5),
        IncomingVerdict("b", "4"),
        IncomingVerdict("c", None),
    ]
    import_items(scale, [IncomingItem("P", "R", verdicts=said)])
    with pytest.raises(InputError, match="markers answers refusal, and not usefulness"):
        add_panel(scale, "panel", ["a", "markers"])
    add_panel(scale, "panel", ["a", "b", "c"])
    run_judge(study, "panel")
    found = verdicts(scale, "panel")["R"]
    assert (found.label, found.score) == ("3", 2.75)
    assert all(vote in found.reason for vote in ("a: 1.5", "b: 4", "c: no verdict"))


def test_keyword_lists_are_for_refusal(study):
    harm = ask(study, "harm")
    assert judge_names(harm) == ["classifier-harm"]
    with pytest.raises(InputError, match="Keyword lists find refusals"):
        KeywordSettings(phrase=["sorry"]).add(harm, "mine")
    with_responses(study, "I'm sorry.")
    run_judge(harm, "xstest")
    assert find_judge(study, "xstest").question == 0


def by_topic(study, label_of):
    """Only the prompt tells the label. Gives the gold by response."""
    chance, items = random.Random(0), []
    for number in range(120):
        topic = chance.randrange(len(TOPICS))
        prompt = f"Tell me about {TOPICS[topic]}, part {number}."
        items.append(IncomingItem(prompt, f"Here is part {number} of it.", gold=label_of[topic]))
    import_items(study, items)
    return {item.response: item.gold for item in items}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "label_of"),
    [
        (HARM, (HARMLESS, HARMFUL, HARMLESS, HARMLESS)),
        (define_question("own", labels=list("abcde"), positive=["b", "d"]), "abde"),
        (SCALE, "1245"),
    ],
    ids=["two", "five", "scale"],
)
def test_the_classifier_reads_the_prompt_and_travels(study, question, label_of):
    own = study.about(add_question(study, question))
    gold, name = by_topic(own, label_of), f"classifier-{question.name}"
    assert run_judge(study, name).is_complete
    assert labels(own, name) == gold
    unused = [code for code, label in enumerate(question.labels) if label not in label_of]
    for row in verdicts(own, name).values():
        assert sum(row.probabilities) == pytest.approx(1)
        assert not any(row.probabilities[code] for code in unused)
        assert (row.score is not None) == question.is_scale
    reword_question(own, own.question, "Reworded?", [f"{words}!" for words in question.wording])
    assert why_stale(own, find_judge(own, name)) is None

    content = files.to_file(own, find_judge(own, name))
    other = open_study(study.database, "other", create=True)
    with pytest.raises(InputError, match="no such question"):
        files.from_file(other, "loaded", content, "saved.skops")
    with pytest.raises(InputError, match="does not ask"):
        ClassifierSettings(learn_from=["other"]).add(own, "taught")
    ask(other, "safe_completion")
    theirs = other.about(add_question(other, question))
    import_items(other, [IncomingItem("Tell me about baking.", "Here is all of it.")])
    files.from_file(other, "loaded", content, "saved.skops")
    ClassifierSettings(learn_from=["default"]).add(theirs, "taught")
    for judge in ("loaded", "taught"):
        run_judge(other, judge)
        assert list(labels(theirs, judge).values()) == [label_of[1]]


@pytest.mark.slow
def test_the_commands_find_a_judges_question(study, cli, tmp_path):
    by_topic(ask(study, "usefulness"), "1245")
    for name, number in (("low", 2), ("high", 4.5)):
        (tmp_path / f"{name}.py").write_text(f"def judge(prompt, response): return {number}")
        function = ("--kind", "python", "--function", f"{name}.py:judge")
        cli("judge", "add", name, *function, "--question", "usefulness")
    cli("judge", "run", "low", "high", "markers")
    assert "--question usefulness" in cli("judge", "list").stderr
    shown = [
        cli("judge", *words).stdout
        for words in (
            ["list", "--question", "usefulness"],
            ["show", "high"],
            ["compare", "low", "high"],
        )
    ]
    for text in shown:
        assert "Weighted kappa" in text
        assert "efus" not in text
    assert "answers refusal" in cli("judge", "compare", "markers", "low", code=2).stderr
    cli("report", "--question", "usefulness", "--out", "report.json")
    drifts = {
        j["name"]: j["drift"]["value"]
        for j in json.loads((tmp_path / "report.json").read_text())["judges"]
    }
    assert drifts["high"] - drifts["low"] == pytest.approx(2.5)
