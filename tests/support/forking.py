"""Start commands by forking a process that has already imported Judgedrift and its libraries.

Importing takes most of a short command's time. Each command is still a process of its own, with
its own folder, environment, streams and exit code.
"""

import atexit
import gc
import inspect
import json
import logging
import os
import pkgutil
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from functools import cache
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[2]
JUDGEDRIFT = [sys.executable, "-m", "judgedrift"]
PACKAGES = ("db", "judges", "exports", "judgedrift")
# Judgedrift imports these only where it needs them.
LIBRARIES = """sqlalchemy.dialects.sqlite sqlalchemy.dialects.postgresql alembic.command
    alembic.config markdown_it pandas scipy.stats sklearn.linear_model
    sklearn.feature_extraction.text sklearn.metrics starlette.applications uvicorn psycopg
    xlsxwriter"""
PATIENCE_SECONDS = 600


def is_possible(env=None):
    """Python reads its own variables only as it starts, so those need a new interpreter."""
    return (
        sys.platform == "linux"
        and threading.current_thread() is threading.main_thread()
        and not any(name.startswith("PYTHON") for name in env or ())
    )


class Command:
    """Like a `Popen` of `python -m judgedrift`, which appends to two files."""

    def __init__(self, arguments, folder, stdout, stderr, env=None):
        order = [arguments, str(folder), os.environ | (env or {}), [str(stdout), str(stderr)]]
        self.pid, self.returncode = _ask("start", order), None

    def poll(self, options=os.WNOHANG):
        if self.returncode is None:
            self.returncode = _ask("wait", [self.pid, options])
        return self.returncode

    def wait(self):
        return self.poll(0)

    def kill(self):
        if self.returncode is None:
            os.kill(self.pid, signal.SIGKILL)


def run(arguments, folder, env=None):
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [Path(scratch, name) for name in ("stdout", "stderr")]
        code = Command(arguments, folder, *outputs, env).wait()
        printed = [path.read_text(encoding="utf-8") for path in outputs]
    return subprocess.CompletedProcess(arguments, code, *printed)


def _ask(what, order):
    print(json.dumps([what, order]), file=_parent().stdin, flush=True)
    return json.loads(_parent().stdout.readline())


@cache
def _parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # In the checkout's root, Streamlit would find the settings that `serve` must apply itself.
    return subprocess.Popen(
        [sys.executable, __file__], cwd=Path(__file__).parent, text=True, **pipes
    )


def _import_everything():
    gc.disable()
    logging.disable(logging.WARNING)  # Streamlit warns of pages that are imported before it runs.
    for name in LIBRARIES.split():
        import_module(name)
    for package in PACKAGES:
        for module in pkgutil.walk_packages([str(ROOT / package)], f"{package}."):
            if not module.name.startswith("db.migrations.env"):  # Alembic runs it as a script.
                import_module(module.name)
    _warm_up()
    logging.disable(logging.NOTSET)
    gc.freeze()
    gc.enable()


def _warm_up():
    """Do once what every command or server would otherwise do first."""
    from streamlit.components.v2 import manifest_scanner

    import tests.support.statements  # noqa: F401
    from db.engine.database import Database
    from db.studies import open_study
    from judges.analysis.build import build_report, open_scope
    from judges.analysis.schema.report import Options
    from tests.support.studies import add_items, join, label_queue

    # As it starts, Streamlit reads every installed package's metadata and inspects the stack.
    manifests = manifest_scanner.scan_component_manifests()
    manifest_scanner.scan_component_manifests = lambda: manifests
    inspect.stack()
    # This compiles the commonest SQL statements.
    with tempfile.TemporaryDirectory() as folder, closing(Database(Path(folder, "a.db"))) as file:
        study = open_study(file, "default", create=True)
        add_items(study, 2)
        for person in join(study, "Ada", "Ben"):
            label_queue(person)
        build_report(open_scope(study, Options()))


def _serve():
    """Returns in each child, with its order. The parent ends with the tests."""
    _import_everything()
    while line := sys.stdin.readline():
        what, order = json.loads(line)
        if what == "wait":
            ended, status = os.waitpid(*order)
            answer = os.waitstatus_to_exitcode(status) if ended else None
        elif not (answer := os.fork()):
            return order
        print(json.dumps(answer), flush=True)
    sys.exit()


def _become_command(arguments, folder, environment, outputs):
    if "serve" not in arguments:
        signal.alarm(PATIENCE_SECONDS)
    for number, path in enumerate([os.devnull, *outputs]):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir, sys.argv[1:] = None, arguments
    sys.path.insert(1, folder)
    try:
        runpy.run_module("judgedrift", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        _exit_quickly(ending.code)


def _exit_quickly(code):
    """End as Python does, but without freeing every module, which takes longer than a command."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    sys.path[0] = str(ROOT)  # In place of this file's folder.
    _become_command(*_serve())
