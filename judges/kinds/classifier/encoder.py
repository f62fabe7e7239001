"""A frozen sentence encoder, which reads each text only once."""

import json
from collections.abc import Sequence
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from db.errors import InputError
from db.judging.embeddings import keep_embeddings, kept_embeddings
from db.question import Question
from judges.kinds.classifier.text import MOST_CHARACTERS
from judges.kinds.pretrained import Pretrained, load_sentence_encoder, readable, require_extra
from judges.metrics.estimate import Floats
from judges.protocol import Progress, RunError, no_progress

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
        model = self._model
        try:
            vectors = model.encode(texts, normalize_embeddings=True, show_progress_bar=False)
        # Such as a full GPU.
        except Exception as error:
            raise RunError(f"The model failed: {error!s:.300}") from error
        return [vector.astype("<f2").tobytes() for vector in vectors]

    @cached_property
    def _file(self) -> Path:
        require_extra()
        from huggingface_hub.constants import HF_ASSETS_CACHE

        name = f"{self.source.revision}-{_TOKENS}-sentences.db"
        return Path(HF_ASSETS_CACHE, "judgedrift", name)

    @cached_property
    def _model(self) -> Any:
        model = load_sentence_encoder(self.source)
        # The model's own prompt goes before each text, and must not take the text's place.
        prompt = model.prompts.get(model.default_prompt_name) or ""
        wanted = _TOKENS + len(model.tokenizer.tokenize(prompt))
        model.max_seq_length = min(wanted, model.max_seq_length or wanted)
        return model

    def require_plain(self) -> None:
        """Raise unless earlier releases, which read only two kinds of pooling, read it rightly."""
        _, pooling, *others = self._model
        file = self.source.folder() / "1_Pooling" / "config.json"
        by_first = file.exists() and json.loads(file.read_bytes()).get("pooling_mode_cls_token")
        is_plain = all(type(module).__name__ == "Normalize" for module in others)
        is_plain &= not self._model.prompts.get(self._model.default_prompt_name)
        if not is_plain or getattr(pooling, "pooling_mode", "") != ("cls" if by_first else "mean"):
            raise InputError(
                f"This classifier was trained by a release that misread {self.source}.",
                "Train it again.",
            )
