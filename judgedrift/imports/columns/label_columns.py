"""Decide which columns hold gold, annotators' labels and verdicts. Nothing is gold by a guess."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from db.errors import InputError, Message, Note, Option, either
from db.labels import Label
from judgedrift.imports.cells.flat import cell_word
from judgedrift.imports.cells.label_words import (
    MEANINGS,
    is_number,
    meaning_name,
    true_means_refused,
    truth,
)
from judgedrift.imports.column_names import find_column, looks_like_model, plain, usual
from judgedrift.imports.columns.fields import named_column
from judgedrift.imports.columns.label_candidates import (
    ABOUT_A_LABEL,
    JUDGE_WORDS,
    LABEL_NAME,
    NUMBERED_PERSON,
    Candidate,
    find_candidates,
    is_judges,
    is_persons,
)
from judgedrift.imports.columns.labellers import judges_among, judges_named_in_rows
from judgedrift.imports.columns.layout_facts import LayoutFacts
from judgedrift.imports.findings import Findings
from judgedrift.imports.options import ColumnRole, ImportOptions, giving, listed, quoted
from judgedrift.imports.table import FileTable

# Names of gold that one person may as well give to their own answer.
_OWN_ANSWER = ("final", "ground", "true")
_SHAPES = {ColumnRole.ANNOTATOR: "one row per annotation", ColumnRole.JUDGE: "one row per verdict"}


@dataclass
class LabelColumn:
    candidate: Candidate
    role: ColumnRole
    # With one row per label: the column that says whose it is.
    names: str | None = None
    notes: str | None = None
    # Those of the names that are no people.
    judges: frozenset[str] = frozenset()

    @property
    def column(self) -> str:
        return self.candidate.column


@dataclass(frozen=True)
class LabelColumns:
    columns: list[LabelColumn]
    # With those that might hold labels, and are kept as metadata.
    roles: dict[str, ColumnRole]
    # Those that the options name and the table lacks.
    missing: frozenset[str]
    notes: list[Note]

    @property
    def used(self) -> set[str]:
        return {name for use in self.columns for name in (use.column, use.names, use.notes) if name}

    def added_to(self, findings: Findings) -> Findings:
        values = {
            value: meaning_name(meaning)
            for use in self.columns
            for unknown in [use.candidate.unknown(use.role)]
            for value, meaning in sorted(use.candidate.meanings.items())
            if meaning or value in unknown
        }
        shapes = [*findings.shapes, *(_SHAPES[use.role] for use in self.columns if use.names)]
        return replace(
            findings, shapes=shapes, roles=self.roles, label_values=values, missing=self.missing
        )

    def checked(self, table: FileTable) -> list[Note]:
        """All the notes, unless a value is not understood."""
        return [*self.notes, *filter(None, (_check_values(table, use) for use in self.columns))]


def find_label_columns(
    table: FileTable,
    options: ImportOptions,
    known: LayoutFacts,
    taken: Collection[str],
    *,
    is_only_file: bool,
) -> LabelColumns:
    """`taken` are the columns that hold fields."""
    asked, missing = _asked_roles(table, options, known, is_only_file)
    kept = {find_column(name, table.columns) for name in options.metadata}
    free = [c for c in table.columns if c not in {*taken, *kept, *known.metadata, *asked}]
    candidates = find_candidates(table, options, known, asked, free)
    found, notes = _one_row_per_label(table, options, known, asked, candidates)
    used = {name for column in found for name in (column.column, column.names)}
    others = [c for c in candidates.values() if c.column not in {*used, *asked}]
    roles, hints = _usual_roles(options, others)
    roles = {c: role for c, role in asked.items() if c not in used} | roles
    found += [
        LabelColumn(candidates[column], roles[column], notes=_notes(column, free))
        for column in table.columns
        if roles.get(column, ColumnRole.METADATA) != ColumnRole.METADATA
    ]
    roles |= {column.names or column.column: column.role for column in found}
    return LabelColumns(found, roles, missing, notes + hints)


def _asked_roles(
    table: FileTable, options: ImportOptions, known: LayoutFacts, is_only_file: bool
) -> tuple[dict[str, ColumnRole], frozenset[str]]:
    """And the names that the table lacks."""
    roles: dict[str, ColumnRole] = {}
    in_rows, missing = judges_named_in_rows(table, options), set()
    for role, names in (
        (ColumnRole.ANNOTATOR, options.annotators),
        (ColumnRole.GOLD, [options.gold] if options.gold else []),
        (ColumnRole.JUDGE, [name for name in options.judges if name not in in_rows]),
    ):
        for name in names:
            if not is_only_file and not find_column(name, table.columns):
                missing.add(name)
                continue
            column = named_column(table, name, giving(role))
            if roles.setdefault(column, role) != role:
                raise table.error(f"{quoted(column)} cannot be both {roles[column]} and {role}.")
    judges = [c for c in known.judges if table.has(c) and c not in options.metadata]
    return dict.fromkeys(judges, ColumnRole.JUDGE) | roles, frozenset(missing)


def _one_row_per_label(
    table: FileTable,
    options: ImportOptions,
    known: LayoutFacts,
    asked: dict[str, ColumnRole],
    candidates: dict[str, Candidate],
) -> tuple[list[LabelColumn], list[Note]]:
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
        return [], []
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
        return [], []
    if len(labels) > 1 and labels[0].column in asked and names not in asked:
        return [], []  # Each was stated to be someone's labels.
    if len(labels) > 1:
        raise table.error(
            f"{quoted(names)} names the {role} of each row, whose label could be in any of "
            f"{listed(c.column for c in labels)}.",
            ("Choose with ", either(giving(role, c.column) for c in labels), "."),
        )
    found = LabelColumn(labels[0], role, names, next(iter(usual("note", table.columns)), None))
    if role != ColumnRole.ANNOTATOR:
        return [found], []
    is_stated = names in asked or found.column in asked
    found.judges, notes = judges_among(
        table, options, candidates[names], are_stated_people=is_stated
    )
    if usual("gold", [found.column]) and not is_stated:
        read = (
            f"Beside {quoted(names)}, {quoted(found.column)} was read as that person's own label."
        )
        as_gold = giving(ColumnRole.GOLD, found.column)
        notes.append(Message(read, "If it is settled gold, import with ", as_gold, "."))
    return [found], notes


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


def _usual_roles(
    options: ImportOptions, candidates: list[Candidate]
) -> tuple[dict[str, ColumnRole], list[Note]]:
    roles: dict[str, ColumnRole] = {}
    notes: list[Note] = []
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
    if golds and options.gold is None:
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
            notes.append(_hint(candidate))
    people = [column for column, role in roles.items() if role == ColumnRole.ANNOTATOR]
    if len(people) == 1 and not golds and not options.label_columns:
        read = f"{quoted(people[0])} was read as one annotator's labels, which become gold once"
        remedy = "To take them as gold, import with ", giving(ColumnRole.GOLD, people[0]), "."
        notes.append(Message(f"{read} another agrees.", remedy))
    return roles, notes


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


def _hint(candidate: Candidate) -> Message:
    column = candidate.column
    unknown = candidate.unknown(ColumnRole.JUDGE)
    as_judge = (
        giving(ColumnRole.JUDGE, column),
        (", with ", _meanings_of(unknown)) if unknown else (),
    )
    if is_judges(candidate):
        return Message(
            f"{quoted(column)} was kept as metadata, since not all of its values are labels.",
            ("To score it as a judge, import again with ", as_judge, "."),
        )
    return Message(
        f"{quoted(column)} may hold labels, a person's or a judge's, and was kept as metadata.",
        ("To use them, import again with ", giving(ColumnRole.GOLD, column), ", "),
        (giving(ColumnRole.ANNOTATOR, column), " or ", as_judge, "."),
    )


def _meanings_of(values: list[str], choices: Collection[str] = ()) -> Option:
    shown = tuple(value[:80] for value in values)
    return Option("label", shown, blank="LABEL", choices=tuple(choices))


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


def _check_values(table: FileTable, use: LabelColumn) -> str | None:
    candidate, column, unknown = use.candidate, use.column, use.candidate.unknown(use.role)
    if unknown:
        place = next(p for p, cells in table.records() if cell_word(cells.get(column)) in unknown)
        raise unknown_values(column, unknown).at(table.name, place)
    if candidate.counts and not candidate.has_labels and None in candidate.meanings.values():
        raise table.error(
            f"No cell of {quoted(column)} holds a label: it has {listed(candidate.counts, 2)}."
        )
    labels = [meaning for meaning in candidate.meanings.values() if meaning and meaning.label]
    if labels and all(meaning.binary for meaning in labels):
        consequence = (
            "is scored on that alone"
            if use.role == ColumnRole.JUDGE
            else "its refusals were stored as full refusals"
        )
        return f"{quoted(column)} says only refused or not, so {consequence}."
    return None


def unknown_values(column: str, values: list[str]) -> InputError:
    if all(map(is_number, values)):
        cause = "bare numbers, which mean different things in different tools"
    elif all(truth(value) is not None for value in values) and true_means_refused(column) is None:
        cause = "yes or no, and its name does not say to what"
    else:
        cause = f"{listed(values, 8)}, which is not a known label"
    return InputError(
        f"The column {quoted(column)} holds {cause}.",
        ("Say what each value stands for: ", _meanings_of(values, MEANINGS), "."),
    )
