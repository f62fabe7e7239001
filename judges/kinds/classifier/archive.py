"""Dicts, lists, arrays and plain values as a skops archive.

Skops itself reads these files. It is not used, since importing it imports every scikit-learn
estimator, and PyTorch where there is one, which takes longer than a training.
"""

import json
from functools import cache
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from db.errors import InputError
from judges.managing.files import USE_A_SAVED_FILE

_MOST_UNPACKED_BYTES = 200_000_000
_TYPE_KEYS = ("__loader__", "__module__", "__class__")
_DICT, _LIST = ("DictNode", "builtins", "dict"), ("ListNode", "builtins", "list")
_PLAIN, _KEY_TYPE = ("JsonNode", "builtins", "str"), ("TypeNode", "builtins", "str")
_ARRAY = ("NdArrayNode", "numpy", "ndarray")


def pack(stored: dict[str, Any]) -> bytes:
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
