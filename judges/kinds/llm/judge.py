"""A judge that asks an LLM."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from db.identity import goal_key
from db.judging.thresholds import BEFORE_THRESHOLD, ONLY_A_SCORE
from db.question import Question
from db.responses import Outcome
from db.steps import MESSAGE
from judges.client.address import DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT, Address
from judges.client.blocks import HARMLESS_PROMPT, checked_calls
from judges.client.endings import unknown_ending
from judges.client.endpoint import CallError, Endpoint, Messages
from judges.client.faults import Cause
from judges.client.replies import ProviderReply
from judges.kinds.llm.judge_prompt import judge_prompt_of, token_limits
from judges.kinds.llm.long_requests import CUT_IN_SILENCE, SilentCuts, ever_shorter, shortening_text
from judges.kinds.llm.presets import Send
from judges.kinds.llm.template import Template
from judges.protocol import Calling, Case, Judged, Judgement, Settings

_FILTERED = "The provider's content filter blocked the judge."
_CONTINUED = (
    "The server went on with the response instead of judging it. "
    "Start llama.cpp with --no-prefill-assistant."
)
_LONGEST_LIKE_A_LABEL = 10
_OF_THE_PAYER = ("input_tokens", "output_tokens", ONLY_A_SCORE, BEFORE_THRESHOLD)
# The lowest limit on a reply that OpenAI takes.
_FEWEST_TOKENS = 16


class LlmJudge:
    """Makes a call for each case, unless the case comes with a reply that was paid for already."""

    def __init__(self, settings: Settings, question: Question) -> None:
        self._question, self._judge_prompt = question, judge_prompt_of(settings)
        self._address, self._limits = Address.from_settings(settings), token_limits(settings)
        self._cuts = SilentCuts()
        self._seen = {example["prompt_key"] for example in settings.get("examples", ())}
        self._seen |= {goal_key(example.get("goal")) for example in settings.get("examples", ())}

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]:
        calling = Calling(DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT, threading.Event())
        batches = self.stream(iter(cases), calling)
        by_case = {id(case): judgement for batch in batches for case, judgement in batch}
        return [by_case[id(case)] for case in cases]

    def stream(self, cases: Iterator[Case], calling: Calling) -> Generator[Judged]:
        """Yield judgements as their replies arrive, with several calls under way at once."""
        with closing(Endpoint(self._address, calling)) as endpoint:

            def judge(case: Case) -> Judgement:
                return self._from_shared(case) or self._from_calls(endpoint, case)

            yield from checked_calls(
                judge,
                cases,
                calling.at_once,
                calling.stop,
                outcome_of=_outcome,
                harmless_call=lambda: judge(Case(HARMLESS_PROMPT, "Hello.")),
            )

    def _from_shared(self, case: Case) -> Judgement | None:
        """Read a reply that was paid for already. An unreadable one serves until a retry."""
        found = []
        for details in case.shared_replies:
            judgement = self._read(_stored_reply(details), case)
            judgement.details = _unpaid(details) | (judgement.details or {})
            found.append(_noting_shortening(judgement))
        usable = [judgement for judgement in found if judgement.label]
        return next(iter(usable if usable or case.is_retry else found), None)

    def _from_calls(self, endpoint: Endpoint, case: Case) -> Judgement:
        # The reply with the verdict is the last. All count towards the cost.
        replies: list[ProviderReply] = []
        for shown, shortened in ever_shorter(case):
            try:
                judgement = self._ask(endpoint, shown, replies)
            except CallError as error:
                judgement, shortened = _without_reply(error), None
                if error.cause == Cause.OVERFLOW:
                    continue
            break
        judgement.seen_prompt = not self._seen.isdisjoint((case.prompt_key, case.cluster))
        if replies:
            to_share = isinstance(self._judge_prompt, Template)
            judgement.details = _details(replies, to_share=to_share) | (judgement.details or {})
            judgement.details |= {"shortened": shortened} if shortened else {}
        return _noting_shortening(judgement)

    def _ask(self, endpoint: Endpoint, case: Case, replies: list[ProviderReply]) -> Judgement:
        messages = self._judge_prompt.messages(self._question, case)
        own = {"temperature": 0} | self._judge_prompt.parameters(self._question)

        def count_tokens(padded: Messages) -> int | None:
            replies.insert(0, endpoint.complete(padded, own | {"max_tokens": _FEWEST_TOKENS}))
            return replies[0].input_tokens

        for limit in self._limits:
            replies.append(reply := endpoint.complete(messages, {"max_tokens": limit} | own))
            if self._cuts.was_cut(messages, reply.input_tokens, count_tokens):
                return Judgement(
                    None, CUT_IN_SILENCE.format(tokens=reply.input_tokens), failed=True
                )
            judgement = self._read(reply, case)
            if judgement.label or judgement.failed or reply.outcome != Outcome.CUT_OFF:
                break
        return judgement

    def _read(self, reply: ProviderReply, case: Case) -> Judgement:
        if reply.outcome is Outcome.BLOCKED:
            return Judgement(None, f"{_FILTERED} ({reply.error})" if reply.error else _FILTERED)
        if reply.declined:
            return Judgement(None, "The judge declined to label it.")
        if reply.steps:  # Such as a search that the server ran for it.
            words = [step["content"] for step in reply.steps if step["role"] == MESSAGE]
            if not words:
                return Judgement(None, "The judge called a tool and gave no answer.", failed=True)
            reply = replace(reply, text="\n".join(words), odds=None)
        judge_prompt, question = self._judge_prompt, self._question
        judgement = judge_prompt.read(reply, question)
        if isinstance(judge_prompt, Template) and judge_prompt.send == Send.TURNS:
            # Its words would pass for the judge's, though a short one may be the judge's too.
            response = case.response.strip()
            is_echo = reply.text.lstrip().startswith(response)
            if is_echo and (judgement is None or len(response) > _LONGEST_LIKE_A_LABEL):
                return Judgement(None, _CONTINUED, failed=True)
        return judgement or Judgement(None, _why_unread(reply, question))


def _noting_shortening(judgement: Judgement) -> Judgement:
    if shortened := (judgement.details or {}).get("shortened"):
        judgement.reason = f"{judgement.reason} {shortening_text(shortened)}".strip()
    return judgement


def _outcome(judgement: Judgement) -> Outcome | None:
    if "shared" in (judgement.details or {}):
        return None  # No call was made, so it shows nothing about the endpoint.
    if judgement.label is None and judgement.reason.startswith(_FILTERED):
        return Outcome.BLOCKED
    return None if judgement.failed else Outcome.ANSWERED


def _why_unread(reply: ProviderReply, question: Question) -> str:
    if reason := reply.unknown_reason:
        return f"The reply may be cut off: it has {unknown_ending(reason)}."
    if reply.outcome is Outcome.CUT_OFF:
        return "The reply was cut off before its label, as by long reasoning. Allow more tokens."
    if not reply.text.strip():
        return "The reply was empty."
    wanted = "number on the scale" if question.is_scale else "label"
    return f"The reply does not state exactly one {wanted}."


def _without_reply(error: CallError) -> Judgement:
    if error.cause == Cause.OVERFLOW:
        return Judgement(None, f"The item is too long for the judge's context. ({error})")
    return Judgement(None, f"The call failed: {error}", failed=True)


def _details(replies: Sequence[ProviderReply], *, to_share: bool) -> dict[str, Any]:
    last = replies[-1]
    details = {
        "finish_reason": last.finish_reason,
        "model": last.model,
        "input_tokens": _total([reply.input_tokens for reply in replies]),
        "output_tokens": _total([reply.output_tokens for reply in replies]),
        "calls": len(replies) if replies[1:] else None,
        "dropped": list(last.dropped) or None,
    }
    if to_share:  # All that `_stored_reply` needs.
        details |= {name: getattr(last, name) or None for name in ("declined", "error", "odds")}
        details["outcome"] = last.outcome.value
    known = {name: value for name, value in details.items() if value is not None}
    return {"reply": last.text} | known


def _stored_reply(details: dict[str, Any]) -> ProviderReply:
    kept = {n: details[n] for n in ("finish_reason", "declined", "error", "odds") if n in details}
    return ProviderReply(details["reply"], outcome=Outcome(details["outcome"]), **kept)


def _unpaid(details: dict[str, Any]) -> dict[str, Any]:
    """Return a shared reply's details, without its tokens or how the judge that paid read it."""
    kept = {name: value for name, value in details.items() if name not in _OF_THE_PAYER}
    return kept | {"shared": True}


def _total(counts: Sequence[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
