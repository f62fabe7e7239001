"""Verdicts that came in a file's column."""

from db.access import Access
from db.errors import Command, InputError
from db.tables import JudgeVersion
from judges.protocol import JudgeKind, Progress


class ImportedKind(JudgeKind):
    name = "imported"
    can_run = False

    def add(self, access: Access, name: str, progress: Progress) -> JudgeVersion:
        raise InputError(
            "A judge of this kind comes with its file.", ("Use ", Command("import"), ".")
        )

    def describe(self, judge: JudgeVersion) -> str:
        return "Verdicts imported from a file"

    def introduce(self, judge: JudgeVersion) -> str:
        return "a judge whose verdicts we imported"

    def check_ready(self, judge: JudgeVersion) -> None:
        raise InputError(f"{judge.name} was imported from a file, so it cannot be run.")
