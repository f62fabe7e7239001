"""`judgedrift status`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from judgedrift.cli.common import (
    DbOption,
    QuestionOption,
    StudyOption,
    mention_other_questions,
    opened_study,
    say,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY

if TYPE_CHECKING:
    from db.access import Access


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    question: QuestionOption = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Count the study's items by state, and what is missing from its rates."""
    from db.labelling.languages import list_stuck_languages
    from db.reading.overview import count_missing
    from db.studies import count_states

    with opened_study(db, study, question=question) as access:
        states, missing = count_states(access), count_missing(access)
        counts = {"items": sum(states.values())} | {state.value: n for state, n in states.items()}
        stuck = list_stuck_languages(access)
        if as_json:
            languages = {"stuck_languages": {one.code: one.items for one in stuck}} if stuck else {}
            say(json.dumps({**counts, **missing, **languages}))
            return
        for name, count in (counts | missing).items():
            say(f"{name.replace('_', ' '):<16}{count:>10,}")
        if stuck:
            say("\n".join(["", *map(str, stuck)]))
        if (stuck or any(missing.values())) and (words := _widest_range(access)):
            say(f"\n{words}")
        mention_other_questions(access, question)


def _widest_range(access: "Access") -> str:
    from judges.analysis.build import open_scope
    from judges.analysis.report.rates import CellGold, cell_rates
    from judges.analysis.report.unsettled import widest_range
    from judges.analysis.schema.report import Options

    scope = open_scope(access, Options())
    rates = (rate for cell in scope.cells() for rate in cell_rates(CellGold(scope, *cell)))
    return widest_range(rates, scope.terms, with_set=len(scope.data.sets) > 1)
