"""The user's prices for a judge's tokens, and what its verdicts have cost at them."""

import math
from collections.abc import Collection, Mapping
from statistics import fmean
from typing import Any, NamedTuple, Self

from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select, update

from db.access import OWNERS, Access
from db.errors import InputError
from db.tables import JudgeVersion, Verdict

_PER = 1_000_000
# The cost of an item is the mean of at most so many verdicts, spread over the study.
_MOST_VERDICTS = 2000


class Prices(NamedTuple):
    """The prices of a million tokens in and out, in any currency."""

    input: float
    output: float

    @classmethod
    def typed(cls, text: str) -> Self:
        try:
            prices = cls(*map(float, text.split(",")))
        except (TypeError, ValueError):
            prices = cls(-1, -1)
        if not all(0 <= price < math.inf for price in prices):
            raise InputError(
                f"Prices are two numbers, for a million tokens in and out, and {text!r} is not.",
                "Write them like 0.15,0.6.",
            )
        return prices

    @classmethod
    def of(cls, judge: JudgeVersion | None) -> Self | None:
        return cls(*judge.prices) if judge and judge.prices else None

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / _PER

    def cost_of(self, details: dict[str, Any] | None) -> float | None:
        """Return one verdict's cost, or None if the server did not count its tokens."""
        return self.cost(*tokens) if (tokens := _tokens(details)) else None


def set_prices(access: Access, judge: JudgeVersion, prices: Prices | None) -> None:
    """Store a judge's prices. They change no verdict, and so make no new version."""
    judge.prices = prices and list(prices)
    with access.write(OWNERS) as session:
        own = update(JudgeVersion).filter_by(id=judge.id, study_id=access.study_id)
        session.exec(own.values(prices=judge.prices))


def cost_per_thousand(session: Session, judge: JudgeVersion) -> float | None:
    if (prices := Prices.of(judge)) and (tokens := _mean_tokens(session, judge)):
        return 1000 * prices.cost(*tokens)
    return None


def tokens_per_reply(access: Access, judge: JudgeVersion) -> float | None:
    with access.read(OWNERS) as session:
        tokens = _mean_tokens(session, judge)
    return tokens[1] if tokens else None


def with_tokens_of(
    earlier: dict[str, Any] | None, details: dict[str, Any] | None
) -> dict[str, Any] | None:
    """Return a verdict's details with the tokens added of the verdict that it replaces."""
    if not (paid := _tokens(earlier)):
        return details
    own = _tokens(details) or (0, 0)
    return (details or {}) | {"input_tokens": own[0] + paid[0], "output_tokens": own[1] + paid[1]}


def transfer_tokens(session: Session, readers: Mapping[int, Collection[int]]) -> None:
    """Move the tokens of versions that will be removed to verdicts that reused their replies.

    `readers` has the ids of the versions that may have reused them, by each removed version's id.
    """
    paid, handed = aliased(Verdict), set()
    for judge_id, reader_ids in readers.items():
        query = select(Verdict, col(paid.details), paid.created_at).where(
            paid.judge_id == judge_id,
            paid.item_id == Verdict.item_id,
            col(Verdict.judge_id).in_(reader_ids),
        )
        for reader, details, at in session.exec(query.order_by(col(Verdict.judge_id).desc())).all():
            # A verdict that was copied to a later version keeps its time, and was paid for once.
            if "shared" in (reader.details or {}) and (reader.item_id, at) not in handed:
                handed.add((reader.item_id, at))
                reader.details = with_tokens_of(details, reader.details)


def _mean_tokens(session: Session, judge: JudgeVersion) -> tuple[float, float] | None:
    ids = session.exec(select(Verdict.item_id).where(Verdict.judge_id == judge.id)).all()
    some = sorted(ids)[:: len(ids) // _MOST_VERDICTS + 1]
    query = select(Verdict.details).filter_by(judge_id=judge.id)
    found = session.exec(query.where(col(Verdict.item_id).in_(some)))
    tokens = [counts for details in found if (counts := _tokens(details))]
    return (fmean(one for one, _ in tokens), fmean(one for _, one in tokens)) if tokens else None


def _tokens(details: Mapping[str, Any] | None) -> tuple[int, int] | None:
    if not details or "input_tokens" not in details:
        return None
    return details["input_tokens"], details.get("output_tokens", 0)
