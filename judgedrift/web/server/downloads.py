"""Offer a file to those who may have it.

Streamlit's address for a download knows no study. So the file's content type names its audience,
and the guard reads that off the response before it lets it out.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Literal

import streamlit as st
from starlette.datastructures import MutableHeaders

from db.access import READERS, Access
from db.formatting import counted
from db.tables import Role

# Streamlit holds a download in memory.
LARGEST_DOWNLOAD = 500_000_000

_AUDIENCE = "; audience="


def size_text(size: int) -> str:
    if size < 1000:
        return counted(size, "byte")
    return f"{size / 10**6:,.1f} MB" if size >= 10**6 else f"{size / 1000:,.0f} kB"


def download_button(
    words: str,
    content: bytes | Callable[[], bytes],
    name: str,
    mime: str = "application/octet-stream",
    *,
    roles: frozenset[Role] = READERS,
    studies: Collection[str] = (),
    look: Literal["primary", "secondary"] = "secondary",
) -> None:
    """Offer a download to those with one of `roles` in each of `studies`.

    Studies are named by uid, and default to the open one.
    """
    uids = studies or [st.session_state["caller"]["study"]]
    audience = f"{'+'.join(sorted(roles))}@{'+'.join(uids)}"
    st.download_button(
        words,
        content,
        name,
        mime + _AUDIENCE + audience,
        on_click="ignore",
        type=look,
        icon=":material/download:",
    )


def take_audience(headers: MutableHeaders) -> str:
    """Remove the audience from a response's headers and return it, or "" if it names none."""
    mime, _, audience = headers.get("content-type", "").partition(_AUDIENCE)
    if audience:
        headers.update({"content-type": mime, "cache-control": "no-store"})
    return audience.partition(";")[0]


def is_in_audience(audience: str, accesses: Mapping[str, Access]) -> bool:
    """Return whether these accesses have one of the audience's roles in each of its studies."""
    roles, _, uids = audience.partition("@")
    return all(
        uid in accesses and accesses[uid].role in roles.split("+") for uid in uids.split("+")
    )
