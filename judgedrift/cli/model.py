"""`judgedrift model`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from db.errors import InputError
from judgedrift.cli.common import DbOption, NameArgument, StudyOption, opened_study, say
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY
from judgedrift.text_files import read_text

SystemPromptOption = Annotated[
    str | None, typer.Option("--system-prompt", metavar="TEXT", help="The system prompt.")
]
SystemPromptFileOption = Annotated[
    Path | None,
    typer.Option(
        "--system-prompt-file", metavar="FILE", help="A file that holds the system prompt."
    ),
]
SettingsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--setting", metavar="NAME=VALUE", help="A setting, such as top_p=0.9. Repeat for more."
    ),
]
QuantisationOption = Annotated[
    str | None,
    typer.Option(
        "--quantisation", metavar="TEXT", help="The model's quantisation, such as Q4_K_M."
    ),
]
HardwareOption = Annotated[
    str | None, typer.Option("--hardware", metavar="TEXT", help="What the model ran on.")
]


def model(
    name: NameArgument,
    version: Annotated[
        str | None, typer.Option("--version", metavar="TEXT", help="The model's exact version.")
    ] = None,
    date: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="When the responses were made.")
    ] = None,
    system_prompt: SystemPromptOption = None,
    system_prompt_file: SystemPromptFileOption = None,
    settings: SettingsOption = None,
    quantisation: QuantisationOption = None,
    hardware: HardwareOption = None,
    series: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The model that this one is a snapshot (a dated measurement) of."
        ),
    ] = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Show a model's provenance, or record it. An empty value removes one."""
    from db.items.provenance import get_model, set_provenance
    from judgedrift.collecting.recipe import read_settings
    from judgedrift.collecting.wording import provenance_lines

    given: dict[str, Any] = {
        "version": version,
        "date": date,
        "system_prompt": given_system_prompt(system_prompt, system_prompt_file),
        "settings": read_settings(settings) if settings else None,
        "quantisation": quantisation,
        "hardware": hardware,
        "series": series,
    }
    changes = {key: value for key, value in given.items() if value is not None}
    with opened_study(db, study) as access:
        found = set_provenance(access, name, changes) if changes else get_model(access, name)
    lines = [f"  {title + ':':<15}{text}" for title, text in provenance_lines(found.provenance)]
    say("\n".join([found.name, *(lines or ["  No provenance is recorded."])]))


def given_system_prompt(text: str | None, file: Path | None) -> str | None:
    if text is not None and file:
        raise InputError("Give --system-prompt or --system-prompt-file, not both.")
    if file and not (text := read_text(file)).strip():
        raise InputError(f"{file} is empty. For no system prompt, leave the option out.")
    return text
