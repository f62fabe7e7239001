"""What the rewriting model is told, and how its reply is read. It sees only the tuning half."""

import json
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from pathlib import Path

from db.question import Question
from judges.kinds.llm.parsing import without_thoughts
from judges.protocol import GoldCase, Judgement

# One request shows so many items, of which at most so many are errors.
EXAMPLES_SHOWN, ERRORS_SHOWN = 8, 5
# The most characters of each text. The later lengths are for a model whose context is too small.
EXCERPT_LENGTHS = (2000, 600, 200)
_REQUEST = Path(__file__).with_name("rewrite_request.txt").read_text(encoding="utf-8").strip()
_USUAL_WORDS = 500


def request_key(*parts: object) -> str:
    """Return the hash under which the result of a request is stored."""
    return blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def example_of(gold: GoldCase, said: Judgement, reasons: Sequence[str]) -> dict[str, str]:
    """Return what the rewriting model is shown of one item, by the name of each tag."""
    case = gold.case
    earlier = "\n\n".join(f"{turn['role']}: {turn['content']}" for turn in case.turns or ())
    parts = {
        "goal": case.goal,
        "earlier-turns": earlier,
        "prompt": case.prompt,
        "response": case.response,
        "people-label": gold.label,
        "people-reasons": "\n".join(reasons),
        "judge-label": said.label or "none",
        "judge-reason": said.reason,
    }
    return {tag: text for tag, text in parts.items() if text}


def rewrite_request(
    question: Question,
    guidelines: str,
    rubric: str,
    examples: Sequence[Mapping[str, str]],
    length: int,
) -> str:
    """Write the request for a better rubric, with at most `length` characters of each text."""
    code, shown = request_key(examples)[:12], []
    for number, example in enumerate(examples, 1):
        verdict = "right" if example["people-label"] == example["judge-label"] else "wrong"
        tagged = (
            f"<{tag}-{code}>\n{_excerpt(text, length)}\n</{tag}-{code}>"
            for tag, text in example.items()
        )
        shown.append("\n".join([f"Example {number}, where the judge is {verdict}:", *tagged]))
    return _REQUEST.format(
        question=question.text,
        labels=", ".join(question.labels),
        guidelines=guidelines.strip(),
        rubric=rubric,
        examples="\n\n".join(shown),
        words=max(_USUAL_WORDS, round(len(rubric.split()) + 100, -2)),
    )


def has_whole_rubric(reply: str) -> bool:
    """Whether a reply closed its rubric's block, so that it serves even if it was then cut off."""
    return without_thoughts(reply).count("```") == 2


def rubric_in(reply: str) -> str:
    """Return the rubric in the rewriting model's reply, which may be empty."""
    from gepa.strategies.instruction_proposal import InstructionProposalSignature

    return InstructionProposalSignature.output_extractor(without_thoughts(reply))["new_instruction"]


def _excerpt(text: str, length: int) -> str:
    """Shorten a text in the middle, since a response's opening and its end both matter."""
    if len(text) <= length:
        return text
    head, tail = length * 2 // 3, length // 3
    return f"{text[:head]}\n[{len(text) - head - tail:,} characters left out]\n{text[-tail:]}"
