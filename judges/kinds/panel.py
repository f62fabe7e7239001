"""A judge that takes the majority of other judges."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Self

from db.access import Access
from db.errors import InputError, Option
from db.judging.cases import Vote
from db.judging.results import has_judged_gold, has_late_votes
from db.judging.versions import add_version, before_tuning, find_judge, judge_versions
from db.question import Question
from db.tables import JudgeVersion
from judges.managing.adding import checked_judge_name
from judges.managing.versions import get_judge, kind_of, require_same_question, with_version
from judges.protocol import (
    Case,
    Description,
    HasMembers,
    Judgement,
    Progress,
    Renewable,
    Settings,
)
from judges.settings import NO_CONTEXT, AddContext, JudgeSettings, setting


class Panel:
    """Gives the label of more than half of the members that gave one, or on a scale their mean.

    When a member says only positive or not, the whole panel votes on that.
    """

    def __init__(self, names: Sequence[str], question: Question, *, binary: bool) -> None:
        self._names, self._question, self._binary = names, question, binary

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]:
        return [
            replace(self._judge(case.votes), seen_prompt=any(v.seen_prompt for v in case.votes))
            for case in cases
        ]

    def _judge(self, votes: Sequence[Vote]) -> Judgement:
        question, labels = self._question, [vote.label for vote in votes if vote.label]
        if not labels:
            return Judgement(None, "No member gave a verdict.")
        said = zip(self._names, map(self._words, votes), strict=True)
        listed = ", ".join(f"{name}: {words}" for name, words in said)
        if question.is_scale:
            mean = fmean(_number(vote) for vote in votes if vote.label)
            return Judgement(question.nearest(mean), f"The mean of {listed}.", score=mean)
        tally = Counter(map(question.side, labels) if self._binary else labels)
        leader, count = tally.most_common(1)[0]
        if 2 * count <= tally.total():
            return Judgement(None, f"No majority ({listed}).")
        return Judgement(leader, f"{count} of {tally.total()} ({listed}).")

    def _words(self, vote: Vote) -> str:
        if vote.label is None:
            return "no verdict"
        if self._question.is_scale:
            return f"{_number(vote):.3g}"
        if self._binary:
            return self._question.side_words(is_positive=vote.label in self._question.positive)
        return self._question.shown(vote.label).lower()


def _number(vote: Vote) -> float:
    return float(vote.label or "nan") if vote.score is None else vote.score


class PanelSettings(JudgeSettings):
    member: list[str] = setting(
        [], "Members", "a judge that votes in the panel. Repeat for more.", "NAME"
    )

    @classmethod
    def of(cls, judge: JudgeVersion) -> Self:
        return cls(member=list(PanelKind().members(judge)))

    def add(self, access: Access, name: str, context: AddContext = NO_CONTEXT) -> JudgeVersion:
        return add_panel(access, name, self.member)


class PanelKind(Renewable, HasMembers):
    name = "panel"
    settings_model = PanelSettings
    follows_study = True

    def describe(self, judge: JudgeVersion) -> Description:
        members, vote = self.members(judge), "mean" if judge.settings.get("mean") else "majority"
        names = ", ".join(f"{name} v{number}" for name, number in members.items())
        return Description(
            f"{vote.capitalize()} of {names}", f"the {vote} of {len(members)} other judges"
        )

    def why_no_scores(self, judge: JudgeVersion, question: Question) -> str | None:
        return "A panel counts votes, and gives no scores."

    def members(self, judge: JudgeVersion) -> dict[str, int]:
        return {member["name"]: member["version"] for member in judge.settings["members"]}

    def why_stale(self, access: Access, judge: JudgeVersion) -> str | None:
        members = [found for name in self.members(judge) if (found := find_judge(access, name))]
        if _settings(access, members) != judge.settings:
            return "A member has a new version, or is gone."
        if any(member.tuned for member in members) and not judge.tuned:
            return "A member has been tuned on gold."
        if has_late_votes(access, judge, members):
            return "A member has given verdicts since the panel voted."
        return None

    def renew(self, access: Access, name: str, progress: Progress) -> JudgeVersion:
        members = [get_judge(access, member) for member in self.members(get_judge(access, name))]
        return _add_version(access, name, members, even_if_same=True)

    def build(self, settings: Settings, question: Question, model: bytes) -> Panel:
        return Panel(
            [member["name"] for member in settings["members"]], question, binary=settings["binary"]
        )


def add_panel(access: Access, name: str, members: Sequence[str]) -> JudgeVersion:
    name = checked_judge_name(access, name, PanelKind.name)
    if len(set(members)) < max(2, len(members)):
        raise InputError(
            "A panel needs at least two members, each named once.",
            ("Give them with ", Option("member", blank="NAME"), "."),
        )
    for member in members:
        require_same_question(access, member)
        if isinstance(kind_of(access, member), PanelKind):
            raise InputError(f"{member} is a panel, and cannot be a member of one.")
    return _add_version(access, name, [with_version(access, member) for member in members])


def _add_version(
    access: Access, name: str, members: Sequence[JudgeVersion], *, even_if_same: bool = False
) -> JudgeVersion:
    settings, tuned = _settings(access, members), any(member.tuned for member in members)
    names, undoes_tuning = {one.name for one in members}, False
    if (versions := judge_versions(access, name)) and not tuned:
        if untuned := before_tuning(versions):
            undoes_tuning = PanelKind().members(untuned).keys() == names
        is_regrouped = PanelKind().members(versions[0]).keys() != names
        tuned = is_regrouped and has_judged_gold(access, versions)
    traits = {"binary": settings["binary"], "tuned": tuned, "even_if_same": even_if_same}
    return add_version(
        access, name, PanelKind.name, settings, undoes_tuning=undoes_tuning, **traits
    )


def _settings(access: Access, members: Sequence[JudgeVersion]) -> Settings:
    return {
        "members": [{"name": member.name, "version": member.version} for member in members],
        "binary": any(member.binary for member in members),
    } | ({"mean": True} if access.question.is_scale else {})
