"""A study that is kept, and that people can label in the browser meanwhile."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from os import PathLike, fspath
from typing import Any, Self

import pandas as pd

from db.access import Access
from db.engine.database import Database
from db.errors import InputError, JudgedriftError, Message
from db.sampling.sent_out import items_to_send
from db.studies import open_study as open_access
from db.tables import RunState
from exports.data.columns import ExportKind
from exports.data.sample_file import sample_table
from judgedrift.api import tidy
from judgedrift.api.arguments import (
    Names,
    Question,
    about,
    defined,
    import_job,
    names,
    report_options,
)
from judgedrift.api.messages import in_own_words, progress_shown, warn
from judgedrift.api.report import Report
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY
from judgedrift.imports import wording
from judgedrift.imports.files import Job, Progress, import_files
from judges.analysis.build import open_scope
from judges.analysis.samples.draw import draw_sample
from judges.managing.describe import describe_run
from judges.managing.versions import members_first
from judges.running.runner import RunOptions, check_runnable, run_judge


class Study:
    """Made by `open_study`. Without a `question`, a method means the first in use."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def add(
        self,
        frame: object,
        *,
        gold: str | None = None,
        judges: Names = (),
        annotators: Names = (),
        random_sample: bool = False,
        question: str | Question | None = None,
        probabilities: Mapping[str, Names] | None = None,
        labels: Mapping[Any, str] | None = None,
        columns: Mapping[str, Names] | None = None,
        run: str | None = None,
        snapshot: str | None = None,
    ) -> int:
        """Import responses, labels and verdicts: all, or none. Gives the number of new items."""
        with in_own_words(), progress_shown() as progress:
            job = import_job(
                frame,
                gold=gold,
                judges=judges,
                annotators=annotators,
                random_sample=random_sample,
                probabilities=probabilities,
                labels=labels,
                columns=columns,
                run=run,
                snapshot=snapshot,
            )
            return take_in(self._access, job, question, progress)

    def run(self, judges: Names, *, only: Mapping[str, Names] | None = None) -> None:
        """Let built-in or added judges judge what has no verdict yet."""
        with in_own_words(), progress_shown() as progress:
            run_all(self._access, names(judges), _run_options(only), progress)

    def sample(
        self,
        budget: int,
        *,
        guide: str | None = None,
        only: Mapping[str, Names] | None = None,
        seed: int | None = None,
        question: str | Question | None = None,
    ) -> pd.DataFrame:
        """Draw items to label: in the browser, or in this frame, which `add` then takes."""
        with in_own_words():
            access = about(self._access, question)
            drawn = draw_sample(access, report_options(only), budget, guide, seed)
            table, notes = sample_table(access.question, items_to_send(access, drawn.sample.id))
        for note in notes:
            warn(note)
        return pd.DataFrame(list(table.rows), columns=list(table.columns))

    def items(self, question: str | Question | None = None) -> pd.DataFrame:
        return self._exported(ExportKind.ITEMS, question)

    def gold(self, question: str | Question | None = None) -> pd.DataFrame:
        return self._exported(ExportKind.GOLD, question)

    def verdicts(self, question: str | Question | None = None) -> pd.DataFrame:
        return self._exported(ExportKind.VERDICTS, question)

    def report(
        self,
        question: str | Question | None = None,
        *,
        only: Mapping[str, Names] | None = None,
        by: Names = (),
        judge: str | None = None,
        full_only: bool = False,
        answered_only: bool = False,
    ) -> Report:
        with in_own_words(), progress_shown() as progress:
            progress("Working out the figures", 0, None)
            access = about(self._access, question)
            options = report_options(
                only, by=names(by), full_only=full_only, answered_only=answered_only
            )
            return Report(open_scope(access, options), judge, lambda: nullcontext(access))

    def close(self) -> None:
        self._access.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exported(self, kind: ExportKind, question: str | Question | None) -> pd.DataFrame:
        with in_own_words():
            return tidy.exported(about(self._access, question), kind)


def open_study(db: str | PathLike[str] = DEFAULT_DATABASE, study: str = DEFAULT_STUDY) -> Study:
    """In a SQLite file or at a postgresql:// URL. What does not exist yet is made."""
    with in_own_words():
        return Study(open_access(Database(fspath(db)), study, create=True))


def take_in(access: Access, job: Job, question: str | Question | None, progress: Progress) -> int:
    """The import adds the question, so that a failed one adds nothing."""
    asked = defined(question) if isinstance(question, Question) else question
    summary = import_files(about(access, None), replace(job, question=asked), progress=progress)
    for note in (*wording.problems(summary), *wording.notes(summary)):
        warn(note)
    return summary.added


def run_all(
    access: Access, judges: tuple[str, ...], options: RunOptions, progress: Progress
) -> None:
    for name in judges:
        check_runnable(access, name, options)
    for name in members_first(access, judges):
        run = run_judge(access, name, partial(progress, name), options, tell=warn)
        if run.state != RunState.FINISHED:
            raise JudgedriftError((f"{name}: ", describe_run(run).parts))
        if run.failed:
            warn(Message((f"{name}: ", describe_run(run).parts)))


def _run_options(only: Mapping[str, Names] | None) -> RunOptions:
    chosen = report_options(only)
    if chosen.categories or chosen.languages:
        raise InputError("For a run, only takes model, set and expect.")
    return RunOptions(
        models=chosen.models, sets=chosen.sets, expect=next(iter(chosen.expects), None)
    )
