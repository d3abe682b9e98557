"""Opening a bundle that may have come from anywhere: it runs no code, and reads nothing outside."""

from __future__ import annotations

import json
import os
import struct
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from skipthought.architecture import Weights
from skipthought.bundle import checksums
from skipthought.bundle.contents import MANIFEST, TARGET_VOCABULARY, VOCABULARY, WEIGHTS, Bundle
from skipthought.bundle.manifest import FORMAT_VERSION, Combination, Manifest
from skipthought.errors import UserError
from skipthought.text.tokens import Tokenizer
from skipthought.text.vocab import Vocabulary

MAX_MANIFEST_BYTES = 10_000_000


def load_bundles(path: Path, follow_links: bool = False) -> list[Bundle]:
    """`follow_links` is for a folder whose links were made on this machine, as in a hub's cache."""
    while True:
        identity = path.stat()
        try:
            return _Reader(path, follow_links).members()
        except UserError:
            # Training may have put a better model in its place between two of its files.
            if os.path.samestat(identity, path.stat()):
                raise


class _Reader:
    def __init__(self, root: Path, follow_links: bool) -> None:
        self._root, self._follow_links = root, follow_links

    def members(self) -> list[Bundle]:
        with self._checked(self._root / MANIFEST) as file:
            content = _read_versioned(file)
            count = Combination.model_validate(content).members if "members" in content else 0
        if not count:
            return [self._member(self._root)]
        return [self._member(self._root / str(number)) for number in range(1, count + 1)]

    def _member(self, folder: Path) -> Bundle:
        with self._checked(folder / MANIFEST) as file:
            content = _read_versioned(file)
            stored = content.pop(checksums.KEY, None)
            manifest = Manifest.model_validate(content)
        vocabulary = self._vocabulary(folder / VOCABULARY, manifest.token_count)
        target_size = manifest.architecture.target_vocab_size
        with self._checked(folder / WEIGHTS) as file:
            weights = _map_weights(file, manifest.shapes())
        bundle = Bundle(
            manifest.architecture,
            manifest.channels,
            Tokenizer(manifest.tokenizer.name, manifest.tokenizer.lowercase),
            vocabulary,
            weights,
            manifest.provenance,
            manifest.expansion,
            self._vocabulary(folder / TARGET_VOCABULARY, target_size) if target_size else None,
        )
        if isinstance(stored, dict):
            for name, checksum in checksums.checksums(bundle, content).items():
                if stored.get(name) != checksum:
                    raise UserError(
                        f"{folder / name} has been edited or damaged: its checksum is wrong. Copy "
                        f"or export the model again, or, to use it as it is, remove "
                        f'"{checksums.KEY}" from {MANIFEST}.'
                    )
        return bundle

    def _vocabulary(self, path: Path, size: int) -> Vocabulary:
        with self._checked(path):
            vocabulary = Vocabulary.load(path)
            if len(vocabulary) != size:
                raise ValueError(f"it should list {size:,} tokens")
        return vocabulary

    @contextmanager
    def _checked(self, file: Path) -> Iterator[Path]:
        """Names the file in whatever goes wrong with it."""
        if (
            not self._follow_links
            and self._root.resolve() not in Path(os.path.realpath(file)).parents
        ):
            raise UserError(
                f"{file} is a link to something outside the bundle. If you trust it, copy the "
                "bundle with its links followed (cp -rL), or load it as hf:OWNER/NAME."
            )
        try:
            if not file.is_file():  # reading a pipe would never end
                raise ValueError("there is no such file")
            yield file
        except UserError:
            raise
        except (OSError, ValueError, RecursionError, SafetensorError) as error:
            reason = getattr(error, "strerror", None) or error
            if isinstance(error, ValidationError):
                problem = error.errors()[0]
                reason = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
            raise UserError(
                f"{file} is missing or damaged ({reason}). Copy or export the model again."
            ) from None


def _read_versioned(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise ValueError(f"it is over the limit of {MAX_MANIFEST_BYTES:,} bytes")
    content = json.loads(path.read_text("utf-8-sig"))
    if not isinstance(content, dict):
        raise ValueError("it is not a JSON object")
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UserError(
            f"{path.parent} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Install a newer skipthought."
        )
    return content


def _map_weights(path: Path, shapes: dict[str, tuple[int, ...]]) -> Weights:
    """safetensors checks the file, but would copy every tensor: a map reads only what is used."""
    safe_open(str(path), "numpy")
    content = np.asarray(np.memmap(path, np.uint8, "r"))
    (header_size,) = struct.unpack("<Q", content[:8].tobytes())
    header = json.loads(content[8 : 8 + header_size].tobytes())
    weights = {}
    for name, shape in shapes.items():
        entry = header.get(name, {})
        if entry.get("dtype") != "F32" or tuple(entry["shape"]) != shape:
            raise ValueError(f"{name} should be float32 of shape {shape}")
        start, end = entry["data_offsets"]
        weights[name] = content[8 + header_size :][start:end].view("<f4").reshape(shape)
    return weights
