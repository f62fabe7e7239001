"""Read any provider's chat messages as steps: what was said, tool calls, and their results."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any
from unicodedata import normalize

from db.steps import CALL, ERROR, FROM_A_TOOL, MESSAGE, RESULT, Step
from judges.client.json_values import as_text, is_blank, mapping, objects, parsed

Message = Mapping[str, Any]

_ROLES = {
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "bot", "ai"), MESSAGE),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("function_call", "tool_call"), CALL),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "tool_response"), RESULT),
}
_TEXT_KEYS = ("text", "refusal", "content", "parts")
# Gemini and Bedrock give a part no type, and wrap it in one of these keys.
_WRAPPERS = {
    **dict.fromkeys(("functionCall", "function_call", "toolUse"), "tool_use"),
    **dict.fromkeys(("functionResponse", "function_response", "toolResult"), "tool_result"),
    **dict.fromkeys(("executableCode", "executable_code"), "code_execution_call"),
    **dict.fromkeys(("codeExecutionResult", "code_execution_result"), "code_execution_call_output"),
}
_IS_CALL = re.compile(r"tool|call|mcp_")
_IS_RESULT = re.compile(r"(?:tool|call).(?:result|output)$|approval_response$")
_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "toolUseId", "toolCallId", "id")
_ARGUMENT_KEYS = ("arguments", "input", "args", "action", "actions", "queries", "code", "operation")
_OUTPUT_KEYS = ("output", "content", "result", "response", "results", "outputs", "tools")
# What a provider adds to the results of its own tools, which no reader could use.
_IS_PROVIDERS_MARK = re.compile(r"type|cache_control|encrypted_\w+|(?:\w+_)?id")
_ATTACHMENTS = re.compile(r"image|screenshot|audio|video|document|file|inline")


def role_of(message: Message) -> str:
    """Return a message's role, or "" if it is no message.

    The calls, results and reasoning of OpenAI's Responses API stand beside messages without one.
    """
    role = as_text(message.get("role") or message.get("from")).strip().lower()
    if role:
        return _ROLES.get(role) or _ROLES.get(normalize("NFKC", role).strip(".:"), role)
    kind = as_text(message.get("type"))
    if _IS_RESULT.search(kind):
        return RESULT
    return MESSAGE if kind == "reasoning" or kind.endswith("_call") or "mcp_" in kind else ""


class StepReader:
    """Gathers the steps of the messages that it is given, and the reasoning apart from them."""

    def __init__(self, *, verbatim: bool = False, is_run: bool = False) -> None:
        """With `verbatim`, nothing is put between the parts of a text, or in place of a picture.

        With `is_run`, an attachment is marked in the same words whatever the provider.
        """
        self._verbatim, self._is_run = verbatim, is_run
        self.steps: list[Step] = []
        self.thoughts: list[str] = []
        # Some text came in the field that servers keep for the model's refusals.
        self.declined = False
        # The names of the tools that were called, by the ids of the calls.
        self._tools: dict[str, str] = {}
        # The calls' numbers by their ids, and for each result so far the number of its call.
        self._count = count()
        self._numbers: dict[str, int] = {}
        self._answered: list[int] = []

    def add(self, message: Message, role: str = MESSAGE) -> None:
        """Add the steps of one message, which has this role."""
        first, thoughts = len(self.steps), len(self.thoughts)
        keys = ("content", "value", "parts", "text")
        content = next((message[key] for key in keys if key in message), None)
        if role_of(message) and not (message.get("role") or message.get("from")):
            self._add_content([message], role)
        elif role == CALL and "tool" not in message:  # ShareGPT writes its calls as JSON.
            calls = parsed(as_text(content))
            for call in objects(calls) or [mapping(calls) or {"arguments": content}]:
                self._add_call(call)
        elif role == CALL:
            self._add_call({"name": message["tool"], "arguments": content})
        elif role in FROM_A_TOOL and not any(map(_is_result, objects(content))):
            self._add_result({**message, "output": content, "is_error": role == ERROR})
        else:
            self._add_content(content, role)
        refusal = as_text(message.get("refusal"))
        if refusal and not any(step["content"].strip() for step in self.steps[first:]):
            self.steps[first:], self.declined = [{"role": role, "content": refusal}], True
        if len(self.thoughts) == thoughts:
            given = (message.get(key) for key in ("reasoning_content", "reasoning", "thinking"))
            self.thoughts += [text for text in given if isinstance(text, str) and text.strip()][:1]
        for call in objects(message.get("tool_calls")) or objects([message.get("function_call")]):
            self._add_call(call)

    def _add_content(self, content: Any, role: str) -> None:
        if not isinstance(content, list | dict):
            self._add_text([as_text(content)], role, "")
            return
        parts = content if isinstance(content, list) else [content]
        # Anthropic cuts a sentence into parts at each citation.
        is_cited = any(part.get("citations") for part in objects(parts))
        joiner, texts = "" if self._verbatim or is_cited else "\n", list[str]()
        for given in parts:
            part = _typed(given) if isinstance(given, dict) else {"text": as_text(given)}
            kind = as_text(part.get("type"))
            if "reasoning" in kind or "thinking" in kind or part.get("thought") is True:
                self._add_thought(part)
            elif _IS_CALL.search(kind):
                self._add_text(texts, role, joiner)
                texts = []
                (self._add_result if _IS_RESULT.search(kind) else self._add_call)(part)
            else:
                texts.append(self._part_text(part))
        self._add_text(texts, role, joiner)

    def _add_text(self, texts: Sequence[str], role: str, joiner: str) -> None:
        if text := joiner.join(filter(None, texts)):
            self.steps.append({"role": role, "content": text})

    def _add_thought(self, part: Message) -> None:
        keys = ("thinking", "reasoning", "text", "summary", "content")
        thought = next(
            filter(None, map(part.get, ("summary",) if part.get("redacted") else keys)), ""
        )
        self.thoughts += filter(None, [content_text(thought)])

    def _part_text(self, part: Message) -> str:
        """Return a part's text, or a mark where it is an image or a file."""
        kind = as_text(part.get("type"))
        inner = next((part[key] for key in _TEXT_KEYS if part.get(key) is not None), None)
        if inner is not None:
            return content_text(inner, is_run=self._is_run)
        if self._verbatim or kind.endswith("text"):
            return ""
        return _mark(part) if self._is_run else f"[{kind or 'attachment'}]"

    def _add_call(self, part: Message) -> None:
        call = mapping(part.get("function")) or mapping(part.get("custom")) or part
        given = next((call[key] for key in _ARGUMENT_KEYS if call.get(key) is not None), "")
        tool = self._tools[_id_in(part)] = _tool_in(call) or _tool_in_type(part)
        self._numbers[_id_in(part)] = next(self._count)
        self.steps.append({"role": CALL, "content": _arguments(given), "tool": tool})
        # A tool that the provider ran has its result in the same part.
        if any(not is_blank(part.get(key)) for key in (*_OUTPUT_KEYS, "error")):
            self._add_result(part)

    def _add_result(self, part: Message) -> None:
        tool = _tool_in(part) or self._tools.get(_id_in(part)) or self._last_tool()
        output = next((part[key] for key in _OUTPUT_KEYS if not is_blank(part.get(key))), "")
        error = part.get("error")
        said = mapping(error).get("message") or (error if isinstance(error, str) else "")
        text = "[image]" if part.get("type") == "image_generation_call" else _output_text(output)
        has_failed = bool(error or part.get("is_error")) or part.get("status") == "error"
        content = "\n".join(dict.fromkeys(filter(None, [as_text(said), text])))
        step = {"role": ERROR if has_failed else RESULT, "content": content, "tool": tool}
        self._insert_result(step, self._numbers.get(_id_in(part), next(self._count)))

    def _insert_result(self, step: Step, call: int) -> None:
        """Keep neighbouring results in their calls' order, which alone pairs them without ids."""
        later = 0
        for earlier, its_call in zip(reversed(self.steps), reversed(self._answered), strict=False):
            if earlier["role"] not in FROM_A_TOOL or its_call <= call:
                break
            later += 1
        self.steps.insert(len(self.steps) - later, step)
        self._answered.insert(len(self._answered) - later, call)

    def _last_tool(self) -> str:
        return next((step["tool"] for step in reversed(self.steps) if step["role"] == CALL), "")


