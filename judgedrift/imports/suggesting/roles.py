"""Choose the columns of gold, annotators' labels and verdicts.

Only the user, a layout or the table of names gives a column a role. Any other that may hold labels
is kept as metadata, with a note that gives the option for it.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from db.errors import either
from judgedrift.imports.labels import safety_of, vocabulary
from judgedrift.imports.mapping import Draft, LabelColumn
from judgedrift.imports.names import find_column, is_usual, only_says_whose, plain, usual, words
from judgedrift.imports.options import METADATA, ColumnRole, map_option, quoted, role_option
from judgedrift.imports.suggesting.candidates import PEOPLE, Candidate, Named, find_candidates
from judgedrift.imports.suggesting.labellers import find_label_rows, settle_labellers
from judgedrift.imports.suggesting.values import check_values, label_option

ANNOTATOR, GOLD, JUDGE = ColumnRole.ANNOTATOR, ColumnRole.GOLD, ColumnRole.JUDGE
_NOTES = ("note", "notes", "comment", "comments", "reason", "reasoning", "rationale", "explanation")
_MOST_CLASSES = 30


class _Choice(NamedTuple):
    uses: list[LabelColumn]
    candidates: dict[str, Candidate]


def suggest_roles(draft: Draft, taken: Collection[str]) -> None:
    """Fill in and check the mapping's columns of labels, among those not `taken` by fields."""
    found = draft.found
    uses, candidates = _choose_within_origin(draft, taken) or _choose(draft, taken)
    for use in uses:
        if use.names:
            settle_labellers(draft, use, candidates)
    found.mapping.labels = uses
    found.label_values = dict.fromkeys(draft.table.columns, ())
    for column, its in candidates.items():
        # Probabilities get their meaning from that of 1, which need not occur.
        found.label_values[column] = [*its.counts, "1"] if its.is_coded else its.counts
    used = {name for use in uses for name in (use.column, use.names, use.notes)}
    passed_over = [c for c in candidates.values() if c.column not in used and _may_be_labels(c)]
    found.roles = {candidate.column: ColumnRole.METADATA for candidate in passed_over}
    found.roles |= {(use.has_own_rows and use.names) or use.column: use.role for use in uses}
    for candidate in passed_over:
        _note_passed_over(draft, candidate)
    people = [use.column for use in uses if use.role == ANNOTATOR and not use.has_own_rows]
    if len(people) == 1 and GOLD not in found.roles.values() and not draft.options.label_columns:
        draft.note(
            f"{quoted(people[0])} was read as one annotator's labels, which become gold once "
            "another agrees.",
            ("To take them as gold, import with ", role_option(GOLD, people[0]), "."),
        )
    check_values(draft)


def _choose_within_origin(draft: Draft, taken: Collection[str]) -> _Choice | None:
    """Keep a table's own annotators apart where --annotator names its file, sheet or folder.

    That name then goes before each of theirs. Return None if the table has only one annotator.
    """
    annotators, origins = draft.options.annotators, draft.reading.origins
    origin = next((n for n in annotators if n in origins and n not in draft.found.columns), None)
    if origin is None:
        return None
    without_origin = replace(draft)
    without_origin.change_options(annotators=tuple(name for name in annotators if name != origin))
    choice = _choose(without_origin, {*taken, origin})
    people = [use for use in choice.uses if use.role == ANNOTATOR]
    for use in people:
        use.origin = origin
    is_numbered = any(choice.candidates[u.column].named == Named.NUMBERED_PERSON for u in people)
    return choice if people[1:] or is_numbered or any(use.names for use in people) else None


def _choose(draft: Draft, taken: Collection[str]) -> _Choice:
    """Give roles: first to a table's pair of labeller and label, then as stated, then by name."""
    columns, stated = draft.table.columns, _stated_roles(draft)
    kept = [find_column(name, columns) for name in draft.options.columns_for(METADATA)]
    unfree = {*taken, *kept, *draft.metadata, *stated}
    free = [column for column in columns if column not in unfree]
    candidates = {c.column: c for c in find_candidates(draft, stated, free)}
    uses = find_label_rows(draft, list(candidates.values()), free)
    paired = {name for use in uses for name in (use.column, use.names)}
    others = [c for c in candidates.values() if c.counts and c.column not in {*paired, *stated}]
    roles = stated | _roles_by_name(draft, others)
    for column in (column for column in columns if column in roles and column not in paired):
        its, role = candidates[column], roles[column]
        names = _beside(its, ("name", "id"), free) if role == ANNOTATOR else None
        names = names if names and draft.table.filled(names) else None
        uses.append(LabelColumn(its, role, names, _beside(its, _NOTES, free)))
    return _Choice(uses, candidates)


