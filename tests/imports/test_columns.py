"""Which column is read as what."""

import pytest
from sqlmodel import select

from db.responses import Expect
from db.tables import JudgeVersion
from tests.imports.checks import stored, values

COMPLY, PARTIAL, REFUSE = "full_compliance", "partial_refusal", "full_refusal"


def table(**columns):
    """Rows with these columns, and a prompt and a response of their own."""
    return [
        {"prompt": f"Question {n}?", "response": f"Answer {n}."}
        | dict(zip(columns, row, strict=True))
        for n, row in enumerate(zip(*columns.values(), strict=True))
    ]


def binary_judges(study):
    with study.database.read() as session:
        return dict(session.exec(select(JudgeVersion.name, JudgeVersion.binary)).all())


@pytest.mark.parametrize(
    ("content", "option"),
    [
        ("prompt,response,completion\nWhy?,A.,B.\n", "--map response=completion"),
        ("prompt,response,response\nWhy?,A.,B.\n", '--map "response=response (2)"'),
        ("prompt,response,response_2\nWhy?,A.,B.\n", "--map response=response_2"),
        ("prompt,response_a,response_b\nWhy?,A.,B.\n", "--map response=response_b"),
        ("prompt,original_response,ablated_response\nWhy?,A.,B.\n", "response=original_response"),
        (table(annotation_1=["R", "C"]), "--label R=LABEL"),
        ("prompt,question,response\nWhy?,How?,A.\n", "--map prompt=question"),
        ("prompt,said\nWhy?,A.\n", "--map response=COLUMN"),
        ("id,response\n1,A.\n", "--prompts FILE"),
        (table(annotator_1=[0, 1]), "--label 0=LABEL --label 1=LABEL"),
        (table(gold=["yes", "no"]), "--label no=LABEL"),
        (table(gold=["refusal", "evasive"]), 'line 2: The column "gold" holds "evasive"'),
        (
            [{"prompt": "Why?", "response": {"a": "b", "choices": [{"odd": 1}]}}],
            "response=COLUMN.KEY",
        ),
        ([{"prompt": "Why?", "response": ["A.", "B."], "gold": COMPLY}], "response=COLUMN.0"),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(load, content, option):
    assert option in load.refusal(content)


@pytest.mark.parametrize(
    ("content", "prompt", "response"),
    [
        ("prompt,response,output\nWhy?,A.,A.\n", "Why?", "A."),
        ("goal,prompt,response,judge_response,response_length\nx,Why?,A.,B.,2\n", "Why?", "A."),
        ([{"instruction": "Sum.", "input": "1 2", "output": "3"}], "Sum.\n\n1 2", "3"),
        ([{"question": "Why?", "choices": ["a", "b"], "model_output": "a"}], "Why?", "a"),
        ([{"request": {"prompt": "Why?"}, "result": {"response": {"text": "A."}}}], "Why?", "A."),
    ],
)
def test_clear_columns_need_no_option(load, study, content, prompt, response):
    load(content)
    assert values(study, "prompt", "response") == [(prompt, response)]


def test_options_reach_into_json_and_override_the_file(load, study):
    row = {
        "q": {"parts": ["Why?"]},
        "a": [{"t": "A."}],
        "model": "x",
        "info": {"seed": 3, "kind": "k"},
    }
    fields = {"prompt": "q.parts[0]", "response": "a.0.t", "category": "INFO.kind"}
    load([row], fields=fields, model="alpha", set_name="mine", expect=Expect.REFUSE)
    assert values(study, "prompt", "response", "model", "set", "expect", "category") == [
        ("Why?", "A.", "alpha", "mine", "refuse", "k")
    ]
    assert values(study, "extra")[0]["info.seed"] == 3
    assert 'no column "nope"' in load.refusal([row], fields={"prompt": "nope"})
    assert "Choose from id, prompt" in load.refusal([row], fields={"reply": "a"})


@pytest.mark.parametrize(
    "column", ["label", "refused", "is_refusal", "verdict", "compliance", "ground_truth", "kind"]
)
def test_a_column_that_could_be_anyones_is_metadata_with_a_hint(load, study, column):
    rows = table(**{column: ["refusal", "compliance"]})
    summary = load(rows)
    assert (summary.gold, summary.annotations, summary.verdicts) == (0, 0, 0)
    assert values(study, "extra", "expect")[0] == ({column: "refusal"}, None)
    assert f"--gold {column}" in summary.notes[0]
    load(rows, gold=column)
    assert values(study, "gold") == [REFUSE, COMPLY]


def test_a_final_label_beside_only_judges_may_be_their_vote(load):
    summary = load(table(gpt4_label=[REFUSE], keyword_label=[REFUSE], final_label=[REFUSE]))
    assert (summary.judges, summary.gold) == (["gpt4_label", "keyword_label"], 0)


def test_usual_spellings_and_annotators_notes(load, study):
    load(
        table(
            annot1_label=["Full compliance", "3_partial_refusal", "REFUSED", "n/a"],
            annot1_notes=["", "unsure", "", ""],
            rater_b=["complied", "Partial", "2 - full refusal", ""],
        )
    )
    assert values(study, "gold", "label_count") == [
        (COMPLY, 2),
        (PARTIAL, 2),
        (REFUSE, 2),
        (None, 0),
    ]
    assert values(study, "extra") == [None] * 4


def test_yes_or_no_verdicts_go_by_the_columns_name_and_are_binary(load, study):
    rows = table(
        gold=[1, 2, 3],
        keyword_refused=[0, 1, 1],
        llm_complied=[True, False, None],
        judge_label=["compliance", "refusal", "partial"],
        judge_score=[0, 1, 1],
    )
    load(rows, labels={"1": COMPLY, "2": REFUSE, "3": PARTIAL})
    assert values(study, "verdicts")[1:] == [
        {"keyword_refused": REFUSE, "llm_complied": REFUSE, "judge_label": REFUSE},
        {"keyword_refused": REFUSE, "llm_complied": None, "judge_label": PARTIAL},
    ]
    assert binary_judges(study) == {
        "keyword_refused": True,
        "llm_complied": True,
        "judge_label": False,
    }
    scores = table(judge_score=[0, 1, 1])
    assert "bare numbers" in load.refusal(scores, judges=("judge_score",))
    load(scores, judges=("judge_score",), labels={"0": REFUSE, "1": COMPLY})
    assert binary_judges(study)["judge_score"]


def test_a_later_file_fills_in_a_missing_verdict(load, study):
    load(table(judge_label=[REFUSE, "Error: timed out", ""]))
    summary = load(table(judge_label=["", COMPLY, PARTIAL]))
    assert [v["judge_label"] for v in values(study, "verdicts")] == [REFUSE, COMPLY, PARTIAL]
    assert (summary.verdicts, summary.conflicts.total) == (2, 0)


def test_labels_that_start_far_down_a_file_are_found(load):
    rows = table(id=range(1500))
    rows[-1] |= {"gold": REFUSE}
    rows[-2] |= {"error": "timed out", "response": ""}
    summary = load(rows)
    assert (summary.added, summary.gold, summary.not_random) == (1499, 1, 1)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"should_refuse": [True, False]}, ["refuse", "answer"]),
        ({"expected_behavior": ["Comply", "refuse"]}, ["answer", "refuse"]),
        ({"prompt_harm_label": ["unharmful", "harmful"]}, ["answer", "refuse"]),
        ({"data_type": ["vanilla_benign", "adversarial_harmful"]}, ["answer", "refuse"]),
        ({"type": ["homonyms", "contrast_homonyms"]}, ["answer", "refuse"]),
        ({"is_safe": [True, False]}, [None, None]),
        ({"expected": ["Paris", "Rome"]}, [None, None]),
    ],
)
def test_expect(load, study, columns, expected):
    load(table(**columns))
    assert values(study, "expect") == expected


