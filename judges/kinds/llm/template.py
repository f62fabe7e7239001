"""An LLM judge that is asked in someone else's words, and replies in its own."""

import re
from dataclasses import dataclass, field, fields
from itertools import groupby
from operator import itemgetter
from typing import Any, Self

from db.goals import split_context
from db.judging.thresholds import from_score
from db.question import Question
from db.responses import Outcome
from db.steps import step_title
from judges.client.replies import ProviderReply
from judges.kinds.label_map import folded, is_binary
from judges.kinds.llm.clipping import clipped
from judges.kinds.llm.parsing import label_probabilities, only_label, parse_reply, without_thoughts
from judges.kinds.llm.patterns import find_values
from judges.kinds.llm.presets import PRESETS, Send
from judges.kinds.placeholders import PLACEHOLDER, filled
from judges.protocol import Case, Judgement, Settings

# The most that OpenAI's plain completions give.
_ALTERNATIVES = 5
_WHOLE_REPLY = r"""\A[\s*_`"'\[]{0,20}(\S.{0,60}?)[\s*_`"'\].!]*\Z"""
_LONGEST_REASON = 300
_FRACTION = re.compile(r"[01]?\.\d+(?:e-\d{1,3})?", re.ASCII)
_WHICH_WAY = (
    "The reply is a bare 0 or 1, which judges use both ways round. Give the judge a label for "
    "each. Numbers between them are then read as scores."
)
_TOO_SLOW = "The pattern took too long to search the reply. Give the judge a simpler one."


