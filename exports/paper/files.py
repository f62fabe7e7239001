"""Put a paper's files together."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict

from db.access import Access
from db.errors import InputError
from db.labelling.guidelines import list_guidelines
from exports.display import displayed, renamed
from exports.document.conclusions.answer import answer
from exports.document.methods.paragraph import paragraph
from exports.drawing import draw_for_print
from exports.formatting import counted, listed
from exports.paper import results
from exports.paper.appendix import appendix
from exports.paper.folder import stem
from exports.paper.latex import DEFINITIONS, MISSING, loosely, prose, source, tex
from judges.analysis.schema.report import Report
from judges.analysis.scope import Scope
from judges.managing.describe import appendix_texts
from judges.references import REFERENCES, Reference


def paper_files(
    access: Access, scope: Scope, report: Report, *, with_text: bool = False
) -> dict[str, bytes]:
    """Make a paper's files, by name. `with_text` lets examples into the appendix."""
    if not report.counts.items:
        raise InputError(answer(report)[0], "A paper's files need some responses.")
    benchmarks = {
        each.name: each.benchmark
        for each in report.sets
        if each.benchmark and each.name not in report.display_names.get("set", {})
    }
    report = renamed(displayed(report), {"set": benchmarks}, scope.options.by)
    told = [
        appendix_texts(verdicts.judge, scope.question, examples=with_text)
        for verdicts in scope.judges
    ]
    parts = {"rates": results.rates(report), "judges": results.judges(report)}
    texts = {name: part.latex for name, part in parts.items()} | {
        "methods": source(DEFINITIONS, loosely(prose(list(paragraph(report))))),
        "appendix": appendix(report, list_guidelines(access), told, with_text=with_text),
    }
    files = {f"{stem(name, scope.question)}.tex": text.encode() for name, text in texts.items()}
    # Whole, since every question's files share it. BibTeX prints only what is cited.
    files["refs.bib"] = bibliography(REFERENCES.values()).encode()
    drawn = draw_for_print([part.plot for part in parts.values()])
    for name, (svg, pdf) in zip(parts, drawn, strict=True):
        own = stem(name, scope.question)
        files |= {f"{own}.pdf": pdf, f"{own}.svg": svg.encode() + b"\n"}
    return files


def spelt_out_note(files: Mapping[str, bytes]) -> str:
    used = re.compile(re.escape(MISSING.encode()) + rb"\{(\w+)\}")
    found = {name: used.findall(own) for name, own in files.items() if name.endswith(".tex")}
    if not (codes := [code.decode() for own in found.values() for code in own]):
        return ""
    return (
        f"pdfLaTeX's fonts lack {counted(len(set(codes)), 'character')} in "
        f"{listed([name for name, own in found.items() if own])}, so each is printed as its "
        f"code point, as in [U+{codes[0]}]. Give a display name with `judgedrift name`, or if your "
        rf"fonts have them, define \newcommand{{{MISSING}}}[2]{{#2}}."
    )


def bibliography(references: Iterable[Reference]) -> str:
    return "".join(map(_entry, references))


def _entry(reference: Reference) -> str:
    # Words with a capital inside, and names, must survive a style's lower case.
    fields = asdict(reference) | {
        "author": " and ".join(map(tex, reference.authors)) or f"{{{reference.team}}}",
        "title": re.sub(
            r"\b(\w+[A-Z]\w*(?:-Bench)?|Bayesian|Llama Guard|Llama)", r"{\1}", reference.title
        ),
        "pages": reference.pages.replace("–", "--"),
    }
    kinds = {"journal": "article", "booktitle": "inproceedings", "publisher": "book"}
    kind = next((kind for name, kind in kinds.items() if fields[name]), "misc")
    # Not every style prints an address, or can print one with an underscore.
    fields |= {"howpublished": tex(reference.url), "url": ""} if kind == "misc" else {}
    names = ["author", "title", *kinds, "howpublished", "edition", "volume", "number", "pages"]
    names += ["year", "url"]
    body = "".join(f"  {name} = {{{fields[name]}}},\n" for name in names if fields.get(name))
    return f"@{kind}{{{reference.key},\n{body}}}\n\n"
