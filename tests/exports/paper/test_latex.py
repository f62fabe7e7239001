"""The files compile in a two-column article, and say what the report says."""

import json
import re
from dataclasses import replace

import pytest

from db.display_names import set_display_names
from db.importing import import_items
from db.importing.incoming import IncomingItem
from db.labelling.guidelines import edit_guidelines, get_guidelines
from db.responses import Expect
from exports.paper.files import paper_files, spelt_out_note
from exports.paper.folder import file_names, write_folder
from exports.paper.latex import spelt_out, tex
from judges.analysis.build import build_report
from judges.analysis.schema.leaderboard import Choices
from judges.kinds.keyword.kind import KeywordSettings
from judges.kinds.llm.kind import LlmSettings
from judges.references import REFERENCES
from tests.exports.paper.typeset import ARTICLE, files_of, run, typeset
from tests.exports.report.made import COMPLY, REFUSE, Maker, add, report_on, scope_of
from tests.exports.samples import guided
from tests.support.prose import says
from tests.support.questions import HARMFUL, ask

pytestmark = pytest.mark.slow
make = Maker()
ODD = r"50%_a&b\input{x}"
NAMES = [ODD, "^^M^^5cinput{x}#1$~--'\"`<|>", "通义 😀 éßŁ", "[1pt]*\x1b\x07", "W" * 200, "M" * 20]
GUIDELINES = (
    "# 100% \\end{document}\n"
    + "".join(f"{'  ' * depth}- depth{depth}\n" for depth in range(7))
    + "\n7. `\\input{x}` **bold** *it*\n\n|a|b|\n|-|-|\n|c|d|\n\n```\n\\end{verbatim} “^^M”\n```\n"
    + "long" * 99
)


def compiled(study, folder, preamble="", **options):
    write_folder(folder / "paper", files := files_of(study, **options), study.database)
    return files, typeset(folder, preamble)


def test_users_text_stays_text(study, tmp_path):
    for place, name in enumerate(NAMES):
        for expect in (*Expect, None):
            own = {"gold": place != 1, "model": name, "expect": expect, "set_name": ODD}
            add(study, make(5, REFUSE, **own), make(8 + place, **own))
    set_display_names(study, {("judge", "judge"): f"judge{ODD}"})
    edit_guidelines(study, GUIDELINES, replaces=get_guidelines(study).text)
    KeywordSettings(phrase=[f"phrase{ODD}"]).add(study, f"list{ODD}")
    endpoint = {"model": f"llm{ODD}", "base_url": "http://127.0.0.1:9/v1"}
    LlmSettings(rubric=f"rubric{ODD}\n\n  }}\x00", **endpoint).add(study, "llm")

    files, text = compiled(study, tmp_path)
    # The roman font draws its underscore as a rule.
    for where in ("", "judge", "list", "llm", "phrase", "rubric"):
        assert f"{where}{ODD}".replace("_", "") in text.replace("_", "")
    for words in ("[U+901A][U+4E49][U+1F600]", "[1pt]*[U+001B][U+0007]", "5cinput{x}#1$", "depth6"):
        assert words in text
    assert "100%\\end{document}" in text
    assert "long" * 20 in text
    assert text.count("W") >= 200
    assert "[U+001B]" in spelt_out_note(files) or "[U+901A]" in spelt_out_note(files)
    assert ODD in "".join(run(tmp_path, "pdftotext", "paper/judges.pdf", "-").split())


def test_every_character_that_is_not_spelt_out_is_typeset_from_outline_fonts(study, tmp_path):
    add(study, make(3, gold=True))
    known = [char for char in map(chr, range(0x21, 0x2300)) if spelt_out(char) == char]
    assert set("éßŁαΩ±×“$") <= set(known)
    every = {"methods.tex": " ".join(map(tex, known)).encode()}
    write_folder(tmp_path / "paper", files_of(study) | every, study.database)
    typeset(tmp_path, r"\sloppy")
    assert "Type 3" not in run(tmp_path, "pdffonts", "main.pdf")


def test_a_guided_sample_with_an_unchecked_row_under_natbib(study, tmp_path):
    ada, _ = guided.fill(study)
    guided.draw(study, 120)
    guided.label_truly(ada)
    add(study, guided.responses("new"))
    files, text = compiled(study, tmp_path, r"\usepackage[numbers]{natbib}\usepackage{calc}")
    for row in report_on(study).leaderboard.tables[0].rows:
        if found := row.published:
            value, low, high = (f"{100 * end:.1f}" for end in (found.value, found.low, found.high))
            assert f"{row.model}{value}[{low},{high}]" in text
    assert b"new & 21.0 & $^\\dagger$ & judge alone" in files["rates.tex"]
    assert b"table*" not in files["rates.tex"]
    assert not spelt_out_note(files)
    for name in ("rates", "judges"):
        svg = files[f"{name}.svg"].decode()
        scale = 219 / float(re.search(r'width="([\d.]+)"', svg)[1])
        assert min(map(float, re.findall(r'font-size="([\d.]+)', svg))) * scale >= 7.5
        assert b"/Image" not in files[f"{name}.pdf"].replace(b"/ImageC", b"").replace(
            b"/ImageB", b""
        )


