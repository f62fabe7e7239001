"""Run a text classifier on batches of items."""

from collections.abc import Sequence
from typing import Any

from db.errors import InputError
from db.question import Question
from judges.kinds.placeholders import filled
from judges.kinds.pretrained import Network, Pretrained, readable
from judges.kinds.transformers.outputs import Outputs
from judges.protocol import Case, Judgement

RESPONSE = "{response}"
# For a model that states no limit.
_MOST_TOKENS = 8192


def load_classifier(source: Pretrained) -> Network:
    network = Network(source, "AutoModelForSequenceClassification")
    if network.missing_weights:
        raise InputError(
            f"{source} is not a trained text classifier, so its verdicts would be random.",
            "Name one that was fine-tuned for sequence classification.",
        )
    if network.model.config.problem_type == "regression":
        raise InputError(
            f"{source} gives a number on a scale of its own, and no label.",
            "Wrap it in a Python judge that converts the number.",
        )
    return network


def token_limit(network: Network) -> int:
    stated: int = network.tokenizer.model_max_length
    positions = getattr(network.model.config, "max_position_embeddings", -1)
    if positions <= 0:
        return min(stated, _MOST_TOKENS)
    # RoBERTa and its kin keep two positions for themselves.
    return min(stated if stated <= positions else positions - 2, _MOST_TOKENS)


class TransformersJudge:
    def __init__(
        self,
        network: Network,
        question: Question,
        outputs: Outputs,
        template: str,
        limit: int,
        pair: str | None = None,
    ) -> None:
        self._network, self._question, self._outputs = network, question, outputs
        self._template, self._limit = template, limit
        # The template of the text that goes before it, if the model reads a pair.
        self._first = [f"{{{pair}}}"] if pair else []

    def __call__(self, cases: Sequence[Case]) -> list[Judgement]:
        judgements = [Judgement(None, "The model finds no tokens in it.") for _ in cases]
        if not cases:
            return judgements
        encoded = self._encode(self._template, cases, truncation=True, max_length=self._limit)
        for places, outputs in self._network.read(encoded):
            logits = outputs.logits.cpu().double().numpy()
            for place, row in zip(places, logits, strict=True):
                judgements[place] = self._outputs.judgement(self._question, row)
                if len(encoded["input_ids"][place]) == self._limit:
                    judgements[place] = self._if_cut(cases[place], judgements[place])
        return judgements

    def _if_cut(self, case: Case, judgement: Judgement) -> Judgement:
        if (tokens := self._tokens(self._template, case)) <= self._limit:
            return judgement
        # Of a pair, the longer text is cut first, so some of the response is always read.
        before = self._template.partition(RESPONSE)[0]
        if not self._first and self._tokens(before, case) >= self._limit:
            return Judgement(None, f"The prompt alone fills the model's {self._limit:,} tokens.")
        judgement.reason += f" It read only the first {self._limit:,} of {tokens:,} tokens."
        judgement.details = {"cut": True}
        return judgement

    def _tokens(self, template: str, case: Case) -> int:
        return len(self._encode(template, [case])["input_ids"][0])

    def _encode(self, template: str, cases: Sequence[Case], **options: Any) -> Any:
        texts = ([filled(own, case) for case in cases] for own in (*self._first, template))
        return self._network.tokenizer(*map(readable, texts), **options)
