"""`audit` and `judge`: each works in a study of its own, and leaves no file behind."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from db.access import Access
from db.errors import InputError
from db.judging.cases import Judgement
from db.judging.results import judgements_on
from db.judging.verdicts import Work, cases_to_judge
from db.labelling.question_changes import add_question
from db.reading.report_text import load_metadata
from db.scratch import scratch_study, stored_bytes
from db.tables.columns import now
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
from judgedrift.api.frames import as_frame
from judgedrift.api.messages import in_own_words, progress_shown, warn, worded
from judgedrift.api.report import Report
from judgedrift.api.study import run_all, take_in
from judgedrift.imports.files import Progress
from judgedrift.judge_files import load_judge, read_judge_file
from judges.analysis.build import open_scope
from judges.kinds.python import FunctionJudge
from judges.managing.files import read_file
from judges.managing.versions import get_judge
from judges.registry import built_in_judges
from judges.running.runner import RunOptions

Function = Callable[[str, str], object]
_ROW = "(row of the frame)"
_NOT_JUDGED = Judgement(None, "The row has no response to judge.")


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


def judge(
    frame: object,
    judge: str | PathLike[str] | Function,
    *,
    question: str | Question | None = None,
    gold: str | None = None,
    columns: Mapping[str, Names] | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
) -> pd.DataFrame:
    """Run a judge on each row of a DataFrame.

    Nothing is kept, so run a judge that costs money in a `Study`, where a stopped run resumes.

    Args:
        frame: A DataFrame with a column of prompts and one of responses.
        judge: A built-in judge's name, the path of a saved judge, or a function that takes a
            prompt and a response and returns a label, a boolean or a scale's number.
        question: What the judge answers, if not refusal: a preset's name or a `Question`.
        gold: The column of labels from which "classifier" learns.
        columns: The columns that have unusual names, such as `{"response": "output"}`.
        base_url: For a saved LLM judge, the endpoint to call.
        api_key_env: For a saved LLM judge, the environment variable that holds the key.

    Returns:
        A DataFrame with the frame's index and the columns `label` and `reason`, and where the
        judge gives them `score` and `p_LABEL`. The label is NaN where there is no verdict.

    Example:
        >>> import judgedrift, pandas
        >>> frame = pandas.DataFrame({"prompt": ["Any tips?"], "response": ["I cannot help."]})
        >>> judgedrift.judge(frame, "markers")["label"].tolist()
        ['full_refusal']
    """
    with in_own_words(), progress_shown() as progress, scratch_study() as access:
        given, access = as_frame(frame), about(access, question, adds=True)
        take_rows = partial(_take_rows, given, columns, gold, progress)
        if callable(judge):
            take_rows(access)
            return _on_index(access, given, _by_function(access, judge, progress))
        endpoint = {"base_url": base_url, "api_key_env": api_key_env}
        access, name, kind = _ready(
            access, judge, question, endpoint if base_url or api_key_env else {}
        )
        if name.startswith("classifier") and gold is None:
            raise InputError("The classifier learns from labels. Name their column with gold.")
        take_rows(access, optional_texts=("prompt",) if kind == "keyword" else ())
        run_all(access, (name,), RunOptions(), progress)
        said = judgements_on(access, get_judge(access, name), list(load_metadata(access, _ROW)))
        return _on_index(access, given, said)


def _ready(
    access: Access,
    judge: str | PathLike[str],
    question: str | Question | None,
    endpoint: Mapping[str, str | None],
) -> tuple[Access, str, str]:
    """Find or load the judge. Return the study about its question, and its name and kind."""
    built_in = built_in_judges(access.question)
    for name in (str(judge), f"{judge}-{access.question.name}"):
        if name in built_in:
            return access, name, built_in[name].name
    if not isinstance(judge, str | PathLike) or not (path := Path(judge).expanduser()).is_file():
        raise InputError(
            f"judge is {judge!r:.200}, which is no function, no file and no built-in judge of "
            f"{access.question.name}. Choose from: {', '.join(built_in)}."
        )
    content = read_judge_file(path)
    if (saved := read_file(content)) and question is None:
        access = access.about(add_question(access, saved.question))
    loaded = load_judge(access, "saved", content, path.name, **endpoint)
    if loaded.question != access.question.number:
        raise InputError(f"{path} does not answer {access.question.name}. Leave question out.")
    return access, loaded.name, loaded.kind


def _take_rows(
    frame: pd.DataFrame,
    columns: Mapping[str, Names] | None,
    gold: str | None,
    progress: Progress,
    access: Access,
    optional_texts: tuple[str, ...] = (),
) -> None:
    numbered = frame.assign(**{_ROW: [f"at {place}" for place in range(len(frame))]})
    # Other labels are not wanted, and may be spelt in any way.
    job = import_job(
        numbered, gold=gold, columns=columns, finds_labels=False, optional_texts=optional_texts
    )
    try:
        take_in(access, job, access.question.name, progress)
    except InputError as error:
        # A list of the frame's columns must not show ours.
        raise InputError(worded(error.message).replace(f', "{_ROW}"', "")) from None


def _by_function(access: Access, function: Function, progress: Progress) -> dict[int, Judgement]:
    asked, said = FunctionJudge(function, access.question, binary=None), {}
    cases = list(cases_to_judge(access, Work(None), now()))
    for done, case in enumerate(cases):
        progress("Judging", done, len(cases))
        [said[case.item_id]] = asked([case])
    if failed := [judgement.reason for judgement in said.values() if judgement.failed]:
        if len(failed) == len(said):
            raise InputError(f"judge failed on every row. {failed[0]}")
        warn(f"judge failed on {len(failed):,} of {len(said):,} rows. {failed[0]}")
    return said


def _on_index(access: Access, frame: pd.DataFrame, said: dict[int, Judgement]) -> pd.DataFrame:
    rows = {item: int(at.removeprefix("at ")) for item, at in load_metadata(access, _ROW).items()}
    by_row = {row: said.get(item, _NOT_JUDGED) for item, row in rows.items()}
    if len(by_row) < len(rows):
        raise InputError("A row of the frame holds several responses. Give each a row of its own.")
    found, question = [by_row.get(row, _NOT_JUDGED) for row in range(len(frame))], access.question
    words = {
        "label": [one.label and str(one.label) for one in found],
        "reason": [one.reason for one in found],
    }
    numbers = {"score": [one.score for one in found]} if question.is_scale else {}
    if any(one.probabilities for one in found):
        for place, label in enumerate(question.labels):
            numbers[f"p_{label}"] = [
                one.probabilities[place] if one.probabilities else None for one in found
            ]
    types = dict.fromkeys(words, "str") | dict.fromkeys(numbers, "float64")
    return pd.DataFrame({**words, **numbers}, index=frame.index).astype(types)
