"""Reports show display names, and all that a program reads keeps the real ones."""

import json
import re
from dataclasses import replace

import pytest

from db.display_names import list_display_names, set_display_names
from db.errors import InputError
from db.importing.incoming import IncomingVerdict
from db.responses import Expect
from exports.display import real_names, renamed
from exports.document.blocks import Entry, Table
from exports.document.sections import compose
from exports.writers import WRITERS
from judges.analysis.build import build_report
from judges.analysis.leaderboard.head_to_head import with_flips
from judges.analysis.schema.leaderboard import Choices
from judges.analysis.scores.selection import selected_ids, with_examples
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, report_on, scope_of

make = Maker()
NAMES = {
    **{("model", f"real-{name}"): f"Model {name}" for name in "abc"},
    **{("judge", f"real-{name}"): f"Judge {name}" for name in "jk"},
    ("set", "real-set"): "The set",
}


def fill(study):
    """The second judge reverses the first two models, and nobody has checked the third."""
    for model, refused, gold in (("a", 30, True), ("b", 5, True), ("c", 9, False)):
        for expect in Expect:
            own = {"model": f"real-{model}", "set_name": "real-set", "expect": expect, "gold": gold}
            items = make(refused, REFUSE, **own) + make(40 - refused, **own)
            for at, item in enumerate(items):
                item.prompt, item.category = f"{expect} {at}", f"kind {at % 2}"
                contrary = REFUSE if item.response == COMPLY and model == "b" else COMPLY
                item.verdicts = [
                    IncomingVerdict("real-j", item.response),
                    IncomingVerdict("real-k", contrary),
                ]
            add(study, items)


def opened(scope, link):
    return selected_ids(scope, renamed(link, real_names(scope.display_names), scope.options.by))


def whole_report(study):
    scope = scope_of(study, sets=("real-set",), by=("category",))
    report = build_report(scope, Choices(None, "category", ("real-a", "real-b")))
    report, _ = with_examples(study, scope, report)
    return scope, replace(report, leaderboard=with_flips(study, scope, report.leaderboard))


def test_no_real_name_is_left_to_read_and_no_figure_changes(study):
    fill(study)
    before = json.loads(WRITERS["json"](whole_report(study)[1]))
    set_display_names(study, NAMES)
    scope, report = whole_report(study)
    text = WRITERS["md"](report).decode()
    text = re.sub(r"judgedrift sample draw .*|\| (model|judge|set) \| real-.*", "", text)
    assert re.findall(".{30}real-.{20}", text, re.DOTALL) == []
    assert all(name in text for name in NAMES.values())

    after = json.loads(WRITERS["json"](report))
    assert {key for key in after if after[key] != before[key]} == {
        *("display_names", "front", "summary")
    }
    assert after["front"]["next_step"]["command"] == before["front"]["next_step"]["command"]
    assert after["front"]["judge"] == "real-j"

    tables = [b for s in compose(report).sections for b in s.blocks if isinstance(b, Table)]
    links = [v.opens for t in tables for r in t.rows for v in r if isinstance(v, Entry) and v.opens]
    assert links
    assert all(opened(scope, link) for link in links)

    set_display_names(study, dict.fromkeys(NAMES, ""))
    assert json.loads(WRITERS["json"](whole_report(study)[1])) == before


@pytest.mark.parametrize("by", [("set",), ("set", "category"), ("category", "set")])
def test_a_set_has_its_display_name_as_a_condition_too(study, by):
    for name in ("real-set", "other"):
        fields = {"set_name": name, "category": "a × b", "gold": True}
        add(study, *(make(1, given_id=str(n), **fields) for n in range(3)))
    set_display_names(study, {("set", "real-set"): "The set"})
    scope = scope_of(study, by=by)
    report = build_report(scope, Choices(compare_by=("set", "real-set", "other")))
    assert "real-set" not in WRITERS["md"](report, brief=True).decode()
    assert "The set" not in json.dumps(json.loads(WRITERS["json"](report))["leaderboard"])
    drift = compose(report).sections[1].blocks[-1]
    assert [len(opened(scope, row[-1].opens)) for row in drift.rows] == [3, 3]


def test_check_and_plan_print_them_but_not_as_json_or_in_a_command(study, cli):
    fill(study)
    set_display_names(study, NAMES)
    check = ("check", "--judge", "real-j", "--max-drift", 0.5, "--model", "real-c")
    check += ("--max-rate", 0.5, "--no-worse-than", "real-a")
    words = cli(*check, code=1).stdout
    assert "real-" not in words
    assert all(name in words for name in ("Judge j", "Model a", "Model c", "The set"))
    as_json = cli(*check, "--json", code=1).stdout
    assert not any(name in as_json for name in NAMES.values())

    words, command = cli("plan", "--budget", 20, "--judge", "real-j").stdout.split("To draw it")
    assert "real-" not in words
    assert all(name in words for name in ("Judge j", "Model c", "The set"))
    assert "--guide real-j" in command


def test_two_things_cannot_share_one(any_study):
    add(study := any_study, make(2, model="a"), make(2, model="b"))
    set_display_names(study, {("model", "a"): " GPT  4 "})
    for thing, shown, cause in (
        (("model", "b"), "gpt 4", "stands for the model a"),
        (("judge", "judge"), "GPT 4", "stands for the model a"),
        (("model", "b"), "A", "stands for the model a"),
        (("judge", "judge"), "Gold", "the gold labels"),
        (("model", "c"), "C", "There are: a and b"),
        (("model", "b"), "x" * 201, "at most 200"),
    ):
        with pytest.raises(InputError, match=cause):
            set_display_names(study, {thing: shown})
    assert list_display_names(study)["model"] == {"a": "GPT 4", "b": ""}

    add(study, make(2, model="GPT 4"))
    assert report_on(study).display_names == {"model": {"a": "GPT 4 (a)"}}
