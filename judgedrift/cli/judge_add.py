"""`judgedrift judge add`. Its options are the fields of each kind's settings model."""

from collections import defaultdict
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand
from typer.main import get_command

from db.errors import InputError
from judgedrift.cli.common import (
    DbOption,
    NameArgument,
    QuestionOption,
    StudyOption,
    command_for,
    opened_study,
    progress_bar,
    say,
    warn,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY
from judgedrift.text_files import read_text

if TYPE_CHECKING:
    from db.tables import JudgeVersion
    from judges.settings import SettingField


class AddCommand(TyperCommand):
    """Adds the kinds' options when they are first needed, so that other commands start quickly."""

    _all_params: list[Any] | None = None

    @property
    def params(self) -> list[Any]:
        if self._all_params is None:
            from judges.registry import addable_kinds

            name, kind, *others = self._own_params
            kind.metavar = f"<{'|'.join(each.name for each in addable_kinds())}>"
            self._all_params = [name, kind, *_options(), *others]
        return self._all_params

    @params.setter
    def params(self, own: list[Any]) -> None:
        self._own_params = own

    def invoke(self, ctx: Any) -> Any:
        """Hand the settings that were given to `add` in the context, since it cannot name them."""
        values = {name: ctx.params.pop(name) for name in _fields()}
        ctx.obj = {name: value for name, value in values.items() if value or type(value) is int}
        return super().invoke(ctx)


def add(
    context: typer.Context,
    name: NameArgument,
    kind: Annotated[str, typer.Option(help="The kind of judge.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="llm: say what a run would cost, and save nothing.")
    ] = False,
    question: QuestionOption = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Add a judge. Under a name in use, these settings become its next version."""
    from judges.managing.describe import preparing
    from judges.protocol import CallsEndpoint
    from judges.registry import get_kind
    from judges.settings import AddContext

    chosen, fields, given = get_kind(kind), _fields(), {}
    for setting, value in context.obj.items():
        if kind not in (by_kind := fields[setting]):
            flag = next(iter(by_kind.values())).flag
            raise InputError(f"--{flag} is for --kind {' or '.join(by_kind)}, not {kind}.")
        given[setting] = read_text(Path(value)) if by_kind[kind].is_file else value
    if dry_run and not isinstance(chosen, CallsEndpoint):
        raise InputError(f"--dry-run is for judges that cost money, and --kind {kind} does not.")
    with (
        opened_study(db, study, question=question) as access,
        progress_bar(f"{preparing(chosen)} {name}") as progress,
    ):
        adding = AddContext(progress, preview=_say_and_exit if dry_run else warn)
        judge = chosen.settings_model(**given).add(access, name, adding)
    announce(judge, db, study)


def announce(judge: "JudgeVersion", db: str, study: str) -> None:
    """Print a new version's description and notes, and the command that runs it."""
    from judgedrift.judge_tables import notes
    from judges.managing.describe import describe

    say(f"{judge.name}, version {judge.version}: {describe(judge).summary}.")
    for note in notes(judge):
        warn(note)
    warn(f"Next: {command_for(db, study, 'judge', 'run', judge.name)}")


def _say_and_exit(preview: str) -> None:
    say(preview)
    raise typer.Exit


def _fields() -> dict[str, dict[str, "SettingField"]]:
    """Return every kind's settings, by the setting's name and then by the kind's."""
    from judges.registry import all_kinds

    fields = defaultdict[str, dict[str, "SettingField"]](dict)
    for kind in all_kinds():
        for field in kind.settings_model.setting_fields():
            fields[field.name][kind.name] = field
    return fields


def _options() -> list[Any]:
    """Return an option for each setting. Typer makes options from a function's signature."""

    def settings() -> None: ...

    parameters = [_parameter(by_kind) for by_kind in _fields().values()]
    settings.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    app = typer.Typer(add_completion=False)
    app.command()(settings)
    return list(get_command(app).params)


def _parameter(by_kind: dict[str, "SettingField"]) -> Parameter:
    """Declare the one option for a setting that these kinds have."""
    kinds_by_help = defaultdict(list)
    for kind, field in by_kind.items():
        kinds_by_help[field.help].append(kind)
    words = " ".join(f"{', '.join(kinds)}: {text}" for text, kinds in kinds_by_help.items())
    option = typer.Option(None, f"--{field.flag}", metavar=field.metavar, help=words)
    annotation = list[str] if field.type is list else field.type
    return Parameter(field.name, Parameter.KEYWORD_ONLY, default=option, annotation=annotation)
