"""Vega-Lite charts as SVG or PDF, drawn in a process of their own.

vl-convert takes half a second to start and holds Python's lock throughout, which in a server would
hold up every labeller.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

_SCRIPT = """
import json, sys, vl_convert
draw = lambda spec: vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
draw({"data": {"values": [{"x": 0}]}, "mark": "point", "encoding": {"x": {"field": "x"}}})
specs, with_pdf = json.load(sys.stdin)
svgs = [draw(spec) for spec in specs]
json.dump(svgs + [vl_convert.svg_to_pdf(svg).hex() for svg in svgs if with_pdf], sys.stdout)
"""
_waiting: list[subprocess.Popen[str]] = []


def prepare_drawing() -> None:
    """Let the next `draw` start up while the caller works out what to draw."""
    _waiting.append(_start())


def draw(specs: Sequence[dict[str, Any]]) -> list[str]:
    """Draw each chart as SVG."""
    return _run(specs, with_pdf=False)


def draw_for_print(specs: Sequence[dict[str, Any]]) -> list[tuple[str, bytes]]:
    """Draw each chart as SVG and as PDF, in which a pixel is a point."""
    drawn = _run(specs, with_pdf=True)
    return list(zip(drawn, map(bytes.fromhex, drawn[len(specs) :]), strict=False))


def _run(specs: Sequence[dict[str, Any]], *, with_pdf: bool) -> list[str]:
    if not specs:
        return []
    process = _waiting.pop() if _waiting else _start()
    drawn, complaint = process.communicate(json.dumps([specs, with_pdf]))
    if process.returncode:
        raise RuntimeError(f"The charts could not be drawn ({process.returncode}): {complaint}")
    return list(json.loads(drawn))


def _start() -> subprocess.Popen[str]:
    command, pipe = [sys.executable, "-P", "-c", _SCRIPT], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, errors="replace")
