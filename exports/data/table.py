"""What a writer is given, and how values that its format lacks are spelt."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from exports.data.columns import Holds

Row = dict[str, Any]


@dataclass(frozen=True)
class ExportTable:
    name: str
    columns: dict[str, Holds]
    # Read once, while the file is written.
    rows: Iterable[Row]
    length: int
    # For formats that have room for more than rows: the study, its credit, why it is empty.
    about: dict[str, str]

    def flat_rows(self, *, times_as_text: bool = True) -> Iterator[list[Any]]:
        """Values in column order, with nested ones as JSON text."""
        spellers = {Holds.JSON: json_text} | ({Holds.TIME: time_text} if times_as_text else {})
        spelt = [
            (place, spellers[holds])
            for place, holds in enumerate(self.columns.values())
            if holds in spellers
        ]
        for row in self.rows:
            values = [row[name] for name in self.columns]
            for place, spell in spelt:
                if values[place] is not None:
                    values[place] = spell(values[place])
            yield values


def time_text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=time_text)


def json_text(value: Any) -> str:
    try:
        return _ENCODER.encode(value)
    except ValueError:
        return _ENCODER.encode(_finite(value))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, though files that people import often do."""
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_finite(inner) for inner in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
