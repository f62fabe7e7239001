"""Draw a section of the report on the page, and open the items behind a clicked figure."""

from collections.abc import Iterable
from dataclasses import replace

import streamlit as st
from markupsafe import Markup
from pydantic import TypeAdapter, ValidationError

from db.errors import Message
from db.items.filters import ItemFilter
from exports.display import real_names, renamed
from exports.document.blocks import Block, Chart, Entry, Section, Table, section
from exports.writers.markup import BLOCK_STYLES, blocks_html, split_at_charts
from judgedrift.web.components import mount
from judgedrift.web.shell import navigation
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.controls import worded
from judgedrift.web.widgets.drafts import in_address
from judges.analysis.scope import Scope
from judges.analysis.scores.selection import Selection, selected_ids

# The ids go into one query.
MOST_ITEMS_OPENED = 10_000
_ABREAST = 2
_SELECTION = TypeAdapter(Selection)


def show_section(section: Section) -> None:
    for run in split_at_charts(list(map(_naming_controls, section.blocks))):
        if isinstance(run, Chart):
            show_chart(run)
        else:
            literal.html(blocks_html(run, lambda chosen: _SELECTION.dump_json(chosen).hex()))


def show_blocks(blocks: Iterable[Block], otherwise: str = "No item matches these filters.") -> None:
    part = section("", *blocks)
    if not part.blocks:
        literal.notice("info", otherwise)
    if any(map(_opens_items, part.blocks)):
        st.caption("Click an underlined figure to open its items.")
    show_section(part)


def choose_part(tab: str, parts: list[str]) -> str:
    with st.container(key="report-parts"):
        part: str = st.pills(
            "Show",
            parts,
            default=parts[0],
            required=True,
            label_visibility="collapsed",
            **in_address(f"{tab}-part"),
        )
    return part


def prepare_page() -> str | None:
    """Load the tables' styles. Gives the figure that was clicked, if any."""
    st.html(f"<style>{BLOCK_STYLES} :has(> .st-key-report-links) {{ position: absolute; }}</style>")
    with st.container(key="report-links"):
        links = mount("report_links", key="report-click", on_opens_change=lambda: None)
    clicked: str | None = links.opens
    return clicked


def open_clicked(scope: Scope, clicked: str) -> None:
    try:
        selection = _SELECTION.validate_json(bytes.fromhex(clicked))
    except (ValidationError, ValueError, TypeError):
        return
    selection = renamed(selection, real_names(scope.display_names), scope.options.by)
    ids, title = selected_ids(scope, selection), selection.title
    if len(ids) > MOST_ITEMS_OPENED:
        title += f" ({MOST_ITEMS_OPENED:,} of {len(ids):,}, with the errors among them)"
    judge = scope.judge(selection.judge).judge
    if judge.tuned:
        title += (
            " (from the tuning half: the held-back items are not shown, so that they remain a fair "
            "test)"
        )
    navigation.open_items(
        ItemFilter(item_ids=tuple(ids[:MOST_ITEMS_OPENED]), judge_id=judge.id), title
    )


def _naming_controls(block: Block) -> Block:
    """Word a table's messages with the page's controls, where a file names the options."""
    if not isinstance(block, Table):
        return block
    rows = [[worded(own) if isinstance(own, Message) else own for own in row] for row in block.rows]
    return replace(block, rows=rows)


def _opens_items(block: Block) -> bool:
    rows = block.rows if isinstance(block, Table) else ()
    return any(isinstance(value, Entry) and value.opens for row in rows for value in row)


def show_chart(chart: Chart) -> None:
    literal.html(Markup('<div class="jr"><h3>{}</h3></div>').format(chart.title))
    for start in range(0, len(chart.panels), _ABREAST):
        for column, panel in zip(
            st.columns(_ABREAST, gap="large"), chart.panels[start:], strict=False
        ):
            # The height given is that of the plot itself, without its axis and legend.
            fitted = panel | {"autosize": {"type": "fit-x", "contains": "padding"}}
            column.vega_lite_chart(fitted, width="stretch", height="content")
    literal.html(Markup('<div class="jr"><p class="jr-note">{}</p></div>').format(chart.note))
