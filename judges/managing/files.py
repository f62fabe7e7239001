"""A judge as a file: JSON, or for a kind that has learnt something, its archive with that inside.

It never holds an endpoint or a key, and it may come from anyone.
"""

import json
from dataclasses import asdict, dataclass, field
from io import BytesIO
from typing import Any, Literal
from zipfile import ZipFile, ZipInfo

from pydantic import TypeAdapter, ValidationError

from db.access import Access
from db.errors import Command, InputError
from db.question import FEWEST_LABELS, Question
from db.questions.reading import require_same
from db.tables import JudgeVersion
from db.wording import listed
from judges.protocol import JudgeKind, Settings
from judges.registry import all_kinds, get_kind

_MEMBER = "judge.json"
_LARGEST_DESCRIPTION = 20_000_000
USE_A_SAVED_FILE = ("Use a file that ", Command("judge save"), " wrote.")
NOT_A_JUDGE = ("This is not a saved judge, or it is damaged. ", USE_A_SAVED_FILE)


@dataclass(frozen=True)
class SavedJudge:
    format: Literal["judgedrift judge"]
    version: Literal[1]
    kind: str
    question: Question
    settings: Settings
    tuned: bool
    record: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.question.labels) < FEWEST_LABELS:
            raise ValueError("No question has so few labels.")


def savable(judge_name: str, kind: JudgeKind) -> JudgeKind:
    if not kind.file_suffix:
        names = listed([other.name for other in all_kinds() if other.file_suffix])
        raise InputError(f"Only {names} judges can be saved, and {judge_name} is {kind.name}.")
    return kind


def to_file(access: Access, judge: JudgeVersion, record: list[dict[str, Any]]) -> bytes:
    kind = savable(judge.name, get_kind(judge.kind))
    settings = kind.portable(judge)
    saved = SavedJudge(
        "judgedrift judge", 1, kind.name, access.question, settings, judge.tuned, record
    )
    text = json.dumps(asdict(saved), indent=2, allow_nan=False).encode() + b"\n"
    if not (archive := kind.to_file(access, judge)):
        return text
    with ZipFile(content := BytesIO(archive), "a") as members:
        members.writestr(ZipInfo(_MEMBER), text)
    return content.getvalue()


def read_file(content: bytes) -> SavedJudge | None:
    """None for an archive of the first release, which has no description."""
    try:
        if _is_archive(content):
            with ZipFile(BytesIO(content)) as members:
                if _MEMBER not in members.namelist():
                    return None
                content = members.open(_MEMBER).read(_LARGEST_DESCRIPTION)
        described = json.loads(content)
        if described["format"] == "judgedrift judge" and described["version"] > 1:
            raise InputError("A newer release saved this judge. Upgrade Judgedrift to use it.")
        return TypeAdapter(SavedJudge).validate_python(described)
    except InputError:
        raise
    # Damaged bytes can fail in zipfile, each decompressor, json or pydantic, each in its own ways.
    except Exception as error:
        raise InputError(NOT_A_JUDGE) from error


def from_file(
    access: Access, name: str, content: bytes, file_name: str, **options: Any
) -> JudgeVersion:
    """`options` are what the file leaves to the user, such as an endpoint."""
    saved = read_file(content)
    kind = savable(name, get_kind(saved.kind if saved else "classifier"))
    if options and kind.is_free:
        raise InputError(f"{file_name} holds a {kind.name} judge, which calls no endpoint.")
    if saved is None or _is_archive(content):
        return kind.from_file(access, name, content, file_name, tuned=bool(saved and saved.tuned))
    own = require_same(access, saved.question, "This judge")
    try:
        return kind.from_settings(own, name, saved.settings, tuned=saved.tuned, **options)
    except ValidationError as error:
        raise InputError(NOT_A_JUDGE) from error


def _is_archive(content: bytes) -> bool:
    return content.startswith(b"PK")
