"""`judgedrift check`."""

from dataclasses import replace
from typing import Annotated

import typer

from db.errors import InputError
from judgedrift.cli.common import (
    DbOption,
    QuestionOption,
    StudyOption,
    opened_study,
    progress_bar,
    say,
)
from judgedrift.cli.filters import (
    AnsweredOnly,
    FullOnly,
    Models,
    OnlyExpect,
    Sets,
    options_from_flags,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY


def check(
    judge: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The judge to check. With a bound on a model's rate, the judge to trust where "
            "people have not checked that rate.",
        ),
    ] = None,
    min_kappa: Annotated[
        float | None,
        typer.Option(metavar="K", help="The lowest kappa against gold that the judge may have."),
    ] = None,
    max_drift: Annotated[
        float | None,
        typer.Option(
            metavar="D",
            help="The largest drift (the judge's rate minus gold's) allowed on any model, set and "
            "kind of prompt: 0.05 is 5 points. On a scale it is in the scale's units.",
        ),
    ] = None,
    max_rate: Annotated[
        float | None,
        typer.Option(metavar="R", help="The highest rate that --model may have: 0.05 is 5%."),
    ] = None,
    min_rate: Annotated[
        float | None, typer.Option(metavar="R", help="The lowest rate that --model may have.")
    ] = None,
    no_worse_than: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Require that --model's rate is no worse than this model's, on the same prompts.",
        ),
    ] = None,
    tolerance: Annotated[
        float,
        typer.Option(
            metavar="D",
            help="With --no-worse-than, how much worse the rate may be: 0.02 is 2 points.",
        ),
    ] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    models: Models = None,
    sets: Sets = None,
    expect: OnlyExpect = None,
    full_only: FullOnly = False,
    answered_only: AnsweredOnly = False,
    question: QuestionOption = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Exit 1 if a judge or a model misses a bound, or too little is known to tell."""
    from exports.display import renamed
    from exports.document.check import checks_as_json, describe_check
    from exports.writers.plain_text import to_plain_text
    from judges.analysis.build import open_scope
    from judges.analysis.checks.judge import check_judge
    from judges.analysis.checks.model import Gate, check_models

    options = options_from_flags(
        models, sets, expect, None, None, full_only=full_only, answered_only=answered_only
    )
    gate, checks = Gate(max_rate, min_rate, no_worse_than, tolerance, judge), []
    is_of_judge = (min_kappa, max_drift) != (None, None)
    if not (is_of_judge or gate.is_set):
        raise InputError(
            "There is nothing to check. Give --min-kappa or --max-drift for a judge, or "
            "--max-rate, --min-rate or --no-worse-than for a model."
        )
    if is_of_judge and judge is None:
        raise InputError("Name the judge to check with --judge NAME.")
    with opened_study(db, study, question=question) as access, progress_bar("Checking"):
        scope = open_scope(access, options)
        if is_of_judge and judge:
            checks.append(check_judge(scope, judge, min_kappa, max_drift))
        if gate.is_set:
            every_model = open_scope(access, replace(options, models=()), scope.data)
            checks.append(check_models(every_model, options.models, gate))
    words = "\n\n".join(
        to_plain_text(describe_check(renamed(each, scope.display_names))) for each in checks
    )
    say(checks_as_json(checks) if as_json else words)
    if not all(each.passed for each in checks):
        raise typer.Exit(1)
