"""A recurrent step's product in eight bits, by ONNX Runtime."""

from __future__ import annotations

import numpy as np

from skipthought.backends.onnx.graph import Compiled, Graph, compile_graph, integer_product


def quantized_product(matrix: np.ndarray) -> Compiled:
    """A cell's output is within ±1. With that fixed scale, no row depends on its batch."""
    op = Graph()
    product = integer_product(op, "state", matrix)
    return compile_graph(op, {"state": ["rows", len(matrix)]}, product, ["rows", matrix.shape[1]])
