"""`judgedrift judge`: its subcommands, and those that carry a judge between studies."""

from pathlib import Path
from typing import Annotated

import typer

from judgedrift.cli import judge_add, judge_run, judge_show, judge_tune
from judgedrift.cli.common import (
    DbOption,
    NameArgument,
    StudyOption,
    opened_study,
    progress_bar,
    say,
    warn,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY

File = Annotated[Path, typer.Argument(metavar="FILE", show_default=False)]


def save(
    name: NameArgument,
    file: File,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Write a keyword, classifier or LLM judge to a file, with its record and without a key."""
    from exports.files import check_target, replacing
    from judgedrift.judge_files import save_judge
    from judges.managing.describe import preparing
    from judges.managing.files import savable
    from judges.managing.versions import about_judge, kind_of, what_has_changed, with_version

    with opened_study(db, study) as access:
        access = about_judge(access, name)
        kind = savable(name, kind_of(access, name))
        check_target(file, access.database)
        with progress_bar(f"{preparing(kind)} {name}") as progress:
            judge = with_version(access, name, progress)
        if stale := what_has_changed(access, judge):
            warn(f"{stale} To save a fresh one, run it first.")
        content = save_judge(access, judge)
        with replacing(file, access.database) as draft:
            draft.write_bytes(content)
    say(f"Saved {name}, version {judge.version}, to {file}.")


def load(
    name: NameArgument,
    file: File,
    base_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="llm: the API's base URL, which a saved judge does not include."
        ),
    ] = None,
    api_key_env: Annotated[
        str | None,
        typer.Option(
            metavar="X_API_KEY", help="llm: the environment variable that holds the API key."
        ),
    ] = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Add a judge from a file that `judge save` wrote."""
    from judgedrift.judge_files import load_judge, read_judge_file

    endpoint = {"base_url": base_url, "api_key_env": api_key_env} if base_url or api_key_env else {}
    with opened_study(db, study) as access:
        content = read_judge_file(file)
        judge_add.announce(load_judge(access, name, content, file.name, **endpoint), db, study)


app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Add, run, compare and tune judges."
)
app.command("list")(judge_show.list_judges)
app.command("add", cls=judge_add.AddCommand)(judge_add.add)
app.command("edit", cls=judge_add.EditCommand)(judge_add.edit)
app.command("run")(judge_run.run)
app.command("show")(judge_show.show)
app.command("errors")(judge_show.errors)
app.command("compare")(judge_show.compare)
app.command("tune")(judge_tune.tune)
app.command("save")(save)
app.command("load")(load)
