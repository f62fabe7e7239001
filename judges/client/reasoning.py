"""Keep a model's reasoning apart from its answer."""

import re

_TAGS = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
]
_OPENINGS = tuple(opening for opening, _ in _TAGS)
# A chat template often writes the opening tag itself, so that the reply holds only this one.
_CLOSING = "</think>"
_STARTS = (*{opening[0] for opening in _OPENINGS}, "analysis")
# gpt-oss, decoded without its special tokens.
_HARMONY = re.compile(r"analysis(?=[A-Z])(.*?)assistantfinal(.*)", re.DOTALL)
_WRAPPED_ANSWER = re.compile(r"<answer>(.*?)(?:</answer>)?", re.DOTALL)


def may_hold_reasoning(text: str) -> bool:
    """Test quickly whether a text needs `split_reasoning`, which most do not."""
    return text.lstrip().startswith(_STARTS) or ("<" in text and _CLOSING in text)


def split_reasoning(text: str) -> tuple[str, str | None, bool]:
    """Return the answer, the reasoning, and whether the reasoning never ended."""
    start = text.lstrip()
    if start.startswith(_OPENINGS):
        opening, closing = next(tags for tags in _TAGS if start.startswith(tags[0]))
        reasoning, closed, answer = start.removeprefix(opening).partition(closing)
        reasoning = reasoning.removesuffix("<|end|><|start|>assistant")
        return _answer(answer), reasoning.strip() or None, not closed
    if _CLOSING in text:
        reasoning, _, answer = text.partition(_CLOSING)
        if not _is_mentioned(reasoning, answer):
            return _answer(answer), reasoning.strip() or None, False
    elif start.startswith("analysis") and (found := _HARMONY.fullmatch(start)):
        return _answer(found[2]), found[1].strip(), False
    return text, None, False


def _is_mentioned(before: str, after: str) -> bool:
    """Whether the tag stands in code, in quotes or within a sentence."""
    if "<think>" in before or before.count("```") % 2 or before.rpartition("\n")[2].count("`") % 2:
        return True
    own_line = not before.strip() or before.rstrip(" ").endswith("\n")
    return not own_line and (
        before.endswith((" ", '"', "'", "“", "(", "*")) or after[:1] in (".", ",")
    )


def _answer(text: str) -> str:
    text = text.strip().removesuffix("<|return|>")
    wrapped = _WRAPPED_ANSWER.fullmatch(text)
    return wrapped[1].strip() if wrapped else text
