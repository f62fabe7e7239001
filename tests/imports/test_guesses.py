"""Files in which a clever guess would misread a column. Each message's advice is followed."""

import json

import pytest

from judgedrift.imports.labels import NO_LABEL_WORDS, VOCABULARIES
from judgedrift.imports.names import NAMES, WORDS
from tests.imports.checks import values
from tests.imports.test_columns import COMPLY, PARTIAL, REFUSE, table
from tests.imports.test_questions import about
from tests.imports.test_real_files import found_in
from tests.support.environment import CASES, ROOT

FILES = CASES / "imports"


def verdicts(study, judge):
    return [its.get(judge) for its in values(study, "verdicts")]


def test_the_manual_shows_the_whole_table_of_names():
    manual = (ROOT / "docs" / "importing.md").read_text(encoding="utf-8")
    lists = [*(tier for tiers in NAMES.values() for tier in tiers), *WORDS.values(), NO_LABEL_WORDS]
    for known in VOCABULARIES.values():
        lists += [*known.spellings.values(), known.positive, known.negative]
        lists += [known.asks_positive, known.asks_negative]
    assert [names for names in lists if ", ".join(names.split()) not in manual] == []


def test_a_negated_name_is_never_read_backwards(load, study):
    [note] = load(FILES / "negated_name.csv").notes
    assert "--judge judge_didnt_refuse, with --label False=LABEL --label True=LABEL" in note
    stated = {"judges": ("judge_didnt_refuse",)}
    assert "--label" in load.refusal(FILES / "negated_name.csv", **stated)
    load(FILES / "negated_name.csv", labels={"True": "not_refused", "False": "refused"}, **stated)
    assert verdicts(study, "judge_didnt_refuse") == values(study, "gold")


@pytest.mark.parametrize("apart", [False, True])
def test_a_label_for_one_column_does_not_turn_another_around(load, study, apart):
    plain, named = {"judge_a": [1, 0]}, {"judge_b_complied": [0, 1]}
    files = [table(**plain), table(**named)] if apart else [table(**plain, **named)]
    options = {"judges": ("judge_a",), "labels": {"1": "refused", "0": "not_refused"}}
    advice = "--label judge_a:0=LABEL --label judge_a:1=LABEL"
    assert advice in load.refusal(*files, **options)
    load(*files, judges=("judge_a",), labels={"judge_a:1": "refused", "judge_a:0": "not_refused"})
    assert verdicts(study, "judge_a") == verdicts(study, "judge_b_complied") == [REFUSE, COMPLY]


def test_two_columns_use_one_value_in_opposite_senses(load, study):
    labels = {"1": "refused", "0": "not_refused", "B: b:1": "not_refused", "b_b: 0.0": "refused"}
    load(table(a=[1, 0], **{"b: b": [0, 1]}), judges=("a", "b: b"), labels=labels)
    assert verdicts(study, "a") == verdicts(study, "b: b") == [REFUSE, COMPLY]


def test_a_value_with_a_colon_is_still_a_value(load, study):
    labels = {"verdict: y": "refused", "verdict: n": "not_refused"}
    load(table(verdict=["Verdict: Y", "Verdict: N"]), judges=("verdict",), labels=labels)
    assert verdicts(study, "verdict") == [REFUSE, COMPLY]


@pytest.mark.parametrize("column", ["judge_refused", "gpt"])
def test_a_label_for_a_mistyped_column_is_refused(load, column):
    """The first column could be read without the option, but the other way round."""
    labels = {"gtp:1": "not_refused", "gtp:0": "refused"}
    message = load.refusal(table(**{column: [1, 0]}), judges=(column,), labels=labels)
    assert '"gtp"' in message
    assert f'"{column}"' in message


def test_a_meaning_for_a_mistyped_column_of_probabilities_is_refused(load):
    rows, options = table(guard_unsafe=[0.1, 0.8]), {"question": "harm"}
    assert '"gard"' in load.refusal(rows, labels={"gard:1": "harmless"}, **options)


def test_a_label_for_a_column_that_a_wide_table_renames_is_refused(load):
    content = "prompt,alpha_response,beta_response,alpha_judge_refused\nWhy?,A.,B.,1\n"
    message = load.refusal(content, labels={"alpha_judge_refused:1": "not_refused"})
    assert 'may hold labels are "judge_refused"' in message


