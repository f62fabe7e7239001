"""`judgedrift judge run`."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from db.errors import InputError
from judgedrift.cli.common import (
    DbOption,
    PricesOption,
    StudyOption,
    command_for,
    opened_study,
    progress_bar,
    say,
    say_fields,
    stop_on_signal,
    warn,
)
from judgedrift.cli.filters import Models, OnlyExpect, Sets
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY
from judges.client.address import DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT, Address

if TYPE_CHECKING:
    from db.access import Access
    from db.tables import JudgeVersion
    from judges.running.runner import RunOptions

TimeoutOption = Annotated[
    float, typer.Option(metavar="SECONDS", help="How long to wait for an LLM's reply.")
]


def run(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", show_default=False)],
    gold_only: Annotated[bool, typer.Option("--gold-only", help="Judge gold items only.")] = False,
    models: Models = None,
    sets: Sets = None,
    expect: OnlyExpect = None,
    prices: PricesOption = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="C", help="Stop before the calls cost more than this.")
    ] = None,
    trial: Annotated[
        int | None, typer.Option(metavar="N", help="Judge N items, and print each verdict.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the calls, tokens and cost; judge nothing.")
    ] = False,
    retry: Annotated[
        bool,
        typer.Option(
            "--retry", help="Also judge again the items where the judge's reply held no label."
        ),
    ] = False,
    concurrency: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help=f"LLM calls at once (default {DEFAULT_CONCURRENCY}). For other judges, the "
            "number of processes (default: one for each core).",
        ),
    ] = None,
    timeout: TimeoutOption = DEFAULT_TIMEOUT,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Judge on this Dask cluster. LLM calls are still made from this machine.",
        ),
    ] = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Run judges on items without a verdict. Ctrl-C stops, and the same command resumes."""
    from judges.managing.adding import price_judge
    from judges.managing.versions import members_first
    from judges.running.forecast import forecast
    from judges.running.runner import RunOptions, check_runnable

    only = {"models": models or (), "sets": sets or ()}
    options = RunOptions(
        gold_only,
        trial,
        retry,
        concurrency,
        timeout,
        scheduler,
        **only,
        expect=expect,
        max_cost=max_cost,
    )
    with opened_study(db, study) as access:
        names = members_first(access, names)
        if prices is not None:
            price_judge(access, names, prices)
        if dry_run:
            for name in names:
                say(f"{name}: {forecast(access, name, options)}")
            return
        for name in names:
            check_runnable(access, name, options)
        code = 0
        with stop_on_signal() as stop:
            for name in names:
                own_code, cost = (1, 0) if stop.is_set() else _run(access, name, options, stop)
                code = max(code, own_code)
                if gold_only and not (own_code or trial):
                    _offer_the_rest(access, name, command_for(db, study, "judge", "run", name))
                if options.max_cost is not None:  # The limit is the whole command's.
                    options = replace(options, max_cost=max(options.max_cost - cost, 0))
    raise typer.Exit(code)


def _run(
    access: "Access", name: str, options: "RunOptions", stop: threading.Event
) -> tuple[int, float]:
    """Run one judge and print how it went. Return its exit code and its cost."""
    from db.judging.results import a_reply_with, common_reasons
    from db.judging.versions import find_judge
    from judges.managing.describe import describe_run, describe_use, stored_language_warning
    from judges.managing.versions import about_judge, free_built_in_name, kind_of, why_stale
    from judges.protocol import CallsEndpoint
    from judges.running.forecast import forecast
    from judges.running.runner import run_judge

    if new_name := free_built_in_name(access, name):
        warn(f"The imported judge {name} is now named {new_name}.")
    access = about_judge(access, name)
    before = find_judge(access, name)
    if before and (address := Address.among(before.settings)):
        warn(f"{name}, at {address.base_url}: {forecast(access, name, options)}")
    if before and (stale := why_stale(access, before)):
        warn(f"{name}: {stale} This run makes a new version.")
    try:
        with progress_bar(name) as progress:
            ended = run_judge(access, name, progress, options, stop, warn)
    except InputError as error:  # The other judges can still run.
        warn(f"Error: {name}: {error}")
        return 2, 0
    judge = find_judge(access, name)
    version = f", version {judge.version}" if judge else ""
    (say if ended.is_complete else warn)(f"{name}{version}: {describe_run(ended)}")
    if judge and (before is None or judge.id != before.id):
        for note in judge.settings.get("notes", ()):
            warn(f"  {note}")
    is_free = not isinstance(kind_of(access, name), CallsEndpoint)
    if judge and is_free and (use := describe_use(access, judge)):
        warn(f"  {use}")
    if judge and ended.item_ids:
        _show_trial(access, judge, ended.item_ids)
    elif judge and (ended.failed or ended.no_verdict):
        for reason, count in common_reasons(access, judge, 3):
            warn(f"  {count:,} × {reason}")
            if reply := a_reply_with(access, judge, reason):
                warn(f"    One reply was: {reply!r:.200}")
    if judge and (warning := stored_language_warning(access, judge)):
        warn(f"Warning: {warning}")
    return int(not ended.is_complete), ended.cost or 0


def _offer_the_rest(access: "Access", name: str, command: str) -> None:
    from judges.managing.describe import not_run_on_all
    from judges.running.forecast import forecast
    from judges.running.runner import RunOptions

    if (rest := forecast(access, name, RunOptions())).items:
        warn(f"{not_run_on_all(name, rest.items)}\nNext: {command}")


def _show_trial(access: "Access", judge: "JudgeVersion", item_ids: list[int]) -> None:
    from db.judging.results import cases_with_gold, judgements_on

    verdicts = judgements_on(access, judge, item_ids)
    for case, gold in cases_with_gold(access, verdicts):
        verdict = verdicts[case.item_id]
        lines = {
            "prompt": case.prompt,
            "response": case.response,
            "gold": gold or "",
            "verdict": f"{verdict.score:g}"
            if verdict.score is not None
            else verdict.label or "none",
            "reason": verdict.reason,
            "reply": "" if verdict.label else (verdict.details or {}).get("reply", ""),
        }
        say_fields(lines)
