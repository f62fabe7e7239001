"""What someone has typed or uploaded, and not saved yet.

A draft lasts through changes of tab and page, and belongs to one person in one study. Its fields
stand outside `st.form`, which would keep them from the server until they were submitted.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NoReturn

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from judgedrift.web.server.downloads import size_text
from judgedrift.web.widgets import literal


def own_key(*name: object) -> str:
    """Return a widget's key that belongs to this person and study alone.

    A browser sends a field's value again under its key, whoever is using the tab by then.
    """
    whose = st.session_state["caller"]
    return f"own-{blake2b(repr((whose, name)).encode(), digest_size=8).hexdigest()}"


def kept(*name: object) -> dict[str, Any]:
    """Return the arguments that make a field keep its value across pages.

    This is for a field that changes nothing stored. For one that does, see `Draft`.
    """
    return {"key": own_key(*name), "persist_state": "session"}


def in_address(name: str) -> dict[str, Any]:
    """Return the arguments that keep a field's value in the page's address, for a reload.

    This is for a choice of what to show. No two fields of the app may have the same name.
    """
    return {"key": name, "bind": "query-params"}


@dataclass
class _Memory:
    # What was stored when the person began on each field, and when they were last warned.
    starts: dict[str, Any] = field(default_factory=dict)
    warned_of: dict[str, Any] = field(default_factory=dict)
    is_over: bool = False


class Draft:
    """Edits to stored values. A field that is not edited follows what others save."""

    def __init__(self, name: object, stored: Mapping[str, Any]) -> None:
        self._name, self._stored = name, stored
        self._is_new = own_key(name) not in st.session_state
        self._memory: _Memory = st.session_state.setdefault(own_key(name), _Memory())
        for part, value in stored.items():
            start = self._memory.starts.setdefault(part, value)
            if self._memory.is_over or (start != value and self[part] in (start, value)):
                self._start_from(part, value)
        self._memory.is_over = False

    def __getitem__(self, part: str) -> Any:
        return st.session_state.get(self._key(part), self._memory.starts[part])

    def set(self, part: str, value: Any) -> None:
        st.session_state[self._key(part)] = value

    def text(self, part: str) -> dict[str, Any]:
        """Return the arguments for a text field. Its value outlasts a restart or a reload."""
        return self._kept(part) | {"value": self._memory.starts[part]}

    def field(self, part: str) -> dict[str, Any]:
        """Return the arguments for any other field. Give it no default, or it cannot be cleared."""
        st.session_state.setdefault(self._key(part), self._memory.starts[part])
        return self._kept(part)

    @property
    def changes(self) -> dict[str, Any]:
        return {part: self[part] for part, value in self._stored.items() if self[part] != value}

    def save_button(self, words: str, *, even_unchanged: bool = False, **look: Any) -> bool:
        """Draw the buttons, and return whether to store `changes` now. Then call `saved`."""
        with st.container(horizontal=True, vertical_alignment="center"):
            # Never disabled for want of a change: a field's last edit arrives with the click.
            wanted = st.button(words, type="primary", key=own_key(self._name, "save"), **look)
            if self.changes:
                st.caption("Not saved yet", width="content")
                key = own_key(self._name, "discard")
                st.button("Discard", type="tertiary", key=key, on_click=self.discard)
        return wanted and self._may_save(even_unchanged)

    def discard(self) -> None:
        """Drop the edits, so that the next run starts each field from what is stored."""
        self._memory.is_over = True

    def saved(self, words: str) -> NoReturn:
        """End the draft, and rerun the page with this message."""
        self.discard()
        literal.flash("success", words)
        st.rerun()

    def _may_save(self, even_unchanged: bool) -> bool:
        seen = self._memory.starts | self._memory.warned_of
        overtaken = {p: self._stored[p] for p in self.changes if self._stored[p] != seen[p]}
        if self._is_new:
            literal.notice("error", "The server has restarted. Check the fields, and save again.")
        elif overtaken:
            self._memory.warned_of |= overtaken
            theirs = "; ".join(
                literal.excerpt(f"{part}: {'none' if value in (None, '') else value}", 200)
                for part, value in overtaken.items()
            )
            literal.notice(
                "error",
                "Not saved: this was changed elsewhere while you were editing. "
                f"Save again to replace that, or discard yours to see it.\n{theirs}",
            )
        elif self.changes or even_unchanged:
            return True
        else:
            literal.notice("info", "Nothing has changed, so there is nothing to save.")
        return False

    def _start_from(self, part: str, value: Any) -> None:
        self._memory.starts[part] = value
        self._memory.warned_of.pop(part, None)
        self.set(part, value)

    def _kept(self, part: str) -> dict[str, Any]:
        return kept() | {"key": self._key(part)}

    def _key(self, part: str) -> str:
        # With its start, or a browser that is one run behind would undo what others saved.
        # `drafts.js` reads the two halves.
        halves = own_key(self._name, part), own_key(self._memory.starts[part])
        return "-".join(["draft", *(half.removeprefix("own-") for half in halves)])


@dataclass
class _Uploads:
    files: list[UploadedFile] = field(default_factory=list)
    round: int = 0


def kept_uploads(title: str, name: str, *, several: bool = False) -> list[UploadedFile]:
    """Draw a file field and return its files, which stay when the field is out of sight."""
    uploads: _Uploads = st.session_state.setdefault(own_key(name), _Uploads())
    key = own_key(name, uploads.round)

    def take() -> None:
        if arrived := st.session_state[key]:
            uploads.files = [*uploads.files, *arrived] if several else [arrived]
            uploads.round += 1

    def remove(file_id: str) -> None:
        uploads.files = [file for file in uploads.files if file.file_id != file_id]

    with st.container(gap="xsmall"):
        st.file_uploader(title, accept_multiple_files=several, key=key, on_change=take)
        with st.container(horizontal=True, gap="xsmall"):
            for file in uploads.files:
                with st.container(key=f"upload-{file.file_id}", horizontal=True, width="content"):
                    literal.text(f"{file.name} · {size_text(file.size)}")
                    st.button(
                        "Remove",
                        type="tertiary",
                        key=f"remove-{file.file_id}",
                        on_click=remove,
                        args=[file.file_id],
                    )
    return uploads.files


def drop_uploads(name: str) -> None:
    st.session_state.setdefault(own_key(name), _Uploads()).files = []
