"""Turn off Streamlit's "Connection error" dialog, which covers the page and takes the focus.

The card works without the server, and `pages.css` tells the other pages' readers.
"""

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# The browser reads this setting from a route that Streamlit lets no app replace or configure.
_HOST_CONFIG = "/_stcore/host-config"


class WithoutErrorDialogs:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] == _HOST_CONFIG:
            # No page frames ours, so no origin may send it messages.
            config = {"blockErrorDialogs": True, "allowedOrigins": [], "metricsUrl": ""}
            await JSONResponse(config, headers={"cache-control": "no-cache"})(scope, receive, send)
        else:
            await self.app(scope, receive, send)
