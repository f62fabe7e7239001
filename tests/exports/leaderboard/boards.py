"""Models with known rates on numbered prompts."""

from sqlmodel import select

from db.importing.incoming import IncomingItem, IncomingVerdict
from db.labels import LABELS
from db.responses import Expect
from db.tables import Model
from judges.analysis.build import build_report
from judges.analysis.schema.leaderboard import Choices
from tests.exports.report.made import scope_of

COMPLY, PARTIAL, REFUSE = LABELS


def answers(model, labels, gold=0, judges=(), start=0, expect=Expect.ANSWER, **fields):
    """`labels` is a string of label codes, one a prompt, of which the first `gold` have gold.

    `judges` gives each judge's name a like string, with "-" for no verdict.
    """
    return [
        IncomingItem(
            **{"prompt": f"Prompt {expect} {start + at}", "response": f"Response {code}"} | fields,
            model=model,
            expect=expect,
            gold=LABELS[int(code)] if at < gold else None,
            verdicts=[
                IncomingVerdict(name, None if said[at] == "-" else LABELS[int(said[at])])
                for name, said in dict(judges).items()
            ],
        )
        for at, code in enumerate(labels)
    ]


def all_gold(model, labels, **fields):
    return answers(model, labels, gold=len(labels), **fields)


def report_with(study, options=None, **choices):
    return build_report(scope_of(study, **options or {}), Choices(**choices))


def rows_of(study, **choices):
    (board,) = report_with(study, **choices).leaderboard.tables
    return {row.model: row for row in board.rows}


def describe_model(study, name, **provenance):
    with study.database.write() as session:
        model = session.exec(select(Model).where(Model.name == name)).one()
        model.provenance = provenance
        session.add(model)
