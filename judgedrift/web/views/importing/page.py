"""The Import page: drop files, see how they are read, and import them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from db.access import OWNERS, Access
from db.errors import JudgedriftError, Message, Note
from db.importing import ImportSummary
from db.importing.removal import list_imports
from db.people.members import get_name
from db.question import REFUSAL, Question
from db.questions.reading import list_questions
from db.responses import Expect
from db.studies import has_items
from judgedrift.imports import wording
from judgedrift.imports.fetch import CAUTION, CREDIT, downloaded_xstest, give_credit
from judgedrift.imports.files import (
    Job,
    Progress,
    import_files,
    importable_questions,
    read_files,
)
from judgedrift.imports.mapping import Findings, UnreadError
from judgedrift.imports.source import Source
from judgedrift.web.shell.entrance import open_demo
from judgedrift.web.views.importing.choices import ColumnChoices, show_choices, show_question
from judgedrift.web.views.importing.collect import show_collect
from judgedrift.web.views.importing.history import show_history
from judgedrift.web.views.importing.models import show_models
from judgedrift.web.widgets import item_view, literal
from judgedrift.web.widgets.controls import IMPORT_TITLES
from judgedrift.web.widgets.drafts import drop_uploads, kept_uploads

# Beyond this, a preview reads only the first rows.
_CHECKED_WHOLE = 30_000_000


@dataclass(frozen=True)
class _Preview:
    findings: Sequence[Findings]
    notes: Sequence[Note] = ()
    # None for large files, and after an error.
    summary: ImportSummary | None = None
    error: Message | None = None


@dataclass
class _Draft:
    """The uploads on disk, and all that was chosen about them."""

    file_ids: list[str]
    folder: TemporaryDirectory[str]
    sources: list[Source]
    choices: ColumnChoices
    preview: _Preview | None = None
    # What the preview was made for.
    asked: object = None


def show(access: Access) -> None:
    access.require(OWNERS)
    st.title("Import")
    views = {"Files": _show_files, "Collect": show_collect, "Models": show_models}
    tabs = st.tabs(list(views), key="import-tabs", on_change="rerun")
    for view, tab in zip(views.values(), tabs, strict=True):
        if tab.open:
            with tab:
                view(access)


def _show_files(access: Access) -> None:
    with st.container():
        if done := st.session_state.pop("import-done", None):
            _show_done(done)
    uploads = kept_uploads(
        "Files with prompts and responses, and any labels or verdicts", "import", several=True
    )
    if uploads:
        _show_draft(access, _draft(uploads))
        return
    st.session_state.pop("import-draft", None)
    st.caption(
        "CSV, TSV, Excel, Parquet, JSON or JSONL, also gzipped. Columns are found by their usual "
        "names, as are the files of XSTest, OR-Bench, SORRY-Bench, HarmBench, batch APIs, Inspect, "
        "promptfoo, garak, lm-evaluation-harness, Label Studio, Argilla, Prodigy and Langfuse. "
        "You see a preview first."
    )
    _show_samples(access)
    show_history(access)


def _draft(uploads: Sequence[UploadedFile]) -> _Draft:
    draft: _Draft | None = st.session_state.get("import-draft")
    file_ids = [upload.file_id for upload in uploads]
    if draft is None or draft.file_ids != file_ids:
        folder, sources = TemporaryDirectory(prefix="judgedrift-"), []
        for number, upload in enumerate(uploads):
            path = Path(folder.name, str(number))
            path.write_bytes(upload.getbuffer())
            sources.append(Source(path, upload.name, uploaded=True))
        # What was chosen about the files holds for one that is added to them.
        choices = ColumnChoices()
        if draft and file_ids[: len(draft.file_ids)] == draft.file_ids:
            choices = draft.choices
        draft = st.session_state["import-draft"] = _Draft(file_ids, folder, sources, choices)
    return draft


def _job(draft: _Draft) -> Job:
    prompts = None if draft.choices.prompts is None else draft.sources[draft.choices.prompts]
    sources = [source for source in draft.sources if source is not prompts]
    return Job(sources, draft.choices.options(), prompts, draft.choices.question)


def _preview(access: Access, draft: _Draft) -> _Preview:
    job = _job(draft)
    # A draft outlives a visit to other pages, on which the study may change.
    asked = (access.study_id, access.question, len(list_imports(access)), job)
    if draft.preview is None or draft.asked != asked:
        with st.spinner("Reading"):
            draft.preview, draft.asked = _dry_run(access, job), asked
    return draft.preview


def _dry_run(access: Access, job: Job) -> _Preview:
    is_large = sum(source.size or 0 for source in job.sources) > _CHECKED_WHOLE
    try:
        with read_files(job, access, first_rows=is_large) as read:
            if is_large:
                return _Preview(read.findings, read.notes)
            summary = read.store(access, dry_run=True)
            return _Preview(read.findings, wording.notes(summary), summary)
    except JudgedriftError as error:
        return _Preview(
            error.findings if isinstance(error, UnreadError) else (), error=error.message
        )


def _show_draft(access: Access, draft: _Draft) -> None:
    with st.container():
        preview = _preview(access, draft)
    result, corrections = st.columns([3, 2], gap="large")
    with corrections:
        own = list_questions(access, retired=True)
        show_question(draft.choices, own, _question(access, draft, preview))
        names = [source.name for source in draft.sources]
        said = [preview.error] if preview.error else preview.notes
        show_choices(draft.choices, preview.findings, names, said)
    with result:
        if preview.error:
            literal.notice("error", preview.error)
        else:
            _offer_import(access, draft, preview)
        if preview.findings:
            _show_findings(preview.findings, failed=bool(preview.error))


def _question(access: Access, draft: _Draft, preview: _Preview) -> Question:
    if preview.findings:
        return preview.findings[-1].question
    return importable_questions(access).get(draft.choices.question or "", access.question)


def _offer_import(access: Access, draft: _Draft, preview: _Preview) -> None:
    summary = preview.summary
    with st.container(horizontal=True, vertical_alignment="center"):
        nothing_new = summary is not None and not summary.changed
        is_repeat = summary is not None and summary.is_repeat
        wanted = st.button("Import", type="primary", disabled=is_repeat, key="import-start")
        outlook = "The first rows are fine. The rest is checked before anything is stored."
        if summary:
            outlook = wording.headline(summary)
        if nothing_new:
            outlook += " Nothing is new."
        if nothing_new and not is_repeat:
            outlook += (
                " Import it anyway if its items should stay when you remove an earlier import."
            )
        literal.text(outlook)
    if wanted:
        with literal.errors_shown(), _progress_shown() as progress:
            _finish(import_files(access, _job(draft), progress=progress))
    _show_details(summary, preview.notes)
    # Only the whole file shows that no prompt calls for anything yet.
    lacks_expect = summary is not None and summary.added > 0 and not any(summary.expects)
    rate = summary and summary.question.traits.rate_by_expect.get(Expect.ANSWER)
    if lacks_expect and rate:
        st.caption(
            f"To report {rate}, say that these prompts should be answered: "
            f"choose An answer under “{IMPORT_TITLES['expect']}”."
        )


def _finish(summary: ImportSummary) -> None:
    st.session_state["import-done"] = summary
    drop_uploads("import")
    st.rerun()


@contextmanager
def _progress_shown() -> Iterator[Progress]:
    place = st.empty()

    def progress(what: str, done: int, total: int | None) -> None:
        with place.container():
            st.progress(done / total if total else 0.0)
            literal.text(f"{what}: {done:,}" + (f" of {total:,}" if total else ""), muted=True)

    try:
        yield progress
    finally:
        place.empty()


def _show_details(summary: ImportSummary | None, notes: Sequence[Note]) -> None:
    if summary:
        lines = [f"{title}: {words}" for title, words in wording.additions(summary)]
        literal.text("\n".join(lines))
        for problem in wording.problems(summary):
            literal.notice("warning", problem)
    for note in notes:
        literal.notice("info", note)


def _show_findings(findings: Sequence[Findings], *, failed: bool) -> None:
    """Preview how a file is read.

    No labels are shown, since whoever imports may go on to label these items.
    """
    found = findings[-1 if failed else 0]
    if len(findings) > 1 and not failed:
        names = [each.name for each in findings]
        found = findings[st.selectbox("Preview", range(len(names)), format_func=names.__getitem__)]
    literal.text(f"{found.name}: {found.kind}", muted=True)
    if not failed:
        literal.text("\n".join(wording.how_read(found)), muted=True)
    if item_view.responses_are_hidden() and not st.toggle("Show the first rows, with responses"):
        return
    if found.first_items:
        literal.table(
            ("Model", "Prompt", "Response"),
            [
                (model, literal.excerpt(prompt), literal.excerpt(response))
                for model, _, prompt, response in found.first_items
            ],
            text_columns=3,
        )
    elif found.first_rows:
        columns = [column for column in found.first_rows[0] if not found.shows_labels(column)][:6]
        rows = [
            [literal.excerpt(row[column], 70) for column in columns] for row in found.first_rows
        ]
        literal.table(columns, rows, text_columns=len(columns))


def _show_done(summary: ImportSummary) -> None:
    with st.container(border=True):
        literal.notice("success", wording.headline(summary))
        _show_details(summary, wording.notes(summary))


def _show_samples(access: Access) -> None:
    is_empty = not has_items(access)
    with st.expander("No file at hand?", expanded=is_empty):
        literal.text(f"{CREDIT} {CAUTION}", muted=True)
        with st.container(horizontal=True):
            fetch = st.button("Download XSTest from GitHub", icon=":material/cloud_download:")
            if is_empty and st.button("Try the demo"):
                open_demo(get_name(access))
        if fetch:
            with (
                literal.errors_shown(),
                _progress_shown() as progress,
                downloaded_xstest(progress) as sources,
            ):
                summary = import_files(
                    access, Job(sources, question=REFUSAL.name), progress=progress
                )
                give_credit(access)
                _finish(summary)