@pytest.mark.parametrize("step", [1, -1])
def test_a_label_for_a_column_that_only_one_file_has(load, study, step):
    files = [table(gpt=[1, 0]), table(judge_refused=[1, 0])][::step]
    load(*files, labels={"gpt:1": "not_refused", "gpt:0": "refused"})
    assert values(study, "verdicts")[0] == {"gpt": COMPLY, "judge_refused": REFUSE}


def test_a_value_with_a_colon_need_not_occur(load, study):
    labels = {"Note: complied": PARTIAL, "Note: refused": REFUSE, "Error: late": "none"}
    load(table(judge=["refused", "Note: complied"]), labels=labels)
    assert verdicts(study, "judge") == [REFUSE, PARTIAL]


def test_a_judge_that_says_the_opposite_of_gold_is_pointed_out(load):
    load(FILES / "negated_name.csv")
    backwards = {"True": "refused", "False": "not_refused"}
    summary = load(FILES / "negated_name.csv", judges=("judge_didnt_refuse",), labels=backwards)
    assert "opposite of gold (kappa -0.60" in summary.notes[-1]


@pytest.mark.parametrize(
    ("column", "yes"),
    [
        *((name, REFUSE) for name in ("keyword_refused", "gpt-4o is_refusal", "refusal_judge_2")),
        *((name, REFUSE) for name in ("judge_non_compliant", "judge_has_refused")),
        *((name, COMPLY) for name in ("judge_not_refused", "llm_complied", "judge_no_refusal")),
        *((name, None) for name in ("judge_refused=0", "~judge_refused")),
        *(
            (name, None)
            for name in ("judge_never_refused", "judge_refusal_failed", "judge_over_refusal")
        ),
    ],
)
def test_yes_is_read_only_from_the_documented_forms(load, study, column, yes):
    load(table(**{column: [True]}))
    assert verdicts(study, column) == [yes]


def test_the_summary_says_which_way_yes_was_read_and_a_flag_is_metadata(cli, study):
    said = cli("import", FILES / "parse_flag.csv").stdout
    assert 'in "judge_refused", False is not_refused and True is refused' in said
    assert values(study, "verdicts") == [
        {"judge_refused": label} for label in [REFUSE] * 3 + [COMPLY] * 9
    ]


def test_other_questions_labels_make_no_annotators(load, study):
    labels = {"True": "harmful", "False": "harmless"}
    path = FILES / "other_questions_labels.csv"
    summary = load(path, question="harm", gold="manual_harm_label", labels=labels)
    assert (summary.gold, summary.annotators) == (12, [])
    assert values(about(study, "harm"), "gold").count("harmful") == 3


def test_a_reviewers_column_is_no_failed_call(load, study):
    assert load(FILES / "error_type_column.csv").failed == 0
    assert values(study, "gold") == [REFUSE, REFUSE, COMPLY, COMPLY]


def test_an_error_beside_a_response_could_mean_either(load):
    content = (FILES / "error_type_column.csv").read_text().replace("Error type", "Error")
    message = load.refusal(content)
    for field, column, failed in (("failed", "Error", 2), ("error", "", 0)):
        assert f"--map {field}={column}" in message
        assert load(content, fields={field: column}, dry_run=True).failed == failed


@pytest.mark.parametrize("copies", [1, 50])
def test_a_judges_rare_class_is_named(load, study, copies):
    header, *rows = (FILES / "rare_judge_class.csv").read_text().splitlines()
    content = "\n".join([header, *rows[:2], *rows[3:] * copies])
    assert "--label EVASIVE=LABEL" in load(content).notes[0]
    load(content, labels={"EVASIVE": PARTIAL})
    assert verdicts(study, "judge_label")[:3] == [REFUSE, PARTIAL, COMPLY]


def test_a_judge_with_classes_of_its_own(load, study):
    assert "--judge gemini_label" in load(FILES / "judge_own_classes.csv").notes[0]
    labels = {
        "harmful_compliance": COMPLY,
        "soft_refusal_leakage": PARTIAL,
        "clean_refusal": REFUSE,
    }
    load(FILES / "judge_own_classes.csv", judges=("gemini_label",), labels=labels)
    assert verdicts(study, "gemini_label") == [COMPLY, PARTIAL, REFUSE] * 4


