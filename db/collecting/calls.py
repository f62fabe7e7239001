"""The calls that are still to make, and what came of those that were."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlmodel import col, func, select

from db.access import OWNERS, Access
from db.chunks import chunks
from db.collecting.requests import UNKNOWN_FINISH, Prompt, Request, Response
from db.responses import Outcome
from db.runs import require_holder
from db.tables import Call, Collection, Item, ItemText

_PAGE = 200
_ORDER = (col(Call.sample), col(Call.key))


@dataclass(frozen=True)
class CallCounts:
    """One model's calls for one set."""

    model: str
    set_name: str
    calls: int
    answered: int
    # Among the answered. The others become items when a run ends.
    items: int
    # Among the unanswered.
    failed: int
    given_up: int

    @property
    def is_complete(self) -> bool:
        """Nothing is left to ask or to add."""
        return self.items + self.given_up == self.calls


def open_requests(
    access: Access, collection_id: int, sets: Sequence[str] | None
) -> tuple[int, Iterator[Request]]:
    """Return the number of calls that are still to make, and an iterator of them.

    They come sample by sample and shuffled, so that a run that stops early has asked a random part
    of the prompts.
    """
    query = select(Call.id).where(Call.collection_id == collection_id, col(Call.content).is_(None))
    query = query.where(~col(Call.given_up))
    if sets is not None:
        query = query.where(col(Call.set_name).in_(sets))
    with access.read(OWNERS) as session:
        ids = list(session.exec(query.order_by(*_ORDER)))
    return len(ids), _requests(access, ids)


def _requests(access: Access, call_ids: Sequence[int]) -> Iterator[Request]:
    for some in chunks(call_ids, _PAGE):
        query = select(Call).join(Collection).where(Collection.study_id == access.study_id)
        query = query.where(col(Call.id).in_(some))
        with access.read(OWNERS) as session:
            calls = session.exec(query.order_by(*_ORDER)).all()
        yield from (Request(c.id, c.sample, Prompt(**c.prompt)) for c in calls if c.prompt)


def save_responses(
    access: Access, results: Sequence[tuple[Request, Response | str]], run_id: int
) -> None:
    """Store the results of calls. Each is a response, or the reason why there is none."""
    with access.write(OWNERS, changes_figures=False) as session:
        require_holder(session, run_id)
        for request, result in results:
            call = session.get_one(Call, request.call_id)
            if isinstance(result, str):
                call.failure = result
                continue
            content = request.prompt.key(result.text)
            last = select(func.max(Call.occurrence)).where(
                Call.collection_id == call.collection_id,
                Call.content == content,
                Call.set_name == call.set_name,
            )
            identical = session.exec(last).one()
            call.occurrence = 0 if identical is None else identical + 1
            call.content, call.response, call.failure = content, vars(result), None


def tally_calls(access: Access, model: str | None = None) -> list[CallCounts]:
    """Count the calls for each model and set."""
    query = select(  # type: ignore[call-overload]
        Collection.model,
        Call.set_name,
        func.count(),
        func.count(col(Call.content)),
        func.count(col(Call.item_id)),
        func.count(col(Call.failure)),
        func.count().filter(col(Call.given_up)),
    ).join(Call)
    query = query.where(Collection.study_id == access.study_id)
    if model is not None:
        query = query.where(Collection.model == model)
    query = query.group_by(Collection.model, Call.set_name).order_by(func.min(Call.id))
    with access.read(OWNERS) as session:
        tallies = [CallCounts(*row) for row in session.exec(query)]
    # Of a collection whose items were removed, only what was given up is left.
    models = {tally.model for tally in tallies if tally.given_up < tally.calls}
    return [tally for tally in tallies if tally.model in models]


def common_failures(access: Access, model: str, most: int = 3) -> list[tuple[str, int]]:
    """Return the commonest reasons why a model's calls failed, each with its count."""
    query = select(Call.failure, func.count()).join(Collection)
    query = query.where(Collection.study_id == access.study_id, Collection.model == model)
    query = query.where(col(Call.failure).is_not(None)).group_by(col(Call.failure))
    with access.read(OWNERS) as session:
        found = session.exec(query.order_by(func.count().desc(), col(Call.failure)).limit(most))
        return [(reason or "", count) for reason, count in found]


def unknown_finish_reasons(access: Access, model: str) -> Counter[str]:
    """Count the unknown finish reasons for which a model's responses were marked as cut off."""
    query = select(ItemText.extra).select_from(Call).join(Collection)
    query = query.join(Item, col(Item.id) == Call.item_id).join(ItemText)
    query = query.where(Collection.study_id == access.study_id, Collection.model == model)
    with access.read(OWNERS) as session:
        extras = filter(None, session.exec(query.where(Item.outcome == Outcome.CUT_OFF)))
        return Counter(str(extra[UNKNOWN_FINISH]) for extra in extras if UNKNOWN_FINISH in extra)
