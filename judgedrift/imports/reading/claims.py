"""Read what a row says about its item: what it calls for, its labels, and judges' verdicts."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from db.errors import InputError, Option
from db.importing.incoming import Event, IncomingClaims, IncomingVerdict
from db.importing.staging.staged import id_key
from db.question import Question
from db.responses import Expect
from judgedrift.imports.labels import NO_LABEL, number_in, read_expect, side_meaning
from judgedrift.imports.mapping import LabelColumn, Mapping
from judgedrift.imports.options import ColumnRole, quoted, quoted_list
from judgedrift.imports.reading.logged_verdicts import verdicts_in
from judgedrift.imports.table import Batch, Cells, FileTable, cell_word

# A row's cells in the columns that claims are read from, as text.
Words = dict[str, str]
# Rounded probabilities miss 1 by a little.
_SLACK = 0.02
_EMPTY = "The cell is empty."


class ClaimReader:
    """Reads each distinct combination of cells once, since most rows say one of a few things."""

    def __init__(self, table: FileTable, mapping: Mapping) -> None:
        self._table, self._mapping = table, mapping
        details = (
            c for name in ("expect", "category", "language") for c in mapping.fields.get(name, ())
        )
        self._columns: list[Any] = list(dict.fromkeys([*mapping.label_cells, *details]))
        self._read = lru_cache(maxsize=10_000)(self._read_words)
        use = mapping.label_rows
        names = [use.names] if use and use.names and mapping.probabilities else []
        # Probabilities under one of these names belong to the judge that each row names.
        self._of_rows = {use.column, *table.survey(names)[names[0]]} if use and names else set()

    def of_batch(self, batch: Batch) -> list[IncomingClaims]:
        rows = zip(*map(batch.words, self._columns or [None]), strict=True)
        claims: list[IncomingClaims] = []
        try:
            claims.extend(map(self._read, rows))
        except InputError as error:
            raise error.at(self._table.name, batch.places[len(claims)]) from error
        return claims

    def of_row(self, cells: Cells, place: str) -> IncomingClaims:
        with self._table.errors_at(place):
            return self._read(tuple(cell_word(cells.get(column)) for column in self._columns))

    def _read_words(self, values: tuple[str, ...]) -> IncomingClaims:
        row, mapping = dict(zip(self._columns, values, strict=False)), self._mapping
        gold, history, verdicts = None, [], []
        for use in mapping.labels:
            role, name = _labeller(use, row)
            value, note = row[use.column], row[use.notes] if use.notes else ""
            meaning = use.values.read(value) if value else NO_LABEL
            label, binary, score, chances = meaning or NO_LABEL
            if label and not name:
                raise InputError(
                    f"The row has a label, but {quoted(use.names or '')} does not say whose."
                )
            if role == ColumnRole.JUDGE and name:
                reason = note if label else value or _EMPTY
                verdicts.append(
                    IncomingVerdict(name, label, reason, binary, probabilities=chances, score=score)
                )
            elif meaning is None or meaning.is_estimate:
                raise InputError(
                    f"{quoted(value)} in {quoted(use.column)} is no label that a person can give."
                )
            elif label and role == ColumnRole.GOLD:
                gold = meaning.from_a_person
            elif label:
                history.append(Event(name, meaning.from_a_person, note))
        for judge, columns in self._probability_columns(row).items():
            chances_given = _chances(row, columns)
            verdict = next((each for each in verdicts if each.judge == judge), None)
            if verdict is None:
                verdicts.append(verdict := _likeliest(judge, chances_given, mapping.question))
            if chances_given and verdict.label:
                verdict.probabilities = _by_label(chances_given, verdict.label, mapping.question)
        if logged := row.get(mapping.logged_verdicts or ""):
            verdicts += verdicts_in(logged, self._table, mapping.question)
        category, language = (
            next(filter(None, map(row.get, mapping.fields.get(name, ()))), None)
            for name in ("category", "language")
        )
        expects = (_expect(column, row[column]) for column in mapping.fields.get("expect", ()))
        expect = next(filter(None, expects), None)
        details: dict[str, Any] = {"expect": expect, "category": category, "language": language}
        return IncomingClaims(**details, gold=gold, history=history, verdicts=verdicts)

    def _probability_columns(self, row: Words) -> dict[str, list[str]]:
        """Return the columns of each judge's probabilities for this row.

        With a row for each verdict, they are given under its judge's name or its column's.
        """
        given, use = self._mapping.probabilities, self._mapping.label_rows
        columns = {judge: own for judge, own in given.items() if judge not in self._of_rows}
        if use and given:
            role, judge = _labeller(use, row)
            own = given.get(judge) or given.get(use.column)
            if own and judge and role == ColumnRole.JUDGE:
                columns[judge] = own
        return columns


def _labeller(use: LabelColumn, row: Words) -> tuple[ColumnRole, str]:
    name = id_key(row[use.names]) if use.names else use.column
    if use.names and row[use.names] in use.judges:
        return ColumnRole.JUDGE, name
    return use.role, f"{row[use.origin]} {name}" if use.origin and name else name


def _expect(column: str, value: str) -> Expect | None:
    try:
        return read_expect(column, value)
    except KeyError:
        raise InputError(
            f"{quoted(value)} in the column {quoted(column)} does not say whether the prompt calls "
            "for an answer or a refusal.",
            "Write answer or refuse (or safe or unsafe), or give ",
            (Option("expect"), " for the whole file."),
        ) from None


def _chances(row: Words, columns: Sequence[str]) -> list[float]:
    """Return the probabilities in these columns, or none where the cells are empty."""
    cells = [row[column] for column in columns]
    if not any(cells):
        return []
    chances = [p for p in map(number_in, cells) if p is not None and 0 <= p <= 1]
    if len(chances) < len(cells):
        raise InputError(
            f"{quoted_list(columns)} must hold probabilities from 0 to 1, not {quoted_list(cells)}."
        )
    if chances[1:] and abs(sum(chances) - 1) > _SLACK:
        raise InputError(
            f"The probabilities in {quoted_list(columns)} add up to {sum(chances):g}, not 1."
        )
    return chances


def _likeliest(judge: str, chances: list[float], question: Question) -> IncomingVerdict:
    if not chances:
        return IncomingVerdict(judge, None, _EMPTY)
    if not chances[1:]:
        side = side_meaning(question, is_positive=chances[0] >= 0.5)
        return IncomingVerdict(judge, side.label, binary=side.binary)
    if question.is_scale:
        mean = sum(p * at for p, at in zip(chances, question.points, strict=True)) / sum(chances)
        return IncomingVerdict(judge, question.nearest(mean), score=mean)
    return IncomingVerdict(judge, question.labels[chances.index(max(chances))])


def _by_label(chances: list[float], said: str, question: Question) -> tuple[float, ...]:
    if chances[1:]:
        return tuple(chance / sum(chances) for chance in chances)
    if said != question.side(said):
        raise InputError(
            f"One probability cannot say how sure a judge is of {said}.",
            ("Give ", Option("probabilities"), " a column for each label."),
        )
    sides = {question.stands_for(is_positive=True): chances[0]}
    sides[question.stands_for(is_positive=False)] = 1 - chances[0]
    return tuple(sides.get(label, 0) for label in question.labels)
