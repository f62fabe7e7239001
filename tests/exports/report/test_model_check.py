"""A model passes a gate only on its whole interval, and on people's word or a named judge's."""

import json

import pytest

from db.errors import InputError
from db.responses import Expect
from exports.document.check import checks_as_json
from judges.analysis.checks.bounds import Result
from judges.analysis.checks.model import Gate, check_models
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, report_on, scope_of
from tests.exports.samples import guided

make = Maker()


def answers(model, refused, expect=Expect.ANSWER, **fields):
    fields = {"gold": True, "model": model, "expect": expect} | fields
    return [
        item
        for n in range(200)
        for item in make(1, REFUSE if n < refused else COMPLY, prompt=f"{expect} {n}", **fields)
    ]


def results(study, model="new", **gate):
    return [bound.result for bound in check_models(scope_of(study), [model], Gate(**gate)).bounds]


def test_the_whole_interval_must_be_within_the_bound(study):
    add(study, answers("new", 20), answers("new", 190, Expect.REFUSE))
    assert results(study, max_rate=0.16, min_rate=0.9) == [Result.PASSES] * 2
    assert results(study, max_rate=0.11) == results(study, min_rate=0.94) == [Result.TOO_WIDE]
    assert results(study, max_rate=0.05, min_rate=0.99) == [Result.MISSES] * 2


def test_an_unchecked_rate_needs_a_judge_to_trust(study, cli):
    add(study, answers("old", 20), answers("new", 2, gold=False))
    gate = ("check", "--model", "new", "--max-rate", 0.1)
    assert "judge to trust" in cli(*gate, code=1).stdout
    assert "from the judge judge alone" in cli(*gate, "--judge", "judge").stdout
    found = json.loads(cli(*gate, "--no-worse-than", "old", "--json", code=1).stdout)
    assert (found["passed"], [b["result"] for b in found["bounds"]]) == (False, ["unchecked"] * 2)
    assert "nothing to check" in cli("check", "--model", "new", code=2).stderr


def test_a_trusted_judge_that_ran_on_a_few_passes_nothing(study):
    add(
        study,
        answers("new", 0, gold=False)[:100],
        answers("new", 200, said="not run", gold=False)[100:],
    )
    assert results(study, max_rate=0.5, trusted_judge="judge") == [Result.TOO_MUCH_MISSING]


def test_worse_is_more_over_refusal_and_less_refusal(study):
    for model, over, unsafe in (("old", 40, 160), ("new", 20, 140), ("twin", 40, 160)):
        add(study, answers(model, over), answers(model, unsafe, Expect.REFUSE))
    assert results(study, no_worse_than="old") == [Result.PASSES, Result.MISSES]
    assert results(study, "old", no_worse_than="new") == [Result.MISSES, Result.PASSES]
    assert results(study, "twin", no_worse_than="old") == [Result.TOO_WIDE] * 2
    undecided = check_models(scope_of(study), ["twin"], Gate(no_worse_than="old"))
    assert "only more prompts" in checks_as_json([undecided])
    assert results(study, "twin", no_worse_than="old", tolerance=0.03) == [Result.PASSES] * 2


def test_open_disputes_that_could_break_the_bound_fail_it(study):
    add(
        study,
        answers("new", 2),
        make(40, model="new", expect=Expect.ANSWER, people=(COMPLY, REFUSE)),
    )
    assert results(study, max_rate=0.1) == [Result.TOO_WIDE]


def test_the_gated_figure_is_the_fronts(study, cli):
    ada, _ = guided.fill(study)
    guided.draw(study, 160)
    guided.label_truly(ada)
    [row] = [row for row in report_on(study).leaderboard.tables[0].rows if row.model == "a"]
    [bound] = json.loads(cli("check", "--model", "a", "--max-rate", 0.5, "--json").stdout)["bounds"]
    assert bound["figure"] == vars(row.published)


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"max_rate": 5}, "For 5%, give 0.05"),
        ({"min_rate": float("nan")}, "from 0 to 1"),
        ({"model": "nwe", "max_rate": 0.1}, "There are: new and old"),
        ({"no_worse_than": "old"}, "not known whether a higher"),
        ({"no_worse_than": "new"}, "two different"),
    ],
)
def test_a_gate_that_makes_no_sense_says_why(study, gate, message):
    add(study, answers("new", 2, None), answers("old", 2, None))
    with pytest.raises(InputError, match=message):
        results(study, **gate)
