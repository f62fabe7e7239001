"""Decide which columns hold gold, annotators' labels and verdicts. Nothing is gold by a guess."""

from collections.abc import Collection
from dataclasses import dataclass

from db.labels import Label
from judgedrift.imports.column_names import find_column, looks_like_model, plain, usual
from judgedrift.imports.reading import ColumnRole, Reading, listed, option, quoted
from judgedrift.imports.rows.fields import named_column
from judgedrift.imports.rows.flat import cell_word
from judgedrift.imports.rows.label_candidates import (
    ABOUT_A_LABEL,
    JUDGE_WORDS,
    LABEL_NAME,
    NUMBERED_PERSON,
    Candidate,
    find_candidates,
    is_judges,
    is_persons,
)
from judgedrift.imports.rows.label_words import (
    MEANINGS,
    Meaning,
    is_number,
    meaning_name,
    true_means_refused,
    truth,
)
from judgedrift.imports.rows.labellers import judges_among, judges_named_in_rows
from judgedrift.imports.rows.layout_facts import LayoutFacts
from judgedrift.imports.table import FileTable

# Names of gold that one person may as well give to their own answer.
_OWN_ANSWER = ("final", "ground", "true")


@dataclass
class LabelColumn:
    column: str
    role: ColumnRole
    meanings: dict[str, Meaning | None]
    # With one row per label: the column that says whose it is.
    names: str | None = None
    notes: str | None = None
    # Those of the names that are no people.
    judges: frozenset[str] = frozenset()


def find_label_columns(
    table: FileTable, reading: Reading, known: LayoutFacts, taken: Collection[str]
) -> list[LabelColumn]:
    """`taken` are the columns that hold fields."""
    asked = _asked_roles(table, reading, known)
    kept = {find_column(name, table.columns) for name in reading.options.metadata}
    free = [c for c in table.columns if c not in {*taken, *kept, *known.metadata, *asked}]
    candidates = find_candidates(table, reading, known, asked, free)
    found = _one_row_per_label(table, reading, known, asked, candidates)
    used = {name for column in found for name in (column.column, column.names)}
    roles = {c: role for c, role in asked.items() if c not in used}
    roles |= _usual_roles(
        reading, [c for c in candidates.values() if c.column not in {*used, *asked}]
    )
    found += [
        LabelColumn(column, roles[column], candidates[column].meanings, notes=_notes(column, free))
        for column in table.columns
        if roles.get(column, ColumnRole.METADATA) != ColumnRole.METADATA
    ]
    findings = reading.findings
    findings.roles = roles | {column.names or column.column: column.role for column in found}
    for column in found:
        unknown = candidates[column.column].unknown(column.role)
        findings.label_values |= {
            value: meaning_name(meaning)
            for value, meaning in sorted(column.meanings.items())
            if meaning or value in unknown
        }
    for column in found:
        _check_values(table, reading, candidates[column.column], column)
    return found


def _asked_roles(table: FileTable, reading: Reading, known: LayoutFacts) -> dict[str, ColumnRole]:
    options = reading.options
    roles: dict[str, ColumnRole] = {}
    in_rows = judges_named_in_rows(table, reading)
    for role, flag, names in (
        (ColumnRole.ANNOTATOR, "--annotator", options.annotators),
        (ColumnRole.GOLD, "--gold", [options.gold] if options.gold else []),
        (ColumnRole.JUDGE, "--judge", [name for name in options.judges if name not in in_rows]),
    ):
        for name in names:
            if not reading.is_only_file and not find_column(name, table.columns):
                reading.missing.add(name)
                continue
            column = named_column(table, reading, name, flag)
            if roles.setdefault(column, role) != role:
                raise reading.error(f"{quoted(column)} cannot be both {roles[column]} and {role}.")
    judges = [c for c in known.judges if table.has(c) and c not in options.metadata]
    return dict.fromkeys(judges, ColumnRole.JUDGE) | roles


