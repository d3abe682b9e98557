"""A recurrent step's product in eight bits, by ONNX Runtime."""

from __future__ import annotations

import numpy as np

from skipthought.backends.onnx.graph import Compiled, Graph, compile_graph, quantize_columns


def quantized_product(matrix: np.ndarray) -> Compiled:
    """A cell's output is within ±1. With that fixed scale, no row depends on its batch."""
    op = Graph()
    weights, scales = quantize_columns(matrix)
    zero = np.uint8(128)
    sums = op("MatMulInteger", op("QuantizeLinear", "state", 1 / 127, zero), weights, zero)
    product = op("Mul", op.as_float(sums), scales / 127)
    return compile_graph(op, {"state": ["rows", len(matrix)]}, product, ["rows", matrix.shape[1]])
