"""Compile a paper's files as an author would."""

import shutil
import subprocess

import pytest

from exports.paper.files import paper_files
from judges.analysis.build import build_report
from tests.exports.report.made import scope_of

ARTICLE = r"""\documentclass[twocolumn]{article}
\usepackage{booktabs,graphicx}
%s
\newcommand{\judgedriftfolder}{paper}
\begin{document}
\section{Methods}
\input{paper/methods}
\input{paper/rates}
\input{paper/judges}
\bibliographystyle{plain}
\bibliography{paper/refs}
\appendix
\input{paper/appendix}
\end{document}
"""


def files_of(study, with_text=False, **options):
    scope = scope_of(study, **options)
    return paper_files(study, scope, build_report(scope), with_text=with_text)


def run(folder, *command):
    if not shutil.which(command[0]):
        pytest.skip("needs LaTeX and pdftotext")
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout[-3000:]
    return done.stdout


def typeset(folder, preamble="", article=ARTICLE):
    """The text of the PDF, without white space. `folder` holds the folder `paper`."""
    (folder / "main.tex").write_text(article % preamble)
    (folder / "x.tex").write_text(r"\errmessage{A name was run as a command}")
    latex = ("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main")
    run(folder, *latex)
    if r"\citation" in (folder / "main.aux").read_text():
        assert "Warning" not in run(folder, "bibtex", "main")
        run(folder, *latex)
    run(folder, *latex)
    log = (folder / "main.log").read_text(errors="replace")
    for fault in ("Overfull", "undefined", "Float too large", "Missing character", "multiply"):
        assert fault not in log, log[log.index(fault) - 200 :][:1000]
    return "".join(run(folder, "pdftotext", "-raw", "-enc", "UTF-8", "main.pdf", "-").split())
