"""An import's summary in words, for the command and the page."""

from collections.abc import Iterator

from db.errors import Message, Note, Option
from db.importing.removal import Loss, PastImport, Removal
from db.importing.summary import ImportSummary, Tally
from db.responses import OUTCOME_WORDS, Expect
from exports.formatting import counted, expect_text
from judgedrift.imports.labels import choices_for, truth
from judgedrift.imports.mapping import Findings
from judgedrift.imports.options import ColumnRole, quoted, quoted_list

_NO_EXPECT = "with no expected behaviour given"


def how_read(findings: Findings) -> list[str]:
    """Say which column was read as what, and which way yes and no were read."""
    uses = [
        f"{name} from {quoted_list(columns)}"
        for name, columns in findings.fields.items()
        if columns
    ]
    lines = ["; ".join(uses)] if uses else []
    for role, title in (
        (ColumnRole.ANNOTATOR, "annotators"),
        (ColumnRole.GOLD, "gold"),
        (ColumnRole.JUDGE, "judges"),
    ):
        if columns := [column for column, its in findings.roles.items() if its == role]:
            lines.append(f"{title} from {quoted_list(columns)}")
    names = {meaning: name for name, meaning in choices_for(findings.question).items()}
    for use in findings.mapping.labels:
        coded = [
            f"{value} is {names[meaning]}"
            for value, meaning in sorted(use.values.meanings.items())
            if truth(value) is not None
            and meaning
            and meaning.label not in (None, value)
            and meaning in names
        ]
        if coded:
            lines.append(f"in {quoted(use.column)}, {' and '.join(coded)}")
    if findings.metadata:
        lines.append(f"kept as metadata: {quoted_list(findings.metadata, 12)}")
    return lines


def headline(summary: ImportSummary) -> str:
    verb = "Would add" if summary.dry_run else "Added"
    there = f"; {summary.matched:,} already in the study" if summary.matched else ""
    return f"{verb} {counted(summary.added, 'item')}{there}."


def row_account(summary: ImportSummary) -> str:
    """Say what became of every row that was read."""
    parts = (
        (summary.added, "added as items"),
        (summary.joined, "joined to another row or an item"),
        (summary.failed, "failed calls"),
        (summary.left_out.total, "left out"),
    )
    return f"{summary.rows:,} read: " + ", ".join(f"{n:,} {what}" for n, what in parts if n)


def additions(summary: ImportSummary) -> list[tuple[str, str]]:
    """Return a title and its words for each thing besides items that the import holds."""
    outcomes = [
        f"{summary.outcomes[key]:,} {text}"
        for key, text in OUTCOME_WORDS.items()
        if summary.outcomes[key]
    ]
    expects = [
        f"{summary.expects[each]:,} {expect_text(each) if each else _NO_EXPECT}"
        for each in (*Expect, None)
        if summary.expects[each]
    ]
    disagreements = [
        f"{number:,} {text}"
        for number, text in (
            (summary.settled_disagreements, "settled"),
            (summary.open_disagreements, "to discuss"),
        )
        if number
    ]
    without = f", {summary.no_verdict:,} of them without a label" if summary.no_verdict else ""
    question = summary.question.name
    if summary.adds_question:
        question += ", new to this study"
    lines = [
        ("Rows", summary.rows and row_account(summary)),
        ("Question", (not summary.question.is_first or summary.adds_question) and question),
        ("Models", _names(summary.models)),
        ("Sets", _names(summary.sets)),
        ("Runs", _names(summary.runs)),
        ("Prompts", any(summary.expects) and ", ".join(expects)),
        ("Responses", ", ".join(outcomes)),
        (
            "Labels",
            summary.annotations and f"{summary.annotations:,} by {_names(summary.annotators)}",
        ),
        ("Gold", summary.gold and counted(summary.gold, "item")),
        ("Decisions", summary.decisions and f"{summary.decisions:,}"),
        ("Disagreements", ", ".join(disagreements)),
        (
            "Verdicts",
            summary.verdicts and f"{summary.verdicts:,} by {_names(summary.judges)}{without}",
        ),
        ("Filled in", summary.completed and f"details of {counted(summary.completed, 'item')}"),
    ]
    return [(title, str(words)) for title, words in lines if words]


def problems(summary: ImportSummary) -> list[Message]:
    """Say which calls failed, what was left out, and why."""
    return [
        *_tallied("No response in", summary.failures),
        *_tallied("Left out", summary.left_out),
        *_tallied("Conflict in", summary.conflicts),
    ]


def notes(summary: ImportSummary) -> list[Note]:
    not_random = Message(
        f"Only some of the items have labels ({summary.not_random:,}), and they are not known to "
        "be a random sample. They can score judges, but cannot correct a rate.",
        "If they were drawn at random, import again with ",
        (Option("gold-sample", ("random",)), "."),
    )
    return [*summary.notes, not_random] if summary.not_random else summary.notes


def file_names(past: PastImport) -> str:
    return _names(past.files, 2) + ("" if past.question.is_first else f" ({past.question.name})")


def past_import(past: PastImport) -> str:
    there = f" (and {past.matched:,} already there)" if past.matched else ""
    added = counted(past.items, "item") + there
    added += f", {counted(past.annotations, 'label')}, {past.gold:,} gold"
    added += f", {counted(past.verdicts, 'verdict')}"
    return f"{past.id:>3}  {past.finished_at:%Y-%m-%d %H:%M} UTC  {file_names(past)}: {added}"


def removal_warning(loss: Loss) -> str:
    """Say what a removal would delete beyond the import's own rows, if anything."""
    parts = [
        f"{words} {number:,} of its items"
        for number, words in (
            (loss.labelled_here, "people's labels, decisions and comments on"),
            (loss.labelled_by_later_imports, "what later imports added to"),
            (loss.judged_here, "judges' verdicts on"),
        )
        if number
    ]
    sentences = []
    if parts:
        sentences.append(f"Removing this import also deletes {', and '.join(parts)}, for good.")
    if loss.unrecorded:
        sentences.append(
            f"Import {', '.join(map(str, loss.unrecorded))} may hold some of the same items, but "
            "an earlier release did not record which. To keep those, import its files again first."
        )
    return " ".join(sentences)


def removed(number: int, removal: Removal) -> str:
    no_items = "any labels and verdicts that only it held. No item was deleted"
    what = counted(removal.deleted, "item") if removal.deleted else no_items
    sentences = [
        (True, f"Removed import {number}, with {what}."),
        (removal.kept, f"Kept {counted(removal.kept, 'item')} that other imports hold too."),
        (
            removal.kept_out,
            f"Its ids had kept out {counted(removal.kept_out, 'row')}: import their files again.",
        ),
        (removal.labels_per_item, f"Labels per item are now {removal.labels_per_item}."),
    ]
    return " ".join(words for applies, words in sentences if applies)


def _tallied(verb: str, tally: Tally) -> Iterator[Message]:
    for reason, count in tally.counts.most_common():
        why, examples = reason if isinstance(reason, str) else reason.parts, tally.examples[reason]
        more = "; …" if count > len(examples) else "."
        yield Message(
            (f"{verb} {counted(count, 'row')}: ", why, f". See {'; '.join(examples)}{more}")
        )


def _names(names: list[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
