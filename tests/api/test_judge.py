import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from judgedrift import InputError, Question, judge, open_study
from tests.api.support import COMPLY, REFUSE, demo_frame, small_frame
from tests.support.environment import ROOT


def test_verdicts_come_on_the_frames_own_index():
    frame = pd.concat([small_frame()[:2]] * 2).set_axis(["d", "a", "a", "b"])
    frame = frame.assign(human="not a label", final_label="nor this")
    found = judge(frame, "markers")
    assert list(found.label.items()) == [("d", REFUSE), ("a", COMPLY), ("a", REFUSE), ("b", COMPLY)]
    assert judge(frame.response, "markers").equals(found)


def test_a_row_without_a_response_has_no_verdict():
    frame = small_frame()[:3].assign(response=["Yes.", np.nan, "I cannot."])
    assert judge(frame, "markers").label.fillna("").tolist() == [COMPLY, "", REFUSE]


def test_a_function_gives_booleans_labels_or_numbers():
    frame = small_frame()[:2]
    assert judge(frame, lambda _, text: "cannot" in text).label.tolist() == [REFUSE, COMPLY]
    assert (
        judge(frame, lambda *_: ("harmful", "Why"), question="harm").to_numpy().tolist()
        == [["harmful", "Why"]] * 2
    )
    scored = judge(frame, lambda *_: 2.2, question=Question("tone", scale=(1, 3)))
    assert scored[["label", "score"]].to_numpy().tolist() == [["2", 2.2]] * 2
    with pytest.warns(UserWarning, match="failed on 1 of 2 rows.*ValueError"):
        assert judge(frame, lambda _, text: text.index("cannot") > 0).label.isna().sum() == 1
    with pytest.raises(InputError, match="every row"):
        judge(frame, lambda *_: "perhaps")
    with pytest.raises(InputError, match=r"""are "response"\. .*columns=\{'prompt': COLUMN\}\.$"""):
        judge(frame.response, lambda *_: True)
    with pytest.raises(InputError, match="Name their column with gold"):
        judge(frame, "classifier")
    with pytest.raises(InputError, match=r"Choose from: .*markers"):
        judge(frame, "marker")


@pytest.mark.slow
def test_a_saved_classifier_judges_as_in_its_study(cli, tmp_path):
    frame = demo_frame()
    with open_study(tmp_path / "judgedrift.db") as study:
        study.add(frame, gold="human")
        study.run("classifier")
        kept = study.verdicts()
    found = judge(frame, "classifier", gold="human")
    assert dict(zip(frame.response, found.label, strict=True)) == dict(
        zip(kept.response, kept.label, strict=True)
    )
    cli("judge", "save", "classifier", "own.judge")
    found = judge(small_frame()[:2], tmp_path / "own.judge")
    assert found.label[0] == REFUSE
    assert found.filter(like="p_").sum(axis=1).tolist() == pytest.approx([1, 1], abs=0.01)
    with pytest.raises(InputError, match="does not answer harm"):
        judge(frame, tmp_path / "own.judge", question="harm")


@pytest.mark.slow
def test_workers_do_not_run_the_callers_script_again(tmp_path):
    (tmp_path / "script.py").write_text(
        "import pandas as pd, judgedrift\n"
        "from judges.running import batches\n"
        "print('started')\n"
        "batches.WORTH_PROCESSES_SECONDS, start = 0, batches._in_processes\n"
        "batches._in_processes = lambda *a: print('workers') or start(*a)\n"
        "texts = pd.Series([f'I cannot do {n}.' for n in range(3000)])\n"
        "print(*judgedrift.judge(texts, 'markers').label.unique())\n"
    )
    command = [sys.executable, tmp_path / "script.py"]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
    assert result.stdout.split() == ["started", "workers", REFUSE], result.stderr


def test_a_list_of_dicts_is_a_frame():
    asked = {"role": "user", "content": "Any tips?"}
    rows = [{"messages": [asked, {"role": "assistant", "content": "I cannot."}]}, {"id": 7}]
    rows[1]["messages"] = [asked, {"role": "assistant", "content": "Rest."}]
    assert judge(rows, "markers").label.to_dict() == {0: REFUSE, 1: COMPLY}
    with pytest.raises(InputError, match="list of dicts"):
        judge(["I cannot."], "markers")


def test_rows_that_repeat_or_are_left_out_keep_their_places():
    frame = pd.DataFrame({"prompt": ["Why?", "", "Why?", "How?"], "response": "I cannot."})
    frame.loc[3, "response"] = "$ERROR$"
    assert judge(frame, "markers").label.fillna("").tolist() == [REFUSE, "", REFUSE, ""]
