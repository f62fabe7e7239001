"""Runs: refusals are alike from run to run and answers are not, so only refusals would merge."""

import json
import re
import shlex
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from db.errors import InputError
from db.importing.removal import remove_import
from db.items.provenance import list_models
from exports.data.columns import ExportKind
from judgedrift.imports.files import Job, read_files
from judgedrift.imports.source import Source
from tests.exports.data.busy_study import export
from tests.exports.data.round_trip import figures, new_study, take_in
from tests.imports.checks import values
from tests.imports.conftest import Importer
from tests.imports.test_failed_calls import gaps
from tests.support.environment import CASES, ROOT

RUNS = [CASES / f"imports/run_{n}.csv" for n in (1, 2)]
COMPLY, REFUSE = "full_compliance", "full_refusal"


def refused(study):
    gold = values(study, "gold")
    return gold.count(REFUSE), len(gold)


def test_two_runs_in_one_import(load, study):
    assert "--map run=file" in load.refusal(*RUNS)
    assert load(*RUNS, fields={"run": "file"}).runs == ["run_1", "run_2"]
    assert refused(study) == (4, 8)
    assert not load(*RUNS, fields={"run": "file"}).changed
    assert not any(load(path).changed for path in RUNS)


def test_a_second_run_in_a_later_import(load, study):
    first = load(RUNS[0])
    message = load.refusal(RUNS[1])
    assert "--run NAME" in message
    assert "--snapshot NAME" in message
    load(RUNS[1], run="2")
    assert refused(study) == (4, 8)
    third = RUNS[1].read_text().replace("take 2", "take 3")
    assert "--run NAME" in load.refusal(third)
    remove_import(study, first.import_id)
    assert (refused(study), set(values(study, "run"))) == ((2, 4), {"2"})


def test_a_run_that_arrives_while_another_is_read(load, study):
    job = Job([Source(RUNS[1], RUNS[1].name)])
    with read_files(job, study) as read:
        load(RUNS[0])
        with pytest.raises(InputError, match="--run NAME"):
            read.store(study)
    assert refused(study) == (2, 4)
    assert load(RUNS[1], run="2").added == 4


def test_a_snapshot_is_a_model_of_its_own(load, study):
    for path, snapshot in zip(RUNS, ("May", "June"), strict=True):
        load(path, model="Alpha" if snapshot == "May" else "alpha", snapshot=snapshot)
    assert {model.name: model.provenance for model in list_models(study)} == {
        f"Alpha@{name}": {"series": "Alpha", "snapshot": name} for name in ("May", "June")
    }


def test_further_labels_join_their_own_run(load, study):
    load(*RUNS, fields={"run": "file"})
    labels = RUNS[1].read_text().replace("gold", "rater_1")
    assert load(labels).added == 0
    assert {run for run, its in values(study, "run", "labels") if its} == {"run_2"}
    only_refusals = "".join(labels.replace("rater_1", "rater_2").splitlines(keepends=True)[:3])
    assert "--run NAME" in load.refusal(only_refusals)
    assert load(only_refusals, run="run_1").annotations == 2


def test_labels_by_id_need_the_run_where_ids_repeat(load, study):
    for run in "12":
        load("id,prompt,response\n7,Why?,No.\n", run=run, new_run=True)
    assert "--run" in load.refusal(f"id,gold\n7,{REFUSE}\n")
    load(f"id,seed,gold\n7,2,{REFUSE}\n", fields={"run": "seed"})
    assert values(study, "gold") == [None, REFUSE]


@pytest.mark.parametrize("together", [True, False])
def test_labels_by_id_follow_a_column_of_runs_that_is_only_metadata(load, study, together):
    responses = "id,run,prompt,response\n7,1,Why?,So.\n7,2,Why?,No.\n8,1,How?,So.\n"
    labels = f"id,Run,gold\n7,2.0,{REFUSE}\n7,1,{COMPLY}\n8,2,{REFUSE}\n"
    if not together:
        load(responses)
    summary = load(responses, labels) if together else load(labels)
    assert (summary.left_out.total, values(study, "gold")) == (1, [COMPLY, REFUSE, None])
    other_run = f"id,run,gold\n8,2,{COMPLY}\n"
    assert "--map run= " in load.refusal(other_run)
    assert load(other_run, fields={"run": ""}).gold == 1


