"""Import exports, and say what a study comes to."""

import json
from uuid import uuid4

from db.studies import open_study
from exports.writers.json_file import to_json
from judgedrift.imports.files import Job, import_files
from judgedrift.imports.options import ImportOptions
from judgedrift.imports.source import Source
from judges.analysis.build import build_report, open_scope
from judges.analysis.schema.report import Options

# These name the study and its sources, and say that a copy's judges and labels are imported ones.
NOT_FIGURES = {"study", "about", "kind", "version", "judge_version", "description", "stale"}
NOT_FIGURES |= {
    "label_origins",
    "introduction",
    "can_run",
    "edited_code",
    "language_limit",
    "reference",
    "benchmark",
}


def new_study(beside):
    return open_study(beside.database, uuid4().hex, create=True)


def take_in(study, *paths, question=None, **options):
    job = Job([Source(path, path.name) for path in paths], ImportOptions(**options), None, question)
    summary = import_files(study, job)
    assert summary.rows == summary.added + summary.joined + summary.failed + summary.left_out.total
    return summary


def figures(study):
    report = to_json(build_report(open_scope(study, Options())))
    return json.loads(
        report, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if k not in NOT_FIGURES}
    )
