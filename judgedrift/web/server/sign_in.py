"""Team mode's cookie, and the plain pages that come before the app: joining, and signed out."""

from collections.abc import Mapping
from urllib.parse import parse_qs

from markupsafe import Markup
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from db.access import Access
from db.errors import InputError, JudgedriftError, NotAllowedError
from db.people.sign_in import SIGN_IN_LIFE, find_sign_ins, read_link, use_link
from judgedrift.web.components import read_static
from judgedrift.web.server import served
from judgedrift.web.server.requests import read_body, status_of

JOIN_PATH = "/join/"
SIGNED_OUT = (
    "You are not signed in. Open the link that a study's owner gave you, or ask for a new one."
)
_COOKIE = "judgedrift-"


def link_to(address: str, secret: str) -> str:
    return f"{address.rstrip('/')}{JOIN_PATH}{secret}"


def signed_in(cookies: Mapping[str, str]) -> dict[str, Access]:
    """Return a browser's accesses by study uid. They are never cached, as a sign-in can end."""
    secrets = [value for name, value in cookies.items() if name.startswith(_COOKIE)]
    return find_sign_ins(served.database(), secrets) if secrets else {}


def plain_page(body: str, status: int = 200) -> Response:
    """Return a page that shows one message or form, without Streamlit."""
    page = Markup(read_static("plain.html")).replace("{body}", Markup("<div>{}</div>").format(body))
    return HTMLResponse(page, status, {"cache-control": "no-store"})


def _ask(secret: str, problem: str = "") -> Response:
    """Return the form that a link opens. Only sending it uses the link up."""
    invitation = read_link(served.database(), secret)
    if invitation.name is None:
        who = Markup(
            "as its owner.</p><label>Your name<input name='name' required autofocus "
            "maxlength='200'></label><p>If you have labelled here before, give the same name."
        )
    else:
        who = Markup("as <bdi>{}</bdi>.").format(invitation.name)
    form = Markup(
        "<form method='post'><p>Join the study <bdi>{}</bdi> {}</p><p role='alert'>{}</p>"
        "<button>Sign in</button><p>The link works once. This browser stays signed in.</p></form>"
    )
    return plain_page(form.format(invitation.study.name, who, problem), 400 if problem else 200)


def _sign_in(secret: str, name: str, *, over_tls: bool) -> Response:
    try:
        study, cookie = use_link(served.database(), secret, name)
    except InputError as error:
        return _ask(secret, str(error))
    response = RedirectResponse(f"/?study={study.uid}", 303)
    response.set_cookie(
        _COOKIE + study.uid,
        cookie,
        max_age=int(SIGN_IN_LIFE.total_seconds()),
        secure=over_tls,
        httponly=True,
        samesite="lax",
    )
    return response


async def _join(request: Request) -> Response:
    secret = request.path_params["secret"]
    try:
        if not served.is_team():
            raise NotAllowedError("This server is in local mode, which needs no link.")
        if request.method != "POST":
            return await run_in_threadpool(_ask, secret)
        form = parse_qs((await read_body(request)).decode(errors="replace"))
        # Behind a proxy the request itself is plain HTTP, but the browser knows.
        over_tls = request.headers.get("origin", str(request.url)).startswith("https:")
        return await run_in_threadpool(
            _sign_in, secret, form.get("name", [""])[0], over_tls=over_tls
        )
    except JudgedriftError as error:
        return plain_page(str(error), status_of(error))


JOIN_ROUTE = Route(JOIN_PATH + "{secret}", _join, methods=["GET", "POST"])