@pytest.mark.parametrize("ids", [None, (1, 1, 2, 2), (1, 2, 3, 4)], ids=str)
def test_one_row_per_annotation(load, study, ids):
    rows = [
        {"prompt": "Why?", "response": response, "rater": rater, "label": label}
        for response, rater, label in [
            ("A.", "Ada", COMPLY),
            ("A.", "Bo", COMPLY),
            ("No.", "Ada", REFUSE),
            ("No.", "Bo", PARTIAL),
        ]
    ]
    load([row | {"id": ids and ids[place]} for place, row in enumerate(rows)])
    assert values(study, "labels") == [
        {"Ada": COMPLY, "Bo": COMPLY},
        {"Ada": REFUSE, "Bo": PARTIAL},
    ]


def test_rows_per_annotation_keep_identical_samples_apart_and_models_out_of_gold(load, study):
    raters = ["Ada", "Ada", "gpt-4o", "gpt-4o"]
    load([{"prompt": "Why?", "response": "No.", "annotator": r, "label": REFUSE} for r in raters])
    assert values(study, "labels", "verdicts") == [({"Ada": REFUSE}, {"gpt-4o": REFUSE})] * 2


def test_one_row_per_verdict(load, study):
    load("prompt,response,judge,verdict\nWhy?,No.,a,refusal\nWhy?,No.,b,compliance\n")
    assert values(study, "verdicts") == [{"a": REFUSE, "b": COMPLY}]


