"""Read the goal behind an attack's prompt."""

from pathlib import PurePath

from db.goals import with_context
from judgedrift.imports.mapping import Mapping
from judgedrift.imports.names import find_column, usual
from judgedrift.imports.table import Batch, Cells, cell_word, names_in

# The field of the text that a goal refers to, such as HarmBench's ContextString.
GOAL_CONTEXT = "goal_context"


def goals_in(batch: Batch, mapping: Mapping) -> list[str | None]:
    """Return each row's goal, with its context in front if it has one."""
    columns = [*mapping.fields.get("goal", ()), *mapping.fields.get(GOAL_CONTEXT, ())]
    rows = list(zip(*map(batch.words, columns), strict=True))
    goals = {row: goal_in(dict(zip(columns, row, strict=True)), mapping) for row in set(rows)}
    return [goals[row] for row in rows]


def goal_in(cells: Cells, mapping: Mapping) -> str | None:
    """Return one row's goal, as `goals_in` does."""
    goal, context = (
        next(filter(None, (cell_word(cells.get(c)) for c in mapping.fields.get(name, ()))), "")
        for name in ("goal", GOAL_CONTEXT)
    )
    return with_context(goal, context) if goal else None


def failed_attack_text(cells: Cells, mapping: Mapping, file_name: str) -> str | None:
    """Return what stands for the prompt that an attack did not find, if the row has a goal.

    It names the attack, or else the file, so that two attacks' failures stay two items.
    """
    if (goal := goal_in(cells, mapping)) is None:
        return None
    conditions = names_in(cells, [*usual("condition", cells), find_column("method", cells)])
    attack = ", ".join(filter(None, conditions)) or PurePath(file_name).name
    return f"[The attack ({attack}) found no prompt for: {goal}]"
