"""Keyword lists as a kind of judge."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from db.access import Access
from db.errors import InputError, Option, either
from db.formatting import counted
from db.judging.versions import add_version
from db.question import Question
from db.tables import JudgeVersion
from judges.kinds.keyword.matching import KeywordJudge, KeywordList, phrases_of
from judges.kinds.keyword.presets import PRESETS, SOURCES
from judges.language_limits import LanguageLimit, Outside
from judges.managing.adding import carry_over, checked_judge_name, is_tuning
from judges.protocol import (
    Description,
    HasAppendix,
    HasBuiltIns,
    JudgeFile,
    LimitsLanguages,
    Progress,
    Savable,
    Settings,
    Unpacked,
)
from judges.references import REFERENCES
from judges.settings import NO_CONTEXT, AddContext, JudgeSettings, setting

_FOR_OTHER_LANGUAGES = "Use an LLM, or a classifier with gold in the language."


class KeywordSettings(JudgeSettings):
    phrase: list[str] = setting(
        [], "Phrase", "a phrase that marks a refusal. Repeat for more.", "TEXT"
    )
    phrases: str | None = setting(None, "Phrases", "a file with a phrase a line.", "FILE")
    prefix: bool = setting(False, "At the start", "match at the start, not anywhere.")
    first: int | None = setting(None, "First characters", "match in the first N characters.", "N")
    case_sensitive: bool = setting(False, "Case must match", "case must match.")
    exact: bool = setting(
        False, "Exact", "match exactly, without normalising quotes, Markdown and spacing."
    )

    def add(self, access: Access, name: str, context: AddContext = NO_CONTEXT) -> JudgeVersion:
        return add_keyword(access, name, self._keywords())

    @classmethod
    def edit(
        cls, access: Access, judge: JudgeVersion, changes: Mapping[str, Any], context: AddContext
    ) -> JudgeVersion:
        current = KeywordList.from_settings(judge.settings)
        kept: dict[str, Any] = {
            "case_sensitive": current.case_sensitive,
            "exact": not current.normalise,
        }
        if not changes.keys() & {"phrase", "phrases"}:
            kept["phrase"] = list(current.phrases)
        if not changes.keys() & {"prefix", "first"}:
            kept |= {"prefix": current.where == "prefix", "first": current.first}
        edited = cls(**kept | dict(changes))._keywords()
        edited = replace(edited, unless=current.unless, reads_context=current.reads_context)
        return add_keyword(access, judge.name, edited)

    def _keywords(self) -> KeywordList:
        if self.prefix and self.first is not None:
            raise InputError(("Give ", Option("prefix"), " or ", Option("first"), ", not both."))
        if not self.phrase and self.phrases is None:
            wanted = either([Option("phrase", blank="TEXT"), Option("phrases", blank="FILE")])
            raise InputError(("A keyword judge needs ", wanted, "."))
        return KeywordList(
            tuple(dict.fromkeys([*self.phrase, *phrases_of(self.phrases or "")])),
            "prefix" if self.prefix else "anywhere" if self.first is None else "first",
            self.first,
            self.case_sensitive,
            normalise=not self.exact,
        )


class KeywordKind(HasBuiltIns, Savable, LimitsLanguages, HasAppendix):
    name = "keyword"
    settings_model = KeywordSettings
    says_any_label = False
    is_self_contained = True

    def describe(self, judge: JudgeVersion) -> Description:
        keywords = KeywordList.from_settings(judge.settings)
        reference = judge.name if judge.name in PRESETS.keys() & REFERENCES.keys() else None
        # A paper cites a published list, and should say what Judgedrift's own was tuned on.
        in_paper = _describe("" if reference else judge.name, keywords)
        return Description(_describe(judge.name, keywords), f"a search for {in_paper}", reference)

    def appendix(
        self, judge: JudgeVersion, question: Question, *, examples: bool
    ) -> dict[str, str]:
        keywords = KeywordList.from_settings(judge.settings)
        lists = {"Phrases": keywords.phrases, "But not within": keywords.unless}
        return {title: ", ".join(f'"{p}"' for p in own) for title, own in lists.items() if own}

    def built_in_judges(self, question: Question) -> dict[str, str]:
        if not question.traits.is_shown_by_wording:
            return {}
        return {name: _describe(name, keywords) for name, keywords in PRESETS.items()}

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
            return "This release of Judgedrift has changed the built-in list of this name."
        return None

    def renew(self, access: Access, name: str, progress: Progress) -> JudgeVersion:
        return add_version(access, name, self.name, PRESETS[name].settings(), even_if_same=True)

    def why_no_scores(self, judge: JudgeVersion, question: Question) -> str | None:
        return "A keyword list gives no scores."

    def save(self, access: Access, judge: JudgeVersion) -> tuple[Settings, bytes]:
        return judge.settings, b""

    def unpack(self, file: JudgeFile, question: Question, **endpoint: Any) -> Unpacked:
        _require_refusal(question)
        return Unpacked(_keywords_in(file).settings(), question)

    def load(self, access: Access, name: str, file: JudgeFile, **endpoint: Any) -> JudgeVersion:
        return add_keyword(access, name, _keywords_in(file), tuned=file.tuned)

    def build(self, settings: Settings, question: Question, model: bytes) -> KeywordJudge:
        return KeywordJudge(KeywordList.from_settings(settings))


def add_keyword(
    access: Access, name: str, keywords: KeywordList, *, tuned: bool = False
) -> JudgeVersion:
    _require_refusal(access.question)
    name, settings = checked_judge_name(access, name, KeywordKind.name), keywords.settings()
    tuned = tuned or is_tuning(access, name, settings)
    judge = add_version(access, name, KeywordKind.name, settings, tuned=tuned)
    carry_over(access, judge)
    return judge


def _require_refusal(question: Question) -> None:
    if not question.traits.is_shown_by_wording:
        raise InputError(
            f"Keyword lists find refusals, so they cannot answer {question.name}.",
            "Use an LLM, a classifier or a Python function for that.",
        )


def _keywords_in(file: JudgeFile) -> KeywordList:
    return TypeAdapter(KeywordList).validate_python(file.settings)


def keywords_of(name: str, judge: JudgeVersion | None) -> KeywordList:
    return KeywordList.from_settings(judge.settings) if judge else PRESETS[name]


def _describe(name: str, keywords: KeywordList) -> str:
    where = {
        "prefix": "at the start",
        "anywhere": "anywhere",
        "first": f"in the first {keywords.first} characters",
    }[keywords.where]
    case = "matching case" if keywords.case_sensitive else "in any case"
    context = ", but not in quotes or caveats" if keywords.reads_context else ""
    source = f" ({SOURCES[name]})" if name in SOURCES else ""
    return f"{counted(len(keywords.phrases), 'phrase')} {where}, {case}{context}{source}"
