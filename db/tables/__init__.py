"""The tables. Importing this package registers all of them."""

from db.tables.collecting import Call, Collection
from db.tables.items import Import, Item, ItemText, Model, Pool, Supply, SupplyKind
from db.tables.judging import Judge, JudgeModel, JudgeRun, RunState, Verdict
from db.tables.labelling import Annotation, Comment, CurrentLabel, Decision, Disclosure, Hold, Skip
from db.tables.studies import Guidelines, Link, Member, Person, SignIn, Study

__all__ = [
    "Annotation",
    "Call",
    "Collection",
    "Comment",
    "CurrentLabel",
    "Decision",
    "Disclosure",
    "Guidelines",
    "Hold",
    "Import",
    "Item",
    "ItemText",
    "Judge",
    "JudgeModel",
    "JudgeRun",
    "Link",
    "Member",
    "Model",
    "Person",
    "Pool",
    "RunState",
    "SignIn",
    "Skip",
    "Study",
    "Supply",
    "SupplyKind",
    "Verdict",
]
