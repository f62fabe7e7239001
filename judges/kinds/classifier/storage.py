"""Turn a classifier into bytes and back: a skops archive of arrays and plain values.

Skops itself reads and writes the same files, which tests hold. It is not used here, since importing
it imports every scikit-learn estimator, and PyTorch where that is installed, in the server and in
every worker. It would also build any estimator that a stranger's file names.
"""

import json
from dataclasses import asdict, replace
from functools import cache
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from db.errors import InputError
from db.question import REFUSAL, LabelKind, Question
from db.questions.defining import define_question
from judges.kinds.classifier.encoder import Encoder
from judges.kinds.classifier.examples import FOLDS
from judges.kinds.classifier.judge import Classifier
from judges.kinds.classifier.methods import METHODS, WITH_ENCODER
from judges.kinds.classifier.model import Model
from judges.kinds.classifier.summary import checked
from judges.kinds.pretrained import Pretrained
from judges.managing.files import USE_A_SAVED_FILE

_MOST_UNPACKED_BYTES = 200_000_000
_TYPE_KEYS = ("__loader__", "__module__", "__class__")
_DICT, _LIST = ("DictNode", "builtins", "dict"), ("ListNode", "builtins", "list")
_PLAIN, _KEY_TYPE = ("JsonNode", "builtins", "str"), ("TypeNode", "builtins", "str")
_ARRAY = ("NdArrayNode", "numpy", "ndarray")

_FORMAT = "judgedrift classifier"
_THRESHOLD = "partial_above"
_ALONE = "encoder_alone"


def dump(classifier: Classifier) -> bytes:
    stored = {
        "format": _FORMAT,
        "method": classifier.method,
        "whole": _stored(classifier.whole),
        "by_fold": [_stored(model) for model in classifier.by_fold],
        "prompt_keys": classifier.prompt_keys,
        "cluster_keys": classifier.cluster_keys,
        "summary": json.dumps(classifier.summary, allow_nan=False),
        "question": json.dumps(asdict(classifier.question)),
    }
    if classifier.encoder:
        stored["encoder"] = asdict(classifier.encoder.source)
    return pack(stored)


def load(content: bytes) -> Classifier:
    """Read a classifier from bytes that may come from anyone."""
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
    fields = {
        _THRESHOLD if name == "threshold" else name: value for name, value in vars(model).items()
    }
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
        # Earlier releases had a cluster for each prompt.
        cluster_keys=_array(
            stored.get("cluster_keys", stored["prompt_keys"]),
            np.int64,
            (len(stored["prompt_keys"]),),
        ),
    )


def _question(stored: dict[str, Any]) -> Question:
    defined = define_question(**{k: stored[k] for k in ("name", "labels", "positive", "wording")})
    return replace(defined, kind=LabelKind(stored["kind"]))


def _model(stored: dict[str, Any], splits: int, has_encoder: bool) -> Model:
    count = len(stored["columns"])
    columns = _array(stored["columns"], np.int64, (count,))
    _require(count > 0 and bool((np.diff(columns) > 0).all()))
    _require(0 <= stored[_THRESHOLD] <= 1)
    return Model(
        columns=columns,
        coefficients=_array(stored["coefficients"], np.float32, (count, splits)),
        intercepts=_array(stored["intercepts"], np.float64, (splits,)),
        threshold=float(stored[_THRESHOLD]),
        known_marks=_array(stored["known_marks"], np.int64, (len(stored["known_marks"]),)),
        encoder_alone=_model(stored[_ALONE], splits, False) if has_encoder else None,
    )


def _array(stored: Any, kind: type[np.generic], shape: tuple[int, ...]) -> Any:
    _require(stored.dtype == kind and stored.shape == shape and bool(np.isfinite(stored).all()))
    return stored


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("Not what `dump` writes.")


def pack(stored: dict[str, Any]) -> bytes:
    """Write dicts, lists, arrays and plain values as a skops archive."""

    def typed(kind: tuple[str, ...], **fields: Any) -> dict[str, Any]:
        return dict(zip(_TYPE_KEYS, kind, strict=True)) | fields

    def node(value: Any) -> dict[str, Any]:
        if isinstance(value, dict):
            key_types = typed(_LIST, content=[typed(_KEY_TYPE)] * len(value))
            return typed(_DICT, content={k: node(v) for k, v in value.items()}, key_types=key_types)
        if isinstance(value, list):
            return typed(_LIST, content=list(map(node, value)))
        if isinstance(value, np.ndarray):
            with archive.open(file := f"{len(archive.filelist)}.npy", "w") as member:
                np.save(member, value, allow_pickle=False)
            return typed(_ARRAY, type="numpy", file=file)
        return typed(_PLAIN, content=json.dumps(value), is_json=True)

    with ZipFile(content := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        schema = node(stored) | {"protocol": 2, "_skops_version": "0.16.0"}
        archive.writestr("schema.json", json.dumps(schema))
    return content.getvalue()


def unpack(content: bytes) -> Any:
    """Read a skops archive, and raise if it holds any type that `pack` does not write."""

    @cache
    def array(file: str) -> Any:
        return np.lib.format.read_array(BytesIO(archive.read(file)), allow_pickle=False)

    def value(node: dict[str, Any]) -> Any:
        if "__loader__" not in node or (kind := tuple(map(node.get, _TYPE_KEYS))) == _KEY_TYPE:
            return node
        if kind in (_DICT, _LIST):
            return node["content"]
        if kind == _PLAIN:
            return json.loads(node["content"])
        if kind == _ARRAY:
            return array(node["file"])
        raise InputError(
            f"This file holds an object of the type {f'{kind[1]}.{kind[2]}'[:80]!r}, which no "
            "Judgedrift classifier has, so it was not loaded.",
            USE_A_SAVED_FILE,
        )

    with ZipFile(BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise ValueError("Far more than any classifier.")
        return json.loads(archive.read("schema.json"), object_hook=value)
