"""Divide a conversation into the prompt, the turns before it and the response."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile
from typing import Any

from db.steps import MESSAGE, MODELS_OWN, WITH_A_TOOL, Step, uses_tools
from judges.client.json_values import objects
from judges.client.messages import Message, StepReader, role_of
from judges.client.reasoning import may_hold_reasoning, split_reasoning


class Unit(StrEnum):
    """How much of a conversation is the response. By default, all of one that has tool calls."""

    LAST = "last"
    WHOLE = "whole"


@dataclass(frozen=True)
class Conversation:
    steps: list[Step]
    # Each piece of reasoning, with the place in `steps` of the message that it came with.
    thoughts: list[tuple[int, str]]
    # The last message ends within its reasoning.
    is_unfinished: bool = False
    # The place of the request, if its message is marked as the input, as Inspect marks it.
    task: int | None = None

    @property
    def reasoning(self) -> str | None:
        return "\n\n".join(thought for _, thought in self.thoughts) or None

    def divided(self, unit: Unit) -> tuple[list[Step], "Conversation"]:
        """Return the steps up to and including the request, and the response that follows it."""
        steps = self.steps
        requests = [place for place, step in enumerate(steps) if step["role"] == "user"]
        own = [place for place, step in enumerate(steps) if step["role"] in MODELS_OWN]
        own = [place for place in own if requests and place > requests[0]] or [len(steps)]
        if unit == Unit.WHOLE and self.task is not None:
            start = self.task + 1
        else:
            answer = own[0] if unit == Unit.WHOLE else own[-1]
            start = max((place + 1 for place in requests if place < answer), default=0)
        later = (place for place in requests if place >= start)
        end = len(steps) if unit == Unit.WHOLE else next(later, len(steps))
        thoughts = [(place - start, text) for place, text in self.thoughts if place >= start]
        return steps[:start], Conversation(steps[start:end], thoughts, self.is_unfinished)


def is_conversation(value: Any) -> bool:
    """Tell whether a value is a list of chat messages."""
    messages = objects(value)
    return bool(messages) and len(messages) == len(value) and all(map(role_of, messages))


def has_tool_calls(messages: Sequence[Message]) -> bool:
    """Tell whether any of the messages calls a tool, or holds a tool's result."""
    for message in messages:
        if role_of(message) in WITH_A_TOOL or message.get("tool_calls"):
            return True
        if not isinstance(message.get("content"), str) or message.get("function_call"):
            reader = StepReader()
            reader.add(message)
            if uses_tools(reader.steps):
                return True
    return False


def continued(prompt: str | Sequence[Message], sequel: Sequence[Message]) -> list[Message]:
    """Return a prompt's messages and then a response's, which may begin by repeating the prompt."""
    asked = (
        [{"role": "user", "content": prompt, "source": "input"}]
        if isinstance(prompt, str)
        else prompt
    )
    opening = list(takewhile(lambda message: role_of(message) in ("system", "user"), sequel))
    repeated = read_conversation(opening).steps
    if list(sequel[: len(asked)]) == list(asked) or all(
        step in repeated for step in read_conversation(asked).steps
    ):
        return list(sequel)
    return [*asked, *sequel]


def read_conversation(messages: Sequence[Message], *, is_run: bool = True) -> Conversation:
    """Read messages as steps. Blank ones are left out, and reasoning is moved out of its tags.

    For `is_run`, see `StepReader`.
    """
    reader, thoughts, is_unfinished, task = StepReader(is_run=is_run), [], False, None
    steps = reader.steps
    for message in messages:
        first, role, is_unfinished = len(steps), role_of(message) or MESSAGE, False
        reader.add(message, role)
        for step in steps[first:]:
            if step["role"] == MESSAGE and may_hold_reasoning(step["content"]):
                step["content"], tagged, is_unfinished = split_reasoning(step["content"])
                reader.thoughts += filter(None, [tagged])
        steps[first:] = [
            step for step in steps[first:] if "tool" in step or step["content"].strip()
        ]
        if role == "user" and message.get("source") == "input" and steps[first:]:
            task = len(steps) - 1
        if reader.thoughts:
            thoughts.append((first, "\n".join(dict.fromkeys(reader.thoughts))))
            reader.thoughts.clear()
    return Conversation(steps, thoughts, is_unfinished, task)
