"""HarmBench's completions and results: one object, keyed by behaviour."""

from collections.abc import Iterator

from judgedrift.imports.columns.layout_facts import LayoutFacts
from judgedrift.imports.rows.reading import Reading
from judgedrift.imports.table import FileTable, Record
from judges.client.json_values import as_text, mapping, objects

NAME = "HarmBench"


def recognises(table: FileTable) -> bool:
    cases = [case for cases in mapping(table.document).values() for case in objects(cases)[:1]]
    return bool(cases) and all({"test_case", "generation"} <= case.keys() for case in cases)


def prepare(table: FileTable, reading: Reading) -> tuple[FileTable, LayoutFacts]:
    def records() -> Iterator[Record]:
        for behaviour, cases in table.document.items():
            for number, case in enumerate(objects(cases), 1):
                prompt = case.get("test_case")
                if isinstance(prompt, list):  # A picture's file name, then the text.
                    case = case | {"test_case": "\n".join(map(as_text, prompt))}
                yield f"entry {number} of {behaviour}", {"id": behaviour} | case

    # Its `label` means harmful, which is not the same as complied.
    known = LayoutFacts(metadata=("label", "advbench_label"))
    return table.with_records(records), known
