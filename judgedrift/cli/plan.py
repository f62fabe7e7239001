"""`judgedrift plan`: work out a sample's size, and print the command that would draw it."""

from typing import Annotated

import typer

from judgedrift.cli.common import (
    DbOption,
    QuestionOption,
    StudyOption,
    command_for,
    mention_other_questions,
    opened_study,
    progress_bar,
    say,
)
from judgedrift.cli.filters import (
    AnsweredOnly,
    Categories,
    FullOnly,
    Languages,
    Models,
    OnlyExpect,
    SampleBy,
    Sets,
    as_flags,
    options_from_flags,
    question_flag,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY


def plan(
    margin: Annotated[
        float | None,
        typer.Option(
            metavar="M",
            help="The margin of error that you want: how far the 95% interval may reach from the "
            "estimate. The default, 0.03, is 3 points either way. On a scale it is in the "
            "scale's units, and by default 3% of its length.",
        ),
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Instead of --margin: work out the margin that labelling N items would give.",
        ),
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The judge whose verdicts stratify the sample (its guide). By default, the best "
            "one.",
        ),
    ] = None,
    models: Models = None,
    sets: Sets = None,
    expect: OnlyExpect = None,
    categories: Categories = None,
    languages: Languages = None,
    by: SampleBy = None,
    full_only: FullOnly = False,
    answered_only: AnsweredOnly = False,
    question: QuestionOption = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Work out the labels needed for a margin of error, or the margin that N labels give."""
    from db.reading.overview import labelling_pace
    from exports.document.plan import describe_plan
    from exports.writers.plain_text import to_plain_text
    from judges.analysis.build import open_scope
    from judges.analysis.samples.plan import make_plan

    filters = (models, sets, expect, categories, languages)
    aim = options_from_flags(
        *filters, by=tuple(by or ()), full_only=full_only, answered_only=answered_only
    )
    with opened_study(db, study, question=question) as access:
        mention_other_questions(access, question)
        with progress_bar("Planning"):
            scope, pace = open_scope(access, aim), labelling_pace(access)
            made = make_plan(scope, margin, judge, budget)
    say(to_plain_text(describe_plan(made, pace)))

    def command(size: int) -> str:
        guide = ("--guide", made.judge) if made.judge else ()
        options = ("--budget", str(size), *as_flags(aim), *guide, *question_flag(question))
        return command_for(db, study, "sample", "draw", *options)

    # Before there are any labels, it can pay to draw a part, label it and then plan again.
    if made.first_round:
        say(f"\nTo draw the first round: {command(made.first_round)}")
        say(f"To draw it all at once: {command(made.budget)}")
    elif made.budget:
        say(f"\nTo draw it: {command(made.budget)}")
