pytest_plugins = [
    "tests.support.environment",
    "tests.support.marks",
    "tests.support.storage",
    "tests.support.statements",
    "tests.support.browser",
    "tests.support.pages",
]
