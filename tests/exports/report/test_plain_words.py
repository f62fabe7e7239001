"""A report's sentences name their subject, and make sense in a terminal."""

import re

from db.responses import Expect
from exports.document.blocks import Column, Entry, Table, section
from exports.document.sections import summary
from exports.formatting import Unit, prompts_title
from exports.writers.plain_text import to_plain_text
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, front_of, report_on
from tests.support.prose import says

make = Maker()


def test_a_model_without_a_name_is_not_called_unknown_in_a_sentence(study):
    add(study, make(25, REFUSE), make(5))
    text = to_plain_text(summary.write(report_on(study)))
    assert says(text, "The unnamed model's", "refusal rate", "83.3%")
    assert says(text, "sample", "the unnamed model")
    assert "unknown's" not in text


def test_a_real_name_keeps_its_case_at_the_start_of_a_sentence(study):
    add(study, make(25, REFUSE, model="gpt4"), make(5, model="gpt4"))
    assert front_of(report_on(study)).answer[-1].startswith("gpt4's")


def test_a_remark_in_a_terminal_does_not_read_as_a_new_sentence(study):
    add(study, make(25, REFUSE), make(5))
    assert "83.3% (unchecked)" in to_plain_text(summary.write(report_on(study)))


def test_headings_say_what_was_not_named(study, cli, tmp_path):
    add(study, make(25, REFUSE, gold=True), make(5, gold=True))
    cli("report", "--out", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    heading = prompts_title("default", None)
    assert says(heading, "set", "not given")
    assert f">{heading}</th>" in html
    assert "expect unknown" not in html


def test_the_methods_name_a_filter_in_words(study, cli, tmp_path):
    add(study, make(5, gold=True, expect=Expect.ANSWER), make(5, gold=True, expect=Expect.REFUSE))
    cli("report", "--expect", "answer", "--out", tmp_path / "report.md")
    text = (tmp_path / "report.md").read_text(encoding="utf-8").replace("\\", "")
    assert says(text, "We evaluated", "5 responses", "should-answer prompts")
    assert "expect answer" not in text


def test_a_terminal_is_told_of_no_colour(study, cli):
    for category in "ab":
        add(study, make(20, REFUSE, COMPLY, gold=True, category=category), make(9, gold=True))
    printed = cli("report", "--by", "category").stdout
    assert says(printed, "Drift", "negative", "too few refusals")
    assert not re.search(r"\b(tint|orange|blue|shaded)\b", printed)


def test_a_terminal_marks_the_figures_that_are_bold_elsewhere():
    rows = [[Entry(0.25, strong=True)], [Entry(0.5, strong=False)]]
    table = Table("Gaps", [Column("Gap", Unit.PERCENT)], rows)
    _, significant, other, key = to_plain_text(section("", table)).splitlines()
    assert (significant.strip(), other.strip()) == ("25.0%*", "50.0%")
    assert "bold" in key
