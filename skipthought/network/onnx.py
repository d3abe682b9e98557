"""An ONNX graph, built node by node, and the ops in it.

Weights stay NumPy arrays until a node uses them.
"""

from __future__ import annotations

import itertools
from functools import partial, reduce
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_tensor_value_info
from onnxruntime import InferenceSession, SessionOptions

from skipthought.base.errors import ExportError
from skipthought.network.cells import Cell, Gru, Lstm
from skipthought.network.ops import (
    NO_ID,
    NORM_EPSILON,
    SHORTEST,
    Activation,
    Ops,
    Pooling,
    Table,
    TokenActivation,
    check_option,
    head_size,
)
from skipthought.network.weights import Affine
from skipthought.version import VERSION

_IR_VERSION = 7
_OPSET = 13
MAX_EMBEDDED_BYTES = 2_000_000_000  # a protocol buffer ends at 2 GiB
_SMALL_BYTES = 1024  # shapes and axes must stay in the model's own file
Compiled = Callable[..., np.ndarray]
# Each cell's operator, the places of ONNX's gates among ours, and the operator's attributes.
_OPERATORS: dict[type, tuple[str, list[int], dict[str, int]]] = {
    Gru: ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    Lstm: ("LSTM", [0, 3, 1, 2], {}),
}


class Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: dict[int, tuple[str, Any]] = {}  # by identity, so a table is stored once
        self._names = (f"v{number}" for number in itertools.count())

    def __call__(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """Adds a node, and returns its output's name. An input that is no name is a constant."""
        given = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        names = list(itertools.islice(self._names, outputs))
        self._nodes.append(helper.make_node(operator, given, names, **attributes))
        return names[0] if outputs == 1 else names

    def as_float(self, values: str) -> str:
        return self("Cast", values, to=TensorProto.FLOAT)

    def serialized(
        self, inputs: Sequence[Any], outputs: dict[str, Any], file: Path | None = None
    ) -> bytes:
        """`inputs` and `outputs` describe the graph's ends, the latter by their values' names.

        Weights that are too large for it are written beside `file`.
        """
        ends = [helper.make_node("Identity", [value], [end.name]) for value, end in outputs.items()]
        model = helper.make_model(
            helper.make_graph(self._nodes + ends, "skipthought", inputs, list(outputs.values())),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", _OPSET)],
            producer_name="skipthought",
            producer_version=VERSION,
        )
        arrays = {name: _as_array(value) for name, value in self._constants.values()}
        is_large = sum(array.nbytes for array in arrays.values()) > MAX_EMBEDDED_BYTES
        for name, array in arrays.items():
            if file and is_large and array.nbytes > _SMALL_BYTES:
                model.graph.initializer.append(_stored_beside(file, array, name))
            else:
                model.graph.initializer.append(numpy_helper.from_array(array, name))
        return model.SerializeToString()

    def _constant(self, value: Any) -> str:
        return self._constants.setdefault(id(value), (next(self._names), value))[0]


def _as_array(value: Any) -> np.ndarray:
    array = np.asarray(value)
    integer = array.dtype if array.itemsize == 1 else np.int64
    kind = np.float32 if array.dtype.kind == "f" else integer
    return array.astype(kind, order="C", copy=False)


def _stored_beside(file: Path, array: np.ndarray, name: str) -> Any:
    location = f"{file.name}.data"
    with open(file.with_name(location), "ab") as stream:
        stream.write(bytes(-stream.tell() % 4096))  # on a page, so that it can be mapped
        place = {"location": location, "offset": stream.tell(), "length": array.nbytes}
        stream.write(array.data)
    return TensorProto(
        name=name,
        dims=array.shape,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        data_location=TensorProto.EXTERNAL,
        external_data=[{"key": key, "value": str(value)} for key, value in place.items()],
    )


def compile_graph(graph: Graph, inputs: dict[str, Any], result: str, shape: Any) -> Compiled:
    """`inputs` has the shape of each float input, in their order, and `shape` is the result's."""
    given = [make_tensor_value_info(name, TensorProto.FLOAT, dims) for name, dims in inputs.items()]
    output = make_tensor_value_info("output", TensorProto.FLOAT, shape)
    options = SessionOptions()
    options.intra_op_num_threads = 1  # each core takes batches of its own
    session = InferenceSession(
        graph.serialized(given, {result: output}),
        options,
        ["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # which is slower than its two parts
    )
    return lambda *values: session.run(None, dict(zip(inputs, values)))[0]


class OnnxTokens(NamedTuple):
    values: str  # [time, batch, size]; or the ids [time, batch] of sentences
    lengths: str | None  # [batch]. None for a teacher, whose batches have no padding
    owners: str | None = None  # [texts, batch]: 1 at each text's sentences, if texts were split
    size: int = 0


class OnnxOps(Ops):
    def __init__(
        self, graph: Graph, is_quantized: bool = False, score_bias: str | None = None
    ) -> None:
        """Quantized, a linear layer multiplies in eight bits. `score_bias` is as in `DenseOps`."""
        self._op = graph
        self._is_quantized = is_quantized
        self._score_bias = score_bias

    def look_up(self, table: Table, sentences: OnnxTokens) -> OnnxTokens:
        values = self._op("Gather", table.own, sentences.values)
        return sentences._replace(values=values, size=table.own.shape[1])

    def add_positions(self, table: np.ndarray, inputs: OnnxTokens) -> OnnxTokens:
        op = self._op
        rows = op("Gather", table, op("Min", self._positions(inputs), len(table) - 1))
        return inputs._replace(values=op("Add", inputs.values, op("Unsqueeze", rows, [1])))

    def linear(
        self, layer: Affine, inputs: OnnxTokens, activation: TokenActivation | None = None
    ) -> OnnxTokens:
        op = self._op
        if self._is_quantized:
            product = self._eight_bit_product(inputs.values, layer.weights)
        else:
            product = op("MatMul", inputs.values, layer.weights)
        values = op("Add", product, layer.bias)
        if activation == "gelu":  # in the form that ONNX Runtime fuses, as is the layer norm
            gate = op("Add", op("Erf", op("Div", values, 2**0.5)), 1.0)
            values = op("Mul", op("Mul", values, gate), 0.5)
        elif activation is not None:
            check_option("An activation", activation, TokenActivation)
            values = op(activation.title(), values)
        return inputs._replace(values=values, size=len(layer.bias))

    def layer_norm(
        self, norm: Affine, inputs: OnnxTokens, epsilon: float = NORM_EPSILON
    ) -> OnnxTokens:
        op = self._op
        centred = op("Sub", inputs.values, op("ReduceMean", inputs.values, axes=[-1]))
        variance = op("ReduceMean", op("Pow", centred, 2.0), axes=[-1])
        unit = op("Div", centred, op("Sqrt", op("Add", variance, float(epsilon))))
        return inputs._replace(values=op("Add", op("Mul", unit, norm.weights), norm.bias))

    def attend(self, joined: OnnxTokens, heads: int, scale: float | None = None) -> OnnxTokens:
        op = self._op
        size = head_size(joined.size, heads)
        parts = op("Split", joined.values, axis=2, outputs=3)
        orders = [1, 2, 0, 3], [1, 2, 3, 0], [1, 2, 0, 3]  # the keys are transposed
        queries, keys, values = (
            op("Transpose", op("Reshape", part, [0, 0, heads, size]), perm=order)
            for part, order in zip(parts, orders)
        )
        scores = op("MatMul", queries, keys)  # [batch, heads, time, time]
        if scale != 1:
            scores = op("Mul", scores, size**-0.5 if scale is None else float(scale))
        if self._score_bias:
            scores = op("Add", scores, self._score_bias)
        if joined.lengths:
            lengths = op("Unsqueeze", joined.lengths, [1, 2, 3])
            scores = op("Where", op("Less", self._positions(joined), lengths), scores, -1e30)
        read = op("Transpose", op("MatMul", op("Softmax", scores), values), perm=[2, 0, 1, 3])
        return joined._replace(values=op("Reshape", read, [0, 0, heads * size]), size=heads * size)

    def add_tokens(self, parts: Sequence[OnnxTokens]) -> OnnxTokens:
        total = reduce(partial(self._op, "Add"), [part.values for part in parts])
        return parts[0]._replace(values=total)

    def recur(self, cell: Cell, inputs: OnnxTokens, backward: bool = False) -> OnnxTokens:
        op = self._op
        size = len(cell.recurrent)
        if type(cell) not in _OPERATORS:
            raise ExportError(
                f"This model has the cell {type(cell).__name__}, and ONNX has only a GRU and an "
                "LSTM. Export a bundle or a SavedModel."
            )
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
        return inputs._replace(values=op("Squeeze", states, [1]), size=size)

    def convolve(self, kernel: np.ndarray, bias: np.ndarray, inputs: OnnxTokens) -> OnnxTokens:
        op = self._op
        signal = op("Transpose", inputs.values, perm=[1, 2, 0])  # [batch, size, time]
        windows = op("Conv", signal, kernel.transpose(), bias, pads=[len(kernel) - 1, 0])
        values = op("Tanh", op("Transpose", windows, perm=[2, 0, 1]))
        return inputs._replace(values=values, size=len(bias))

    def join_tokens(self, parts: Sequence[OnnxTokens]) -> OnnxTokens:
        joined = self._op("Concat", *(part.values for part in parts), axis=2)
        return parts[0]._replace(values=joined, size=sum(part.size for part in parts))

    def pool(self, parts: Sequence[tuple[OnnxTokens, Pooling]]) -> str:
        op = self._op
        positions = op("Unsqueeze", self._positions(parts[0][0]), [1, 2])  # [time, 1, 1]
        lengths = op("Unsqueeze", parts[0][0].lengths, [1])  # [batch, 1]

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

    def average(self, vectors: str, sentences: OnnxTokens) -> str:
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

    def _positions(self, tokens: OnnxTokens) -> str:
        return self._op("Range", 0, self._op("Gather", self._op("Shape", tokens.values), 0), 1)

    def _eight_bit_product(self, values: str, matrix: np.ndarray) -> str:
        """Each token and each column has its own scale, so no vector depends on its batch."""
        op = self._op
        largest = op("Add", op("ReduceMax", op("Abs", values), axes=[-1]), 1e-12)
        # Seven bits, because sums of eight-bit products overflow on CPUs without VNNI.
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / 63
        weights = np.round(matrix / scales).astype(np.int8)
        zero = np.uint8(128)
        codes = op("QuantizeLinear", op("Div", values, largest), 1 / 127, zero)
        sums = op.as_float(op("MatMulInteger", codes, weights, zero))
        return op("Mul", op("Mul", sums, scales / 127), largest)