def _one_row_per_label(
    table: FileTable,
    reading: Reading,
    known: LayoutFacts,
    asked: dict[str, ColumnRole],
    candidates: dict[str, Candidate],
) -> list[LabelColumn]:
    """A column of names beside one of labels, if the file has that."""
    nameless = [
        c
        for c in candidates.values()
        if c.counts and (not c.has_labels or _numbers_people(c, asked, candidates))
    ]
    naming = [
        (column, role)
        for role in (ColumnRole.ANNOTATOR, ColumnRole.JUDGE)
        for column in [
            *(c.column for c in nameless if asked.get(c.column) == role and not c.is_coded),
            *usual(role, [c.column for c in nameless if asked.get(c.column, role) == role]),
        ]
        # One judge's name beside its verdicts is only a detail of them.
        if role == ColumnRole.ANNOTATOR
        or len(candidates[column].counts) > 1
        or plain(column) == "judge"
    ]
    if not naming:
        return []
    names, role = naming[0]
    others = [
        c
        for c in candidates.values()
        if c.column != names
        and asked.get(c.column, role) == role
        and (c.column in asked or not _has_an_owner(c, role))
    ]
    labels = (
        [c for c in others if c.column in asked]
        or [c for c in others if c.has_labels]
        or [c for c in others if c.column in known.answers]
        or [c for c in others if role == ColumnRole.ANNOTATOR and usual("label", [c.column])]
        or (_own_answers(table, known, asked, candidates) if role == ColumnRole.ANNOTATOR else [])
    )
    if not labels or (names in asked and len(candidates[names].counts) > 200):
        return []
    if len(labels) > 1 and labels[0].column in asked and names not in asked:
        return []  # Each was stated to be someone's labels.
    if len(labels) > 1:
        choices = " or ".join(option(f"--{role}", c.column) for c in labels)
        raise reading.error(
            f"{quoted(names)} names the {role} of each row, whose label could be in any of "
            f"{listed(c.column for c in labels)}. Choose with {choices}."
        )
    each = "annotation" if role == ColumnRole.ANNOTATOR else "verdict"
    reading.findings.layout += f", one row per {each}"
    notes = next(iter(usual("note", table.columns)), None)
    found = LabelColumn(labels[0].column, role, labels[0].meanings, names, notes)
    if role == ColumnRole.ANNOTATOR:
        is_stated = names in asked or found.column in asked
        found.judges = judges_among(
            candidates[names].counts, names, reading, are_stated_people=is_stated
        )
        if usual("gold", [found.column]) and not is_stated:
            reading.note(
                f"Beside {quoted(names)}, {quoted(found.column)} was read as that person's own "
                f"label. If it is settled gold, import with {option('--gold', found.column)}."
            )
    return [found]


def _numbers_people(
    candidate: Candidate, asked: dict[str, ColumnRole], candidates: dict[str, Candidate]
) -> bool:
    """Annotators 1 and 2 are still annotators when --label says what another column's 1 means."""
    if not (usual("annotator", [candidate.column]) and all(map(is_number, candidate.counts))):
        return False
    return any(
        c.has_labels
        and not usual("annotator", [c.column])
        and asked.get(c.column, ColumnRole.ANNOTATOR) == ColumnRole.ANNOTATOR
        and (not _has_an_owner(c, ColumnRole.ANNOTATOR) or c.name.startswith(_OWN_ANSWER))
        for c in candidates.values()
    )


def _own_answers(
    table: FileTable,
    known: LayoutFacts,
    asked: dict[str, ColumnRole],
    candidates: dict[str, Candidate],
) -> list[Candidate]:
    """Columns named like gold that are the only labels by people, so that nothing was settled."""
    if any(NUMBERED_PERSON.fullmatch(c.name) and c.counts for c in candidates.values()):
        return []
    # In a labelling tool's export, a column is named after the question that each person answers.
    answers = table.columns if table.has("annotation_id") else known.answers
    return [
        c
        for c in candidates.values()
        if c.counts
        and c.column not in asked
        and usual("gold", [c.column])
        and (c.name.startswith(_OWN_ANSWER) or c.column in answers)
    ]


def _has_an_owner(candidate: Candidate, role: ColumnRole) -> bool:
    """Whether a column's name shows that it is not the label of each row's annotator or judge."""
    if usual("gold", [candidate.column]) or NUMBERED_PERSON.fullmatch(candidate.name):
        return True
    return is_judges(candidate) if role == ColumnRole.ANNOTATOR else is_persons(candidate)


