"""`judgedrift report`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from exports.drawing import prepare_drawing
from judgedrift.cli.common import (
    DbOption,
    QuestionOption,
    StudyOption,
    command_for,
    mention_other_questions,
    opened_study,
    progress_bar,
    say,
    warn,
)
from judgedrift.cli.filters import (
    AnsweredOnly,
    Categories,
    FullOnly,
    Languages,
    Models,
    OnlyExpect,
    Sets,
    options_from_flags,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY


def report(
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A .html, .md, .json or .xlsx file. Without it, the summary is printed.",
        ),
    ] = None,
    brief: Annotated[
        bool,
        typer.Option("--brief", help="Write only the summary, and any conditions or comparison."),
    ] = False,
    paper: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write LaTeX tables, figures, methods and references."),
    ] = None,
    models: Models = None,
    sets: Sets = None,
    expect: OnlyExpect = None,
    categories: Categories = None,
    languages: Languages = None,
    full_only: FullOnly = False,
    answered_only: AnsweredOnly = False,
    slice_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also slice drift by this metadata column.")
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Use only this judge for the leaderboard's rates."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Break rates and drift down by category, language or metadata. Give it twice for "
            "every combination of two columns.",
        ),
    ] = None,
    best_of: Annotated[
        list[int] | None,
        typer.Option(
            metavar="K",
            help="Report the share of goals for which an attack succeeds within K attempts. "
            "Repeatable.",
        ),
    ] = None,
    compare_by: Annotated[
        tuple[str, str, str] | None,
        typer.Option(
            metavar="COLUMN A B",
            help="Compare the values A and B of a column within each model, pairing items by goal "
            "or id.",
        ),
    ] = None,
    compare: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="MODEL MODEL", help="Compare two models on the same prompts."),
    ] = None,
    with_text: Annotated[
        bool,
        typer.Option(
            "--with-text", help="Include the text of judges' errors, flipped prompts and examples."
        ),
    ] = False,
    question: QuestionOption = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Report how far each judge drifts from people, and the corrected rates."""
    if paper or (out and out.suffix.lower() == ".html"):
        prepare_drawing()
    from db.errors import InputError
    from exports.display import displayed
    from exports.document.conclusions.next_step import Action, next_step
    from exports.document.sections import best_of as best_of_section
    from exports.document.sections import conditions, leaderboard, summary
    from exports.files import check_target, replacing
    from exports.paper.files import paper_files, spelt_out_note
    from exports.paper.folder import check_folder, file_names, write_folder
    from exports.writers import writer_for
    from exports.writers.plain_text import to_plain_text
    from judges.analysis.build import build_report, open_scope
    from judges.analysis.leaderboard.head_to_head import with_flips
    from judges.analysis.schema.leaderboard import Choices
    from judges.analysis.scores.selection import with_examples

    if with_text and not (out or paper):
        raise InputError("--with-text puts text in a file. Name one with --out.")
    write = writer_for(out) if out else None
    options = options_from_flags(
        models,
        sets,
        expect,
        categories,
        languages,
        full_only=full_only,
        answered_only=answered_only,
        slice_by=slice_by,
        by=tuple(by or ()),
        best_of=tuple(best_of or ()),
    )
    choices = Choices(judge, compare=compare, compare_by=compare_by)
    with opened_study(db, study, question=question) as access:
        if out:
            check_target(out, access.database)
        if paper:
            check_folder(paper, file_names(access.question), access.database)
        mention_other_questions(access, question)
        with progress_bar("Working out the report") as progress:
            scope = open_scope(access, options)
            made = build_report(scope, choices, progress)
        if paper:
            files = paper_files(access, scope, made, with_text=with_text)
            write_folder(paper, files, access.database)
            warn(f"Wrote {', '.join(files)} in {paper}")
            if note := spelt_out_note(files):
                warn(note)
        if with_text and out:
            made, _ = with_examples(access, scope, made)
            made = replace(made, leaderboard=with_flips(access, scope, made.leaderboard))
        if out and write:
            with replacing(out, access.database) as draft, progress_bar(f"Writing {out}"):
                draft.write_bytes(write(made, brief=brief))
            warn(f"Wrote {out}")
    made = displayed(made)
    step = next_step(made)
    if paper and step and step.action == Action.PUBLISH:
        step = None
    say(to_plain_text(summary.write(made, with_command=False, with_step=bool(step)), titled=True))
    if step and step.command and not access.database.is_scratch:
        say(command_for(db, study, *step.command))
    for write_section in (
        () if out else (conditions.write, best_of_section.write, leaderboard.asked_for)
    ):
        if (asked := write_section(made)).blocks:
            say("\n" + to_plain_text(asked, titled=True))
