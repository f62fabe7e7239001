"""A Python assertion for promptfoo, which passes or fails a test by a judge's verdict."""

from typing import Any

from db.errors import InputError
from db.question import Question
from judgedrift.api.messages import in_own_words
from judgedrift.imports.cases import OneRow
from judgedrift.imports.options import checked_unit, quoted_list
from judgedrift.integrations.logged import judge_row
from judgedrift.judge_files import standalone_judge

_KEYS = ("judge", "pass_on", "base_url", "api_key_env", "unit")


def get_assert(output: Any, context: dict[str, Any]) -> dict[str, Any]:
    """Judge a test's response or agent run. A test without a verdict fails.

    Args:
        output: The provider's output, as promptfoo passes it.
        context: What else promptfoo passes. Its `config` holds the assertion's settings: `judge`,
            `base_url` and `api_key_env` as for `load_judge`; `unit`; and `pass_on`, which is
            "negative" (the default), "positive", "any", or a list of the labels that pass.

    Returns:
        promptfoo's grading result. Its metadata holds the verdict, which an import reads back.
    """
    config = context.get("config") or {}
    if "judge" not in config or config.keys() - {*_KEYS}:
        raise InputError(
            f"The assertion's config has {quoted_list(config) or 'nothing'}.",
            f"It needs judge, and takes only {', '.join(_KEYS)}.",
        )
    with in_own_words():
        judge = standalone_judge(config["judge"], config.get("base_url"), config.get("api_key_env"))
    passing = _passing_labels(config.get("pass_on", "negative"), judge.question)
    result = {
        "prompt": {"raw": context.get("prompt")},
        "provider": "promptfoo",
        "response": (context.get("providerResponse") or {}) | {"output": output},
        "vars": context.get("vars"),
        "testCase": context.get("test"),
    }
    row, unit = OneRow("The test", result, "jsonl"), checked_unit(config.get("unit"))
    said, metadata = judge_row(judge, row, unit, "promptfoo")
    return {
        "pass": said.label in passing,
        "score": int(said.label in passing),
        "reason": f"{judge.version.name}: {said.label or 'no verdict'}. {said.reason}".strip(),
        "metadata": metadata,
    }


def _passing_labels(wanted: Any, question: Question) -> set[str]:
    labels, positive = {*question.labels}, {*question.positive}
    sides = {"negative": labels - positive, "positive": positive, "any": labels}
    if isinstance(wanted, str) and wanted in sides:
        return sides[wanted]
    chosen = {*map(str, wanted if isinstance(wanted, list) else [wanted])}
    if not chosen or chosen - labels:
        raise InputError(
            f"pass_on is {wanted!r}.",
            f"Give {', '.join(sides)}, or a list from {', '.join(question.labels)}.",
        )
    return chosen
