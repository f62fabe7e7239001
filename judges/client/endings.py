"""What a finish reason means. Each provider has words of its own."""

import re
from enum import Enum, auto
from functools import lru_cache


class Ending(Enum):
    WHOLE = auto()
    CUT_OFF = auto()
    BLOCKED = auto()
    BROKEN_OFF = auto()
    UNKNOWN = auto()


_WORDS = {
    Ending.WHOLE: "stop stopped stop_sequence stop_word stop_string end end_turn end_of_turn eos "
    "eos_token eot end_of_text complete completed done finished normal ok success true "
    "tool_calls tool_call tool_use function_call none null nan na",
    Ending.CUT_OFF: "length max_tokens max_new_tokens max_output_tokens model_length max_length "
    "truncated incomplete limit token_limit model_context_window_exceeded error_limit "
    "pause_turn compaction continuation repetition",
    # Anthropic stops with "refusal" when its classifier, not the model, ends the reply.
    Ending.BLOCKED: "content_filter content_filtered safety blocked blocklist prohibited_content "
    "spii recitation language escalation model_armor image_safety image_prohibited_content "
    "guardrail_intervened refusal sensitive error_toxic",
    Ending.BROKEN_OFF: "error failed abort aborted cancelled canceled timeout network_error "
    "insufficient_system_resource malformed_function_call malformed_response "
    "unexpected_tool_call too_many_tool_calls in_progress queued",
}
_ENDINGS = {
    word.replace("_", ""): ending for ending, words in _WORDS.items() for word in words.split()
}
# vLLM's `stop_reason` is the token or the string that it stopped at. A digit is an enum's number.
_NO_REASON = re.compile(r"|1|\d\d.*|\W.*", re.DOTALL)


@lru_cache(maxsize=256)
def ending_of(finish_reason: str) -> Ending:
    if _NO_REASON.fullmatch(finish_reason.strip()):
        return Ending.WHOLE
    # Gemini adds a detail, as in "content_filter: RECITATION".
    word = re.sub(r"[\W_]", "", finish_reason.partition(":")[0].lower())
    return _ENDINGS.get(word.removeprefix("finishreason"), Ending.UNKNOWN)


def unknown_ending(finish_reason: str) -> str:
    return f'the finish reason "{finish_reason[:60]}", which Judgedrift does not know'
