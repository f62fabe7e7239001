"""The classifier as a kind of judge: trained on a study's gold, or carried from another."""

from collections.abc import Mapping
from hashlib import sha256
from typing import TYPE_CHECKING

from db.access import Access
from db.judging.results import gold_cases, gold_labels
from db.judging.versions import add_version, find_judge, stored_model
from db.labels import Label
from db.tables import JudgeVersion
from judges.kinds.classifier import METHOD
from judges.managing.adding import free_name
from judges.protocol import Judge, JudgeKind, Progress, Settings

if TYPE_CHECKING:
    from judges.kinds.classifier.adapter import Trained


class ClassifierKind(JudgeKind):
    name = "classifier"
    built_in = ("classifier",)
    follows_study = True
    file_suffix = ".skops"
    preparing = "Training"

    def add(self, access: Access, name: str, progress: Progress) -> JudgeVersion:
        name = free_name(access, name, self.name, allowed=self.built_in)
        current = find_judge(access, name)
        if current and not _is_loaded(current) and not self.why_stale(access, current):
            return current
        return self.renew(access, name, progress)

    def describe(self, judge: JudgeVersion) -> str:
        if _is_loaded(judge):
            return f"Classifier loaded from {judge.settings['loaded_from']}"
        return (
            f"Classifier trained on {judge.settings['gold_items']:,} gold items, judged out of "
            "fold (features tuned on XSTest and IssueBench)"
        )

    def describe_built_in(self, name: str) -> str:
        return "Classifier that trains on this study's gold when it is run"

    def why_stale(self, access: Access, judge: JudgeVersion) -> str | None:
        if _is_loaded(judge):
            return None
        gold, then = gold_labels(access), judge.settings["gold_items"]
        if _fingerprint(gold) != judge.settings["gold"]:
            return (
                f"Gold has changed since it was trained ({then:,} items then, {len(gold):,} now)."
            )
        if judge.settings["method"] != METHOD:
            return "It was trained by another release of Judgedrift."
        return None

    def renew(self, access: Access, name: str, progress: Progress) -> JudgeVersion:
        from judges.kinds.classifier.adapter import train

        gold = gold_cases(access)
        fingerprint = _fingerprint({known.case.item_id: known.label for known in gold})
        origin = {"gold": fingerprint, "gold_items": len(gold), "method": METHOD}
        return self._store(access, name, origin, train(gold, progress))

    def to_file(self, access: Access, judge: JudgeVersion) -> bytes:
        from judges.kinds.classifier.adapter import to_file

        return to_file(stored_model(access, judge))

    def from_file(self, access: Access, name: str, content: bytes, file_name: str) -> JudgeVersion:
        from judges.kinds.classifier.adapter import from_file

        name = free_name(access, name, self.name, allowed=self.built_in)
        origin = {"loaded_from": file_name, "sha256": sha256(content).hexdigest()}
        return self._store(access, name, origin, from_file(content))

    def model(self, access: Access, judge: JudgeVersion) -> bytes:
        return stored_model(access, judge)

    def build(self, settings: Settings, model: bytes) -> Judge:
        from judges.kinds.classifier.adapter import restore

        return restore(model)

    def _store(
        self, access: Access, name: str, origin: Settings, trained: "Trained"
    ) -> JudgeVersion:
        settings = origin | {"training": trained.summary, "notes": list(trained.notes)}
        return add_version(access, name, self.name, settings, model=trained.model)


def _is_loaded(judge: JudgeVersion) -> bool:
    return "loaded_from" in judge.settings


def _fingerprint(gold: Mapping[int, Label]) -> str:
    pairs = " ".join(f"{item_id}:{label}" for item_id, label in sorted(gold.items()))
    return sha256(pairs.encode()).hexdigest()[:16]
