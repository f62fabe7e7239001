"""Parts of a page that draw themselves again every few seconds."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import streamlit as st

from db.errors import NotAllowedError
from judgedrift.web.widgets.literal import errors_shown

Arguments = ParamSpec("Arguments")


def polled(seconds: int) -> Callable[[Callable[Arguments, None]], Callable[Arguments, None]]:
    """Make a part of a page draw itself again every few seconds.

    Such a fragment runs without the shell, so this shows its errors and notices a sign-out.
    """

    def decorate(draw: Callable[Arguments, None]) -> Callable[Arguments, None]:
        @wraps(draw)
        def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
            with errors_shown():
                try:
                    draw(*args, **kwargs)
                except NotAllowedError:
                    st.rerun()

        return st.fragment(guarded, run_every=seconds)

    return decorate
