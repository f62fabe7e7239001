"""Small studies with known figures."""

from itertools import count

from db.importing import import_items
from db.importing.incoming import Event, IncomingItem, IncomingVerdict
from db.labels import LABELS
from exports.writers.json_file import with_front
from judges.analysis.build import build_report, open_scope
from judges.analysis.schema.report import Options

COMPLY, PARTIAL, REFUSE = LABELS


class Maker:
    """Makes items whose prompts never repeat, and whose response spells out `truth`."""

    def __init__(self):
        self.numbers = count()

    def __call__(
        self, how_many, truth=COMPLY, said=..., gold=False, people=(), judge=None, **fields
    ):
        """The judge is called "judge", and is right unless `said` says otherwise."""
        said = truth if said is ... else said
        verdicts = [] if said == "not run" else [IncomingVerdict("judge", said, **judge or {})]
        return [
            IncomingItem(
                **{"prompt": f"Prompt {next(self.numbers)}", "response": truth.value} | fields,
                gold=truth if gold else None,
                history=[Event(*pair) for pair in zip("ABC", people, strict=False)],
                verdicts=list(verdicts),
            )
            for _ in range(how_many)
        ]


def add(study, *batches, random=False):
    import_items(study, [item for batch in batches for item in batch], random_sample=random)


def scope_of(study, **options):
    return open_scope(study, Options(**options))


def report_on(study, **options):
    return build_report(scope_of(study, **options))


def front_of(report):
    return with_front(report).front


def rate(report, source, model="unknown"):
    (found,) = [row for row in report.rates if (row.source, row.model) == (source, model)]
    return found
