"""Ask before a page or download gives away items that the person may still label."""

from collections.abc import Collection, Sequence
from time import monotonic

import streamlit as st

from db.access import Access
from db.chunks import chunks
from db.labelling.blindness import MOST_COUNTED, count_unblinded, disclose
from db.questions.reading import list_questions
from db.tables import Shown
from exports.formatting import counted

_SECONDS_AGREED = 120


def may_show(
    access: Access, shown: Collection[Shown], item_ids: Collection[int] | None = None, *, key: str
) -> bool:
    """Return whether the page may show this, and record the disclosure. If not, ask the person.

    Read the data first, and then call this. Totals need no asking.
    """
    if not confirmed(access, shown, item_ids, key=key):
        return False
    disclose(access, shown, item_ids)
    return True


def confirmed(
    access: Access, shown: Collection[Shown], item_ids: Collection[int] | None = None, *, key: str
) -> bool:
    """Ask as `may_show` does, but record a disclosure only if the person had to be asked.

    A download calls `disclose` once its file is made.
    """
    spoiled = count_unblinded(access, shown, item_ids)
    if spoiled and _agrees(access, shown, spoiled, key):
        disclose(access, shown, item_ids)
        return True
    return not spoiled


def may_download(
    access: Access,
    shown: Collection[Shown],
    item_ids: Sequence[int] | None = None,
    *,
    key: str,
    yes: str,
) -> bool:
    """Return whether the person may be offered a file. If not, ask them.

    Agreeing records nothing: call `disclose_file` once the file is made. It holds for a while, or a
    colleague's next label would bring the question back too soon.
    """
    if monotonic() < st.session_state.get(f"agreed-{key}", 0):
        return True
    spoiled = 0
    for part in _parts(item_ids):
        if spoiled < MOST_COUNTED:
            spoiled = min(spoiled + count_unblinded(access, shown, part), MOST_COUNTED)
    if spoiled and _agrees(access, shown, spoiled, key, yes):
        st.session_state[f"agreed-{key}"] = monotonic() + _SECONDS_AGREED
        return True
    return not spoiled


def disclose_file(access: Access, shown: Collection[Shown], item_ids: Sequence[int] | None) -> None:
    for part in _parts(item_ids):
        disclose(access, shown, part)


def _parts(item_ids: Sequence[int] | None) -> list[Sequence[int] | None]:
    return [None] if item_ids is None else list(chunks(item_ids))


def _agrees(
    access: Access, shown: Collection[Shown], spoiled: int, key: str, yes: str = "Show anyway"
) -> bool:
    items = counted(spoiled, "item") + (" or more" if spoiled == MOST_COUNTED else "")
    does, which = "shows", ""
    if len(list_questions(access, retired=True)) > 1:  # A look is recorded for all of them.
        does, which = "counts as seeing", ", **for every question** and not only this one,"
    what = "labels or verdicts"
    if Shown.NOTES in shown:
        what = "labels, notes or verdicts" if len(shown) > 1 else "other people's notes"
    if Shown.METADATA in shown and count_unblinded(access, [Shown.METADATA]):
        others = f"{what}, or metadata that may hold them,"
        what = others if len(shown) > 1 else "metadata that may hold labels"
    question = st.empty()
    with question.container(border=True):
        st.markdown(
            f"**This {does} {what} on {items} that you may still "
            f"label.** Your later labels on them{which} will be stored as not blind: they stay "
            "out of the agreement figures, and the report counts them."
        )
        agreed = st.button(yes, key=f"disclose-{key}", icon=":material/visibility:")
    if agreed:
        question.empty()
    return agreed