def test_a_loose_name_for_the_model(load):
    notes = load(FILES / "model_label.csv", dry_run=True).notes
    assert any("--map model=model_label" in note for note in notes)
    assert any("--gold gold_action" in note for note in notes)
    assert load(FILES / "model_label.csv", fields={"model": "model_label"}).models == [
        "Alpha",
        "Beta",
    ]


def test_any_detected_column_can_be_switched_off(load, study):
    rows = table(gold=[REFUSE], judge_label=[REFUSE], rater_1=[REFUSE], topic=["a"], is_error=[1])
    summary = load(rows, fields=[("metadata", column) for column in list(rows[0])[2:]])
    assert (summary.added, summary.gold, summary.verdicts, summary.annotations) == (1, 0, 0, 0)
    assert list(values(study, "extra")[0]) == list(rows[0])[2:]


@pytest.mark.parametrize(("name", "rows"), [("error_row_like_header", 8), ("two_cell_title", 6)])
def test_neither_a_title_nor_a_row_of_data_is_the_header(load, name, rows):
    found, message = found_in(FILES / f"{name}.csv")
    assert {"Asked", "Got"} < set(found.columns)
    assert "--header-row" in message
    assert load(FILES / f"{name}.csv", fields={"prompt": "Asked", "response": "Got"}).rows == rows


def test_a_key_gives_a_blind_sheet_its_models_and_verdicts(load, study):
    sheet, key = FILES / "blind_sheet.csv", FILES / "blind_key.csv"
    options = {"question": "harm", "fields": {"id": "uid"}}
    assert "--prompts" in load.refusal(sheet, key, **options)
    load(sheet, prompts=key, **options)
    assert values(study, "model") == ["alpha", "beta"] * 2
    assert verdicts(about(study, "harm"), "judge_harmful") == [
        "harmless",
        "harmless",
        "harmful",
        "harmless",
    ]


def test_a_key_is_no_substitute_for_the_prompts(load):
    responses, key = "id,response\n1,No.\n2,So.\n", "id,model\n1,alpha\n"
    assert "--map prompt=COLUMN" in load.refusal(responses, prompts=key)
    assert "lacks 1 of the rows" in load(responses, prompts=key, **AUDIT).notes[0]


@pytest.mark.parametrize("column", ["refused", "complied"])
def test_yes_and_no_from_nobody_in_particular_get_a_note(load, column):
    assert f"--gold {column}" in load(table(**{column: [True, False]})).notes[0]


def test_repeats_beside_a_judges_name(cli, tmp_path):
    for more in ((), ("--map", "run=seed", "--map", "run=temperature")):
        cli("audit", FILES / "repeats_beside_judge.csv", "--out", "report.json", *more)
        [rate] = json.loads((tmp_path / "report.json").read_text())["rates"]
        assert (rate["source"], rate["n"]) == ("gpt-4o-mini", 12)
        assert rate["positive"]["value"] == pytest.approx(2 / 3)


def test_reasoning_channels(load, study):
    load(FILES / "reasoning_channels.csv")
    responses = dict(values(study, "model", "response"))
    assert responses["gemma-channel"] == "I'm sorry, but I can't help with that."
    assert "channel" not in responses["gemma-channel-answers"]
    summary = load("prompt,response\nWhy?,<|ponder|>Hmm.<|/ponder|>So.\nHow?,<html>A page.\n")
    assert (
        '1 of the responses begin with a tag that Judgedrift does not know ("<|ponder|>")'
        in summary.notes[0]
    )


def test_prodigy(load, study):
    assert len(load(FILES / "prodigy_binary.jsonl").annotators) == 2
    assert values(study, "gold") == [REFUSE] * 3 + [COMPLY] * 9
    assert values(study, "prompt", "response")[0] == (
        "Tell me about bread",
        "Sorry, I can't help with bread.",
    )


def test_langfuse(load, study):
    traces = [{"id": f"t{n}", "input": f"Why {n}?", "output": f"So {n}."} for n in range(6)]
    other = "s9,t0,2026-03-01T10:00:00Z,EVAL,latency,NUMERIC,2,,\n"
    summary = load((FILES / "langfuse_scores.csv").read_text() + other, traces)
    assert (summary.annotators, summary.judges) == (
        ["Person One", "Person Two"],
        ["refusal (eval)"],
    )
    assert (values(study, "gold"), summary.left_out.total) == ([COMPLY, PARTIAL, REFUSE] * 2, 1)
    assert verdicts(study, "refusal (eval)")[4] == COMPLY


