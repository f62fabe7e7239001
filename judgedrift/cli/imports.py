"""`judgedrift imports`: list past imports, and remove a mistaken one."""

from typing import Annotated

import typer

from db.errors import InputError
from judgedrift.cli.common import DbOption, StudyOption, opened_study, progress_bar, say, warn
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="List past imports, or remove one."
)


@app.command("list")
def list_all(db: DbOption = DEFAULT_DATABASE, study: StudyOption = DEFAULT_STUDY) -> None:
    """Show each import's number, files and what it added."""
    from db.importing.removal import list_imports
    from judgedrift.imports.wording import past_import

    with opened_study(db, study) as access:
        past = list_imports(access)
    say("\n".join(map(past_import, past)) or "This study has no imports.")


@app.command("remove")
def remove(
    number: Annotated[int, typer.Argument(metavar="NUMBER", show_default=False)],
    force: Annotated[
        bool, typer.Option("--force", help="Remove it even if its items have been labelled since.")
    ] = False,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Put the study back as it would be without an import."""
    from db.importing.removal import loss_on_removal, remove_import
    from judgedrift.imports.wording import removal_warning, removed

    with opened_study(db, study) as access:
        loss = loss_on_removal(access, number)
        if loss.needs_consent and not force:
            raise InputError(f"{removal_warning(loss)} To remove it all the same, add --force.")
        with progress_bar(f"Removing import {number}"):
            removal = remove_import(access, number, accepted=loss)
    if warning := removal_warning(loss):
        warn(warning)
    say(removed(number, removal))
