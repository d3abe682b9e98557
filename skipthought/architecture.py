"""The model's shape, and the names and first values of its weights.

The graph, checkpoints and bundles all use these names. A GRU's three gates stand side by side
in cuDNN's order: reset, update, candidate.
"""

from __future__ import annotations

from typing import Any, Dict, List, NamedTuple, Optional

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits
from typing_extensions import Literal

from skipthought.config.schema import Poolings, Section
from skipthought.text.vocab import PAD, START

Direction = Literal["previous", "next"]
DIRECTIONS: tuple[Direction, ...] = ("previous", "next")
Weights = Dict[str, np.ndarray]

# The output bias of <pad> and <s>: the model itself never predicts them, so no search has to
# mask them and renormalise.
IMPOSSIBLE = -1e9


class Gru(NamedTuple):
    """One GRU's weights, as arrays or as graph variables."""

    input: Any  # [embedding, 3 * size]
    input_bias: Any  # [3 * size]
    recurrent: Any  # [size, 3 * size]
    recurrent_bias: Any  # [size]: the candidate's, which the reset gate multiplies

    @classmethod
    def named(cls, scope: str, weights: dict[str, Any]) -> Gru:
        return cls(*(weights[f"{scope}/{field}"] for field in cls._fields))


class Attention(NamedTuple):
    """Luong's, after the GRU: tanh(state @ own + the source states' weighted `values`)."""

    keys: Any  # [hidden, decoder]
    values: Any  # [hidden, decoder]
    own: Any  # [decoder, decoder]

    @classmethod
    def named(cls, weights: dict[str, Any]) -> Attention:
        return cls(*(weights[f"attention/{field}"] for field in cls._fields))


class Architecture(Section):
    vocab_size: int = Field(ge=1)
    embedding_size: int = Field(ge=1)
    hidden_size: int = Field(ge=1)
    bidirectional: bool
    pooling: Poolings
    decoders: List[Direction]
    decoder_size: int = Field(ge=1)
    conditional: bool
    attention: bool = False
    target_vocab_size: Optional[int] = Field(default=None, ge=1)  # for pairs

    @property
    def output_size(self) -> int:
        return self.target_vocab_size or self.vocab_size

    @property
    def decoder_embedding(self) -> str:
        return "target_embedding" if self.target_vocab_size else "embedding"

    @property
    def encoders(self) -> list[str]:
        return ["forward", "backward"] if self.bidirectional else ["forward"]

    @property
    def thought_size(self) -> int:
        return self.hidden_size * len(self.pooling)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {"embedding": (self.vocab_size, self.embedding_size)}

        def add_gru(scope: str, size: int) -> None:
            gru = Gru((self.embedding_size, 3 * size), (3 * size,), (size, 3 * size), (size,))
            shapes.update({f"{scope}/{name}": shape for name, shape in gru._asdict().items()})

        for reading in self.encoders:
            add_gru(f"encoder/{reading}", self.hidden_size // len(self.encoders))
        for direction in self.decoders:
            scope = f"decoder/{direction}"
            add_gru(scope, self.decoder_size)
            shapes[f"{scope}/start"] = (self.thought_size, self.decoder_size)
            if self.conditional:
                shapes[f"{scope}/condition"] = (self.thought_size, 3 * self.decoder_size)
        if self.decoders:
            shapes[self.decoder_embedding] = (self.output_size, self.embedding_size)
            shapes["output/weights"] = (self.output_size, self.decoder_size)
            shapes["output/bias"] = (self.output_size,)
        if self.attention:
            rows = Attention(self.hidden_size, self.hidden_size, self.decoder_size)._asdict()
            shapes.update({f"attention/{name}": (rows[name], self.decoder_size) for name in rows})
        return shapes


def initial_weights(
    architecture: Architecture, embeddings: Weights, counts: np.ndarray, seed: int
) -> Weights:
    """Drawn with NumPy, so that both TensorFlow runtimes start from the same model.

    `counts` are of the decoders' words.
    """
    scopes = ("encoder/", "decoder/", "output/", "attention/")
    weights = {**embeddings, **_drawn(architecture, scopes, seed)}
    if architecture.decoders:
        weights["output/bias"][:] = np.log(word_shares(counts))  # start as a unigram model
        weights["output/bias"][[PAD, START]] = IMPOSSIBLE
    return weights


def initial_encoder(architecture: Architecture, seed: int) -> Weights:
    """Bundles store only the seed of this, for their step-0 control: never change the draws."""
    return _drawn(architecture, ("encoder/",), seed)


def _drawn(architecture: Architecture, scopes: tuple[str, ...], seed: int) -> Weights:
    random = np.random.RandomState(seed)
    weights = {}
    for name, shape in architecture.shapes().items():  # the encoder's come first
        if not name.startswith(scopes):
            continue
        if name.endswith("bias"):
            value = np.zeros(shape)
        elif name.endswith("recurrent"):
            value = np.hstack([_orthogonal(shape[0], random) for _ in range(3)])
        else:
            limit = np.sqrt(6 / sum(shape))
            value = random.uniform(-limit, limit, shape)
        weights[name] = value.astype(np.float32)
    return weights


def word_shares(counts: np.ndarray) -> np.ndarray:
    smoothed = np.maximum(counts, 1)
    return smoothed / smoothed.sum()


def _orthogonal(size: int, random: np.random.RandomState) -> np.ndarray:
    with threadpool_limits(1):  # LAPACK's threads wait for each other by spinning
        basis, triangle = np.linalg.qr(random.standard_normal((size, size)))
    return basis * np.sign(np.diag(triangle))
