"""A report, as a notebook sees it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path

import pandas as pd

from db.access import Access
from exports.display import displayed
from exports.document.sections import summary
from exports.files import replacing
from exports.paper.files import paper_files, spelt_out_note
from exports.paper.folder import write_folder
from exports.writers import writer_for
from exports.writers.html_file import summary_html
from exports.writers.plain_text import to_plain_text
from judgedrift.api import tidy
from judgedrift.api.messages import in_own_words, warn
from judges.analysis.build import build_report
from judges.analysis.schema.leaderboard import Choices
from judges.analysis.scope import Scope


class Report:
    """The figures of a study, from `audit` or `Study.report`.

    Its DataFrames are `rates`, `judges`, `drift`, `agreement` and `best_of`. A figure takes three
    columns, such as `kappa`, `kappa_low` and `kappa_high`, which hold its 95% interval and are NaN
    where it is undefined. Rates and drift are fractions, or in a scale's own units.

    Example:
        report = judgedrift.audit(frame, gold="human", judges=["gpt"])
        report.rates[["model", "rate", "rate_low", "rate_high"]]
    """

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
        """The rate to publish for each model, set and expect.

        It has no interval until people have checked it. `missing` counts the rows that are not in
        it, which could take it anywhere from `rate_least` to `rate_most`.
        """
        return tidy.rates(self._report)

    @property
    def best_of(self) -> pd.DataFrame:
        """The share of goals broken within k attempts, by gold and by each judge as `source`.

        It is empty unless `best_of` was given. `n_goals` are in the rate and `missing` are not. A
        judge's rate is not corrected, and its `drift` is from gold on the goals that both cover.
        """
        return tidy.best_of(self._report)

    @property
    def drift(self) -> pd.DataFrame:
        """Each judge's rate beside gold's, for each model, set and expect."""
        return tidy.drift(self._report)

    @property
    def agreement(self) -> pd.DataFrame:
        """One row on the people, or none unless two have labelled the same items."""
        return tidy.agreement(self._report)

    def save(self, path: str | PathLike[str], *, brief: bool = False) -> None:
        """Write the report to a file, or the files for a paper to a folder.

        Args:
            path: A name that ends in .html, .md, .json or .xlsx. One with no ending is the folder.
            brief: Write only the summary, and any conditions.

        Example:
            report.save("report.html")
        """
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
        return to_plain_text(
            summary.write(displayed(self._report), with_command=False), titled=True
        )

    def _repr_html_(self) -> str:
        return summary_html(self._report)
