"""A report, as a notebook sees it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path

import pandas as pd

from db.access import Access
from exports.display import displayed
from exports.document.sections import front
from exports.files import replacing
from exports.paper.files import paper_files, spelt_out_note
from exports.paper.folder import write_folder
from exports.writers import writer_for
from exports.writers.html_file import front_html
from exports.writers.plain_text import to_plain_text
from judgedrift.api import tidy
from judgedrift.api.messages import in_own_words, warn
from judges.analysis.build import build_report
from judges.analysis.schema.leaderboard import Choices
from judges.analysis.scope import Scope


class Report:
    """Made by `audit` and `Study.report`. Rates and drift are fractions, and intervals 95%."""

    def __init__(
        self, scope: Scope, judge: str | None, study: Callable[[], AbstractContextManager[Access]]
    ) -> None:
        self._scope, self._study = scope, study
        self._report = build_report(scope, Choices(judge))

    @property
    def judges(self) -> pd.DataFrame:
        """A row for each judge, scored against gold."""
        return tidy.judges(self._report)

    @property
    def rates(self) -> pd.DataFrame:
        """The figure to publish for each model, set and expect. If unchecked, with no interval."""
        return tidy.rates(self._report)

    @property
    def drift(self) -> pd.DataFrame:
        """Each judge's rate beside gold's, for each model, set and expect."""
        return tidy.drift(self._report)

    @property
    def agreement(self) -> pd.DataFrame:
        """One row on the people, or none unless two have labelled the same items."""
        return tidy.agreement(self._report)

    def save(self, path: str | PathLike[str], *, brief: bool = False) -> None:
        """As .html, .md, .json or .xlsx, or with no ending as a folder of LaTeX for a paper."""
        path = Path(path)
        with in_own_words(), self._study() as access:
            if path.suffix:
                content = writer_for(path)(self._report, brief=brief)
                with replacing(path, access.database) as draft:
                    draft.write_bytes(content)
                return
            files = paper_files(access, self._scope, self._report)
            write_folder(path, files, access.database)
            if note := spelt_out_note(files):
                warn(note)

    def __repr__(self) -> str:
        return to_plain_text(front.write(displayed(self._report), with_command=False), titled=True)

    def _repr_html_(self) -> str:
        return front_html(self._report)
