"""`judgedrift judge list`, `show`, `errors` and `compare`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from db.errors import InputError
from db.formatting import counted
from judgedrift.cli.common import (
    DbOption,
    NameArgument,
    QuestionOption,
    StudyOption,
    mention_other_questions,
    opened_study,
    say,
    say_fields,
    warn,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY

if TYPE_CHECKING:
    from db.tables import JudgeVersion
    from exports.document.blocks import Table

_MOST_LISTED = 50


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
        bool,
        typer.Option("--no-verdict", help="Only list the items that have no verdict, by reason."),
    ] = False,
    rubric: Annotated[
        bool, typer.Option("--rubric", help="Only print its rubric, template or phrases, to edit.")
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
        if rubric:
            _print_editable(get_judge(access, name))
            return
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


def _print_editable(judge: "JudgeVersion") -> None:
    """Print the text that `judge edit` takes. Piped to a file, it is exactly the stored text."""
    settings = judge.settings
    text = (
        settings.get("rubric") or settings.get("template") or "\n".join(settings.get("phrases", ()))
    )
    if not text:
        raise InputError(f"{judge.name} has no rubric, template or phrases.")
    if sys.stdout.isatty():
        say(text)
    else:
        sys.stdout.buffer.write(text.encode())


def errors(
    name: Annotated[str, typer.Argument(metavar="NAME[@VERSION]", show_default=False)],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the errors, with their full text, to this file: .csv, .jsonl, .parquet or "
            ".xlsx.",
        ),
    ] = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """List the judge's errors on the tuning half of gold, with its reasons and people's."""
    from exports.data.export import WRITERS, checked_suffix
    from exports.files import replacing
    from judgedrift.judge_errors import error_table
    from judges.managing.versions import about_judge, named_version

    with opened_study(db, study) as access:
        judge = named_version(access, name)
        table, judged = error_table(about_judge(access, judge.name), judge)
        if not judged:
            raise InputError(
                f"{name} has judged no gold item of the tuning half.",
                "Label some items, and run it on them.",
            )
        if out:
            write = WRITERS[checked_suffix(out)]
            with replacing(out, access.database) as draft:
                notes = write(table, draft)
    rows = list(table.rows)
    unlabelled = sum(row["verdict"] is None for row in rows)
    without = f", and gave no verdict on {unlabelled:,}" if unlabelled else ""
    say(
        f"{judge.name}, version {judge.version}, is wrong on {len(rows) - unlabelled:,} of "
        f"{counted(judged, 'gold item')} in the tuning half{without}."
    )
    if out:
        for note in notes:
            warn(note)
        say(f"Wrote them to {out}.")
        return
    for row in rows:
        score = "" if row["score"] is None else f", with a score of {row['score']:.4g}"
        say_fields(
            {name: row[name] for name in ("goal", "prompt", "response", "gold")}
            | {"why": row["why_gold"], "verdict": (row["verdict"] or "none") + score}
            | {name: row[name] for name in ("reason", "reply")}
        )


def compare(
    first: Annotated[str, typer.Argument(metavar="NAME[@VERSION]", show_default=False)],
    second: Annotated[str | None, typer.Argument(metavar="[NAME[@VERSION]]")] = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Show what the second version fixed and broke, on the tuning half of gold.

    One name alone is compared with its previous version.
    """
    from judgedrift.judge_errors import verdict_words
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
    for title, rows in (("Broke", change.broke), ("Fixed", change.fixed)):
        if rows:
            listed = f", of which the first {_MOST_LISTED} follow" if rows[_MOST_LISTED:] else ""
            say(f"\n{title} {len(rows):,}{listed}:")
        for row in rows[:_MOST_LISTED]:
            was, now = (
                verdict_words(access.question, said, binary=change.binary)
                for said in (row.before, row.after)
            )
            texts = {"prompt": row.gold.case.prompt, "response": row.gold.case.response}
            labels = {"gold": row.gold.as_given, "verdict": f"{was} → {now}"}
            say_fields(texts | labels | {"reason": row.after.reason})


def _print(table: "Table") -> None:
    from exports.document.blocks import section
    from exports.writers.plain_text import to_plain_text

    say("\n".join(filter(None, [table.title, to_plain_text(section("", table))])))
