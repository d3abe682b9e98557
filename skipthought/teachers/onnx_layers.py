"""A transformer's layers in ONNX Runtime, which fuses these operators when it loads them."""

from __future__ import annotations

from typing import Any

import numpy as np

from skipthought.network.onnx.graph import Compiled, Graph, compile_graph
from skipthought.network.weights import Affine
from skipthought.teachers.bert import Transformer


class _OnnxAttention:
    def __init__(self, graph: Graph, is_quantized: bool) -> None:
        self._op = graph
        self._is_quantized = is_quantized

    def linear(self, values: str, layer: Affine) -> str:
        op = self._op
        if not self._is_quantized:
            return op("Add", op("MatMul", values, layer.weights), layer.bias)
        # Each token has its own scale, so that no vector depends on the rest of its batch.
        largest = op("Add", op("ReduceMax", op("Abs", values), axes=[-1]), 1e-12)
        product = _integer_product(op, op("Div", values, largest), layer.weights)
        return op("Add", op("Mul", product, largest), layer.bias)

    def layer_norm(self, parts: list[str], norm: Affine, epsilon: float) -> str:
        op = self._op
        total = op("Add", *parts) if len(parts) > 1 else parts[0]
        centred = op("Sub", total, op("ReduceMean", total, axes=[-1]))
        variance = op("ReduceMean", op("Pow", centred, 2.0), axes=[-1])
        unit = op("Div", centred, op("Sqrt", op("Add", variance, epsilon)))
        return op("Add", op("Mul", unit, norm.weights), norm.bias)

    def gelu(self, values: str) -> str:
        op = self._op
        gate = op("Add", op("Erf", op("Div", values, 2**0.5)), 1.0)
        return op("Mul", op("Mul", values, gate), 0.5)

    def attend(self, joined: str, heads: int, size: int, bias: str | None) -> str:
        op = self._op
        parts = op("Split", joined, axis=2, outputs=3)
        orders = [0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]  # the keys are transposed
        queries, keys, values = (
            op("Transpose", op("Reshape", part, [0, 0, heads, size // heads]), perm=order)
            for part, order in zip(parts, orders)
        )
        scores = op("MatMul", queries, keys)  # [texts, heads, tokens, tokens]
        read = op("MatMul", op("Softmax", op("Add", scores, bias) if bias else scores), values)
        return op("Reshape", op("Transpose", read, perm=[0, 2, 1, 3]), [0, 0, size])


def compile_transformer(transformer: Transformer, is_quantized: bool) -> Compiled:
    """`Transformer.states`, on one thread. A quantized one multiplies in eight bits, for speed."""
    graph = Graph()
    shape = transformer.shape
    bias = "bias" if shape.relative_positions else None
    result = transformer.states(_OnnxAttention(graph, is_quantized), "embedded", bias)
    states: list[Any] = ["texts", "tokens", shape.hidden_size]
    shapes = {"embedded": states}
    if bias:
        shapes[bias] = [shape.heads, "tokens", "tokens"]
    return compile_graph(graph, shapes, result, states)


def _integer_product(op: Graph, values: str, matrix: np.ndarray) -> str:
    """values @ matrix in eight bits, for values within ±1. Each column has its own scale."""
    # Seven bits, because sums of eight-bit products overflow on CPUs without VNNI.
    scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / 63
    weights = np.round(matrix / scales).astype(np.int8)
    zero = np.uint8(128)
    sums = op("MatMulInteger", op("QuantizeLinear", values, 1 / 127, zero), weights, zero)
    return op("Mul", op.as_float(sums), scales / 127)
