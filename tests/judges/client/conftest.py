from tests.collecting.conftest import llm
from tests.imports.conftest import load

__all__ = ["llm", "load"]
