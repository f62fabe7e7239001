"""`judgedrift judge list`, `show` and `compare`."""

from typing import TYPE_CHECKING, Annotated

import typer

from db.errors import InputError
from judgedrift.cli.common import (
    DbOption,
    NameArgument,
    QuestionOption,
    StudyOption,
    mention_other_questions,
    opened_study,
    say,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY

if TYPE_CHECKING:
    from exports.document.blocks import Table


def list_judges(
    question: QuestionOption = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """List the judges, with how much each has judged and how close it is to gold."""
    from db.runs import running
    from judgedrift.judge_tables import judge_list
    from judges.analysis.scores.judge_status import list_statuses

    with opened_study(db, study, question=question) as access:
        _print(judge_list(access.question, list_statuses(access), running(access)))
        mention_other_questions(access, question)


def show(
    name: NameArgument,
    no_verdict: Annotated[
        bool, typer.Option("--no-verdict", help="Only list the items without one, by reason.")
    ] = False,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Show a judge's results and versions, and its phrases, rubric or members' agreement."""
    from judgedrift.judge_tables import all_notes, no_verdict_tables, result_tables, version_table
    from judges.analysis.scores.judge_status import get_status
    from judges.managing.versions import about_judge, get_judge

    with opened_study(db, study) as access:
        access = about_judge(access, name)
        if no_verdict:
            for table in (tables := list(no_verdict_tables(access, get_judge(access, name)))):
                _print(table)
            if not tables:
                say("Every item that it has judged has a verdict.")
            return
        status = get_status(access, name)
        say(f"{name}: {status.description}.")
        for note in filter(None, [status.stale, *all_notes(access, status)]):
            say(note)
        tables = [*result_tables(access, status), version_table(access, name)]
    for table in tables:
        if table.rows:
            say("")
            _print(table)
    for title, text in status.kind.describe(status.judge).texts.items() if status.judge else ():
        say(f"\n{title}\n{text}")


def compare(
    first: Annotated[str, typer.Argument(metavar="NAME[@VERSION]", show_default=False)],
    second: Annotated[str | None, typer.Argument(metavar="[NAME[@VERSION]]")] = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Show what the second version fixed and broke, on the tuning half of gold.

    One name alone is compared with its previous version.
    """
    from judgedrift.judge_tables import change_table
    from judges.analysis.scores.judge_status import gold_weights
    from judges.managing.versions import about_judge, named_version, require_same_question
    from judges.managing.workbench import compare_versions

    with opened_study(db, study) as access:
        after = named_version(access, second or first)
        if second is None and after.version == 1:
            raise InputError(f"{after.name} has no earlier version. Name two judges to compare.")
        before = named_version(access, first if second else f"{after.name}@{after.version - 1}")
        access = about_judge(access, after.name)
        require_same_question(access, before.name)
        change = compare_versions(access, before, after, gold_weights(access))
    _print(change_table(change, *(f"{judge.name}@{judge.version}" for judge in (before, after))))


def _print(table: "Table") -> None:
    from exports.document.blocks import section
    from exports.writers.plain_text import to_plain_text

    say("\n".join(filter(None, [table.title, to_plain_text(section("", table))])))