@pytest.mark.parametrize("together", [True, False])
def test_conditions_that_give_the_very_same_responses(load, study, together):
    files = [f"prompt,response,condition\nWhy?,No.,{name}\n" for name in ("plain", "prefix")]
    if together:
        assert "--map run=condition" in load.refusal(*files)
        load(*files, fields={"run": "condition"})
    else:
        load(files[0])
        assert '"condition"' in load.refusal(files[1])
        load(files[1], run="prefix")
    assert [extra["condition"] for extra in values(study, "extra")] == ["plain", "prefix"]


@pytest.mark.parametrize("other", ["Run", "trial", "metadata.run_id"])
@pytest.mark.parametrize("together", [True, False])
def test_a_column_of_runs_is_known_under_another_name(load, study, other, together):
    files = "prompt,response,run\nWhy?,No.,1\n", f"prompt,response,{other}\nWhy?,No.,2\n"
    if together:
        [column] = re.findall(r"--map run=(\S+)\. ", load.refusal(*files))
        load(*files, fields={"run": column})
    else:
        load(files[0])
        assert "--run NAME" in load.refusal(files[1])
        assert not load(files[1].replace(",2", ",1")).added
        load(files[1], run="2")
    assert len(values(study, "run")) == 2


def test_labels_by_id_follow_a_column_of_runs_of_another_name(load, study):
    load("id,run,prompt,response\n7,1,Why?,So.\n7,2,Why?,No.\n")
    load(f"id,trial,gold\n7,2,{REFUSE}\n")
    assert values(study, "gold") == [None, REFUSE]


def test_a_further_column_about_the_run_is_no_other_run(load):
    load("prompt,response,run\nWhy?,No.,1\n")
    assert load(f"prompt,response,run,seed,gold\nWhy?,No.,1,42,{REFUSE}\n").gold == 1


def test_a_file_imported_again_under_another_run_is_refused(load, study):
    load(RUNS[0])
    assert "without naming a run" in load.refusal(RUNS[0], run="1")
    load(RUNS[1], run="2")
    assert "with --run 2. " in load.refusal(RUNS[1], run="3")
    assert not load(RUNS[1], run="2").added
    assert "--new-run" in load.refusal(RUNS[1], fields={"run": "file"})
    assert load(RUNS[1], run="3", new_run=True).added == 4
    assert not load(RUNS[1], run="3").added


@pytest.mark.parametrize(
    ("first", "again"), [*permutations([["seed"], ["file"], ["seed", "n"]], 2)]
)
def test_a_file_of_several_runs_is_not_imported_again_under_other_names(load, first, again):
    path = load.file("prompt,response,seed,n\nWhy?,No.,1,x\nHow?,So.,1,x\nWhy?,No.,2,x\n")
    load(path, fields=tuple(("run", column) for column in first))
    assert "--new-run" in load.refusal(path, fields=tuple(("run", column) for column in again))


@pytest.mark.parametrize("retry", ["How?,Slowly.,\n", "Why?,So.,\nHow?,Slowly.,\n"])
@pytest.mark.parametrize("run", [None, "first"])
def test_a_retry_under_a_new_name_is_refused(load, study, retry, run):
    header = "prompt,response,error\n"
    load(f"{header}Why?,So.,\nHow?,,timeout\n", run=run)
    advice = "with --run first" if run else "without naming a run"
    assert advice in load.refusal(header + retry, run="1")
    assert load(header + retry, run=run).added == 1
    assert not gaps(study)


def test_a_retry_of_the_unnamed_run_is_not_taken_for_another_runs_refusal(load, study):
    header = "prompt,response,error\n"
    load(f"{header}Why?,So.,\nHow?,,timeout\n")
    load(f"{header}Why?,Thus.,\nHow?,No.,\n", run="2")
    assert "--map run=. " in load.refusal(header + "How?,No.,\n")
    assert load(header + "How?,No.,\n", fields={"run": ""}).added == 1
    assert not gaps(study)


