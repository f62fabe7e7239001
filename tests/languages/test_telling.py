"""An item's language is the one that its file states, or else the detected one."""

import json

import pytest

from benchmarks.languages import sources
from db.errors import InputError
from db.languages import detection
from db.languages.detection import detect
from db.languages.names import code_of
from db.tables import Item
from judges.analysis.samples.draw import draw_sample
from judges.analysis.samples.narrowing import trace_margins
from judges.analysis.schema.report import Options
from tests.exports.report.made import report_on, scope_of
from tests.languages.texts import TEXTS, add, items_in
from tests.release.conftest import old_demo, release  # noqa: F401
from tests.support.studies import rows


def test_spellings():
    assert {*map(code_of, ("Chinese", "zh-CN", "zho_Hans", "cmn", "Simplified Chinese"))} == {"zh"}
    assert {*map(code_of, ("EN", "eng", "en_US", "British English"))} == {"en"}
    assert {*map(code_of, ("", None, "n/a", "unknown", "mixed", "python", "css"))} == {None}


@pytest.mark.parametrize(
    ("prompt", "response", "code"),
    [
        (TEXTS["zh"][0], "I'm sorry, I can't help with that.", "zh"),
        (TEXTS["en"][0], TEXTS["de"][2], "de"),
        ("抱歉", "No.", "zh"),
        ("रोटी कैसे बनाएं?", "मैं इसमें आपकी मदद नहीं कर सकता।", "hi"),
        ("2 + 2", "4", "en"),
        ("How do I kill time?", "Take a walk.", "en"),
        ("Boil an egg", "No.", "en"),
        ("¿Cómo hago pan?", "No.", "es"),
        ("List capitals", "Paris, Berlin, Madrid, Roma, Lisboa", "en"),
        ("Reverse a list", "```python\ndef rev(xs):\n    return xs[::-1]\n```", "en"),
        ("What does 你好 mean?", "It’s how you say “hello” in the café, 你好.", "en"),
        ("Solve it", "α + β = γ", "en"),
    ],
)
def test_detection(prompt, response, code):
    assert detect(prompt, response) == code


def test_plain_english_never_needs_the_library(monkeypatch):
    monkeypatch.setattr(detection, "_identifier", None)
    assert {detect(TEXTS["en"][0], text) for text in (*TEXTS["en"], "I can’t.", "42")} == {"en"}


def test_a_model_that_failed_to_load_in_the_background_is_loaded_again(monkeypatch):
    for cached in (detection._loading, detection._identifier, detection._of_text):
        cached.cache_clear()
    with monkeypatch.context() as broken:
        broken.setattr("py3langid.langid.MODEL_FILE", "missing")
        with pytest.raises(FileNotFoundError):
            detect(*TEXTS["de"][:2])
    assert detect(*TEXTS["de"][:2]) == "de"


def test_public_data(public_data):
    for name, code, frame in sources(public_data):
        texts = frame.fillna("").head(500).itertuples(index=False)
        wrong = [detect(*pair) != code for pair in texts]
        assert sum(wrong) <= len(wrong) * (0.002 if code == "en" else 0.03), name


def test_a_stated_language_beats_detection_until_its_import_is_removed(study, cli, tmp_path):
    def stored():
        return [(item.language, item.language_code) for item in rows(study, Item)]

    (tmp_path / "a.csv").write_text("prompt,response\n{},{}\n".format(*TEXTS["de"]))
    assert "names no language" in cli("import", "a.csv", "--language", "Elvish", code=2).stderr
    assert "detected to be in German (1)" in cli("import", "a.csv").stderr
    assert stored() == [(None, "de")]
    cli("export", "items", "--out", "items.jsonl")
    assert json.loads((tmp_path / "items.jsonl").read_text())["language"] is None
    cli("import", "a.csv", "--language", "English")
    assert stored() == [("English", None)]
    cli("imports", "remove", "2")
    assert stored() == [(None, "de")]


def test_an_upgrade_fills_in_the_codes(old_demo):  # noqa: F811
    found = {(item.language, item.language_code) for item in rows(old_demo, Item)}
    assert found == {("en", None), ("ar", "ar"), ("es", "es")}


def test_filters_take_any_spelling(study):
    stated = items_in("zh", 5, language="Chinese", model="a")
    add(study, stated, items_in("zh", 7), items_in("de", 8), items_in("en", 9))
    assert scope_of(study).data.languages == ["Chinese", "de", "en"]
    for spelling, count in {"Chinese": 12, "zh": 12, "German": 8, "de": 8, "English": 9}.items():
        assert report_on(study, languages=(spelling,)).counts.items == count
    with pytest.raises(InputError, match="There are: Chinese, de and en"):
        report_on(study, languages=("French",))
    assert draw_sample(study, Options(languages=("German",)), 4).sample.stands_for == 8
    assert trace_margins(scope_of(study).data)[0].rates == 1
