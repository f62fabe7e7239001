"""`judgedrift serve`."""

import socket
import sys
from contextlib import closing
from typing import Annotated

import typer

from judgedrift.cli.common import DbOption, StudyOption, command_for, say, warn
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_PORT, DEFAULT_STUDY


def serve(
    host: Annotated[
        str,
        typer.Option(
            metavar="H",
            help="The address to listen on. With any address but this machine's own (loopback), "
            "people must sign in.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, metavar="P", help="By default 8501; in local mode, the next free one."
        ),
    ] = None,
    team: Annotated[
        bool,
        typer.Option(
            "--team", help="Require sign-in even on a loopback address, for example behind a proxy."
        ),
    ] = False,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Open the app in a browser."""
    from judgedrift.web import app
    from judgedrift.web.server.guard import is_loopback

    team = team or not is_loopback(host)
    if team:
        port = port or DEFAULT_PORT
        _announce(db, study, host, port)
    app.serve(db, study, host=host, port=port, team=team)


def _announce(db: str, study: str, host: str, port: int) -> None:
    from db.engine.database import Database
    from db.people.sign_in import LINK_LIFE, first_owner_link
    from db.studies import list_studies, open_study, study_to_open
    from judgedrift.web.server.sign_in import link_to

    name = socket.gethostname() if host in ("0.0.0.0", "::") else host
    address = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
    with closing(Database(db)) as database:
        found = study_to_open(list_studies(database), study, is_default=study == DEFAULT_STUDY)
        study = found.name if found else study
        secret = first_owner_link(open_study(database, study, create=True))
    warn(f"Serving {address}, with sign-in. Behind a proxy, put its address in place of this one.")
    if secret:
        warn(
            f"The owner's link to the study {study}, which works once, within {LINK_LIFE.days} "
            "days:"
        )
        say(link_to(address, secret))
        sys.stdout.flush()
    else:
        inviting = command_for(db, study, "people", "invite", "NAME")
        warn(f"An owner who is locked out gets a link with: {inviting}")
