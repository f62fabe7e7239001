"""`judgedrift judge add` and `edit`. Their options are the fields of each kind's settings model."""

from collections import defaultdict
from collections.abc import Callable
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
    from judges.protocol import JudgeKind
    from judges.settings import SettingField


class AddCommand(TyperCommand):
    """Adds the kinds' options when they are first needed, so that other commands start quickly."""

    _all_params: list[Any] | None = None
    # Whether each flag has a second form that turns it off, such as --no-guidelines.
    has_off_flags = False

    @property
    def params(self) -> list[Any]:
        if self._all_params is None:
            from judges.registry import addable_kinds

            name, second, *others = self._own_params
            if second.name == "kind":
                second.metavar = f"<{'|'.join(each.name for each in addable_kinds())}>"
            self._all_params = [name, second, *_options(self.has_off_flags), *others]
        return self._all_params

    @params.setter
    def params(self, own: list[Any]) -> None:
        self._own_params = own

    def invoke(self, ctx: Any) -> Any:
        """Hand the given settings to the command in the context, since it cannot name them."""
        values = {name: ctx.params.pop(name) for name in _fields()}
        ctx.obj = {name: value for name, value in values.items() if value not in (None, (), [])}
        return super().invoke(ctx)


class EditCommand(AddCommand):
    has_off_flags = True


DryRun = Annotated[
    bool, typer.Option("--dry-run", help="llm: say what a run would cost, and save nothing.")
]


def add(
    context: typer.Context,
    name: NameArgument,
    kind: Annotated[str, typer.Option(help="The kind of judge.")],
    dry_run: DryRun = False,
    question: QuestionOption = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Add a judge. If the name is in use, these settings become that judge's next version."""
    from judges.managing.describe import preparing
    from judges.registry import get_kind
    from judges.settings import AddContext

    chosen = get_kind(kind)
    stated = {key: value for key, value in context.obj.items() if value or type(value) is int}
    given, preview = _settings_for(chosen, stated), _preview(chosen, dry_run=dry_run)
    with (
        opened_study(db, study, question=question) as access,
        progress_bar(f"{preparing(chosen)} {name}") as progress,
    ):
        adding = AddContext(progress, preview=preview, threshold=None)
        judge = chosen.settings_model(**given).add(access, name, adding)
    announce(judge, db, study)


def edit(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME[@VERSION]", show_default=False)],
    threshold: Annotated[
        str | None,
        typer.Option(
            metavar="T",
            help="The lowest score that counts as positive, or none to remove the threshold. "
            "Stored scores are reused, so it makes no calls.",
        ),
    ] = None,
    dry_run: DryRun = False,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Make a judge's next version, changing only the options given.

    NAME@VERSION alone goes back to that version, with its verdicts.
    """
    from db.judging.results import count_judgeable, coverage
    from db.judging.thresholds import KEEP
    from judges.managing.describe import preparing
    from judges.managing.editing import edit_judge, go_back
    from judges.managing.versions import about_judge, get_judge, named_version
    from judges.registry import get_kind
    from judges.settings import AddContext

    cut = KEEP if threshold is None else _typed_threshold(threshold)
    with opened_study(db, study) as access:
        named = named_version(access, name)
        access, kind = about_judge(access, named.name), get_kind(named.kind)
        before, changes = get_judge(access, named.name), _settings_for(kind, context.obj)
        preview, is_going_back = _preview(kind, dry_run=dry_run), name != named.name
        if is_going_back and (changes or cut is not KEEP):
            raise InputError("Go back to a version first, without options, and then edit it.")
        if not (is_going_back or changes or cut is not KEEP):
            raise InputError("Give an option to change, or NAME@VERSION to go back to a version.")
        if dry_run and not changes:
            _say_and_exit("No calls are needed, since the stored verdicts are reused.")
        with progress_bar(f"{preparing(kind)} {named.name}") as progress:
            if is_going_back:
                judge = go_back(access, named)
            else:
                editing = AddContext(progress, preview=preview)
                judge = edit_judge(access, name, changes, cut, editing)
        left = coverage(access, judge, count_judgeable(access)).left if kind.can_run else 0
    if judge.id == before.id:
        say(f"{judge.name} is still at version {judge.version}: its verdicts would be the same.")
    else:
        announce(judge, db, study, has_work=left > 0)


def _typed_threshold(text: str) -> float | None:
    from db.judging.thresholds import checked_threshold

    if text.strip().lower() == "none":
        return None
    try:
        return checked_threshold(float(text))
    except ValueError:
        return checked_threshold(text)


def _settings_for(kind: "JudgeKind", stated: dict[str, Any]) -> dict[str, Any]:
    """Return the options as this kind's settings, with files read. Raise for another kind's."""
    fields, given = _fields(), dict[str, Any]()
    for setting, value in stated.items():
        if kind.name not in (by_kind := fields[setting]):
            flag = next(iter(by_kind.values())).flag
            raise InputError(f"--{flag} is for --kind {' or '.join(by_kind)}, not {kind.name}.")
        field = by_kind[kind.name]
        if field.type is list:  # An empty value clears the list.
            given[setting] = [each for each in value if each]
        else:
            given[setting] = read_text(Path(value)) if field.is_file else value
    return given


def _preview(kind: "JudgeKind", *, dry_run: bool) -> Callable[[str], None]:
    from judges.protocol import CallsEndpoint

    if dry_run and not isinstance(kind, CallsEndpoint):
        raise InputError(
            f"--dry-run is for judges that cost money, and --kind {kind.name} does not."
        )
    return _say_and_exit if dry_run else warn


def announce(judge: "JudgeVersion", db: str, study: str, *, has_work: bool = True) -> None:
    """Print a new version's description and notes, and the command that runs it."""
    from judgedrift.judge_tables import notes
    from judges.managing.describe import describe

    say(f"{judge.name}, version {judge.version}: {describe(judge).summary}.")
    for note in notes(judge):
        warn(note)
    if has_work:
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


def _options(has_off_flags: bool) -> list[Any]:
    """Return an option for each setting. Typer makes options from a function's signature."""

    def settings() -> None: ...

    parameters = [_parameter(by_kind, has_off_flags) for by_kind in _fields().values()]
    settings.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    app = typer.Typer(add_completion=False)
    app.command()(settings)
    return list(get_command(app).params)


def _parameter(by_kind: dict[str, "SettingField"], has_off_flag: bool) -> Parameter:
    """Declare the one option for a setting that these kinds have."""
    kinds_by_help = defaultdict(list)
    for kind, field in by_kind.items():
        kinds_by_help[field.help].append(kind)
    words = " ".join(f"{', '.join(kinds)}: {text}" for text, kinds in kinds_by_help.items())
    flag = f"--{field.flag}"
    if has_off_flag and field.type is bool:
        flag += f"/--no-{field.flag}"
    option = typer.Option(None, flag, metavar=field.metavar, help=words)
    annotation = list[str] if field.type is list else field.type
    return Parameter(field.name, Parameter.KEYWORD_ONLY, default=option, annotation=annotation)
