"""What the leaderboard calls its rates, and where it says that they come from."""

import json
from typing import Any

from db.responses import Expect
from exports.document.blocks import Entry
from exports.document.columns import rate_name
from exports.terms import Terms
from exports.wording import prompts_text
from judges.analysis.schema.leaderboard import Figure, Method
from judges.metrics.estimate import Estimate

METHOD_NAMES = {
    Method.GOLD: "Gold",
    Method.CORRECTED: "Corrected",
    Method.GOLD_SAMPLE: "Gold sample",
    Method.UNCHECKED: "Unchecked",
    Method.SOME_GOLD: "Some gold",
    Method.NONE: "Nothing yet",
}
_LONGEST_FACT, _PROMPT_OPENING = 80, 24


def board_name(terms: Terms, set_name: str, expect: Expect | None) -> str:
    name = rate_name(terms, expect)
    if expect is None:
        return f"{name} on {set_name}, expect unknown"
    # Some names say which kind of prompt they are about.
    is_plain = terms.rate_on(expect) == terms.rate
    return f"{name} on {prompts_text(set_name, expect) if is_plain else set_name}"


def bare_unless(figure: Estimate, is_checked: bool) -> Estimate:
    """An interval that leaves out a judge's errors would look as sure as one that has them."""
    return figure if is_checked else figure.without_interval()


def based_on(figure: Figure) -> Entry:
    facts = [
        f"{figure.judge} v{figure.judge_version}" if figure.judge is not None else "",
        f"{figure.n_gold:,} gold" if figure.method == Method.CORRECTED else "",
        f"of {figure.items:,}" if figure.method in (Method.GOLD_SAMPLE, Method.SOME_GOLD) else "",
    ]
    return Entry(METHOD_NAMES[figure.method], remark=", ".join(filter(None, facts)))


def provenance_line(provenance: dict[str, Any]) -> str:
    """In brief. The section on methods has it in full."""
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
