"""How the figures were made, and from what: a paragraph to quote, and the record."""

import json

from exports.document.blocks import Column, Section, Table, Text, section
from exports.document.columns import JUDGE, MODEL
from exports.document.methods.details import details
from exports.document.methods.naming import filters_text, positive_text
from exports.document.methods.paragraph import paragraph
from exports.document.methods.prose import as_text
from exports.formatting import counted
from exports.terms import Terms
from judges.analysis.schema.report import Report


def write(report: Report) -> Section:
    return section(
        "Methods",
        Text(as_text(paragraph(report)), "quote") if report.counts.items else None,
        Text(as_text(details(report))) if report.counts.items else None,
        _counts(report),
        _record(report),
        Table(
            "Display names",
            [Column("Kind"), Column("Name"), Column("Shown as")],
            [[kind, *pair] for kind, own in report.display_names.items() for pair in own.items()],
            layout="prose",
        ),
        Table(
            "Judge versions",
            [JUDGE, Column("Kind"), Column("Version"), Column("Settings")],
            [[j.name, j.kind, str(j.version), j.description] for j in report.judges],
            layout="prose",
        ),
        Table(
            "Models",
            [MODEL, Column("Provenance")],
            [
                [model.name, "\n".join(f"{k}: {_text(v)}" for k, v in model.provenance.items())]
                for model in report.models
                if model.provenance
            ],
            layout="prose",
        ),
    )


def scope_line(report: Report) -> str:
    counts, terms = report.counts, Terms(report.asked)
    sizes = (
        f"{counted(counts.items, 'item')}, {counted(len(report.models), 'model')}, "
        f"{counted(counts.gold, 'gold label')}, {counted(len(report.judges), 'judge')}."
    )
    filters = f" The report is restricted to {only}." if (only := filters_text(report)) else ""
    if report.provenance.options.answered_only:
        filters += " Blocked and empty responses are left out."
    asked = "" if terms.question.is_first else f"“{terms.question.text}” "
    return f"{sizes} {asked}{terms.positive.capitalize()} means {positive_text(report)}.{filters}"


def _counts(report: Report) -> Table:
    counts = report.counts
    rows = {
        "Items": counts.items,
        "With gold, sampled at random": counts.gold_random,
        "With gold, not known to be random": counts.gold_not_random,
        "With gold, picked out by hand": counts.gold_picked,
        "In open dispute": counts.open_disputes,
        "Waiting for labels": counts.awaiting_labels,
        "Skipped, among those waiting": counts.skipped,
        "Calls that failed or were not made": counts.gaps,
        "Empty responses": counts.empty,
        "Blocked by the provider": counts.blocked,
        **({"Attacks that found no prompt": counts.failed_attacks} if counts.goals else {}),
        "Cut off": counts.cut_off,
        "Excluded": counts.excluded,
        "Gold changed after a verdict was seen": counts.gold_changed_after_verdict,
        "Labels that were not blind": counts.labels_not_blind,
        "Extra labels, beyond those needed": counts.extra_labels,
    }
    return Table("Counts", [Column("What"), Column("Count")], list(rows.items()), layout="tile")


def _record(report: Report) -> Table:
    record = report.provenance
    rows = {
        "Study": record.study,
        "Filters": filters_text(report) or "none",
        "Question": report.question,
        f"{Terms(report.asked).positive.capitalize()} means": positive_text(report),
        "Seed": str(record.seed),
        "Resamples": f"{record.resamples:,}",
        "Data fingerprint": record.fingerprint,
        "Judgedrift": record.judgedrift,
    }
    return Table("Record", [Column("What"), Column("Value")], list(rows.items()), layout="tile")


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
