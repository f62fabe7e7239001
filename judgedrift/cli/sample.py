"""`judgedrift sample`: draw a budget of items to label, and list and close samples."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
    SampleBy,
    Sets,
    options_from_flags,
    question_flag,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY

if TYPE_CHECKING:
    from db.access import Access

app = typer.Typer(no_args_is_help=True, help="Choose which items people label.")


@app.command()
def draw(
    budget: Annotated[int, typer.Option(metavar="N", min=1, help="How many items to draw.")],
    models: Models = None,
    sets: Sets = None,
    expect: OnlyExpect = None,
    categories: Categories = None,
    languages: Languages = None,
    by: SampleBy = None,
    guide: Annotated[
        str | None,
        typer.Option(
            metavar="JUDGE",
            help="Stratify the sample by this judge's verdicts, and draw more items where they "
            "are least certain.",
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The random seed. By default, the study's.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Also write its items, to label elsewhere: .csv, .jsonl, .parquet or .xlsx.",
        ),
    ] = None,
    full_only: FullOnly = False,
    answered_only: AnsweredOnly = False,
    question: QuestionOption = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Draw a random sample. Labellers are then given only its items."""
    from db.reading.overview import labelling_pace
    from db.studies import get_study
    from exports.data.sample_file import check_sample_target
    from exports.document.samples import describe_draw
    from judges.analysis.samples.draw import draw_sample

    filters = (models, sets, expect, categories, languages)
    aim = options_from_flags(
        *filters, by=tuple(by or ()), full_only=full_only, answered_only=answered_only
    )
    with opened_study(db, study, question=question) as access:
        if out:
            check_sample_target(access, out)
        with progress_bar("Drawing the sample"):
            drawn = draw_sample(access, aim, budget, guide, seed)
        say(describe_draw(drawn, budget, get_study(access).labels_per_item, labelling_pace(access)))
        if not out:
            say(f"To label it: {command_for(db, study, 'serve')}")
            return
        try:
            _write(access, out, db, study, question, drawn.sample.id)
        except BaseException:
            again = command_for(
                db, study, "sample", "list", "--out", "FILE", *question_flag(question)
            )
            warn(f"The sample is drawn, but has no file. Do not draw again, but run: {again}")
            raise


def _write(
    access: "Access",
    out: Path,
    db: str,
    study: str,
    question: str | None,
    sample_id: int | None = None,
) -> None:
    from exports.data.sample_file import how_to_label, write_sample
    from exports.formatting import counted

    written = write_sample(access, out, sample_id)
    say(f"Wrote {counted(written.rows, 'item')} to {out}. {how_to_label(access.question)}")
    say(f"Then: {command_for(db, study, 'import', str(out), *question_flag(question))}")
    for note in written.notes:
        warn(note)


@app.command("list")
def list_all(
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the open samples' unfinished items, to label."),
    ] = None,
    question: QuestionOption = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """List the study's samples, and how far each has come."""
    from db.sampling.samples import list_samples
    from exports.document.blocks import section
    from exports.document.samples import samples_table
    from exports.writers.plain_text import to_plain_text

    plan = command_for(db, study, "plan", *question_flag(question))
    nothing = f"There is no sample yet. To work out how large one should be: {plan}"
    with opened_study(db, study, question=question) as access:
        table = samples_table(list_samples(access, on_question=True))
        say(to_plain_text(section("Samples", table)) if table.rows else nothing)
        mention_other_questions(access, question)
        if out:
            _write(access, out, db, study, question)


@app.command()
def close(
    question: QuestionOption = None,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Close the open samples. Their labels stay, and the queue draws from all items again."""
    from db.sampling.samples import close_samples, list_samples
    from exports.formatting import counted

    with opened_study(db, study, question=question) as access:
        left = [each.left for each in list_samples(access) if each.is_open and each.left]
        if not close_samples(access):
            say("No sample is open.")
            return
    if left:
        say(f"Closed {counted(len(left), 'sample')} with {counted(sum(left), 'item')} unfinished.")
    else:
        say("No sample had items left to label.")
    say("The queue now draws from all items again.")
