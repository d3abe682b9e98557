"""A transformer's ops on NumPy or CuPy arrays."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np

from skipthought.modeling.transformer import Affine
from skipthought.system.devices import ArrayModule


class ArrayAttention:
    def __init__(self, xp: ArrayModule) -> None:
        self._xp = xp
        self._erf = import_module("scipy.special" if xp is np else "cupyx.scipy.special").erf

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
