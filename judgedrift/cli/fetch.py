"""`judgedrift fetch`: import a public data set, and credit it in the study's description."""

from contextlib import ExitStack
from enum import StrEnum
from typing import Annotated

import typer

from judgedrift.cli.common import DbOption, StudyOption, opened_study, say, stages_shown
from judgedrift.cli.import_files import run_job
from judgedrift.defaults import DEFAULT_DATABASE, DEFAULT_STUDY


class PublicSet(StrEnum):
    """The names that the command accepts. With only one, `fetch` need not read its argument."""

    XSTEST = "xstest"


def fetch(
    _name: Annotated[PublicSet, typer.Argument(metavar="xstest", show_default=False)],
    db: DbOption = DEFAULT_DATABASE,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Download and import XSTest: 2,250 responses with people's labels and two judges."""
    from db.question import REFUSAL
    from judgedrift.imports.fetch import CAUTION, CREDIT, downloaded_xstest, give_credit
    from judgedrift.imports.files import Job

    say(f"{CREDIT} {CAUTION}\n")
    # The downloaded files outlive the download's progress display, since the import has its own.
    with ExitStack() as stack:
        with stages_shown() as progress:
            sources = stack.enter_context(downloaded_xstest(progress))
        run_job(Job(sources, question=REFUSAL.name), db, study)
    with opened_study(db, study) as access:
        give_credit(access)
