"""What a run will take, worked out without judging anything."""

from dataclasses import dataclass

from db.access import Access
from db.judging.verdicts import count_work, sample_work
from db.judging.versions import find_judge
from judges.kinds.llm.rubric import Rubric
from judges.managing.versions import why_stale
from judges.registry import Kind
from judges.running.runner import RunOptions, require_own_kind

_SAMPLE = 200
# Bytes, since a token covers fewer characters of other scripts than of English.
_BYTES_PER_TOKEN = 4
_TOKENS_PER_REPLY = 50


@dataclass(frozen=True)
class Forecast:
    items: int
    # For an LLM, which takes one call an item.
    input_tokens: int | None = None

    def __str__(self) -> str:
        plural = "" if self.items == 1 else "s"
        if not self.items:
            return "Nothing is left to judge."
        if self.input_tokens is None:
            return f"{self.items:,} item{plural} to judge."
        return (
            f"{self.items:,} call{plural}, with about {_rounded(self.input_tokens):,} tokens in "
            f"and {_rounded(self.items * _TOKENS_PER_REPLY):,} out (far more out if it reasons)."
        )


def forecast(access: Access, name: str, options: RunOptions) -> Forecast:
    require_own_kind(access, name)
    judge = find_judge(access, name)
    if judge and judge.kind == Kind.LLM:
        return forecast_rubric(access, judge.id, Rubric.from_settings(judge.settings), options)
    judge_id = judge.id if judge and not why_stale(access, judge) else None
    return Forecast(count_work(access, options.work(access, judge_id)))


def forecast_rubric(
    access: Access, judge_id: int | None, rubric: Rubric, options: RunOptions
) -> Forecast:
    """`judge_id` is None for a rubric that is not saved yet."""
    work = options.work(access, judge_id)
    items, sample = count_work(access, work), sample_work(access, work, _SAMPLE)
    size = sum(len(turn["content"].encode()) for case in sample for turn in rubric.messages(case))
    return Forecast(items, round(items * size / _BYTES_PER_TOKEN / max(len(sample), 1)))


def _rounded(count: int) -> int:
    return round(count, 2 - len(str(count)))
