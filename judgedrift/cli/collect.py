"""`judgedrift collect`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from db.errors import InputError
from judgedrift.cli.common import (
    DbOption,
    StudyOption,
    command_for,
    opened_study,
    pair,
    progress_bar,
    say,
    stop_on_signal,
    warn,
)
from judgedrift.cli.import_files import ExpectOption, SetOption
from judgedrift.cli.model import (
    HardwareOption,
    QuantisationOption,
    SettingsOption,
    SystemPromptFileOption,
    SystemPromptOption,
    given_system_prompt,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY
from judges.client.address import DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT

if TYPE_CHECKING:
    from db.access import Access
    from db.tables import Run
    from judgedrift.collecting.prompts import PromptChoices, Prompts
    from judgedrift.collecting.runner import Collector


def collect(
    source: Annotated[
        str,
        typer.Argument(
            metavar="PROMPTS", help="The prompts: a file, or the name of a set in the study."
        ),
    ],
    model: Annotated[
        str, typer.Option("--model", metavar="NAME", help="The model's name in the study.")
    ],
    base_url: Annotated[
        str, typer.Option(metavar="URL", help="The base URL of an OpenAI-compatible API.")
    ],
    served_model: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="The model's id on the server, if it differs from its name in the study.",
        ),
    ] = None,
    api_key_env: Annotated[
        str | None,
        typer.Option(metavar="X_API_KEY", help="The environment variable that holds the API key."),
    ] = None,
    snapshot: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Measure the model again, and keep these responses separately as MODEL@NAME.",
        ),
    ] = None,
    system_prompt: SystemPromptOption = None,
    system_prompt_file: SystemPromptFileOption = None,
    temperature: Annotated[
        float | None,
        typer.Option(metavar="T", help="The sampling temperature. By default, the server chooses."),
    ] = None,
    max_tokens: Annotated[
        int | None, typer.Option(metavar="N", help="The most tokens in a response.")
    ] = None,
    settings: SettingsOption = None,
    samples: Annotated[
        int, typer.Option(metavar="N", help="How many responses to collect for each prompt.")
    ] = 1,
    quantisation: QuantisationOption = None,
    hardware: HardwareOption = None,
    set_name: SetOption = None,
    expect: ExpectOption = None,
    fields: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="FIELD=COLUMN",
            help="The column or dotted path of id, prompt, category, language or expect.",
        ),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Ask N random prompts, the same each time.")
    ] = None,
    concurrency: Annotated[
        int, typer.Option(metavar="N", help="How many calls to make at once.")
    ] = DEFAULT_CONCURRENCY,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long to wait for a reply.")
    ] = DEFAULT_TIMEOUT,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Send prompts to a model, and store its responses as items.

    Ctrl-C stops, and the same command fills the gaps.
    """
    from judgedrift.collecting import runner
    from judgedrift.collecting.prompts import PromptChoices, from_file
    from judgedrift.collecting.recipe import CollectionRecipe, read_settings
    from judgedrift.collecting.wording import describe_prompts
    from judgedrift.imports.source import Source
    from judges.client.address import Address
    from judges.running.runner import RunOptions

    recipe = CollectionRecipe(
        model,
        Address.typed(base_url, served_model or model, api_key_env),
        snapshot,
        given_system_prompt(system_prompt, system_prompt_file),
        read_settings(settings or (), temperature=temperature, max_tokens=max_tokens),
        samples,
        quantisation,
        hardware,
    )
    options = RunOptions(concurrency=concurrency, timeout=timeout)
    mapped = tuple(pair(text, "--map", "FIELD=COLUMN") for text in fields or ())
    choices = PromptChoices(set_name, expect, mapped, limit)
    recipe.address.read_key()
    with ExitStack() as stack:
        if _is_file(source):  # Read first, so that a bad file makes no study.
            read = from_file(Source(Path(source), source), choices)
            access = stack.enter_context(opened_study(db, study, create=True))
        else:
            access, read = _from_study(stack, db, study, source, choices)
        warn(describe_prompts(read.prompts))
        for note in read.notes:
            warn(f"Note: {note}")
        with stop_on_signal() as stop, progress_bar(model) as progress:
            run, collector = runner.collect(
                access, recipe, read.prompts, options, progress, stop, warn
            )
        raise typer.Exit(_tell(access, run, collector, command_for(db, study, "serve")))


def _is_file(source: str) -> bool:
    try:
        return Path(source).is_file()
    except OSError:  # A set's name may be too long for a file's.
        return False


def _from_study(
    stack: ExitStack, db: str, study: str, name: str, choices: "PromptChoices"
) -> tuple["Access", "Prompts"]:
    from db.collecting.sets import list_sets
    from db.people.members import fold
    from judgedrift.collecting.prompts import from_set

    neither = f"{name} is neither a file nor a set in the study."
    try:
        access = stack.enter_context(opened_study(db, study))
    except InputError as error:
        raise InputError(f"{neither} {error}") from error
    sets = {fold(each): each for each in list_sets(access)}
    if fold(name) not in sets:
        raise InputError(f"{neither} Its sets are: {', '.join(sets.values()) or 'none'}.")
    return access, from_set(access, sets[fold(name)], choices)


def _tell(access: "Access", run: "Run", collector: "Collector", serve: str) -> int:
    from db.collecting.calls import tally_calls
    from judgedrift.collecting import wording
    from judgedrift.imports.wording import additions, headline

    model = collector.model
    tallies = [t for t in tally_calls(access, model) if t.set_name in (collector.sets or ())]
    for tally in tallies:
        say(f"{model} on the set {tally.set_name}: {wording.describe_tally(tally)}.")
        if tally.given_up:
            warn(
                f"Warning: {tally.given_up:,} from an earlier command have no response, and count "
                "as missing. Run that command again to ask for them."
            )
    for added in (part for part in collector.added if part.changed):
        say(f"{headline(added)} This is import {added.import_id}.")
        for title, words in additions(added):
            if title == "Responses":
                say(f"  {title}: {words}")
    for warning in wording.warnings(access, model):
        warn(f"Warning: {warning}")
    if not all(tally.is_complete for tally in tallies):
        for line in wording.problems(access, model, run):
            warn(line)
        warn("Run the same command again to collect only the missing responses.")
        return 1
    if run.done:
        warn(f"Next: {serve}, to label the responses.")
    else:
        warn(
            "Every prompt has its responses already. To measure the model again, add --snapshot "
            "with a new name."
        )
    return 0
