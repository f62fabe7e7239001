"""Put the app together and serve it."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from judgedrift.web.card import CARD_ROUTES
from judgedrift.web.components import SCRIPT_ROUTE
from judgedrift.web.server import served
from judgedrift.web.server.guard import Guard, WithoutErrorDialogs, is_loopback
from judgedrift.web.server.sign_in import JOIN_ROUTE
from judgedrift.web.shell.main import show_app

ROUTES = [SCRIPT_ROUTE, JOIN_ROUTE, *CARD_ROUTES]
MIDDLEWARE = [Middleware(Guard), Middleware(WithoutErrorDialogs)]


def serve(
    database_url: str,
    study_name: str,
    host: str = "127.0.0.1",
    port: int | None = None,
    *,
    team: bool = False,
) -> None:
    """Serve the app until it is stopped. Without a port, take the first free one from 8501."""
    if team or not is_loopback(host):
        served.require_sign_in()
    os.environ["JUDGEDRIFT_DB"], os.environ["JUDGEDRIFT_STUDY"] = database_url, study_name
    served.database()  # A bad database is reported here, not in the browser.

    config = dict(_flatten(tomllib.loads(_config_file().read_text(encoding="utf-8"))))
    config |= {"server.address": host, "browser.serverAddress": host}
    if port is not None:
        config["server.port"] = port
    if served.is_team():
        config |= {"server.headless": True, "logger.hideWelcomeMessage": True}
    st.App(show_app, routes=ROUTES, middleware=MIDDLEWARE).run(config=config)


def _config_file() -> Path:
    """Return Streamlit's settings: a wheel's copy, or else the checkout's file."""
    here = Path(__file__).parent
    installed = here / "config.toml"
    return installed if installed.exists() else here.parents[1] / ".streamlit" / "config.toml"


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
