"""Verdicts that came in a file's column. Such a judge is scored like any other, but cannot run."""

from collections.abc import Sequence

from db.access import Access
from db.errors import Command, InputError
from db.question import Question
from db.tables import JudgeVersion
from judges.protocol import Description, Judge, JudgeKind, Settings
from judges.settings import NO_CONTEXT, AddContext, JudgeSettings


class ImportedSettings(JudgeSettings):
    def add(self, access: Access, name: str, context: AddContext = NO_CONTEXT) -> JudgeVersion:
        remedy = "Use ", Command("import"), "."
        raise InputError("A judge of this kind comes with its file.", remedy)


class ImportedKind(JudgeKind):
    name = "imported"
    settings_model = ImportedSettings
    can_run = False

    def build(self, settings: Settings, question: Question, model: bytes) -> Judge:
        raise InputError("Only this judge's verdicts were imported, so it cannot be run.")

    def describe(self, judge: JudgeVersion) -> Description:
        return Description("Verdicts imported from a file", "a judge whose verdicts we imported")

    def alike(
        self, versions: Sequence[JudgeVersion], settings: Settings
    ) -> list[tuple[JudgeVersion, bool]]:
        return [(one, False) for one in versions if one.version == 1]

    def check_ready(self, judge: JudgeVersion) -> None:
        raise InputError(f"{judge.name} was imported from a file, so it cannot be run.")
