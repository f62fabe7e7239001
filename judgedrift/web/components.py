"""Mount the scripts in `static/` as Streamlit components. They are plain modules, with no build."""

from hashlib import blake2b
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

STATIC = Path(__file__).with_name("static")
_SCRIPTS = {path.name: path for path in STATIC.glob("*.js")}
# In the scripts' address, so that a tab which outlives an upgrade never mixes old and new ones.
_EDITION = blake2b(
    b"".join(map(Path.read_bytes, sorted(_SCRIPTS.values()))), digest_size=6
).hexdigest()


def read_static(*names: str) -> str:
    return "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)


def mount(script: str, *, html: str | None = None, css: str | None = None, **arguments: Any) -> Any:
    """Put the named script on the page as a component, and return its state."""
    # On two lines, since Streamlit takes a single one for a file's path.
    loader = (
        f'const script = await import(location.origin + "/scripts/{_EDITION}/{script}.js");\n'
        "export default script.default;"
    )
    return st.components.v2.component(script, html=html, css=css, js=loader)(**arguments)


def _send_script(request: Request) -> Response:
    path = _SCRIPTS.get(request.path_params["name"].rpartition("/")[2])
    if path is None:
        return Response(status_code=404)
    # The type is stated because Windows may guess text/plain, which no browser runs.
    return FileResponse(path, media_type="text/javascript", headers={"cache-control": "no-cache"})


SCRIPT_ROUTE = Route("/scripts/{name:path}", _send_script)
