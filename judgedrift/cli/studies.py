"""`judgedrift studies`: list a database's studies, and delete one."""

from contextlib import closing
from typing import Annotated

import typer

from db.errors import InputError
from db.formatting import counted
from judgedrift.cli.common import DbOption, NameArgument, opened_study, say
from judgedrift.defaults import DEFAULT_DATABASE

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="List a database's studies, or delete one."
)


@app.command("list")
def list_all(db: DbOption = DEFAULT_DATABASE) -> None:
    """Show each study's name, and how many items and labels it has."""
    from db.access import Access
    from db.deleting_studies import contents_of
    from db.engine.database import Database
    from db.studies import list_studies

    with closing(Database(db, create=False)) as database:
        studies = list_studies(database)
        for study in studies:
            held = contents_of(Access(database, study.id))
            say(f"{study.name}: {counted(held.items, 'item')}, {counted(held.labels, 'label')}")
    if not studies:
        say("This database has no study.")


@app.command("delete")
def delete(
    name: NameArgument,
    force: Annotated[
        bool, typer.Option("--force", help="Delete the study even if it has items.")
    ] = False,
    db: DbOption = DEFAULT_DATABASE,
) -> None:
    """Delete a study with its items, labels and judges. This cannot be undone."""
    from db.deleting_studies import contents_of, delete_study

    with opened_study(db, name) as access:
        held = contents_of(access)
        lost = f"{counted(held.items, 'item')} and {counted(held.labels, 'label')}"
        if held.items and not force:
            raise InputError(
                f"The study {name} has {lost}, which would be lost for good.",
                "Make a backup first if you may need them. To delete it, add --force.",
            )
        delete_study(access, accepted=held)
    say(f"Deleted the study {name}, which had {lost}.")
