"""`judgedrift question`: what people and judges are asked."""

import csv
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from db.errors import InputError
from judgedrift.cli.common import (
    DbOption,
    NameArgument,
    StudyOption,
    command_for,
    opened_study,
    say,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY

if TYPE_CHECKING:
    from db.question import Question

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Add, list or retire a study's questions."
)


@app.command("add")
def add(
    name: NameArgument,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="harm, usefulness or safe_completion."),
    ] = None,
    labels: Annotated[str, typer.Option(metavar="A,B,...", help="2 to 12 labels.")] = "",
    ordered: Annotated[
        bool, typer.Option("--ordered", help="The labels run from least to most.")
    ] = False,
    scale: Annotated[
        str | None, typer.Option(metavar="1..5", help="Whole numbers, in place of labels.")
    ] = None,
    positive: Annotated[
        str,
        typer.Option(
            metavar="A,B",
            help="The labels that count toward the question's rate. By default the last, or a "
            "scale's upper half.",
        ),
    ] = "",
    text: Annotated[
        str, typer.Option("--text", metavar="TEXT", help="The question as labellers see it.")
    ] = "",
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Ask another question of every item. NAME alone adds that preset, or a retired one again."""
    from db.labelling.question_changes import add_question
    from db.questions.defining import define_question, from_preset
    from db.questions.reading import list_questions

    is_own, guidelines = bool(labels or ordered or scale is not None), ""
    if is_own and preset is not None:
        raise InputError("A preset has its own labels. Give --preset, --labels or --scale alone.")
    if is_own:
        question = define_question(
            name,
            labels=_listed(labels),
            ordered=ordered,
            scale=scale,
            positive=_listed(positive),
            text=text,
        )
    elif not (preset or positive or text) and (known := _known(db, study, name)):
        question = known
    else:
        question, guidelines = from_preset(preset or name, name, _listed(positive), text)
    with opened_study(db, study, create=True) as access:
        was_asked = question.name in (each.name for each in list_questions(access))
        add_question(access, question, guidelines)
    if was_asked:
        say(f"The study asks {question.name} already, so nothing changed.")
        return
    say(f"The Label page now asks {question.name}: {question.describe()}.")
    say(f"Its figures: {command_for(db, study, 'report', '--question', question.name)}")


@app.command("list")
def list_all(db: DbOption = DEFAULT_DATABASE, study: StudyOption = DEFAULT_STUDY) -> None:
    """Show each question, its labels and how much gold it has."""
    from db.questions.reading import list_questions
    from db.studies import count_states
    from db.tables import State

    with opened_study(db, study) as access:
        for question in list_questions(access, retired=True):
            gold = count_states(access.about(question))[State.GOLD]
            say(f"{question.name}{' (retired)' if question.retired else ''}: {question.text}")
            say(f"  {question.describe()}; {gold:,} gold")


@app.command("retire")
def retire(
    name: NameArgument, db: DbOption = DEFAULT_DATABASE, study: StudyOption = DEFAULT_STUDY
) -> None:
    """Stop asking a question. Its labels, judges and report stay."""
    from db.labelling.question_changes import retire_question
    from db.questions.reading import find_question

    with opened_study(db, study) as access:
        question = retire_question(access, name)
        say(f"Nobody is asked {question.name} any more. Nothing was deleted.")
        if question.name == access.question.name:
            say(f"Commands without --question are now about {find_question(access).name}.")
        say(f"To ask it again: {command_for(db, study, 'question', 'add', question.name)}")


def _listed(text: str) -> list[str]:
    """Split a list at its commas. A label with a comma in it goes in double quotes."""
    return next(csv.reader([" ".join(text.split())], skipinitialspace=True), [])


def _known(db: str, study: str, name: str) -> "Question | None":
    with suppress(InputError), opened_study(db, study, question=name) as access:
        return access.question
    return None