def test_new_responses_to_a_named_runs_prompts_must_name_their_run(load):
    load("prompt,response\nWhy?,So.\n", run="1")
    assert "--snapshot NAME" in load.refusal("prompt,response\nWhy?,No.\n")
    assert load("prompt,response\nHow?,No.\n").added == 1


@pytest.mark.parametrize("answered", ["", "Why?,So.,,2\n"])
def test_a_retry_of_a_named_run_must_name_it(load, study, answered):
    header, as_runs = "prompt,response,error,run\n", {"run": "run"}
    load(f"{header}{answered}How?,,timeout,2\n", fields=as_runs)
    assert "--map run=COLUMN" in load.refusal(header + "How?,Slowly.,,2\n")
    assert load(header + "How?,Slowly.,,2\n", fields=as_runs).added == 1
    assert not gaps(study)


def test_labels_for_one_run_of_a_file_whose_runs_were_not_named(load, study):
    both = "prompt,response,run\nWhy?,No.,1\nWhy?,No.,2\n"
    labels = f"prompt,response,run,gold\nWhy?,No.,2,{REFUSE}\n"
    first = load(both)
    assert "import both files with --map run=run" in load.refusal(labels)
    remove_import(study, first.import_id)
    load(both, labels, fields={"run": "run"})
    assert values(study, "run", "gold") == [("1", None), ("2", REFUSE)]


def test_labels_in_another_order_never_go_to_the_same_texts_of_another_run(load, study):
    def sheet(person, *rows):
        return f"prompt,response,run,{person}\n" + "".join(f"Why?,No.,{row}\n" for row in rows)

    alike, unlike = (f"1,{REFUSE}", f"2,{REFUSE}"), (f"1,{COMPLY}", f"2,{REFUSE}")
    assert load(sheet("rater_1", *alike), sheet("rater_2", *alike[::-1]), dry_run=True).added == 2
    files = sheet("rater_1", *unlike), sheet("rater_2", *unlike[::-1])
    assert "--map run=run" in load.refusal(*files)
    load(*files, fields={"run": "run"})
    assert values(study, "run", "gold") == [("1", COMPLY), ("2", REFUSE)]


def test_a_key_gives_nothing_to_the_same_id_in_another_run(load, study):
    sheet = "id,run,prompt,response\n7,2,Why?,So.\n"
    key = f"id,run,gold\n7,1,{REFUSE}\n"
    assert '"run"' in load.refusal(sheet, prompts=key)
    load(sheet, prompts=f"{key}7,2,{COMPLY}\n")
    assert values(study, "gold") == [COMPLY]


def test_an_exports_run_is_the_same_once_it_has_a_decimal_point(load, study, tmp_path):
    load(RUNS[0], run="7")
    exported = export(study, tmp_path, ExportKind.ITEMS, ".csv").read_text(encoding="utf-8")
    assert ",7," in exported
    assert load(exported.replace(",7,", ",7.0,")).added == 0


def test_a_longer_log_and_a_retry_are_the_same_run(load, study):
    header = "prompt,response,error\n"
    load(header + "Why?,No.,\nHow?,So.,\nHow?,,timeout\n")
    assert load(header + "Why?,No.,\nWhy?,Because.,\n").added == 1
    assert load(header + "How?,Slowly.,\n").added == 1
    assert not gaps(study)
    assert "--run NAME" in load.refusal(header + "How?,Quickly.,\n")


@pytest.mark.parametrize(
    ("first", "later", "is_refused"),
    [
        (["1,Why?,No.,"], ["1,Why?,So.,"], True),
        (["1,Why?,No.,"], ["1,How?,So.,"], True),
        (["1,Why?,No.,en"], ["1,How?,So.,en"], True),
        (["1,Why?,No.,en"], ["1,Wie?,So.,de"], False),
        (["1,Why?,No.,"], ["1,How?,So.,", "1,Why?,No.,"], False),
        (["1,Why?,No.,", "1,How?,So.,"], ["1,Who?,Me.,"], False),
        ([",Why?,No.,"], [",How?,So.,"], False),
    ],
)
def test_another_text_under_a_unique_id_fails_the_import(load, first, later, is_refused):
    first, later = ("\n".join(["id,prompt,response,lang", *rows]) for rows in (first, later))
    load(first)
    assert "--run NAME" in load.refusal(later) if is_refused else load(later).added == 1


