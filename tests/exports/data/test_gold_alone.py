"""A gold export lacks the open disputes, so its labels alone would overstate agreement."""

import csv
import json

import numpy as np
import pytest

from db.importing.removal import remove_import
from exports.data.columns import ExportKind
from exports.document.sections import people
from judges.analysis.build import build_report, open_scope
from judges.analysis.schema.report import Options
from judges.analysis.scores.agreement import study_agreement
from tests.exports.data.busy_study import export, read
from tests.exports.data.round_trip import figures, new_study, take_in
from tests.exports.samples import guided
from tests.support.studies import COMPLY, REFUSE, add_items, join, label


def agree_on(study, agreed, disputed, **fields):
    ada, ben = join(study, "Ada", "Ben")
    items = add_items(study, agreed + disputed, **fields)
    for number, item in enumerate(i for i in items if i.study_id == study.study_id):
        label(ada, item, REFUSE)
        label(ben, item, REFUSE if number < agreed else COMPLY)


def agreement(study):
    found = figures(study)["annotators"]
    assert found["percent_agreement"]["value"] == study_agreement(study).percent_agreement.value
    return found["n"], found["percent_agreement"]["value"]


@pytest.mark.parametrize("disputed", [2, 0])
@pytest.mark.slow
def test_agreement_waits_for_the_annotations(any_study, tmp_path, disputed):
    agree_on(any_study, 6, disputed)
    gold, annotations = (
        export(any_study, tmp_path, k, ".csv") for k in (ExportKind.GOLD, ExportKind.ANNOTATIONS)
    )
    copy = new_study(any_study)
    assert "still in dispute" in take_in(copy, gold).notes[0]
    assert agreement(copy) == (0, None)
    assert figures(copy)["annotators"]["left_out"] == figures(copy)["counts"]["gold"] == 6
    assert "gold export" in str(people.write(build_report(open_scope(copy, Options()))))

    take_in(copy, annotations)
    assert agreement(copy) == agreement(any_study) == (6 + disputed, 6 / (6 + disputed))
    assert [take_in(copy, path).changed for path in (gold, annotations)] == [False, False]
    assert agreement(copy) == agreement(any_study)

    other = new_study(any_study)
    take_in(other, gold)
    second = take_in(other, annotations)
    remove_import(other, second.import_id)
    assert agreement(other) == (0, None)


def test_other_labels_still_count(study, tmp_path):
    agree_on(study, 6, 2)
    copy = new_study(study)
    agree_on(copy, 1, 1, model="own")
    take_in(copy, export(study, tmp_path, ExportKind.GOLD, ".jsonl"))
    assert agreement(copy) == (2, 0.5)
    assert "gold export" in str(people.write(build_report(open_scope(copy, Options()))))


def test_annotations_with_rows_taken_out_are_remarked_on(study, tmp_path):
    agree_on(study, 1, 1)
    path = export(study, tmp_path, ExportKind.ANNOTATIONS, ".jsonl")
    path.write_text("\n".join(json.dumps(row) for row in read(path) if row["label"] == REFUSE))
    assert "agreement" in take_in(new_study(study), path).notes[0]


def test_a_guided_samples_gold_stands_for_the_items_that_are_absent(study, tmp_path):
    ada, _ = guided.fill(study, "a")
    guided.draw(study, 80)
    guided.label_truly(ada)
    gold = export(study, tmp_path, ExportKind.GOLD, ".csv")
    rows = list(csv.DictReader(gold.read_text("utf-8-sig").splitlines()))
    refused = [row["label"] != COMPLY for row in rows]
    expected = np.average(refused, weights=[1 / float(row["chance"]) for row in rows])
    assert np.mean(refused) > expected + 0.05
    assert expected == pytest.approx(guided.TRUE_RATE, abs=0.03)

    copy = new_study(study)
    take_in(copy, gold)
    (rate,) = figures(copy)["rates"]
    (row,) = figures(copy)["leaderboard"]["tables"][0]["rows"]
    assert rate["positive"]["value"] == pytest.approx(expected, abs=1e-4)
    assert row["published"]["value"] == pytest.approx(expected, abs=1e-4)
