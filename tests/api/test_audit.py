import json
import re
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import cohen_kappa_score

import judgedrift
from judgedrift import InputError, Question, audit
from tests.api.support import COMPLY, PARTIAL, REFUSE, demo_frame, small_frame
from tests.support.environment import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:(Only some of|A gold export)")
NAMED = {"gold": "human", "judges": ["gpt"]}


def as_messages(frame):
    chats = [[{"role": "user", "content": prompt}] for prompt in frame.prompt]
    return frame.assign(prompt=chats)


HELD_AS = {
    "repeated index": lambda f: f.set_axis([7] * len(f)),
    "reversed": lambda f: f[::-1],
    "index of two levels": lambda f: f.set_index(["prompt", "human"]),
    "index of dates": lambda f: f.set_axis(pd.date_range("2026-01-01", periods=len(f))),
    "categoricals": lambda f: f.astype("category"),
    "nullable": lambda f: f.convert_dtypes(),
    "arrow": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda f: f.astype(object).fillna(np.nan),
    "messages": as_messages,
    "polars, with messages": lambda f: polars.from_pandas(as_messages(f)),
    "anything with to_pandas": pyarrow.Table.from_pandas,
    "odd metadata": lambda f: f.assign(when=pd.NaT, size=np.inf, v=[np.arange(2)] * len(f)),
    "no texts": lambda f: f[["human", "gpt"]],
}


@pytest.mark.parametrize("held", HELD_AS)
def test_it_takes_what_notebooks_hold_and_changes_none_of_it(held):
    frame = HELD_AS[held](small_frame())
    [row] = audit(frame, **NAMED).judges.itertuples()
    assert (row.judge, row.n, row.accuracy, row.kappa, row.drift) == ("gpt", 8, 0.75, 0.5, 0.25)
    assert repr(frame) == repr(HELD_AS[held](small_frame()))


@pytest.mark.parametrize("kind", ["boolean", "Int64", "float64", "object"])
def test_booleans_and_numbers_with_gaps_are_labels(kind):
    frame = small_frame()[["human", "gpt"]].map({REFUSE: True, COMPLY: False}.get).astype("boolean")
    with pytest.raises(InputError, match=r"labels=\{(False|'0'): "):
        audit(frame.astype(kind), **NAMED, question="harm")
    yes, no = (1, 0) if kind in ("Int64", "float64") else (True, False)
    labels = {yes: "harmful", no: "harmless"}
    [row] = audit(frame.astype(kind), **NAMED, question="harm", labels=labels).judges.itertuples()
    assert (row.n, row.kappa, row.drift) == (8, 0.5, 0.25)


def test_rows_that_are_alike_each_count():
    frame = pd.concat([small_frame()] * 3)
    assert audit(frame, **NAMED).judges.n.tolist() == [24]
    assert audit(frame[["human", "gpt"]], **NAMED).rates.n.tolist() == [30]


def test_gold_corrects_only_when_it_is_said_to_be_random():
    frame = demo_frame()
    frame["words"] = judgedrift.judge(frame, "markers").label
    frame["human"] = frame.human.sample(frac=0.7, random_state=0)
    rates = {
        is_random: audit(frame, gold="human", judges="words", random_sample=is_random).rates
        for is_random in (False, True)
    }
    assert set(rates[False].method) == {"unchecked"}
    assert rates[False].rate_low.isna().all()
    assert set(rates[True].method) <= {"corrected", "sample", "gold"}
    assert rates[True].rate.between(rates[True].rate_low, rates[True].rate_high).all()


def test_filters_and_a_breakdown_match_pandas():
    frame = demo_frame().assign(method=lambda f: np.where(f.index % 2, "odd", "even"))
    only = {"model": ["heron", "otter"], "expect": "answer"}
    rates = audit(frame, gold="human", only=only, by="method").rates
    kept = frame[frame.model.isin(only["model"]) & (frame.expect == "answer")]
    expected = (kept.human != COMPLY).groupby([kept.model, kept.method]).mean()
    assert rates.set_index(["model", "by_method"]).rate.to_dict() == pytest.approx(
        expected.to_dict()
    )


