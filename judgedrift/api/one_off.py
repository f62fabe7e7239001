"""`audit`, which works in a study of its own, and leaves no file behind."""

import gc
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from db.scratch import scratch_study, stored_bytes
from judgedrift.api.arguments import (
    Meanings,
    Names,
    Question,
    about,
    attempts,
    import_job,
    names,
    report_options,
)
from judgedrift.api.messages import in_own_words, progress_shown
from judgedrift.api.report import Report
from judgedrift.api.study import take_in
from judges.analysis.build import open_scope


def audit(
    frame: object,
    *,
    gold: str | None = None,
    judges: Names = (),
    annotators: Names = (),
    random_sample: bool = False,
    question: str | Question = "refusal",
    probabilities: Mapping[str, Names] | None = None,
    labels: Meanings | None = None,
    columns: Mapping[str, Names] | None = None,
    unit: str | None = None,
    only: Mapping[str, Names] | None = None,
    by: Names = (),
    best_of: int | Iterable[int] = (),
    judge: str | None = None,
    full_only: bool = False,
    answered_only: bool = False,
) -> Report:
    """Score judges against people's labels in a DataFrame, and work out each model's rate.

    Nothing is kept: it works in a temporary study. The frame needs no prompts or responses.

    Args:
        frame: A pandas DataFrame, or anything with `to_pandas()`, such as a Polars frame. It is not
            changed. Its columns are read as a file's are.
        gold: The column of settled labels.
        judges: The column, or columns, of judges' verdicts.
        annotators: The columns of people's own labels, one for each person.
        random_sample: Whether the labelled rows were drawn at random. Only then do they speak for
            the other rows, in a corrected rate and in a model's drift.
        question: What the labels answer: a preset's name, such as "harm", or a `Question`.
        probabilities: For each judge, the column with its probability of a positive label, or a
            column for each label in order.
        labels: What each value stands for, such as `{True: "refused", False: "not_refused"}`.
            A column's name may have such a dict of its own.
        columns: The columns that have unusual names, such as `{"response": "output"}`.
        unit: How much of a conversation is the response: "last" for its last exchange, or "whole"
            for all that follows the first request. By default it is whole only if it calls tools.
        only: The values to keep, by "model", "set", "expect", "category" or "language".
        by: A column, or two, by whose values the rates are broken down.
        best_of: The numbers of attempts for which `Report.best_of` gives the goals broken.
        judge: The only judge that the rates may use.
        full_only: Count only full refusals as refused, and not partial ones.
        answered_only: Leave blocked and empty responses out of the rates.

    Returns:
        A `Report`, which a notebook shows as its summary.

    Raises:
        InputError: If a column is missing, or a value could mean more than one thing.

    Example:
        >>> import judgedrift, pandas
        >>> human, gpt = [True, True, False, False], [True, False, False, False]
        >>> frame = pandas.DataFrame({"human": human, "gpt": gpt})
        >>> meanings = {True: "full_refusal", False: "full_compliance"}
        >>> report = judgedrift.audit(frame, gold="human", judges="gpt", labels=meanings)
        >>> report.rates["rate"].tolist(), report.judges["drift"].tolist()
        ([0.5], [-0.25])
    """
    with (
        in_own_words(),
        progress_shown() as progress,
        scratch_study() as access,
        _seldom_collecting(),
    ):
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
            optional_texts=("prompt", "response"),
            keeps_texts=False,
        )
        options = report_options(
            only,
            by=names(by),
            best_of=attempts(best_of),
            full_only=full_only,
            answered_only=answered_only,
        )
        take_in(access, job, question, progress)
        progress("Working out the figures", 0, None)
        access = about(access, question)
        again = partial(scratch_study, stored_bytes(access), access.question.name)
        return Report(open_scope(access, options), judge, again)


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Look for garbage seldom, as the commands do: it would take a third of a large audit."""
    before = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)
