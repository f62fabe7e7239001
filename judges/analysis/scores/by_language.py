"""Each judge's scores by language, and where it has judged text that it is not known to read."""

from collections import Counter
from typing import Any

import numpy as np

from db.languages.names import ENGLISH, name_of
from db.reading.report_data import NO_VERDICT, Array, Verdicts
from judges.analysis.schema.report import LanguageScores
from judges.analysis.scope import Scope
from judges.managing.versions import language_limit, member_versions


def by_language(scope: Scope, verdicts: Verdicts) -> list[LanguageScores]:
    """Score a judge in each language, English first. A study in English gets no rows."""
    if not scope.data.has_other_languages:
        return []
    limit = language_limit(verdicts.judge)
    sizes, judged, silent = (
        count_by_language(scope, scope.items.has_answer & which)
        for which in (True, verdicts.said >= 0, verdicts.said == NO_VERDICT)
    )
    places, rows = scope.scored(verdicts), []
    for code in sorted(sizes, key=lambda code: (code != ENGLISH, name_of(code))):
        own = places[scope.items.language_code[places] == scope.data.language_codes.index(code)]
        rows.append(
            LanguageScores(
                **vars(scope.compare(verdicts, own).brief()),
                language=code,
                name=name_of(code),
                items=sizes[code],
                verdicts=judged[code],
                no_verdict=silent[code],
                outside=limit.outside if limit and code not in limit.reads else None,
            )
        )
    return rows


def judges_unread_text(scope: Scope, verdicts: Verdicts, places: Any = slice(None)) -> bool:
    """Whether it, or a member of its panel, judged any of these in a language that it lacks."""
    if not scope.data.has_other_languages:
        return False
    if limit := language_limit(verdicts.judge):
        judged = count_by_language(scope, verdicts.said[places] >= 0, places)
        return bool(judged.keys() - limit.reads)
    return bool(unreliable_members(scope, verdicts, places))


def unreliable_members(scope: Scope, panel: Verdicts, places: Any = slice(None)) -> list[str]:
    """Return the members whose votes a panel counts on text that they are not known to read."""
    names = member_versions(panel.judge)
    members = (own for own in scope.judges if own.judge.name in names)
    if not (panel.said[places] >= 0).any():
        return []
    return [own.judge.name for own in members if judges_unread_text(scope, own, places)]


def count_by_language(scope: Scope, which: Array, places: Any = slice(None)) -> Counter[str]:
    sizes = np.bincount(scope.items.language_code[places][which]).tolist()
    return +Counter(dict(zip(scope.data.language_codes, sizes, strict=False)))
