"""The array ops, with each recurrent step and any teacher run by ONNX Runtime, in eight bits."""

from __future__ import annotations

from functools import partialmethod
from typing import Any, Sequence

import numpy as np
from onnx import TensorProto

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.backends.arrays.teacher import teacher_vectors
from skipthought.backends.onnx.graph import Compiled, Graph, compile_graph, quantized
from skipthought.modeling.cells import Cell, State
from skipthought.modeling.transformer import Transformer


class QuantizedOps(ArrayOps):
    def __init__(self, compiled: dict[int, Compiled], batch_size: int | None) -> None:
        """`compiled` keeps each cell's step between calls, and must not outlive the cells."""
        super().__init__(np, batch_size)
        self._compiled = compiled

    def step(self, cell: Cell, inputs: Any, state: Sequence[Any]) -> State:
        key = id(cell.recurrent)
        if key not in self._compiled:
            self._compiled[key] = _compiled_step(cell)
        return tuple(self.split(self._compiled[key](inputs, *state), cell.state_parts))

    def transform(self, transformer: Transformer, subwords: Any) -> Any:
        return teacher_vectors(transformer, subwords, is_quantized=True)


class _Value:
    """A value in a graph, on which a cell's equations can be written."""

    def __init__(self, op: Graph, name: str) -> None:
        self.op, self.name = op, name

    def then(self, operator: str, *others: Any) -> _Value:
        inputs = (getattr(each, "name", each) for each in (self, *others))
        return _Value(self.op, self.op(operator, *inputs))

    __add__ = partialmethod(then, "Add")
    __sub__ = partialmethod(then, "Sub")
    __mul__ = partialmethod(then, "Mul")


class _Math:
    def sigmoid(self, values: _Value) -> _Value:
        return values.then("Sigmoid")

    def tanh(self, values: _Value) -> _Value:
        return values.then("Tanh")

    def split(self, values: _Value, parts: int) -> list[_Value]:
        op = values.op
        return [_Value(op, name) for name in op("Split", values.name, axis=1, outputs=parts)]


def _compiled_step(cell: Cell) -> Compiled:
    """From the input's products and the state's parts, to the next state's parts side by side."""
    op, (size, gates) = Graph(), cell.recurrent.shape
    state = tuple(_Value(op, f"state{part}") for part in range(cell.state_parts))
    # A cell's output is within ±1. With that fixed scale, no row depends on the rest of its batch.
    (weights, scales), zero = quantized(cell.recurrent), np.uint8(128)
    sums = op("MatMulInteger", op("QuantizeLinear", "state0", 1 / 127, zero), weights, zero)
    own = _Value(op, op("Mul", op("Cast", sums, to=TensorProto.FLOAT), scales / 127))
    after, _ = cell.step(_Math(), _Value(op, "inputs"), own, state)
    names = [part.name for part in after]
    result = op("Concat", *names, axis=1) if len(names) > 1 else names[0]
    shapes = {"inputs": ["rows", gates], **{part.name: ["rows", size] for part in state}}
    return compile_graph(op, shapes, result, ["rows", size * len(state)])
