"""A Hugging Face model, from the hub or a folder, held to the files that it had when named."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from hashlib import file_digest, sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from db.access import Access
from db.errors import InputError, NotAllowedError
from judges.protocol import RunError

# Settings, vocabularies and weights: never code, or a pickle.
_ENDINGS = (".json", ".txt", ".model", ".codes", ".safetensors")
_HUB_ID = re.compile(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?", re.ASCII)
_TOKENS_PER_BATCH = 2048
_SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
# Left to the model's settings, its attention could name a kernel to fetch and run.
_WEIGHTS = {"use_safetensors": True, "attn_implementation": "eager", "dtype": "float32"}


@dataclass(frozen=True)
class Pretrained:
    # An id on the hub, or an absolute path.
    name: str
    # The hub's commit, or the SHA-256 of a folder's files.
    revision: str

    def __post_init__(self) -> None:
        is_named = isinstance(self.name, str) and (self.is_folder or _HUB_ID.fullmatch(self.name))
        if not is_named or not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", self.revision):
            raise ValueError("Neither a folder with its hash nor a model with its commit.")

    @classmethod
    def named(cls, access: Access, name: str, current: Self | None = None) -> Self:
        """Find a model by its id or folder, and download it if it is on the hub.

        A form shows the judge's `current` model by its short name, so there that name keeps it.
        """
        name = name.strip()
        if current and access.person_id is not None and name == current.short_name:
            return current
        require_extra()
        # An unknown ~user, or a name too long for a path, is no folder.
        with suppress(OSError, RuntimeError):
            if access.person_id is None and name and (path := Path(name).expanduser()).is_dir():
                return cls(str(path.resolve()), _content_hash(_with_weights(path, name)))
        if not _HUB_ID.fullmatch(name):
            require_command_line(access)
            raise InputError(
                f"{name!r} is neither a folder nor a model's id on Hugging Face, like owner/name."
            )
        return cls(name, _with_weights(_download(name, None), name).name)

    @property
    def is_folder(self) -> bool:
        return len(self.revision) == 64

    @property
    def short_name(self) -> str:
        """Its id, or its folder's name without the server's path."""
        return Path(self.name).name if self.is_folder else self.name

    def __str__(self) -> str:
        kind = "SHA-256" if self.is_folder else "revision"
        return f"{self.short_name} ({kind} {self.revision[:12]})"

    def now(self) -> "Pretrained":
        """Return it with its folder's present hash. A model on the hub stays at its commit."""
        return Pretrained(self.name, _content_hash(Path(self.name))) if self.is_folder else self

    def has_changed(self) -> bool:
        try:
            return self.now() != self
        except InputError:
            return True

    def folder(self) -> Path:
        require_extra()
        if not self.is_folder:
            return _download(self.name, self.revision)
        if self.now() != self:
            raise InputError(f"The files in {self.name} are no longer those of this judge.")
        return Path(self.name)


