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
from db.people.members import get_name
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


def _someone_else(secret: str, cookies: Mapping[str, str]) -> str | None:
    """Return who this browser is in the link's study, if opening the link would sign them out."""
    invitation = read_link(served.database(), secret)
    access = signed_in(cookies).get(invitation.study.uid)
    name = get_name(access) if access else None
    return name if invitation.name not in (None, name) else None


def _ask(secret: str, cookies: Mapping[str, str], problem: str = "") -> Response:
    """Return the form that a link opens. Only sending it uses the link up."""
    invitation = read_link(served.database(), secret)
    if invitation.name is None:
        who = Markup(
            "as its owner.</p><label>Your name<input name='name' required autofocus "
            "maxlength='200'></label><p>If you have labelled here before, give the same name."
        )
    else:
        who = Markup("as <bdi>{}</bdi>.").format(invitation.name)
    button = Markup("<button>Sign in</button>")
    if current := _someone_else(secret, cookies):
        button = Markup(
            "<p role='alert'>This browser is signed in to this study as <bdi>{0}</bdi>, and the "
            "link is for <bdi>{1}</bdi>. If you use it here, you are signed out as <bdi>{0}</bdi> "
            "and need a new link to come back. An only owner can get one only on the server's "
            "command line. To try the link, open it in a private window.</p>"
            "<p><a href='/?study={2}'>Stay signed in as {0}</a></p>"
            "<button name='replace' value='yes'>Sign out, and join as {1}</button>"
        ).format(current, invitation.name, invitation.study.uid)
    form = Markup(
        "<form method='post'><p>Join the study <bdi>{}</bdi> {}</p>{}{}"
        "<p>The link works once. This browser stays signed in.</p></form>"
    )
    alert = Markup("<p role='alert'>{}</p>").format(problem) if problem else ""
    page = form.format(invitation.study.name, who, alert, button)
    return plain_page(page, 400 if problem else 200)


def _sign_in(
    secret: str, form: Mapping[str, list[str]], cookies: Mapping[str, str], *, over_tls: bool
) -> Response:
    if "replace" not in form and _someone_else(secret, cookies):
        return _ask(secret, cookies)
    try:
        study, cookie = use_link(served.database(), secret, form.get("name", [""])[0])
    except InputError as error:
        return _ask(secret, cookies, str(error))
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
            return await run_in_threadpool(_ask, secret, request.cookies)
        form = parse_qs((await read_body(request)).decode(errors="replace"))
        # Behind a proxy the request itself is plain HTTP, but the browser knows.
        over_tls = request.headers.get("origin", str(request.url)).startswith("https:")
        return await run_in_threadpool(_sign_in, secret, form, request.cookies, over_tls=over_tls)
    except JudgedriftError as error:
        return plain_page(str(error), status_of(error))


JOIN_ROUTE = Route(JOIN_PATH + "{secret}", _join, methods=["GET", "POST"])
