"""A classifier as bytes: a skops archive of arrays and plain values, and nothing else."""

import json
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from db.errors import InputError
from db.question import REFUSAL, LabelKind, Question
from db.questions.defining import define_question
from judges.kinds.classifier.archive import pack, unpack
from judges.kinds.classifier.encoder import Encoder
from judges.kinds.classifier.examples import FOLDS
from judges.kinds.classifier.judge import Classifier
from judges.kinds.classifier.methods import METHODS, WITH_ENCODER
from judges.kinds.classifier.model import Model
from judges.kinds.classifier.summary import checked
from judges.kinds.pretrained import Pretrained
from judges.managing.files import USE_A_SAVED_FILE

_FORMAT = "judgedrift classifier"
_BAR = "partial_above"
_ALONE = "encoder_alone"


def dump(classifier: Classifier) -> bytes:
    stored = {
        "format": _FORMAT,
        "method": classifier.method,
        "whole": _stored(classifier.whole),
        "by_fold": [_stored(model) for model in classifier.by_fold],
        "prompt_keys": classifier.prompt_keys,
        "summary": json.dumps(classifier.summary, allow_nan=False),
        "question": json.dumps(asdict(classifier.question)),
    }
    if classifier.encoder:
        stored["encoder"] = asdict(classifier.encoder.source)
    return pack(stored)


def load(content: bytes) -> Classifier:
    """The bytes may come from anyone."""
    try:
        return _classifier(unpack(content))
    except InputError:
        raise
    # Damaged bytes can fail in zipfile, zlib, json or NumPy, each in its own ways.
    except Exception as error:
        raise InputError(
            "This is not a Judgedrift classifier, or it is damaged.", USE_A_SAVED_FILE
        ) from error


def _stored(model: Model) -> dict[str, Any]:
    fields = {_BAR if name == "bar" else name: value for name, value in vars(model).items()}
    return fields | {_ALONE: _stored(alone)} if (alone := fields.pop(_ALONE)) else fields


def _classifier(stored: dict[str, Any]) -> Classifier:
    _require(stored["format"] == _FORMAT)
    if stored["method"] not in METHODS:
        raise InputError(
            "This classifier was trained by a newer release of Judgedrift, which reads responses "
            "differently. Upgrade Judgedrift to use it."
        )
    _require(len(stored["by_fold"]) in (0, FOLDS))
    question = _question(json.loads(stored["question"])) if "question" in stored else REFUSAL
    splits = len(question.labels) - 1
    has_encoder = stored["method"] in WITH_ENCODER
    return Classifier(
        method=stored["method"],
        question=question,
        whole=_model(stored["whole"], splits, has_encoder),
        by_fold=tuple(_model(model, splits, has_encoder) for model in stored["by_fold"]),
        prompt_keys=_array(stored["prompt_keys"], np.int64, (len(stored["prompt_keys"]),)),
        summary=checked(json.loads(stored["summary"]), question),
        encoder=Encoder(Pretrained(**stored["encoder"])) if has_encoder else None,
    )


def _question(stored: dict[str, Any]) -> Question:
    defined = define_question(**{k: stored[k] for k in ("name", "labels", "positive", "wording")})
    return replace(defined, kind=LabelKind(stored["kind"]))


def _model(stored: dict[str, Any], splits: int, has_encoder: bool) -> Model:
    count = len(stored["columns"])
    columns = _array(stored["columns"], np.int64, (count,))
    _require(count > 0 and bool((np.diff(columns) > 0).all()))
    _require(0 <= stored[_BAR] <= 1)
    return Model(
        columns=columns,
        coefficients=_array(stored["coefficients"], np.float32, (count, splits)),
        intercepts=_array(stored["intercepts"], np.float64, (splits,)),
        bar=float(stored[_BAR]),
        known_marks=_array(stored["known_marks"], np.int64, (len(stored["known_marks"]),)),
        encoder_alone=_model(stored[_ALONE], splits, False) if has_encoder else None,
    )


def _array(stored: Any, kind: type[np.generic], shape: tuple[int, ...]) -> Any:
    _require(stored.dtype == kind and stored.shape == shape and bool(np.isfinite(stored).all()))
    return stored


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("Not what `dump` writes.")
