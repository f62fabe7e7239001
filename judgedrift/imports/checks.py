"""Check an import's tables against each other and against the study, before anything is stored."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, product

import numpy as np

from db.access import Access
from db.errors import Command, InputError, Message, Option, Phrase
from db.formatting import counted
from db.identity import comparable
from db.importing.incoming import Row
from db.importing.staging.conversations import count_labels, find_cut_short, find_other_unit
from db.importing.staging.matching import in_run
from db.importing.staging.overlaps import Clash, Overlap, find_overlaps
from db.importing.staging.staged import Staged
from db.items.browsing import list_items
from db.items.filters import ItemFilter
from db.items.search import search_items
from db.sampling.sample_files import KEY_COLUMN
from db.sampling.samples import list_samples
from judgedrift.imports import own_export
from judgedrift.imports.labels import value_key
from judgedrift.imports.mapping import Findings
from judgedrift.imports.names import find_column, usual
from judgedrift.imports.options import (
    MODEL,
    RUN_NAME,
    ColumnRole,
    ImportOptions,
    map_option,
    quoted,
    quoted_list,
)
from judgedrift.imports.table import cell_word, condition_in
from judgedrift.imports.wording import origin_of

# Two people would not agree on so many labels beside the commonest: one table copies the other.
_COPIED = 50
_LONGEST_SEARCH, _MOST_ALIKE = 1000, 500
_ONLY_ONE = "If one corrects the other, import only that one."
_RENAME = "If both are wanted, give the files different names. "
_SNAPSHOT = Option("snapshot", blank="NAME")
_CAUSES = {
    Clash.RESPONSE: "answer prompts differently from {there}",
    Clash.ID: "have other texts than {there} under the same ids",
    Clash.CONDITION: "differ from items of {there} only in {column}",
    Clash.COPY: "name a new run, but are word for word those of an earlier one",
    Clash.RETRY: "name a new run, but only answer the failed calls of an earlier one",
    Clash.WHICH_RUN: "could belong to several runs, or to a new one",
    Clash.FAILED_ATTACK: "are failed attacks that {there} has under another name",
}


def check_something_was_read(staged: Staged, findings: Sequence[Findings]) -> None:
    """Refuse files that give no row, or of which none has a column that an option names."""
    if not findings:
        raise InputError("All of the files are empty.")
    if nowhere := set.intersection(*(found.missing for found in findings)):
        columns = dict.fromkeys(column for found in findings for column in found.columns)
        raise InputError(
            f"None of the files has a column {quoted_list(sorted(nowhere))}.",
            f"The columns are {quoted_list(columns)}.",
        )
    for left_out in (found.left_out for found in findings if not len(staged)):
        for reason, _ in left_out.counts.most_common(1):
            why = reason if isinstance(reason, str) else reason.parts
            raise InputError((f"No row makes an item. {left_out.examples[reason][0]}: ", why, "."))


def check_runs(
    access: Access | None, staged: Staged, findings: Sequence[Findings], options: ImportOptions
) -> None:
    """Refuse a table that may be another run, model or language than the items it would join.

    Also refuse one that names a new run and may be an old one, unless the options say so.
    """
    if access and not options.new_run:
        _check_conversations(access, staged, findings)
    conditions = [
        {
            column: partial(condition_in, column=column, ours=tuple(found.metadata))
            for column in usual("condition", found.metadata)
        }
        for found in findings
    ]
    exports = {file for file, found in enumerate(findings) if found.layout == own_export.NAME}
    for overlap in find_overlaps(access, staged, conditions, exports):
        row, pool = staged.row(overlap.position), staged.entries["pool"][overlap.position]
        found, (model, set_name) = findings[row.file], map(quoted, staged.pools[pool])
        is_copy = overlap.clash in (Clash.COPY, Clash.RETRY)
        # Without responses, every run looks like any other.
        if is_copy and (options.new_run or not found.mapping.column("response")):
            continue
        if overlap.column not in found.fields.get("run", ()):
            other = None if overlap.other_file is None else findings[overlap.other_file]
            there = other.name if other else "the study"
            cause = _CAUSES[overlap.clash].format(there=there, column=quoted(overlap.column))
            raise InputError(
                f"{overlap.count:,} of its rows for {model} on the set {set_name} {cause}, from "
                f"{row.place} on.",
                _keeping_apart(overlap, found, other, staged, row.file),
            ).at(found.name)


def _check_conversations(access: Access, staged: Staged, findings: Sequence[Findings]) -> None:
    """Refuse conversations that the study already has in another form."""
    with_system = {file for file, found in enumerate(findings) if found.mapping.column("system")}
    cut = list(find_cut_short(access, staged, with_system))
    has_unit = any(found.mapping.unit for found in findings)
    if not (twins := cut or (list(find_other_unit(access, staged)) if has_unit else [])):
        return
    row, items = staged.row(twins[0].position), {twin.item_id for twin in twins}
    imports = sorted({twin.import_id for twin in twins})
    removals = [part for n in imports for part in (" and ", Command("imports remove", str(n)))]
    lacks_only_system = all(twin.lacks_only_system for twin in twins)
    cause = f"The study has {len(twins):,} of its conversations with another part as the response"
    if cut:
        lacks = "without their system prompts" if lacks_only_system else "cut short to one message"
        cause = f"An earlier release stored {len(items):,} of its conversations {lacks}"
    labels = "Nobody has labelled those items."
    if count := count_labels(access, items):
        labels = (
            f"People gave those items {counted(count, 'label')}, which cannot carry over to other "
            "texts: removing the items deletes their labels."
        )
    as_stored = "To match the rows to the stored items, and leave those as they are, give "
    raise InputError(
        f"{cause}, from {row.place} on, so they would count twice. {labels}",
        ("To replace the items, run ", *removals[1:], ", and import again. To keep them with "),
        ("their labels, and add these as a model of their own, give ", _SNAPSHOT, ". "),
        (as_stored, map_option("system", ""), ". ") if lacks_only_system else (),
        ("If this file is another run, give ", RUN_NAME, " and ", Option("new-run"), "."),
    ).at(findings[row.file].name)


def _keeping_apart(
    overlap: Overlap, found: Findings, other: Findings | None, staged: Staged, file: int
) -> Phrase:
    """Say which option settles the clash, for each thing that the file could be."""
    as_snapshot = "If it is a new measurement, give ", _SNAPSHOT
    no_run = map_option("run", "")
    match overlap.clash:
        case Clash.COPY | Clash.RETRY:
            name = staged.runs[overlap.run]
            same = ("with ", Option("run", (name,))) if name else "without naming a run"
            return (
                ("If they belong to that run, import the file by itself, ", same, ". "),
                ("If they really are another run, import it again with ", Option("new-run"), "."),
            )
        case Clash.FAILED_ATTACK:
            return (
                'A row without a prompt is named after its "attack" column, or else after its ',
                "file, so these would count twice. Give both files the same name or the same ",
                ("value in that column, or leave out these rows. If it is another run, name it "),
                ("with ", RUN_NAME, "."),
            )
        case Clash.WHICH_RUN:
            return (
                ("Say which run it is from with ", RUN_NAME, ", or name a column with "),
                (map_option("run"), ". If that run has no name, give ", no_run, ". "),
                (as_snapshot, "."),
            )
    runs = found.fields.get("run", ())
    if other is None:
        remedy: list[Phrase] = [
            ("If it is another run, to be pooled with the first, name it with ", RUN_NAME, ". "),
            (as_snapshot, ". "),
        ]
        if overlap.column:
            remedy += ["If it adds labels to an earlier file, remove that import, and import both "]
            remedy += ["files with ", map_option("run", *runs, overlap.column), ". "]
        else:
            remedy += ["If it is another model or set, give ", MODEL, " or ", Option("set"), ". "]
            remedy += ["If it corrects an earlier import, remove that first. "]
        if overlap.clash is Clash.ID:
            remedy += ["For a translation, import the earlier file again and then this one, each "]
            remedy += ["with ", Option("language"), ". "]
        return (
            remedy,
            "If they are one run, in which identical rows are one item, give ",
            no_run,
            ".",
        )
    origin = origin_of([other, found])
    if not (column := overlap.column if find_column(overlap.column, other.columns) else origin):
        return _RENAME, _ONLY_ONE
    # The name of a file with several models or sets must not replace theirs.
    models, sets = map(set, zip(*staged.pools_of(file), strict=True))
    fits = {"model": len(models) == 1, "set": len(sets) == 1, "language": overlap.clash is Clash.ID}
    as_runs = (
        "If they are runs or conditions, to be pooled, give ",
        map_option("run", *runs, column),
    )
    return as_runs, ". ", _if_each_is(origin, [name for name in fits if fits[name]]), _ONLY_ONE


def _if_each_is(origin: str | None, fields: Sequence[str]) -> Phrase:
    """Give the option for each field that the names of the files, sheets or folders may hold."""
    return [
        (f"If each {origin} is a {f}, give ", map_option(f, origin), ". ") for f in fields if origin
    ]


def check_label_meanings(findings: Sequence[Findings]) -> None:
    """Refuse a --label that one column needs and that turns another against its own name."""
    uses = [use.values for found in findings for use in found.mapping.labels]
    columns = [values for values in uses if not values.words.are_own]
    for values, other in product(columns, columns):
        shared = {*map(value_key, values.against_the_name)} & {*map(value_key, other.counts)}
        if shared and not other.against_the_name:
            turned = f"so {quoted(values.column)} would be read as the opposite of its name."
            raise InputError(
                (Option("label"), f" applies to every column, {turned}"),
                f"If it is meant only for {quoted(other.column)}, give it as ",
                (Option("label", tuple(sorted(shared)), other.column, "LABEL"), "."),
            )


def check_tables_without_texts(staged: Staged, findings: Sequence[Findings]) -> None:
    """Refuse tables of an audit that lack the texts which would tell their items apart."""
    for (file, one), (later, other) in combinations(enumerate(findings), 2):
        bare = [found.mapping for found in (one, other) if found.mapping.lacks_texts]
        if not bare or staged.pools_of(file).isdisjoint(staged.pools_of(later)):
            continue
        names, origin = f"{one.name} and {other.name}", origin_of([one, other])
        ours, theirs = ({use.column for use in found.mapping.labels} for found in (one, other))
        if ours != theirs and not all(its.column("id") or its.column("prompt") for its in bare):
            raise InputError(
                f"{names} have different columns of labels, and no ids or prompts to join them by.",
                ("Name a column of ids with ", map_option("id"), ", or put them in one file."),
            )
        first, second = (in_run(staged.entries_of(n), "content") for n in (file, later))
        lack_responses = not (one.mapping.column("response") or other.mapping.column("response"))
        if lack_responses and ours & theirs and np.isin(first, second).any():
            raise InputError(
                f"{names} both have {quoted_list(sorted(ours & theirs))} for the same prompts, and "
                "no responses that would show whether they are the same items.",
                _if_each_is(origin, ("model", "set", "run")) or _RENAME,
                ("If they are the same items, give ", map_option("run", ""), "."),
            )


def check_people(staged: Staged, findings: Sequence[Findings]) -> Iterator[Message]:
    """Refuse tables that label an item differently under one name: they may be two people's."""
    numbered = Counter(name for found in findings for name in found.people if name.isdigit())
    doubtful = {name for name, tables in numbered.items() if tables > 1}
    agreed: dict[str, Counter[str]] = defaultdict(Counter)
    for rows in _shared_items(staged):
        said: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for row in rows:
            for name, label in _labels(staged, row, findings[row.file]):
                said[name][row.file].add(label)
        for name, by_file in said.items():
            tables = [findings[file] for file in by_file]
            if not set.intersection(*by_file.values()):
                raise InputError(
                    f"{' and '.join(found.name for found in tables)} give one item different "
                    f"labels as {quoted(name)} (the first has it at {rows[0].place}).",
                    _as_labellers(origin_of(tables), or_judges=name not in staged.people),
                    _ONLY_ONE,
                )
            if tables[1:] and all(f.roles.get(name) == ColumnRole.ANNOTATOR for f in tables):
                agreed[name].update(set.intersection(*by_file.values()))
    doubtful |= {
        name for name, labels in agreed.items() if labels.total() - max(labels.values()) < _COPIED
    }
    if doubtful and (origin := origin_of(findings)):
        as_people = Option("annotator", (origin,))
        yield Message(
            f"Several {origin}s name or number their annotators alike "
            f"({quoted_list(sorted(doubtful), 5)}), and each was read as one person.",
            ("If they are different people, import with ", as_people, " instead."),
        )


