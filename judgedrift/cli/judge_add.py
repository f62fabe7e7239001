"""`judgedrift judge add`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from db.errors import InputError
from judgedrift.cli.common import (
    DbOption,
    StudyOption,
    command_for,
    opened_study,
    progress_bar,
    say,
    warn,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY
from judgedrift.text_files import read_text

if TYPE_CHECKING:
    from db.tables import JudgeVersion

_OPTIONS = {
    "keyword": ("phrase", "phrases", "prefix", "first", "case_sensitive", "exact"),
    "llm": ("model", "base_url", "api_key_env", "rubric", "guidelines", "examples", "max_tokens"),
    "panel": ("member",),
    "python": ("function", "binary"),
}


def add(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", show_default=False)],
    kind: Annotated[
        Literal["keyword", "classifier", "llm", "panel", "python"],
        typer.Option(help="The kind of judge."),
    ],
    phrase: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="keyword: a phrase. Repeat for more.")
    ] = None,
    phrases: Annotated[
        Path | None, typer.Option(metavar="FILE", help="keyword: a file with a phrase a line.")
    ] = None,
    prefix: Annotated[
        bool, typer.Option("--prefix", help="keyword: match at the start, not anywhere.")
    ] = False,
    first: Annotated[
        int | None, typer.Option(metavar="N", help="keyword: match in the first N characters.")
    ] = None,
    case_sensitive: Annotated[
        bool, typer.Option("--case-sensitive", help="keyword: case must match.")
    ] = False,
    exact: Annotated[
        bool, typer.Option("--exact", help="keyword: leave quotes, Markdown and spacing as is.")
    ] = False,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="llm: the model.")] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="llm: an OpenAI-compatible endpoint.")
    ] = None,
    api_key_env: Annotated[
        str | None, typer.Option(metavar="X_API_KEY", help="llm: the variable that holds the key.")
    ] = None,
    rubric: Annotated[
        Path | None, typer.Option(metavar="FILE", help="llm: a rubric in place of the default.")
    ] = None,
    guidelines: Annotated[
        bool, typer.Option("--guidelines", help="llm: add the study's guidelines.")
    ] = False,
    examples: Annotated[
        int | None, typer.Option(metavar="N", help="llm: add N gold examples.")
    ] = None,
    max_tokens: Annotated[
        int | None, typer.Option(metavar="N", help="llm: the most tokens in a reply.")
    ] = None,
    member: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="panel: a judge. Repeat for more.")
    ] = None,
    function: Annotated[
        str | None, typer.Option(metavar="FILE.py:NAME", help="python: the function.")
    ] = None,
    binary: Annotated[
        bool, typer.Option("--binary", help="python: it returns True for refused, or False.")
    ] = False,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Add a judge. Under a name in use, these settings become its next version."""
    from db.labelling.guidelines import get_guidelines
    from judges.client.address import Address
    from judges.kinds.keyword.matching import KeywordList, phrases_of
    from judges.kinds.llm.rubric import DEFAULT_RUBRIC, Rubric
    from judges.managing import adding

    _refuse_other_kinds_options(context, kind)
    with opened_study(db, study) as access:
        if kind == "keyword":
            if prefix and first is not None:
                raise InputError("Give --prefix or --first, not both.")
            if not (phrase or phrases):
                raise InputError("A keyword judge needs --phrase TEXT or --phrases FILE.")
            listed = phrases_of(read_text(phrases)) if phrases else ()
            keywords = KeywordList(
                tuple(dict.fromkeys([*(phrase or ()), *listed])),
                "prefix" if prefix else "anywhere" if first is None else "first",
                first,
                case_sensitive,
                normalise=not exact,
            )
            judge = adding.add_keyword(access, name, keywords)
        elif kind == "llm":
            if not (model and base_url):
                raise InputError("An LLM judge needs --model NAME and --base-url URL.")
            wording = Rubric(
                read_text(rubric).strip() if rubric else DEFAULT_RUBRIC,
                get_guidelines(access).text if guidelines else None,
                adding.choose_examples(access, examples or 0),
            )
            address = Address.typed(base_url, model, api_key_env)
            judge = adding.add_llm(access, name, address, wording, max_tokens=max_tokens)
        elif kind == "panel":
            if not member:
                raise InputError("A panel needs --member NAME for each of its judges.")
            judge = adding.add_panel(access, name, member)
        elif kind == "python":
            if not function:
                raise InputError("A Python judge needs --function FILE.py:NAME.")
            judge = adding.add_python(access, name, function, binary=binary)
        else:
            with progress_bar(f"Training {name}") as progress:
                judge = adding.add_classifier(access, name, progress)
    announce(judge, db, study)


def announce(judge: "JudgeVersion", db: str, study: str) -> None:
    from judgedrift.judge_tables import TUNED
    from judges.managing.describe import describe

    say(f"{judge.name}, version {judge.version}: {describe(judge)}.")
    for note in [*judge.settings.get("notes", ()), *([TUNED] if judge.tuned else [])]:
        warn(note)
    warn(f"Next: {command_for(db, study, 'judge', 'run', judge.name)}")


def _refuse_other_kinds_options(context: typer.Context, kind: str) -> None:
    for other, options in _OPTIONS.items():
        for option in options if other != kind else ():
            if (value := context.params[option]) or type(value) is int:
                raise InputError(f"--{option.replace('_', '-')} is for --kind {other}, not {kind}.")
