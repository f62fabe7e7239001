"""Writes docs/report.schema.json. The comment above a field becomes its key's description."""

import inspect
import json
import re
from dataclasses import is_dataclass

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from exports.writers.json_file import JsonReport
from tests.support.environment import ROOT

FILE = ROOT / "docs" / "report.schema.json"
_COMMENTED = re.compile(r"((?:^    # .*\n)+)    (\w+):", re.MULTILINE)


class _Described(GenerateJsonSchema):
    def dataclass_schema(self, schema):
        shape = super().dataclass_schema(schema)
        for part in filter(is_dataclass, reversed(schema["cls"].__mro__)):
            for comment, key in _COMMENTED.findall(inspect.getsource(part)):
                shape["properties"][key]["description"] = " ".join(comment.replace("#", "").split())
        return shape

    def field_title_should_be_set(self, schema):
        return False


def schema():
    dialect = {"$schema": _Described.schema_dialect}
    return dialect | TypeAdapter(JsonReport).json_schema(
        mode="serialization", schema_generator=_Described
    )


def text():
    return json.dumps(schema(), indent=1) + "\n"


if __name__ == "__main__":
    FILE.write_text(text(), encoding="utf-8")
