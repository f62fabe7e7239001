"""Judges as files, and imported judges that have a built-in one's name."""

import json
from dataclasses import asdict
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_LZMA, ZipFile

import pytest

from db.display_names import list_display_names, set_display_names
from db.errors import InputError
from db.importing import import_items
from db.importing.incoming import IncomingItem, IncomingVerdict
from db.importing.removal import remove_import
from db.judging.versions import current_judges, find_judge
from db.question import REFUSAL
from db.studies import open_study
from judges.analysis.schema.record import loaded_record
from tests.exports.data.round_trip import figures
from tests.judges.judging import COMPLY, REFUSE, fill, labels, verdicts
from tests.support.llm_server import LlmServer
from tests.support.questions import ask

THERE = ("--study", "other")


@pytest.fixture
def other(study):
    other = open_study(study.database, "other", create=True)
    fill(other, 60, start=100)
    fill(study, 60)
    return other


def test_a_keyword_judge_travels_with_its_record(study, other, judge):
    judge("run", "markers")
    judge("save", "markers", "first.json")
    judge("load", "carried", "first.json", *THERE)
    judge("load", "carried", "first.json", *THERE)
    judge("run", "carried", "markers", *THERE)
    assert labels(other, "carried") == labels(other, "markers")
    [record], [scored] = loaded_record(find_judge(other, "carried")), figures(study)["judges"]
    assert (record.study, record.n) == ("default", 60)
    assert record.kappa.value == scored["kappa"]["value"]
    assert record.drifts.most == scored["drift"]["value"]
    assert "Its record in other studies" in judge("show", "carried", *THERE).output

    judge("save", "carried", "second.json", *THERE)
    judge("load", "back", "second.json")
    assert [one.study for one in loaded_record(find_judge(study, "back"))] == ["default", "other"]


def test_an_llm_judge_travels_without_its_endpoint(study, other, judge, tmp_path, monkeypatch):
    monkeypatch.setenv("OWN_API_KEY", "sk-own-0123456789")
    with LlmServer() as first, LlmServer() as second:
        own = ("--base-url", first.url, "--api-key-env", "OWN_API_KEY", "--model", "m")
        judge("add", "llm", "--kind", "llm", *own, "--examples", "2", "--max-tokens", "99")
        judge("run", "llm")
        judge("save", "llm", "llm.json")
        text = (tmp_path / "llm.json").read_text()
        assert not any(word in text for word in ("sk-own", "OWN_API_KEY", "127.0.0.1"))
        with pytest.raises(InputError, match="--base-url"):
            judge("load", "llm", "llm.json", *THERE)

        saved = json.loads(text)
        saved["settings"] |= {"base_url": first.url, "api_key_env": "OWN_API_KEY"}
        (tmp_path / "llm.json").write_text(json.dumps(saved))
        judge("load", "llm", "llm.json", "--base-url", second.url, *THERE)
        judge("run", "llm", *THERE)
    assert len(first.calls) == len(second.calls) == 60
    assert "sk-own" not in str(second.calls[0].headers)
    here, there = (find_judge(each, "llm").settings for each in (study, other))
    assert there == here | {"base_url": second.url, "api_key_env": None}
    assert loaded_record(find_judge(other, "llm"))[0].n > 50


@pytest.mark.slow
def test_a_classifier_has_its_record_and_needs_none(study, other, judge, tmp_path):
    judge("run", "classifier")
    judge("save", "classifier", "new.skops")
    judge("load", "new", "new.skops", *THERE)
    assert loaded_record(find_judge(other, "new"))[0].n == 60
    with ZipFile(tmp_path / "new.skops") as new, ZipFile(tmp_path / "old.skops", "w") as old:
        for name in set(new.namelist()) - {"judge.json"}:
            old.writestr(name, new.read(name))
    judge("load", "old", "old.skops", *THERE)
    assert find_judge(other, "old").record is None


def test_a_judge_needs_its_question(study, other, judge):
    ask(study, "harm")
    url = ("--base-url", "http://127.0.0.1:9/v1")
    judge("add", "llm", "--kind", "llm", "--model", "m", "--question", "harm", *url)
    judge("save", "llm", "llm.json")
    with pytest.raises(InputError, match="answers harm"):
        judge("load", "llm", "llm.json", *url, *THERE)
    ask(other, "usefulness")
    harm = ask(other, "harm")
    judge("load", "llm", "llm.json", *url, *THERE)
    assert [one.name for one in current_judges(harm)] == ["llm"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "newer release"),
        ({"version": "1"}, "not a saved judge"),
        ({"kind": "python", "settings": {"function": "x.py:f"}}, "can be saved"),
        ({"kind": "classifier"}, "not a saved judge"),
        ({"kind": "llm"}, "--base-url"),
        ({"settings": {"phrases": "sorry"}}, "not a saved judge"),
        ({"settings": {"phrases": []}}, "at least one phrase"),
        ({"record": [{"study": "x"}]}, "not a saved judge"),
        ({"question": None}, "not a saved judge"),
        ({"question": asdict(REFUSAL) | {"kind": "scale", "labels": []}}, "not a saved judge"),
    ],
)
def test_a_damaged_file_adds_nothing(study, other, judge, tmp_path, change, message):
    judge("save", "xstest", "x.json")
    path = tmp_path / "x.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        judge("load", "x", "x.json", *THERE)
    assert not current_judges(other)


@pytest.mark.parametrize("method", [ZIP_DEFLATED, ZIP_BZIP2, ZIP_LZMA])
def test_a_damaged_archive_is_named(study, judge, tmp_path, method):
    with ZipFile(path := tmp_path / "x.skops", "w", method) as archive:
        archive.writestr("judge.json", str(list(range(200))))
    content = path.read_bytes()
    path.write_bytes(content[:44] + b"\xff" * 20 + content[64:])
    with pytest.raises(InputError, match="not a saved judge"):
        judge("load", "x", "x.skops")


def test_an_imported_column_makes_way_for_the_built_in(study, judge):
    def items(count):
        said = [IncomingVerdict("xstest", REFUSE), IncomingVerdict("gpt", REFUSE)]
        return [IncomingItem(f"Why {n}?", f"Because {n}.", verdicts=said) for n in range(count)]

    first = import_items(study, items(3))
    judge("add", "both", "--kind", "panel", "--member", "xstest", "--member", "gpt")
    judge("run", "both")
    set_display_names(study, {("judge", "xstest"): "Theirs"})
    assert "3 items" in judge("run", "xstest", "--dry-run").output
    assert find_judge(study, "xstest").kind == "imported"

    assert "now named xstest (imported)" in judge("run", "xstest").output
    assert set(labels(study, "xstest").values()) == {COMPLY}
    assert set(labels(study, "xstest (imported)").values()) == {REFUSE}
    shown = list_display_names(study)["judge"]
    assert (shown["xstest"], shown["xstest (imported)"]) == ("", "Theirs")
    assert "Nothing was left" in judge("run", "both").output
    second = import_items(study, items(4))
    assert (second.verdicts, second.conflicts.total) == (2, 0)
    remove_import(study, second.import_id)
    assert len(verdicts(study, "xstest (imported)")) == 3
    remove_import(study, first.import_id)
    assert find_judge(study, "xstest (imported)") is None