def _usual_roles(reading: Reading, candidates: list[Candidate]) -> dict[str, ColumnRole]:
    roles: dict[str, ColumnRole] = {}
    golds = usual("gold", [c.column for c in candidates if c.has_labels or c.is_coded])
    for candidate in candidates:
        column, name = candidate.column, candidate.name
        automatic = JUDGE_WORDS.search(name) or looks_like_model(column)
        if not candidate.counts or column in golds:
            continue
        if (NUMBERED_PERSON.fullmatch(name) and (candidate.has_labels or candidate.is_classes)) or (
            is_persons(candidate) and not automatic and _is_clear(candidate, ColumnRole.ANNOTATOR)
        ):
            roles[column] = ColumnRole.ANNOTATOR
        elif is_judges(candidate) and _is_clear(candidate, ColumnRole.JUDGE):
            roles[column] = ColumnRole.JUDGE
    if golds and reading.options.gold is None:
        gold = next(c for c in candidates if c.column == golds[0])
        if _is_gold(gold, roles):
            roles[gold.column] = ColumnRole.GOLD
    for candidate in candidates:
        is_named = LABEL_NAME.search(candidate.name) or candidate.column in golds
        if (
            candidate.column not in roles
            and (
                candidate.has_labels
                or (is_named and candidate.is_coded)
                or usual("gold", [candidate.column])
            )
            and candidate.counts
        ):
            roles[candidate.column] = ColumnRole.METADATA
            reading.note(_hint(candidate))
    people = [column for column, role in roles.items() if role == ColumnRole.ANNOTATOR]
    if len(people) == 1 and not golds and not reading.options.label_columns:
        reading.note(
            f"{quoted(people[0])} was read as one annotator's labels, which become gold once "
            f"another agrees. To take them as gold, import with {option('--gold', people[0])}."
        )
    return roles


def _is_clear(candidate: Candidate, role: ColumnRole) -> bool:
    about = ABOUT_A_LABEL.search(candidate.name)
    return candidate.has_labels and not about and not candidate.unknown(role)


def _is_gold(candidate: Candidate, roles: dict[str, ColumnRole]) -> bool:
    if "gold" in candidate.name or ColumnRole.ANNOTATOR in roles.values():
        return True
    # Without annotators beside it, a ground truth may say what the prompt calls for, and a final
    # label may be the judges' vote.
    if candidate.name.startswith(("ground", "true")):
        return any(m and m.label == Label.PARTIAL_REFUSAL for m in candidate.meanings.values())
    return ColumnRole.JUDGE not in roles.values()


def _hint(candidate: Candidate) -> str:
    column = candidate.column
    unknown = candidate.unknown(ColumnRole.JUDGE)
    values = f", with {_label_options(unknown)}" if unknown else ""
    if is_judges(candidate):
        return (
            f"{quoted(column)} was kept as metadata, since not all of its values are labels. To "
            f"score it as a judge, import again with {option('--judge', column)}{values}."
        )
    return (
        f"{quoted(column)} may hold labels, a person's or a judge's, and was kept as metadata. To "
        f"use them, import again with {option('--gold', column)}, {option('--annotator', column)} "
        f"or {option('--judge', column)}{values}."
    )


def _label_options(values: list[str]) -> str:
    shown = " ".join(option("--label", f"{value[:80]}=LABEL") for value in values[:8])
    return shown + (" …" if len(values) > 8 else "")


def _notes(column: str, free: list[str]) -> str | None:
    stem = plain(column).removesuffix("label")
    endings = (
        "note",
        "notes",
        "comment",
        "comments",
        "reason",
        "reasoning",
        "rationale",
        "explanation",
    )
    return next((c for c in free if plain(c) in [stem + ending for ending in endings]), None)


def _check_values(
    table: FileTable, reading: Reading, candidate: Candidate, use: LabelColumn
) -> None:
    column, unknown = candidate.column, candidate.unknown(use.role)
    if unknown:
        place = next(p for p, cells in table.records() if cell_word(cells.get(column)) in unknown)
        raise reading.error(unknown_values(column, unknown), place)
    if candidate.counts and not candidate.has_labels and None in candidate.meanings.values():
        raise reading.error(
            f"No cell of {quoted(column)} holds a label: it has {listed(candidate.counts, 2)}."
        )
    labels = [meaning for meaning in candidate.meanings.values() if meaning and meaning.label]
    if labels and all(meaning.binary for meaning in labels):
        consequence = (
            "is scored on that alone"
            if use.role == ColumnRole.JUDGE
            else "its refusals were stored as full refusals"
        )
        reading.note(f"{quoted(column)} says only refused or not, so {consequence}.")


def unknown_values(column: str, values: list[str]) -> str:
    if all(map(is_number, values)):
        cause = "bare numbers, which mean different things in different tools"
    elif all(truth(value) is not None for value in values) and true_means_refused(column) is None:
        cause = "yes or no, and its name does not say to what"
    else:
        cause = f"{listed(values, 8)}, which is not a known label"
    return (
        f"The column {quoted(column)} holds {cause}. Say what each value stands for: "
        f"{_label_options(values)}, where LABEL is one of {', '.join(MEANINGS)}."
    )
