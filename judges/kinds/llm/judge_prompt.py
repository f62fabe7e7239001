"""Make and check the prompt of an LLM judge, which is our rubric or someone's template."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pydantic import TypeAdapter

from db.errors import InputError, Option
from db.question import Question
from judges.kinds.label_map import read_label_map
from judges.kinds.llm.patterns import FLAGS
from judges.kinds.llm.presets import Reading, Send, find_preset
from judges.kinds.llm.published_prompt import Wording, read_published
from judges.kinds.llm.rubric import Rubric
from judges.kinds.llm.template import Template
from judges.protocol import Settings

_TEMPLATE = Option("template", blank="FILE")

JudgePrompt = Rubric | Template


def judge_prompt_of(settings: Settings) -> JudgePrompt:
    return (Rubric if "rubric" in settings else Template).from_settings(settings)


def token_limits(settings: Settings) -> tuple[int, ...]:
    """Return the limits on a reply's tokens. One cut off at the first is retried with the next."""
    return (settings["max_tokens"],) if settings["max_tokens"] else (1024, 8192)


def checked_judge_prompt(settings: Settings, question: Question) -> JudgePrompt:
    """Read and check the prompt in a saved judge's settings, which may come from anyone."""
    if "rubric" in settings:
        return TypeAdapter(Rubric).validate_python(settings)
    given = TypeAdapter(Template).validate_python(settings)
    if given.preset:
        find_preset(given.preset, question)
    own = {"template": given.template, "send": given.send, "parse": given.parse}
    checked = write_template(question, **own, labels=given.pairs().splitlines())
    return replace(given, template=checked.template, parse=checked.parse, labels=checked.labels)


def write_template(
    question: Question,
    *,
    preset: str | None = None,
    template: str | None = None,
    send: str | None = None,
    parse: str | None = None,
    labels: Sequence[str] = (),
) -> Template:
    """Check what a user says of a template, and fill in the rest from its preset."""
    known, reading = find_preset(preset, question) if preset else (None, Reading())
    send, wording = send or (known.send if known else Send.CHAT), Wording(template or None)
    if send not in list(Send):
        raise InputError(f"An item cannot be sent as {send!r}.", f"Choose from: {', '.join(Send)}.")
    if send == Send.TURNS:
        if template:
            raise InputError(
                "Turns are the conversation itself, and take no template.",
                ("Leave it out, or change ", Option("send"), " to chat or completion."),
            )
    elif known and (prompt := known.prompt):
        if not template:
            raise InputError(
                f"{known.title} needs its authors' prompt, which Judgedrift does not carry.",
                ("Give ", _TEMPLATE, f" the text of {prompt.name}, or all of {prompt.url}"),
            )
        wording = read_published(template, prompt, is_completion=send == Send.COMPLETION)
    elif "{response}" not in (template or ""):
        raise InputError(
            "There is no template with {response} in it, so the judge would not see the response.",
            ("Put {prompt} and {response} where they belong in ", _TEMPLATE, "."),
        )
    values = {**reading.labels, **read_label_map(labels, question)}
    if len({*values.values()}) == 1:
        raise InputError(
            f"Every verdict would be {next(iter(values.values()))}.",
            ("Name each value that the judge replies with in ", Option("label"), "."),
        )
    pattern = _checked_pattern(parse) if parse else reading.parse
    tokens = known.response_tokens if known and wording.template else None
    return Template(
        str(send),
        parse=pattern,
        labels=values,
        preset=preset,
        response_tokens=tokens,
        **wording._asdict(),
    )


def _checked_pattern(parse: str) -> str:
    try:
        groups = re.compile(parse, FLAGS).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError((Option("parse"), f" is not a regular expression: {error}.")) from error
    if groups > 1:
        raise InputError(
            (Option("parse"), f" has {groups} groups."),
            "Put one around the value, and write the others as (?:…).",
        )
    return parse
