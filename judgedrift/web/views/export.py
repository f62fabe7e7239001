"""The Export page: the study's items, annotations, gold or verdicts as a file."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from db.access import READERS, Access
from db.errors import InputError
from db.items.browsing import list_facets
from db.question import Question
from db.studies import get_study
from exports.data.columns import ExportKind
from exports.data.export import CONTENTS, Export, count_rows, disclosed_by, export_data, items_in
from exports.data.xstest_file import fits_xstest
from exports.formatting import counted
from judgedrift.web.server.downloads import LARGEST_DOWNLOAD, download_button, size_text
from judgedrift.web.shell import navigation
from judgedrift.web.shell.revision import StudyRevision, revision_of
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.disclosure import disclose_file, may_download

_KINDS = {
    ExportKind.GOLD: "Each settled label: how it was reached, by whom, when and why.",
    ExportKind.ANNOTATIONS: "Every label that people gave, with notes, flags and revisions.",
    ExportKind.VERDICTS: "What each judge said, with its version, reason and probabilities.",
    ExportKind.ITEMS: "Every prompt and response, with its file's other columns.",
}
_XSTEST = "XSTest's layout"
_FORMATS = {
    "CSV": (".csv", "Opens anywhere. A cell that could be a formula starts with an apostrophe."),
    "Excel": (".xlsx", "For reading and filtering in a spreadsheet."),
    "JSONL": (".jsonl", "For scripts. Text is exactly as it is stored."),
    "Parquet": (".parquet", "Typed and compact: the best for a large study."),
    _XSTEST: (".csv", "One model's gold in the columns that XSTest's scripts read."),
}
_NEXT_STEPS = {
    ExportKind.GOLD: ("Label", "Label items"),
    ExportKind.ANNOTATIONS: ("Label", "Label items"),
    ExportKind.VERDICTS: ("Judges", "Run a judge"),
}


def show(access: Access) -> None:
    access.require(READERS)
    st.title("Export")
    export, suffix = _choose(access)
    study = get_study(access)
    rows = _row_count(access, export, revision_of(access))
    contents = CONTENTS[export.kind]
    if not rows:
        literal.notice("info", contents.when_empty)
        if export.kind in _NEXT_STEPS:
            navigation.link(*_NEXT_STEPS[export.kind])
    shown, items = disclosed_by(access, export), _items(access, export, revision_of(access))
    if may_download(access, shown, items, key=f"export-{export}", yes="Export anyway"):
        with st.container(horizontal=True, vertical_alignment="center"):
            wanted = st.button("Make the file")
            st.caption(counted(rows, "row"))
        if wanted:
            _offer(access, export, _file_name(study.name, access.question, export) + suffix)
    st.caption("Importing the four exports into an empty study gives the same figures.")


def _choose(access: Access) -> tuple[Export, str]:
    what, how, which = st.columns([3, 3, 2], gap="large")
    kind = what.radio(
        "What", list(_KINDS), format_func=str.capitalize, captions=list(_KINDS.values())
    )
    has_xstest = kind == ExportKind.GOLD and fits_xstest(access.question)
    formats = [name for name in _FORMATS if name != _XSTEST or has_xstest]
    captions = [_FORMATS[name][1] for name in formats]
    chosen = how.radio("Format", formats, captions=captions, key="export-format")
    facets, only_one = list_facets(access), chosen == _XSTEST
    with which:
        model = _one_of("Model", facets.models, only_one)
        sets = facets.sets_of[model] if model else facets.sets
        set_name = _one_of("Set", sets, only_one) if len(facets.sets) > 1 else None
    return Export(kind, model, set_name, xstest_layout=only_one), _FORMATS[chosen][0]


def _one_of(what: str, names: list[str], required: bool) -> str | None:
    return st.selectbox(what, names, index=0 if required else None, placeholder="All")


@st.cache_data(max_entries=64, show_spinner=False)
def _row_count(_access: Access, export: Export, revision: StudyRevision) -> int:
    return count_rows(_access, export)


@st.cache_resource(max_entries=4, show_spinner=False)
def _items(_access: Access, export: Export, revision: StudyRevision) -> list[int] | None:
    return items_in(_access, export)


def _file_name(study: str, question: Question, export: Export) -> str:
    about = None if question.is_first else question.name
    parts = [study, export.set_name, export.model, about, export.kind]
    if export.xstest_layout:
        parts = [f"xstest_v2_completions_{export.model}"]
    return "-".join(re.sub(r"[^\w.-]+", "_", part)[:60] for part in parts if part)


def _offer(access: Access, export: Export, name: str) -> None:
    """Make the file, and offer it until the page next changes, so that it is never an old one."""
    bar = st.progress(0.0)

    def progress(done: int, total: int | None) -> None:
        bar.progress(min(done / (total or 1), 1.0))

    try:
        with TemporaryDirectory(prefix="judgedrift-") as folder:
            path = Path(folder, f"export{Path(name).suffix}")
            written = export_data(access, export, path, progress)
            if path.stat().st_size > LARGEST_DOWNLOAD:
                raise InputError(
                    f"The file is over {LARGEST_DOWNLOAD // 10**6} MB, too large for a download. "
                    "Choose Parquet or one model at a time, or run `judgedrift export`."
                )
            content = path.read_bytes()
    finally:
        bar.empty()
    disclose_file(access, disclosed_by(access, export), items_in(access, export))
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            download_button("Download", content, name, look="primary")
            literal.text(f"{name} · {counted(written.rows, 'row')} · {size_text(len(content))}")
        for note in written.notes if written.rows else ():
            literal.notice("warning", note)
