"""Layouts: where one tool's files keep the prompt, the response and the labels."""

from collections.abc import Callable

from judgedrift.imports import own_export
from judgedrift.imports.layouts import batch, garak, inspect_ai, lm_eval, promptfoo, sample, xstest
from judgedrift.imports.layouts import benchmarks as bench
from judgedrift.imports.layouts import labelling_tools as tools
from judgedrift.imports.mapping import Draft
from judgedrift.imports.table import FileTable


def _having(*columns: str) -> Callable[[FileTable], bool]:
    return lambda table: table.has(*columns)


# For each layout, what recognises its files, and what makes a plain table of one and sets the
# draft's defaults. The first layout that recognises a file prepares it.
LAYOUTS: dict[str, tuple[Callable[[FileTable], bool], Callable[[Draft], None]]] = {
    "sample's labels": (sample.recognises, sample.prepare),
    "Inspect AI log": (inspect_ai.recognises, inspect_ai.prepare),
    "promptfoo results": (promptfoo.recognises, promptfoo.prepare),
    "garak report": (garak.recognises, garak.prepare),
    "HarmBench": (bench.is_harmbench, bench.prepare_harmbench),
    "JailbreakBench": (bench.is_jailbreakbench, bench.prepare_jailbreakbench),
    "batch output": (batch.recognises, batch.prepare),
    "lm-evaluation-harness samples": (_having("doc_id", "arguments", "resps"), lm_eval.prepare),
    "Label Studio export": (tools.is_label_studio, tools.prepare_label_studio),
    "Argilla export": (tools.is_argilla, tools.prepare_argilla),
    "Prodigy export": (_having("_input_hash", "_task_hash", "answer"), tools.prepare_prodigy),
    "Langfuse scores": (_having("traceId", "source", "name", "value"), tools.prepare_langfuse),
    "SORRY-Bench": (bench.is_sorry_bench, bench.prepare_sorry_bench),
    "tau-bench results": (_having("task_id", "reward", "info", "traj"), bench.prepare_tau_bench),
    xstest.NAME: (xstest.recognises, xstest.prepare),
    "OR-Bench": (bench.is_or_bench, bench.prepare_or_bench),
}
PLAIN = "table"


def layout_name(table: FileTable) -> str:
    if own_export.recognises(table):
        return own_export.NAME
    if table.columns and not table.sample:
        return PLAIN
    return next((name for name, (recognises, _) in LAYOUTS.items() if recognises(table)), PLAIN)


def prepare(name: str, draft: Draft) -> None:
    if name != PLAIN:
        _, prepare_layout = LAYOUTS[name]
        prepare_layout(draft)