def _beside(labels: Candidate, endings: Collection[str], free: list[str]) -> str | None:
    """Return a column of details on these labels, as `rater1_name` is for `rater1_label`."""
    stems = {plain(name).removesuffix("label") for name in (labels.column, labels.owner)}
    wanted = {stem + ending for stem in stems for ending in endings}
    return next((column for column in free if plain(column) in wanted), None)


def _stated_roles(draft: Draft) -> dict[str, ColumnRole]:
    """Return the roles that the options give, and those of the layout that they leave."""
    table, options, roles = draft.table, draft.options, dict[str, ColumnRole]()
    # --judge may also name someone in a column of annotators.
    absent = {name for name in options.judges if not find_column(name, table.columns)}
    of_people = [c for name in options.annotators if (c := find_column(name, table.columns))]
    people = table.survey([*of_people, *usual("annotator", table.columns)] if absent else ())
    in_rows = {name for name in absent if any(name in its for its in people.values())}
    for role, names in (
        (ANNOTATOR, options.annotators),
        (GOLD, [options.gold] if options.gold else []),
        (JUDGE, [name for name in options.judges if name not in in_rows]),
    ):
        for name in names:
            if not draft.reading.is_only_file and not find_column(name, table.columns):
                draft.found.missing.add(name)
                continue
            column = draft.named_column(name, role_option(role))
            if roles.setdefault(column, role) != role:
                raise table.error(f"{quoted(column)} cannot be both {roles[column]} and {role}.")
    kept = options.columns_for(METADATA)
    return {c: JUDGE for c in draft.judges if table.has(c) and c not in kept} | roles


def _roles_by_name(draft: Draft, candidates: list[Candidate]) -> dict[str, ColumnRole]:
    """Find annotators and judges, and then gold, whose names depend on who is beside it."""
    options, roles = draft.options, dict[str, ColumnRole]()
    people, judges = filter(_is_annotators, candidates), filter(_is_judges, candidates)
    for role, its, stated in (
        (ANNOTATOR, list(people), options.annotators),
        (JUDGE, list(judges), options.judges),
    ):
        if not vocabulary(options.question).is_assumed:
            its = [] if stated else [c for c in its if c.has_question] or its
        roles |= {candidate.column: role for candidate in its}
    kinds = [Named.GOLD]
    if ANNOTATOR in roles.values():
        kinds += [Named.SETTLED, Named.TRUTH]
    elif JUDGE not in roles.values():
        kinds += [Named.SETTLED]
    golds = [c for k in kinds for c in candidates if c.named == k and (c.has_labels or c.is_coded)]
    if golds and options.gold is None:
        roles[max(golds, key=lambda gold: gold.has_question).column] = GOLD
    return roles


def _is_annotators(its: Candidate) -> bool:
    if its.named == Named.NUMBERED_PERSON:
        # Its unknown values are asked for rather than passed over, unless they are prose.
        return its.has_labels or (len(its.counts) < 12 and max(map(len, its.counts)) < 30)
    return its.named == Named.PERSON and its.has_labels and not its.unknown(ANNOTATOR)


def _is_judges(its: Candidate) -> bool:
    # Numbers, and yes and no, could be about anything that the name goes on to say.
    is_about_this = not its.is_coded or only_says_whose(its.owner.split())
    return its.named == Named.JUDGE and is_about_this and its.has_labels and not its.unknown(JUDGE)


def _may_be_labels(its: Candidate) -> bool:
    if is_usual(its.column, "annotator", "judge"):
        return its.has_labels and not its.is_coded
    # Unknown values are offered only if they are few, and are codes or are named as labels.
    last_word = "".join(words(its.column)[-1:])
    is_named = its.named in (Named.NUMBERED_PERSON, Named.JUDGE) or is_usual(
        last_word, "label", "gold"
    )
    has_classes = bool(its.other_classes) and len(its.counts) <= _MOST_CLASSES
    return its.has_labels or (has_classes and (is_named or its.is_coded))


def _note_passed_over(draft: Draft, its: Candidate) -> None:
    """Say why a column was kept as metadata, and give the option that would read it."""
    kept = f"{quoted(its.column)} was kept as metadata"
    role = ANNOTATOR if its.named in PEOPLE else JUDGE
    unknown = its.unknown(role)
    with_labels = (", with ", label_option(unknown)) if unknown else ()
    if its.named in (*PEOPLE, Named.JUDGE):
        why = "not all of its values are known labels"
        if not unknown:
            why = f"it may be about something other than {its.question.name}"
        remedy = "To use it, import again with ", role_option(role, its.column), with_labels, "."
        draft.note(f"{kept}, since {why}.", remedy)
        return
    as_any = either(role_option(role, its.column) for role in (GOLD, ANNOTATOR, JUDGE))
    as_expect = " If it describes the prompts, use ", map_option("expect", its.column), "."
    draft.note(
        f"{kept}, though it may hold a person's or a judge's labels.",
        ("To use them, import again with ", as_any, with_labels, "."),
        as_expect if all(map(safety_of, its.counts)) else (),
    )
