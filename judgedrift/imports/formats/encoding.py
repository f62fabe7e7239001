"""Open a text file in the encoding that the user names, or else the one that chardet finds."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from db.errors import InputError, Message, Option
from judgedrift.imports.limits import MIB
from judgedrift.imports.options import ENCODING, quoted

# Those that spreadsheets and editors save in. Rarer ones would only draw short files away.
_LIKELY = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "cp850"),
    *("cp932", "gb18030", "big5", "cp949"),
)


@dataclass(frozen=True)
class Encoding:
    file_name: str
    # As Python names it.
    codec: str
    is_stated: bool

    @property
    def title(self) -> str:
        return self.codec.removesuffix("-sig").upper().replace("CP125", "Windows-125")

    @contextmanager
    def open(self, path: Path) -> Iterator[TextIO]:
        try:
            with path.open(encoding=self.codec, newline="") as file:
                yield file
        except UnicodeError as error:
            with path.open(encoding=self.codec, errors="replace") as file:
                line = next((n for n, text in enumerate(file, 1) if "\ufffd" in text), 1)
            example = Option("encoding", ("cp1252",))
            raise InputError(
                f"{self.file_name}, line {line}: The file was read as {self.title}, and this line "
                "is not.",
                ("If it is a text file, name its encoding, as in ", example),
                ", or correct the line.",
            ) from error

    def notes(self, head: str) -> list[Message]:
        """Show a word to check, since any encoding but Unicode's is a guess."""
        if self.is_stated or self.codec.startswith("utf"):
            return []
        example = re.search(r"\w{0,12}[^\x00-\x7f]\w{0,12}|$", head)
        cause = f"{self.file_name} is not in UTF-8, and was read as {self.title}"
        remedy = "If that looks wrong, remove the import and name the encoding with ", ENCODING, "."
        return [Message(f"{cause}: {quoted(example[0] if example else '')}.", remedy)]


def find_encoding(path: Path, name: str, stated: str | None) -> Encoding:
    import chardet

    codec = stated
    if not codec:
        with path.open("rb") as file:
            codec = chardet.detect(file.read(MIB), include_encodings=_LIKELY)["encoding"]
    codec = codec or "utf-8"  # chardet names none for a text with many terminal colour codes.
    try:
        "".encode(codec)
    except LookupError:
        raise InputError(
            (Option("encoding"), f": There is no encoding {quoted(codec)}."),
            "Name one such as utf-8, utf-16 or cp1252.",
        ) from None
    codec = codecs.lookup(codec).name
    # A file that starts in ASCII goes on in UTF-8, and this codec also drops a byte order mark.
    return Encoding(name, "utf-8-sig" if codec in ("ascii", "utf-8") else codec, stated is not None)
