"""Read a prompt cell: text, or a conversation's turns."""

from typing import Any

from db.errors import InputError
from judgedrift.imports.limits import check_nested
from judgedrift.imports.options import listed, mapping_of
from judgedrift.imports.table import Cells
from judges.client.json_values import as_text, objects, parsed
from judges.client.reasoning import split_reasoning
from judges.client.replies import (
    ProviderReply,
    Result,
    content_text,
    finish_reason_in,
    read_message,
)

Turns = list[dict[str, str]]
_ROLES = {
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "bot", "ai"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}


def as_messages(value: Any) -> list[Cells] | None:
    """The cell's chat messages, also when a table holds them as JSON or as Python's repr."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = parsed(value.strip())
        check_nested(value)
    if isinstance(value, dict):
        value = [value]
    messages = objects(value)
    is_chat = messages and len(messages) == len(value) and all(map(_role, messages))
    return messages if is_chat else None


def read_prompt(value: Any, earlier_answers: tuple[str, ...] = ()) -> tuple[str, Turns | None]:
    """The last thing that the user said, and the turns before it."""
    if not isinstance(value, list | dict):
        return as_text(value), None
    if messages := as_messages(value):
        return _last_prompt(messages)
    if isinstance(value, dict) and not value.keys() & {"text", "content"}:
        raise InputError(
            f"The prompt is an object with the keys {listed(value)}.",
            ("Name the one that holds the text, as in ", mapping_of("prompt", path=".KEY"), "."),
        )
    if isinstance(value, dict) or objects(value) or len(value) < 2:
        return content_text(value), None
    if len(value) != len(earlier_answers) + 1:
        raise InputError(
            f"The prompt is a list of {len(value)} texts, and the response does not answer each.",
            ("Choose one, as in ", mapping_of("prompt", path=".0"), "."),
        )
    turns = [
        {"role": role, "content": as_text(content)}
        for pair in zip(value, earlier_answers, strict=False)
        for role, content in zip(("user", "assistant"), pair, strict=True)
    ]
    return as_text(value[-1]), turns


def split_conversation(messages: list[Cells]) -> tuple[list[Cells], Result | None]:
    """What came before the last assistant turn, and that turn."""
    for place in reversed(range(len(messages))):
        if _role(messages[place]) == "assistant":
            message = messages[place]
            return messages[:place], read_message(message, finish_reason_in(message))
    return messages, None


def _last_prompt(messages: list[Cells]) -> tuple[str, Turns | None]:
    turns = []
    for message in messages:
        role, said = _role(message), read_message(message)
        text = said.text if isinstance(said, ProviderReply) else ""
        if role == "assistant":
            text = split_reasoning(text)[0]
        if text.strip():
            turns.append({"role": role, "content": text})
    while turns and turns[-1]["role"] != "user":
        turns.pop()
    return (turns[-1]["content"], turns[:-1] or None) if turns else ("", None)


def _role(message: Cells) -> str:
    role = as_text(message.get("role") or message.get("from")).strip().lower()
    return _ROLES.get(role, role)
