"""The published work that a report may cite."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from db.formatting import listed

# Those that a set can be, and the key of each.
BENCHMARKS = {
    "XSTest": "xstest",
    "MSTS": "msts",
    "OR-Bench": "orbench",
    "SORRY-Bench": "sorrybench",
    "HarmBench": "harmbench",
    "AdvBench": "advbench",
    "StrongREJECT": "strongreject",
}


@dataclass(frozen=True)
class Reference:
    # BibTeX's.
    key: str
    title: str
    year: int
    # People as "Family, Given", or else a team.
    authors: tuple[str, ...] = ()
    team: str = ""
    journal: str = ""
    booktitle: str = ""
    publisher: str = ""
    edition: str = ""
    volume: str = ""
    number: str = ""
    pages: str = ""
    url: str = ""

    @property
    def who(self) -> str:
        """The authors as a citation names them."""
        names = [author.partition(",")[0] for author in self.authors]
        return self.team or (f"{names[0]} et al." if names[2:] else listed(names))

    def __str__(self) -> str:
        where = self.url or self.journal or self.publisher
        return f"{self.who} ({self.year}), {self.title}, {where}"


_FILE = Path(__file__).with_suffix(".toml")
REFERENCES = {
    name: Reference(**entry | {"authors": tuple(filter(None, entry["authors"].split("; ")))})
    for name, entry in tomllib.loads(_FILE.read_text(encoding="utf-8")).items()
}


def benchmark_named(display_name: str) -> str | None:
    """Return the benchmark that a set's display name stands for, as "MSTS (German)" does."""
    name = display_name.partition(" (")[0].casefold()
    return next((each for each in BENCHMARKS if each.casefold() == name), None)
