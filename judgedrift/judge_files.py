"""Save a judge with its record, and load both."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from db.access import Access
from db.errors import InputError
from db.judging.versions import keep_record
from db.tables import JudgeVersion
from judges.analysis.schema.record import RECORD
from judges.analysis.scores.record import whole_record
from judges.managing.files import NOT_A_JUDGE, from_file, read_file, to_file

_LARGEST_FILE = 500_000_000


def save_judge(access: Access, judge: JudgeVersion) -> bytes:
    return to_file(access, judge, whole_record(access, judge))


def read_judge_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{path} is far too large to be a saved judge.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def load_judge(
    access: Access, name: str, content: bytes, file_name: str, **options: Any
) -> JudgeVersion:
    saved = read_file(content)
    try:
        record = RECORD.dump_python(RECORD.validate_python(saved.record if saved else []))
    except ValidationError as error:
        raise InputError(NOT_A_JUDGE) from error
    judge = from_file(access, name, content, file_name, **options)
    keep_record(access, judge, record)
    return judge
