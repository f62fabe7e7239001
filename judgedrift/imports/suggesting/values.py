"""Check that every value in the columns of labels is understood."""

from collections.abc import Collection

from db.errors import InputError, Message, Option
from db.question import Question
from judgedrift.imports.labels import ColumnValues, choices_for, number_in, presets_of, truth
from judgedrift.imports.mapping import Findings
from judgedrift.imports.options import ColumnRole, quoted, quoted_list, role_option
from judgedrift.imports.table import FileTable, cell_word


def check_values(table: FileTable, found: Findings) -> None:
    """Refuse a column of labels with values that are not understood, and note what was assumed."""
    for use in found.mapping.labels:
        values, column = use.values, use.column
        if unknown := use.unknown:
            place = next(
                p for p, cells in table.records() if cell_word(cells.get(column)) in unknown
            )
            raise _unknown_values_error(values, unknown).at(table.name, place)
        if not values.has_labels and None in values.meanings.values():
            holds = quoted_list(values.counts, 2)
            raise table.error(f"No cell of {quoted(column)} holds a label: it has {holds}.")
        if use.role == ColumnRole.JUDGE and (strays := values.other_classes):
            stray = quoted_list(strays, 8)
            cause = f"In {quoted(column)}, {stray} occurs once and was read as no verdict."
            remedy = "If it stands for a label, import again with ", label_option(strays), "."
            found.notes.append(Message(cause, remedy))
        labels = [meaning for meaning in values.meanings.values() if meaning and meaning.label]
        if labels and all(meaning.binary for meaning in labels):
            question = values.question
            says = f"{quoted(column)} says only {question.side_words(is_positive=True)} or not"
            stored = question.shown(question.stands_for(is_positive=True)).lower()
            result = (
                "is scored on that alone"
                if use.role == ColumnRole.JUDGE
                else f"yes was stored as {stored}"
            )
            found.notes.append(f"{says}, so {result}.")
        if any(meaning.probabilities for meaning in labels) and (one := values.read("1")):
            found.notes.append(
                f"{quoted(column)} was read as the probability of {one.label}, with a threshold of "
                "0.5."
            )


def _unknown_values_error(values: ColumnValues, unknown: list[str]) -> InputError:
    question, holds = values.question, f"The column {quoted(values.column)} holds"
    numbers = [number_in(value) for value in unknown]
    if all((meaning := values.read(value)) and meaning.is_estimate for value in unknown):
        return InputError(
            f"{holds} {quoted_list(unknown, 3)}, but only a judge may answer between two labels.",
            (
                "Correct the file, or read the column with ",
                role_option(ColumnRole.JUDGE, values.column),
                ".",
            ),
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
    elif all(truth(value) is not None for value in unknown):
        cause = "yes or no, and its name does not say to what"
    else:
        cause = f"{quoted_list(unknown, 8)}, which is not a label of {question.name}"
    choices = [name for name in choices_for(question) if name]
    return InputError(
        f"{holds} {cause}.",
        ("Say what each value stands for: ", label_option(unknown, choices), "."),
        [
            (" Or read the file with ", Option("question", (name,)), ".")
            for name in _other_presets(question, unknown)[:1]
        ],
    )


def _other_presets(question: Question, values: list[str]) -> list[str]:
    fitting = [{preset.name for preset in presets_of(value)} for value in values]
    return sorted(set.intersection(*fitting) - {question.name})


def label_option(values: list[str], choices: Collection[str] = ()) -> Option:
    """Return the option that says what these values stand for. A long one becomes a pattern."""
    shown = tuple(value if len(value) <= 80 else f"{value[:80]}*" for value in values)
    return Option("label", shown, blank="LABEL", choices=tuple(choices))
