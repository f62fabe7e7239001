"""Vega-Lite charts as SVG or PDF, drawn in a process of their own.

vl-convert takes half a second to start and holds Python's lock throughout, which in a server would
hold up every labeller.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

_SCRIPT = """
import json, sys, vl_convert
draw = lambda spec: vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
draw({"data": {"values": [{"x": 0}]}, "mark": "point", "encoding": {"x": {"field": "x"}}})
specs, with_pdf = json.load(sys.stdin)
pdf = lambda svg: vl_convert.svg_to_pdf(svg).hex() if with_pdf else ""
json.dump([(svg, pdf(svg)) for svg in map(draw, specs)], sys.stdout)
"""
_PROCESSES = 2
_waiting: list[subprocess.Popen[str]] = []


def prepare_drawing() -> None:
    """Let the next `draw` start up while the caller works out what to draw, and use two cores."""
    _waiting.extend(_start() for _ in range(_PROCESSES))


def draw(specs: Sequence[dict[str, Any]]) -> list[str]:
    """Draw each chart as SVG."""
    return [svg for svg, _ in _draw_all(specs, with_pdf=False)]


def draw_for_print(specs: Sequence[dict[str, Any]]) -> list[tuple[str, bytes]]:
    """Draw each chart as SVG and as PDF, in which a pixel is a point."""
    return [(svg, bytes.fromhex(pdf)) for svg, pdf in _draw_all(specs, with_pdf=True)]


def _draw_all(specs: Sequence[dict[str, Any]], *, with_pdf: bool) -> list[tuple[str, str]]:
    if not specs:
        return []
    processes = [_waiting.pop() for _ in range(len(_waiting))] or [_start()]

    def draw_share(number: int) -> list[tuple[str, str]]:
        process, share = processes[number], specs[number :: len(processes)]
        drawn, complaint = process.communicate(json.dumps([share, with_pdf]))
        if process.returncode:
            raise RuntimeError(f"The charts could not be drawn ({process.returncode}): {complaint}")
        return list(json.loads(drawn))

    with ThreadPoolExecutor(len(processes)) as threads:
        shares = list(threads.map(draw_share, range(len(processes))))
    return [shares[at % len(shares)][at // len(shares)] for at in range(len(specs))]


def _start() -> subprocess.Popen[str]:
    command, pipe = [sys.executable, "-P", "-c", _SCRIPT], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, errors="replace")
