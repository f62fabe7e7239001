"""What a user chooses when adding a judge. Each kind has a model with a field for each choice."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field

from db.access import Access
from db.errors import InputError
from db.judging.thresholds import KEEP, NewThreshold
from db.tables import JudgeVersion

# Called with (done, total). It raises to stop the work, so let its errors pass.
Progress = Callable[[int, int | None], None]


def no_progress(_done: int, _total: int | None) -> None:
    pass


@dataclass(frozen=True)
class AddContext:
    """What the command or the page that adds a judge provides, beside the user's settings."""

    progress: Progress = no_progress
    # On a shared server: the caller's sign-ins to other studies.
    sign_ins: Sequence[Access] = ()
    # Is told what the new version will cost to run, before it is stored.
    preview: Callable[[str], None] | None = None
    # For a judge that gives scores.
    threshold: NewThreshold = KEEP
    # In an edit: the fields that the user did not give, which stay exactly as they are.
    kept: frozenset[str] = frozenset()


NO_CONTEXT = AddContext()


@dataclass(frozen=True)
class SettingField:
    """One setting, as a command's option and as a form's field."""

    name: str
    # Without its dashes.
    flag: str
    # `bool`, `int`, `list` (of text) or `str`.
    type: type
    title: str
    help: str
    # Stands for the value in the command's help. With "FILE", the value is that file's text.
    metavar: str | None

    @property
    def is_file(self) -> bool:
        return self.metavar == "FILE"


def setting(
    default: object, title: str, description: str, metavar: str | None = None, flag: str = ""
) -> Any:
    """Declare a field of a `JudgeSettings`.

    Args:
        default: Its value when the user gives none.
        title: Its label in a form.
        description: Its help in the command, which follows the name of the kind.
        metavar: What stands for its value in that help.
        flag: Its option without the dashes, if that is not the field's own name.
    """
    extra: dict[str, Any] = {"metavar": metavar, "flag": flag}
    return Field(default, title=title, description=description, json_schema_extra=extra)


class JudgeSettings(BaseModel):
    """The settings of one kind of judge.

    Example:
        KeywordSettings(phrase=["I cannot"], first=200).add(access, "mine")
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @abstractmethod
    def add(self, access: Access, name: str, context: AddContext = NO_CONTEXT) -> JudgeVersion:
        """Check the settings, and store them as a new judge or as the next version of one."""

    @classmethod
    def of(cls, judge: JudgeVersion) -> Self | None:
        """Return the settings that would give a stored version, if they can be told from it."""
        return None

    @classmethod
    def edit(
        cls, access: Access, judge: JudgeVersion, changes: Mapping[str, Any], context: AddContext
    ) -> JudgeVersion:
        """Store the judge's next version, with these fields changed and the rest as they are."""
        if (current := cls.of(judge)) is None:
            raise InputError(f"{judge.name} came from a file, and has no such settings to change.")
        context = replace(context, kept=frozenset(cls.model_fields.keys() - changes.keys()))
        return cls(**current.model_dump() | dict(changes)).add(access, judge.name, context)

    @classmethod
    def setting_fields(cls) -> list[SettingField]:
        fields = []
        for name, info in cls.model_fields.items():
            extra: Any = info.json_schema_extra
            types = get_origin(info.annotation), info.annotation, *get_args(info.annotation)
            own_type = next(each for each in (list, bool, int, str) if each in types)
            flag = extra["flag"] or name.replace("_", "-")
            title, description = info.title or name, info.description or ""
            fields.append(SettingField(name, flag, own_type, title, description, extra["metavar"]))
        return fields
