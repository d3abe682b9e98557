"""A bundle in memory, and the names of its files.

A combined model's folder holds one bundle for each member, named 1, 2, …
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from skipthought.architecture import Architecture, Weights
from skipthought.bundle.manifest import FORMAT_VERSION, Channels, Expansion, Manifest
from skipthought.devices import ArrayModule
from skipthought.text.tokens import Tokenizer
from skipthought.text.vocab import Vocabulary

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
