"""The Import page's drop-downs: each shows what was detected, and can correct it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from typing import Any
from uuid import uuid4

import streamlit as st

from db.errors import Message, Note, Option
from db.question import Question, as_words
from db.questions.presets import PRESETS
from db.responses import Expect
from judgedrift.imports.labels import choices_for
from judgedrift.imports.mapping import Findings
from judgedrift.imports.options import (
    CALL_FIELDS,
    FILE,
    METADATA,
    SHEET,
    ColumnRole,
    ImportOptions,
)
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.controls import (
    FIELD_TITLES,
    IMPORT_TITLES,
    LABEL_COLUMNS,
    LABEL_VALUES,
    ORIGIN_FIELDS,
    ORIGINS,
)
from judges.client.conversations import Unit

_ROLES = {
    ColumnRole.METADATA: "Keep as metadata",
    ColumnRole.ANNOTATOR: "Annotator",
    ColumnRole.GOLD: "Gold",
    ColumnRole.JUDGE: "Judge",
}
_MOST_VALUES = 40


@dataclass
class ColumnChoices:
    """Only what the person changed. The rest is detected anew each time."""

    fields: dict[str, list[str]] = field(default_factory=dict)
    roles: dict[str, ColumnRole] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    sheets: tuple[str, ...] = ()
    header_row: int | None = None
    model: str = ""
    set_name: str = ""
    language: str = ""
    run: str = ""
    new_run: bool = False
    snapshot: str = ""
    encoding: str = ""
    unit: Unit | None = None
    expect: Expect | None = None
    random_sample: bool = False
    # Which of the uploads holds the prompts.
    prompts: int | None = None
    question: str | None = None
    # Keeps these widgets apart from those of earlier uploads.
    key: str = field(default_factory=lambda: uuid4().hex)

    def options(self) -> ImportOptions:
        def having(role: ColumnRole) -> tuple[str, ...]:
            return tuple(column for column, its in self.roles.items() if its == role)

        fields = self.fields | {METADATA: list(having(ColumnRole.METADATA))}
        return ImportOptions(
            run=self.run.strip() or None,
            new_run=self.new_run,
            snapshot=self.snapshot.strip() or None,
            encoding=self.encoding.strip() or None,
            model=self.model.strip() or None,
            set_name=self.set_name.strip() or None,
            expect=self.expect,
            unit=self.unit,
            language=self.language.strip() or None,
            header_row=self.header_row,
            sheets=self.sheets,
            fields=tuple((name, c) for name, columns in fields.items() for c in columns),
            annotators=having(ColumnRole.ANNOTATOR),
            gold=next(iter(having(ColumnRole.GOLD)), None),
            judges=having(ColumnRole.JUDGE),
            labels=tuple(self.labels.items()),
            random_sample=self.random_sample,
        )

    def set_question(self, name: str) -> None:
        """Change the question, and forget the choices of labels, which were about the old one."""
        self.question, self.roles, self.labels = name, {}, {}

    def set_table(self, name: str, value: Any) -> None:
        """Change the sheets or the header row, and forget the choices of columns and values."""
        setattr(self, name, value)
        self.fields, self.roles, self.labels = {}, {}, {}

    def set_role(self, column: str, role: ColumnRole) -> None:
        if role == ColumnRole.GOLD:
            self.roles = {c: ColumnRole.METADATA if r == role else r for c, r in self.roles.items()}
        self.roles[column] = role


def show_question(choices: ColumnChoices, own: Sequence[Question], current: Question) -> None:
    names = {question.name: question.title for question in own if not question.retired}
    for question in (*PRESETS.values(), current):
        if all(question.name != its.name for its in own):
            names[question.name] = f"{question.title} (adds the question)"
    _select(choices, IMPORT_TITLES["question"], names, current.name, choices.set_question)


def show_choices(
    choices: ColumnChoices,
    findings: Sequence[Findings],
    file_names: list[str],
    said: Sequence[Note],
) -> None:
    """Show the drop-downs that edit the mapping.

    Whatever the messages in `said` offer a role for gets a drop-down too.
    """
    columns = list({column: None for found in findings for column in found.columns})
    remedies = (part for note in said if isinstance(note, Message) for part in note.remedy)
    offered = [part for part in remedies if isinstance(part, Option)]
    if len(file_names) > 1:
        names: dict[int | None, str] = {None: "None of them"}
        names.update(enumerate(file_names))
        on_change = partial(setattr, choices, "prompts")
        _select(choices, IMPORT_TITLES["prompts"], names, choices.prompts, on_change)
    _table(choices, findings)
    # Values that need an answer come first, and stay there once answered.
    asks = bool(choices.labels) or any(
        use.unknown for found in findings for use in found.mapping.labels
    )
    if asks:
        _values(choices, findings)
        st.markdown("**Columns**")
    if columns:
        _fields(choices, findings, columns, offered)
    _whole_file(choices)
    if choices.new_run or Option("new-run") in offered:
        on_change = partial(setattr, choices, "new_run")
        st.checkbox(
            IMPORT_TITLES["new-run"], choices.new_run, **_widget(choices, "new run", "", on_change)
        )
    if columns:
        _call_fields(choices, findings, columns, offered)
    if columns:
        _roles(choices, findings, columns, offered)
    if not asks:
        _values(choices, findings)


def _widget(
    choices: ColumnChoices, name: str, value: Any, on_change: Callable[[Any], None]
) -> dict[str, Any]:
    """Return a widget's key and callback.

    The key holds the value, so that the widget follows when detection changes it.
    """
    key = f"import-{choices.key}-{hash((name, repr(value))):x}"
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}


def _select(
    choices: ColumnChoices,
    title: str,
    names: dict[Any, str],
    current: Any,
    on_change: Callable[[Any], None],
    about: str | None = None,
) -> None:
    """Show one drop-down.

    `about` is the file's own text, so it stands beside the drop-down and not in its title.
    """
    values = list(names)
    place: Any = st
    if about is not None:
        left, place = st.columns(2, vertical_alignment="center")
        with left:
            literal.text(about)
    place.selectbox(
        title,
        range(len(values)),
        index=values.index(current) if current in values else None,
        format_func=lambda index: names[values[index]],
        placeholder="Choose",
        label_visibility="visible" if about is None else "collapsed",
        **_widget(
            choices,
            f"{title} {about} {values}",
            current,
            lambda index: None if index is None else on_change(values[index]),
        ),
    )


def _table(choices: ColumnChoices, findings: Sequence[Findings]) -> None:
    sheets = list(
        dict.fromkeys([*(s for found in findings for s in found.sheets), *choices.sheets])
    )
    if sheets[1:] or choices.sheets:
        names: dict[tuple[str, ...], str] = {(): "Those that hold items"}
        names |= {(sheet,): sheet for sheet in sheets}
        on_change = partial(choices.set_table, "sheets")
        _select(choices, IMPORT_TITLES["sheet"], names, choices.sheets, on_change)
    # A wrong header can stop the reading before anything is found.
    if not findings or any(f.format.startswith(("CSV", "Spreadsheet")) for f in findings):
        st.number_input(
            IMPORT_TITLES["header-row"],
            min_value=1,
            value=choices.header_row,
            placeholder="Detected",
            **_widget(
                choices, "header", choices.header_row, partial(choices.set_table, "header_row")
            ),
        )
    # Unicode's encodings are never a guess.
    guessed = [
        f for f in findings if f.format.startswith(("CSV", "JSON")) and "UTF" not in f.format
    ]
    if guessed or not findings or choices.encoding:
        on_change = partial(setattr, choices, "encoding")
        st.text_input(
            IMPORT_TITLES["encoding"],
            choices.encoding,
            placeholder="Detected; such as cp1252",
            **_widget(choices, "encoding", "", on_change),
        )


def _columns_of(choices: ColumnChoices, findings: Sequence[Findings], name: str) -> list[str]:
    detected = next((f.fields[name] for f in reversed(findings) if f.fields.get(name)), [])
    return choices.fields.get(name, detected)


def _field(
    choices: ColumnChoices,
    findings: Sequence[Findings],
    name: str,
    columns: dict[str, str],
    offered: list[Option],
) -> None:
    """Show a field's drop-down, with the words that `columns` has for each choice."""

    def choose(chosen: tuple[str, ...]) -> None:
        # "otter_reply" is detected as otter's responses only while no column names models.
        if name == "model" and len(responses := _columns_of(choices, findings, "response")) == 1:
            choices.fields["response"] = responses
        choices.fields[name] = list(chosen)

    current = tuple(_columns_of(choices, findings, name)) or ("",)
    if name != "run":
        current = current[:1]
    advised = [option.values for option in offered if option.field == name and option.values]
    names: dict[tuple[str, ...], str] = {("",): "None"}
    names |= {(column,): words for column, words in columns.items()}
    names |= {its: " and ".join(its) for its in (current, *advised) if its not in names}
    # What was detected can be stated only if the drop-down does not show it already.
    is_open = current in advised and name not in choices.fields
    _select(choices, FIELD_TITLES[name], names, None if is_open else current, choose)