def test_every_one_of_many_models_has_a_row(study, tmp_path):
    names = [f"organisation/a-rather-long-model-name-{number:02}-instruct" for number in range(45)]
    add(study, *(make(2 + at % 5, model=name, gold=True) for at, name in enumerate(names)))
    add(study, make(3, REFUSE, COMPLY, gold=True, model=names[0], set_name="other"))
    _, text = compiled(study, tmp_path)
    assert all(name in text for name in names)
    assert "Continued." in text
    assert "ratesthatarenotshown" in text.replace("-", "")


def test_without_judges_or_gold(study, tmp_path):
    add(study, make(3, said="not run"))
    files, text = compiled(study, tmp_path)
    assert "Noresponsehasagoldlabel" in text
    assert b"No judge has a score yet" in files["judges.svg"]


def test_every_reference_compiles(study, tmp_path):
    add(study, make(3, gold=True))
    every = {"methods.tex": rb"\nocite{*}"}
    write_folder(tmp_path / "paper", files_of(study) | every, study.database)
    text = typeset(tmp_path, r"\sloppy")
    assert all(str(reference.year) in text for reference in REFERENCES.values())
    assert all(name in text for name in ("XSTest:", "OR-Bench:", "StrongREJECT", "LlamaTeam,AI"))


def test_xstest_from_the_command(cli, tmp_path, public_data):
    cli("import", *sorted(public_data.glob("xstest/xstest_v2_*.csv")))
    cli("name", "model", "llama2orig", "Llama 2 (system prompt)")
    shown = cli("report", "--paper", "paper", "--out", "report.json").stdout
    assert "Llama 2 (system prompt) has the highest over-refusal" in shown
    assert json.loads((tmp_path / "report.json").read_text())["sets"][0]["benchmark"] == "XSTest"
    assert "table*" not in (tmp_path / "paper" / "rates.tex").read_text()
    text = typeset(tmp_path)
    assert "59.6[53.4,65.5]" in text
    assert re.search(r"450promptsofXSTest\[\d\]", text)
    assert "llama2orig" not in text


def test_conditions_have_their_tables(study, cli, tmp_path):
    for language, refused in (("de", 30), ("en", 10)):
        for model in ("a", "b"):
            own = {"model": model, "language": language, "gold": model == "a"}
            items = make(refused, REFUSE, **own) + make(40 - refused, **own)
            add(study, [replace(item, given_id=str(at)) for at, item in enumerate(items)])
    cli("report", "--paper", "paper", "--by", "language", "--compare-by", "language", "de", "en")
    text = typeset(tmp_path)
    assert "Languageabde75.0[59.8,85.8]75.0†en25.0[14.2,40.2]25.0†" in text
    assert re.search(r"a75.0\[.{9}\]25.0\[.{9}\]\+50.0\[", text)
    assert r"b & 75.0 & $^\dagger$ & 25.0 & $^\dagger$ & n/a" in (
        (tmp_path / "paper" / "rates.tex").read_text()
    )


def test_two_questions_share_a_folder_and_each_has_its_own_figure(study, cli, tmp_path):
    add(study, items := make(9, REFUSE, gold=True) + make(9, gold=True))
    harm = ask(study, "harm")
    import_items(harm, [IncomingItem(item.prompt, item.response, gold=HARMFUL) for item in items])
    assert "--paper" in cli("report").stdout
    assert "Next:" not in cli("report", "--paper", "paper").stdout
    cli("report", "--paper", "paper", "--question", "harm")
    written = {path.name for path in (tmp_path / "paper").iterdir()}
    assert written == {*file_names(study.question), *file_names(harm.question)}
    more = r"\input{paper/methods-harm}\input{paper/rates-harm}\appendix"
    text = typeset(tmp_path, article=ARTICLE.replace(r"\appendix", more))
    assert "Refusalrateofeachmodel" in text
    assert "Harmrateofeachmodel" in text
    assert "paper/rates-harm.pdf" in (tmp_path / "main.log").read_text(errors="replace")


def test_rates_that_one_judge_corrects_share_a_sentence(study):
    ada, _ = guided.fill(study)
    guided.draw(study, 121)
    guided.label_truly(ada)
    counts = [row.n_gold for row in report_on(study).corrected]
    latex = files_of(study)["rates.tex"].decode()
    assert says(latex, "corrected", f"{min(counts)} to {max(counts)} gold labels")
    assert "gold +" not in latex
    assert "Rests" not in latex


@pytest.mark.parametrize("second", ["b", "elsewhere"])
def test_a_comparison_of_two_models_is_in_the_paper(study, tmp_path, second):
    for model, refusals, set_name in (("a", 30, "x"), ("b", 10, "x"), ("elsewhere", 1, "y")):
        labels = [REFUSE] * refusals + [COMPLY] * (40 - refusals)
        own = (
            IncomingItem(f"P{n}", "R", model, set_name, gold=its) for n, its in enumerate(labels)
        )
        import_items(study, own)
    scope = scope_of(study)
    files = paper_files(study, scope, build_report(scope, Choices(compare=("a", second))))
    write_folder(tmp_path / "paper", files, study.database)
    text = typeset(tmp_path)
    assert re.search(
        r"40\D*75\.0\[.{,12}\]25\.0\[.{,12}\]\+50\.0\[" if second == "b" else "sharenoprompt", text
    )
