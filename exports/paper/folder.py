"""A paper's files in a folder or a zip. Each is stamped, so that no one's own is replaced."""

import re
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from db.engine.database import Database
from db.errors import InputError
from db.question import Question
from exports.files import check_target, explained, replacing
from exports.formatting import listed

_STAMP = re.compile(rb"(?:%|<!--) Written by Judgedrift: (\w+)(?: -->)?\r?\n")


def stem(name: str, question: Question) -> str:
    """Name a file or a LaTeX label, so that one paper can hold several questions."""
    plain = re.sub(r"[^a-z0-9_-]", lambda char: f"u{ord(char[0]):04x}", question.name)
    return name if question.is_first else f"{name}-{plain}"


def file_names(question: Question) -> list[str]:
    texts = [f"{stem(name, question)}.tex" for name in ("rates", "judges", "methods", "appendix")]
    plots = [f"{stem(n, question)}.{end}" for n in ("rates", "judges") for end in ("pdf", "svg")]
    return [*texts, "refs.bib", *plots]


def check_folder(folder: Path, names: Collection[str], database: Database) -> None:
    """Refuse before any long work is done."""
    folder = folder.expanduser()
    try:
        if not folder.exists():
            check_target(folder, database)
            return
        if not folder.is_dir():
            raise InputError(f"{folder} is a file.", "Name a folder for the paper's files.")
        for name in names:
            check_target(folder / name, database)
        theirs = [name for name in names if not _may_replace(folder / name)]
    except OSError as error:
        raise explained(error, folder) from error
    if theirs:
        raise InputError(
            f"Nothing was written: in {folder}, {listed(theirs, 9)} did not come from Judgedrift "
            f"or {'have' if theirs[1:] else 'has'} been edited.",
            f"Move {'them' if theirs[1:] else 'it'} away, or name another folder.",
        )


def write_folder(folder: Path, files: Mapping[str, bytes], database: Database) -> None:
    """Write the files. None is replaced until all have been drafted."""
    check_folder(folder := folder.expanduser(), files, database)
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise explained(error, folder) from error
    with ExitStack() as drafts:
        for name, content in files.items():
            draft = drafts.enter_context(replacing(folder / name, database))
            draft.write_bytes(_stamped(name, content))


def zipped(files: Mapping[str, bytes]) -> bytes:
    with ZipFile(archive := BytesIO(), "w", ZIP_DEFLATED) as opened:
        for name, content in files.items():
            opened.writestr(f"paper/{name}", _stamped(name, content))
    return archive.getvalue()


def _stamped(name: str, content: bytes) -> bytes:
    words = f"Written by Judgedrift: {_digest(content)}"
    stamp = f"<!-- {words} -->\n" if name.endswith(".svg") else f"% {words}\n"
    # In a PDF, after all that has an offset.
    at = content.rindex(b"startxref") if name.endswith(".pdf") else len(content)
    return content[:at] + stamp.encode() + content[at:]


def _may_replace(path: Path) -> bool:
    if not path.exists():
        return True
    content = path.read_bytes()
    *_, stamp = None, *_STAMP.finditer(content)
    return bool(stamp and stamp[1].decode() == _digest(content.replace(stamp[0], b"")))


def _digest(content: bytes) -> str:
    """Hash a file without regard to its line endings, which Git may change."""
    return sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:12]
