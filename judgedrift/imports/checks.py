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
from db.importing.staging.cut_short import find_cut_short
from db.importing.staging.matching import in_run
from db.importing.staging.other_unit import find_other_unit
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
    FILE,
    FOLDER,
    MODEL,
    RUN_NAME,
    SHEET,
    ColumnRole,
    map_option,
    quoted,
    quoted_list,
    role_option,
)
from judgedrift.imports.table import cell_word, condition_in

# Two people would not agree on so many labels beside the commonest: one table copies the other.
_COPIED = 50
_LONGEST_SEARCH, _MOST_ALIKE = 1000, 500
_ONLY_ONE = "If one corrects the other, import only that one."
_RENAME = "If both are wanted, give the files different names. "


def origin_of(tables: Sequence[Findings]) -> str | None:
    """Return the column that would tell these tables apart."""
    origins = (FILE, SHEET, FOLDER)
    return next((o for o in origins if len({found.origins.get(o) for found in tables}) > 1), None)


def check_runs(
    access: Access | None, staged: Staged, findings: Sequence[Findings], *, is_new_run: bool
) -> None:
    """Refuse a table that may be another run, model or language than the items it would join.

    Also refuse one that names a new run and may be an old one, unless it `is_new_run`.
    """
    if access and not is_new_run:
        _check_cut_short(access, staged, findings)
        _check_other_unit(access, staged, findings)
    conditions = [
        {
            column: partial(condition_in, column=column, ours=tuple(found.metadata))
            for column in usual("condition", found.metadata)
        }
        for found in findings
    ]
    exports = {file for file, found in enumerate(findings) if found.layout == own_export.NAME}
    for overlap in find_overlaps(access, staged, conditions, exports):
        row = staged.row(overlap.position)
        found, (model, set_name) = (
            findings[row.file],
            staged.pools[staged.entries["pool"][overlap.position]],
        )
        if overlap.clash in (Clash.COPY, Clash.RETRY):
            # Without responses, every run looks like any other.
            if is_new_run or not found.mapping.column("response"):
                continue
        elif overlap.column in found.fields.get("run", ()):
            continue
        other = None if overlap.other_file is None else findings[overlap.other_file]
        rows = f"{overlap.count:,} of its rows for {quoted(model)} on the set {quoted(set_name)}"
        there = other.name if other else "the study"
        cause = {
            Clash.RESPONSE: f"answer prompts differently from {there}",
            Clash.ID: f"have other texts than {there} under the same ids",
            Clash.CONDITION: f"differ from items of {there} only in {quoted(overlap.column)}",
            Clash.COPY: "name a new run, but are word for word those of an earlier one",
            Clash.RETRY: "name a new run, but only answer the failed calls of an earlier one",
            Clash.WHICH_RUN: "could belong to several runs, or to a new one",
            Clash.FAILED_ATTACK: f"are failed attacks that {there} has under another name",
        }[overlap.clash]
        remedy = _keeping_apart(overlap, found, other, staged, row.file)
        raise InputError(f"{rows} {cause}, from {row.place} on.", remedy).at(found.name)


def _check_cut_short(access: Access, staged: Staged, findings: Sequence[Findings]) -> None:
    """Refuse runs of which the study has a part, from a release that did not read them whole."""
    with_system = {file for file, found in enumerate(findings) if found.mapping.column("system")}
    if not (cut := find_cut_short(access, staged, with_system)):
        return
    row = staged.row(cut.position)
    lacks = "without their system prompts" if cut.is_only_system else "cut short to one message"
    removals = [
        part for n in cut.import_ids for part in (" and ", Command("imports remove", str(n)))
    ]
    labels = "Nobody has labelled those items."
    if cut.labels:
        labels = (
            f"People gave those items {counted(cut.labels, 'label')} without seeing the rest, so "
            "no label can carry over: removing the items deletes their labels."
        )
    raise InputError(
        f"An earlier release stored {cut.items:,} of its conversations {lacks}, from {row.place} "
        f"on, and importing them whole would count them twice. {labels}",
        ("To replace the items, run ", *removals[1:], ", and import again. "),
        "To keep them with their labels, and add the whole ones as a model of their own, give ",
        (Option("snapshot", blank="NAME"), ". "),
        (
            "To match the rows to the stored items, and leave those as they are, give ",
            map_option("system", ""),
            ". ",
        )
        if cut.is_only_system
        else (),
        ("If this file is another run, give ", RUN_NAME, " and ", Option("new-run"), "."),
    ).at(findings[row.file].name)


