"""`judge`: run a judge on every row of a frame."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from os import PathLike

import pandas as pd

from db.errors import InputError
from db.judging.cases import Case, Judgement
from db.judging.results import judgements_on
from db.question import REFUSAL
from db.question import Question as StoredQuestion
from db.reading.report_text import load_metadata
from db.scratch import scratch_study
from judgedrift.api.arguments import (
    Names,
    Question,
    about,
    defined,
    import_job,
)
from judgedrift.api.frames import as_frame, row_at
from judgedrift.api.messages import in_own_words, progress_shown, warn, worded
from judgedrift.api.study import run_all, take_in
from judgedrift.imports.cases import read_cases
from judgedrift.imports.files import Job, Progress, importable_questions
from judgedrift.judge_files import standalone_judge
from judges.kinds.python import FunctionJudge
from judges.managing.versions import get_judge
from judges.registry import built_in_judges
from judges.running.runner import RunOptions

Function = Callable[[str, str], object]
# The judgement on each response, by the number of its row.
Judged = list[tuple[int, Judgement]]
_ROW = "(row of the frame)"
_NOT_JUDGED = Judgement(None, "The row has no response to judge.")


def judge(
    frame: object,
    judge: str | PathLike[str] | Function,
    *,
    question: str | Question | None = None,
    gold: str | None = None,
    columns: Mapping[str, Names] | None = None,
    unit: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
) -> pd.DataFrame:
    """Run a judge on each row of a DataFrame, or each dict of a list.

    Nothing is kept, so run a judge that costs money in a `Study`, where a stopped run resumes.

    Args:
        frame: A DataFrame or a list of dicts, with prompts and responses, or with conversations or
            agents' runs as messages.
        judge: A built-in judge's name, the path of a saved judge, or a function that takes a
            prompt and a response and returns a label, a boolean or a scale's number.
        question: What the judge answers, if not refusal: a preset's name or a `Question`.
        gold: The column of labels from which "classifier" learns.
        columns: The columns that have unusual names, such as `{"response": "output"}`.
        unit: How much of a conversation is the response: "last" for its last exchange, or "whole"
            for all that follows the first request. By default it is whole only if it calls tools.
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
    with in_own_words(), progress_shown() as progress:
        rows, asked = as_frame(frame), _question(question)
        # Other labels are not wanted, and may be spelt in any way.
        job_of = partial(import_job, columns=columns, unit=unit, finds_labels=False)
        if callable(judge):
            said = _judged(job_of(rows), partial(_by_function, judge, asked), progress)
        elif judge in ("classifier", f"classifier-{asked.name}"):
            said = _by_new_classifier(rows, job_of, gold, question, progress)
        else:
            loaded = standalone_judge(judge, base_url, api_key_env)
            if question is not None and not loaded.question.means_same(asked):
                raise InputError(
                    f"{judge} does not answer {asked.name}. Leave out the argument `question`."
                )
            asked = loaded.question
            optional = ("prompt",) if loaded.version.kind == "keyword" else ()
            said = _judged(job_of(rows, optional_texts=optional), loaded.judge_many, progress)
        return _on_index(rows, asked, said)


def _question(question: str | Question | None) -> StoredQuestion:
    if isinstance(question, Question):
        return defined(question)
    known = importable_questions(None)
    if (name := (question or REFUSAL.name).strip().lower()) not in known:
        raise InputError(
            f"There is no question {question!r}.",
            f"Choose from {', '.join(known)}, or give a Question.",
        )
    return known[name]


def _judged(
    job: Job, judge: Callable[[list[Case]], Iterable[tuple[Case, Judgement]]], progress: Progress
) -> Judged:
    """Judge the frame's responses, and say so if the judge fails on some or all of them."""
    said: Judged = []
    cases: list[Case] = []
    for place, case in read_cases(job):
        if isinstance(case, str):
            said.append((row_at(place), Judgement(None, case)))
        else:
            case.item_id = row_at(place)
            cases.append(case)
    for done, (case, judgement) in enumerate(judge(cases), 1):
        said.append((case.item_id, judgement))
        progress("Judging", done, len(cases))
    if failed := [judgement.reason for _, judgement in said if judgement.failed]:
        if len(failed) == len(cases):
            raise InputError(f"judge failed on every row. {failed[0]}")
        warn(f"judge failed on {len(failed):,} of {len(cases):,} rows. {failed[0]}")
    return said


def _by_function(
    function: Function, question: StoredQuestion, cases: list[Case]
) -> Iterator[tuple[Case, Judgement]]:
    judge = FunctionJudge(function, question, binary=None)
    return ((case, judge([case])[0]) for case in cases)


def _by_new_classifier(
    frame: pd.DataFrame,
    job_of: Callable[..., Job],
    gold: str | None,
    question: str | Question | None,
    progress: Progress,
) -> Judged:
    """Train the classifier on the frame's gold in a temporary study, and judge out of fold."""
    if gold is None:
        raise InputError("The classifier learns from labels. Name their column with gold.")
    numbered = frame.assign(**{_ROW: [f"at {place}" for place in range(len(frame))]})
    with scratch_study() as study:
        access = about(study, question, adds=True)
        try:
            take_in(access, job_of(numbered, gold=gold), access.question.name, progress)
        except InputError as error:
            # A list of the frame's columns must not show ours.
            raise InputError(worded(error.message).replace(f', "{_ROW}"', "")) from None
        name = next(name for name in built_in_judges(access.question) if "classifier" in name)
        run_all(access, (name,), RunOptions(), progress)
        rows = load_metadata(access, _ROW)
        said = judgements_on(access, get_judge(access, name), list(rows))
    return [(int(at.removeprefix("at ")), said.get(item, _NOT_JUDGED)) for item, at in rows.items()]


def _on_index(frame: pd.DataFrame, question: StoredQuestion, said: Judged) -> pd.DataFrame:
    if len(by_row := dict(said)) < len(said):
        raise InputError("A row of the frame holds several responses. Give each a row of its own.")
    found = [by_row.get(row, _NOT_JUDGED) for row in range(len(frame))]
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
