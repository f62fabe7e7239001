"""The middleware that every request passes first, the websocket included."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from db.access import EVERYONE, OWNERS, READERS
from db.errors import StorageError
from judgedrift.web.server import served
from judgedrift.web.server.downloads import is_in_audience, take_audience
from judgedrift.web.server.sign_in import JOIN_PATH, SIGNED_OUT, plain_page, signed_in

_MEDIA = "/media/"
# These hold nothing of any study, or check the sign-in themselves.
_OPEN_PATHS = (JOIN_PATH, "/api/card/", "/scripts/", "/static/", "/_stcore/health")
# Streamlit's own routes know no study, so they need the role in any one. A download also names
# its own audience.
_ROLES_BY_PATH = {_MEDIA: READERS, "/_stcore/upload_file/": OWNERS, "/_stcore/metrics": OWNERS}
_FORWARDING_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_RESPONSE_HEADERS = {
    # Streamlit needs inline styles and scripts, and loads components from blob: URLs.
    "content-security-policy": (
        "default-src 'self'; script-src 'self' 'unsafe-inline' 'wasm-unsafe-eval' blob:; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; "
        "worker-src 'self' blob:; object-src 'none'; base-uri 'self'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
# The browser reads this setting from a route that Streamlit lets no app replace or configure.
_HOST_CONFIG = "/_stcore/host-config"


class Guard:
    """Refuses foreign and signed-out requests, and adds security headers to the rest."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif refusal := await _refusal(scope):
            refuse = refusal if scope["type"] == "http" else WebSocketClose(1008)
            await refuse(scope, receive, send)
        else:
            await self._answer(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None

        async def send_checked(message: Message) -> None:
            nonlocal refusal
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_RESPONSE_HEADERS)
                if scope["path"].startswith(_MEDIA) and "content-disposition" in headers:
                    audience = take_audience(headers)
                    if served.is_team():
                        refusal = await run_in_threadpool(_refusal_by_role, scope, audience)
            if refusal is None:
                await send(message)

        await self.app(scope, receive, send_checked)
        if refusal:
            await refusal(scope, receive, send)


def is_loopback(host: str | None) -> bool:
    try:
        address = ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


async def _refusal(scope: Scope) -> Response | None:
    headers = Headers(scope=scope)
    if not served.is_team() and not _is_local(scope, headers):
        return plain_page(
            "Judgedrift is in local mode, and answers only a browser on its own machine. "
            "To let others in, start it with --team.",
            403,
        )
    origin = headers.get("origin")
    if origin is not None and origin.partition("://")[2] != headers.get("host"):
        return plain_page(
            "Judgedrift answers only its own pages. A proxy must pass on the Host header.", 403
        )
    if served.is_team() and not scope["path"].startswith(_OPEN_PATHS):
        return await run_in_threadpool(_refusal_by_role, scope)
    return None


def _refusal_by_role(scope: Scope, audience: str | None = None) -> Response | None:
    try:
        accesses = signed_in(HTTPConnection(scope).cookies)
    except StorageError:
        return plain_page("The database cannot be reached. Try again shortly.", 503)
    if not accesses:
        return plain_page(SIGNED_OUT, 403)
    if audience is not None and not is_in_audience(audience, accesses):
        return plain_page("This download is for another study or role than yours.", 403)
    path, roles = scope["path"], {access.role for access in accesses.values()}
    needed = next((r for start, r in _ROLES_BY_PATH.items() if path.startswith(start)), EVERYONE)
    return None if roles & needed else plain_page("Your role does not allow this.", 403)


def _is_local(scope: Scope, headers: Headers) -> bool:
    try:
        # A foreign name for 127.0.0.1 is how a web page reaches a local server.
        host = urlsplit(f"//{headers.get('host', '')}").hostname
    except ValueError:
        return False
    client = scope["client"][0] if scope.get("client") else None
    forwarded = any(name in headers for name in _FORWARDING_HEADERS)
    return is_loopback(client) and is_loopback(host) and not forwarded


class WithoutErrorDialogs:
    """Turns off Streamlit's "Connection error" dialog, which covers the page and takes the focus.

    The card works without the server, and `pages.css` tells the other pages' readers.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] == _HOST_CONFIG:
            # No page frames ours, so no origin may send it messages.
            config = {"blockErrorDialogs": True, "allowedOrigins": [], "metricsUrl": ""}
            await JSONResponse(config, headers={"cache-control": "no-cache"})(scope, receive, send)
        else:
            await self.app(scope, receive, send)
