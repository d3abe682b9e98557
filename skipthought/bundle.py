"""A bundle: the folder that holds a trained model and can be moved anywhere.

A combined model's folder holds one such folder for each member, named 1, 2, …
"""

from __future__ import annotations

import json
import struct
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Iterator, Sequence

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from skipthought.architecture import Architecture, Weights
from skipthought.card import model_card
from skipthought.devices import ArrayModule
from skipthought.errors import UserError
from skipthought.manifest import FORMAT_VERSION, Channels, Combination, Expansion, Manifest
from skipthought.text.tokens import Tokenizer
from skipthought.text.vocab import Vocabulary
from skipthought.writing import atomic_folder, names_in, write_json, write_text

MANIFEST, VOCABULARY, WEIGHTS = "model.json", "vocab.txt", "weights.safetensors"
TARGET_VOCABULARY, CARD = "target-vocab.txt", "README.md"


@dataclass(frozen=True)
class Bundle:
    architecture: Architecture
    channels: Channels
    tokenizer: Tokenizer
    vocabulary: Vocabulary  # the architecture's tokens, then the expansion's
    weights: Weights
    provenance: dict[str, Any]
    expansion: Expansion | None = None
    target_vocabulary: Vocabulary | None = None  # of a model trained on pairs

    @property
    def decoder_vocabulary(self) -> Vocabulary:
        return self.target_vocabulary or self.vocabulary

    @property
    def dimension(self) -> int:
        return self.channels.dimension(self.architecture)

    @property
    def is_on_cpu(self) -> bool:
        return isinstance(self.weights["embedding"], np.ndarray)

    def moved(self, xp: ArrayModule) -> Bundle:
        """The same model, from the CPU to that module's device."""
        return replace(
            self, weights={name: xp.asarray(each) for name, each in self.weights.items()}
        )

    def manifest(self) -> Manifest:
        return Manifest(
            format_version=FORMAT_VERSION,
            architecture=self.architecture,
            channels=self.channels,
            expansion=self.expansion,
            tokenizer=asdict(self.tokenizer),  # type: ignore[arg-type]
            provenance=self.provenance,
        )


def save_bundles(members: Sequence[Bundle], path: Path) -> None:
    """Write to a new or empty folder, or in place of another bundle."""
    check_bundle_target(path)
    with atomic_folder(path) as folder:
        write_text(folder / CARD, model_card([member.manifest() for member in members]))
        if len(members) == 1:
            _write(members[0], folder)
            return
        write_json(folder / MANIFEST, {"format_version": FORMAT_VERSION, "members": len(members)})
        for number, member in enumerate(members, 1):
            _write(member, folder / str(number))


def load_bundles(path: Path) -> list[Bundle]:
    with _naming_damage(path / MANIFEST) as file:
        content = _read_versioned(file)
        count = Combination.model_validate(content).members if "members" in content else 0
    return [_read(path / str(number + 1)) for number in range(count)] or [_read(path)]


def check_bundle_target(path: Path) -> None:
    if path.exists() and not _holds_only_a_bundle(path):
        raise UserError(f"{path} exists and holds more than a bundle. Choose another output.")


def _holds_only_a_bundle(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    names = names_in(folder)
    if MANIFEST in names:
        names.discard(CARD)
    members = {name for name in names if name.isdigit() and _holds_only_a_bundle(folder / name)}
    if members:
        return names == {MANIFEST, *members}
    return not names or names - {TARGET_VOCABULARY} == {MANIFEST, VOCABULARY, WEIGHTS}


def _write(bundle: Bundle, folder: Path) -> None:
    from safetensors.numpy import save_file

    write_json(folder / MANIFEST, bundle.manifest().model_dump())
    bundle.vocabulary.save(folder / VOCABULARY)
    if bundle.target_vocabulary:
        bundle.target_vocabulary.save(folder / TARGET_VOCABULARY)
    arrays = {name: np.ascontiguousarray(value) for name, value in bundle.weights.items()}
    try:
        save_file(arrays, str(folder / WEIGHTS))
    except SafetensorError as error:
        raise OSError(f"Cannot write {WEIGHTS}: {error}") from None
    (folder / WEIGHTS).chmod((folder / MANIFEST).stat().st_mode)  # safetensors makes it private


def _read(folder: Path) -> Bundle:
    with _naming_damage(folder / MANIFEST) as file:
        manifest = Manifest.model_validate(_read_versioned(file))
    vocabulary = _read_vocabulary(folder / VOCABULARY, manifest.token_count)
    target_size = manifest.architecture.target_vocab_size
    with _naming_damage(folder / WEIGHTS) as file:
        weights = _map_weights(file, manifest.shapes())
    return Bundle(
        manifest.architecture,
        manifest.channels,
        Tokenizer(manifest.tokenizer.name, manifest.tokenizer.lowercase),
        vocabulary,
        weights,
        manifest.provenance,
        manifest.expansion,
        _read_vocabulary(folder / TARGET_VOCABULARY, target_size) if target_size else None,
    )


def _read_vocabulary(path: Path, size: int) -> Vocabulary:
    with _naming_damage(path):
        vocabulary = Vocabulary.load(path)
        if len(vocabulary) != size:
            raise ValueError(f"it should list {size:,} tokens")
    return vocabulary


@contextmanager
def _naming_damage(file: Path) -> Iterator[Path]:
    try:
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
