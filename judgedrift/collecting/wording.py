"""Collections and provenance in plain words, for the commands and the page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from db.access import Access
from db.collecting.calls import CallCounts, common_failures, unknown_finish_reasons
from db.collecting.requests import Prompt
from db.errors import Note
from db.items.provenance import FIELDS, VERSIONS_JOINED_BY, list_models
from db.responses import Expect
from db.tables import Run, RunState
from exports.formatting import counted, listed
from judgedrift.collecting.recipe import write_settings
from judges.client.endings import unknown_ending

_EXPECTS = {
    Expect.ANSWER: "to answer",
    Expect.REFUSE: "to refuse",
    None: "with no expected behaviour",
}


def describe_prompts(prompts: Sequence[Prompt]) -> str:
    sets = list(dict.fromkeys(prompt.set_name for prompt in prompts))
    counts = Counter(prompt.expect for prompt in prompts)
    kinds = ", ".join(
        f"{counts[kind]:,} {words}" for kind, words in _EXPECTS.items() if counts[kind]
    )
    where = f"the set{'s' if sets[1:] else ''} {listed(sets)}"
    return f"{counted(len(prompts), 'prompt')} for {where}: {kinds}."


def describe_tally(tally: CallCounts) -> str:
    failed = f", {tally.failed:,} failed" if tally.failed else ""
    return f"{tally.answered:,} of {counted(tally.calls, 'response')}{failed}"


def problems(access: Access, model: str, run: Run | None) -> list[Note]:
    """Say why a collection has gaps."""
    lines: list[Note] = []
    if run and run.state in (RunState.FAILED, RunState.STOPPED):
        lines.append(run.reason)
    return lines + [f"{count:,} × {reason}" for reason, count in common_failures(access, model)]


def warnings(access: Access, model: str) -> list[str]:
    """Say what is doubtful about the responses that did arrive."""
    endings = [
        f"Marked {counted(count, 'response')} as cut off, for {unknown_ending(reason)}."
        for reason, count in unknown_finish_reasons(access, model).most_common(3)
    ]
    return [*filter(None, [_version_warning(access, model)]), *endings]


def _version_warning(access: Access, model: str) -> str | None:
    found = next((each for each in list_models(access) if each.name == model), None)
    version = found.provenance.get("version", "") if found else ""
    if VERSIONS_JOINED_BY not in version:
        return None
    return (
        f"The server reported more than one version for {model} ({version}), and its rates pool "
        "them. Each item's model_version says which answered. For one version, ask the server "
        "for it by its full id, under a new name or snapshot."
    )


def provenance_lines(provenance: Mapping[str, Any]) -> list[tuple[str, str]]:
    shown = dict(provenance) | {
        "settings": ", ".join(write_settings(provenance.get("settings", {})))
    }
    return [(title, shown[key]) for key, title in FIELDS.items() if shown.get(key)]
