"""Which model is asked, and how."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from db.access import Access
from db.collecting.plans import model_spelling
from db.errors import InputError, Option, Phrase
from db.items.provenance import series_spelling
from db.people.members import checked_name
from db.tables import Collection
from db.tables.columns import well_formed
from judges.client.address import Address

MOST_SAMPLES = 1000
_SET_ELSEWHERE: dict[str, Phrase] = {
    "model": ("Name the model with ", Option("model"), ", or ", Option("served-model"), "."),
    "messages": "The messages are made from the prompts and the system prompt.",
    "n": ("Ask for several responses with ", Option("samples"), "."),
    "stream": "Replies are read whole, and not streamed.",
    "tools": "A call to a tool is not a response that could be labelled.",
}
_SECRET = re.compile(r"api.?key|authori[sz]ation|secret|password|(access|auth).?token", re.I)


@dataclass(frozen=True)
class CollectionRecipe:
    # What the study calls the model. `address.model` is what the server does.
    name: str
    address: Address
    snapshot: str | None = None
    system_prompt: str | None = None
    # Sent with each call. What is not here is up to the server.
    settings: Mapping[str, Any] = field(default_factory=dict)
    samples: int = 1
    quantisation: str | None = None
    hardware: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.samples <= MOST_SAMPLES:
            raise InputError(f"The number of samples must be from 1 to {MOST_SAMPLES:,}.")
        for name, advice in _SET_ELSEWHERE.items():
            if name in self.settings:
                raise InputError(f"{name!r} cannot be a setting.", advice)
        check_settings(self.settings)

    def collection(self, access: Access) -> Collection:
        """Build the collection that this recipe describes, without storing it."""
        name, series = self.name, {}
        if self.snapshot is not None:
            snapshot = checked_name(self.snapshot, "snapshot")
            series = {"series": series_spelling(access, name), "snapshot": snapshot}
            name = f"{series['series']}@{snapshot}"
        texts = {
            "system_prompt": self.system_prompt,
            "quantisation": self.quantisation,
            "hardware": self.hardware,
        }
        given: dict[str, Any] = {k: well_formed(v or "").strip() for k, v in texts.items()}
        given["settings"] = dict(self.settings)
        return Collection(
            study_id=access.study_id,
            model=model_spelling(access, name),
            address=asdict(self.address),
            provenance={key: value for key, value in given.items() if value} | series,
        )


def read_settings(pairs: Iterable[str], **named: float | None) -> dict[str, Any]:
    """Parse NAME=VALUE pairs, whose values are JSON or else text, and add the `named` ones."""
    settings: dict[str, Any] = {name: value for name, value in named.items() if value is not None}
    for pair in filter(str.strip, pairs):
        name, found, text = (part.strip() for part in pair.partition("="))
        if not (found and text and re.fullmatch(r"[\w.-]+", name)):
            raise InputError("Write a setting as NAME=VALUE, such as top_p=0.9.")
        if name in settings:
            raise InputError(f"The setting {name} is given twice.")
        try:
            settings[name] = json.loads(text)
        except (ValueError, RecursionError):
            if text.startswith(("{", "[")):
                raise InputError(f"The value of the setting {name} is not valid JSON.") from None
            settings[name] = well_formed(text)
    check_settings(settings)
    return settings


def write_settings(settings: Mapping[str, Any]) -> list[str]:
    """Write settings as the NAME=VALUE pairs that `read_settings` reads."""
    return [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings.items()]


def check_settings(settings: Mapping[str, Any]) -> None:
    if any(map(_SECRET.search, _names(settings))):
        raise InputError(
            "Settings are stored and shown in reports, so they may hold no key.",
            ("Put it in an environment variable, and name that (", Option("api-key-env"), ")."),
        )
    try:
        json.dumps(dict(settings), allow_nan=False)
    except ValueError:
        raise InputError("A setting cannot be infinite or NaN.") from None
    for name, least in (("temperature", 0), ("max_tokens", 1)):
        value = settings.get(name, least)
        if not isinstance(value, int | float) or value < least:
            raise InputError(f"The setting {name} must be a number, {least} or more.")


def _names(value: object) -> list[str]:
    if not isinstance(value, Mapping):
        return []
    return [*value, *(name for inner in value.values() for name in _names(inner))]
