"""A paper's appendix: the details of the methods, the guidelines, and what each judge was told."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from markdown_it.token import Token

from db.tables import Guidelines
from exports.document.methods.details import details
from exports.document.methods.naming import labeller
from exports.document.methods.prose import cited
from exports.formatting import counted, listed
from exports.guidelines import MARKDOWN
from exports.paper.latex import DEFINITIONS, lines, loosely, prose, source, tex
from exports.terms import Terms
from judges.analysis.schema.report import JudgeReport, Report

_MARKS = {"strong_open": r"{\bfseries ", "em_open": r"{\itshape ", "strong_close": "}"}
_MARKS |= {"em_close": r"\/}", "softbreak": "\\par\n", "hardbreak": "\\par\n"}
_DEEPEST = 5


def appendix(
    report: Report,
    versions: Sequence[Guidelines],
    told: Sequence[Mapping[str, str]],
    *,
    with_text: bool,
) -> str:
    """Write the appendix.

    `versions` of the guidelines start with the newest. `told` has each judge's prompts or phrases,
    in the order of the report's judges.
    """
    judges = list(_judges(report.judges, told))
    body = loosely(
        r"\section{Details of the evaluation}",
        prose(list(details(report))),
        "",
        r"\section{Labelling guidelines}",
        *_guidelines(report, versions, with_text=with_text),
        *(["", r"\section{Judges}", *judges] if judges else []),
    )
    return source(r"% For after \appendix.", DEFINITIONS, body)


def _guidelines(
    report: Report, versions: Sequence[Guidelines], *, with_text: bool
) -> Iterator[str]:
    origins, by_number = report.label_origins, {each.version: each for each in versions}
    # Pinning an example makes a version too, so several may have one text.
    labels, newest = Counter[str](), {}
    for number, count in sorted(origins.by_guidelines.items()):
        if seen := by_number.get(number):
            labels[seen.text] += count
            newest[seen.text] = seen
    question = f"The question was “{report.asked.text}”"
    yield tex(question if question[-2] in ".?!" else f"{question}.")
    if origins.imported.labels or report.counts.gold_by_source["imported"]:
        yield "The guidelines that the imported labels followed are not on record."
    if not labels:
        yield "The study defines its labels as follows."
    for shown in newest.values() or versions[:1]:
        if count := labels[shown.text]:
            if len(newest) > 1:
                yield from ("", r"\medskip\noindent")
            yield f"The {labeller(report)}s saw this text for {counted(count, 'label')}."
        yield from ("", r"\medskip{\small\parindent0pt\parskip2pt\raggedright")
        yield from (*_markdown(shown.text), r"\par}\medskip", "")
        if shown.examples and not with_text:
            examples = counted(len(shown.examples), "gold example")
            yield rf"\noindent It came with {examples}, not shown here."
        for example in shown.examples if with_text else ():
            yield rf"\paragraph{{Example: {tex(Terms(report.asked).label(example['label']))}.}}"
            turns = [f"{turn['role']}: {turn['content']}" for turn in example["turns"] or ()]
            turns += [f"user: {example['prompt']}", f"assistant: {example['response']}"]
            yield from (tex(example["why"]) + r"\mbox{}\par", lines("\n\n".join(turns)))


def _judges(judges: Sequence[JudgeReport], told: Sequence[Mapping[str, str]]) -> Iterator[str]:
    untold = defaultdict(list)
    for judge, texts in zip(judges, told, strict=True):
        if not texts:
            untold[judge.introduction].append(judge.name)
            continue
        what = f"{judge.name} (version {judge.version}) is {judge.introduction}"
        yield from ("", r"\medskip\noindent", prose([(*cited(what, judge.reference), ".")]), "")
        for title, text in texts.items():
            yield from (rf"\smallskip\noindent\textit{{{tex(title)}:}}\par\nobreak", lines(text))
    for introduction, names in untold.items():
        who = f"{listed(names, len(names))} {'are each' if names[1:] else 'is'}"
        yield from ("", r"\medskip\noindent", tex(f"{who} {introduction}."))


def _markdown(text: str) -> Iterator[str]:
    """Turn Markdown into LaTeX, without list environments, which nest only four deep."""
    depth, bullet, cells = 0, "", list[str]()
    tokens = MARKDOWN.parse(text)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
            mark = f"{token.info}." if token.info else r"$\bullet$"
            bullet = rf"\llap{{{mark}\ }}" if token.nesting > 0 else ""
        elif token.type in ("fence", "code_block"):
            yield lines(token.content)
        elif token.type == "tr_close":
            yield r" \textbar\ ".join(cells) + r"\par"
            cells = []
        elif token.type == "inline" and before:
            words = "".join(map(_inline, token.children or ()))
            if before.type in ("th_open", "td_open"):
                cells.append(rf"{{\bfseries {words}}}" if before.type == "th_open" else words)
            elif before.type == "heading_open":
                yield rf"\smallskip{{\bfseries {words}\par}}\nobreak"
            else:
                indent = rf"\leftskip{min(depth, _DEEPEST) * 1.4:.1f}em"
                yield rf"{{{indent}\noindent{bullet}{{}}{words}\par}}" if depth else rf"{words}\par"
                bullet = ""


def _inline(token: Token) -> str:
    if token.type == "code_inline":
        return rf"\texttt{{{tex(token.content, typewriter=True)}}}"
    return _MARKS.get(token.type) or tex(token.content)
