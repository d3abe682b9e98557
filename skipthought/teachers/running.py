"""Runs a pretrained encoder: by ONNX Runtime on a CPU, and by CuPy on a GPU."""

from __future__ import annotations

import itertools
import threading
from functools import partial
from importlib import import_module
from typing import Any, Callable
from weakref import WeakKeyDictionary

import numpy as np

from skipthought.base.devices import ArrayModule, module_of
from skipthought.base.errors import require_extra
from skipthought.base.reading import in_chunks
from skipthought.base.threads import in_parallel
from skipthought.network.weights import Affine
from skipthought.teachers.bert import Transformer, relative_buckets
from skipthought.teachers.tokens import Subwords

States = Callable[[Any, Any], Any]  # `Transformer.states`, from the embedded tokens and the bias

_CPU_BATCH_TOKENS = 256
_GPU_BATCH_TOKENS = 1 << 15
_LOCK = threading.Lock()
_COMPILED: WeakKeyDictionary[Transformer, dict[bool, States]] = WeakKeyDictionary()


def teacher_vectors(transformer: Transformer, subwords: Subwords, is_quantized: bool) -> Any:
    xp = module_of(transformer.words)
    shape = transformer.shape
    states = _states_function(transformer, is_quantized)
    skipped = 0 if shape.pools_prompt else subwords.prompt_length
    batch_tokens = _CPU_BATCH_TOKENS if xp is np else _GPU_BATCH_TOKENS
    rows = subwords.rows
    vectors = xp.zeros((len(rows), shape.size), np.float32)
    order = sorted((at for at, row in enumerate(rows) if row), key=lambda at: -len(rows[at]))
    batches = [
        batch
        for length, alike in itertools.groupby(order, lambda at: len(rows[at]))
        for batch in in_chunks(alike, max(1, batch_tokens // length))
    ]

    def encode(batch: list[int]) -> None:
        ids = xp.asarray([rows[at] for at in batch])
        vectors[xp.asarray(batch)] = _encode_batch(transformer, states, ids, skipped)

    in_parallel(encode, batches, threads=xp is np)
    return vectors[xp.asarray(subwords.places, np.int64)]


def _states_function(transformer: Transformer, is_quantized: bool) -> States:
    xp = module_of(transformer.words)
    if xp is not np:
        return partial(transformer.states, _GpuAttention(xp))
    require_extra(f"The pretrained encoder {transformer.shape.name}", "teacher")
    from skipthought.teachers.onnx_layers import compile_transformer

    with _LOCK:
        compiled = _COMPILED.setdefault(transformer, {})
        if is_quantized not in compiled:
            compiled[is_quantized] = compile_transformer(transformer, is_quantized)
        return compiled[is_quantized]


def _encode_batch(weights: Transformer, states_of: States, ids: Any, skipped: int) -> Any:
    """The first `skipped` tokens of each row are read, but not pooled."""
    xp = module_of(ids)
    tokens = ids.shape[1]
    bias = None
    if weights.relative is not None:
        bias = weights.relative[:, xp.asarray(relative_buckets(tokens))].copy()
    states = states_of(weights.words[ids] + weights.positions[:tokens], bias)
    skipped = min(skipped, tokens - 1)
    pooled = xp.hstack([_pool_states(states, kind, skipped) for kind in weights.shape.pooling])
    for layer, shape in zip(weights.dense, weights.shape.dense):
        pooled = pooled @ layer.weights + layer.bias
        pooled = xp.tanh(pooled) if shape.tanh else pooled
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


class _GpuAttention:
    def __init__(self, xp: ArrayModule) -> None:
        self._xp = xp
        self._erf = import_module("cupyx.scipy.special").erf

    def linear(self, values: Any, layer: Affine) -> Any:
        rows = values.reshape(-1, values.shape[-1])  # one large product, not one for each text
        return (rows @ layer.weights + layer.bias).reshape(*values.shape[:-1], -1)

    def layer_norm(self, parts: list[Any], norm: Affine, epsilon: float) -> Any:
        total = sum(parts[1:], parts[0])
        centred = total - total.mean(axis=-1, keepdims=True)
        spread = self._xp.sqrt((centred * centred).mean(axis=-1, keepdims=True) + epsilon)
        return centred / spread * norm.weights + norm.bias

    def gelu(self, values: Any) -> Any:
        return values * (self._erf(values * 0.5**0.5) + 1) * 0.5

    def attend(self, joined: Any, heads: int, size: int, bias: Any) -> Any:
        texts, tokens, _ = joined.shape
        parts = joined.reshape(texts, tokens, 3, heads, -1).transpose(2, 0, 3, 1, 4)
        scores = parts[0] @ parts[1].transpose(0, 1, 3, 2)  # [texts, heads, tokens, tokens]
        if bias is not None:
            scores += bias
        shares = self._xp.exp(scores - scores.max(axis=-1, keepdims=True))
        read = shares @ parts[2] / shares.sum(axis=-1, keepdims=True)
        return read.transpose(0, 2, 1, 3).reshape(texts, tokens, size)
