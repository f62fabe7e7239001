"""`judgedrift plan`."""

from typing import Annotated

import typer

from judgedrift.cli.common import DbOption, StudyOption, opened_study, say
from judgedrift.cli.report import FullOnly
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY


def plan(
    margin: Annotated[
        float,
        typer.Option(
            metavar="M", help="How far the 95% interval may reach: 0.03 is 3 points either way."
        ),
    ] = 0.03,
    judge: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The judge to correct. Else the one that saves most."),
    ] = None,
    full_only: FullOnly = False,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Say how many more labels a margin needs, and for which models."""
    from exports.analysis.build import open_scope
    from exports.analysis.plan import make_plan
    from exports.analysis.schema.report import Options
    from exports.document.plan import describe_plan
    from exports.writers.plain_text import to_plain_text

    with opened_study(db, study) as access:
        scope = open_scope(access, Options(full_only=full_only))
    say(to_plain_text(describe_plan(make_plan(scope, margin, judge))))
