"""Text and tables as HTML, the same in the file and on the page."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from markupsafe import Markup

from exports.document.blocks import Block, Chart, Entry, Table, Text, Value, plain_text
from exports.formatting import Unit, interval_text, set_title, value_text, visible
from judges.analysis.scores.selection import Selection
from judges.metrics.estimate import Estimate

BLOCK_STYLES = Path(__file__).with_name("blocks.css").read_text(encoding="utf-8")

# Names a selection for the page's script. Without one, nothing is clickable.
Namer = Callable[[Selection], str]


def split_at_charts(blocks: Sequence[Block]) -> Iterator[Chart | list[Text | Table]]:
    """Yield each chart alone, and the text and tables between the charts together."""
    for is_chart, group in groupby(blocks, key=lambda block: isinstance(block, Chart)):
        run = list(group)
        if is_chart:
            yield from (block for block in run if isinstance(block, Chart))
        else:
            yield [block for block in run if not isinstance(block, Chart)]


def blocks_html(blocks: Sequence[Text | Table], namer: Namer | None = None) -> Markup:
    parts = []
    for tiles, group in groupby(blocks, key=lambda b: isinstance(b, Table) and b.layout == "tile"):
        html = Markup().join(
            _text(block) if isinstance(block, Text) else _table(block, namer) for block in group
        )
        parts.append(Markup('<div class="jr-tiles">{}</div>').format(html) if tiles else html)
    return Markup('<div class="jr">{}</div>').format(Markup("\n").join(parts))


def _text(text: Text) -> Markup:
    return Markup('<p class="jr-{}">{}</p>').format(text.tone, visible(text.words))


def _table(table: Table, namer: Namer | None) -> Markup:
    start = table.grouped_by
    kinds = ["jr-words" if words else "jr-figure" for words in table.word_columns]
    shown = list(zip(table.columns, kinds, strict=True))[start:]
    head = Markup().join(
        Markup('<th scope="col" class="{}">{}</th>').format(kind, visible(column.name))
        for column, kind in shown
    )
    bodies = []
    for names, group in groupby(table.entries, key=lambda row: [e.value for e in row[:start]]):
        rows = []
        if names:
            heading = '<tr class="jr-group"><th scope="rowgroup" colspan="{}">{}</th></tr>'
            rows.append(Markup(heading).format(len(shown), visible(_group_name(table, names))))
        above = None
        for row in group:
            cells = (
                _cell(entry, column.unit, kind, namer)
                for entry, (column, kind) in zip(row[start:], shown, strict=True)
            )
            repeats = isinstance(above, str) and row[start].value == above
            opening = Markup('<tr class="jr-same">' if repeats else "<tr>")
            rows.append(opening + Markup().join(cells) + Markup("</tr>"))
            above = row[start].value
        bodies.append(Markup("<tbody>{}</tbody>").format(Markup("\n").join(rows)))
    content = Markup(
        '<div class="jr-scroll"><table><thead><tr>{}</tr></thead>{}</table></div>{}'
    ).format(
        head,
        Markup().join(bodies),
        Markup().join(Markup('<p class="jr-note">{}</p>').format(visible(n)) for n in table.notes),
    )
    frame = '<div class="jr-table jr-{0} {1}"><h3>{2}</h3>{3}</div>'
    if table.layout == "appendix" and namer:
        frame = '<details class="jr-table jr-{0}"><summary>{2}</summary>{3}</details>'
    styles = {
        "jr-short": len(table.rows) <= 12 and table.layout != "prose",
        # There is room for each interval beside its figure, rather than under it.
        "jr-roomy": len(shown) <= 6 and sum(bool(column.unit) for column, _ in shown) <= 3,
    }
    classes = " ".join(name for name, applies in styles.items() if applies)
    return Markup(frame).format(table.layout, classes, visible(table.title), content)


def _group_name(table: Table, names: list[Value]) -> str:
    """Head a group of rows. Its columns' names are hidden, so an unnamed set is called a set."""
    return " · ".join(
        set_title(str(name)) if column.name == "Set" else str(name)
        for column, name in zip(table.columns, names, strict=False)
    )


def _cell(entry: Entry, unit: Unit | None, kind: str, namer: Namer | None) -> Markup:
    value, interval, hint = entry.value, "", ""
    words = plain_text(value, unit)
    if isinstance(value, Estimate):
        words, hint = (
            value_text(value.value, unit or Unit.SCORE),
            value.reason or f"n = {value.n:,}",
        )
        if value.low is not None:
            interval = f"({interval_text(value, unit or Unit.SCORE)})".replace(" ", "\N{NBSP}")
    content = Markup("<b>{}</b>" if entry.strong else "<span>{}</span>").format(visible(words))
    if aside := " ".join(filter(None, (interval, entry.remark))):
        content += Markup(" <small>{}</small>").format(visible(aside))
    if entry.opens and namer:
        hint = "Open these items"
        button = Markup('<button type="button" data-opens="{}">{}</button>')
        content = button.format(namer(entry.opens), content)
    attributes = Markup(' title="{}"').format(hint) if hint else Markup()
    if entry.shade:
        tint = Markup(' style="--jr-tint: var(--jr-{}); --jr-depth: {:.0%}"')
        attributes += tint.format("above" if entry.shade > 0 else "below", 0.55 * abs(entry.shade))
    return Markup('<td class="{}"{}>{}</td>').format(kind, attributes, content)
