"""`judgedrift demo`."""

from contextlib import closing
from typing import Annotated

import typer

from judgedrift.cli.common import warn

DEMO_DATABASE = "judgedrift-demo.db"


def demo(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="P", help="The port to listen on.")
    ] = None,
    db: Annotated[
        str | None,
        typer.Option(
            metavar="PATH_OR_URL",
            help=f"Keep the demo here instead of in {DEMO_DATABASE}. JUDGEDRIFT_DB is ignored.",
        ),
    ] = None,
) -> None:
    """Open the app on a made-up study. It needs no network, key or account."""
    from db.engine.database import Database
    from db.studies import get_study
    from judgedrift.demo import create_demo
    from judgedrift.web.app import serve

    with closing(Database(db or context.find_root().params.get("db") or DEMO_DATABASE)) as database:
        warn("Preparing the demo...")
        name = get_study(create_demo(database)).name
    place = f'"{database.name}"' if " " in database.name else database.name
    warn(
        f"The demo is the study {name} in {place}. Its items are model-written and model-labelled."
    )
    warn(f"Other commands reach it like this: judgedrift status --db {place} --study {name}")
    serve(database.url, name, port=port)