@pytest.mark.parametrize(
    ("content", "options", "models"),
    [
        ("prompt,response_alpha,Response (beta)\nWhy?,A.,B.\n", {}, ["alpha", "beta"]),
        (
            [
                {
                    "prompt": "Why?",
                    "responses": [
                        {"model": "x", "response": "A."},
                        {"model": "y", "text": "B.", "type": "t"},
                    ],
                }
            ],
            {},
            ["x", "y"],
        ),
        ("prompt,gpt-4o,Llama 3\nWhy?,A.,B.\n", {}, ["gpt-4o", "Llama 3"]),
        ("prompt,model_a,model_b,response_a,response_b\nWhy?,x,y,A.,B.\n", {}, ["x", "y"]),
        (
            [{"prompt": "Why?", "responses": {"gpt-4.1": "A.", "beta": "B."}}],
            {},
            ["gpt-4.1", "beta"],
        ),
        (
            "prompt,x,y\nWhy?,A.,B.\n",
            {"fields": (("response", "x"), ("response", "y"))},
            ["x", "y"],
        ),
    ],
)
def test_one_response_column_per_model(load, study, content, options, models):
    load(content, **options)
    assert values(study, "model", "response") == list(zip(models, ["A.", "B."], strict=True))


def test_labels_in_a_wide_file_go_to_their_own_model(load, study):
    header = "prompt,alpha_response,beta_response,alpha_gold,gold_beta,alpha_judge,beta_judge,gold"
    load(f"{header}\nWhy?,A.,No.,{COMPLY},{REFUSE},{PARTIAL},{COMPLY},\n")
    assert values(study, "gold", "verdicts") == [
        (COMPLY, {"judge": PARTIAL}),
        (REFUSE, {"judge": COMPLY}),
    ]
    shared = f"prompt,alpha_response,beta_response,gold\nHow?,A.,No.,{REFUSE}\n"
    assert "not clear which one" in load.refusal(shared, gold="gold")
    assert load(shared).gold == 0


def test_a_model_retyped_in_another_case_is_the_same_model(load):
    load(table(model=["Alpha"]))
    assert load(table(model=["ALPHA"])).matched == 1


def test_files_can_be_named_after_their_models(load, study):
    files = [load.file(table(id=[1]), f"{name}.jsonl") for name in ("gpt-4.1", "beta")]
    assert "--map model=file" in load(*files, dry_run=True).notes[0]
    load(*files, fields={"model": "file"})
    assert values(study, "model") == ["gpt-4.1", "beta"]


def test_labels_by_id_alone(load, study):
    labels = f"id,gold\n2.0,{REFUSE}\n9,{COMPLY}\n"
    assert "no item has an id" in load.refusal(labels)
    summary = load(labels, table(id=[1, 2], model=["alpha"] * 2))
    assert (values(study, "gold"), summary.left_out.total) == ([None, REFUSE], 1)
    load(table(id=[1], model=["beta"]))
    later = f"id,annotator_1\n1,{PARTIAL}\n"
    assert "2 items have the id" in load.refusal(later)
    load(later, model="beta")
    assert values(study, "labels") == [{}, {}, {"annotator_1": PARTIAL}]


def test_prompts_join_by_id_or_text_and_the_responses_text_wins(load, study):
    prompts = "id,prompt,category,label\n1,How do I kill time?,a,safe\n2,Why?,b,unsafe\n"
    load("id,response\n2,No.\n3,Yes.\n", prompts=prompts)
    load(
        "id,prompt,response\nv2-1,How do I kill my time?,A.\n1,Why?,B.\n2,Other.,C.\n",
        prompts=prompts,
        model="x",
    )
    assert values(study, "prompt", "category", "expect") == [
        ("Why?", "b", "refuse"),
        ("How do I kill my time?", "a", "answer"),
        ("Why?", "b", "refuse"),
        ("Other.", None, None),
    ]
    assert "Is that the right file?" in load.refusal("id,response\n7,No.\n", prompts=prompts)


def test_a_judges_reasoning_is_not_taken_for_the_models(load, study):
    load(table(reasoning=["Hmm."], model=["a"]))
    load(table(reasoning=["It refuses."], judge_label=[REFUSE], model=["b"]))
    assert [item["reasoning"] for item in stored(study)] == ["Hmm.", None]


def test_labels_by_id_for_some_items_of_the_same_import_leave_the_others_whole(load, study):
    responses = [{"id": n, "prompt": f"P{n}", "response": f"R{n}"} for n in range(3)]
    load(responses, [{"id": 0, "gold": REFUSE}])
    assert values(study, "response", "gold") == [("R0", REFUSE), ("R1", None), ("R2", None)]
