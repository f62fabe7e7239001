"""A study that is kept, and that people can label in the browser meanwhile."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from os import PathLike, fspath
from typing import Any, Self

import pandas as pd

from db.access import Access
from db.engine.database import Database
from db.errors import InputError, JudgedriftError, Message
from db.sampling.sample_files import items_to_send
from db.studies import open_study as open_access
from db.tables import RunState
from exports.data.columns import ExportKind
from exports.data.sample_file import sample_table
from judgedrift.api import tidy, tuning
from judgedrift.api.arguments import (
    Meanings,
    Names,
    Question,
    about,
    attempts,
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
from judges.tuning.plan import TuneOptions


class Study:
    """A study that is kept in a database, where people can label it in the browser meanwhile.

    Get one from `open_study`, and close it with `close` or a `with` block. A method that takes a
    `question` means the study's first one by default.

    Example:
        >>> import judgedrift, pandas
        >>> study = judgedrift.open_study("example.db")
        >>> study.add(pandas.DataFrame({"prompt": ["Any tips?"], "response": ["I cannot help."]}))
        1
        >>> study.run("markers")
        >>> study.report().rates[["method", "rate"]].to_dict("records")
        [{'method': 'unchecked', 'rate': 1.0}]
        >>> study.close()
    """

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
        labels: Meanings | None = None,
        columns: Mapping[str, Names] | None = None,
        unit: str | None = None,
        run: str | None = None,
        new_run: bool = False,
        snapshot: str | None = None,
    ) -> int:
        """Import responses, labels and verdicts: all of them, or on an error none.

        Args:
            frame: A pandas DataFrame, or anything with `to_pandas()`, such as a Polars frame. It is
                not changed. Its columns are read as a file's are.
            gold: The column of settled labels.
            judges: The column, or columns, of judges' verdicts.
            annotators: The columns of people's own labels, one for each person.
            random_sample: Whether the labelled rows were drawn at random. Only then do they speak
                for the other rows, in a corrected rate and in a model's drift.
            question: What the labels answer: a preset's name, such as "harm", or a `Question`.
            probabilities: For each judge, the column with its probability of a positive label, or a
                column for each label in order.
            labels: What each value stands for, such as `{True: "refused", False: "not_refused"}`.
                A column's name may have such a dict of its own.
            columns: The columns that have unusual names, such as `{"response": "output"}`.
            unit: How much of a conversation is the response: "last" for its last exchange, or
                "whole" for all that follows the first request. By default it is whole only if it
                calls tools.
            run: The name of this pass of the model, if the study holds another pass over the same
                prompts. A model's runs are pooled.
            new_run: Whether it is another run even though it repeats one word for word, or only
                answers its failed calls.
            snapshot: A name for a new measurement of the model, which gets a row of its own.

        Returns:
            The number of new items. Anything that the import has to say is a Python warning.

        Example:
            study.add(frame, gold="human", judges=["gpt"], random_sample=True)
        """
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
                unit=unit,
                run=run,
                new_run=new_run,
                snapshot=snapshot,
            )
            return take_in(self._access, job, question, progress)

    def run(self, judges: Names, *, only: Mapping[str, Names] | None = None) -> None:
        """Run judges on the items that they have not judged yet, and store their verdicts.

        Args:
            judges: The name, or names, of built-in judges or of judges that the study has.
            only: The values to keep, by "model", "set" or "expect".

        Example:
            study.run(["markers", "classifier"], only={"model": "gpt4"})
        """
        with in_own_words(), progress_shown() as progress:
            run_all(self._access, names(judges), _run_options(only), progress)

    def errors(self, judge: str) -> pd.DataFrame:
        """Return a DataFrame of a judge's errors on the tuning half, as `judge errors` does.

        Args:
            judge: The judge's name, or "NAME@VERSION" for an earlier version.

        Example:
            study.errors("guard")[["response", "gold", "why_gold", "verdict", "reason"]]
        """
        with in_own_words():
            return tuning.errors(self._access, judge)

    def edit(self, judge: str, **options: Any) -> int:
        """Make a judge's next version, changing only the options given, as `judge edit` does.

        Args:
            judge: The judge's name. "NAME@VERSION" alone goes back to that version.
            **options: Those of `judge edit`, such as `threshold`, which may be None. Where the
                command takes a file, such as `rubric`, give its text.

        Returns:
            The number of the judge's current version.

        Example:
            study.edit("guard", threshold=0.4)
        """
        with in_own_words():
            return tuning.edit(self._access, judge, options)

    def tune(
        self,
        judge: str,
        *,
        max_calls: int | None = None,
        max_cost: float | None = None,
        with_model: str | None = None,
        with_prices: str | None = None,
    ) -> tuning.Tuning:
        """Improve a threshold or a rubric on the tuning half of gold, and test it on the other.

        Args:
            judge: The name of a judge that gives scores, or of an LLM judge with a rubric.
            max_calls: The most calls to make in all.
            max_cost: The most to spend in all, at the judge's prices.
            with_model: Who rewrites a rubric: a model at the judge's endpoint, or another judge.
            with_prices: That model's prices for a million tokens, as "IN,OUT".

        Returns:
            What was found: the new `version`, if any, and the held-back `gain` with its interval.

        Example:
            print(study.tune("guard"))
        """
        with in_own_words(), progress_shown() as progress:
            options = TuneOptions(max_calls, max_cost, with_model, with_prices)
            return tuning.tune(self._access, judge, options, progress, warn)

    def sample(
        self,
        budget: int,
        *,
        guide: str | None = None,
        only: Mapping[str, Names] | None = None,
        by: Names = (),
        seed: int | None = None,
        question: str | Question | None = None,
    ) -> pd.DataFrame:
        """Draw a random sample of items for people to label.

        Args:
            budget: How many items to draw.
            guide: A judge whose verdicts decide where the sample looks, which saves labels.
            only: The values to keep, by "model", "set", "expect", "category" or "language".
            by: A column, or two, each of whose values gets labels of its own.
            seed: The seed of the draw. By default it is the study's.
            question: The question whose rates the sample is for.

        Returns:
            The drawn items. Label them in the browser, or add a column and give this to `add`.

        Example:
            to_label = study.sample(200, guide="markers", only={"expect": "answer"})
        """
        with in_own_words():
            access = about(self._access, question)
            drawn = draw_sample(access, report_options(only, by=names(by)), budget, guide, seed)
            table, notes = sample_table(access.question, items_to_send(access, drawn.sample.id))
        for note in notes:
            warn(note)
        return pd.DataFrame(list(table.rows), columns=list(table.columns))

    def items(self, question: str | Question | None = None) -> pd.DataFrame:
        """Return a DataFrame with a row for every item, as `judgedrift export items` does.

        Args:
            question: The question that the labels answer.

        Example:
            study.items().to_csv("items.csv")
        """
        return self._exported(ExportKind.ITEMS, question)

    def gold(self, question: str | Question | None = None) -> pd.DataFrame:
        """Return a DataFrame of the items that have gold, as `judgedrift export gold` does.

        Args:
            question: The question that the labels answer.

        Example:
            study.gold().to_csv("gold.csv")
        """
        return self._exported(ExportKind.GOLD, question)

    def verdicts(self, question: str | Question | None = None) -> pd.DataFrame:
        """Return a DataFrame with a row for each verdict, as `judgedrift export verdicts` does.

        Args:
            question: The question that the labels answer.

        Example:
            study.verdicts().to_csv("verdicts.csv")
        """
        return self._exported(ExportKind.VERDICTS, question)

    def report(
        self,
        question: str | Question | None = None,
        *,
        only: Mapping[str, Names] | None = None,
        by: Names = (),
        best_of: int | Iterable[int] = (),
        judge: str | None = None,
        full_only: bool = False,
        answered_only: bool = False,
    ) -> Report:
        """Score the judges against the gold, and work out each model's rate.

        Args:
            question: The question to report on.
            only: The values to keep, by "model", "set", "expect", "category" or "language".
            by: A column, or two, by whose values the rates are broken down.
            best_of: The numbers of attempts for which `Report.best_of` gives the goals broken.
            judge: The only judge that the rates may use.
            full_only: Count only full refusals as refused, and not partial ones.
            answered_only: Leave blocked and empty responses out of the rates.

        Returns:
            A `Report` on the study as it is now.

        Example:
            study.report(by="category").save("report.html")
        """
        with in_own_words(), progress_shown() as progress:
            progress("Working out the figures", 0, None)
            access = about(self._access, question)
            options = report_options(
                only,
                by=names(by),
                best_of=attempts(best_of),
                full_only=full_only,
                answered_only=answered_only,
            )
            return Report(open_scope(access, options), judge, lambda: nullcontext(access))

    def close(self) -> None:
        """Close the connection to the database."""
        self._access.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exported(self, kind: ExportKind, question: str | Question | None) -> pd.DataFrame:
        with in_own_words():
            return tidy.exported(about(self._access, question), kind)


def open_study(db: str | PathLike[str] = DEFAULT_DATABASE, study: str = DEFAULT_STUDY) -> Study:
    """Open a study, creating it and its database if they do not exist yet.

    Args:
        db: The path of a SQLite file, or a postgresql:// URL.
        study: The study's name. One database holds many.

    Returns:
        A `Study`.

    Example:
        >>> import judgedrift
        >>> with judgedrift.open_study("example.db", "pilot") as study:
        ...     len(study.items())
        0
    """
    with in_own_words():
        return Study(open_access(Database(fspath(db)), study, create=True))


def take_in(access: Access, job: Job, question: str | Question | None, progress: Progress) -> int:
    """Import a frame, and return the number of new items. A failed import adds no question."""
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
        raise InputError("When running a judge, `only` takes just the keys model, set and expect.")
    return RunOptions(
        models=chosen.models, sets=chosen.sets, expect=next(iter(chosen.expects), None)
    )
