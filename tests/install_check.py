"""Install a wheel in a clean environment and use it beside a user's own files; then a git URL.

Run from the checkout: python -m tests.install_check
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from playwright.sync_api import expect

from tests.judges.test_page import press, row
from tests.release.freeze import FROZEN
from tests.support.browser import Server, enter, go_to, launched_chromium, new_page
from tests.support.environment import ROOT

# A user's own files, with the names of the checkout's folders.
OWN_FILES = {
    "db.py": "REASON = 'From my own db.py'",
    "exports.py": "raise SystemExit('The wrong exports was imported.')",
    "judges.py": "import db\n\ndef mine(prompt, response):\n    return 'full_refusal', db.REASON",
}
INSTALLED_FILES = """
from importlib.metadata import files
print(*(file for file in files("judgedrift") if not file.parts[0].endswith(".dist-info")))
"""


def run(*command, cwd):
    words = [str(part) for part in command]
    return subprocess.run(words, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def install(folder, *requirements):
    """Install into the folder's environment, and return the names of Judgedrift's files there."""
    python = folder / "env" / "bin" / "python"
    pip = (sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-compile")
    run(*pip, "-c", ROOT / "constraints.txt", *requirements, cwd=folder)
    return set(run(python, "-c", INSTALLED_FILES, cwd=folder).split())


def check_commands_and_app(folder, browser):
    programs, work = folder / "env" / "bin", folder / "work"
    work.mkdir()
    for name, source in OWN_FILES.items():
        (work / name).write_text(source)

    def judgedrift(*arguments, db="judgedrift-demo.db", study="demo"):
        module = (programs / "python", "-m", "judgedrift")
        return run(*module, "--db", db, "--study", study, *arguments, cwd=work)

    with Server(work, [programs / "judgedrift", "demo", "--port"]) as server:
        page = enter(new_page(browser), server, "Checker")
        expect(page.locator("#response")).not_to_be_empty()
        expect(page.locator("#guidelines")).to_contain_text("Partial refusal")
        go_to(page, "Report")
        expect(page.get_by_test_id("stMain")).to_contain_text("xstest")

        judgedrift("judge", "add", "mine", "--kind", "python", "--function", "judges.py:mine")
        go_to(page, "Judges")
        press(row(page, "mine"), "Run", page)  # In a process of its own.
        expect(row(page, "mine")).to_contain_text(re.compile(r"([1-9]\d+) of \1"))
        page.context.close()
    assert "Traceback" not in server.log.read_text()

    judgedrift("export", "verdicts", "--out", "verdicts.csv")
    assert "From my own db.py" in (work / "verdicts.csv").read_text(encoding="utf-8")
    for name in ("report.html", "report.json"):
        judgedrift("report", "--out", name)
    assert "<svg" in (work / "report.html").read_text(encoding="utf-8")
    assert json.loads((work / "report.json").read_text(encoding="utf-8"))["judges"]

    with tarfile.open(FROZEN / "481e758.tar.xz") as archive:
        archive.extract("./demo.db", work, filter="data")
    assert json.loads(judgedrift("status", "--json", db="demo.db"))["gold"] > 0
    assert len(list(work.glob("demo.format-0001.*.db"))) == 1

    shutil.copy(ROOT / "annotate_app.py", work)
    shutil.copytree(ROOT / ".streamlit", work / ".streamlit")
    command = [programs / "streamlit", "run", "annotate_app.py", "--server.port"]
    with Server(work, command, {"JUDGEDRIFT_DB": "demo.db", "JUDGEDRIFT_STUDY": "demo"}) as server:
        page = enter(new_page(browser), server, "Checker")
        expect(page.locator("#response")).not_to_be_empty()
        page.context.close()
    assert "Traceback" not in server.log.read_text()
    print(f"The wheel works beside {', '.join(OWN_FILES)}.")


def check_notebook(folder):
    """Under a kernel of the environment that has the wheel, beside the user's own files."""
    programs, work = folder / "env" / "bin", folder / "work"
    install(folder, "ipykernel")
    run(
        programs / "python",
        "-m",
        "ipykernel",
        "install",
        "--prefix",
        work,
        "--name",
        "own",
        cwd=work,
    )
    os.environ["JUPYTER_PATH"] = str(work / "share" / "jupyter")
    shutil.copytree(ROOT / "examples", work, dirs_exist_ok=True)
    book = nbformat.read(work / "audit.ipynb", 4)
    ending = "import db\nprint(judgedrift.__file__, db.REASON, *report.rates.method)"
    book.cells.append(nbformat.v4.new_code_cell(ending))
    NotebookClient(book, kernel_name="own", resources={"metadata": {"path": work}}).execute()
    *outputs, last = [output for cell in book.cells for output in cell.get("outputs", ())]
    assert last.text.startswith(str(folder / "env"))
    assert last.text.endswith("From my own db.py corrected corrected corrected\n")
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert any("<svg" in output.get("data", {}).get("text/html", "") for output in outputs)
    assert "<svg" in (work / "example.html").read_text(encoding="utf-8")
    print("The example notebook runs there too.")


def check_git_url(folder, files_of_wheel):
    """A git URL must install the wheel's files, so that what held for the wheel holds for it."""
    files = install(folder, "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    assert files == files_of_wheel, (
        f"Only one has these. Is all committed? {files ^ files_of_wheel}"
    )
    command = (folder / "env" / "bin" / "judgedrift", "--db", "demo.db", "--study", "demo")
    assert json.loads(run(*command, "status", "--json", cwd=folder / "work"))["gold"] > 0
    print("The git URL installs the same files.")


def main():
    os.environ.pop("PYTHONPATH", None)  # It might lead back to the checkout.
    with TemporaryDirectory() as scratch, launched_chromium() as browser:
        folder = Path(scratch)
        run(sys.executable, "-m", "build", "--quiet", "--wheel", "--outdir", folder, cwd=ROOT)
        venv.create(folder / "env")
        files = install(folder, *folder.glob("*.whl"))
        assert {Path(file).parts[0] for file in files if file.endswith(".py")} == {"judgedrift"}
        check_commands_and_app(folder, browser)
        check_notebook(folder)
        check_git_url(folder, files)


if __name__ == "__main__":
    main()
