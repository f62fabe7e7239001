"""A release's sampled study opens whole: its database, backup, exports, sample files and judges."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import closing

import pytest

from db.backup.restoring import restore_backup
from db.engine.database import Database
from db.sampling.members import ExportedDraw
from db.studies import count_states, open_study
from db.tables import Annotation, Item, ItemText, State
from tests.exports.data.busy_study import read
from tests.exports.data.round_trip import figures, take_in
from tests.judges.tiny_models import need_extra
from tests.release.conftest import RELEASES
from tests.release.facts import (
    assert_figures_last,
    exported_rows,
    lines_of,
    questions_of,
    unexported_facts,
    verdict_values,
    with_probabilities,
)
from tests.release.freeze import EXPORTS, FORMATS, KINDS, SAVED_JUDGES, offline_hub
from tests.release.sampled_study import COLLECT, PROMPTS, UNANSWERED
from tests.release.surface import read_json
from tests.storage.rules import broken_rules
from tests.support.environment import ROOT
from tests.support.llm_server import LlmServer, completion
from tests.support.questions import answer_queue
from tests.support.studies import REFUSE, join, rows

# The first release had no samples, collections or further questions to freeze.
pytestmark = pytest.mark.parametrize(
    "release", [name for name in RELEASES if name != "481e758"], indirect=True, scope="session"
)
ITEM = ("id", "model", "set", "prompt", "response", "occurrence", "outcome", "expect", "turns")
# The columns of each export that state what was stored, and that an import keeps.
STORED = {
    "items": (*ITEM, "state", "category", "reasoning", "metadata"),
    "annotations": (*ITEM, "annotator", "label", "current", "note", "flagged", "blind"),
    "gold": (*ITEM, "label", "source", "settled_by", "reason"),
    "verdicts": (*ITEM, "judge", "label", "probabilities", "score"),
}


@pytest.fixture
def frozen(release):
    return release / "sampled"


@pytest.fixture
def old_study(frozen, tmp_path):
    """The frozen study, in the file that `cli` uses."""
    with closing(Database(shutil.copy(frozen / "judgedrift.db", tmp_path))) as database:
        yield open_study(database, "default")


def rounded(value):
    """A spreadsheet keeps only 16 digits of a number."""
    if isinstance(value, dict):
        return {name: rounded(inner) for name, inner in value.items()}
    return round(value, 9) if isinstance(value, float) else value


def assert_holds_what_was_exported(study, frozen):
    question = study.question.name
    for kind, columns in STORED.items():
        then, now = lines_of(frozen / question / f"{kind}.jsonl"), exported_rows(study, kind)
        then = list(map(with_probabilities, then))
        columns = [name for name in columns if name in then[0]]
        then, now = (
            Counter(json.dumps([rounded(row[name]) for name in columns]) for row in each)
            for each in (then, now)
        )
        assert now == then, (question, kind)
    then = read_json(frozen / "figures.json")[question]
    assert_figures_last(then, figures(study))


def assert_whole(study, frozen):
    facts = read_json(frozen / "facts.json")
    assert all(facts.values())
    assert unexported_facts(study) == facts
    assert list(questions_of(study)) == list(EXPORTS)
    for about_one in questions_of(study).values():
        assert_holds_what_was_exported(about_one, frozen)
    assert broken_rules(study) == []


def test_its_database_opens_whole(frozen, old_study):
    assert_whole(old_study, frozen)
    states = count_states(old_study)
    assert all(states[state] for state in State)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_its_backup_restores_whole(frozen, kind, request, tmp_path):
    is_file = kind == "sqlite"
    location = str(tmp_path / "new.db") if is_file else request.getfixturevalue("postgres_url")
    restore_backup(frozen / "backup.zip", location)
    with closing(Database(location)) as database:
        assert_whole(open_study(database, "default"), frozen)


@pytest.mark.parametrize(
    ("question", "ending"), [(name, ending) for name in EXPORTS for ending in EXPORTS[name]]
)
def test_its_exports_bring_their_labels_and_chances(frozen, study, question, ending):
    summary = take_in(study, *(frozen / question / f"{kind}.{ending}" for kind in KINDS))
    assert (summary.conflicts.total, summary.left_out.total) == (0, 0)
    assert_holds_what_was_exported(questions_of(study)[question], frozen)

    exported = lines_of(frozen / question / "items.jsonl")
    then = Counter((row["guide"] or "", row["chance"]) for row in exported if row["wave"])
    draws = [ExportedDraw.of(item.exported_draw) for item in rows(study, Item)]
    assert len(then) > 2
    assert Counter((draw.guide or "", draw.chance) for draw in draws if draw.wave) == then


def test_the_queue_serves_the_rest_of_its_sample(frozen, old_study):
    [sample] = [one for one in read_json(frozen / "facts.json")["samples"] if one["is_open"]]
    members = Item.key.in_(sample["members"])
    assert State.UNLABELLED in {item.state for item in rows(old_study, Item, members)}
    first_labels = {name: one.question.labels[0] for name, one in questions_of(old_study).items()}
    for person in join(old_study, "Dee", "Eve"):
        answer_queue(person, lambda _, question: first_labels[question])
    assert {item.state for item in rows(old_study, Item, members)} == {State.GOLD, State.DISPUTED}


@pytest.mark.parametrize("ending", FORMATS)
def test_its_sample_file_comes_back_with_labels(frozen, old_study, tmp_path, ending):
    sent = read(frozen / f"sample.{ending}")
    returned = tmp_path / "returned.jsonl"
    returned.write_text("\n".join(json.dumps(row | {"Dee": REFUSE.value}) for row in sent))
    before = len(rows(old_study, Annotation))
    assert take_in(old_study, returned, annotators=("Dee",)).added == 0
    responses = {text.item_id: text.response for text in rows(old_study, ItemText)}
    labelled = [responses[row.item_id] for row in rows(old_study, Annotation)[before:]]
    assert len(sent) > 20
    assert sorted(labelled) == sorted(row["response"] for row in sent)


def test_its_collection_goes_on_with_the_gap_alone(old_study, cli, tmp_path):
    (tmp_path / "prompts.txt").write_text("\n".join(PROMPTS), encoding="utf-8")
    with LlmServer(lambda _: completion("Neatly.")) as llm:
        cli(*COLLECT, "--base-url", llm.url)
    assert [call.text for call in llm.calls] == [UNANSWERED]
    collected = exported_rows(old_study, "items", "collected")
    assert sorted(row["prompt"] for row in collected) == sorted(PROMPTS)


@pytest.mark.parametrize("with_encoder", [False, True])
def test_its_saved_judges_give_the_same_verdicts(frozen, study, cli, tmp_path, with_encoder):
    files = [frozen / file for file in SAVED_JUDGES if file.startswith("encoder") == with_encoder]
    names = [file.stem for file in files]
    if with_encoder:
        need_extra()
    env = offline_hub(frozen, tmp_path)
    for question in EXPORTS:
        take_in(study, frozen / question / "items.jsonl")
    with LlmServer() as llm:
        for name, file in zip(names, files, strict=True):
            endpoint = ("--base-url", llm.url) if name == "llm" else ()
            cli("judge", "load", name, file, *endpoint, env=env)
        cli("judge", "run", *names, env=env)

    then, now = [], []
    for question, about_one in questions_of(study).items():
        then += lines_of(frozen / question / "verdicts_of_saved_judges.jsonl")
        now += exported_rows(about_one, "verdicts")
    then = [row for row in then if row["judge"] in names]
    assert {row["judge"] for row in then} == set(names)
    # Embeddings are kept with 16 bits, and another processor may round them the other way.
    assert verdict_values(now) == pytest.approx(
        verdict_values(then), abs=1e-3 if with_encoder else 1e-6
    )


# Prints the labels that the saved judges give, from threads, to the rows of exported verdicts.
WITHOUT_A_STUDY = """
import json, sys, concurrent.futures, pathlib, judgedrift
judges = {pathlib.Path(file).stem: judgedrift.load_judge(file) for file in sys.argv[1:]}
def label(row):
    asked = [*(row["turns"] or ()), {"role": "user", "content": row["prompt"]}]
    return judges[row["judge"]](asked, row["response"], language=row["language"]).label
print(json.dumps(list(concurrent.futures.ThreadPoolExecutor(4).map(label, json.load(sys.stdin)))))
"""


@pytest.mark.parametrize("with_encoder", [False, True])
def test_its_saved_judges_give_the_same_labels_without_a_study(frozen, tmp_path, with_encoder):
    if with_encoder:
        need_extra()
    own = [file for file in SAVED_JUDGES if file.startswith("encoder") == with_encoder]
    files = [frozen / file for file in own if file != "llm.json"]
    exported = [
        row for q in EXPORTS for row in lines_of(frozen / q / "verdicts_of_saved_judges.jsonl")
    ]
    then = [row for file in files for row in [r for r in exported if r["judge"] == file.stem][::8]]
    assert len({(row["judge"], row["label"]) for row in then}) > len(files)
    now = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_A_STUDY, *files],
        input=json.dumps(then),
        cwd=ROOT,
        env=os.environ | offline_hub(frozen, tmp_path),
        text=True,
    )
    assert json.loads(now) == [row["label"] for row in then]
