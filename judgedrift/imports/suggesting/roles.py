"""Choose the columns of gold, annotators' labels and verdicts.

Only the user, a layout or the table of names gives a column a role. Any other that may hold labels
is kept as metadata, with a note that gives the option for it.

A table has either a column of labels for each labeller, or one row per label, with the labeller's
name in one column and the label in another.

A role is "stated" if the user's options or the layout give it. A column's name is "usual" if the
table in `judgedrift/imports/names.py` lists it. A column is "coded" if it holds mostly numbers or
yes and no. A "numbered person" is a column with a name such as `annotator_1`.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from db.errors import Message, either
from judgedrift.imports.labels import (
    ColumnValues,
    LabelWords,
    presets_of,
    safety_of,
    vocabulary,
)
from judgedrift.imports.mapping import Findings, LabelColumn, LayoutFacts, Reading
from judgedrift.imports.names import (
    find_column,
    has_word,
    is_usual,
    only_says_whose,
    plain,
    usual,
    words,
)
from judgedrift.imports.options import (
    METADATA,
    ColumnRole,
    map_option,
    quoted,
    quoted_list,
    role_option,
)
from judgedrift.imports.suggesting.fields import named_column
from judgedrift.imports.suggesting.label_names import LabelNames
from judgedrift.imports.suggesting.values import label_option
from judgedrift.imports.table import FileTable

ANNOTATOR, GOLD, JUDGE = ColumnRole.ANNOTATOR, ColumnRole.GOLD, ColumnRole.JUDGE
# Marks a name as surely a model's. Gemma, Kimi and Falcon are not here, since people have those
# names too.
_ONLY_A_MODEL = re.compile(r"\d|gpt|llama|qwen|deepseek|mixtral", re.IGNORECASE)
_NOTES = ("note", "notes", "comment", "comments", "reason", "reasoning", "rationale", "explanation")
_MOST_CLASSES = 30


def suggest_roles(
    table: FileTable, reading: Reading, known: LayoutFacts, taken: Collection[str], found: Findings
) -> None:
    """Fill in the mapping's columns of labels, from among those that are not `taken` by fields."""
    options, chosen = reading.options, None
    origins = [name for name in reading.origins if name not in found.columns]
    if origin := next((name for name in options.annotators if name in origins), None):
        # The user said that the name of the file, sheet or folder is the annotator's. If the table
        # itself tells annotators apart, keep them apart, and put that name before each of theirs
        # so that they are not taken for the annotators of another file.
        others = replace(options, annotators=tuple(n for n in options.annotators if n != origin))
        own = _Chooser(table, replace(reading, options=others), known, {*taken, origin}, origins)
        people = [use for use in own.columns if use.role == ANNOTATOR]
        if people[1:] or any(
            use.names or own.names.is_numbered_person(use.column) for use in people
        ):
            chosen, own.people = own, frozenset()
            for use in people:
                use.origin = origin
    chosen = chosen or _Chooser(table, reading, known, taken, origins)
    found.mapping.labels, found.people = chosen.columns, chosen.people
    found.roles = dict.fromkeys(chosen.hinted, ColumnRole.METADATA)
    found.roles |= {(u.has_own_rows and u.names) or u.column: u.role for u in chosen.columns}
    found.missing, found.notes = chosen.missing, [*found.notes, *chosen.notes]
    if rows := found.mapping.label_rows:
        found.shapes.append(f"one row per {'verdict' if rows.role == JUDGE else 'annotation'}")


