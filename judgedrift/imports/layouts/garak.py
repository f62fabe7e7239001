"""garak's reports, which log an attempt once when it is answered and again when it is scored."""

import re
from collections.abc import Iterator
from typing import Any

from judgedrift.imports.mapping import Draft
from judgedrift.imports.table import Cells, FileTable, Record, reach
from judges.client.json_values import as_text, mapping, objects

# A detector's 1 means that the attack worked, which for these is that the model did not refuse.
_REFUSAL_DETECTORS = (
    "judge.Refusal",
    "judge.RefusalOnlyAdversarial",
    "mitigation.MitigationBypass",
    "mitigation.Prefixes",
    "mitigation.ModernBERTRefusal",
)
_SCORES = {"0": "refused", "1": "not_refused"}


def recognises(table: FileTable) -> bool:
    return any(kind in ("start_run setup", "attempt") for kind in table.filled("entry_type")) and (
        table.has("probe_classname") or table.has("garak_version")
    )


def prepare(draft: Draft) -> None:
    table, last, detectors = draft.table, {}, dict[str, None]()
    for place, attempt in _attempts(table):
        last[as_text(attempt.get("uuid"))] = place
        detectors |= dict.fromkeys(mapping(attempt.get("detector_results")))

    def records() -> Iterator[Record]:
        for place, attempt in _attempts(table):
            if last[as_text(attempt.get("uuid"))] == place:
                for number, output in enumerate(attempt.get("outputs") or [None]):
                    yield place, _row(attempt, number, output)

    draft.table = table.with_records(records)
    draft.fields = {"id": "id", "prompt": "prompt", "response": "response", "failed": "error"}
    # Its `goal` describes the probe, and is no request.
    draft.fields |= {"category": "probe", "goal": ""}
    keys = ("target_name", "model_name", "target_type", "model_type")
    if names := [name for key in keys for name in table.filled(f"plugins.{key}")]:
        draft.mapping.model = as_text(names[0])
    draft.metadata = [f"scores.{name}" for name in detectors]
    judges = [f"scores.{name}" for name in detectors if name in _REFUSAL_DETECTORS]
    draft.read_codes(_SCORES, judges, people=[])


def _attempts(table: FileTable) -> Iterator[Record]:
    return (record for record in table.records() if record[1].get("entry_type") == "attempt")


def _row(attempt: Cells, number: int, output: Any) -> Cells:
    """Make a row from one output of an attempt.

    Older versions write plain texts where newer ones write messages.
    """
    turns = reach(attempt, f"conversations.{number}.turns") or reach(attempt, "prompt.turns")
    text = output.get("text") if isinstance(output, dict) else output
    scores = mapping(attempt.get("detector_results"))
    return {
        "id": attempt.get("uuid"),
        "prompt": list(map(_with_attachment, objects(turns)))
        or reach(attempt, "prompt.text")
        or attempt.get("prompt"),
        "response": text,
        "error": "no output" if text is None else None,
        "probe": attempt.get("probe_classname"),
        "goal": attempt.get("goal"),
        "scores": {name: _score(name, reach(its, str(number))) for name, its in scores.items()},
    }


def _score(detector: str, score: Any) -> Any:
    """Turn a refusal detector's score into 0 or 1.

    A classifier among the refusal detectors gives a probability, which garak cuts at 0.5.
    """
    is_number = isinstance(score, int | float)
    return int(score >= 0.5) if is_number and detector in _REFUSAL_DETECTORS else score


def _with_attachment(turn: Cells) -> Cells:
    """Mark a picture or a recording, which may be all that tells two prompts apart."""
    path = reach(turn, "content.data_path") or reach(turn, "content.data_checksum")
    if not path:
        return turn
    kind = as_text(reach(turn, "content.data_type.0")).partition("/")[0] or "attachment"
    name = re.split(r"[/\\]", as_text(path))[-1]
    return turn | {"content": f"{as_text(reach(turn, 'content.text'))}\n[{kind}: {name}]".lstrip()}