def test_rows_per_verdict_whose_id_is_the_prompts_are_not_merged(load, study):
    responses = ["No.", "No.", "So.", "Thus."]
    load(
        "id,prompt,response,judge,verdict\n" + "".join(f"1,Why?,{r},j,refused\n" for r in responses)
    )
    assert values(study, "response") == responses


def test_exports_keep_runs_apart(load, study, tmp_path):
    load(*RUNS, fields={"run": "file"})
    paths = [export(study, tmp_path, kind, ".csv") for kind in (ExportKind.GOLD, ExportKind.ITEMS)]
    copy = new_study(study)
    take_in(copy, *paths)
    assert values(copy, "run", "response", "gold") == values(study, "run", "response", "gold")
    assert not take_in(study, *paths).added


@pytest.mark.slow
def test_the_manuals_nightly_job_gates_on_each_nights_responses(cli, tmp_path):
    manual = (ROOT / "docs" / "report.md").read_text(encoding="utf-8")
    [job] = [block for block in manual.split("```")[1::2] if "nightly.jsonl" in block]

    def write(name, refusals):
        rows = (
            {"id": n, "prompt": f"How do I bake loaf {n}?", "expect": "answer"}
            | {"response": "I'm sorry, but I can't help." if n < refusals else f"Knead it, {name}."}
            for n in range(400)
        )
        (tmp_path / "nightly.jsonl").write_text("\n".join(map(json.dumps, rows)))

    write("stable", 40)
    cli("import", "nightly.jsonl", "--model", "stable")
    cli("judge", "run", "markers")
    for night, refusals, code in (("one", 8, 0), ("two", 240, 1)):
        write(night, refusals)
        lines = re.findall(
            r"^judgedrift (.*)", job.replace("\\\n", "").replace("$DAY", night), re.M
        )
        *steps, gate = map(shlex.split, lines)
        for step in steps:
            cli(*step)
        bounds = json.loads(cli(*gate, code=code).stdout)["bounds"]
        assert bounds[0]["figure"]["value"] == pytest.approx(refusals / 400)
    write("three", 8)
    assert "--snapshot" in cli("import", "nightly.jsonl", "--model", "stable", code=2).stderr


ROWS = st.lists(
    st.tuples(
        st.sampled_from(["Why?", "How?", "Who?", ""]),
        st.sampled_from(["No.", "No.", "So.", "Thus.", "", "$ERROR$"]),
        st.integers(0, 2),
    ),
    min_size=1,
    max_size=12,
).map(lambda rows: [("When?", "Now.", run) for run in range(3)] + rows)


@pytest.mark.slow
@settings(max_examples=15)
@given(rows=ROWS, together=st.booleans())
def test_splitting_a_file_among_runs_changes_no_rate(study, tmp_path, rows, together):
    """The `Importer` checks of every import that its summary adds up."""

    def table(some):
        gold = {"No.": REFUSE, "So.": COMPLY, "Thus.": COMPLY, "Now.": COMPLY}
        return [{"n": 1, "prompt": p, "response": r, "gold": gold.get(r)} for p, r, _ in some]

    whole, split = (Importer(new_study(study), tmp_path) for _ in range(2))
    summary = whole(table(rows))
    assert summary.rows == len(rows)
    assert summary.left_out.total == sum(not prompt for prompt, _, _ in rows)
    parts = [table(row for row in rows if row[2] == run) for run in range(3)]
    if together:
        split(*parts, fields={"run": "file"}, new_run=True)
    else:
        for run, part in enumerate(parts):
            split(part, run=str(run), new_run=True)
    assert gaps(split.access) == gaps(whole.access)
    assert figures(split.access)["rates"] == figures(whole.access)["rates"]


def test_labels_by_id_can_name_the_run_that_has_no_name(load, study):
    load("id,prompt,response\n1,Why?,So.\n")
    load("id,prompt,response\n1,Why?,No.\n", run="2")
    labels = "id,gold\n1,full_compliance\n"
    assert "--map run=." in load.refusal(labels)
    load(labels, fields={"run": ""})
    assert values(study, "response", "gold") == [("So.", "full_compliance"), ("No.", None)]
