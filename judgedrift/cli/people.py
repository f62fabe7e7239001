"""`judgedrift people`."""

from typing import Annotated

import typer

from db.roles import Role
from judgedrift.cli.common import DbOption, NameArgument, StudyOption, opened_study, say, warn
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_PORT, DEFAULT_STUDY

app = typer.Typer(
    no_args_is_help=True, help="List, invite and remove people, and say which languages they read."
)


@app.command("list")
def list_people(db: DbOption = DEFAULT_DATABASE, study: StudyOption = DEFAULT_STUDY) -> None:
    """Show each person's role, and whether they are signed in."""
    from db.languages.names import language_names
    from db.people.team import list_team

    with opened_study(db, study) as access:
        team = list_team(access)
    if not team:
        warn("Nobody has joined this study.")
    for member in team:
        reads = f" (reads {language_names(member.languages)})" if member.languages else ""
        say(f"{member.role:<11}{member.status:<14}{member.name}{reads}")


@app.command("invite")
def invite_person(
    name: NameArgument,
    role: Annotated[
        Role | None,
        typer.Option(
            help="Their role. By default a new person is an annotator, and a member keeps their "
            "role."
        ),
    ] = None,
    url: Annotated[
        str,
        typer.Option("--url", metavar="URL", help="The server's address, as they will reach it."),
    ] = f"http://127.0.0.1:{DEFAULT_PORT}",
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Print a single-use link. It ends the person's earlier links and sign-ins."""
    from db.people.members import fold
    from db.people.sign_in import LINK_LIFE
    from db.people.team import invite, list_team
    from judgedrift.web.server.sign_in import link_to

    with opened_study(db, study) as access:
        were_in = [m.name for m in list_team(access) if m.status == "signed in"]
        say(link_to(url, invite(access, name, role)))
    for member in were_in:
        if fold(member) == fold(name):
            warn(f"{member} was signed in, and is now signed out until they open this link.")
    warn(f"The link works once, within {LINK_LIFE.days} days, on a server started with --team.")


@app.command("languages")
def set_person_languages(
    name: NameArgument,
    languages: Annotated[list[str], typer.Argument(metavar="LANGUAGE...", show_default=False)],
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Serve someone only the languages that they read: names, codes, or `all`."""
    from db.labelling.annotator_languages import list_stuck_languages
    from db.languages.names import language_names
    from db.people.team import set_languages

    with opened_study(db, study) as access:
        given = [one for word in languages for one in word.split(",") if one.strip()]
        codes = set_languages(access, name, () if given == ["all"] else given)
        say(f"{name} is served {language_names(codes) or 'every language'}.")
        for stuck in list_stuck_languages(access):
            warn(str(stuck))


@app.command("remove")
def remove_person(
    name: NameArgument, db: DbOption = DEFAULT_DATABASE, study: StudyOption = DEFAULT_STUDY
) -> None:
    """Take someone out of the study at once. Their labels stay."""
    from db.people.team import remove_member

    with opened_study(db, study) as access:
        remove_member(access, name)
    say(f"Removed {name}. Their labels stay.")
