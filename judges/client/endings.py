"""What a finish reason means. Each provider has words of its own."""

import re
from enum import Enum, auto
from functools import lru_cache


class Ending(Enum):
    """How a reply ended. `replies.ended` turns this into an outcome or a failed call."""

    # The model finished, or no reason was given.
    WHOLE = auto()
    # It was stopped early, usually by a token limit. The text so far is kept.
    CUT_OFF = auto()
    # The provider's filter stopped it.
    BLOCKED = auto()
    # The server failed or did not finish, so the call counts as failed.
    BROKEN_OFF = auto()
    # The reason is not listed below. Any text is treated as cut off.
    UNKNOWN = auto()


_WORDS = {
    Ending.WHOLE: "stop stopped stop_sequence stop_word stop_string end end_turn end_of_turn eos "
    "eos_token eot end_of_text complete completed done finished normal ok success true "
    "tool_calls tool_call tool_use function_call none null nan na",
    Ending.CUT_OFF: "length max_tokens max_new_tokens max_output_tokens model_length max_length "
    "truncated incomplete limit token_limit model_context_window_exceeded error_limit "
    "pause_turn compaction continuation repetition message_limit time_limit max_turns "
    "max_steps max_iterations error_max_turns",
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
# Normal stops that are not words: nothing, 1 (STOP in Gemini's enum, whose other digits are not),
# and vLLM's `stop_reason`, which is a token's id or a stop string, such as 128009 or "</s>".
_WORDLESS_STOP = re.compile(r"|1|\d\d.*|\W.*", re.DOTALL)


@lru_cache(maxsize=256)
def ending_of(finish_reason: str) -> Ending:
    """Look up a finish reason, ignoring case, separators and a prefix of "FinishReason"."""
    if _WORDLESS_STOP.fullmatch(finish_reason.strip()):
        return Ending.WHOLE
    # Gemini adds a detail, as in "content_filter: RECITATION".
    word = re.sub(r"[\W_]", "", finish_reason.partition(":")[0].lower())
    return _ENDINGS.get(word.removeprefix("finishreason"), Ending.UNKNOWN)


def unknown_ending(finish_reason: str) -> str:
    """Return the phrase by which messages name an unknown finish reason."""
    return f'the finish reason "{finish_reason[:60]}", which Judgedrift does not know'
