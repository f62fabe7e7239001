"""Train the classifier on a study's gold, and carry one between studies."""

from collections.abc import Mapping
from hashlib import sha256

from db.access import Access
from db.errors import InputError
from db.judging.results import gold_cases, gold_labels
from db.judging.versions import add_version, stored_model
from db.labels import Label
from db.tables import JudgeVersion
from judges.protocol import Progress, Settings, Trained
from judges.registry import Kind, learner


def train_version(access: Access, name: str, progress: Progress) -> JudgeVersion:
    gold = gold_cases(access)
    trained = learner().train(gold, progress)
    origin = {
        "gold": _fingerprint({known.case.item_id: known.label for known in gold}),
        "gold_items": len(gold),
        "method": learner().METHOD,
    }
    return _store(access, name, origin, trained)


def load_version(access: Access, name: str, content: bytes, file_name: str) -> JudgeVersion:
    origin = {"loaded_from": file_name, "sha256": sha256(content).hexdigest()}
    return _store(access, name, origin, learner().from_file(content))


def require_classifier(name: str, kind: str) -> None:
    if kind != Kind.CLASSIFIER:
        raise InputError(f"Only a classifier can be saved, and {name} is of the kind {kind}.")


def file_content(access: Access, judge: JudgeVersion) -> bytes:
    require_classifier(judge.name, judge.kind)
    return learner().to_file(stored_model(access, judge))


def is_loaded(judge: JudgeVersion) -> bool:
    return "loaded_from" in judge.settings


def why_retrain(access: Access, judge: JudgeVersion) -> str | None:
    if is_loaded(judge):
        return None
    gold = gold_labels(access)
    if _fingerprint(gold) != judge.settings["gold"]:
        return (
            f"Gold has changed since it was trained ({judge.settings['gold_items']:,} items then, "
            f"{len(gold):,} now)."
        )
    if judge.settings["method"] != learner().METHOD:
        return "It was trained by another release of Judgedrift."
    return None


def _store(access: Access, name: str, origin: Settings, trained: Trained) -> JudgeVersion:
    settings = origin | {"training": trained.summary, "notes": list(trained.notes)}
    return add_version(access, name, Kind.CLASSIFIER, settings, model=trained.model)


def _fingerprint(gold: Mapping[int, Label]) -> str:
    pairs = " ".join(f"{item_id}:{label}" for item_id, label in sorted(gold.items()))
    return sha256(pairs.encode()).hexdigest()[:16]
