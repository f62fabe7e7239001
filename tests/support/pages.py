"""Use a page without a server or a browser, through Streamlit's AppTest.

This is for a page's logic: what it shows, and what its controls store. Layout, keys, the card and
whatever a tab remembers need the browser in `tests.support.browser`.
"""

import re
import sys
import time
from html import unescape

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.element_tree import Widget
from streamlit.util import calc_hash

from db.runs import latest_runs
from db.studies import get_study
from judgedrift.web.server import served
from tests.support.studies import join

_SCRIPT = "from judgedrift.web.shell.main import show_app\nshow_app()"
_PATIENCE_SECONDS = 300


class Page:
    """One person's tab. Each action runs the whole app again, and fails if the app raises."""

    def __init__(self, study, title, name, query):
        join(study, name)
        self.app = AppTest.from_string(_SCRIPT, default_timeout=_PATIENCE_SECONDS)
        self.app.session_state["caller"] = {"study": get_study(study).uid, "person": name}
        self.app.query_params.update(query)
        self._study, self._tabs = study, {}
        self.go_to(title)

    def go_to(self, title):
        # `switch_page` takes only files, and these pages are functions.
        self.app._page_hash = calc_hash(title.lower())
        self.rerun()

    def rerun(self):
        # A browser would send the open tabs with every run.
        for key, title in self._tabs.items():
            self.app.session_state[key] = title
        self.app.run()
        assert not self.app.exception, self.app.exception

    def open_tab(self, title):
        """Needed only where a page draws one tab at a time."""
        (bar,) = [
            bar
            for bar in self.app.get("tab_container")
            if title in [tab.label for tab in bar.children.values()]
        ]
        self._tabs[bar.key] = title
        self.rerun()

    def controls(self, label):
        """The buttons and fields whose label starts so, or only those with exactly this one."""
        found = [
            node
            for node in self.app.main
            if isinstance(node, Widget) and getattr(node, "label", "").startswith(label)
        ]
        return [node for node in found if node.label == label] or found

    def click(self, label):
        (button,) = self.controls(label)
        assert not button.disabled
        button.click()
        self.rerun()

    def fill(self, label, value):
        """Type in a field, tick a box, or choose an option or a list of options."""
        (field,) = self.controls(label)
        field.set_value(value)
        self.rerun()

    def value_of(self, label):
        (field,) = self.controls(label)
        return field.value

    def wait_for_runs(self):
        """Wait until the judges that were started have ended, and show the page again."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while any(run.is_held for run in latest_runs(self._study).values()):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        self.rerun()

    @property
    def text(self):
        return _text_of(self.app.main)

    @property
    def notices(self):
        shown = [node for node in self.app.html if 'class="jd-text jd-notice' in node.value]
        return " ".join(map(_text_of, shown))


def _text_of(node):
    if hasattr(node, "children"):
        parts = [getattr(node, "label", ""), *map(_text_of, node.children.values())]
        return " ".join(filter(None, parts))
    if node.type == "html":
        words = re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", node.value)
        return " ".join(unescape(words).split())
    return getattr(node.proto, "body", "") or getattr(node.proto, "label", "")


@pytest.fixture
def open_page(study, monkeypatch):
    """`open_page("Export")` shows that page of the `study` fixture. Keywords go in its address."""
    monkeypatch.setattr(served, "database", lambda: study.database)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # Streamlit replaces it.
    yield lambda title, name="Ada", **query: Page(study, title, name, query)
    st.cache_data.clear()
    st.cache_resource.clear()
