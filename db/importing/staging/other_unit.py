"""Find conversations that the study already has, with another part of them as the response."""

import json
from collections import defaultdict
from collections.abc import Sequence

from sqlmodel import col, select

from db.access import OWNERS, Access
from db.importing.staging.matching import ROWS_AT_ONCE
from db.importing.staging.staged import Staged
from db.items.filters import in_pool, visible
from db.steps import Step
from db.tables import Item, ItemText
from db.tables.columns import stored_text


def find_other_unit(access: Access, staged: Staged) -> dict[int, int]:
    """Return the positions of such staged rows, each with the import that has its conversation."""
    # For each conversation, the import that has it with so many turns before the prompt.
    stored: defaultdict[int, dict[int, int]] = defaultdict(dict)
    with access.read(OWNERS) as session:
        for pool, names in enumerate(staged.pools):
            query = select(ItemText, Item.import_id).join(Item)
            query = query.where(in_pool(access, *names), visible(Item))
            query = query.where(col(ItemText.turns).is_not(None) | (col(Item.step_count) > 1))
            for text, import_id in session.exec(query.execution_options(yield_per=100)):
                prompt, response = stored_text(text.prompt), stored_text(text.response)
                turns = text.turns or []
                stored[_key(pool, turns, prompt, response, text.steps)][len(turns)] = import_id
    found = {}
    for span in staged.spans(ROWS_AT_ONCE) if stored else ():
        columns = staged.columns(span)
        texts = map(columns.__getitem__, ("turns", "prompt", "response", "steps"))
        for position, before, prompt, response, steps in zip(span, *texts, strict=True):
            turns, steps = json.loads(before or "[]"), json.loads(steps or "[]")
            known = stored.get(
                _key(staged.entries["pool"].item(position), turns, prompt, response, steps)
            )
            if known and len(turns) not in known:
                found[position] = min(known.values())
    return found


def _key(
    pool: int, turns: Sequence[Step], prompt: str, response: str, steps: Sequence[Step] | None
) -> int:
    """Hash a whole conversation, wherever it was divided. Its texts are as they are stored."""
    before, after = ([stored_text(step["content"]) for step in its] for its in (turns, steps or ()))
    return hash((pool, *(text.strip() for text in (*before, prompt, *(after or [response])))))
