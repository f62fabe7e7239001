"""`judgedrift judge tune`."""

from typing import Annotated

import typer

from db.formatting import cost_text, counted
from judgedrift.cli.common import (
    DbOption,
    NameArgument,
    PricesOption,
    StudyOption,
    command_for,
    opened_study,
    progress_bar,
    say,
    stop_on_signal,
    warn,
)
from judgedrift.cli.judge_run import TimeoutOption
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY
from judges.client.address import DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT


def tune(
    name: NameArgument,
    max_calls: Annotated[
        int | None, typer.Option(metavar="N", help="Make at most N calls in all.")
    ] = None,
    max_cost: Annotated[
        float | None,
        typer.Option(
            metavar="C", help="Spend at most this amount in all, in the currency of the prices."
        ),
    ] = None,
    with_model: Annotated[
        str | None,
        typer.Option(
            "--with",
            metavar="MODEL",
            help="Who rewrites the rubric: a model at the judge's endpoint, or another LLM judge.",
        ),
    ] = None,
    with_prices: Annotated[
        str | None,
        typer.Option(
            metavar="IN,OUT",
            help="The rewriting model's prices for a million input tokens and a million output "
            "tokens.",
        ),
    ] = None,
    prices: PricesOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the calls and their cost; change nothing.")
    ] = False,
    concurrency: Annotated[
        int | None,
        typer.Option(metavar="N", help=f"Calls at once (default {DEFAULT_CONCURRENCY})."),
    ] = None,
    timeout: TimeoutOption = DEFAULT_TIMEOUT,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Improve a threshold or a rubric on the tuning half of gold, and report on the other half.

    Ctrl-C stops, and the same command resumes without paying again.
    """
    from db.judging.results import count_judgeable, coverage
    from judgedrift.tuning_words import change_text, outcome_sentences
    from judges.managing.adding import price_judge
    from judges.managing.describe import describe_run, not_run_on_all
    from judges.managing.versions import about_judge, kind_of
    from judges.tuning.gain import Finding
    from judges.tuning.plan import TuneOptions, plan_tuning
    from judges.tuning.tuner import tune_judge

    options = TuneOptions(max_calls, max_cost, with_model, with_prices, concurrency, timeout)
    with opened_study(db, study) as access:
        access = about_judge(access, name)
        if prices is not None:
            price_judge(access, [name], prices)
        (say if dry_run else warn)(f"{name}: {plan_tuning(access, name, options)}")
        if dry_run:
            return
        with stop_on_signal() as stop, progress_bar(f"Tuning {name}") as progress:
            run, tuner = tune_judge(access, name, options, progress, stop, warn)
        if (outcome := tuner.outcome) is None:
            warn(f"{name}: {describe_run(run)}")
            raise typer.Exit(1)
        left = 0
        if outcome.after and kind_of(access, name).can_run:
            left = coverage(access, outcome.after, count_judgeable(access)).left
    say(f"{name}: {describe_run(run)}")
    if change := change_text(outcome):
        say(f"\n{change}\n")
    say("\n".join(outcome_sentences(access.question, outcome)))
    if tuner.calls:
        cost = "" if run.cost is None else f", which cost {cost_text(run.cost)}"
        say(f"It made {counted(tuner.calls, 'call')}{cost}.")
    if outcome.gain and outcome.gain.finding != Finding.BETTER:
        earlier = f"{name}@{outcome.before.version}"
        warn(f"To go back: {command_for(db, study, 'judge', 'edit', earlier)}")
    if left:
        warn(f"{not_run_on_all(name, left)}\nNext: {command_for(db, study, 'judge', 'run', name)}")