def _as_labellers(origin: str | None, *, or_judges: bool) -> Phrase:
    if origin is None:
        return _RENAME
    people = f"If each {origin} has its own people, say so with ", Option("annotator", (origin,))
    judges = "If each is a judge's, give ", Option("judge", (origin,)), ". "
    return people, ". ", judges if or_judges else ()


def check_not_a_sample(access: Access, found: Findings) -> None:
    """Refuse a sample's file that has lost its keys, which would add its items again."""
    first = [item for item in found.first_items[:3] if item[0] == "unknown"]
    if first and list_samples(access) and sum(_is_copy(access, *i) for i in first) * 2 > len(first):
        raise InputError(
            f"{found.name} names no model, and its first rows have texts that are in the study.",
            f"If it is a sample's file, copy the column {quoted(KEY_COLUMN)} back from the file "
            "as it was first written. ",
            ("If these are new responses, name their model with ", MODEL, "."),
        )


def _is_copy(access: Access, model: str, set_name: str, prompt: str, response: str) -> bool:
    """Tell whether the study has these texts, but only under another model or set."""
    prompt, response = comparable(prompt), comparable(response)
    # Many prompts share a template, and many refusals are alike, so either may find too many.
    lines = prompt.rpartition("\n")[2], response.partition("\n")[0]
    pools = {
        (row.model, row.set_name)
        for line in filter(None, lines)
        for found in [search_items(access, ItemFilter(), line[:_LONGEST_SEARCH])]
        for row in list_items(
            access, ItemFilter(item_ids=tuple(found)), offset=0, limit=_MOST_ALIKE
        )
        if _opens(prompt, row.prompt) and _opens(response, row.response)
    }
    return bool(pools) and (model, set_name) not in pools


def _opens(text: str, excerpt: str) -> bool:
    return text.startswith(comparable(excerpt)) and bool(text) == bool(excerpt.strip())


def _shared_items(staged: Staged) -> Iterator[list[Row]]:
    """Yield the rows of each item that several tables hold."""
    content = in_run(staged.entries, "content")
    order = np.argsort(content, kind="stable")
    files = np.searchsorted(staged.file_ends, order, side="right")
    starts = np.unique(content[order], return_index=True)[1]
    ends = np.append(starts, len(order))[1:]
    is_shared = files[starts] != files[ends - 1]
    for start, end in zip(starts[is_shared], ends[is_shared], strict=True):
        yield [staged.row(position) for position in order[start:end].tolist()]


def _labels(staged: Staged, row: Row, found: Findings) -> Iterator[tuple[str, str]]:
    """Yield a row's labels with their names, also those kept as metadata, but no dated ones."""
    for event in row.claims.events:
        if event.person_id is not None and event.label and not event.at:
            yield staged.people[event.person_id], event.label
    for column, role in found.roles.items():
        is_unread = role == ColumnRole.METADATA and row.extra
        if is_unread and (value := cell_word(json.loads(row.extra or "").get(column))):
            yield column, value_key(value)
