"""A transformer's ops on whole NumPy or CuPy arrays of the shape [sentences, time, size]."""

from __future__ import annotations

from importlib import import_module
from typing import Any, Sequence

import numpy as np

from skipthought.base.devices import module_of
from skipthought.network.ops import NORM_EPSILON, TokenActivation, check_option, head_size
from skipthought.network.weights import Affine


class DenseOps:
    def __init__(self, score_bias: Any = None) -> None:
        """`score_bias` is added to attention's scores, which are [sentences, heads, time, time]."""
        self._score_bias = score_bias

    def linear(self, layer: Affine, inputs: Any, activation: TokenActivation | None = None) -> Any:
        xp = module_of(inputs)
        rows = inputs.reshape(-1, inputs.shape[-1])  # one large product, not one for each sentence
        values = (rows @ layer.weights + layer.bias).reshape(*inputs.shape[:-1], -1)
        if activation is None:
            return values
        check_option("An activation", activation, TokenActivation)
        if activation == "gelu":
            erf = import_module("scipy.special" if xp is np else "cupyx.scipy.special").erf
            return values * (erf(values * 0.5**0.5) + 1) * 0.5
        return xp.maximum(values, 0) if activation == "relu" else xp.tanh(values)

    def layer_norm(self, norm: Affine, inputs: Any, epsilon: float = NORM_EPSILON) -> Any:
        centred = inputs - inputs.mean(axis=-1, keepdims=True)
        variance = (centred * centred).mean(axis=-1, keepdims=True)
        return centred / module_of(inputs).sqrt(variance + epsilon) * norm.weights + norm.bias

    def attend(self, joined: Any, heads: int, scale: float | None = None) -> Any:
        sentences, time, joined_size = joined.shape
        size = head_size(joined_size, heads)
        parts = joined.reshape(sentences, time, 3, heads, size).transpose(2, 0, 3, 1, 4)
        queries = parts[0] * (size**-0.5 if scale is None else scale)
        scores = queries @ parts[1].transpose(0, 1, 3, 2)
        if self._score_bias is not None:
            scores += self._score_bias
        scores -= scores.max(axis=-1, keepdims=True)
        shares = module_of(joined).exp(scores, out=scores)
        read = shares @ parts[2] / shares.sum(axis=-1, keepdims=True)
        return read.transpose(0, 2, 1, 3).reshape(sentences, time, heads * size)

    def add_tokens(self, parts: Sequence[Any]) -> Any:
        return sum(parts[1:], parts[0])
