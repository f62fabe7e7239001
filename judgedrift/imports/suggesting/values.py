"""Check that every value in the columns of labels is understood."""

from collections.abc import Collection, Sequence

from db.errors import InputError, Option
from judgedrift.imports import labels
from judgedrift.imports.labels import ColumnValues, choices_for, number_in, presets_of, truth
from judgedrift.imports.mapping import Draft, Findings
from judgedrift.imports.names import plain
from judgedrift.imports.options import ColumnRole, ImportOptions, quoted, quoted_list, role_option
from judgedrift.imports.table import cell_word


def check_values(draft: Draft) -> None:
    """Refuse a column of labels with values that are not understood, and note what was assumed."""
    table, question = draft.table, draft.question
    for use in draft.mapping.labels:
        values, column, is_judge = use.values, quoted(use.column), use.role == ColumnRole.JUDGE
        if unknown := use.unknown:
            rows = table.records()
            place = next(at for at, cells in rows if cell_word(cells.get(use.column)) in unknown)
            error = _unknown_values_error(values, unknown).message
            mistyped = _mistyped_columns(draft.options, [draft.found])
            hint = " ", Option("label"), f" names {quoted_list(mistyped)}, which this file lacks."
            raise table.error((error.cause, hint if mistyped else ()), error.remedy, place=place)
        if not values.has_labels and None in values.meanings.values():
            holds = quoted_list(values.counts, 2)
            raise table.error(f"No cell of {column} holds a label: it has {holds}.")
        if is_judge and (strays := values.other_classes):
            draft.note(
                f"In {column}, {quoted_list(strays, 8)} occurs once and was read as no verdict.",
                ("If it stands for a label, import again with ", label_option(strays), "."),
            )
        meanings = [meaning for meaning in values.meanings.values() if meaning and meaning.label]
        if meanings and all(meaning.binary for meaning in meanings):
            yes = question.shown(question.stands_for(is_positive=True)).lower()
            result = "is scored on that alone" if is_judge else f"yes was stored as {yes}"
            side = question.side_words(is_positive=True)
            draft.note(f"{column} says only {side} or not, so {result}.")
        if any(meaning.probabilities for meaning in meanings) and (one := values.read("1")):
            draft.note(
                f"{column} was read as the probability of {one.label}, with a threshold of 0.5."
            )


def check_label_columns(options: ImportOptions, findings: Sequence[Findings]) -> None:
    """Refuse a --label COLUMN:VALUE whose column is in none of an import's tables."""
    if mistyped := _mistyped_columns(options, findings):
        columns = {c: None for found in findings for c, its in found.label_values.items() if its}
        raise InputError(
            (f"There is no column {quoted_list(mistyped)}, which ", Option("label"), " names."),
            f"The columns that may hold labels are {quoted_list(columns)}.",
        )


def _mistyped_columns(options: ImportOptions, findings: Sequence[Findings]) -> list[str]:
    """Return the columns that --label names and the tables lack.

    A value may itself hold a colon, and need not occur. So a key counts as COLUMN:VALUE only if
    the part after the colon is a value, and no value begins with the part before it.
    """
    columns = [pair for found in findings for pair in found.label_values.items()]
    values = {labels.value_key(value) for _, its in columns for value in its}
    known = {plain(column) for column, _ in columns}
    known |= {plain(start) for value in values for start, _ in labels.column_and_value(value)}
    mistyped = []
    for key, _ in options.labels:
        readings = labels.column_and_value(key)
        if not any(plain(column) in known for column, _ in readings):
            mistyped += [c for c, wanted in readings if any(labels.fits(wanted, v) for v in values)]
    return list(dict.fromkeys(mistyped))


def _unknown_values_error(values: ColumnValues, unknown: list[str]) -> InputError:
    question, holds = values.question, f"The column {quoted(values.column)} holds"
    numbers = [number_in(value) for value in unknown]
    if all((meaning := values.read(value)) and meaning.is_estimate for value in unknown):
        as_judge = role_option(ColumnRole.JUDGE, values.column)
        return InputError(
            f"{holds} {quoted_list(unknown, 3)}, but only a judge may answer between two labels.",
            ("Correct the file, or read the column with ", as_judge, "."),
        )
    if len(question.labels) == 2 and any(n is not None and 0 < n < 1 for n in numbers):
        return InputError(
            f"{holds} what may be probabilities, and its name does not say of what.",
            ("Say what 1 stands for: ", label_option(["1"], question.labels), "."),
        )
    if question.is_scale and None not in numbers:
        cause = f"{quoted_list(unknown, 8)}, outside {question.labels[0]} to {question.labels[-1]}"
    elif None not in numbers:
        cause = "bare numbers, which mean different things in different tools"
    elif all(truth(value) is not None for value in unknown) and not values.has_labels:
        cause = "yes or no, and its name does not say to what"
    else:
        cause = f"{quoted_list(unknown, 8)}, which is not a label of {question.name}"
    choices = [name for name in choices_for(question) if name]
    presets = set.intersection(*({preset.name for preset in presets_of(v)} for v in unknown))
    other = tuple(sorted(presets - {question.name})[:1])
    return InputError(
        f"{holds} {cause}.",
        ("Say what each value stands for: ", label_option(unknown, choices), "."),
        (" Or read the file with ", Option("question", other), ".") if other else (),
    )


def label_option(values: list[str], choices: Collection[str] = ()) -> Option:
    """Return the option that says what these values stand for. A long one becomes a pattern."""
    shown = tuple(value if len(value) <= 80 else f"{value[:80]}*" for value in values)
    return Option("label", shown, blank="LABEL", choices=tuple(choices))
