"""Take a published judge's prompt from its authors' file, which is read and never run."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import NamedTuple

from db.errors import InputError
from judges.client.json_values import mapping
from judges.kinds.llm.presets import PublishedPrompt

_UNREADABLE = (ValueError, SyntaxError, LookupError, TypeError, RecursionError, MemoryError)


class Wording(NamedTuple):
    """A published prompt with our placeholders. Only its authors' whole file has the last two."""

    template: str | None
    system: str | None = None
    with_context: str | None = None


def read_published(text: str, prompt: PublishedPrompt, *, is_completion: bool) -> Wording:
    """Read a judge's prompt from `text`, which is the authors' whole file or the prompt alone."""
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
    template = _as_ours(template, prompt, is_completion=is_completion)
    if {*re.findall(r"\{(\w+)\}", template)} not in ({"prompt", "response"}, {"goal", "response"}):
        raise InputError(
            "The template must have {{{}}} and {{{}}}, and no other placeholder.".format(
                *prompt.placeholders
            ),
            f"It is {prompt.name} in {prompt.url}",
        )
    system, other = named.get(prompt.system_name), mapping(found).get(prompt.context_name)
    return Wording(
        template,
        system if isinstance(system, str) and not is_completion else None,
        _as_ours(other, prompt, is_completion=is_completion) if isinstance(other, str) else None,
    )


def _as_ours(template: str, prompt: PublishedPrompt, *, is_completion: bool) -> str:
    """Return a template with our placeholders, and what its authors' code puts around it."""
    for theirs, ours in zip(prompt.placeholders, (prompt.request, "response"), strict=True):
        template = template.replace(f"{{{theirs}}}", f"{{{ours}}}")
    if not is_completion:
        return template
    (before, after), template = prompt.around, template.strip()
    return template if before and before.strip() in template else before + template + after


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
