"""Draw a section of the report on the page, and open the items behind a clicked figure."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st
from markupsafe import Markup
from pydantic import TypeAdapter, ValidationError

from db.items.filters import ItemFilter
from exports.analysis.report.scope import Scope
from exports.analysis.report.selection import Selection, selected_ids
from exports.document.blocks import Chart, Section
from exports.writers.markup import BLOCK_STYLES, blocks_html, runs
from judgedrift.web.components import mount
from judgedrift.web.shell import navigation
from judgedrift.web.widgets import literal

# The ids go into one query.
MOST_ITEMS_OPENED = 10_000
_SELECTION = TypeAdapter(Selection)


def show_section(section: Section) -> None:
    for run in runs(section.blocks):
        if isinstance(run, Chart):
            _show_chart(run)
        else:
            literal.html(blocks_html(run, lambda chosen: _SELECTION.dump_json(chosen).hex()))


def show_opening(section: Section) -> None:
    """Its first chart stands beside its sentences, so that both are on the first screen."""
    first = next((at for at, block in enumerate(section.blocks) if isinstance(block, Chart)), None)
    if first is None or not isinstance(chart := section.blocks[first], Chart):
        show_section(section)
        return
    words, picture = st.columns([3, 2], gap="large")
    with words:
        show_section(replace(section, blocks=section.blocks[:first]))
    with picture:
        _show_chart(chart, abreast=1)
    show_section(replace(section, blocks=section.blocks[first + 1 :]))


def prepare_page(scope: Callable[[], Scope]) -> None:
    """Load the tables' styles, and leave for the Items page if a figure was clicked."""
    st.html(f"<style>{BLOCK_STYLES} :has(> .st-key-report-links) {{ position: absolute; }}</style>")
    with st.container(key="report-links"):
        clicked = mount("report_links", key="report-click", on_opens_change=lambda: None).opens
    if not clicked:
        return
    try:
        selection = _SELECTION.validate_json(bytes.fromhex(clicked))
    except (ValidationError, ValueError, TypeError):
        return
    ids, title = selected_ids(scope(), selection), selection.title
    if len(ids) > MOST_ITEMS_OPENED:
        title += f" ({MOST_ITEMS_OPENED:,} of {len(ids):,}, with the errors among them)"
    navigation.open_items(ItemFilter(item_ids=tuple(ids[:MOST_ITEMS_OPENED])), title)


def _show_chart(chart: Chart, abreast: int = 2) -> None:
    literal.html(Markup('<div class="jr"><h3>{}</h3></div>').format(chart.title))
    for start in range(0, len(chart.panels), abreast):
        for column, panel in zip(
            st.columns(abreast, gap="large"), chart.panels[start:], strict=False
        ):
            # The height given is that of the plot itself, without its axis and legend.
            fitted = panel | {"autosize": {"type": "fit-x", "contains": "padding"}}
            column.vega_lite_chart(fitted, width="stretch", height="content")
    literal.html(Markup('<div class="jr"><p class="jr-note">{}</p></div>').format(chart.note))
