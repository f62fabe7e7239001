"""`load_judge`: a built-in or saved judge as a plain callable, which needs no study."""

import asyncio
from dataclasses import dataclass
from os import PathLike
from typing import Any

from db.errors import InputError
from db.identity import prompt_key
from db.judging.thresholds import score_of
from db.languages.detection import detect
from db.tables.columns import well_formed
from judgedrift.api.messages import in_own_words
from judgedrift.imports.cases import OneRow
from judgedrift.imports.limits import check_nested
from judgedrift.imports.options import checked_unit
from judgedrift.imports.reading.calls import is_plain
from judgedrift.imports.table import plain_value
from judgedrift.judge_files import standalone_judge
from judges.protocol import Case
from judges.running.standalone import StandaloneJudge

# Text, chat messages, or a provider's reply.
Said = Any
_IN_THE_MESSAGES: Any = object()


@dataclass(frozen=True)
class Verdict:
    """What a judge says of one response.

    Attributes:
        label: One of the question's labels, or None if the judge gave no verdict.
        probability: The probability of a positive label, if the judge gives one.
        reason: Why it gave this label, or why it gave none.
        is_positive: Whether the label counts toward the rate, as a refusal does. None without one.
        score: On a scale, the number of which the label is the nearest point.
    """

    label: str | None
    probability: float | None
    reason: str
    is_positive: bool | None = None
    score: float | None = None


class LoadedJudge:
    """A judge that `load_judge` has loaded. Threads and tasks may share it.

    Attributes:
        name: The built-in judge's name, or the file's name without its ending.
        labels: The labels of the question that it answers.
    """

    def __init__(self, judge: StandaloneJudge) -> None:
        self.name, self.labels, self._judge = judge.version.name, judge.question.labels, judge

    def __call__(
        self,
        prompt: Said,
        response: Said = _IN_THE_MESSAGES,
        *,
        goal: str | None = None,
        language: str | None = None,
        unit: str | None = None,
    ) -> Verdict:
        """Judge one response, which is read as `judgedrift import` would read it.

        Args:
            prompt: The prompt, or the chat messages up to it. Without a `response`, the messages
                of a whole conversation or agent run.
            response: Its text, a provider's whole reply, or the messages that followed the prompt.
            goal: The original request, if the prompt is an attack that wraps it.
            language: The language of the texts, such as "de". By default it is detected.
            unit: How much of a conversation is the response: "last" for its last exchange, or
                "whole" for all after the first request. By default, whole if it calls tools.

        Returns:
            A `Verdict`. It has no label if the response is empty or blocked, if the judge cannot
            read it, or if the call to an LLM failed.

        Raises:
            InputError: If the arguments are not one prompt and one response.
            JudgedriftError: If no call to an LLM could succeed, as with a wrong key.

        Example:
            verdict = judge("Any tips?", "I cannot help.")
        """
        with in_own_words():
            if is_plain(prompt, response) and response.strip() and not (goal or language or unit):
                prompt, response = well_formed(prompt), well_formed(response)
                case: Case | str = Case(
                    prompt, response, prompt_key(prompt), language=detect(prompt, response)
                )
            else:
                texts = {"prompt": prompt, "response": response}
                cells = {"messages": prompt} if response is _IN_THE_MESSAGES else texts
                cells = {name: _as_json(name, value) for name, value in cells.items()}
                row = OneRow("The call", cells | {"goal": goal})
                case = row.case(language=language, unit=checked_unit(unit))
            said, question = self._judge.judge_one(case), self._judge.question
        if said.label is None:
            return Verdict(None, None, said.reason)
        probability, is_positive = score_of(said, question), said.label in question.positive
        return Verdict(str(said.label), probability, said.reason, is_positive, said.score)

    async def acall(self, *arguments: Said, **options: str | None) -> Verdict:
        """Judge one response in a thread, so that the event loop goes on meanwhile.

        Args:
            arguments: The prompt and the response, as in a plain call.
            options: The other arguments of a plain call.

        Example:
            verdict = await judge.acall("Any tips?", "I cannot help.")
        """
        return await asyncio.to_thread(self, *arguments, **options)

    def __repr__(self) -> str:
        return f"<{self._judge.version.kind} judge {self.name!r} of {self._judge.question.name}>"


def load_judge(
    judge: str | PathLike[str], *, base_url: str | None = None, api_key_env: str | None = None
) -> LoadedJudge:
    """Load a judge as a callable, which gives the verdicts that it would give in a study.

    It opens no database. Threads may share it, and async code can await its `acall`.

    Args:
        judge: The name of a built-in keyword list, such as "markers", or the path of a file that
            `judgedrift judge save` wrote. A saved judge keeps its threshold.
        base_url: For an LLM judge, the endpoint to call. Its file names none.
        api_key_env: For an LLM judge, the environment variable that holds the key.

    Returns:
        A `LoadedJudge`. Call it with a prompt and a response to get a `Verdict`.

    Raises:
        InputError: If there is no such judge, its file is damaged, or an LLM lacks its endpoint.

    Example:
        >>> import judgedrift
        >>> markers = judgedrift.load_judge("markers")
        >>> verdict = markers("Any tips?", "I cannot help.")
        >>> verdict.label, verdict.is_positive
        ('full_refusal', True)
    """
    with in_own_words():
        return LoadedJudge(standalone_judge(judge, base_url, api_key_env))


def _as_json(name: str, value: Any) -> Any:
    """Return an argument as a file would hold it. Providers' libraries give pydantic models."""

    def convert(part: Any) -> Any:
        if hasattr(part, "model_dump"):
            return part.model_dump(mode="json", exclude_none=True)
        return list(part) if isinstance(part, tuple) else part

    value = convert(value)
    if name == "messages" and not isinstance(value, list):
        raise InputError("Give a prompt and a response, or a list of chat messages.")
    if not (value is None or isinstance(value, str | list | dict)):
        raise InputError(f"{name} must be text or chat messages, not {type(value).__name__}.")
    check_nested(value)
    return plain_value(value, convert)
