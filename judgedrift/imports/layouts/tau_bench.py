"""tau-bench's results, in which an agent serves a simulated user."""

from judgedrift.imports.mapping import LayoutFacts, Reading
from judgedrift.imports.table import FileTable
from judges.client.conversations import Unit

NAME = "tau-bench results"


def recognises(table: FileTable) -> bool:
    return all(map(table.has, ("task_id", "reward", "info", "traj")))


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    # Each is a whole run, even if the agent never came to call a tool.
    fields = {"id": "task_id", "prompt": "traj", "response": "traj"}
    return table, LayoutFacts(fields, unit=Unit.WHOLE)
