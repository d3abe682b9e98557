"""Running a graph in this process, by ONNX Runtime."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
from onnx import TensorProto
from onnx.helper import make_tensor_value_info
from onnxruntime import InferenceSession, SessionOptions

from skipthought.backends.onnx.graph import Graph

Compiled = Callable[..., np.ndarray]


def compile_graph(graph: Graph, inputs: dict[str, Any], result: str, shape: Any) -> Compiled:
    """`inputs` has the shape of each float input, in their order, and `shape` is the result's."""
    given = [make_tensor_value_info(name, TensorProto.FLOAT, own) for name, own in inputs.items()]
    output = make_tensor_value_info("output", TensorProto.FLOAT, shape)
    options = SessionOptions()
    options.intra_op_num_threads = 1  # each core takes batches of its own
    session = InferenceSession(
        graph.serialized(given, output, result), options, ["CPUExecutionProvider"]
    )
    return lambda *values: session.run(None, dict(zip(inputs, values)))[0]


def quantized(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and the scale of each column."""
    # Seven bits, because sums of eight-bit products overflow on CPUs without VNNI.
    scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / 63
    return np.round(matrix / scales).astype(np.int8), scales
