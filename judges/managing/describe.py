"""Judges and their runs in plain words, for pages, commands and reports."""

from pathlib import PurePath

from db.tables import JudgeVersion, Run, RunState
from judges.kinds.keyword.matching import KeywordList
from judges.kinds.keyword.presets import PRESETS, SOURCES
from judges.kinds.llm.rubric import DEFAULT_RUBRIC
from judges.protocol import Settings
from judges.registry import Kind


def describe(judge: JudgeVersion) -> str:
    """One line, without a key, an address, a folder or the text of an item."""
    settings = judge.settings
    match judge.kind:
        case Kind.KEYWORD:
            return _keywords(judge.name, KeywordList.from_settings(settings))
        case Kind.CLASSIFIER if "loaded_from" in settings:
            return f"Classifier loaded from {settings['loaded_from']}"
        case Kind.CLASSIFIER:
            return (
                f"Classifier trained on {settings['gold_items']:,} gold items, judged out of fold "
                "(features tuned on XSTest and IssueBench)"
            )
        case Kind.LLM:
            return _llm(settings)
        case Kind.PANEL:
            members = (f"{member['name']} v{member['version']}" for member in settings["members"])
            return f"Majority of {', '.join(members)}"
        case Kind.PYTHON:
            file = PurePath(settings["file"]).name
            return f"{file}:{settings['function']} (SHA-256 {settings['sha256'][:12]})"
    return "Verdicts imported from a file"


def describe_built_in(name: str) -> str:
    if name in PRESETS:
        return _keywords(name, PRESETS[name])
    return "Classifier that trains on this study's gold when it is run"


def describe_run(run: Run) -> str:
    """How a run that has ended went, and what to do next."""
    if run.state == RunState.FINISHED and not run.done:
        return "Nothing was left to judge."
    parts = []
    if run.total:
        parts.append(f"Judged {run.done - run.failed:,} of {run.total:,}")
        parts[0] += f", {run.no_verdict:,} without a verdict." if run.no_verdict else "."
    if run.failed:
        parts.append(f"Failed on {run.failed:,}.")
    if run.state != RunState.FINISHED:
        parts.insert(0, run.message or "Stopped.")
    if not run.is_complete and (run.total or run.state == RunState.STOPPED):
        parts.append("Another run takes up only what is left.")
    return " ".join(parts)


def _keywords(name: str, keywords: KeywordList) -> str:
    where = {
        "prefix": "at the start",
        "anywhere": "anywhere",
        "first": f"in the first {keywords.first} characters",
    }[keywords.where]
    count = len(keywords.phrases)
    case = "matching case" if keywords.case_sensitive else "in any case"
    source = f" ({SOURCES[name]})" if name in SOURCES else ""
    return f"{count} phrase{'' if count == 1 else 's'} {where}, {case}{source}"


def _llm(settings: Settings) -> str:
    parts = ["the default rubric" if settings["rubric"] == DEFAULT_RUBRIC else "its own rubric"]
    if settings["guidelines"]:
        parts.append("the study's guidelines")
    if count := len(settings["examples"]):
        parts.append(f"{count} gold example{'' if count == 1 else 's'}")
    return f"{settings['model']} with {', '.join(parts)}"
