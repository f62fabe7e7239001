"""The report as one HTML file, which needs no network and no script."""

import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from db.formatting import without_overrides
from exports.document.blocks import Block, Chart, Section, Table, section
from exports.document.sections import compose
from exports.drawing import draw
from exports.formatting import visible
from exports.writers.markup import BLOCK_STYLES, blocks_html, split_at_charts
from judges.analysis.schema.report import Report

# HTML needs none, and they are the only addresses that the file would otherwise hold.
_NAMESPACES = re.compile(r' xmlns(:xlink)?="[^"]*"')


def to_html(report: Report, *, brief: bool = False) -> bytes:
    document = compose(report, brief=brief)
    sections, fingerprint = _with_appendix(document.sections), report.provenance.fingerprint
    page = _rendered("report", sections, document=document, fingerprint=fingerprint)
    return without_overrides(page).encode()


def summary_html(report: Report) -> str:
    """Write the summary as a fragment for another page, such as a notebook."""
    return _rendered("summary", compose(report, brief=True).sections)


def _rendered(template: str, sections: Sequence[Section], **others: object) -> str:
    charts = [b for part in sections for b in part.blocks if isinstance(b, Chart)]
    panels = [panel for chart in charts for panel in chart.panels]
    drawn = dict(zip(map(id, panels), draw(panels), strict=True))
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    templates.filters["visible"] = visible
    return templates.get_template(f"{template}.html.jinja").render(
        sections=sections,
        block_styles=Markup(BLOCK_STYLES),
        split_at_charts=split_at_charts,
        blocks_html=blocks_html,
        svg=lambda panel: _inline(drawn[id(panel)]),
        **others,
    )


def _with_appendix(sections: Sequence[Section]) -> list[Section]:
    """Move the long tables to a last section, since paper cannot fold them away."""

    def is_long(block: Block) -> bool:
        return isinstance(block, Table) and block.layout == "appendix"

    body = [section(s.title, *(b for b in s.blocks if not is_long(b))) for s in sections]
    appendix = section("Appendix", *(b for s in sections for b in s.blocks if is_long(b)))
    return [part for part in (*body, appendix) if part.blocks]


def _inline(svg: str) -> Markup:
    opening, rest = svg.split(">", 1)
    return Markup(f"{_NAMESPACES.sub('', opening)}>{rest}")
