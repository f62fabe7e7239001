"""What the leaderboard calls its tables, and what it says of a model."""

import json
from typing import Any

from db.responses import Expect
from exports.formatting import capitalised, expect_text
from exports.terms import Terms

_LONGEST_FACT, _PROMPT_OPENING = 80, 24


def board_name(terms: Terms, set_name: str, expect: Expect | None) -> str:
    name = capitalised(terms.rate_on_prompts(set_name, expect))
    return name if expect else f"{name} ({expect_text(None)})"


def provenance_line(provenance: dict[str, Any]) -> str:
    """Put a model's provenance on one short line. The methods have it in full."""
    facts = {key: value for key, value in provenance.items() if value not in (None, "", {})}
    plain = [facts.get(key) for key in ("version", "date", "quantisation", "hardware")]
    settings = facts.get("settings")
    if isinstance(settings, dict):
        plain += [f"{key} {json.dumps(v, ensure_ascii=False)}" for key, v in settings.items()]
    if "system_prompt" in facts:
        plain.append(f"system prompt: {_shortened(facts['system_prompt'], _PROMPT_OPENING)}")
    return " · ".join(_shortened(fact, _LONGEST_FACT) for fact in plain if fact is not None)


def _shortened(fact: object, most: int) -> str:
    text = " ".join(str(fact).split())
    return text if len(text) <= most else text[: most - 1] + "…"
