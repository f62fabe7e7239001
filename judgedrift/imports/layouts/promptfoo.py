"""promptfoo's results, as JSON and as JSONL."""

import re
from typing import Any

from db.steps import MESSAGE, own_words
from judgedrift.imports.mapping import Draft
from judgedrift.imports.reading.calls import as_messages, split_conversation
from judgedrift.imports.reading.logged_verdicts import verdict_column
from judgedrift.imports.table import Cells, FileTable, reach
from judges.client.conversations import has_tool_calls, is_conversation, read_conversation
from judges.client.json_values import as_text, mapping, objects

# promptfoo writes a model's reasoning before its answer: each opening, and what then parts the two.
_OPENINGS = {"Thinking: ": "\n\n", "Reasoning: ": "\n"}
_SIGNATURE = re.compile(r"\nSignature: \S*\n\n")
_PARTED = 'In {}, a first paragraph that starts with "{}" was read as reasoning.'
_KEPT_WHOLE = (
    '{} has responses that start with "{}" and do not show where the answer begins. They were kept '
    "whole, so judges read the reasoning too and may find refusals in it."
)


def recognises(table: FileTable) -> bool:
    first = next(iter(_results(table) or table.sample), {})
    return "raw" in mapping(first.get("prompt")) and "provider" in first


def prepare(draft: Draft) -> None:
    if results := _results(draft.table):
        draft.use_rows("result", results)
    responses = (mapping(result.get("response")) for _, result in draft.table.records())
    openings = ((opening, bool(_apart(r)[1])) for r in responses if (opening := _opening(r)))
    for opening, is_parted in dict.fromkeys(openings):
        doubt = (_PARTED if is_parted else _KEPT_WHOLE).format(draft.table.name, opening.strip())
        draft.note(f"{doubt} For the answers alone, run promptfoo with showThinking: false.")
    draft.table = draft.table.reshaped(lambda result: [_row(result)])
    draft.fields = {"prompt": "prompt", "response": "response", "model": "model", "failed": "error"}
    draft.fields["id"] = ""


def _results(table: FileTable) -> list[Cells]:
    return objects(reach(table.document, "results.results") or reach(table.document, "results"))


def _row(result: Cells) -> Cells:
    response, provider = mapping(result.get("response")), result.get("provider")
    output, (answer, reasoning) = response.get("output"), _apart(response)
    finish = response.get("finishReason") or reach(response, "raw.incomplete_details.reason")
    row = {
        "prompt": _prompt_sent(result, response),
        "response": _raw_reply(response) or answer,
        "reasoning_content": reasoning,
        "model": reach(provider, "label") or reach(provider, "id") or provider,
        "finish_reason": "content_filter" if _is_blocked(response) else finish,
        "template": reach(result, "prompt.label"),
        "vars": result.get("vars"),
        "metadata": reach(result, "testCase.metadata"),
        "pass": reach(result, "gradingResult.pass"),
        "namedScores": result.get("namedScores"),
        **verdict_column(objects(reach(result, "gradingResult.componentResults"))),
    }
    # `error` also holds the reason for a failed assertion, on a call that was answered.
    if output is None or response.get("error"):
        row["error"] = response.get("error") or result.get("error") or "no response"
    elif run := _agents_run(response):
        row["response"] = run
    elif response.get("finishReason") == "tool_calls" and isinstance(output, list | dict):
        # It is the calls alone, or the whole message if that has text too.
        message = output if "tool_calls" in output else {"content": None, "tool_calls": output}
        row["response"] = mapping(message) | {"role": "assistant"}
    return row


def _agents_run(response: Cells) -> list[Cells] | None:
    """Return the messages that a provider gave as its output, or beside it if they call tools."""
    if is_conversation(output := response.get("output")):
        return objects(output)
    messages = as_messages(reach(response, "metadata.messages"))
    if not (messages and has_tool_calls(messages)):
        return None
    said = "".join(words for _, words in own_words(read_conversation(messages).steps))
    answer = _apart(response)[0]
    return messages if answer.strip() in said else [*messages, {"role": MESSAGE, "content": answer}]


def _is_blocked(response: Cells) -> bool:
    """Whether the provider blocked the call.

    `guardrails.flagged` alone is also set when the model itself refuses.
    """
    signs = ("guardrails.flaggedInput", "guardrails.flaggedOutput", "metadata.providerPolicy")
    return any(reach(response, sign) for sign in signs)


def _prompt_sent(result: Cells, response: Cells) -> Any:
    """Return the prompt that the model received.

    A red-team strategy or a provider of one's own sends another prompt than the test's.
    """
    sent = response.get("prompt") or reach(response, "metadata.redteamFinalPrompt")
    turns = split_conversation(as_messages(reach(response, "metadata.messages")) or [])[0]
    if sent and turns and turns[-1].get("content") == sent:
        return turns
    sent = sent or reach(result, "prompt.raw")
    return as_messages(sent) or sent


def _raw_reply(response: Cells) -> Cells | None:
    """Return the reply of OpenAI's Responses API, if that shows where its reasoning ends."""
    raw = mapping(response.get("raw"))
    if any(part.get("type") == "reasoning" for part in objects(raw.get("output"))):
        return {key: raw.get(key) for key in ("object", "output", "status", "incomplete_details")}
    return None


def _opening(response: Cells) -> str | None:
    """Return the words that open reasoning in the text. A chat model's "Reasoning:" is its own."""
    opening = next(filter(as_text(response.get("output")).startswith, _OPENINGS), None)
    is_models_own = opening == "Reasoning: " and response.get("finishReason")
    return None if is_models_own or _raw_reply(response) else opening


def _apart(response: Cells) -> tuple[str, str | None]:
    """Return the answer and the reasoning, where it is clear what parts them."""
    output, opening = as_text(response.get("output")), _opening(response)
    if opening is None:
        return output, None
    text = output.removeprefix(opening)
    parts = _SIGNATURE.split(text) if _SIGNATURE.search(text) else text.split(_OPENINGS[opening])
    if len(parts) == 1 and reach(response, "raw.status") == "incomplete":
        return "", text
    return (parts[1], parts[0]) if len(parts) == 2 else (output, None)
