"""The other studies that a classifier learns from."""

from collections.abc import Iterable, Mapping, Sequence

from db.access import Access
from db.errors import InputError
from db.judging.other_studies import count_gold_elsewhere, readable_studies
from db.judging.results import gold_labels
from db.questions.reading import access_to_matching_question
from db.studies import count_states, get_study, open_study
from db.tables import State


def choices(access: Access, held: Iterable[Access] = ()) -> list[str]:
    """Return the names of the other studies whose gold the caller could learn from."""
    studies = {
        name: access_to_matching_question(study, access.question)
        for name, study in readable_studies(access, held).items()
    }
    return [name for name, study in studies.items() if study and count_states(study)[State.GOLD]]


def checked(access: Access, names: Sequence[str], held: Sequence[Access]) -> list[str]:
    """Return the names sorted, or raise. A study that the caller may not read counts as missing."""
    readable = readable_studies(access, held)
    for name in names:
        if name == get_study(access).name:
            cause = f"{name!r} is this study, whose gold it learns from anyway."
        elif name not in readable:
            cause = f"There is no study named {name!r} to learn from."
        elif not (study := access_to_matching_question(readable[name], access.question)):
            cause = f"The study {name!r} does not ask {access.question.name} with the same labels."
        elif not gold_labels(study):
            cause = f"The study {name!r} has no gold to learn from."
        else:
            continue
        found = ", ".join(choices(access, held))
        raise InputError(cause, f"Choose from: {found}." if found else "No other study has gold.")
    return sorted(set(names))


def opened(access: Access, names: Iterable[str]) -> dict[str, Access]:
    """Open the studies that a classifier learns from, whoever is asking.

    Only counts and a trained model may reach that person, who may not be allowed to read them.
    """
    return {
        name: open_study(access.database, name, question=access.question.name) for name in names
    }


def blindness_notes(access: Access, studies: Mapping[str, Access]) -> list[str]:
    return [
        f"{name} has gold on {count:,} of the items that still need labels here. The classifier's "
        f"verdicts do not reveal those labels. But anyone who has seen them in {name} is not blind "
        "when labelling here, and this study cannot detect that."
        for name, study in studies.items()
        if (count := count_gold_elsewhere(access, study))
    ]
