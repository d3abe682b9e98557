"""The ops as ONNX operators. Weights stay NumPy arrays until a node uses them."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import numpy as np
from onnx import TensorProto

from skipthought.model.shared_ids import NO_ID
from skipthought.network.cells import Cell, Gru, Lstm
from skipthought.network.onnx.graph import Graph
from skipthought.network.ops import SHORTEST, Activation, Ops, Pooling, Table

# Each cell's operator, the places of ONNX's gates among ours, and the operator's attributes.
_OPERATORS: dict[type, tuple[str, list[int], dict[str, int]]] = {
    Gru: ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    Lstm: ("LSTM", [0, 3, 1, 2], {}),
}


class Tokens(NamedTuple):
    values: str  # [time, batch, size]; or the ids [time, batch] of sentences
    lengths: str  # [batch]
    owners: str | None = None  # [texts, batch]: 1 at each text's sentences, if texts were split


class OnnxOps(Ops):
    def __init__(self, graph: Graph) -> None:
        self._op = graph

    def look_up(self, table: Table, sentences: Tokens) -> Tokens:
        return sentences._replace(values=self._op("Gather", table.own, sentences.values))

    def recur(self, cell: Cell, inputs: Tokens, backward: bool = False) -> Tokens:
        op = self._op
        size = len(cell.recurrent)
        operator, order, attributes = _OPERATORS[type(cell)]
        gates = np.arange(len(cell.input_bias)).reshape(-1, size)[order].ravel()
        # Only the GRU's candidate has a recurrent bias, and it is the last gate in both orders.
        recurrent_bias = np.concatenate([np.zeros(len(gates)), *cell.biases])[-len(gates) :]
        states = op(
            operator,
            inputs.values,
            cell.input.T[None, gates],
            cell.recurrent.T[None, gates],
            np.concatenate([cell.input_bias[gates], recurrent_bias])[None],
            op("Cast", inputs.lengths, to=TensorProto.INT32),
            direction="reverse" if backward else "forward",
            hidden_size=size,
            **attributes,
        )  # [time, 1, batch, size]
        return inputs._replace(values=op("Squeeze", states, [1]))

    def convolve(self, kernel: np.ndarray, bias: np.ndarray, inputs: Tokens) -> Tokens:
        op = self._op
        signal = op("Transpose", inputs.values, perm=[1, 2, 0])  # [batch, size, time]
        windows = op("Conv", signal, kernel.transpose(), bias, pads=[len(kernel) - 1, 0])
        return inputs._replace(values=op("Tanh", op("Transpose", windows, perm=[2, 0, 1])))

    def join_tokens(self, parts: Sequence[Tokens]) -> Tokens:
        joined = self._op("Concat", *(part.values for part in parts), axis=2)
        return parts[0]._replace(values=joined)

    def pool(self, parts: Sequence[tuple[Tokens, Pooling]]) -> str:
        op = self._op
        values, lengths, _ = parts[0][0]
        time = op("Gather", op("Shape", values), 0)
        positions = op("Unsqueeze", op("Range", 0, time, 1), [1, 2])  # [time, 1, 1]
        lengths = op("Unsqueeze", lengths, [1])  # [batch, 1]

        def pooled(values: str, kind: Pooling) -> str:
            if kind == "first":
                return op("Gather", values, 0)
            if kind == "last":
                return summed(values, op("Equal", positions, op("Sub", lengths, 1)))
            is_real = op("Less", positions, lengths)
            if kind == "mean":
                return op("Div", summed(values, is_real), op.as_float(lengths))
            return op("ReduceMax", op("Where", is_real, values, -1e30), axes=[0], keepdims=0)

        def summed(values: str, is_counted: str) -> str:
            return op("ReduceSum", op("Where", is_counted, values, 0.0), [0], keepdims=0)

        return op("Concat", *(pooled(tokens.values, kind) for tokens, kind in parts), axis=1)

    def average(self, vectors: str, sentences: Tokens) -> str:
        if sentences.owners is None:
            return vectors
        op = self._op
        words = op("Mul", sentences.owners, op.as_float(op("Sub", sentences.lengths, 1)))
        return op("Div", op("MatMul", words, vectors), op("Max", op("ReduceSum", words, [1]), 1.0))

    def sum_bag(
        self, table: Table, weights: np.ndarray, bag: str, saturation: float, unit: bool = False
    ) -> str:
        """`bag` is [texts, time]: ids, and NO_ID where there is none."""
        op = self._op
        ids, _, columns = op("Unique", bag, outputs=3)  # those of the whole batch
        texts = op("Gather", op("Shape", bag), 0)
        width = op("Size", ids)
        row_starts = op("Unsqueeze", op("Mul", op("Range", 0, texts, 1), width), [1])
        cells = op("Add", op("Reshape", columns, op("Shape", bag)), row_starts)
        cells, _, _, counts = op("Unique", cells, outputs=4)
        counts = op.as_float(counts)
        saturated = op("Div", counts, op("Add", counts, float(saturation)))
        zeros = op("ConstantOfShape", op("Unsqueeze", op("Mul", texts, width), [0]))
        shares = op("ScatterElements", zeros, cells, saturated)
        shares = op("Reshape", shares, op("Concat", [-1], op("Shape", ids), axis=0))  # [texts, ids]
        id_weights = op("Where", op("Equal", ids, NO_ID), 0.0, op("Gather", weights, ids))
        rows = op.as_float(op("Gather", table.own, ids))
        shares = op("Mul", shares, id_weights)
        return op("MatMul", self.normalize(shares) if unit else shares, rows)

    def project(self, vectors: str, origin: Any, matrix: Any) -> str:
        return self._op("MatMul", self._op("Sub", vectors, origin), matrix)

    def normalize(self, vectors: str, shortest: float = SHORTEST) -> str:
        op = self._op
        return op("Div", vectors, op("Max", op("ReduceL2", vectors, axes=[1]), shortest))

    def join(self, blocks: Sequence[str], scales: Sequence[float]) -> str:
        scaled = [self._op("Mul", block, float(scale)) for block, scale in zip(blocks, scales)]
        return self._op("Concat", *scaled, axis=1)

    def add(self, parts: Sequence[Any], scales: Sequence[float]) -> str:
        scaled = [self._op("Mul", part, float(scale)) for part, scale in zip(parts, scales)]
        return self._op("Sum", *scaled)

    def activate(self, function: Activation, values: str) -> str:
        if function == "step":
            return self._op.as_float(self._op("Greater", values, 0.0))
        if function in ("max", "mean"):
            return self._op(f"Reduce{function.title()}", values, axes=[1])
        return self._op(function.title(), values)
