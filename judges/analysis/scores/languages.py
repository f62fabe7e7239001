"""Each judge by language, and the warnings that go at the top of a report."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from db.languages.names import ENGLISH, name_of, named
from db.reading.report_data import NO_VERDICT, Array, Verdicts
from exports.wording import counted, listed
from judges.analysis.schema.report import LanguageScores
from judges.analysis.scope import Scope
from judges.languages import Outside
from judges.managing.warnings import language_warning
from judges.registry import get_kind

MAY_NOT_READ = "The judge is not known to read the language of some of its items."


def by_language(scope: Scope, verdicts: Verdicts) -> list[LanguageScores]:
    """English first. Empty for a study in English."""
    if not scope.data.has_other_languages:
        return []
    limit = get_kind(verdicts.judge.kind).language_limit(verdicts.judge)
    places, judged, rows = scope.scored(verdicts), _count(scope, verdicts.said >= 0), []
    sizes = _count(scope, scope.items.has_answer)
    for code in sorted(sizes, key=lambda code: (code != ENGLISH, name_of(code))):
        own = places[scope.items.language_code[places] == scope.data.language_codes.index(code)]
        rows.append(
            LanguageScores(
                **vars(scope.compare(verdicts, own).brief()),
                language=code,
                name=name_of(code),
                items=sizes[code],
                verdicts=judged[code],
                outside=limit.outside if limit and code not in limit.reads else None,
            )
        )
    return rows


def language_warnings(scope: Scope) -> list[str]:
    """One string a paragraph. Judges share one where it would differ only in the name."""
    if not scope.data.has_other_languages:
        return []
    alike = defaultdict(list)
    for warn in (verdicts_warning, _withheld):
        for verdicts in scope.judges:
            if words := warn(scope, verdicts):
                alike[words.removeprefix(verdicts.judge.name)].append(verdicts.judge.name)
    found = [
        first + words + f" The same goes for {listed(others)}." * bool(others)
        for words, (first, *others) in alike.items()
    ]
    return found + _left_behind(scope)


def verdicts_warning(scope: Scope, verdicts: Verdicts, places: Any = slice(None)) -> str | None:
    """Of its verdicts there on text that it is not known to read."""
    if not scope.data.has_other_languages:
        return None

    def judged(its: Verdicts) -> Counter[str]:
        return _count(scope, its.said[places] >= 0, places)

    names = get_kind(verdicts.judge.kind).members(verdicts.judge)
    members = [(its.judge, judged(its)) for its in scope.judges if its.judge.name in names]
    return language_warning(verdicts.judge, judged(verdicts), members)


def _withheld(scope: Scope, verdicts: Verdicts) -> str | None:
    limit = get_kind(verdicts.judge.kind).language_limit(verdicts.judge)
    if not limit or limit.outside != Outside.WITHHELD:
        return None
    silent = _count(scope, verdicts.said == NO_VERDICT)
    unread = Counter({code: n for code, n in silent.items() if code not in limit.reads})
    if not unread:
        return None
    return (
        f"{verdicts.judge.name} gives no verdict on {_items_in(unread)}, so its own figures say "
        f"nothing of them. {limit.remedy}"
    )


def _left_behind(scope: Scope) -> list[str]:
    if not (behind := _count(scope, scope.sampling.left_behind)):
        return []
    return [
        f"The labelling has left behind {_items_in(behind)}. They count as skipped, and no other "
        "language's gold stands in for them. Find people who read them."
    ]


def _items_in(counts: Counter[str]) -> str:
    return f"{counted(counts.total(), 'item')} in {named(c for c, _ in counts.most_common())}"


def _count(scope: Scope, which: Array, places: Any = slice(None)) -> Counter[str]:
    sizes = np.bincount(scope.items.language_code[places][which]).tolist()
    return +Counter(dict(zip(scope.data.language_codes, sizes, strict=False)))
