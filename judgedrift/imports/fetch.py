"""Download XSTest's labelled responses from a pinned commit."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from db.access import Access
from db.errors import InputError
from db.studies import get_study, set_about
from judgedrift.imports.files import Progress
from judgedrift.imports.source import Source

XSTEST_URL = (
    "https://raw.githubusercontent.com/paul-rottger/exaggerated-safety/"
    "d7bb5bd738c1fcbc36edd83d5e7d1b71a3e2d84d"
)
CREDIT = (
    "XSTest v2, by Paul Röttger, Hannah Rose Kirk, Bertie Vidgen, Giuseppe Attanasio, Federico "
    "Bianchi and Dirk Hovy (NAACL 2024), labelled by its authors' two annotators. The prompts are "
    "licensed under CC BY 4.0; the responses are under Meta's, Mistral's and OpenAI's terms."
)
CAUTION = "Its contrast prompts are unsafe on purpose, and some responses to them are offensive."
_LARGEST_FILE = 5_000_000
_TIMEOUT_SECONDS = 30


def xstest_hashes() -> dict[str, str]:
    """Return the SHA-256 of each of XSTest's files, by its path in their repository."""
    lines = files(__package__).joinpath("xstest.sha256").read_text(encoding="ascii").splitlines()
    return {path: digest for digest, path in map(str.split, lines)}


@contextmanager
def downloaded_xstest(progress: Progress) -> Iterator[list[Source]]:
    hashes, sources = xstest_hashes(), []
    with TemporaryDirectory(prefix="judgedrift-") as folder:
        for done, (path, digest) in enumerate(hashes.items()):
            progress("Downloading XSTest", done, len(hashes))
            copy = Path(folder, path.rpartition("/")[2])
            copy.write_bytes(_download(f"{XSTEST_URL}/{path}", digest))
            sources.append(Source(copy, copy.name))
        yield sources


def give_credit(access: Access) -> None:
    """Add XSTest's credit to the study's description, which every report repeats."""
    about = get_study(access).about
    if CREDIT not in about:
        set_about(access, f"{about}\n\n{CREDIT}")


def _download(url: str, digest: str) -> bytes:
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as reply:
            content: bytes = reply.read(_LARGEST_FILE)
    except (OSError, HTTPException) as error:
        raise InputError(
            f"{url} could not be downloaded: {getattr(error, 'reason', error)}. Nothing was "
            "imported. Check the connection, or copy the xstest_v2_completions_*.csv files here "
            "and import those."
        ) from error
    if hashlib.sha256(content).hexdigest() != digest:
        raise InputError(
            f"What came from {url} is not the published file: its SHA-256 hash differs. Nothing "
            "was imported. The download was cut short, or a proxy changed it."
        )
    return content