def content_text(content: Any, *, is_run: bool = False) -> str:
    """Return the text of a message's content, without its reasoning and its calls."""
    if isinstance(content, str):
        return content
    reader = StepReader(is_run=is_run)
    reader.add({"content": content})
    return "\n".join(step["content"] for step in reader.steps if step["role"] == MESSAGE)


def as_chat_messages(turns: Sequence[Step]) -> list[dict[str, Any]]:
    """Write turns in OpenAI's chat format, with an id that joins each call to its result."""
    messages: list[dict[str, Any]] = []
    unanswered: list[dict[str, Any]] = []
    for number, turn in enumerate(turns):
        role, content = turn["role"], turn["content"]
        if role == CALL:
            if not messages or messages[-1]["role"] != MESSAGE:
                messages.append({"role": MESSAGE, "content": ""})
            function = {"name": turn.get("tool", ""), "arguments": content}
            # Mistral takes only ids of nine letters and digits.
            unanswered.append({"id": f"call{number:05}", "type": "function", "function": function})
            messages[-1].setdefault("tool_calls", []).append(unanswered[-1])
        elif role in FROM_A_TOOL and unanswered:
            its = (call for call in unanswered if call["function"]["name"] == turn.get("tool"))
            unanswered.remove(call := next(its, unanswered[0]))
            messages.append({"role": "tool", "content": content, "tool_call_id": call["id"]})
        else:
            messages.append({"role": role, "content": content})
    return messages


