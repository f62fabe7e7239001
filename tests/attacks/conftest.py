from tests.imports.conftest import load  # noqa: F401
