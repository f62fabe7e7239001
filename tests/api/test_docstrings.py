"""`help()` is enough to use each public name."""

import doctest
import inspect

import pytest

import judgedrift

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]
CLASSES = (judgedrift.Study, judgedrift.Report, judgedrift.LoadedJudge)
RUN = [judgedrift.audit, judgedrift.judge, judgedrift.load_judge, judgedrift.open_study]
FUNCTIONS = [*RUN, judgedrift.Question, judgedrift.LoadedJudge.__call__] + [
    method
    for own in CLASSES
    for name, method in inspect.getmembers(own, inspect.isfunction)
    if not name.startswith("_") and name != "close"
]


@pytest.mark.parametrize("public", FUNCTIONS, ids=lambda own: own.__qualname__)
def test_every_argument_is_explained_and_there_is_an_example(public):
    lines = inspect.getdoc(public).splitlines()
    explained = {line.partition(":")[0].strip(" *") for line in lines}
    assert {*inspect.signature(public).parameters, "Example"} - {"self"} <= explained


@pytest.mark.parametrize("public", [*RUN, judgedrift.Study], ids=lambda own: own.__name__)
def test_the_examples_run(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(public.__doc__, {}, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)