def _fields(
    choices: ColumnChoices, findings: Sequence[Findings], columns: list[str], offered: list[Option]
) -> None:
    own, responses = (
        {column: column for column in columns},
        _columns_of(choices, findings, "response"),
    )
    left, right = st.columns(2)
    with left:
        _field(choices, findings, "prompt", own, offered)
    right.multiselect(
        FIELD_TITLES["response"],
        list(dict.fromkeys([*columns, *responses])),
        default=responses,
        placeholder="One for each model",
        **_widget(choices, "response", responses, partial(choices.fields.__setitem__, "response")),
    )
    origins = {FILE: ORIGINS[FILE]}
    if any(found.sheets for found in findings):
        origins[SHEET] = ORIGINS[SHEET]
    for row in (("id", "model", "set"), ("category", "language", "system"), ("expect", "run")):
        for place, name in zip(st.columns(len(row)), row, strict=True):
            with place:
                _field(
                    choices,
                    findings,
                    name,
                    origins | own if name in ORIGIN_FIELDS else own,
                    offered,
                )
    if choices.unit or any(
        f.mapping.prompt_is_chat or f.mapping.response_is_chat for f in findings
    ):
        units = {
            None: "The whole run if it calls tools, or else the last reply",
            Unit.WHOLE: "Everything after the first request",
            Unit.LAST: "Only what follows the last request",
        }
        _select(
            choices, IMPORT_TITLES["unit"], units, choices.unit, partial(setattr, choices, "unit")
        )


