"""A frozen sentence encoder, which reads each text only once."""

import json
from collections.abc import Sequence
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, hstack

from db.errors import InputError
from db.judging.embeddings import keep_embeddings, kept_embeddings
from db.question import Question
from judges.kinds.classifier.text import MOST_CHARACTERS
from judges.kinds.pretrained import Network, Pretrained, readable, require_extra
from judges.metrics.estimate import Floats
from judges.protocol import Progress, no_progress

_TOKENS = 48
# So many are read between two saves, and two chances to stop.
_CHUNK = 128

# As for the blocks of `features`. Held back harder, it carries over better to other languages.
_BESIDE_WORDS, _ALONE = 0.7, 0.3


def beside(words: csr_array, embeddings: Floats) -> csr_array:
    return csr_array(hstack([words, csr_array(_BESIDE_WORDS * embeddings)], format="csr"))


def alone(embeddings: Floats) -> csr_array:
    return csr_array(_ALONE * embeddings)


class Encoder:
    def __init__(self, source: Pretrained) -> None:
        self.source = source

    def features(
        self,
        question: Question,
        prompts: Sequence[str],
        responses: Sequence[str],
        progress: Progress = no_progress,
    ) -> Floats:
        """Return the responses' embeddings, and the prompts' too unless wording shows the label."""
        parts = [responses] if question.traits.is_shown_by_wording else [responses, prompts]
        rows = self.embed([text for part in parts for text in part], progress)
        return np.hstack(np.split(rows, len(parts)))

    def embed(self, texts: Sequence[str], progress: Progress = no_progress) -> Floats:
        """Return a unit vector for each text. `progress` counts those that are not yet cached."""
        texts = readable([text.strip()[:MOST_CHARACTERS] for text in texts])
        keys = [blake2b(text.encode(), digest_size=16).digest() for text in texts]
        known = kept_embeddings(self._file, set(keys))
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        waiting = sorted(new, key=lambda key: len(new[key]))
        for start in range(0, len(waiting), _CHUNK):
            progress(start, len(waiting))
            chunk = waiting[start : start + _CHUNK]
            vectors = dict(zip(chunk, self._read([new[key] for key in chunk]), strict=True))
            keep_embeddings(self._file, vectors)
            known |= vectors
        return np.array([np.frombuffer(known[key], "<f2") for key in keys], dtype=float)

    def _read(self, texts: list[str]) -> list[bytes]:
        network = self._network
        vectors = [np.zeros(network.model.config.hidden_size, "<f2").tobytes()] * len(texts)
        encoded = network.tokenizer(texts, truncation=True, max_length=_TOKENS)
        for places, inputs, outputs in network.read(encoded):
            states = outputs.last_hidden_state
            summed = (states * inputs["attention_mask"][..., None]).sum(1)
            pooled = states[:, 0] if self._pools_first_token else summed
            pooled = pooled / pooled.norm(dim=1, keepdim=True)
            for place, vector in zip(places, pooled.cpu().numpy().astype("<f2"), strict=True):
                vectors[place] = vector.tobytes()
        return vectors

    @cached_property
    def _file(self) -> Path:
        require_extra()
        from huggingface_hub.constants import HF_ASSETS_CACHE

        return Path(HF_ASSETS_CACHE, "judgedrift", f"{self.source.revision}-{_TOKENS}.db")

    @cached_property
    def _network(self) -> Network:
        network = Network(self.source, "AutoModel")
        lacks = [name for name in network.missing_weights if not name.startswith("pooler.")]
        config = network.model.config
        if lacks or config.is_encoder_decoder or not hasattr(config, "hidden_size"):
            raise InputError(f"{self.source} is not a sentence encoder that can be used here.")
        return network

    @cached_property
    def _pools_first_token(self) -> bool:
        """Whether Sentence Transformers' setting takes the first token, and not the mean."""
        file = self.source.folder() / "1_Pooling" / "config.json"
        return file.exists() and bool(json.loads(file.read_bytes()).get("pooling_mode_cls_token"))
