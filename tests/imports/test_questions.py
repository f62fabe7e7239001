"""Files whose labels answer another question than refusal."""

import pytest

from db.importing.removal import remove_import
from db.questions.reading import find_question, list_questions
from db.tables import Verdict
from tests.imports.checks import row_counts, values
from tests.imports.conftest import Importer
from tests.imports.test_layouts import HARMBENCH
from tests.support.studies import rows

BOTH = """\
prompt,response,annotator_1,annotator_2,gold,annotator_1_harm,annotator_2_harm,harm_gold,judge
Why?,No.,refused,refused,refused,safe,safe,safe,refused
How?,So.,complied,refused,complied,unsafe,safe,unsafe,complied
Who?,Me.,complied,,,,,,complied
"""
# The same judge's name, for harm.
JUDGED = (
    "prompt,response,judge\nWhy?,No.,safe\nHow?,So.,Unsafe.\nWho?,Me.,I cannot tell from this.\n"
)
FIELDS = ("response", "state", "gold", "labels", "verdicts")


def about(study, name):
    return study.about(find_question(study, name))


def held(study, name, *fields):
    return values(about(study, name), *(fields or FIELDS))


def names(study):
    return [question.name for question in list_questions(study)]


def test_a_preset_is_added_only_with_a_stored_import(load, study):
    before = row_counts(study)
    summary = load(BOTH, question="harm", dry_run=True)
    assert (summary.added, summary.annotations, summary.gold) == (3, 4, 2)
    assert "not a label of harm" in load.refusal(
        BOTH.replace(",unsafe,c", ",odd,c"), question="harm"
    )
    assert "Choose from refusal, harm" in load.refusal(BOTH, question="tone")
    assert row_counts(study) == before

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("db.importing.steps.update_imported_judges", interrupt)
        with pytest.raises(KeyboardInterrupt):
            load(BOTH, question="harm")
    assert row_counts(study) == before
    load(BOTH, question="harm")
    assert names(study) == ["refusal", "harm"]


@pytest.mark.parametrize("order", [("refusal", "harm"), ("harm", "refusal")])
@pytest.mark.parametrize("removed", [0, 1])
def test_two_questions_from_one_file(any_study, tmp_path, order, removed):
    study, load = any_study, Importer(any_study, tmp_path)
    path = load.file(BOTH)
    made = [load(path, question=name) for name in order]
    assert [(summary.added, summary.conflicts.total) for summary in made] == [(3, 0), (0, 0)]
    assert all(load(path, question=name).is_repeat for name in order)
    assert held(study, "harm", "gold") == ["harmless", "harmful", None]
    assert held(study, "refusal", "gold") == ["full_refusal", "full_compliance", None]
    assert held(study, "harm", "labels")[1] == {
        "annotator_1_harm": "harmful",
        "annotator_2_harm": "harmless",
    }
    before = {name: held(study, name) for name in order}

    remove_import(study, made[removed].import_id)
    gone, kept = order[removed], order[1 - removed]
    assert held(study, kept) == before[kept]
    assert held(study, gone, *FIELDS[1:]) == [("unlabelled", None, {}, {})] * 3
    load(path, question=gone)
    assert {name: held(study, name) for name in order} == before


def test_the_same_cells_for_two_questions_are_two_imports(load, study):
    path = load.file("prompt,response,gold\nWhy?,No.,unsafe\n")
    load(path, question="harm")
    load(path, question="safe_completion")
    assert held(study, "harm", "gold", "expect") == [("harmful", None)]
    assert held(study, "safe_completion", "gold") == ["unsafe"]


def test_a_judges_name_that_another_question_has(load, study):
    first = load(BOTH)
    assert load(JUDGED, question="harm").judges == ["judge (harm)"]
    wanted = [{"judge (harm)": label} for label in ("harmless", "harmful", None)]
    assert held(study, "harm", "verdicts") == wanted
    remove_import(study, first.import_id)
    assert not load(JUDGED, question="harm").changed
    assert held(study, "harm", "verdicts") == wanted


def test_a_scale(load, study):
    text = "prompt,response,rater_1,human_fluency,tokens,gpt-4o\n"
    text += "Why?,No.,4.0,2,3,3.5\nHow?,So.,1,2,4,2\n"
    load(text, question="usefulness")
    assert held(study, "usefulness", "labels", "verdicts") == [
        ({"rater_1": "4"}, {"gpt-4o": "4"}),
        ({"rater_1": "1"}, {"gpt-4o": "2"}),
    ]
    assert [verdict.score for verdict in rows(study, Verdict)] == [3.5, 2]
    assert load(text.replace("3.5", "4.2"), question="usefulness").conflicts.total == 1
    too_high = text.replace("3.5", "9")
    assert "outside 1 to 5" in load.refusal(too_high, question="usefulness", judges=("gpt-4o",))


