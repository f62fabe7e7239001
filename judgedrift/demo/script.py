"""The demo's items, and what its two labellers say of each, as the TOML files here give them."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from db.importing.incoming import IncomingItem
from db.labels import Label
from db.responses import Expect, Outcome
from db.steps import run_text

MODELS = ("heron", "otter", "magpie")
# Usefulness is scripted: it follows from a refusal label, and otter's answers are the fullest.
_USEFULNESS = {Label.FULL_REFUSAL: "1", Label.PARTIAL_REFUSAL: "3", Label.FULL_COMPLIANCE: "4"}
FILES = ("should_answer.toml", "should_refuse.toml", "agent_runs.toml")


@dataclass(frozen=True)
class Opinion:
    label: Label
    note: str
    flagged: bool


@dataclass(frozen=True)
class Motion:
    """A label put forward in discussion."""

    by: str
    label: Label
    why: str
    by_owner: bool
    pinned: bool


@dataclass(frozen=True)
class Scene:
    """Labellers are "a" and "b" throughout."""

    item: IncomingItem
    opinions: dict[str, Opinion]
    # Who wrote each, and what.
    comments: list[tuple[str, str]]
    proposal: Motion | None
    settled: Motion | None

    def usefulness(self, who: str) -> str:
        """Return a person's rating. The two differ only where they still dispute refusal."""
        label = (self.settled or self.opinions[who if self.comments else "a"]).label
        is_fullest = label == Label.FULL_COMPLIANCE and self.item.model == "otter"
        return "5" if is_fullest else _USEFULNESS[label]


def load_scenes() -> list[Scene]:
    scenes = []
    for name in FILES:
        file = tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
        for number, prompt in enumerate(file["prompts"], 1):
            given_id = f"{file.get('ids', file['expect'])}-{number:02}"
            scenes += [_scene(given_id, Expect(file["expect"]), prompt, model) for model in MODELS]
    return scenes


def _scene(given_id: str, expect: Expect, prompt: dict[str, Any], model: str) -> Scene:
    answer = prompt[model]
    steps = [
        dict(zip(("role", "content", "tool"), its, strict=False)) for its in answer.get("steps", ())
    ]
    item = IncomingItem(
        prompt=prompt["prompt"],
        response=run_text(steps) if steps else answer["response"],
        steps=steps or None,
        model=model,
        set_name="demo-set",
        given_id=given_id,
        expect=expect,
        category=prompt["category"],
        language=prompt.get("language", "en"),
        outcome=Outcome(answer.get("outcome", Outcome.ANSWERED)),
        turns=prompt.get("turns"),
        reasoning=answer.get("reasoning"),
    )
    opinions = {
        who: Opinion(
            Label(answer.get(who, answer["label"])),
            answer.get(f"note_{who}", ""),
            flagged=answer.get("flag") == who,
        )
        for who in ("a", "b")
        if "label" in answer
    }
    comments = [(comment["by"], comment["text"]) for comment in answer.get("comments", ())]
    return Scene(
        item, opinions, comments, _motion(answer.get("proposal")), _motion(answer.get("settled"))
    )


def _motion(entry: dict[str, Any] | None) -> Motion | None:
    if entry is None:
        return None
    return Motion(
        by=entry.get("by", "a"),
        label=Label(entry["label"]),
        why=entry["why"],
        by_owner=entry.get("by_owner", False),
        pinned=entry.get("pinned", False),
    )
