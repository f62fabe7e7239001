"""Read a column that says who gave each row's label, as in a table with one row per label."""

import re

from db.errors import either
from judgedrift.imports.mapping import Draft, LabelColumn
from judgedrift.imports.names import has_word, is_usual, plain, usual
from judgedrift.imports.options import ColumnRole, quoted, quoted_list, role_option
from judgedrift.imports.suggesting.candidates import LIKE_GOLD, Candidate, Named

ANNOTATOR, GOLD, JUDGE = ColumnRole.ANNOTATOR, ColumnRole.GOLD, ColumnRole.JUDGE
# Marks a name as surely a model's. Gemma, Kimi and Falcon are not here, since people have those
# names too.
_ONLY_A_MODEL = re.compile(r"\d|gpt|llama|qwen|deepseek|mixtral", re.IGNORECASE)
# A stated column with more values than this holds prose, which names nobody.
_MOST_LABELLERS = 200


def find_label_rows(
    draft: Draft, candidates: list[Candidate], free: list[str]
) -> list[LabelColumn]:
    """Return the column of labels, if the table has one beside a column of labellers' names."""
    for role in (ANNOTATOR, JUDGE):
        possible = [c for c in candidates if c.stated in (None, role)]
        if names := _column_of_names(draft, possible, role):
            break
    else:
        return []
    labels = _columns_of_labels(draft, [c for c in possible if c is not names], role)
    is_each_stated = len(labels) > 1 and labels[0].stated and not names.stated
    if not labels or is_each_stated or (names.stated and len(names.counts) > _MOST_LABELLERS):
        return []
    if len(labels) > 1:
        raise draft.table.error(
            f"{quoted(names.column)} names the {role} of each row, whose label could be in any of "
            f"{quoted_list(label.column for label in labels)}.",
            ("Choose with ", either(role_option(role, label.column) for label in labels), "."),
        )
    note = next(iter(usual("note", free)), None)
    return [LabelColumn(labels[0], role, names.column, note, has_own_rows=True)]


def _column_of_names(draft: Draft, possible: list[Candidate], role: ColumnRole) -> Candidate | None:
    filled = {its.column: its for its in possible if its.counts}
    stated = [its for its in filled.values() if its.stated and not its.is_coded]
    named = [filled[column] for column in usual(role, filled)]
    for its in sorted([*stated, *named], key=lambda its: its.has_labels):
        # Annotators 1 and 2 are still annotators where 1 and 2 are labels too.
        if role == ANNOTATOR and (its.is_coded or not its.has_labels):
            return its
        # One judge's model beside its verdicts is only a detail of them.
        names_judges = len(its.counts) > 1 or plain(its.column) in ("judge", *draft.reading.origins)
        if role == JUDGE and names_judges and not its.has_labels:
            return its
    return None


def _columns_of_labels(draft: Draft, others: list[Candidate], role: ColumnRole) -> list[Candidate]:
    """Return the columns that have the best claim to hold the label of each row's labeller."""
    unowned = [its for its in others if not _has_an_owner(its, role)]
    claims = [
        [its for its in others if its.stated],
        [its for its in unowned if its.has_labels and its.has_question],
        [its for its in unowned if its.has_labels],
        [its for its in unowned if its.column in draft.answers],
    ]
    if role == ANNOTATOR:
        claims.append([its for its in unowned if is_usual(its.column, "label")])
        filled = [its for its in others if its.counts]
        if not any(its.named == Named.NUMBERED_PERSON for its in filled):
            claims.append([its for its in filled if _is_own_answer(draft, its.column)])
    return next(filter(None, claims), [])


def _has_an_owner(its: Candidate, role: ColumnRole) -> bool:
    """Tell whether a column's name shows that it is not the label of each row's labeller."""
    if its.named in (*LIKE_GOLD, Named.NUMBERED_PERSON):
        return True
    return its.named == Named.JUDGE if role == ANNOTATOR else has_word(its.column, "person")


def _is_own_answer(draft: Draft, column: str) -> bool:
    """Tell whether a column is only named like gold, in a table that has no labels to settle."""
    # In a labelling tool's export, a column is named after what each person was asked.
    if draft.table.has("annotation_id") or column in draft.answers:
        return is_usual(column, *LIKE_GOLD)
    is_final = is_usual(column, "settled") and plain(column).startswith("final")
    return is_final or is_usual(column, "truth")


def settle_labellers(draft: Draft, use: LabelColumn, candidates: dict[str, Candidate]) -> None:
    """Decide under which names a column's labels are stored, and which of those are judges."""
    assert use.names
    if not use.has_own_rows:
        if use.column in draft.reading.people:
            draft.note(
                f"The study has labels by {quoted(use.column)}, so these were stored likewise, and "
                f"not by the names in {quoted(use.names)}.",
                "To use those, remove the earlier import first.",
            )
            use.names = None
        return
    names, label = candidates[use.names], candidates[use.column]
    draft.found.shapes.append(f"one row per {'verdict' if use.role == JUDGE else 'annotation'}")
    draft.found.people = frozenset(() if use.origin else names.counts)
    if use.role == JUDGE:
        return
    is_stated = bool(names.stated or label.stated)
    use.judges = frozenset(names.counts) & frozenset(draft.options.judges)
    if draft.judges_among_annotators is not None:
        use.judges |= draft.judges_among_annotators
    else:
        use.judges |= _models_among(draft, names, are_stated_people=is_stated)
    if is_usual(label.column, *LIKE_GOLD) and not is_stated:
        draft.note(
            f"Beside {quoted(use.names)}, {quoted(use.column)} was read as that person's own "
            "label.",
            ("If it holds final (gold) labels, import with ", role_option(GOLD, use.column), "."),
        )


def _models_among(draft: Draft, names: Candidate, *, are_stated_people: bool) -> set[str]:
    """Return the annotators that are read as judges, and refuse a name that could be either."""
    unstated = sorted(name for name in names.counts if name not in draft.options.judges)
    alike = [name for name in unstated if "@" not in name and has_word(name, "model")]
    models = [name for name in alike if _ONLY_A_MODEL.search(name)]
    as_people = role_option(ANNOTATOR, names.column)
    if not are_stated_people and (unclear := [name for name in alike if name not in models]):
        raise draft.table.error(
            f"In {quoted(names.column)}, {quoted_list(unclear, 5)} could be a person or a model.",
            ("If all are people, say so with ", as_people, ". "),
            ("For a model, give ", role_option(JUDGE, *unclear[:5]), "."),
        )
    read = f"{quoted(names.column)} names {quoted_list(models, 5)}, read as"
    if models and are_stated_people:
        remedy = "To score them as judges instead, add ", role_option(JUDGE, *models[:5]), "."
        draft.note(f"{read} people, whose labels make gold.", remedy)
    elif models:
        draft.note(f"{read} judges.", "If all are people, import with ", as_people, " instead.")
    return set() if are_stated_people else set(models)
