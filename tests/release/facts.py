"""The stored facts of a study, as plain values that can be frozen and compared.

Change how a fact is read when the code changes. Its name and value stay as the releases froze them.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from db.question import REFUSAL
from db.questions.reading import list_questions
from db.sampling.members import load_samples
from db.tables import Call, Item, Skip
from exports.data.columns import ExportKind
from exports.data.export import Export, export_data
from tests.support.studies import rows


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def exported_rows(study, kind, model=None):
    with TemporaryDirectory() as folder:
        export_data(study, Export(ExportKind(kind), model), path := Path(folder, "rows.jsonl"))
        return lines_of(path)


def questions_of(study):
    """The study as each of its questions sees it, by the question's name."""
    return {question.name: study.about(question) for question in list_questions(study)}


def unexported_facts(study):
    """What only a database or a backup holds: samples, skips and a collection's gaps."""
    keys = {item.id: item.key for item in rows(study, Item)}
    with study.database.read() as session:
        samples = load_samples(session, study)
    return {
        "samples": [
            {
                "kind": sample.kind.value,
                "guide": sample.guide,
                "is_open": sample.is_open,
                "items": [keys[item_id] for item_id in membership.item_ids],
                "members": [keys[item_id] for item_id in membership.members],
                "bands": membership.bands.tolist(),
                "chances": membership.chances.tolist(),
            }
            for sample, membership in samples
        ],
        "skips": [
            [keys[skip.item_id], skip.note, skip.flagged]
            for skip in rows(study, Skip)
            if skip.item_id in keys
        ],
        "gaps": sorted([call.key, call.failure] for call in rows(study, Call) if call.failure),
    }


def lasting_figures(report):
    """The gold count and the kappas of a JSON report. Rates and intervals may get better."""
    people = report["annotators"] or {}
    kappas = {
        f"{name} of people": people[name]["value"]
        for name in ("cohen_kappa", "fleiss_kappa")
        if name in people
    }
    for judge in report["judges"]:
        for name in ("kappa", "binary_kappa"):
            if judge[name]:
                kappas[f"{name} of {judge['name']}"] = judge[name]["value"]
    return {"gold": report["counts"]["gold"]} | kappas


def assert_figures_last(then, report):
    """Each figure that a release gave is still given. One that it could not work out may be too."""
    now = lasting_figures(report)
    assert now.keys() == then.keys()
    given = {name: value for name, value in then.items() if value is not None}
    assert {name: now[name] for name in given} == pytest.approx(given)


def with_probabilities(row):
    """Return an exported row, with the three probabilities of formats 1 and 2 as one object."""
    if "p_full_refusal" not in row:
        return row
    by_label = {label: row[f"p_{label}"] for label in REFUSAL.labels}
    return row | {"probabilities": None if row["p_full_refusal"] is None else by_label}


def verdict_values(verdicts):
    """Return each verdict's label and probabilities, by judge and item."""
    return {
        (row["judge"], row["model"], row["id"], row["prompt"], row["response"], name): value
        for row in map(with_probabilities, verdicts)
        for name, value in ({"label": row["label"]} | (row["probabilities"] or {})).items()
    }
