import re
import shlex
import shutil

import pytest

from tests.command_reference import PAGE, commands, reference
from tests.support.environment import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_command_reference_is_what_help_says():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run: python -m tests.command_reference"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "benchmarks" / "README.md"], ids=lambda page: page.name
)
def test_links_benchmarks_and_commands_exist(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"
    for module in re.findall(r"python -m ((?:benchmarks|tests)[\w.]+\w)", text):
        assert (ROOT / f"{module.replace('.', '/')}.py").exists(), module

    known = dict(commands())
    for line in re.findall(r"(?m)^(?:\S*/)?(judgedrift .*)", text.replace("\\\n", " ")):
        words = shlex.split(line, comments=True)
        path = next((path for path in known if words[: len(path.split())] == path.split()), None)
        assert path, line
        options = {name for parameter in known[path].params for name in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, line


def test_the_readmes_example_prints_what_it_shows(cli, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    readme = PAGES[0].read_text(encoding="utf-8")
    commands, shown = re.search(
        r"(?s)```sh\n(judgedrift .*?)```\n\n```text\n(.*?)```", readme
    ).groups()
    for command in commands.splitlines():
        printed = cli(*shlex.split(command)[1:]).stdout
    figures = re.findall(r"−?[\d.]+%? \(.*?\)", shown)
    assert len(figures) > 10
    assert [figure for figure in figures if figure not in printed] == []