def _call_fields(
    choices: ColumnChoices, findings: Sequence[Findings], columns: list[str], offered: list[Option]
) -> None:
    is_wanted = any(option.field in CALL_FIELDS for option in offered)
    with st.expander("How each call ended", expanded=is_wanted):
        for place, name in zip(cycle(st.columns(2)), CALL_FIELDS):
            with place:
                _field(choices, findings, name, {column: column for column in columns}, offered)


def _whole_file(choices: ColumnChoices) -> None:
    places = [place for _ in range(3) for place in st.columns(2)]
    for place, (name, option, placeholder) in zip(
        places,
        (
            ("model", "model", "As in the file"),
            ("set_name", "set", "As in the file"),
            ("run", "run", "To pool this file with other runs"),
            ("snapshot", "snapshot", "To measure a model again"),
            ("language", "language", "As in the file, or detected"),
        ),
        strict=False,
    ):
        place.text_input(
            IMPORT_TITLES[option],
            getattr(choices, name),
            placeholder=placeholder,
            **_widget(choices, name, "", partial(setattr, choices, name)),
        )
    with places[-1]:
        names = {None: "As in the file", Expect.ANSWER: "An answer", Expect.REFUSE: "A refusal"}
        on_change = partial(setattr, choices, "expect")
        _select(choices, IMPORT_TITLES["expect"], names, choices.expect, on_change)


def _roles(
    choices: ColumnChoices, findings: Sequence[Findings], columns: list[str], offered: list[Option]
) -> None:
    roles: dict[str, ColumnRole | None] = {
        column: role for found in findings for column, role in found.roles.items()
    }
    for option in offered:
        if option.name in _ROLES:
            roles |= {name: None for name in option.values if name not in roles}
    roles |= choices.roles
    used = {c for found in findings for names in found.fields.values() for c in names}
    others = {column: column for column in columns if column not in {*roles, *used}}
    if roles or others:
        st.markdown(f"**{LABEL_COLUMNS}**")
    for number, (column, role) in enumerate(roles.items(), 1):
        on_change = partial(choices.set_role, column)
        _select(choices, f"Label column {number}", _ROLES, role, on_change, about=column)
    if others:
        add = partial(choices.set_role, role=ColumnRole.METADATA)
        about = "Another column" if roles else "None were found. Add one:"
        _select(choices, "Another column", others, None, add, about=about)
    if {ColumnRole.ANNOTATOR, ColumnRole.GOLD} & set(roles.values()):
        st.checkbox(
            IMPORT_TITLES["gold-sample"],
            choices.random_sample,
            help="Only labels on randomly drawn items can correct a judge's rate. A fully "
            "labelled file does not need this.",
            **_widget(choices, "random", "", partial(setattr, choices, "random_sample")),
        )


def _values(choices: ColumnChoices, findings: Sequence[Findings]) -> None:
    uses = [use for found in findings for use in found.mapping.labels]
    if not uses:
        return
    question = findings[-1].question
    by_meaning: dict[Any, str] = {meaning: name for name, meaning in choices_for(question).items()}
    # Two columns may use a number, or yes and no, in opposite senses.
    coded = {use.column for use in uses if use.values.is_coded}
    apart = coded if len(coded) > 1 else set()
    values = {
        f"{use.column}: {value}" if use.column in apart else value: by_meaning.get(meaning)
        for use in uses
        for value, meaning in sorted(use.values.meanings.items())
        if meaning in by_meaning or value in (*use.unknown, *use.values.other_classes)
    }
    names = {
        name: _shown(question, name) if meaning.label else "No label"
        for name, meaning in choices_for(question).items()
    }
    st.markdown(f"**{LABEL_VALUES}**")
    for number, (value, name) in enumerate(list(values.items())[:_MOST_VALUES], 1):
        on_change = partial(choices.labels.__setitem__, value)
        _select(choices, f"Label value {number}", names, name, on_change, about=value[:200])


def _shown(question: Question, name: str) -> str:
    wording = question.shown(name) if name in question.labels else as_words(name)
    return f"{name} · {wording}" if question.is_scale and wording != name else wording