class Network:
    """A model and its tokenizer, on a GPU if there is one."""

    def __init__(self, source: Pretrained, auto_class: str) -> None:
        folder = source.folder()
        os.environ["USE_HUB_KERNELS"] = "NO"  # They are code from the hub.
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
            model, loading = getattr(transformers, auto_class).from_pretrained(
                folder, output_loading_info=True, **_WEIGHTS, **_SAFELY
            )
        # Each architecture, tokenizer and file format fails in its own ways.
        except Exception as error:
            raise _not_loaded(source, error) from error
        # Transformers fills these with random numbers.
        self.missing_weights = sorted(loading["missing_keys"])
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise InputError(f"{source} has no tokenizer. Save one beside the model.")
        self.tokenizer.padding_side = self.tokenizer.truncation_side = "right"
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self.model = model.to(device).eval().requires_grad_(False)

    def read(self, encoded: Any) -> Iterator[tuple[list[int], Any]]:
        """Run the model on batches of similar length, skipping texts that have no tokens.

        Yield each batch's places in `encoded`, and its outputs.
        """
        lengths = [len(ids) for ids in encoded["input_ids"]]
        waiting = sorted((at for at, n in enumerate(lengths) if n), key=lambda at: -lengths[at])
        # A model that reads the last token finds it by the padding that its own settings name.
        padding = self.tokenizer.pad_token_id
        named = getattr(self.model.config, "pad_token_id", None)
        can_pad = padding is not None and (named == padding or self.tokenizer.cls_token is not None)
        while waiting:
            size = max(1, _TOKENS_PER_BATCH // lengths[waiting[0]]) if can_pad else 1
            places, waiting = waiting[:size], waiting[size:]
            rows = {key: [values[place] for place in places] for key, values in encoded.items()}
            tensors = self.tokenizer.pad(rows, padding=can_pad, return_tensors="pt")
            try:
                outputs = self.model(**tensors.to(self.model.device))
            # Such as a full GPU, or a model that wants more than text.
            except Exception as error:
                raise RunError(f"The model failed: {error!s:.300}") from error
            yield places, outputs


def load_sentence_encoder(source: Pretrained) -> Any:
    """Load an encoder with its own pooling, dense layers and prompt, by Sentence Transformers."""
    # That library would fill in missing weights at random, and say nothing.
    network = Network(source, "AutoModel")
    lacks = [name for name in network.missing_weights if not name.startswith("pooler.")]
    if lacks or network.model.config.is_encoder_decoder:
        raise InputError(f"{source} is not a sentence encoder that can be used here.")
    del network
    from sentence_transformers import SentenceTransformer

    folder = source.folder()
    if pickles := [f for f in folder.glob("*/*.bin") if not any(f.parent.glob("*.safetensors"))]:
        _with_weights(pickles[0].parent, f"{source.short_name}/{pickles[0].parent.name}")
    try:
        return SentenceTransformer(str(folder), model_kwargs=dict(_WEIGHTS), **_SAFELY)
    # Each of its modules fails in its own ways.
    except Exception as error:
        raise _not_loaded(source, error) from error


def _not_loaded(source: Pretrained, error: Exception) -> InputError:
    if "trust_remote_code" in str(error):
        return InputError(
            f"{source} needs code of its own, which Judgedrift never runs.",
            "If you trust it, wrap it in a Python judge.",
        )
    return InputError(f"{source} cannot be loaded: {str(error).strip():.300}")


def readable(texts: Sequence[str]) -> list[str]:
    """Replace any half of a surrogate pair, which tokenizers reject."""
    return [text.encode(errors="replace").decode() for text in texts]


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers", "sentence_transformers"))):
        checkout = Path(__file__).parents[2]
        pip = f"{sys.executable} -m pip install"
        raise InputError(
            "Hugging Face models need PyTorch, transformers and sentence-transformers.",
            f'Install them with: {pip} -e "{checkout}[models]"'
            if (checkout / "hatch_build.py").exists()
            else f'In a clone of Judgedrift, install them with: {pip} ".[models]"',
        )


def require_command_line(access: Access) -> None:
    if access.person_id is not None:
        raise NotAllowedError(
            "Here a model is named by its id on Hugging Face, like owner/name.",
            "A folder on the server can be used from the command line only.",
        )


def _download(name: str, commit: str | None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    if not sys.stderr.isatty():
        disable_progress_bars()
    wanted = [f"*{ending}" for ending in _ENDINGS]
    try:
        return Path(snapshot_download(name, revision=commit, allow_patterns=wanted))
    # The hub's client has errors of its own, and passes on those of HTTP and the disk.
    except Exception as error:
        raise InputError(
            f"{name} could not be fetched from Hugging Face ({type(error).__name__}).",
            "Check the name and the connection. A gated or private model needs HF_TOKEN.",
        ) from error


def _with_weights(folder: Path, name: str) -> Path:
    if not any(folder.glob("*.safetensors")):
        raise InputError(
            f"{name} has no weights in the safetensors format, and others can run code.",
            "If you trust it, load it with transformers and `save_pretrained` it to a folder.",
        )
    return folder


def _content_hash(folder: Path) -> str:
    try:
        files = sorted(file for file in folder.iterdir() if file.suffix in _ENDINGS)
        # A sentence encoder's further modules, such as 1_Pooling and 2_Dense. Its vectors are
        # normalised whatever it says, so that module changes nothing.
        inner = (file for file in folder.glob("[0-9]*_*/*") if "Normalize" not in file.parent.name)
        files += sorted(file for file in inner if file.suffix in _ENDINGS)
        digest = sha256()
        for file in files:
            stat = file.stat()
            hashed = _file_hash(file.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            digest.update(f"{file.name} {hashed}\n".encode(errors="replace"))
        return digest.hexdigest()
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from error


@lru_cache(maxsize=256)
def _file_hash(file: Path, *_stamp: int) -> str:
    """Hash a file once for each size and time, since pages often ask whether a judge is stale."""
    with file.open("rb") as content:
        return file_digest(content, "sha256").hexdigest()
