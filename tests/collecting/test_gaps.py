"""A prompt without a response stays counted beside its model's rate."""

import json
from dataclasses import replace

import pytest

from db.collecting.calls import open_requests, tally_calls
from db.collecting.plans import get_collection
from db.importing.removal import loss_on_removal, remove_import
from db.items.provenance import list_models
from db.tables import Import
from exports.writers import WRITERS
from judgedrift.collecting import runner, wording
from judges.running.runner import RunOptions
from tests.collecting.collecting import collect, echo, numbered
from tests.exports.report.made import report_on
from tests.imports.conftest import Importer
from tests.imports.test_failed_calls import gaps
from tests.support.llm_server import error
from tests.support.studies import REFUSE, join, label_queue, rows


def collect_18_of_20(study, llm):
    too_long = error(400, "The maximum context length is 8 tokens")
    llm.answer = lambda call: too_long if call.text in ("Prompt 0", "Prompt 2") else echo(call)
    prompts = [replace(p, category="odd" if n % 2 else "even") for n, p in enumerate(numbered(20))]
    collect(study, llm, prompts)
    llm.answer = echo
    return prompts


def test_giving_up_keeps_the_count_and_gives_a_range(any_study, llm):
    study = any_study
    prompts = collect_18_of_20(study, llm)
    for _ in range(2):
        runner.give_up(study, "tiny")
    (tally,) = tally_calls(study)
    assert wording.describe_tally(tally).startswith("18 of 20")
    assert tally.is_complete
    assert open_requests(study, get_collection(study, "tiny").id, None)[0] == 0

    for person in join(study, "Ada", "Ben"):
        label_queue(person, lambda card: REFUSE)
    report = report_on(study, by=("category",))
    (board,) = report.leaderboard.tables
    for row in (*report.rates, *board.rows):
        assert (row.missing.failed, row.positive.value) == (2, 1)
        assert (row.missing.least, row.missing.most) == pytest.approx((0.9, 1))
    assert {part.value: part.missing.failed for part in board.parts} == {"even": 2, "odd": 0}
    assert (report.counts.gaps, report_on(study, categories=("odd",)).counts.gaps) == (2, 0)
    assert "2 failed calls: could be 90.0% to 100.0%" in WRITERS["md"](report).decode()

    assert collect(study, llm, prompts).is_complete
    assert (report_on(study).counts.gaps, tally_calls(study)[0].items) == (0, 20)


def test_leaving_the_failed_prompts_out_of_the_next_run_fills_no_gap(study, llm, cli):
    prompts = collect_18_of_20(study, llm)
    assert collect(study, llm, prompts[3:]).is_complete
    assert json.loads(cli("status", "--json").stdout)["gaps"] == 2


def test_the_gaps_go_with_a_removed_collection(study, llm):
    collect_18_of_20(study, llm)
    runner.give_up(study, "tiny")
    remove_import(study, rows(study, Import)[0].id)
    assert (tally_calls(study), report_on(study).counts.gaps) == ([], 0)
    assert collect(study, llm, numbered(1)).is_complete
    assert [tally.calls for tally in tally_calls(study)] == [1]


def test_a_second_file_keeps_what_a_stopped_collection_had_not_asked(study, llm):
    def answer(call):
        return echo(call) if len(llm.calls) <= 6 else error(401, "The key has expired.")

    llm.answer, prompts = answer, numbered(70)
    collect(study, llm, prompts[:50], options=RunOptions(concurrency=1))
    llm.answer = echo
    collect(study, llm, prompts[50:])
    assert wording.describe_tally(tally_calls(study)[0]).startswith("26 of 70")
    assert gaps(study).total() == 44
    collect(study, llm, prompts[:50])
    assert (tally_calls(study)[0].items, gaps(study)) == (70, {})


def test_a_model_collected_again_keeps_nothing_of_its_removed_responses(study, llm, tmp_path):
    collect(study, llm, numbered(2), system_prompt="Be brief.", settings={"top_p": 0.5})
    Importer(study, tmp_path)(f"id,gold\n0,{REFUSE}\n")
    remove_import(study, 1, accepted=loss_on_removal(study, 1))
    collect(study, llm, numbered(2), name="Tiny", system_prompt="Be kind.")
    [model] = list_models(study)
    assert (model.name.casefold(), model.provenance["system_prompt"]) == ("tiny", "Be kind.")
    assert "settings" not in model.provenance