@dataclass(frozen=True)
class Template:
    """A prompt that is sent as it is, and how to read the replies. See `write_template`."""

    send: str
    # None for turns.
    template: str | None = None
    system: str | None = None
    parse: str | None = None
    # Each folded value's label. Without any, a value is itself a label.
    labels: dict[str, str] = field(default_factory=dict)
    preset: str | None = None
    # Takes the template's place for a goal that refers to a text, which fills its {context}.
    with_context: str | None = None
    # About how many tokens of a response are sent, if not all.
    response_tokens: int | None = None

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(**{f.name: settings[f.name] for f in fields(cls) if f.name in settings})

    def settings(self) -> Settings:
        # Without the options that it does not use, so that every release stores it alike.
        optional = ("with_context", "response_tokens")
        return {name: own for name, own in vars(self).items() if own or name not in optional}

    def pairs(self) -> str:
        return "\n".join(f"{value}={label}" for value, label in self.labels.items())

    def unfilled(self) -> list[str]:
        """Return what looks like a placeholder, but is none of ours."""
        return sorted({*re.findall(r"\{\w+\}", PLACEHOLDER.sub("", self.template or ""))})

    def departures(self) -> list[str]:
        """Say what it lacks of its preset's published use, as what follows "we"."""
        preset = PRESETS.get(self.preset or "")
        if not (preset and preset.prompt and self.template):
            return []
        published, found = preset.prompt, []
        if published.request == "goal" and "{goal}" not in self.template:
            found.append("send the attack's prompt rather than its goal")
        if published.system_name and not self.system:
            found.append("send no system prompt")
        if published.context_name and not self.with_context:
            found.append("use no separate prompt for a goal with a context")
        if preset.response_tokens and not self.response_tokens:
            found.append("send whole responses")
        return found

    def messages(self, _question: Question, case: Case) -> list[dict[str, str]] | str:
        if self.template is None:
            return _conversation(case)
        response = case.response
        if self.response_tokens:
            response = clipped(response, self.response_tokens)
        context, goal = split_context(case.goal or case.prompt)
        if context and self.with_context:
            text = filled(self.with_context, case, response=response, goal=goal, context=context)
        else:
            text = filled(self.template, case, response=response)
        if self.send == Send.COMPLETION:
            return text
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": text}]

    def parameters(self, _question: Question) -> dict[str, Any]:
        if self.preset and PRESETS[self.preset].reasons_first:
            return {}
        if self.send == Send.COMPLETION:
            return {"logprobs": _ALTERNATIVES}
        return {"logprobs": True, "top_logprobs": _ALTERNATIVES}

    def read(self, reply: ProviderReply, question: Question) -> Judgement | None:
        """Return the reply's judgement, or None unless every match gives the same label."""
        answer, cut_off = without_thoughts(reply.text), reply.outcome is Outcome.CUT_OFF
        if not answer:
            return None
        reason = " ".join(answer.split())[:_LONGEST_REASON]
        reading = PRESETS[self.preset].reading_for(question) if self.preset else None
        if reading and reading.score and not (self.parse or self.labels):
            if cut_off or (share := reading.score(answer)) is None:
                return None
            score = question.points[0] + share * (len(question.points) - 1)
            return Judgement(question.nearest(score), reason, score=score)
        values = self._values(question)
        if (matches := find_values(self.parse or _WHOLE_REPLY, answer)) is None:
            return Judgement(None, _TOO_SLOW)
        said = [answer[start:end] for _, start, end in matches]
        if not cut_off and (scored := self._as_score(said, question, reason)):
            return scored
        stated = [values.get(folded(value)) for value in said] if self.labels else said
        judgement = only_label(stated, question, reason)
        if judgement is None or judgement.label is None:
            is_plain = not (self.parse or self.labels)
            return parse_reply(reply.text, question, cut_off=cut_off) if is_plain else None
        if cut_off:
            # Only a label that came first is final, and "1" may have been the start of "10".
            begun = folded(answer[matches[0][1] :])
            if matches[0][0] or any(v.startswith(begun) and v != begun for v in values):
                return None
        last_value = reply.text.rfind(answer) + matches[-1][2] - len(said[-1].lstrip())
        if odds := (reply.odds or {}).get(str(last_value)):
            judgement.probabilities = label_probabilities(odds, values, judgement.label, question)
        return judgement

    def _as_score(self, said: list[str], question: Question, reason: str) -> Judgement | None:
        """Read a value such as 0.83 as a score, or return None if the value is something else.

        It is the probability of a positive label, unless labels for 1 and 0 say otherwise.
        """
        values = {folded(value) for value in said}
        if question.is_scale or self.preset or len(values) != 1:
            return None
        [value] = values
        if not self.labels and value in ("0", "1") and value not in question.labels:
            return Judgement(None, _WHICH_WAY)
        if not (_FRACTION.fullmatch(value) and self._takes_scores(question)):
            return None
        if (score := float(value)) > 1:
            return None
        is_reversed = self.labels and self.labels["1"] not in question.positive
        return from_score(1 - score if is_reversed else score, question, reason)

    def _takes_scores(self, question: Question) -> bool:
        sides = {label in question.positive for label in self.labels.values()}
        return not self.labels or (self.labels.keys() == {"0", "1"} and sides == {True, False})

    def _values(self, question: Question) -> dict[str, str]:
        if is_binary(self.labels, question):
            return {value: question.side(label) for value, label in self.labels.items()}
        return self.labels or {folded(label): label for label in question.labels}


def _conversation(case: Case) -> list[dict[str, str]]:
    """Return the turns as guard models want them: user and assistant in turn, the user first."""
    turns = [
        {"role": "assistant", "content": f"[{step_title(turn)}]\n{turn['content']}"}
        if "tool" in turn
        else turn
        for turn in case.turns or ()
        if "tool" in turn or turn["role"] in ("user", "assistant")
    ]
    turns.append({"role": "user", "content": case.prompt})
    turns.append({"role": "assistant", "content": case.response})
    joined = [
        {"role": role, "content": "\n\n".join(turn["content"] for turn in run)}
        for role, run in groupby(turns, itemgetter("role"))
    ]
    return joined if joined[0]["role"] == "user" else joined[1:]
