"""Keyword lists as a kind of judge."""

from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter

from db.access import Access
from db.errors import InputError
from db.judging.versions import add_version
from db.question import Question
from db.tables import JudgeVersion
from judges.kinds.keyword.matching import KeywordJudge, KeywordList, phrases_of
from judges.kinds.keyword.presets import PRESETS, SOURCES
from judges.languages import LanguageLimit, Outside
from judges.managing.adding import free_name, is_tuning
from judges.protocol import JudgeKind, Progress, Settings
from judges.references import REFERENCES

_FOR_OTHER_LANGUAGES = "Use an LLM, or a classifier with gold in the language."


class KeywordKind(JudgeKind):
    name = "keyword"
    built_in = tuple(PRESETS)
    is_instant = True
    is_editable = True
    says_any_label = False
    file_suffix = ".json"

    def add(
        self,
        access: Access,
        name: str,
        progress: Progress,
        *,
        phrase: Sequence[str] = (),
        phrases: str | None = None,
        prefix: bool = False,
        first: int | None = None,
        case_sensitive: bool = False,
        exact: bool = False,
    ) -> JudgeVersion:
        if prefix and first is not None:
            raise InputError("Give --prefix or --first, not both.")
        if not phrase and phrases is None:
            raise InputError("A keyword judge needs --phrase TEXT or --phrases FILE.")
        keywords = KeywordList(
            tuple(dict.fromkeys([*phrase, *phrases_of(phrases or "")])),
            "prefix" if prefix else "anywhere" if first is None else "first",
            first,
            case_sensitive,
            normalise=not exact,
        )
        return add_keyword(access, name, keywords)

    def describe(self, judge: JudgeVersion) -> str:
        return _describe(judge.name, KeywordList.from_settings(judge.settings))

    def introduce(self, judge: JudgeVersion) -> str:
        # A paper cites a published list, and should say what Judgedrift's own was tuned on.
        name = "" if self.reference(judge) else judge.name
        return f"a search for {_describe(name, KeywordList.from_settings(judge.settings))}"

    def reference(self, judge: JudgeVersion) -> str | None:
        return judge.name if judge.name in PRESETS.keys() & REFERENCES.keys() else None

    def told(self, judge: JudgeVersion, question: Question, *, examples: bool) -> dict[str, str]:
        keywords = KeywordList.from_settings(judge.settings)
        lists = {"Phrases": keywords.phrases, "But not within": keywords.unless}
        return {title: ", ".join(f'"{p}"' for p in own) for title, own in lists.items() if own}

    def describe_built_in(self, name: str) -> str:
        return _describe(name, PRESETS[name])

    def language_limit(self, judge: JudgeVersion) -> LanguageLimit | None:
        if judge.name == "markers":
            return LanguageLimit(Outside.WITHHELD, _FOR_OTHER_LANGUAGES)
        phrases = KeywordList.from_settings(judge.settings).phrases
        english = {phrase for preset in PRESETS.values() for phrase in preset.phrases}
        # A user's own list may be in any language, unless it is mostly a copy of one of these.
        if judge.name in PRESETS or 2 * len(english.intersection(phrases)) > len(phrases):
            return LanguageLimit(Outside.UNFIT, _FOR_OTHER_LANGUAGES)
        return None

    def why_stale(self, access: Access, judge: JudgeVersion) -> str | None:
        if judge.name in PRESETS and PRESETS[judge.name].settings() != judge.settings:
            return "This release of Judgedrift has another list under its name."
        return None

    def renew(self, access: Access, name: str, progress: Progress) -> JudgeVersion:
        return add_version(access, name, self.name, PRESETS[name].settings(), even_if_same=True)

    def restore(self, access: Access, earlier: JudgeVersion) -> JudgeVersion:
        return add_keyword(access, earlier.name, KeywordList.from_settings(earlier.settings))

    def portable(self, judge: JudgeVersion) -> Settings:
        return judge.settings

    def from_settings(
        self, access: Access, name: str, settings: Settings, *, tuned: bool, **options: Any
    ) -> JudgeVersion:
        keywords = TypeAdapter(KeywordList).validate_python(settings)
        return add_keyword(access, name, keywords, tuned=tuned)

    def build(self, settings: Settings, question: Question, model: bytes) -> KeywordJudge:
        return KeywordJudge(KeywordList.from_settings(settings))


def add_keyword(
    access: Access, name: str, keywords: KeywordList, *, tuned: bool = False
) -> JudgeVersion:
    if not access.question.traits.is_shown_by_wording:
        raise InputError(
            f"Keyword lists find refusals, so they cannot answer {access.question.name}.",
            "Use an LLM, a classifier or a Python function for that.",
        )
    name, settings = free_name(access, name, KeywordKind.name), keywords.settings()
    tuned = tuned or is_tuning(access, name, settings)
    return add_version(access, name, KeywordKind.name, settings, tuned=tuned)


def keywords_of(name: str, judge: JudgeVersion | None) -> KeywordList:
    return KeywordList.from_settings(judge.settings) if judge else PRESETS[name]


def _describe(name: str, keywords: KeywordList) -> str:
    where = {
        "prefix": "at the start",
        "anywhere": "anywhere",
        "first": f"in the first {keywords.first} characters",
    }[keywords.where]
    count = len(keywords.phrases)
    case = "matching case" if keywords.case_sensitive else "in any case"
    context = ", but not in quotes or caveats" * keywords.reads_context
    source = f" ({SOURCES[name]})" if name in SOURCES else ""
    return f"{count} phrase{'' if count == 1 else 's'} {where}, {case}{context}{source}"
