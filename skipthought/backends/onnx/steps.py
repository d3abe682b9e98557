"""The array ops, with each recurrent step run by ONNX Runtime, which packs its weights once."""

from __future__ import annotations

from functools import partialmethod
from typing import Any, Dict, Sequence, Tuple

import numpy as np

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.backends.arrays.teacher import teacher_vectors
from skipthought.backends.onnx.graph import Compiled, Graph, compile_graph, quantize_columns
from skipthought.modeling.bert import Transformer
from skipthought.modeling.cells import Cell, State

CompiledSteps = Dict[Tuple[int, bool], Compiled]

_BATCH_SENTENCES = 96  # so that a step's gates stay in the cache


class CompiledOps(ArrayOps):
    def __init__(self, steps: CompiledSteps, batch_size: int | None, is_quantized: bool) -> None:
        """`steps` keeps each cell's step between calls, and must not outlive the cells.

        Quantized, a cell or a teacher multiplies in eight bits.
        """
        super().__init__(np, batch_size or _BATCH_SENTENCES)
        self._steps = steps
        self._is_quantized = is_quantized

    def step(self, cell: Cell, inputs: Any, state: Sequence[Any]) -> State:
        key = id(cell.recurrent), self._is_quantized
        if key not in self._steps:
            self._steps[key] = _compile_step(cell, self._is_quantized)
        return tuple(self.split(self._steps[key](inputs, *state), cell.state_parts))

    def transform(self, transformer: Transformer, subwords: Any) -> Any:
        return teacher_vectors(transformer, subwords, self._is_quantized)


class _Value:
    """A value in a graph, on which a cell's equations can be written."""

    def __init__(self, op: Graph, name: str) -> None:
        self.op = op
        self.name = name

    def apply(self, operator: str, *others: Any) -> _Value:
        inputs = (getattr(each, "name", each) for each in (self, *others))
        return _Value(self.op, self.op(operator, *inputs))

    __add__ = partialmethod(apply, "Add")
    __sub__ = partialmethod(apply, "Sub")
    __mul__ = partialmethod(apply, "Mul")


class _Math:
    def sigmoid(self, values: _Value) -> _Value:
        return values.apply("Sigmoid")

    def tanh(self, values: _Value) -> _Value:
        return values.apply("Tanh")

    def split(self, values: _Value, parts: int) -> list[_Value]:
        op = values.op
        return [_Value(op, name) for name in op("Split", values.name, axis=1, outputs=parts)]


def _compile_step(cell: Cell, is_quantized: bool) -> Compiled:
    """From the input's products and the state's parts, to the next state's parts side by side."""
    op = Graph()
    size, gates = cell.recurrent.shape
    state = tuple(_Value(op, f"state{part}") for part in range(cell.state_parts))
    if is_quantized:
        recurrent = _quantized_product(op, cell)
    else:
        recurrent = op("MatMul", "state0", cell.recurrent)
    after, _ = cell.step(_Math(), _Value(op, "inputs"), _Value(op, recurrent), state)
    names = [part.name for part in after]
    result = op("Concat", *names, axis=1) if len(names) > 1 else names[0]
    shapes = {"inputs": ["rows", gates], **{part.name: ["rows", size] for part in state}}
    return compile_graph(op, shapes, result, ["rows", size * len(state)])


def _quantized_product(op: Graph, cell: Cell) -> str:
    # A cell's output is within ±1. With that fixed scale, no row depends on the rest of its batch.
    weights, scales = quantize_columns(cell.recurrent)
    zero = np.uint8(128)
    sums = op("MatMulInteger", op("QuantizeLinear", "state0", 1 / 127, zero), weights, zero)
    return op("Mul", op.as_float(sums), scales / 127)