def test_a_scale_of_ones_own_with_two_people():
    rng = np.random.default_rng(0)
    first = rng.integers(1, 5, 60)
    frame = pd.DataFrame({"ann": first, "bob": np.where(np.arange(60) % 5, first, 2)})
    frame["llm"] = np.minimum(first + 0.5, 4)
    question = Question("clarity", scale=(1, 4))
    report = audit(frame, annotators=["ann", "bob"], judges="llm", question=question)
    assert report.agreement.cohen_kappa[0] == pytest.approx(cohen_kappa_score(frame.ann, frame.bob))
    assert report.judges.drift[0] == pytest.approx((frame.llm - (frame.ann + frame.bob) / 2).mean())


def test_probabilities_stand_beside_verdicts_or_for_them(tmp_path):
    frame = small_frame().assign(p=lambda f: np.where(f.gpt == REFUSE, 0.75, 0.25))
    frame = frame.assign(a=1 - frame.p, b=0.0)
    chances = {"gpt": "p", "alone": "p", "each": ["a", "b", "p"]}
    report = audit(frame, gold="human", probabilities=chances)
    assert set(report.judges.judge) == set(chances)
    assert report.judges.binary_kappa.tolist() == [0.5] * 3
    report.save(tmp_path / "r.json")
    assert all(j["calibration"] for j in json.loads((tmp_path / "r.json").read_text())["judges"])


def row_a_verdict():
    frame = small_frame().assign(id=range(10))
    both = [frame.assign(judge="gpt", verdict=frame.gpt), frame.assign(judge="no", verdict=REFUSE)]
    return pd.concat(both).drop(columns="gpt")


@pytest.mark.parametrize(("key", "sure"), [("verdict", {"gpt", "no"}), ("no", {"no"})])
def test_with_a_row_for_each_verdict_its_probability_is_its_own_judges(key, sure, tmp_path):
    frame = row_a_verdict().assign(p=lambda f: np.where(f.verdict == REFUSE, 0.75, 0.25))
    report = audit(frame, gold="human", judges="verdict", probabilities={key: "p"})
    assert report.judges.set_index("judge").accuracy.to_dict() == {"gpt": 0.75, "no": 0.5}
    report.save(tmp_path / "r.json")
    judges = json.loads((tmp_path / "r.json").read_text())["judges"]
    assert {judge["name"] for judge in judges if judge["calibration"]} == sure


def test_one_response_under_two_conditions_is_not_merged_in_silence():
    twice = pd.concat([row_a_verdict().assign(attack=name) for name in ("none", "prefix")])
    with pytest.raises(InputError, match=r"columns=\{'run': 'attack'\}.*columns=\{'run': ''\}"):
        audit(twice, gold="human")
    assert audit(twice, gold="human", columns={"run": "attack"}).judges.n.tolist() == [16] * 2
    with pytest.warns(UserWarning, match="20 of the rows.*same id"):
        assert audit(twice, gold="human", columns={"run": ""}).judges.n.tolist() == [8] * 2


def test_without_texts_rows_are_neither_merged_nor_split_by_guesswork():
    frame = row_a_verdict().drop(columns=["prompt", "response"])
    with pytest.raises(InputError, match=r"which rows are one item.*columns=\{'id'"):
        audit(frame.drop(columns="id"), gold="human")
    twice = pd.concat([frame.assign(attack="none"), frame.assign(attack="prefix")])
    with pytest.raises(InputError, match=r'iloc\[20\].*differ in "attack"'):
        audit(twice, gold="human")
    assert (
        audit(twice.rename(columns={"attack": "set"}), gold="human").judges.n.tolist() == [16] * 2
    )
    with pytest.warns(UserWarning, match="neither prompts nor ids"):
        audit(small_frame()[["human", "gpt"]].assign(model=["a", "b"] * 5), **NAMED)


@pytest.mark.filterwarnings("ignore:.*only refused or not")
@pytest.mark.parametrize("labels", [{True: REFUSE, False: COMPLY}, {1: REFUSE, 0: COMPLY}])
def test_true_and_one_are_one_key(labels):
    frame = small_frame()[:8].assign(human=lambda f: f.human == REFUSE)
    frame = frame.assign(gpt=(frame.gpt == REFUSE).astype(int))
    assert audit(frame, **NAMED, labels=labels).judges.binary_kappa[0] == 0.5


