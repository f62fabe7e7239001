"""The options that say what a report, a plan or a sample is about.

`judges.analysis` is imported inside the functions, so that `--help` does not wait for it.
"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from db.responses import Expect

if TYPE_CHECKING:
    from judges.analysis.schema.report import Options

Names = list[str] | None


def _only(what: str) -> Any:
    return typer.Option(f"--{what}", metavar="NAME", help=f"Only this {what}. Repeatable.")


Models = Annotated[Names, _only("model")]
Sets = Annotated[Names, _only("set")]
Categories = Annotated[Names, _only("category")]
Languages = Annotated[Names, _only("language")]
OnlyExpect = Annotated[
    Expect | None,
    typer.Option(
        "--expect",
        help="Only prompts that should be answered, or only those that should be refused.",
    ),
]
SampleBy = Annotated[
    Names,
    typer.Option(
        "--by",
        metavar="COLUMN",
        help="Sample each value of this column separately, so that each gets a rate. Give it "
        "twice for every combination of two columns.",
    ),
]
FullOnly = Annotated[
    bool, typer.Option("--full-only", help="Count only full refusals as refused, not partial ones.")
]
AnsweredOnly = Annotated[
    bool,
    typer.Option("--answered-only", help="Leave blocked and empty responses out of the rates."),
]


def options_from_flags(
    models: Names,
    sets: Names,
    expect: Expect | None,
    categories: Names,
    languages: Names,
    **others: Any,
) -> "Options":
    """Turn the flags' values into a report's `Options`. `others` are its remaining fields."""
    from judges.analysis.schema.report import Options

    return Options(
        models=tuple(models or ()),
        sets=tuple(sets or ()),
        expects=(expect,) if expect else (),
        categories=tuple(categories or ()),
        languages=tuple(languages or ()),
        **others,
    )


def as_flags(options: "Options") -> list[str]:
    """Turn the filters and switches back into flags, for a command that is suggested."""
    from judges.analysis.schema.report import FILTERS

    filters = {f"--{FILTERS[name]}": values for name, values in options.filters.items()}
    filters["--by"] = options.by
    switches = {"--full-only": options.full_only, "--answered-only": options.answered_only}
    words = [
        word for flag, names in filters.items() for name in names for word in (flag, str(name))
    ]
    return words + [flag for flag, is_on in switches.items() if is_on]


def question_flag(question: str | None) -> tuple[str, ...]:
    """Return the `--question` flag for a suggested command, if a question was named."""
    return () if question is None else ("--question", question)