@dataclass
class _Chooser:
    """Chooses one table's `columns` of labels as it is made, with `notes` on those it leaves."""

    table: FileTable
    reading: Reading
    known: LayoutFacts
    taken: Collection[str]
    # The columns that were added for the names of the file, the sheet and the folder.
    origins: Collection[str]

    def __post_init__(self) -> None:
        self.options, self.question = self.reading.options, self.reading.options.question
        self.names = LabelNames(self.question)
        self.notes: list[Message] = []
        # Stated columns that this file lacks, and the people whom its rows name.
        self.missing: set[str] = set()
        self.people: frozenset[str] = frozenset()
        self.stated = self._stated_roles()
        kept = [
            find_column(name, self.table.columns) for name in self.options.columns_for(METADATA)
        ]
        unfree = {*self.taken, *kept, *self.known.metadata, *self.stated}
        self.free = [column for column in self.table.columns if column not in unfree]
        self.values = self._survey()
        self._choose()

    def _choose(self) -> None:
        """Give the columns their roles, and write a note on each other one that may hold labels.

        The two columns of a table with one row per label come first, then the stated roles, and
        then those that the columns' names suggest.
        """
        self.columns = self._label_rows()
        used = {name for use in self.columns for name in (use.column, use.names)}
        others = [column for column in self.values if column not in {*used, *self.stated}]
        roles = {c: role for c, role in self.stated.items() if c not in used}
        roles |= self._roles_by_name(others)
        self.columns += [self._use(c, roles[c]) for c in self.table.columns if c in roles]
        used = {name for use in self.columns for name in (use.column, use.names, use.notes)}
        self.hinted = [c for c in others if c not in used and self._may_be_labels(self.values[c])]
        self.notes += [self._hint(self.values[column]) for column in self.hinted]
        self._note_a_lone_annotator(roles)

    def _stated_roles(self) -> dict[str, ColumnRole]:
        """Return the roles that the options give, and those of the layout that they leave."""
        table, options, roles = self.table, self.options, dict[str, ColumnRole]()
        # --judge may also name someone in a column of annotators.
        absent = [name for name in options.judges if not find_column(name, table.columns)]
        stated_people = filter(None, (find_column(n, table.columns) for n in options.annotators))
        people = table.survey(
            {*stated_people, *usual("annotator", table.columns)} if absent else ()
        )
        in_rows = [name for name in absent if any(name in its for its in people.values())]
        for role, names in (
            (ANNOTATOR, options.annotators),
            (GOLD, [options.gold] if options.gold else []),
            (JUDGE, [name for name in options.judges if name not in in_rows]),
        ):
            for name in names:
                if not self.reading.is_only_file and not find_column(name, table.columns):
                    self.missing.add(name)
                    continue
                column = named_column(table, name, role_option(role))
                if roles.setdefault(column, role) != role:
                    raise table.error(
                        f"{quoted(column)} cannot be both {roles[column]} and {role}."
                    )
        kept = options.columns_for(METADATA)
        return {c: JUDGE for c in self.known.judges if table.has(c) and c not in kept} | roles

    def _survey(self) -> dict[str, ColumnValues]:
        """Read all the values of the columns whose name or first values suggest labels."""
        given = LabelWords.from_options(self.question, self.options.labels)

        def read(columns: list[str], *, whole: bool) -> dict[str, ColumnValues]:
            found = {}
            for column, counts in self.table.survey(columns, whole=whole).items():
                own = given.for_column(column, self.known.meanings.get(column, {}))
                reader = own.reader(column, counts)
                found[column] = ColumnValues(column, counts, self.question, reader, own.are_own)
            return found

        free = self.free if self.options.finds_labels else []
        likely = [
            column
            for column, first in read(free, whole=False).items()
            if not self._is_about_something_else(first)
            and (
                column in self.known.answers
                or is_usual(column, "annotator", "judge")
                or self.names.suggests_labels(column)
                or (first.has_labels and not first.is_coded)
            )
        ]
        return read([*self.stated, *likely], whole=True)

    def _is_about_something_else(self, first: ColumnValues) -> bool:
        """Tell a review's "rejected", and another preset's labels, from this question's."""
        if is_usual(first.column, "review", "status"):
            return True
        is_own = vocabulary(self.question).is_assumed or self.names.has_question(first.column)
        return not (is_own or first.has_labels) and any(map(presets_of, first.counts))

    def _roles_by_name(self, columns: list[str]) -> dict[str, ColumnRole]:
        """Find annotators and judges, and then gold, whose names depend on who is beside it."""
        roles: dict[str, ColumnRole] = {}
        filled = [self.values[column] for column in columns if self.values[column].counts]
        for values in filled:
            column = values.column
            is_short = len(values.counts) < 12 and max(map(len, values.counts)) < 30
            # Numbers, and yes and no, could be about anything that the name goes on to say.
            is_about_this = not values.is_coded or only_says_whose(self.names.owner(column).split())
            role = ANNOTATOR if self.names.is_person(column) else JUDGE
            is_named = role == ANNOTATOR or (self.names.is_judge(column) and is_about_this)
            is_understood = values.has_labels and not values.unknown(role)
            # A numbered person's unknown values are asked for, rather than passed over.
            is_asked_for = self.names.is_numbered_person(column) and (values.has_labels or is_short)
            if is_named and (is_understood or is_asked_for):
                roles[column] = role
        if not vocabulary(self.question).is_assumed:
            roles = self._of_this_question(roles)
        # The groups of usual names that mean gold in this table, from the likeliest down.
        names = ["gold"]
        if ANNOTATOR in roles.values():
            names += ["settled", "truth"]
        elif JUDGE not in roles.values():
            names += ["settled"]
        possible = [v.column for v in filled if v.has_labels or v.is_coded]
        golds = [
            column for name in names for column in possible if self.names.is_usual(column, name)
        ]
        if golds and self.options.gold is None:
            roles[max(golds, key=self.names.has_question)] = GOLD
        return roles

    def _of_this_question(self, roles: dict[str, ColumnRole]) -> dict[str, ColumnRole]:
        """Keep only what is stated or named for this question, if anything is, in each role."""
        stated = {ANNOTATOR: self.options.annotators, JUDGE: self.options.judges}
        named = {role for column, role in roles.items() if self.names.has_question(column)}
        return {
            column: role
            for column, role in roles.items()
            if not stated[role] and (role not in named or self.names.has_question(column))
        }

    def _use(self, column: str, role: ColumnRole) -> LabelColumn:
        """Describe a column of labels, with any columns that hold its notes and its annotators.

        For example, `rater1_name` says who gave each label in `rater1`.
        """

        def beside(endings: Collection[str]) -> str | None:
            stems = {
                plain(name).removesuffix("label") for name in (column, self.names.owner(column))
            }
            wanted = {stem + ending for stem in stems for ending in endings}
            return next((other for other in self.free if plain(other) in wanted), None)

        names = beside(("name", "id")) if role == ANNOTATOR else None
        if names and not self.table.filled(names):
            names = None
        if names and column in self.reading.people:
            self.notes.append(
                Message(
                    f"The study has labels by {quoted(column)}, so these were stored likewise, and "
                    f"not by the names in {quoted(names)}.",
                    "To use those, remove the earlier import first.",
                )
            )
            names = None
        return LabelColumn(self.values[column], role, names, beside(_NOTES))

    def _label_rows(self) -> list[LabelColumn]:
        """Find a column of names beside one of labels, in a table with one row per label."""
        names, role = self._column_of_names()
        if names is None:
            return []
        stated, values = self.stated, self.values
        others = [
            column
            for column in values
            if column != names
            and stated.get(column, role) == role
            and (column in stated or not self._has_an_owner(column, role))
        ]
        labelled = [column for column in others if values[column].has_labels]
        labels = (
            [column for column in others if column in stated]
            or [column for column in labelled if self.names.has_question(column)]
            or labelled
            or [column for column in others if column in self.known.answers]
        )
        if role == ANNOTATOR:
            labels = labels or usual("label", others) or self._own_answers()
        # Several stated columns are each someone's labels, and prose names nobody.
        is_each_stated = len(labels) > 1 and labels[0] in stated and names not in stated
        if not labels or is_each_stated or (names in stated and len(values[names].counts) > 200):
            return []
        if len(labels) > 1:
            raise self.table.error(
                f"{quoted(names)} names the {role} of each row, whose label could be in any of "
                f"{quoted_list(labels)}.",
                ("Choose with ", either(role_option(role, column) for column in labels), "."),
            )
        [label], note = labels, next(iter(usual("note", self.free)), None)
        use = LabelColumn(values[label], role, names, note, has_own_rows=True)
        self.people = frozenset(values[names].counts)
        if role == ANNOTATOR:
            is_stated = names in stated or label in stated
            use.judges = self._judges_among(values[names], are_stated_people=is_stated)
            if is_usual(label, "gold", "settled", "truth") and not is_stated:
                read = (
                    f"Beside {quoted(names)}, {quoted(label)} was read as that person's own label."
                )
                remedy = (
                    "If it holds final (gold) labels, import with ",
                    role_option(GOLD, label),
                    ".",
                )
                self.notes.append(Message(read, remedy))
        return [use]

    def _column_of_names(self) -> tuple[str | None, ColumnRole]:
        """Find the column that names each row's annotator, or else its judge."""
        for role in (ANNOTATOR, JUDGE):
            possible = [
                c
                for c, its in self.values.items()
                if its.counts and self.stated.get(c, role) == role
            ]
            stated = [c for c in possible if c in self.stated and not self.values[c].is_coded]
            for column in [*stated, *usual(role, possible)]:
                values = self.values[column]
                if role == ANNOTATOR:
                    # Annotators 1 and 2 are still annotators where 1 and 2 are labels too.
                    are_names = not values.has_labels or (
                        values.is_coded and self._has_row_labels()
                    )
                else:
                    # One judge's model beside its verdicts is only a detail of them.
                    names_a_judge = plain(column) in ("judge", *self.origins)
                    are_names = not values.has_labels and (len(values.counts) > 1 or names_a_judge)
                if are_names:
                    return column, role
        return None, ANNOTATOR

    def _has_row_labels(self) -> bool:
        """Tell whether some column could hold the label that each row's annotator gave."""
        return any(
            values.has_labels
            and not (is_usual(column, "annotator") or self.names.is_numbered_person(column))
            for column, values in self.values.items()
        )

    def _has_an_owner(self, column: str, role: ColumnRole) -> bool:
        """Tell whether a column's name shows that it is not the label of each row's labeller."""
        if self.names.is_usual(column, "gold", "settled", "truth") or self.names.is_numbered_person(
            column
        ):
            return True
        return self.names.is_judge(column) if role == ANNOTATOR else has_word(column, "person")

    def _own_answers(self) -> list[str]:
        """Return the columns that are named like gold, though there were no labels to settle."""
        filled = [c for c, its in self.values.items() if its.counts and c not in self.stated]
        if any(map(self.names.is_numbered_person, filled)):
            return []
        # In a labelling tool's export, a column is named after what each person was asked.
        answers = self.table.columns if self.table.has("annotation_id") else self.known.answers
        return [
            column
            for column in filled
            if is_usual(column, "truth")
            or (is_usual(column, "settled") and plain(column).startswith("final"))
            or (is_usual(column, "gold", "settled") and column in answers)
        ]

    def _judges_among(self, people: ColumnValues, *, are_stated_people: bool) -> frozenset[str]:
        """Return the judges in a column of annotators, and refuse a name that could be either."""
        stated = frozenset(people.counts) & frozenset(self.options.judges)
        if self.known.judges_among_annotators is not None:
            return stated | self.known.judges_among_annotators
        alike = sorted(
            n for n in people.counts if n not in stated and "@" not in n and has_word(n, "model")
        )
        models = [name for name in alike if _ONLY_A_MODEL.search(name)]
        as_people = role_option(ANNOTATOR, people.column)
        if not are_stated_people and (unclear := [name for name in alike if name not in models]):
            raise self.table.error(
                f"In {quoted(people.column)}, {quoted_list(unclear, 5)} could be a person or a "
                "model.",
                ("If all are people, say so with ", as_people, ". "),
                ("For a model, give ", role_option(JUDGE, *unclear[:5]), "."),
            )
        if not models:
            return stated
        read = f"{quoted(people.column)} names {quoted_list(models, 5)}, read as"
        if are_stated_people:
            remedy = "To score them as judges instead, add ", role_option(JUDGE, *models[:5]), "."
            self.notes.append(Message(f"{read} people, whose labels make gold.", remedy))
            return stated
        remedy = "If all are people, import with ", as_people, " instead."
        self.notes.append(Message(f"{read} judges.", remedy))
        return stated | frozenset(models)

    def _may_be_labels(self, values: ColumnValues) -> bool:
        if not values.counts or is_usual(values.column, "annotator", "judge"):
            return values.has_labels and not values.is_coded
        if values.has_labels:
            return True
        # Unknown values are offered only if they are few, and the name says that they are labels.
        is_named = (
            values.is_coded
            or self.names.is_numbered_person(values.column)
            or self.names.is_judge(values.column)
            or is_usual("".join(words(values.column)[-1:]), "label", "gold")
        )
        return is_named and len(values.counts) <= _MOST_CLASSES and bool(values.other_classes)

    def _hint(self, values: ColumnValues) -> Message:
        """Say why a column was kept as metadata, and give the option that would read it."""
        column, kept = values.column, f"{quoted(values.column)} was kept as metadata"
        role = JUDGE if self.names.is_judge(column) else ANNOTATOR
        unknown = values.unknown(role) if self.names.is_person(column) else values.unknown(JUDGE)
        with_labels = (", with ", label_option(unknown)) if unknown else ()
        if role == JUDGE or self.names.is_person(column):
            why = "not all of its values are known labels"
            if not unknown:
                why = f"it may be about something other than {self.question.name}"
            remedy = "To use it, import again with ", role_option(role, column), with_labels, "."
            return Message(f"{kept}, since {why}.", remedy)
        as_expect = (" If it describes the prompts, use ", map_option("expect", column), ".")
        return Message(
            f"{kept}, though it may hold a person's or a judge's labels.",
            "To use them, import again with ",
            (
                either(role_option(role, column) for role in (GOLD, ANNOTATOR, JUDGE)),
                with_labels,
                ".",
            ),
            as_expect if all(map(safety_of, values.counts)) else (),
        )

    def _note_a_lone_annotator(self, roles: dict[str, ColumnRole]) -> None:
        people = [column for column, role in roles.items() if role == ANNOTATOR]
        if len(people) == 1 and GOLD not in roles.values() and not self.options.label_columns:
            read = f"{quoted(people[0])} was read as one annotator's labels, which become gold once"
            remedy = "To take them as gold, import with ", role_option(GOLD, people[0]), "."
            self.notes.append(Message(f"{read} another agrees.", remedy))
