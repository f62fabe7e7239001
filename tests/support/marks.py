"""Marks that follow from what a test uses, so that `make quick` can leave it out."""

import os

import pytest
from hypothesis import is_hypothesis_test

FIXTURES = {
    "browser": {"browser"},
    "postgres": {"postgres_url", "postgres_server"},
    "slow": {"cli", "open_page", "server", "public_data", "demo", "release"},
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for mark, fixtures in FIXTURES.items():
            if fixtures.intersection(item.fixturenames):
                item.add_marker(mark)
        if "postgresql" in item.name.partition("[")[2]:
            item.add_marker("postgres")
        if is_hypothesis_test(item.obj):
            item.add_marker("slow")
    # At the end of a run, the longest tests would keep one worker busy while the others wait.
    items.sort(key=lambda item: item.get_closest_marker("journey") is None)


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("needs the signals, links, file modes or limits of POSIX")
