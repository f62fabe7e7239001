"""The form that loads a saved classifier."""

from db.access import Access
from db.errors import InputError
from db.tables import JudgeVersion
from judgedrift.web.views.judges.forms import (
    Adder,
    KindPage,
)
from judgedrift.web.widgets.drafts import Draft, drop_uploads, kept_uploads
from judges.kinds.classifier.kind import ClassifierKind


def _form(access: Access, draft: Draft) -> Adder:
    file = next(iter(kept_uploads("A classifier that was saved from another study", "judge")), None)

    def load(name: str) -> JudgeVersion:
        if file is None:
            raise InputError("Choose the file that the classifier was saved to.")
        judge = ClassifierKind().from_file(access, name, file.getvalue(), file.name)
        drop_uploads("judge")
        return judge

    return load


PAGE = KindPage("Saved classifier", {}, _form)
