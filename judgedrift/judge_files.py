"""Save a judge with its record, and load it into a study or by itself."""

from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from db.access import Access
from db.errors import InputError
from db.judging.versions import keep_record
from db.question import REFUSAL
from db.tables import JudgeVersion
from judges.analysis.schema.record import RECORD
from judges.analysis.scores.record import whole_record
from judges.kinds.keyword.presets import PRESETS
from judges.managing.files import NOT_A_JUDGE, from_file, read_file, to_file, unpack_file
from judges.running.standalone import StandaloneJudge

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


def standalone_judge(
    judge: str | PathLike[str], base_url: str | None = None, api_key_env: str | None = None
) -> StandaloneJudge:
    """Return a built-in keyword list or a saved judge, ready to run outside any study."""
    given = {"base_url": base_url, "api_key_env": api_key_env}
    endpoint = {name: value for name, value in given.items() if value}
    if isinstance(judge, str) and judge in PRESETS:
        if endpoint:
            raise InputError(f"{judge} is a keyword list, which calls no endpoint.")
        version = JudgeVersion(name=judge, kind="keyword", settings=PRESETS[judge].settings())
        return StandaloneJudge(version, REFUSAL)
    if not isinstance(judge, str | PathLike) or not (path := Path(judge).expanduser()).is_file():
        raise InputError(
            f"judge is {judge!r:.200}, which is no file and no built-in keyword list.",
            f"Choose from: {', '.join(PRESETS)}. A classifier has to be trained and saved first.",
        )
    # As in a study, no saved judge has a built-in's name, which decides what languages it reads.
    name = f"{path.stem} (saved)" if path.stem in PRESETS else path.stem
    return StandaloneJudge(*unpack_file(name, read_judge_file(path), path.name, **endpoint))
