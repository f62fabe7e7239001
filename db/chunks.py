"""Split long lists, such as those of ids, into parts that fit one query."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

Value = TypeVar("Value")

# Far fewer than a statement may have parameters.
IDS_PER_QUERY = 2000


def chunks(values: Sequence[Value], size: int = IDS_PER_QUERY) -> Iterator[Sequence[Value]]:
    return (values[start : start + size] for start in range(0, len(values), size))
