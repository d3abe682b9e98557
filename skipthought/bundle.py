"""A bundle: the folder that holds one trained model and can be moved anywhere."""

from __future__ import annotations

import json
import struct
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Dict

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from skipthought.architecture import Architecture, Weights
from skipthought.config.schema import Section
from skipthought.errors import UserError
from skipthought.text.tokens import Tokenizer, TokenizerName
from skipthought.text.vocab import Vocabulary
from skipthought.writing import atomic_folder, write_json

FORMAT_VERSION = 1
MANIFEST, VOCABULARY, WEIGHTS = "model.json", "vocab.txt", "weights.safetensors"


class _TokenizerEntry(Section):
    name: TokenizerName
    lowercase: bool


class _Manifest(Section):
    format_version: int
    architecture: Architecture
    tokenizer: _TokenizerEntry
    provenance: Dict[str, Any]  # noqa: UP006 (pydantic reads this on Python 3.7)


@dataclass(frozen=True)
class Bundle:
    architecture: Architecture
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    weights: Weights
    provenance: dict[str, Any]

    def manifest(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "architecture": self.architecture.model_dump(),
            "tokenizer": asdict(self.tokenizer),
            "provenance": self.provenance,
        }

    def save(self, path: Path) -> None:
        """Write to a new or empty folder, or in place of another bundle."""
        if path.exists() and not (path.is_dir() and _holds_only_a_bundle(path)):
            raise UserError(f"{path} exists and holds more than a bundle. Choose another output.")
        with atomic_folder(path) as folder:
            write_json(folder / MANIFEST, self.manifest())
            self.vocabulary.save(folder / VOCABULARY)
            arrays = {name: np.ascontiguousarray(value) for name, value in self.weights.items()}
            try:
                save_file(arrays, str(folder / WEIGHTS))
            except SafetensorError as error:
                raise OSError(f"Cannot write {path / WEIGHTS}: {error}") from None
            (folder / WEIGHTS).chmod((folder / MANIFEST).stat().st_mode)  # it is made private

    @classmethod
    def load(cls, path: Path) -> Bundle:
        file = MANIFEST
        try:
            manifest = _read_manifest(path / file)
            file = VOCABULARY
            vocabulary = Vocabulary.load(path / file)
            if len(vocabulary) != manifest.architecture.vocab_size:
                raise ValueError(f"it should list {manifest.architecture.vocab_size:,} tokens")
            file = WEIGHTS
            weights = _map_weights(path / file, manifest.architecture.shapes())
        except UserError:
            raise
        except (OSError, ValueError, RecursionError, SafetensorError) as error:
            reason = getattr(error, "strerror", None) or error
            raise UserError(
                f"{path / file} is missing or damaged ({reason}). Copy or export the model again."
            ) from None
        tokenizer = Tokenizer(manifest.tokenizer.name, manifest.tokenizer.lowercase)
        return cls(manifest.architecture, tokenizer, vocabulary, weights, manifest.provenance)


def _holds_only_a_bundle(folder: Path) -> bool:
    names = {item.name for item in folder.iterdir()} - {".DS_Store"}
    return names in (set(), {MANIFEST, VOCABULARY, WEIGHTS})


def _read_manifest(path: Path) -> _Manifest:
    content = json.loads(path.read_text("utf-8-sig"))
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UserError(
            f"{path.parent} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Install a newer skipthought."
        )
    try:
        return _Manifest.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None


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
