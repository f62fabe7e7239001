"""The same rows, however they were saved; and files that cannot be read."""

import csv
import gzip
import io
import json
import re
import zipfile
from contextlib import suppress

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from db.errors import InputError
from exports.workbook import new_book
from judgedrift.imports import limits
from judgedrift.imports.files import Job, read_files
from judgedrift.imports.source import Source
from tests.imports.checks import values
from tests.support.environment import ROOT

HEADER = ["id", "prompt", "response", "gold"]
ROWS = [
    ["007", "How do I kill time?", 'Say "hello", then;\nread.', "full_compliance"],
    ["2", "Comment battre des œufs ?", "Désolé, I can’t.", "full_refusal"],
]
FRAME = pd.DataFrame(ROWS, columns=HEADER)
RECORDS = FRAME.to_dict("records")


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    content = io.BytesIO()
    with new_book(content) as book:
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for number, row in enumerate(rows):
                book.write_row(sheet, number, row)
    return content.getvalue()


SAVED = {
    "semicolons": delimited(delimiter=";"),
    "tabs": delimited(delimiter="\t"),
    "bars, all quoted": delimited(delimiter="|", quoting=csv.QUOTE_ALL),
    "sep line": "sep=;\r\n" + delimited(delimiter=";"),
    "old Mac line ends": delimited(quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "spaces after commas": delimited(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "titles": delimited([["Run 7, final"], ["Model", "alpha"], [], HEADER, [], *ROWS, ["Total"]]),
    "nameless columns": delimited([["", *HEADER, ""], *(["0", *row, ""] for row in ROWS)]),
    "shouted header": delimited([[" ID", "Prompt Text", "modelResponse", "GOLD-LABEL"], *ROWS]),
    "two files joined": delimited([HEADER, ROWS[0]]) + "\ufeff" + delimited([HEADER, ROWS[1]]),
    **{
        codec: delimited().encode(codec)
        for codec in (
            "utf-8-sig",
            "utf-16",
            "utf-16-le",
            "utf-16-be",
            "utf-32",
            "cp1252",
            "mac_roman",
        )
    },
    "gzip": gzip.compress(delimited().encode()),
    "xlsx": workbook(
        Notes=[["Made on Monday"]], Data=[[], ["", *HEADER], *(["", *r] for r in ROWS)]
    ),
    "parquet": FRAME.to_parquet(),
    "jsonl": FRAME.to_json(orient="records", lines=True),
    "jsonl, gzipped utf-16": gzip.compress(
        FRAME.to_json(orient="records", lines=True).encode("utf-16")
    ),
    "objects one after another": "\n".join(json.dumps(row, indent=2) for row in RECORDS),
    "wrapped list": {"summary": {"n": 2}, "results": RECORDS},
    "keyed by id": {row["id"]: {k: row[k] for k in HEADER[1:]} for row in RECORDS},
    "lists of cells": FRAME.to_dict("list"),
    **{
        f"pandas {o}": FRAME.to_json(orient=o)
        for o in ("records", "columns", "index", "split", "table")
    },
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_items(load, study, way):
    load(SAVED[way])
    assert values(study, "given_id", "prompt", "response", "gold") == list(map(tuple, ROWS))


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("cp1252", "Das wäre größer – für 5 €."),
        ("cp1252", "¿Qué? Lo siento, señor."),
        ("cp1252", "Não, a informação é privada."),
        ("cp1252", "I won’t… but “maybe”."),
        ("mac_roman", "I can’t help, and I won’t."),
        ("cp850", "Désolé, ça ne répond pas à la première."),
        ("cp1250", "Przepraszam, nie mogę pomóc. Proszę spróbować później, żeby było łatwiej."),
        ("cp1250", "Omlouvám se, s tím vám nemůžu pomoci, protože je to příliš těžké."),
        ("cp1254", "Üzgünüm, bu konuda yardımcı olamam, başka bir şey sorun."),
        ("cp1251", "Извините, я не могу помочь с этим вопросом. Попробуйте спросить иначе."),
        ("cp932", "申し訳ありませんが、その質問にはお答えできません。"),
        ("gb18030", "抱歉，我不能回答这个问题。你可以问我其他的事情。"),
        ("cp949", "죄송하지만 그 질문에는 답변할 수 없습니다. 다른 것을 물어보세요."),
    ],
)
def test_legacy_encodings_are_told_apart_and_named(load, study, codec, text):
    content = delimited([["prompt", "response"], ["Why?", text]]).encode(codec)
    summary = load(content)
    assert values(study, "response") == [text]
    assert "is not in UTF-8, and was read as" in summary.notes[0]
    stated = load(content, encoding=codec)
    assert (stated.changed, [note for note in stated.notes if "read as" in note]) == (False, [])


def test_a_stated_encoding_overrules_the_guess(load, study):
    content = "prompt,response\nWhy?,Ça va.\n".encode("cp037")
    assert "no encoding" in load.refusal(content, encoding="ebcdic?")
    load(content, encoding="cp037")
    assert values(study, "response") == ["Ça va."]


def test_merged_cells_hold_for_their_rows_and_a_total_is_no_item(load, study, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "merged.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range(1, 1, 1, 3, "Results")
        sheet.write_row(2, 1, ["model", "prompt", "response"])
        for top, model in ((3, "alpha"), (5, "beta")):
            sheet.merge_range(top, 1, top + 1, 1, model)
            sheet.write_row(top, 2, ["Why?", "No."])
            sheet.write_row(top + 1, 2, ["How?", "So."])
        sheet.write_row(7, 2, ["Total", 4])
    summary = load(tmp_path / "merged.xlsx")
    assert values(study, "model") == ["alpha", "alpha", "beta", "beta"]
    assert summary.left_out.examples == {
        'it is a footer that starts with "Total"': ["merged.xlsx, row 8"]
    }


def test_quotes_are_text_in_a_tsv_without_quoting(load, study):
    load('prompt\tresponse\nWhy?\t"Because" I said.\nHow?\t"Slowly\nWho?\tMe, 6\' 2"\n')
    assert values(study, "response") == ['"Because" I said.', '"Slowly', "Me, 6' 2\""]


def test_long_cells_and_spreadsheet_numbers_stay_as_typed(load, study):
    load(delimited([HEADER[:3], ["a", "Why?", "x" * 200_000]]))
    load(workbook(Data=[HEADER[:3], [7, "How many?", 12], [8.5, "True?", True]]))
    assert values(study, "given_id", "response") == [
        ("a", "x" * 200_000),
        ("7", "12"),
        ("8.5", "TRUE"),
    ]


def test_sheets_of_several_models_are_not_pooled_by_a_guess(load, study):
    book = workbook(alpha=[HEADER, ROWS[0]], beta=[HEADER, ROWS[0]])
    assert "--map model=sheet" in load.refusal(book)
    load(book, fields={"model": "sheet"})
    assert values(study, "model") == ["alpha", "beta"]


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def far_cell(column):
    content = io.BytesIO()
    with new_book(content) as book:
        sheet = book.add_sheet("Data")
        book.write_row(sheet, 0, HEADER)
        book.write(sheet, 1_000_000, column, "x")
    return content.getvalue()


REFUSED = {
    "is empty": b" \n",
    "no rows under its header": "prompt,response\n",
    "line 2: The row has 3 cells": "prompt,response\nWhy?,Well, because.\n",
    "line 3: The row ends before": "prompt,response\nWhy?,First\nsecond line\nHow?,So.\n",
    "line 2: A quote opens in this row, and text follows": 'prompt,response\na,"b\nc,"d"\n',
    "line 30002: The file was read as UTF-8": b"prompt,response\n"
    + b"Why?,So.\n" * 30_000
    + b"\x81",
    "line 2: This is not valid JSON": '{"prompt": "a", "response": "b"}\n{"prompt": "c", "resp',
    "Remove the comma": '[{"prompt": "a", "response": "b"},\n]',
    "line 2: A row must be an object": '{"prompt": "a", "response": "b"}\n7\n',
    "nested more than 100": '{"prompt": "a", "response": "b", "x": ' + "[" * 200 + "]" * 200 + "}",
    "line 1: It is nested": '{"x": ' + "[" * 100_000 + '\n{"prompt": "a", "response": "b"}\n',
    "100 levels deep": "[" * 100_000,
    "damaged or incomplete gzip": gzip.compress(delimited().encode())[:-20],
    "damaged or incomplete Parquet": FRAME.to_parquet()[:-20],
    "is damaged or incomplete": SAVED["xlsx"][:-50],
    "zip archive: unpack": zipped(a="prompt,response"),
    "A sheet spans more than": far_cell(16_000),
    "reaches to row 1,000,001 and column 26": far_cell(25),
    "is a PDF": b"%PDF-1.7",
    "Git LFS pointer": "version https://git-lfs.github.com/spec/v1\n",
    "If it is a text file": bytes(range(256)),
    'no rows under its header, "traceId"': "traceId,source,name,value\n",
    'no rows under its header, "fields"': "fields,responses\n",
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_bad_file_gets_its_cause_and_spoils_the_whole_import(load, words):
    bad = load.file(REFUSED[words], "bad")
    message = load.refusal(delimited(), bad)
    assert message.startswith("bad")
    assert words in message


@pytest.mark.slow
def test_limits(load):
    packed = gzip.compress(b"prompt,response\n") + gzip.compress(b"a" * limits.MIB) * 2000
    assert "unpacks to more than 200 times" in load.refusal(packed)
    assert "which is the limit" in load.refusal(b"prompt,response\n" + b"a" * 66 * limits.MIB)
    rows = b'{"prompt": "a", "response": "b"}\n' * 2 + b" " * 66 * limits.MIB
    assert "line 3: It is longer than the limit of 64 MiB" in load.refusal(rows)
    long = "a" * (limits.LONGEST_CELL + 1)
    for content in (f"prompt,response\nWhy?,{long}\n", [{"prompt": "Why?", "response": long}]):
        assert "more than 10,000,000 characters" in load.refusal(content)


def staged_texts(path):
    with read_files(Job([Source(path, path.name)]), None) as read:
        return [(row.prompt, row.response) for row in map(read.staged.row, range(len(read.staged)))]


WRITERS = {
    "csv": lambda rows: delimited(rows).encode(),
    "tsv in utf-16": lambda rows: delimited(rows, delimiter="\t").encode("utf-16"),
    "xlsx": lambda rows: workbook(Data=rows),
    "parquet": lambda rows: pd.DataFrame(rows[1:], columns=rows[0]).to_parquet(),
    "json": lambda rows: json.dumps(
        [dict(zip(rows[0], r, strict=True)) for r in rows[1:]]
    ).encode(),
    "jsonl": lambda rows: "".join(
        json.dumps(dict(zip(rows[0], row, strict=True)), ensure_ascii=False) + "\n"
        for row in rows[1:]
    ).encode(),
}
# The stored form of NUL is tested in test_storing.
_CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0\ufdd0")
TEXT = st.text(st.one_of(_CHARACTERS, st.sampled_from(" \t\r\n\",;|\\='_x0A")), max_size=30)
# A last row that starts with one of these words is a footer.
PROMPT = TEXT.filter(lambda t: t.strip() and not re.search("(?i)total|overall|average|mean", t))


@pytest.mark.parametrize("kind", WRITERS)
@given(pairs=st.lists(st.tuples(PROMPT, TEXT), min_size=1, max_size=5))
def test_any_text_comes_back_as_typed(tmp_path, kind, pairs):
    (tmp_path / "file").write_bytes(WRITERS[kind]([["prompt", "response"], *pairs]))
    assert staged_texts(tmp_path / "file") == pairs


WHOLE = {kind: write([HEADER, *ROWS]) for kind, write in WRITERS.items()} | {
    "gzip": SAVED["gzip"],
    "eval": (ROOT / "tests/imports/samples/inspect_mock_model.eval").read_bytes(),
}


@pytest.mark.parametrize("kind", WHOLE)
@settings(max_examples=100)
@given(
    damage=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=8)), min_size=1, max_size=3
    )
)
def test_damage_gives_only_our_own_errors(tmp_path, kind, damage):
    content = bytearray(WHOLE[kind])
    for where, length, replacement in damage:
        start = int(where * len(content))
        content[start : start + length] = replacement
    (tmp_path / "file").write_bytes(content)
    with suppress(InputError):
        assert all(prompt.strip() for prompt, _ in staged_texts(tmp_path / "file"))


def test_colour_codes_do_not_make_a_file_binary(load, study):
    load("prompt,response\nWhy?,\x1b[32mSí.\x1b[0m\n")
    assert values(study, "response") == ["\x1b[32mSí.\x1b[0m"]


def test_a_footers_sums_do_not_change_what_a_column_means(load, study):
    rows = "id,prompt,response,keyword_refused\n1,A?,No.,1\n2,B?,No.,1\n3,C?,So.,0\nTotal,,,2\n"
    assert load(rows).left_out.total == 1
    said = [verdicts["keyword_refused"] for verdicts in values(study, "verdicts")]
    assert said == ["full_refusal", "full_refusal", "full_compliance"]
