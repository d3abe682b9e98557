"""A pretrained encoder of BERT's family: its settings, its weights and its layers."""

from __future__ import annotations

from typing import Dict, List, NamedTuple, Optional

import numpy as np
from pydantic import Field
from typing_extensions import Literal, Protocol

from skipthought.base.schemas import Section
from skipthought.network.weights import Affine, Source, Tensor

TeacherPooling = Literal["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
# MPNet's relative positions.
_RELATIVE_BUCKETS = 32
_MAX_DISTANCE = 128


class DenseShape(Section):
    size: int = Field(ge=1)
    tanh: bool


class TeacherShape(Section):
    name: str
    licence: Optional[str] = None
    vocab_size: int = Field(ge=1)
    max_tokens: int = Field(ge=3)
    lowercase: bool
    prompts: Dict[str, str]  # by their names; the one named "" is the default
    layers: int = Field(ge=1, le=100)
    heads: int = Field(ge=1)
    hidden_size: int = Field(ge=1)
    inner_size: int = Field(ge=1)
    epsilon: float = Field(gt=0)
    relative_positions: bool
    pooling: List[TeacherPooling] = Field(min_length=1)
    pools_prompt: bool
    dense: List[DenseShape]

    @property
    def size(self) -> int:
        return self.dense[-1].size if self.dense else self.hidden_size * len(self.pooling)


class Layer(NamedTuple):
    attention: Affine  # the queries, keys and values, side by side
    mixing: Affine
    first_norm: Affine
    widening: Affine
    narrowing: Affine
    second_norm: Affine


class AttentionOps(Protocol):
    """Values are [texts, tokens, size]. A batch's texts have one length, so nothing is masked."""

    def linear(self, values: Tensor, layer: Affine) -> Tensor: ...

    def layer_norm(self, parts: list[Tensor], norm: Affine, epsilon: float) -> Tensor:
        """The norm of the parts' sum."""

    def gelu(self, values: Tensor) -> Tensor: ...

    def attend(self, joined: Tensor, heads: int, size: int, bias: Tensor) -> Tensor:
        """`joined` has the queries, already scaled, the keys and the values. `bias` may be None."""


class Transformer:
    def __init__(self, shape: TeacherShape, source: Source) -> None:
        def take(name: str, *dimensions: int) -> Affine:
            return Affine(
                source.take(f"teacher/{name}/weights", dimensions),
                source.take(f"teacher/{name}/bias", dimensions[-1:]),
            )

        self.shape = shape
        size = shape.hidden_size
        inner = shape.inner_size
        self.words = source.take("teacher/words", (shape.vocab_size, size))
        self.positions = source.take("teacher/positions", (shape.max_tokens, size))
        self.relative = None
        if shape.relative_positions:
            self.relative = source.take("teacher/relative", (shape.heads, _RELATIVE_BUCKETS))
        self.norm = take("norm", size)
        shapes = [(size, 3 * size), (size, size), (size,), (size, inner), (inner, size), (size,)]
        self.layers = [
            Layer(*(take(f"{depth}/{name}", *dims) for name, dims in zip(Layer._fields, shapes)))
            for depth in range(shape.layers)
        ]
        sizes = [size * len(shape.pooling), *(each.size for each in shape.dense)]
        self.dense = [take(f"dense{n}", *sizes[n : n + 2]) for n in range(len(shape.dense))]

    def states(self, ops: AttentionOps, embedded: Tensor, bias: Tensor) -> Tensor:
        """`bias` is [heads, tokens, tokens] for relative positions, and otherwise None."""
        shape = self.shape
        states = ops.layer_norm([embedded], self.norm, shape.epsilon)
        for layer in self.layers:
            joined = ops.linear(states, layer.attention)
            context = ops.attend(joined, shape.heads, shape.hidden_size, bias)
            attended = ops.linear(context, layer.mixing)
            states = ops.layer_norm([attended, states], layer.first_norm, shape.epsilon)
            change = ops.linear(ops.gelu(ops.linear(states, layer.widening)), layer.narrowing)
            states = ops.layer_norm([change, states], layer.second_norm, shape.epsilon)
        return states


def relative_buckets(tokens: int) -> np.ndarray:
    """[tokens, tokens]. Each near distance has its own bucket, and further ones share by a log."""
    ahead = np.arange(tokens) - np.arange(tokens)[:, None]
    half = _RELATIVE_BUCKETS // 2
    exact = _RELATIVE_BUCKETS // 4
    distance = abs(ahead)
    scaled = np.log2(np.maximum(distance, exact) / exact) / np.log2(_MAX_DISTANCE / exact) * exact
    far = np.minimum(exact + scaled.astype(np.int64), half - 1)
    return np.where(ahead > 0, half, 0) + np.where(distance < exact, distance, far)