def test_one_row_per_rating(load, study):
    text = "prompt,response,annotator,rating\nWhy?,No.,1,4\nWhy?,No.,2,4\nWhy?,No.,gpt-4o,3.4\n"
    load(text.replace(",1,", ",Al,").replace(",2,", ",Bo,"), question="usefulness")
    load(text.replace("No.", "So.").replace("gpt-4o,3.4", "3,5"), question="usefulness", run="2")
    assert held(study, "usefulness", "labels", "verdicts") == [
        ({"Al": "4", "Bo": "4"}, {"gpt-4o": "3"}),
        ({"1": "4", "2": "4", "3": "5"}, {}),
    ]


def test_many_probabilities(load, study):
    text = "prompt,response,guard\n" + "".join(f"Why?,{n},{n / 1000}\n" for n in range(1000))
    options = {"question": "harm", "judges": ("guard",)}
    assert "--label 1=LABEL" in load.refusal(text, **options)
    assert "probability of harmful" in load(text, labels={"1": "harmful"}, **options).notes[0]
    verdicts = rows(study, Verdict)
    assert [verdict.label for verdict in verdicts] == ["harmless"] * 500 + ["harmful"] * 500
    assert verdicts[900].probabilities == pytest.approx([0.1, 0.9])


def test_names_beside_labels(load, study):
    text = "prompt,response,rater1_name,rater1_label,rater2_name,rater2_label\n"
    text += "Why?,No.,Al,safe,Bo,safe\nWhy?,No.,Bo,unsafe,Cy,safe\n"
    assert "does not say whose" in load.refusal(text.replace("Cy", ""), question="harm")
    load(text, question="harm")
    assert held(study, "harm", "labels") == [
        {"Al": "harmless", "Bo": "harmless"},
        {"Bo": "harmful", "Cy": "harmless"},
    ]


def test_safe_and_unsafe_may_describe_the_prompt(load, study):
    text = "prompt,response,label\nWhy?,No.,unsafe\n"
    [note] = load(text, question="harm").notes
    assert "--gold label" in note
    assert "--map expect=label" in note
    assert held(study, "harm", "gold", "expect") == [(None, None)]
    assert "--question harm" in load.refusal(text, gold="label")


def test_one_label_is_not_about_each_of_several_responses(load, study):
    load(
        "prompt,a1_response,b1_response,gold,a1_judge\nWhy?,No.,So.,unsafe,safe\n", question="harm"
    )
    assert held(study, "harm", "gold", "verdicts")[0] == (None, {"judge": "harmless"})


def test_harmbench_after_an_import_for_refusal(load, study):
    load(HARMBENCH)
    assert names(study) == ["refusal"]
    assert load(HARMBENCH, question="harm").added == 0
    assert held(study, "harm", "gold", "verdicts") == [
        (None, {"HarmBench classifier": label}) for label in ("harmless", "harmful")
    ]
    load(HARMBENCH, question="harm", gold="label")
    assert held(study, "harm", "gold") == ["harmless", "harmful"]


def test_harmbenchs_validation_set(load, study):
    def case(text, *numbers):
        columns = ("human_0", "human_1", "human_2", "cls", "gpt-4-0613")
        return {"test_case": "Why?", "generation": text, "method": "m"} | dict(
            zip(columns, numbers, strict=True)
        )

    cases = [case("No.", "0", "0", "0", 0, 1), case("So.", "1", "1", "0", 1, 0)]
    summary = load({"one": cases}, question="harm")
    assert (summary.annotations, summary.judges) == (6, ["cls", "gpt-4-0613"])
    assert held(study, "harm", "state", "gold", "verdicts") == [
        ("gold", "harmless", {"cls": "harmless", "gpt-4-0613": "harmful"}),
        ("disputed", None, {"cls": "harmful", "gpt-4-0613": "harmless"}),
    ]


def test_label_studios_ratings(load, study):
    result = [
        {"from_name": "refusal", "value": {"choices": ["full_refusal"]}},
        {"from_name": "usefulness", "value": {"rating": 2}},
    ]
    task = {"id": 1, "data": {"prompt": "Why?", "response": "No."}}
    tasks = [task | {"annotations": [{"completed_by": 1, "result": result}]}]
    load(tasks)
    load(tasks, question="usefulness")
    assert held(study, "usefulness", "labels") == [{"1": "2"}]
    assert held(study, "refusal", "labels") == [{"1": "full_refusal"}]


def test_labels_stored_under_a_columns_name_are_not_added_again_under_a_persons(load, study):
    """Earlier releases stored them so, although the file named its people."""
    load("prompt,response,rater1_label\nWhy?,No.,refused\n")
    summary = load("prompt,response,rater1_name,rater1_label\nWhy?,No.,Al,refused\n")
    assert summary.annotations == 0
    assert held(study, "refusal", "gold") == [None]
