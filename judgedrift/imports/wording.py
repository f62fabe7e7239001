"""An import's summary in words, for the command and the page."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from db.errors import Message, Note, Option
from db.importing.merging import OTHER_LABEL
from db.importing.record import ImportRecord
from db.importing.removal import Loss, PastImport, Removal
from db.importing.summary import ImportSummary, Tally
from db.responses import OUTCOME_WORDS, Expect, Outcome
from exports.formatting import counted, expect_text
from judgedrift.imports.labels import choices_for, truth
from judgedrift.imports.mapping import Findings
from judgedrift.imports.names import words
from judgedrift.imports.options import (
    FILE,
    FOLDER,
    SHEET,
    ColumnRole,
    map_option,
    quoted,
    quoted_list,
)
from judges.client.blocks import FEWEST_SUSPECT

_NO_EXPECT = "with no expected behaviour given"
# A judge whose kappa with so much gold is under this was probably read the wrong way round.
_SUSPECT_KAPPA, _FEWEST_COMPARED = -0.2, 10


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


def additions(summary: ImportSummary) -> list[tuple[str, str]]:
    """Return a title and its words for each thing besides items that the import holds."""
    outcomes = ((summary.outcomes[key], text) for key, text in OUTCOME_WORDS.items())
    expects = ((summary.expects[e], expect_text(e) if e else _NO_EXPECT) for e in (*Expect, None))
    disputes = (
        (summary.settled_disagreements, "settled"),
        (summary.open_disagreements, "to discuss"),
    )
    rows = (
        (summary.added, "added as items"),
        (summary.joined, "joined to another row or an item"),
        (summary.failed, "failed calls"),
        (summary.left_out.total, "left out"),
    )
    without = f", {summary.no_verdict:,} of them without a label" if summary.no_verdict else ""
    question, people, judges = (
        summary.question.name,
        *map(_names, (summary.annotators, summary.judges)),
    )
    if summary.adds_question:
        question += ", new to this study"
    lines = [
        ("Rows", summary.rows and f"{summary.rows:,} read: {_counts(rows)}"),
        ("Question", (not summary.question.is_first or summary.adds_question) and question),
        ("Models", _names(summary.models)),
        ("Sets", _names(summary.sets)),
        ("Runs", _names(summary.runs)),
        ("Prompts", any(summary.expects) and _counts(expects)),
        ("Responses", _counts(outcomes)),
        ("Labels", summary.annotations and f"{summary.annotations:,} by {people}"),
        ("Gold", summary.gold and counted(summary.gold, "item")),
        ("Decisions", summary.decisions and f"{summary.decisions:,}"),
        ("Disagreements", _counts(disputes)),
        ("Verdicts", summary.verdicts and f"{summary.verdicts:,} by {judges}{without}"),
        ("Filled in", summary.completed and f"details of {counted(summary.completed, 'item')}"),
    ]
    return [(title, str(text)) for title, text in lines if text]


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


def origin_of(tables: Sequence[Findings]) -> str | None:
    """Return the column that would tell these tables apart."""
    origins = (FILE, SHEET, FOLDER)
    return next((o for o in origins if len({found.origins.get(o) for found in tables}) > 1), None)


def doubts_on_result(
    summary: ImportSummary, findings: Sequence[Findings], record: ImportRecord
) -> Iterator[Note]:
    """Point out what in an import's result suggests that the files meant something else."""
    origin, again = origin_of(findings) or FILE, "remove this import and import again with "
    if {*record.settled_only} - {*record.whole} and (summary.annotations or summary.gold):
        yield (
            "A gold export omits the items still in dispute, so its labels are left out of "
            "agreement, and no rate allows for those disputes. Import that study's annotations "
            "export too."
        )
    if summary.failed_but_answered and not summary.is_repeat:
        yield Message(
            f"{summary.failed_but_answered:,} of the failed calls do not count as missing, since "
            "another file has a response to their prompt.",
            (f"If the files are different runs, {again}", map_option("run", origin), "."),
        )
    for judge, table in summary.against_gold.items():
        if table.sum() >= _FEWEST_COMPARED and (kappa := _kappa(*table.flat)) < _SUSPECT_KAPPA:
            yield (
                f"The judge {quoted(judge)} mostly says the opposite of gold (kappa {kappa:.2f} on "
                f"{table.sum():,.0f} items). Check that its values were read the right way round."
            )
    if OTHER_LABEL in summary.conflicts.counts and summary.matched:
        yield Message(
            "Some labels differ from earlier ones under the same name.",
            (f"If they are another person's, {again}", Option("annotator", (origin,)), "."),
        )
    for kind in ("models", "sets", "annotators"):
        for _, group in groupby(sorted(getattr(summary, kind), key=words), words):
            if len(alike := list(group)) > 1:
                yield f"The {kind} {quoted_list(alike)} have similar names, but were kept apart."
    if summary.outcomes[Outcome.BLOCKED] == summary.added >= FEWEST_SUSPECT:
        yield (
            "The provider blocked every new response. If the account was suspended, they say "
            "nothing about the model or its filter, and do not belong in the study."
        )
    unnamed = [f for f in findings if any(item[0] == "unknown" for item in f.first_items)]
    if summary.added and not summary.runs and (each := origin_of(unnamed)):
        yield Message(
            f'{len(unnamed)} files name no model, so their items share the model "unknown".',
            (f"If each {each} is one model's, import them with ", map_option("model", each), "."),
        )


def _kappa(neither: float, only_judge: float, only_gold: float, both: float) -> float:
    """Return Cohen's kappa. `judges.metrics` takes longer to load than a small import takes."""
    spread = (both + only_gold) * (only_gold + neither)
    spread += (both + only_judge) * (only_judge + neither)
    return 2 * (both * neither - only_gold * only_judge) / spread if spread else 0.0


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
    losses = (
        (loss.labelled_here, "people's labels, decisions and comments on"),
        (loss.labelled_by_later_imports, "what later imports added to"),
        (loss.judged_here, "judges' verdicts on"),
    )
    parts = [f"{what} {number:,} of its items" for number, what in losses if number]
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
    text = f"Removed import {number}, with {what}."
    if removal.kept:
        text += f" Kept {counted(removal.kept, 'item')} that other imports hold too."
    if removal.kept_out:
        text += (
            f" Its ids had kept out {counted(removal.kept_out, 'row')}: import their files again."
        )
    if removal.labels_per_item:
        text += f" Labels per item are now {removal.labels_per_item}."
    return text


def _counts(parts: Iterable[tuple[int, str]]) -> str:
    return ", ".join(f"{number:,} {what}" for number, what in parts if number)


def _tallied(verb: str, tally: Tally) -> Iterator[Message]:
    for reason, count in tally.counts.most_common():
        why, examples = reason if isinstance(reason, str) else reason.parts, tally.examples[reason]
        more = "; …" if count > len(examples) else "."
        yield Message(
            (f"{verb} {counted(count, 'row')}: ", why, f". See {'; '.join(examples)}{more}")
        )


def _names(names: list[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