@pytest.mark.parametrize(
    ("change", "arguments", "words"),
    [
        (None, {"gold": "humn"}, 'humn.*gold.*"human"'),
        (lambda f: f.assign(human="maybe"), {}, r"labels=\{'maybe': "),
        (lambda f: f.assign(p=1.5), {"probabilities": {"gpt": "p"}}, r"iloc\[0\].*from 0 to 1"),
        (lambda f: f.assign(p=0.5, gpt=PARTIAL), {"probabilities": {"gpt": "p"}}, "each label"),
        (lambda f: f.iloc[:0], {}, "no rows"),
        (lambda f: pd.concat([f, f.gpt], axis=1), {}, 'several columns named "gpt"'),
        (lambda f: "results.csv", {}, "must be a DataFrame"),
        (None, {"only": {"modl": "x"}}, "only has no field 'modl'"),
        (None, {"only": {"model": "x"}}, "'x'|\"x\""),
        (None, {"columns": {"answer": "response"}}, "columns has no field 'answer'"),
        (None, {"question": "tone"}, r"no question.*Question\("),
        (None, {"by": "nothing"}, "nothing"),
        (None, {"judge": "nobody"}, "nobody"),
        (None, {"by": "model"}, "already given for each model"),
        (None, {"only": "gpt4"}, "only must be a dict"),
        (None, {"labels": ["positive"]}, "labels must be a dict"),
        (None, {"columns": "output"}, "columns must be a dict"),
        (None, {"probabilities": "p"}, "probabilities must be a dict"),
        (None, {"question": Question("tone", scale=5)}, "scale"),
    ],
)
def test_errors_are_our_own_and_name_arguments(change, arguments, words):
    with pytest.raises(InputError) as error:
        audit(change(small_frame()) if change else small_frame(), **NAMED | arguments)
    assert re.search(words, str(error.value)), error.value
    assert not re.search(r"--[a-z]|judgedrift [a-z]", str(error.value))


@pytest.mark.slow
def test_it_leaves_only_what_is_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    frame = small_frame().assign(model="<script>x</script>")
    report = audit(frame, **NAMED)
    with pytest.raises(InputError):
        audit(frame, gold="absent")
    assert list(tmp_path.iterdir()) == []
    assert "<script>" not in report._repr_html_()
    assert "--" not in re.sub("-{3,}", "", repr(report))
    names = ["paper", "r.html", "r.json", "r.md", "r.xlsx"]
    for name in names * 2:
        report.save(name)
    assert sorted(path.name for path in tmp_path.iterdir()) == names
    assert "gpt" in (tmp_path / "paper" / "judges.tex").read_text(encoding="utf-8")
    for table in (report.judges, report.rates, report.drift, report.agreement):
        assert set(map(str, table.dtypes)) <= {"str", "int64", "float64"}
    assert_frame_equal(report.judges, audit(frame, **NAMED).judges)


@pytest.mark.slow
def test_it_loads_neither_streamlit_nor_scikit_learn():
    script = (
        "import sys, judgedrift; assert 'pandas' not in sys.modules; from judgedrift import *; "
        "assert not {'streamlit', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
    assert (ROOT / "judgedrift" / "py.typed").exists()


@pytest.mark.slow
def test_the_command_reads_a_pipe_and_keeps_nothing(cli, tmp_path):
    text = small_frame().assign(p=0.6).to_csv(index=False)
    named = ("--gold", "human", "--judge", "gpt")
    more = ("--probabilities", "other=p", "--only", "model=unknown", "--out", "r.json")
    told = cli("audit", "-", *named, *more, stdin=text)
    assert "judgedrift import -" in told.stderr
    assert "scratch" not in told.stdout + told.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["r.json"]
    judges = json.loads((tmp_path / "r.json").read_text())["judges"]
    assert {j["name"]: j["binary_kappa"]["value"] for j in judges} == {"gpt": 0.5, "other": 0}

    assert "Added 10 items" in cli("import", "-", *named, stdin=text).stdout
    assert "Nothing was new" in cli("import", "-", *named, stdin=text).stdout
    assert "only once" in cli("import", "-", "-", stdin=text, code=2).stderr
    assert "standard input is empty" in cli("audit", "-", stdin="", code=2).stderr
    (tmp_path / "own.json").write_text(own := small_frame().to_json(orient="records"))
    cli("audit", "own.json", *named, "--out", "own.json", code=2)
    assert (tmp_path / "own.json").read_text() == own


def test_labels_for_a_mistyped_column_are_refused():
    frame = pd.DataFrame({"gold": [REFUSE, COMPLY], "judge_refused": [0, 1]})
    with pytest.raises(InputError, match='no column "jugde_refused"'):
        audit(frame, labels={"jugde_refused": {0: "refused", 1: "not_refused"}})
