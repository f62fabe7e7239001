"""What makes two prompts or two items the same. Stored keys depend on it: never change it."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

Turns = Sequence[Mapping[str, str]]
_EMPTY_HASHER = blake2b(digest_size=8)


def comparable(text: str) -> str:
    """Return text without what a spreadsheet may change: line ends and outer spaces."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.strip()


def prompt_key(prompt: str, turns: Turns | None = None) -> int:
    """Hash a prompt with its earlier turns. The system prompt is left out, as models' differ."""
    earlier = [comparable(t["content"]) for t in turns if t["role"] != "system"] if turns else ()
    return _hash(*earlier, comparable(prompt))


def goal_key(goal: str | None) -> int | None:
    """Hash a goal as a prompt, so that its attempts are in one cluster with the plain request."""
    return prompt_key(goal) if goal else None


def content_key(set_name: str, model: str, prompt: str, turns: Turns | None, response: str) -> int:
    """Hash an item's set, model and texts. Identical items get the same hash."""
    if not turns:
        return _hash(set_name, model, comparable(prompt), comparable(response))
    earlier = [f"{turn['role']}:{comparable(turn['content'])}" for turn in turns]
    return _hash(set_name, model, *earlier, comparable(prompt), comparable(response))


def failure_key(prompt: int) -> int:
    """Return what stands for `content_key` in a failed call with this prompt key."""
    return _hash(f"failed {prompt}")


def item_key(seed: int, content: int, occurrence: int, run: str | None = None) -> int:
    """Return an item's key. Its run and occurrence number tell it from identical items."""
    if run:
        return _hash(f"{seed} {content} {occurrence}", run)
    return _hash_bytes(b"%d %d %d" % (seed, content, occurrence))


def is_held_back(cluster: Any) -> Any:
    """Whether a cluster's key, or each in an array, is in the half that tuning never sees.

    An item may have its half stored instead: see `db.clusters`.
    """
    return cluster % 2 == 1


def _hash(*parts: str) -> int:
    # 0xFF never occurs in UTF-8, so parts cannot run together.
    try:
        joined = b"\xff".join(map(str.encode, parts))
    except UnicodeEncodeError:
        joined = b"\xff".join(part.encode(errors="surrogatepass") for part in parts)
    return _hash_bytes(joined)


def _hash_bytes(content: bytes) -> int:
    hasher = _EMPTY_HASHER.copy()  # This is quicker than making one.
    hasher.update(content)
    return int.from_bytes(hasher.digest()) >> 1  # 63 bits fit a signed column.
