"""Save a judge to a file, and load one.

The file is JSON, or for a kind that has learnt something a zip archive with that JSON inside. It
never holds an endpoint or a key, and it may come from anyone.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from io import BytesIO
from typing import Any, Literal
from zipfile import ZipFile, ZipInfo

from pydantic import TypeAdapter, ValidationError

from db.access import Access
from db.errors import Command, InputError
from db.formatting import listed
from db.judging.thresholds import checked_threshold, threshold_of, with_threshold
from db.question import FEWEST_LABELS, REFUSAL, Question
from db.questions.reading import require_matching_question
from db.tables import JudgeVersion
from judges.protocol import CallsEndpoint, JudgeFile, JudgeKind, Savable, Settings
from judges.registry import all_kinds, get_kind

_MEMBER = "judge.json"
_LARGEST_DESCRIPTION = 20_000_000
USE_A_SAVED_FILE = ("Use a file that ", Command("judge save"), " wrote.")
NOT_A_JUDGE = ("This is not a saved judge, or it is damaged. ", USE_A_SAVED_FILE)


@dataclass(frozen=True)
class SavedJudge:
    """The JSON that describes a saved judge."""

    format: Literal["judgedrift judge"]
    # 2 if its settings hold a threshold, which the releases that read only 1 would ignore.
    version: Literal[1, 2]
    kind: str
    question: Question
    settings: Settings
    tuned: bool
    record: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.question.labels) < FEWEST_LABELS:
            raise ValueError("No question has so few labels.")
        if (threshold := threshold_of(self.settings)) is not None:
            checked_threshold(threshold)
            if self.question.is_scale:
                raise ValueError("A scale has no threshold.")


def savable(judge_name: str, kind: JudgeKind) -> Savable:
    """Return the kind, or raise if its judges cannot be saved."""
    if not isinstance(kind, Savable):
        names = listed([other.name for other in all_kinds() if isinstance(other, Savable)])
        raise InputError(f"Only {names} judges can be saved, and {judge_name} is {kind.name}.")
    return kind


def to_file(access: Access, judge: JudgeVersion, record: Sequence[dict[str, Any]] = ()) -> bytes:
    """Return the content of the judge's file. `record` is its scores in each study so far."""
    settings, archive = savable(judge.name, get_kind(judge.kind)).save(access, judge)
    threshold = threshold_of(judge.settings)
    saved = SavedJudge(
        "judgedrift judge",
        1 if threshold is None else 2,
        judge.kind,
        access.question,
        with_threshold(settings, threshold),
        judge.tuned,
        list(record),
    )
    text = json.dumps(asdict(saved), indent=2, allow_nan=False).encode() + b"\n"
    if not archive:
        return text
    with ZipFile(content := BytesIO(archive), "a") as members:
        members.writestr(ZipInfo(_MEMBER), text)
    return content.getvalue()


def read_file(content: bytes) -> SavedJudge | None:
    """Return the description in a judge's file. An archive of the first release has none."""
    try:
        if _is_archive(content):
            with ZipFile(BytesIO(content)) as members:
                if _MEMBER not in members.namelist():
                    return None
                content = members.open(_MEMBER).read(_LARGEST_DESCRIPTION)
        described = json.loads(content)
        if described["format"] == "judgedrift judge" and described["version"] > 2:
            raise InputError("A newer release saved this judge. Upgrade Judgedrift to use it.")
        return TypeAdapter(SavedJudge).validate_python(described)
    except InputError:
        raise
    # Damaged bytes can fail in zipfile, each decompressor, json or pydantic, each in its own ways.
    except Exception as error:
        raise InputError(NOT_A_JUDGE) from error


def from_file(
    access: Access, name: str, content: bytes, file_name: str, **endpoint: Any
) -> JudgeVersion:
    """Store the judge that a file holds. `endpoint` is the user's, since no file names one."""
    with _opened(content, file_name, endpoint) as (kind, file, question):
        if not _is_archive(content):  # An archive names its question itself.
            access = require_matching_question(access, question, "This judge")
        return kind.load(access, name, file, **endpoint)


def unpack_file(
    name: str, content: bytes, file_name: str, **endpoint: Any
) -> tuple[JudgeVersion, Question, bytes]:
    """Return a file's judge as a version that is in no study, with its question and its model."""
    with _opened(content, file_name, endpoint) as (kind, file, question):
        own = kind.unpack(file, question, **endpoint)
    settings = with_threshold(own.settings, threshold_of(file.settings))
    version = JudgeVersion(
        name=name, kind=kind.name, settings=settings, binary=own.binary, tuned=file.tuned
    )
    return version, own.question, own.model


@contextmanager
def _opened(
    content: bytes, file_name: str, endpoint: Mapping[str, Any]
) -> Iterator[tuple[Savable, JudgeFile, Question]]:
    """Check a file, and report settings of another shape in the block as damage to it."""
    saved = read_file(content)
    kind = savable(file_name, get_kind(saved.kind if saved else "classifier"))
    if endpoint and not isinstance(kind, CallsEndpoint):
        raise InputError(f"{file_name} holds a {kind.name} judge, which calls no endpoint.")
    if _is_archive(content) == (kind.file_suffix == ".json"):
        raise InputError(NOT_A_JUDGE)
    settings, tuned = (saved.settings, saved.tuned) if saved else ({}, False)
    file = JudgeFile(file_name, content, settings, tuned)
    try:
        yield kind, file, saved.question if saved else REFUSAL
    except ValidationError as error:
        raise InputError(NOT_A_JUDGE) from error


def _is_archive(content: bytes) -> bool:
    return content.startswith(b"PK")