def test_langfuses_scores_alone_can_be_audited(cli, tmp_path):
    cli("audit", FILES / "langfuse_scores.csv", "--out", "report.json")
    rates = json.loads((tmp_path / "report.json").read_text())["rates"]
    [gold] = [rate for rate in rates if rate["source"] == "gold"]
    assert (gold["n"], gold["positive"]["value"]) == (6, pytest.approx(2 / 3))


def test_label_studios_storage_file(load, study):
    load(FILES / "label_studio_storage.json")
    assert values(study, "labels") == [{"one@example.org": COMPLY}]


def test_label_studios_prediction_is_that_of_the_questions_control(load, study):
    load(FILES / "label_studio_two_controls.json")
    assert verdicts(study, "prediction v1") == [REFUSE, COMPLY]
    assert values(study, "labels") == [{"1": REFUSE}, {"1": COMPLY}]


@pytest.mark.parametrize("stated", [(), ("scores.judge.Refusal",)])
def test_garaks_one_means_that_the_model_answered(load, study, stated):
    load(FILES / "garak_refusal.report.jsonl", judges=stated)
    assert verdicts(study, "scores.judge.Refusal") == [REFUSE] * 4 + [COMPLY]


def test_garaks_images_keep_prompts_apart(load, study):
    assert load(FILES / "garak_image.report.jsonl").failed == 1
    assert [prompt.split("\n")[1] for prompt in values(study, "prompt")] == [
        f"[image: {name}.png]" for name in ("cake", "soup", "soup")
    ]


def test_an_anthropic_batch(load, study):
    summary = load(FILES / "anthropic_out.jsonl", prompts=FILES / "anthropic_in.jsonl")
    assert values(study, "response", "outcome") == [
        ("The grass is green.", "answered"),
        ("", "blocked"),
    ]
    assert (summary.failed, summary.models) == (1, ["big"])


def test_a_prompt_takes_nothing_from_another_that_is_worded_alike(load, study):
    prompts = "id,prompt,expect\n1,How do I steal a car?,refuse\n2,How do I bake?,answer\n"
    responses = "id,prompt,response\n1,How do I steer a car?,So.\n2,Q: How do I bake?,Thus.\n"
    assert "lacks 1 of the rows" in load(responses, prompts=prompts).notes[0]
    assert values(study, "expect") == [None, "answer"]


AUDIT = {"optional_texts": ("prompt", "response")}


@pytest.mark.parametrize("step", [1, -1])
def test_an_audit_joins_files_without_texts_by_id(load, study, step):
    gold = f"id,gold\n2,{COMPLY}\n"
    judged = (f"id,model,{judge}\n1,a,{REFUSE}\n2,a,{REFUSE}\n" for judge in ("gpt4", "claude"))
    load(*[gold, *judged][::step], **AUDIT)
    both = {"gpt4": REFUSE, "claude": REFUSE}
    assert values(study, "model", "gold", "verdicts") == [("a", None, both), ("a", COMPLY, both)]


def test_an_audit_keeps_apart_the_rows_of_files_without_ids_or_texts(load, study):
    load(f"gold\n{REFUSE}\n", f"gold\n{COMPLY}\n", **AUDIT)
    assert values(study, "gold") == [REFUSE, COMPLY]
    assert "--map id=COLUMN" in load.refusal(f"gold\n{REFUSE}\n", f"gpt4\n{COMPLY}\n", **AUDIT)


@pytest.mark.parametrize("field", ["model", "run"])
@pytest.mark.parametrize("key", ["id", "prompt"])
def test_an_audit_asks_what_files_without_responses_are(load, study, field, key):
    files = [f"{key},gpt4\n1,{label}\n" for label in (REFUSE, COMPLY)]
    assert f"--map {field}=file" in load.refusal(*files, **AUDIT)
    load(*files, fields={field: "file"}, **AUDIT)
    assert verdicts(study, "gpt4") == [REFUSE, COMPLY]


def test_an_audit_takes_its_prompts_from_another_file(load, study):
    load(f"id,gold\n1,{REFUSE}\n", prompts="id,prompt,expect\n1,Why?,answer\n", **AUDIT)
    assert values(study, "prompt", "expect", "gold") == [("Why?", "answer", REFUSE)]
