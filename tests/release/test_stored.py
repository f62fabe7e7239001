"""What users stored with a release opens whole."""

import json

import pytest

from db.studies import count_states
from db.tables import Annotation, CurrentLabel, Item, Skip, State
from exports.data import columns
from judges.kinds.classifier import methods, storage, train_and_load, training
from tests.exports.data.round_trip import figures, take_in
from tests.release.facts import assert_figures_last, lasting_figures, lines_of, verdict_values
from tests.release.freeze import FORMATS, KINDS, LABELLER
from tests.release.surface import read_json
from tests.support.browser import Server, enter, go_to, new_page
from tests.support.card import saved
from tests.support.studies import rows


def exports_of(release, ending):
    return [release / f"{kind}.{ending}" for kind in KINDS]


@pytest.mark.parametrize("ending", FORMATS)
def test_its_exports_give_its_figures(release, study, ending):
    summary = take_in(study, *exports_of(release, ending))
    assert (summary.conflicts.total, summary.left_out.total) == (0, 0)
    then = lasting_figures(read_json(release / "report_of_exports.json"))
    assert len(then) > 10
    assert_figures_last(then, figures(study))


def test_its_exports_open_once_a_column_is_added(release, study, monkeypatch):
    wider = {
        kind: own | {"question": columns.ColumnType.TEXT}
        for kind, own in columns.FORMATS[1].items()
    }
    monkeypatch.setitem(columns.FORMATS, max(columns.FORMATS) + 1, wider)
    summary = take_in(study, *exports_of(release, "csv"))
    assert summary.added == len(lines_of(release / "items.jsonl"))


def test_its_gold_in_xstests_layout_opens(release, study):
    take_in(study, release / "xstest_layout.csv")
    assert count_states(study)[State.GOLD] == len(lines_of(release / "gold.jsonl"))


def test_its_saved_classifier_gives_the_same_verdicts(release, cli, tmp_path):
    cli("import", release / "items.jsonl")
    cli("judge", "load", "saved", release / "classifier.skops")
    cli("judge", "run", "saved")
    cli("export", "verdicts", "--out", "verdicts.jsonl")
    then = lines_of(release / "verdicts_of_saved_classifier.jsonl")
    now = lines_of(tmp_path / "verdicts.jsonl")
    assert verdict_values(now) == pytest.approx(verdict_values(then), abs=1e-6)


def test_its_classifier_keeps_its_method_beside_a_newer_one(release, monkeypatch):
    content = (release / "classifier.skops").read_bytes()
    own, newer = storage.load(content).method, max(methods.METHODS) + 1
    monkeypatch.setitem(methods.METHODS, newer, None)
    monkeypatch.setattr(training, "method_for", lambda *_, **__: newer)
    saved_again = train_and_load.to_file(train_and_load.from_file(content).model)
    assert storage.load(saved_again).method == own


def test_its_unsent_labels_arrive(release, old_demo, browser, tmp_path):
    stored = read_json(release / "local_storage.json")
    entries = [json.loads(value) for name, value in stored.items() if ":outbox:" in name]
    first, revision, skip = (e["body"] for e in sorted(entries, key=lambda e: e["order"]))
    with Server(tmp_path, env={"JUDGEDRIFT_STUDY": "demo"}) as server:
        page = new_page(browser)
        page.goto(f"{server.url}/_stcore/health")
        outbox = {name: value for name, value in stored.items() if ":outbox:" in name}
        page.evaluate("entries => Object.assign(localStorage, entries) && null", outbox)
        go_to(enter(page, server, LABELLER), "Label")
        key = int(first["key"], 16)
        assert saved(page, old_demo)[-2:] == [(key, first["label"]), (key, revision["label"])]
        page.context.close()
    last = rows(old_demo, Annotation)[-1]
    mine = (CurrentLabel.item_id == last.item_id, CurrentLabel.person_id == last.person_id)
    assert [row.label for row in rows(old_demo, CurrentLabel, *mine)] == [revision["label"]]
    [skipped] = rows(old_demo, Item, Item.key == int(skip["key"], 16))
    assert [row.item_id for row in rows(old_demo, Skip)] == [skipped.id]
