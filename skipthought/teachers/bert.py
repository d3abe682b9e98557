"""A pretrained encoder of BERT's family: its settings, its weights and its layers.

ONNX Runtime runs it on a CPU, and CuPy on a GPU.
"""

from __future__ import annotations

import itertools
import threading
from typing import Any, Callable, Dict, List, NamedTuple, Optional

import numpy as np
from pydantic import Field
from typing_extensions import Literal

from skipthought.base.devices import module_of
from skipthought.base.errors import require_extra
from skipthought.base.reading import in_chunks
from skipthought.base.schemas import Section
from skipthought.base.threads import in_parallel
from skipthought.network.arrays.transformer import DenseOps
from skipthought.network.ops import Tokens, TransformerOps
from skipthought.network.weights import Affine, Source, take_linear, take_norm

TeacherPooling = Literal["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
# MPNet's relative positions.
_RELATIVE_BUCKETS = 32
_MAX_DISTANCE = 128
_CPU_BATCH_TOKENS = 256
_GPU_BATCH_TOKENS = 1 << 15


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
    attention: Affine  # the queries, already scaled, the keys and the values, side by side
    mixing: Affine
    first_norm: Affine
    widening: Affine
    narrowing: Affine
    second_norm: Affine


class Transformer:
    def __init__(self, shape: TeacherShape, source: Source) -> None:
        self.shape = shape
        size = shape.hidden_size
        self.words = source.take("teacher/words", (shape.vocab_size, size))
        self.positions = source.take("teacher/positions", (shape.max_tokens, size))
        self.relative = None
        if shape.relative_positions:
            self.relative = source.take("teacher/relative", (shape.heads, _RELATIVE_BUCKETS))
        self.norm = take_norm(source, "teacher/norm", size)
        self.layers = [
            Layer(
                take_linear(source, f"teacher/{depth}/attention", size, 3 * size),
                take_linear(source, f"teacher/{depth}/mixing", size, size),
                take_norm(source, f"teacher/{depth}/first_norm", size),
                take_linear(source, f"teacher/{depth}/widening", size, shape.inner_size),
                take_linear(source, f"teacher/{depth}/narrowing", shape.inner_size, size),
                take_norm(source, f"teacher/{depth}/second_norm", size),
            )
            for depth in range(shape.layers)
        ]
        sizes = [size * len(shape.pooling), *(each.size for each in shape.dense)]
        self.dense = [
            take_linear(source, f"teacher/dense{number}", sizes[number], sizes[number + 1])
            for number in range(len(shape.dense))
        ]
        self._lock = threading.Lock()
        self._compiled: dict[bool, Callable[..., np.ndarray]] = {}

    def vectors(self, rows: list[list[int]], prompt_length: int, is_quantized: bool) -> Any:
        """[texts, size], from each text's ids. Quantized, a CPU multiplies in eight bits."""
        xp = module_of(self.words)
        states_of = self._on_cpu(is_quantized) if xp is np else self._on_gpu
        skipped = 0 if self.shape.pools_prompt else prompt_length
        batch_tokens = _CPU_BATCH_TOKENS if xp is np else _GPU_BATCH_TOKENS
        vectors = xp.zeros((len(rows), self.shape.size), np.float32)
        order = sorted(range(len(rows)), key=lambda at: -len(rows[at]))
        # The texts of a batch have one length, so nothing is masked.
        batches = [
            batch
            for length, alike in itertools.groupby(order, lambda at: len(rows[at]))
            for batch in in_chunks(alike, max(1, batch_tokens // length))
        ]

        def encode(batch: list[int]) -> None:
            ids = xp.asarray([rows[at] for at in batch])
            length = ids.shape[1]
            bias = None
            if self.relative is not None:
                bias = self.relative[:, xp.asarray(_relative_buckets(length))].copy()
            states = states_of(self.words[ids] + self.positions[:length], bias)
            vectors[xp.asarray(batch)] = self._pooled(states, min(skipped, length - 1))

        in_parallel(encode, batches, threads=xp is np)
        return vectors

    def _states(self, ops: TransformerOps, embedded: Tokens) -> Tokens:
        epsilon = self.shape.epsilon
        states = ops.layer_norm(self.norm, embedded, epsilon)
        for layer in self.layers:
            context = ops.attend(ops.linear(layer.attention, states), self.shape.heads, scale=1)
            attended = ops.linear(layer.mixing, context)
            states = ops.layer_norm(layer.first_norm, ops.add_tokens([attended, states]), epsilon)
            change = ops.linear(layer.narrowing, ops.linear(layer.widening, states, "gelu"))
            states = ops.layer_norm(layer.second_norm, ops.add_tokens([change, states]), epsilon)
        return states

    def _on_gpu(self, embedded: Any, bias: Any) -> Any:
        """`embedded` is [texts, time, size], and `bias` is [heads, time, time] or None."""
        return self._states(DenseOps(bias), embedded)

    def _on_cpu(self, is_quantized: bool) -> Callable[..., np.ndarray]:
        """The same function, compiled once by ONNX Runtime."""
        require_extra(f"The pretrained encoder {self.shape.name}", "teacher")
        with self._lock:
            if is_quantized not in self._compiled:
                self._compiled[is_quantized] = self._compile(is_quantized)
            return self._compiled[is_quantized]

    def _compile(self, is_quantized: bool) -> Callable[..., np.ndarray]:
        from skipthought.network.onnx import Graph, OnnxOps, OnnxTokens, compile_graph

        op = Graph()
        states_shape = ["texts", "time", self.shape.hidden_size]
        inputs = {"embedded": states_shape}
        if self.shape.relative_positions:
            inputs["bias"] = [self.shape.heads, "time", "time"]
        ops = OnnxOps(op, is_quantized, "bias" if "bias" in inputs else None)
        by_time = OnnxTokens(op("Transpose", "embedded", perm=[1, 0, 2]), lengths=None)
        by_text = op("Transpose", self._states(ops, by_time).values, perm=[1, 0, 2])
        return compile_graph(op, inputs, by_text, states_shape)

    def _pooled(self, states: Any, skipped: int) -> Any:
        """The first `skipped` tokens of each text are read, but not pooled."""
        poolings = [_pool_states(states, kind, skipped) for kind in self.shape.pooling]
        pooled = module_of(states).hstack(poolings)
        for layer, shape in zip(self.dense, self.shape.dense):
            pooled = DenseOps().linear(layer, pooled, "tanh" if shape.tanh else None)
        return pooled


def _pool_states(states: Any, kind: str, skipped: int) -> Any:
    states = states[:, skipped:]
    if kind in ("cls", "lasttoken"):
        return states[:, 0 if kind == "cls" else -1]
    if kind == "max":
        return states.max(axis=1)
    count = states.shape[1]
    weights = skipped + np.arange(1, count + 1) if kind == "weightedmean" else np.ones(count)
    total = count**0.5 if kind == "mean_sqrt_len_tokens" else weights.sum()
    return module_of(states).asarray(weights / total, np.float32) @ states


def _relative_buckets(tokens: int) -> np.ndarray:
    """[tokens, tokens]. Each near distance has its own bucket, and further ones share by a log."""
    ahead = np.arange(tokens) - np.arange(tokens)[:, None]
    half = _RELATIVE_BUCKETS // 2
    exact = _RELATIVE_BUCKETS // 4
    distance = abs(ahead)
    scaled = np.log2(np.maximum(distance, exact) / exact) / np.log2(_MAX_DISTANCE / exact) * exact
    far = np.minimum(exact + scaled.astype(np.int64), half - 1)
    return np.where(ahead > 0, half, 0) + np.where(distance < exact, distance, far)
