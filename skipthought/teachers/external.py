"""An encoder that other code runs: a model of sentence-transformers, or a user's own object."""

from __future__ import annotations

import shutil
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any, Dict, Iterable, Iterator, Mapping, Optional, Sequence

import numpy as np
from pydantic import Field, PrivateAttr
from typing_extensions import Annotated

from skipthought.base.console import counted
from skipthought.base.devices import module_of, to_cpu
from skipthought.base.errors import UserError, require_extra
from skipthought.base.schemas import Section
from skipthought.network.arrays.packing import longest_first
from skipthought.network.weights import Source
from skipthought.teachers.settings import DATA_FILE, check_only_data

EXTRA = "sentence-transformers"
FILES_SCOPE = "teacher/files/"  # each file's bytes are a tensor, so the checksums cover them
_BATCH_TEXTS = 256
_CPU_BATCH_TOKENS = 1024
_GPU_BATCH_TOKENS = 1 << 15
_MOST_TOKENS = 10**6  # for a model with no limit, such as a static one
_PROBES = ["This is a sentence.", "And this is another."]


class ExternalShape(Section):
    name: str
    licence: Optional[str] = None
    size: int = Field(ge=1)
    parameters: int = Field(default=0, ge=0)
    max_tokens: int = Field(ge=3)  # this and `lowercase` only serve to count a budget of tokens
    lowercase: bool = False
    prompts: Dict[str, str]  # by their names; the one named "" is the default
    files: Dict[Annotated[str, Field(pattern=DATA_FILE)], Annotated[int, Field(ge=0)]]  # in bytes
    _object: Any = PrivateAttr(None)  # a user's own encoder, which is never stored


def is_encoder(value: object) -> bool:
    """A string has an `encode` of its own."""
    return not isinstance(value, str) and (hasattr(value, "encode") or callable(value))


def name_of(encoder: object) -> str:
    return getattr(encoder, "__name__", type(encoder).__name__).strip("<>")


def object_shape(encoder: Any, files: dict[str, int]) -> ExternalShape:
    name = name_of(encoder)
    size = _checked(_method(encoder, None)(list(_PROBES)), len(_PROBES), name).shape[1]
    shape = ExternalShape(name=name, size=size, max_tokens=512, prompts={}, files=files)
    shape._object = encoder
    return shape


def measured(files: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The fields of a model's shape that only running it can tell."""
    model = _loaded(files, "cpu", "float32")
    return {
        "size": model.encode(_PROBES, show_progress_bar=False).shape[1],
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "max_tokens": int(min(model.max_seq_length or _MOST_TOKENS, _MOST_TOKENS)),
    }


class ExternalEncoder:
    def __init__(self, shape: ExternalShape, source: Source) -> None:
        self._shape = shape
        self._files = {
            name: source.take(FILES_SCOPE + name, (size,), dtype="int8")
            for name, size in shape.files.items()
        }
        self._lock = threading.Lock()  # neither a tokeniser nor a user's object need allow threads
        self._models: dict[str, Any] = {}

    def vectors(
        self,
        texts: Sequence[str],
        lengths: Iterable[int],
        prompt: str,
        task: str | None,
        is_approximate: bool,
    ) -> np.ndarray:
        """`task` is "query", "document" or None. Approximate, a CPU may multiply in bfloat16.

        `lengths` are in tokens. Only the library reads them, so an object needs no tokeniser.
        """
        shape = self._shape
        texts = [text.strip().encode("utf-8", "replace").decode() for text in texts]
        with self._lock:
            if shape._object is None:
                vectors = self._by_library(texts, list(lengths), prompt, task, is_approximate)
            else:  # the prompts that a user gives take the place of the object's own
                encode = _method(shape._object, None if any(shape.prompts.values()) else task)
                vectors = encode([prompt + text for text in texts])
        return _checked(vectors, len(texts), shape.name, shape.size)

    def _by_library(
        self,
        texts: list[str],
        lengths: list[int],
        prompt: str,
        task: str | None,
        is_approximate: bool,
    ) -> np.ndarray:
        require_extra(f"The pretrained encoder {self._shape.name}", EXTRA)
        is_on_cpu = all(module_of(content) is np for content in self._files.values())
        dtype = "bfloat16" if is_approximate and is_on_cpu and _has_bfloat16() else "float32"
        if dtype not in self._models:
            try:
                self._models[dtype] = _loaded(self._files, "cpu" if is_on_cpu else "cuda", dtype)
            except ValueError as error:
                raise UserError(f"Cannot run the teacher {self._shape.name}: {error}.") from None
        encode = _method(self._models[dtype], task)
        vectors = np.empty((len(texts), self._shape.size), np.float32)
        tokens = _CPU_BATCH_TOKENS if is_on_cpu else _GPU_BATCH_TOKENS
        # The library sorts texts by their characters, and its batches then have much more padding.
        for rows in longest_first(np.array(lengths), _BATCH_TEXTS, tokens):
            batch = [texts[row] for row in rows]
            found = encode(batch, prompt=prompt, batch_size=len(batch), show_progress_bar=False)
            vectors[rows] = _checked(found, len(batch), self._shape.name, self._shape.size)
        return vectors


def _method(encoder: Any, task: str | None) -> Any:
    """An encoder may read queries and documents in ways of their own."""
    return getattr(encoder, f"encode_{task}", None) or getattr(encoder, "encode", encoder)


def _loaded(files: Mapping[str, Any], device: str, dtype: str) -> Any:
    """The library reads only folders. This one has just the model's data, and is checked first."""
    folder = Path(tempfile.mkdtemp(prefix="skipthought-teacher-"))
    try:
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(to_cpu(content).data)
        check_only_data(folder)
        return _library_model(folder, device, dtype)
    finally:
        shutil.rmtree(folder, ignore_errors=True)  # Windows keeps a file that is still mapped


def _library_model(folder: Path, device: str, dtype: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        if not sys.stderr.isatty():
            disable_progress_bar()
        return SentenceTransformer(
            str(folder),
            device=device,
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs={"dtype": dtype, "use_safetensors": True},
        )
    except Exception as error:  # it raises every kind
        reason = " ".join(str(error).split())[:300].rstrip(".")
        raise ValueError(f"sentence-transformers could not load it on {device}: {reason}") from None


def _has_bfloat16() -> bool:
    """Without these instructions it is far slower than float32."""
    import torch

    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def _checked(returned: Any, count: int, name: str, size: int | None = None) -> np.ndarray:
    def refusal(what: str, advice: str = "It must return a row of numbers for each.") -> UserError:
        texts = counted(count, "text")
        return UserError(f"Given {texts}, the encoder {name} returned {what}. {advice}")

    if hasattr(returned, "toarray"):
        raise refusal("a sparse matrix", "Return a dense one, as `toarray` gives.")
    try:
        vectors = np.asarray(list(returned) if isinstance(returned, Iterator) else returned)
    except (RuntimeError, TypeError, ValueError) as error:  # uneven rows, or a tensor on a GPU
        raise refusal(f"what NumPy cannot read ({str(error).rstrip('.')})") from None
    if vectors.dtype.kind not in "biuf":
        raise refusal(f"a {type(returned).__name__} that is no matrix of numbers")
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size:
        raise refusal(f"an array of the shape {vectors.shape}")
    if size not in (None, vectors.shape[1]):
        advice = f"They had the size {size} before, and every call must give the same."
        raise refusal(f"vectors of the size {vectors.shape[1]}", advice)
    if not np.isfinite(vectors).all():
        raise refusal("NaN or infinity", "It may give zeros for a text that it cannot read.")
    return vectors.astype(np.float32)
