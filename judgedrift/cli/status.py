"""`judgedrift status`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from judgedrift.cli.common import (
    DbOption,
    QuestionOption,
    StudyOption,
    command_for,
    mention_other_questions,
    opened_study,
    say,
    warn,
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
    """Count the study's items by state, and say what is missing and what to do next."""
    from db.labelling.annotator_languages import list_stuck_languages
    from db.reading.overview import count_missing
    from db.studies import count_states
    from judgedrift.stages import Stage, find_position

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
        unsettled = (counts[state] for state in ("disputed", "excluded", "no_answer"))
        if (stuck or any(missing.values()) or any(unsettled)) and (words := _widest_range(access)):
            say(f"\n{words}")
        mention_other_questions(access, question)
        position = find_position(access)
    takes_question = position.stage in (Stage.SAMPLE, Stage.REPORT)
    asked = ("--question", question) if question and takes_question else ()
    command = command_for(db, study, *position.command, *asked)
    step = f" Next: {position.step}, with `{command}`." if position.step else ""
    warn(position.situation + step)


def _widest_range(access: "Access") -> str:
    from exports.document.rate_words import doubt_sentence, most_in_doubt
    from exports.terms import Terms
    from judges.analysis.build import open_scope
    from judges.analysis.rates.choice import best_basis, order_judges
    from judges.analysis.rates.responses import responses_by_cell
    from judges.analysis.schema.report import Options

    scope = open_scope(access, Options())
    judges = order_judges(scope)
    rates = (best_basis(responses, judges).rate for responses in responses_by_cell(scope))
    rate = most_in_doubt(rate for rate in rates if rate.published or rate.judge)
    has_sets = len(scope.data.sets) > 1
    return doubt_sentence(Terms(scope.question), rate, with_set=has_sets) if rate else ""
