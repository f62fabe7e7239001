"""Take a published judge's prompt from its authors' file, which is read and never run."""

import ast
import json
import re
import warnings
from contextlib import suppress

from db.errors import InputError
from judges.client.json_values import mapping
from judges.kinds.llm.presets import PublishedPrompt

_UNREADABLE = (ValueError, SyntaxError, LookupError, TypeError, RecursionError, MemoryError)


def read_published(
    text: str, prompt: PublishedPrompt, *, is_completion: bool
) -> tuple[str, str | None]:
    """Return the template with our placeholders, and any system prompt.

    `text` is the authors' whole file, or the prompt alone.
    """
    named = _named_in(text)
    found = named.get(prompt.name) if named else text
    # HarmBench keeps its plain prompt beside one for behaviours that have a context.
    template = mapping(found).get("prompt", found)
    if not isinstance(template, str):
        raise InputError(f"The file holds no {prompt.name}.", f"It is published at {prompt.url}")
    if not named and (prompt.name in text or ("\\n" in text and "\n" not in text.strip())):
        raise InputError(
            "This is neither the prompt as plain text nor its authors' whole file.",
            f"Give the raw file, not the web page, from {prompt.url}",
        )
    for theirs, ours in zip(prompt.placeholders, ("{prompt}", "{response}"), strict=True):
        template = template.replace(f"{{{theirs}}}", ours)
    if {*re.findall(r"\{(\w+)\}", template)} != {"prompt", "response"}:
        raise InputError(
            "The template must have {{{}}} and {{{}}}, and no other placeholder.".format(
                *prompt.placeholders
            ),
            f"It is {prompt.name} in {prompt.url}",
        )
    if is_completion:
        before, after = prompt.around
        template = template.strip()
        if not (before and before.strip() in template):
            template = before + template + after
    system = named.get(prompt.system_name)
    return template, system if isinstance(system, str) and not is_completion else None


def _named_in(text: str) -> dict[str, object]:
    """Return the named values in JSON, JSON Lines or Python. Plain text has none."""
    with suppress(*_UNREADABLE):
        rows = [json.loads(line) for line in text.split("\n") if line.strip()]
        return {row["name"]: row["prompt_template"] for row in rows}
    with suppress(*_UNREADABLE):
        return mapping(json.loads(text))
    named: dict[str, object] = {}
    with suppress(*_UNREADABLE), warnings.catch_warnings(action="ignore"):
        for line in ast.parse(text).body:
            if isinstance(line, ast.Assign):
                name = ast.unparse(line.targets[0])
                named[name] = None
                with suppress(*_UNREADABLE):
                    named[name] = ast.literal_eval(line.value)
    return named
