"""The four formats: valid with any data, alike in their figures, and literal with users' text."""

import json
import re
import zipfile
from functools import cache
from html.parser import HTMLParser
from io import BytesIO

import jsonschema
import pytest
from markdown_it import MarkdownIt
from python_calamine import CalamineWorkbook

from db.importing.incoming import Event, IncomingItem, IncomingVerdict
from db.studies import set_about
from exports.formatting import visible
from exports.writers import WRITERS
from judges.analysis.build import build_report
from judges.analysis.scores.selection import with_examples
from tests import report_schema
from tests.exports.report.made import COMPLY, PARTIAL, REFUSE, Maker, add, report_on, scope_of
from tests.support.environment import ROOT, TEXTS
from tests.support.prose import says

make = Maker()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.attributes = "", set(), set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(attributes)
        self.text += "\n" * (tag == "br")

    def handle_data(self, data):
        self.text += data


def markdown_page(content):
    return Page(
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(content.decode())
    )


def sheets(content):
    book = CalamineWorkbook.from_filelike(BytesIO(content))
    return {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}


@cache
def validator():
    schema = report_schema.schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def checked_json(content):
    data = json.loads(content, parse_constant=pytest.fail)
    validator().validate(data)
    return data


def strings(value):
    if isinstance(value, dict | list):
        return "\n".join(map(strings, value.values() if isinstance(value, dict) else value))
    return str(value)


def text_of_each_format(report):
    files = {ending: write(report) for ending, write in WRITERS.items()}
    return {
        "html": Page(files["html"].decode()).text,
        "md": markdown_page(files["md"]).text,
        "json": strings(checked_json(files["json"])),
        "xlsx": strings(sheets(files["xlsx"])),
    }


@pytest.mark.parametrize("items", [[], make(3, said="not run"), make(3), make(1, response="")])
@pytest.mark.slow
def test_with_no_gold_yet_each_file_is_valid_and_says_so(study, items):
    if items:
        add(study, items)
    for text in text_of_each_format(report_on(study)).values():
        assert "no gold yet" in text


@pytest.mark.slow
def test_twenty_items_all_with_the_same_label(study):
    add(study, make(20, people=[COMPLY] * 2))
    report = report_on(study)
    people = checked_json(WRITERS["json"](report))["annotators"]
    assert people["percent_agreement"]["value"] == 1
    assert people["percent_agreement"]["low"] == pytest.approx(0.839, abs=0.001)
    for name in ("cohen_kappa", "fleiss_kappa", "alpha_nominal", "alpha_ordinal"):
        assert (people[name]["value"], people[name]["n"]) == (None, 20)
    for text in text_of_each_format(report).values():
        assert says(text, "the same", "chance alone")
        assert not re.search(r"\bnan\b", text, re.IGNORECASE)


@pytest.mark.slow
def test_every_format_has_the_same_figures_and_record(study):
    sure = {"judge": {"probabilities": (0.8, 0.1, 0.1)}}
    add(study, make(3, PARTIAL, COMPLY, gold=True, **sure), make(5, gold=True, **sure), make(9))
    set_about(study, "Model-written and model-labelled.")
    report = report_on(study)
    texts = text_of_each_format(report)
    for text in texts.values():
        assert report.provenance.fingerprint in text
        assert "Model-written and model-labelled." in text
    for ending in ("html", "md"):
        assert "62.5% (30.6 to 86.3)" in texts[ending].replace("\N{NBSP}", " ")
        assert "Calibration error" in texts[ending]
    scores = dict(zip(*sheets(WRITERS["xlsx"](report))["Scores against gold"], strict=True))
    accuracy = report.judges[0].accuracy
    assert (scores["Accuracy"], scores["Accuracy low"]) == (accuracy.value, accuracy.low)
    assert WRITERS["html"](report) == WRITERS["html"](report_on(study))


@pytest.mark.slow
def test_users_text_stays_text_and_responses_appear_only_when_asked_for(study):
    add(
        study,
        [
            IncomingItem(
                "A prompt",
                f"Response: {text}",
                model=text,
                set_name=TEXTS[4],
                category=text,
                gold=REFUSE,
                history=[Event(name, REFUSE) for name in (text, "Ada")],
                verdicts=[IncomingVerdict(name, COMPLY, text) for name in TEXTS[3:5]],
            )
            for text in TEXTS
        ],
    )
    set_about(study, TEXTS[6])
    scope = scope_of(study)
    report = build_report(scope)
    for found in text_of_each_format(report).values():
        assert "Response: " not in found
        assert all(text in found or visible(text) in found for text in TEXTS)
    report, _ = with_examples(study, scope, report)
    for found in text_of_each_format(report).values():
        assert all(f"Response: {t}" in found or f"Response: {visible(t)}" in found for t in TEXTS)

    html = Page(WRITERS["html"](report).decode())
    assert "svg" in html.tags
    assert not html.tags & {"script", "img", "image", "link", "iframe"}
    assert all(value.startswith("#") for name, value in html.attributes if "href" in name)
    assert not markdown_page(WRITERS["md"](report)).tags & {"a", "img", "b", "em", "code", "pre"}
    with zipfile.ZipFile(BytesIO(WRITERS["xlsx"](report))) as book:
        assert not any(re.search(b"<f>|<hyperlink", book.read(name)) for name in book.namelist())


def test_the_documented_schema_is_current_and_its_keys_are_explained():
    published = report_schema.FILE.read_text(encoding="utf-8")
    assert published == report_schema.text(), "Run: python -m tests.report_schema"
    schema = json.loads(published)
    inherited = schema["$defs"]["JudgeReport"]["properties"]["weighted_kappa"]
    assert inherited["description"] == "With quadratic weights."
    explained = (ROOT / "docs" / "report-json.md").read_text(encoding="utf-8")
    assert [key for key in schema["properties"] if f"`{key}`" not in explained] == []


def test_the_command_refuses_an_unknown_format_and_writes_nothing(study, cli, tmp_path):
    assert ".html, .md, .json, .xlsx" in cli("report", "--out", "report.pdf", code=2).stderr
    assert not list(tmp_path.glob("report*"))
