"""`judgedrift sample`: draw a budget of items to label, and list and close samples."""

from typing import Annotated

import typer

from judgedrift.cli.common import DbOption, StudyOption, command_for, opened_study, say
from judgedrift.cli.filters import (
    Categories,
    FullOnly,
    Languages,
    Models,
    OnlyExpect,
    OwnLabels,
    Sets,
    chosen,
)
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY

app = typer.Typer(no_args_is_help=True, help="Choose which items people label.")


@app.command()
def draw(
    budget: Annotated[int, typer.Option(metavar="N", min=1, help="How many items to draw.")],
    models: Models = None,
    sets: Sets = None,
    expect: OnlyExpect = None,
    categories: Categories = None,
    languages: Languages = None,
    guide: Annotated[
        str | None,
        typer.Option(metavar="JUDGE", help="Spend the budget where this judge leaves most doubt."),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Else the study's.")] = None,
    full_only: FullOnly = False,
    own_labels: OwnLabels = False,
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Draw a sample. The queue then serves it, and stops at its end."""
    from db.reading.overview import labelling_pace
    from db.studies import get_study
    from exports.analysis.draw import draw_sample
    from exports.document.samples import describe_draw

    aim = chosen(
        models, sets, expect, categories, languages, full_only=full_only, own_labels=own_labels
    )
    with opened_study(db, study) as access:
        drawn = draw_sample(access, aim, budget, guide, seed)
        say(describe_draw(drawn, budget, get_study(access).labels_per_item, labelling_pace(access)))
    say(f"To label it: {command_for(db, study, 'serve')}")


@app.command("list")
def list_all(db: DbOption = DEFAULT_DATABASE, study: StudyOption = DEFAULT_STUDY) -> None:
    """List the study's samples, and how far each has come."""
    from db.sampling.samples import list_samples
    from exports.document.blocks import section
    from exports.document.samples import samples_table
    from exports.writers.plain_text import to_plain_text

    with opened_study(db, study) as access:
        samples = list_samples(access)
    nothing = f"There is no sample yet. To size one: {command_for(db, study, 'plan')}"
    say(to_plain_text(section("Samples", samples_table(samples))) if samples else nothing)


@app.command()
def close(db: DbOption = DEFAULT_DATABASE, study: StudyOption = DEFAULT_STUDY) -> None:
    """Stop serving the open samples. Their labels stay, and the queue draws for itself again."""
    from db.sampling.samples import close_samples
    from exports.wording import counted

    with opened_study(db, study) as access:
        closed = close_samples(access)
    if closed:
        say(f"Closed {counted(len(closed), 'sample')}. The queue now draws from all items again.")
    else:
        say("No sample is open.")
