"""Runs of judges and collections: who holds one, how far it is, and the request to stop it."""

import os
import socket

from sqlmodel import Session, col, func, select

from db.access import OWNERS, READERS, Access
from db.errors import InputError, StaleError
from db.tables import Run, RunKind, RunState

_PROGRESS = {"state", "message", "done", "total", "failed", "no_verdict", "cost", "item_ids"}


def claim_run(access: Access, name: str, kind: RunKind = RunKind.JUDGE) -> Run:
    """Start a run of the named judge or collection. Raise if one is running already."""
    with access.write(OWNERS, changes_figures=False) as session:
        _require_ended(access, _last_run(session, access, name, kind))
        run = Run(
            study_id=access.study_id,
            kind=kind,
            name=name,
            message="Starting",
            host=socket.gethostname(),
            pid=os.getpid(),
        )
        session.add(run)
    return run


def require_idle(access: Access, name: str, kind: RunKind = RunKind.JUDGE) -> None:
    """Raise if the named judge or collection is running."""
    _require_ended(access, latest_runs(access, kind).get(name))


def adopt_run(access: Access, run_id: int) -> Run:
    """Take over, in a new process, a run that the app claimed."""
    with access.write(OWNERS, changes_figures=False) as session:
        run = session.get_one(Run, run_id)
        run.pid = os.getpid()
        run.renew()
    return run


def latest_runs(access: Access, kind: RunKind = RunKind.JUDGE) -> dict[str, Run]:
    """Return each judge's or collection's last run. One whose process died counts as stopped."""
    with access.read(READERS) as session:
        last = select(func.max(Run.id)).where(Run.study_id == access.study_id, Run.kind == kind)
        query = select(Run).where(col(Run.id).in_(last.group_by(col(Run.name))))
        runs = session.exec(query.order_by(col(Run.id))).all()
    for run in runs:
        run.still_held()
    return {run.name: run for run in runs}


def running(access: Access, kind: RunKind = RunKind.JUDGE) -> dict[str, Run]:
    """Return the runs that are going on now, by name."""
    return {name: run for name, run in latest_runs(access, kind).items() if run.is_held}


def record_progress(access: Access, run: Run) -> None:
    with access.write(OWNERS, changes_figures=False) as session:
        stored = session.get(Run, run.id)
        if stored and stored.is_held:
            stored.sqlmodel_update({field: getattr(run, field) for field in _PROGRESS})
            stored.renew()


def request_stop(access: Access, name: str, kind: RunKind = RunKind.JUDGE) -> None:
    with access.write(OWNERS, changes_figures=False) as session:
        if last := _last_run(session, access, name, kind):
            last.stop_requested = True


def should_stop(access: Access, run_id: int) -> bool:
    """Return whether the run was asked to stop, or has lost its lock."""
    with access.read(OWNERS) as session:
        run = session.get(Run, run_id)
    return run is None or run.stop_requested or not run.is_held


def require_holder(session: Session, run_id: int) -> None:
    """Raise if the run was presumed dead, so that it never writes beside its successor."""
    if session.exec(select(Run.state).where(Run.id == run_id)).first() != RunState.RUNNING:
        raise StaleError("Another run has taken over from this one.")


def _last_run(session: Session, access: Access, name: str, kind: RunKind) -> Run | None:
    query = select(Run).where(Run.study_id == access.study_id, Run.kind == kind, Run.name == name)
    return session.exec(query.order_by(col(Run.id).desc()).limit(1)).first()


def _require_ended(access: Access, run: Run | None) -> None:
    if run and run.still_held():
        what, page = run.name, "Judges page"
        if run.kind == RunKind.COLLECTION:
            what, page = f"A collection from {run.name}", "Import page, under Collect"
        # Only someone at the command line can do anything with these.
        where = "" if access.person_id else f" (process {run.pid} on {run.host})"
        raise InputError(f"{what} is running now{where}. Wait for it, or stop it on the {page}.")
