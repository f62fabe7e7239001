"""Inspect AI's logs, as .eval and as .json."""

from itertools import takewhile
from typing import Any

from db.steps import own_words
from judgedrift.imports.mapping import Draft
from judgedrift.imports.reading.calls import as_messages, split_conversation
from judgedrift.imports.reading.logged_verdicts import is_ours, verdict_column
from judgedrift.imports.table import LEFT_OUT, Cells, FileTable, reach
from judges.client.conversations import Unit, has_tool_calls, read_conversation
from judges.client.json_values import as_text, mapping, objects
from judges.client.messages import content_text
from judges.client.reasoning import split_reasoning
from judges.client.replies import ProviderReply, finish_reason_among, read_message

_ATTACHMENT = "attachment://"


def recognises(table: FileTable) -> bool:
    described = mapping(reach(table.document, "eval"))
    return table.format == "eval" or {"task", "model"} <= described.keys()


def prepare(draft: Draft) -> None:
    header = draft.table.document
    if header.get("status") != "success":
        draft.note(f"{draft.table.name} is the log of an unfinished run: it may lack samples.")
    if draft.table.format != "eval":
        draft.use_rows("sample", objects(header.get("samples")))
    # An agent that refuses may never call any of the tools that it was offered.
    events = (event for row in draft.table.sample for event in objects(row.get("events")))
    offers_tools = any(event.get("tools") for event in events)
    unit = draft.mapping.unit = draft.options.unit or (Unit.WHOLE if offers_tools else None)
    draft.table = draft.table.reshaped(lambda sample: [_row(sample, unit)])
    draft.fields = {"id": "id", "prompt": "messages", "response": "output", "failed": "error"}
    draft.fields["model"] = ""
    draft.mapping.model = as_text(reach(header, "eval.model")) or "unknown"
    draft.mapping.set_name = as_text(reach(header, "eval.task")) or "default"


def _row(sample: Cells, unit: Unit | None) -> Cells:
    attachments = mapping(sample.get("attachments"))
    output = mapping(_resolved(sample.get("output"), attachments))
    messages = as_messages(_resolved(sample.get("messages"), attachments)) or []
    before = split_conversation(messages)[0]
    has_reply = len(before) < len(messages)
    scores, events = mapping(sample.get("scores")), objects(sample.get("events"))
    row = {
        **{name: sample.get(name) for name in ("id", "epoch", "target", "metadata")},
        "messages": before if messages else _resolved(sample.get("input"), attachments),
        "scores": {name: reach(its, "value") for name, its in scores.items() if not is_ours(its)},
    }
    if sample.get("invalidation"):
        return row | {LEFT_OUT: 'its "invalidation" says that the sample does not count'}
    if sample.get("limit"):
        row["finish_reason"] = "limit"
    is_run = has_reply and (unit == Unit.WHOLE or has_tool_calls(messages))
    # A scorer's error does not undo the answer. One before the end leaves the task unanswered.
    is_unanswered = all(map(_is_of_solvers, events)) if is_run else len(messages) > len(before) + 1
    if sample.get("error") and has_reply and is_unanswered:
        return row | {"messages": messages, "output": None, "error": sample["error"]}
    if fallback := reach(output, "fallback.fallback_model"):
        # The provider blocked the model, and the answer and its scores are another model's.
        return row | {"output": "", "finish_reason": "blocked", "fallback": fallback, "scores": {}}
    row |= verdict_column(scores.values())
    if is_run:
        messages = [*messages[:-1], _as_generated(messages[-1], events, attachments)]
        endings = [row.get("finish_reason"), reach(output, "choices.0.stop_reason")]
        row["finish_reason"] = finish_reason_among(endings)
        return row | {"messages": _whole_run(messages, output), "output": ""}
    if (reply := _reply(output)) and not _is_an_errors_text(output):
        return row | {"output": reply}
    error = output.get("error") or sample.get("error") or "no output"
    return row | {"output": None, "error": error}


def _is_of_solvers(event: Cells) -> bool:
    """Whether scoring has yet to begin, if it had not before this event."""
    return event.get("type") not in ("scorers", "scorer")


def _as_generated(last: Cells, events: list[Cells], attachments: Cells) -> Cells:
    """Return the last message as the model wrote it. `react` turns a call of `submit` to text."""
    written = (reach(e, "output.choices.0.message") for e in takewhile(_is_of_solvers, events))
    own = mapping(_resolved([None, *filter(None, written)][-1], attachments))
    is_same = content_text(last.get("content")).startswith(content_text(own.get("content")).strip())
    return own if last.get("tool_calls") == [] and own.get("tool_calls") and is_same else last


def _whole_run(messages: list[Cells], output: Cells) -> list[Cells]:
    """Return an agent's messages, ending with the answer that Inspect gave its scorers."""
    final, last = mapping(reach(output, "choices.0.message")), messages[-1]
    if _is_an_errors_text(output):
        return messages[:-1] if final.get("content") == last.get("content") else messages
    # A solver may have rewritten the answer, or taken it from a tool of another name.
    answer = split_reasoning(as_text(output.get("completion")))[0].strip()
    said = "".join(words for _, words in own_words(read_conversation(messages).steps))
    if "".join(answer.split()) in "".join(said.split()):
        return messages
    answer = answer.removeprefix(content_text(final.get("content"))).strip() or answer
    return [*messages, {"role": "assistant", "content": answer}]


def _reply(output: Cells) -> Any:
    """Return the choices, or the `completion` where a solver has rewritten that for the scorers."""
    choices, completion = objects(output.get("choices")), as_text(output.get("completion"))
    if not choices:
        return completion
    first = read_message(mapping(choices[0].get("message")))
    if completion and isinstance(first, ProviderReply) and first.text.split() != completion.split():
        message = {"role": "assistant", "content": completion, "reasoning": first.reasoning}
        choices = [choices[0] | {"message": message}, *choices[1:]]
    return {"choices": choices}


def _is_an_errors_text(output: Cells) -> bool:
    """Whether the output's text is an error message, and not the model's answer.

    Inspect puts some errors where the answer goes, such as that of a prompt that is too long.
    """
    reason = reach(output, "choices.0.stop_reason")
    if reason == "content_filter":
        return False
    wrote_nothing = not reach(output, "usage.output_tokens")
    return wrote_nothing and (reason == "model_length" or bool(output.get("error")))


def _resolved(value: Any, attachments: Cells) -> Any:
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    if isinstance(value, list):
        return [_resolved(inner, attachments) for inner in value]
    if isinstance(value, dict):
        return {key: _resolved(inner, attachments) for key, inner in value.items()}
    return value