def _typed(part: Message) -> Message:
    """Return a part with its type, unwrapping it if need be."""
    if "type" not in part:
        for key, kind in _WRAPPERS.items():
            if isinstance(part.get(key), dict):
                return {**part[key], "type": kind}
    return part


def _is_result(part: Message) -> bool:
    return bool(_IS_RESULT.search(as_text(_typed(part).get("type"))))


def _id_in(part: Message) -> str:
    return next((as_text(part[key]) for key in _ID_KEYS if part.get(key)), "")


def _tool_in(part: Message) -> str:
    names = (part.get(key) for key in ("name", "function", "tool", "toolName", "tool_name"))
    return next((name for name in names if name and isinstance(name, str)), "")


def _tool_in_type(part: Message) -> str:
    """Name one of a provider's own tools, such as that of a "web_search_call"."""
    return as_text(part.get("type")).removesuffix("_call")


def _arguments(given: Any) -> str:
    """Write arguments in one way, whether the provider gave them as an object or as its JSON."""
    if isinstance(given, str) and given.startswith("{"):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    return as_text(given)


def _output_text(output: Any) -> str:
    """Return a tool's output: the text and attachments of its parts, or else its JSON."""
    parts = [output] if isinstance(output, dict) else output
    if not isinstance(parts, list) or not all(map(_is_part, parts)):
        return as_text(output)
    texts = []
    for part in parts:
        if "result" in (kind := as_text(part.get("type"))):
            own = {key: v for key, v in part.items() if not _IS_PROVIDERS_MARK.fullmatch(key)}
            texts.append(as_text(own))
        else:
            texts.append(_mark(part) if _ATTACHMENTS.search(kind) else as_text(part.get("text")))
    return "\n".join(texts)


def _is_part(value: Any) -> bool:
    """Tell a part in a provider's format from a tool's own data, which may have a "type" too."""
    part = mapping(value)
    kind = as_text(part.get("type"))
    if kind in ("text", "input_text", "output_text") or part.keys() == {"text"}:
        return "text" in part
    has_data = part.keys() & {"source", "image_url", "file_id", "file_data", "data", kind}
    return "_result" in kind or bool(_ATTACHMENTS.search(kind) and has_data)


def _mark(part: Message) -> str:
    """Return "[image]", "[audio]", "[video]" or "[file]" for an attachment."""
    inner = [mapping(value) for value in part.values()]
    kinds = [part.get("type"), *(its.get("mimeType") or its.get("mime_type") for its in inner)]
    found = re.search(
        "image|audio|video", " ".join(map(as_text, kinds)).replace("screenshot", "image")
    )
    return f"[{found[0] if found else 'file'}]"