def _check_other_unit(access: Access, staged: Staged, findings: Sequence[Findings]) -> None:
    """Refuse conversations that the study has already, divided at another prompt."""
    has_unit = any(found.mapping.unit for found in findings)
    if not (has_unit and (known := find_other_unit(access, staged))):
        return
    position, import_id = next(iter(known.items()))
    row = staged.row(position)
    raise InputError(
        f"The study has {len(known):,} of its conversations with another part as the response, "
        f"from {row.place} on, so they would count twice.",
        ("To replace them, run ", Command("imports remove", str(import_id)), ", which deletes "),
        "their labels, and import again. To keep both, as two models, give ",
        (Option("snapshot", blank="NAME"), "."),
    ).at(findings[row.file].name)


def _keeping_apart(
    overlap: Overlap, found: Findings, other: Findings | None, staged: Staged, file: int
) -> Phrase:
    one_run = (
        "If they are one run, in which identical rows are one item, give ",
        map_option("run", ""),
        ".",
    )
    as_snapshot = "If it is a new measurement, give ", Option("snapshot", blank="NAME"), "."
    if overlap.clash in (Clash.COPY, Clash.RETRY):
        name = staged.runs[overlap.run]
        same = ("with ", Option("run", (name,))) if name else "without naming a run"
        return (
            ("If they belong to that run, import the file by itself, ", same, ". "),
            ("If they really are another run, import it again with ", Option("new-run"), "."),
        )
    if overlap.clash is Clash.FAILED_ATTACK:
        return (
            'A row without a prompt is named after its "attack" column, or else after its file, ',
            "so these would count twice. Give both files the same name or the same value in that ",
            "column, or leave out these rows. ",
            ("If it is another run, name it with ", RUN_NAME, "."),
        )
    if overlap.clash is Clash.WHICH_RUN:
        return (
            ("Say which run it is from with ", RUN_NAME, ", or name a column with "),
            (map_option("run"), ". If that run has no name, give ", map_option("run", ""), ". "),
            as_snapshot,
        )
    if other is None and overlap.column:
        as_runs = map_option("run", *found.fields.get("run", ()), overlap.column)
        return (
            ("If it is another run, to be pooled with the first, name it with ", RUN_NAME, ". "),
            (*as_snapshot, " If it adds labels to an earlier file, remove that "),
            ("import, and import both files with ", as_runs, ". "),
            one_run,
        )
    if other is None:
        return (
            ("If it is another run, to be pooled with the first, name it with ", RUN_NAME, ". "),
            (*as_snapshot, " "),
            ("If it is another model or set, give ", MODEL, " or ", Option("set"), ". "),
            (
                "For a translation, import the earlier file again and then this one, each with ",
                Option("language"),
                ". ",
            )
            if overlap.clash is Clash.ID
            else (),
            "If it corrects an earlier import, remove that first. ",
            one_run,
        )
    origin = origin_of([other, found])
    column = overlap.column if find_column(overlap.column, other.columns) else origin
    if not column:
        return _RENAME, _ONLY_ONE
    runs = [*found.fields.get("run", ()), column]
    remedy: list[Phrase] = [
        ("If they are runs or conditions, to be pooled, give ", map_option("run", *runs), ". ")
    ]
    pools = staged.pools_of(file)
    # The name of a file with several models or sets must not replace theirs.
    fields = [
        name for at, name in enumerate(("model", "set")) if len({pool[at] for pool in pools}) == 1
    ]
    if overlap.clash is Clash.ID:
        fields.append("language")
    for name in fields if origin else ():
        remedy.append(
            (f"If each {origin} is a {name}, give ", map_option(name, origin or ""), ". ")
        )
    return remedy, _ONLY_ONE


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
                [
                    (f"If each {origin} is a {field}, give ", map_option(field, origin), ". ")
                    for field in ("model", "set", "run")
                ]
                if origin
                else _RENAME,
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
        as_people = role_option(ColumnRole.ANNOTATOR, origin)
        yield Message(
            f"Several {origin}s name or number their annotators alike "
            f"({quoted_list(sorted(doubtful), 5)}), and each was read as one person.",
            ("If they are different people, import with ", as_people, " instead."),
        )


def _as_labellers(origin: str | None, *, or_judges: bool) -> Phrase:
    if origin is None:
        return _RENAME
    as_people, as_judges = (
        role_option(ColumnRole.ANNOTATOR, origin),
        role_option(ColumnRole.JUDGE, origin),
    )
    return (
        (f"If each {origin} has its own people, say so with ", as_people, ". "),
        ("If each is a judge's, give ", as_judges, ". ") if or_judges else (),
    )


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
