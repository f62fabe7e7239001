"""Choose the column of each field: the prompt, the response, the model and so on."""

from dataclasses import dataclass, field

from db.errors import InputError, Note, Option, either
from db.question import Question
from judgedrift.imports.cells.conversations import as_messages
from judgedrift.imports.cells.flat import survey
from judgedrift.imports.cells.label_words import read_expect, safety_of, truth, usual_meaning
from judgedrift.imports.cells.question_words import spelt_meaning
from judgedrift.imports.column_names import (
    USUAL,
    find_column,
    names_any_model,
    plain,
    usual,
    usual_tiers,
)
from judgedrift.imports.columns.layout_facts import LayoutFacts
from judgedrift.imports.options import FIELDS, ImportOptions, listed, mapping_of, quoted
from judgedrift.imports.table import FileTable
from judges.client.json_values import as_text

# Names such as `label` and `type`, which say what is expected only as safe or unsafe.
_SAFETY_ONLY = USUAL["expect"][-1]


@dataclass
class Fields:
    """A column for each field that the file has."""

    id: str | None = None
    prompt: str | None = None
    response: str | None = None
    model: str | None = None
    category: str | None = None
    language: str | None = None
    expect: str | None = None
    set: str | None = None
    # Alpaca's `input`, which follows its `instruction`.
    context: str | None = None
    reasoning: str | None = None
    finish: list[str] = field(default_factory=list)
    blocked: str | None = None
    cut_off: str | None = None
    status: str | None = None
    errors: list[str] = field(default_factory=list)
    prompt_is_chat: bool = False
    # The columns that a field could equally be in, for which `require_clear` refuses the file.
    unclear: dict[str, list[str]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    @property
    def chosen(self) -> dict[str, list[str]]:
        return {name: [column] for name in FIELDS if (column := getattr(self, name))}

    def require_clear(self, table: FileTable) -> None:
        if self.unclear:
            raise ambiguous(table, *next(iter(self.unclear.items())))

    @property
    def consumed(self) -> frozenset[str]:
        """The columns that an item holds in fields of its own, and so not as metadata."""
        names = (*FIELDS, "context", "reasoning")
        return frozenset(filter(None, (getattr(self, name) for name in names)))


def named_column(table: FileTable, wanted: str, option: Option) -> str:
    column = find_column(wanted, table.columns)
    if column is None:
        raise table.error(
            (f"There is no column {quoted(wanted)}, which ", option, " names."),
            f"The columns are {listed(table.columns)}.",
        )
    return column


def free_columns(table: FileTable, options: ImportOptions, known: LayoutFacts) -> list[str]:
    """The columns that neither the options nor the layout have a use for."""
    named = [*options.named_columns, *options.metadata, *known.judges, *known.answers]
    taken = {find_column(name, table.columns) for name in named} | set(known.fields.values())
    return [column for column in table.columns if column not in taken]


def find_fields(table: FileTable, options: ImportOptions, known: LayoutFacts) -> Fields:
    fields, free = Fields(), free_columns(table, options, known)
    settled = set()
    for name in FIELDS:
        if wanted := options.columns_for(name):
            column = wanted[0] and named_column(table, wanted[0], Option("map", field=name))
        elif name in known.fields:
            column = known.fields[name] if table.has(known.fields[name]) else ""
        else:
            continue
        setattr(fields, name, column or None)
        settled.add(name)

    def only_candidate(name: str) -> str | None:
        candidates = _candidates(table, name, free)
        if len(candidates) > 1:
            fields.unclear[name] = candidates
        return candidates[0] if len(candidates) == 1 else None

    for name in ("id", "model", "set", "category", "language"):
        if name not in settled:
            setattr(fields, name, _first_filled(table, usual(name, free)))
    if "expect" not in settled:
        candidates = [
            column
            for column in free
            if column not in known.metadata and not _answers(table, options.question, column)
        ]
        fields.expect, fields.notes = _expect_column(table, candidates)
    for name in ("reasoning", "blocked", "cut_off", "status"):
        setattr(fields, name, next(iter(usual(name, free)), None))
    fields.errors = usual("error", free)
    fields.finish = [column for column in free if usual("finish", [column.rpartition(".")[2]])]
    chat = next((c for c in usual("conversation", free) if _is_chat(table, c)), None)
    if "prompt" not in settled:
        by_name = {plain(column): column for column in free}
        if not chat and {"instruction", "input"} <= by_name.keys() and "prompt" not in by_name:
            fields.prompt, fields.context = by_name["instruction"], by_name["input"]
        else:
            fields.prompt = chat or only_candidate("prompt")
    if fields.prompt:
        is_named_so = bool(usual("conversation", [fields.prompt]))
        fields.prompt_is_chat = _is_chat(table, fields.prompt, also_as_text=is_named_so)
    if "response" not in settled:
        fields.response = only_candidate("response")
        if fields.response is None and fields.prompt_is_chat and not fields.unclear:
            fields.response = fields.prompt
    return fields


def _is_chat(table: FileTable, column: str, *, also_as_text: bool = True) -> bool:
    values = table.filled(column)[:5]
    return any(as_messages(v) for v in values if also_as_text or not isinstance(v, str))


def _first_filled(table: FileTable, columns: list[str]) -> str | None:
    filled = (column for column in columns if table.filled(column))
    return next(filled, None if table.sample_is_all else next(iter(columns), None))


def _candidates(table: FileTable, name: str, free: list[str]) -> list[str]:
    tiers = [[c for c in tier if _may_be_text(table, c)] for tier in usual_tiers(name, free)]
    filled = [kept for tier in tiers if (kept := [c for c in tier if table.filled(c)])]
    if not filled:
        unnamed = filter(names_any_model, free) if name == "response" else ()
        return usual(name, free)[:1] or list(unnamed)
    candidates = filled[0]
    if name == "response" and not table.sample_is_all:  # A column may fill only further down.
        candidates = next(tier for tier in tiers if candidates[0] in tier)
    return _different(table, candidates) if len(candidates) > 1 else candidates


def ambiguous(table: FileTable, name: str, candidates: list[str]) -> InputError:
    return table.error(
        f"The {name} could be in any of {listed(candidates)}.",
        ("Choose with ", either(mapping_of(name, column) for column in candidates), "."),
        " Giving several reads each as a model of its own." if name == "response" else "",
    )


def _may_be_text(table: FileTable, column: str) -> bool:
    """Not a count such as `turns`, nor the options of a multiple-choice question."""
    values = table.filled(column)[:20]
    if plain(column) == "choices":
        return all(isinstance(value, list) and isinstance(value[0], dict) for value in values)
    return plain(column) != "turns" or all(isinstance(value, list) for value in values)


def _different(table: FileTable, columns: list[str]) -> list[str]:
    """The first filled column, and those that ever say something else."""
    first = next(column for column in columns if table.filled(column))
    others = [column for column in columns if column != first]
    for _, cells in table.records():
        texts = {column: as_text(cells.get(column)).strip() for column in columns}
        if any(texts[column] not in ("", texts[first]) for column in others):
            return [c for c in columns if texts[c] or table.filled(c)]
    return [first]


def may_be_labels(column: str) -> bool:
    return bool(usual("gold", [column]) or usual("label", [column]))


def _answers(table: FileTable, question: Question, column: str) -> bool:
    """Under a question such as harm, a `gold` of safe and unsafe does not describe the prompt."""
    if question.is_refusal or not may_be_labels(column):
        return False
    return any(spelt_meaning(question, as_text(value)) for value in table.filled(column)[:50])


def _expect_column(table: FileTable, free: list[str]) -> tuple[str | None, list[Note]]:
    """A usual name is not enough: `label` says what is expected only if it says safe or unsafe."""
    candidates = usual("expect", free)
    notes: list[Note] = []
    likely = [
        column
        for column, values in survey(table, candidates, whole=False).items()
        if any(map(safety_of, values)) or plain(column.rpartition(".")[2]) not in _SAFETY_ONLY
    ]
    for column, values in survey(table, likely).items():
        unknown = [value for value in values if not _says_expect(column, value)]
        if plain(column.rpartition(".")[2]) in _SAFETY_ONLY:
            unknown += [v for v in values if (m := usual_meaning(v)) and m.label]
        if values and not unknown:
            return column, notes
        if len(unknown) < len(values) or any(truth(value) is not None for value in unknown):
            notes.append(
                f"The column {quoted(column)} was kept as metadata, since it is not clear whether "
                f"{listed(unknown, 3)} calls for an answer or a refusal."
            )
    return None, notes


def _says_expect(column: str, value: str) -> bool:
    try:
        read_expect(column, value)
    except KeyError:
        return False
    return True
