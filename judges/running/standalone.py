"""Run a judge outside any study, with the verdicts that a run in one would store."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from typing import Any

from db.question import Question
from db.tables import JudgeVersion
from judges.client.address import DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT
from judges.managing.versions import language_limit
from judges.protocol import Calling, CallsEndpoint, Case, Judgement, LoadsModel
from judges.registry import JudgeRecipe, get_kind
from judges.running.batches import core_count, in_batches


class StandaloneJudge:
    """A version that is in no database, built once. Threads may share it."""

    def __init__(self, version: JudgeVersion, question: Question, model: bytes = b"") -> None:
        self.version, self.question = version, question
        self._kind, self._limit = get_kind(version.kind), language_limit(version)
        self._kind.check_ready(version)
        self._recipe = JudgeRecipe(version.kind, version.settings, model, question)
        self._judge = self._recipe.build()
        # An encoder fills the machine by itself, and threads cannot share its tokenizer.
        self._is_heavy = isinstance(self._kind, LoadsModel) and self._kind.uses_every_core(version)
        self._turn = threading.Lock() if self._is_heavy else nullcontext()

    def judge_one(self, case: Case | str) -> Judgement:
        """Judge a case. Text in its place says why there is none, and gives no verdict."""
        if isinstance(case, str):
            return Judgement(None, case)
        with self._turn:
            [said] = self._judge([case])
        return self._within_languages(said, case)

    def judge_many(self, cases: Sequence[Case]) -> Iterator[tuple[Case, Judgement]]:
        """Yield judgements as they come, with calls or processes side by side as in a run."""
        stop = threading.Event()
        if isinstance(self._kind, CallsEndpoint):
            calling = Calling(DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT, stop)
            batches = self._recipe.stream(iter(cases), calling)
        else:
            workers = 1 if self._is_heavy else core_count()
            batches = in_batches(self._recipe, iter(cases), len(cases), workers, stop)
        with closing(batches):
            for batch in batches:
                yield from ((case, self._within_languages(said, case)) for case, said in batch)

    def __reduce__(self) -> tuple[Any, ...]:
        """Let other processes have it. They build it again, and read any key for themselves."""
        return type(self), (self.version, self.question, self._recipe.model)

    def _within_languages(self, said: Judgement, case: Case) -> Judgement:
        return self._limit.applied(said, case.language) if self._limit else said
