"""Download a backup of the whole database."""

from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from db.access import OWNERS, Access
from db.backup.writing import owned_studies, write_backup_as
from db.errors import InputError, NotAllowedError, StorageError
from db.labelling.blindness import count_unblinded, disclose
from db.studies import get_study
from db.tables import Shown
from exports.formatting import counted
from judgedrift.web.server import served
from judgedrift.web.server.downloads import LARGEST_DOWNLOAD, download_button, size_text
from judgedrift.web.shell.visitor import open_studies
from judgedrift.web.widgets import literal
from judgedrift.web.widgets.disclosure import may_download

_EVERYTHING = tuple(Shown)


def show(access: Access) -> None:
    st.markdown(
        "A backup is one file with everything in this database: every study's items, labels, "
        "discussions, judges and people. Others can go on working while it is made. "
        "`judgedrift restore FILE` takes it into an empty SQLite or PostgreSQL database."
    )
    held = [access, *open_studies().values()] if served.is_team() else [access]
    try:
        studies = owned_studies(held)
    except NotAllowedError as error:
        literal.notice("info", error.message)
        return
    answers = [_confirmed_for(name, own) for name, own in studies.items()]
    if all(answers) and st.button("Make a backup"):
        _offer(held)


def _confirmed_for(study_name: str, access: Access) -> bool:
    if not count_unblinded(access, _EVERYTHING):
        return True
    heading = st.empty()
    agreed = may_download(
        access, _EVERYTHING, key=f"backup-{access.study_id}", yes="Back up anyway"
    )
    if not agreed:
        with heading:
            literal.text(f"In the study {study_name}:")
    return agreed


def _offer(held: list[Access]) -> None:
    bar = st.progress(0.0)
    try:
        with TemporaryDirectory(prefix="judgedrift-") as folder:
            path = Path(folder, "backup.zip")

            def progress(done: int, total: int | None) -> None:
                bar.progress(done / (total or 1))
                if path.stat().st_size > LARGEST_DOWNLOAD:
                    raise InputError(
                        f"The backup is over {size_text(LARGEST_DOWNLOAD)}, too large for a "
                        "download. Run `judgedrift backup FILE` on the server."
                    )

            manifest = write_backup_as(held, path, progress)
            content = path.read_bytes()
    except OSError as error:
        raise StorageError(f"The server could not write the backup: {error.strerror}.") from error
    finally:
        bar.empty()
    owned = owned_studies(held).values()
    for own in owned:
        disclose(own, _EVERYTHING)
    uids = [get_study(own).uid for own in owned]
    name = f"judgedrift-{manifest.made_at:%Y-%m-%d-%H%M}.zip"
    labels = counted(manifest.tables["annotation"].rows, "annotation")
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        download_button("Download", content, name, roles=OWNERS, studies=uids, look="primary")
        literal.text(f"{name} · {labels} · {size_text(len(content))}")
