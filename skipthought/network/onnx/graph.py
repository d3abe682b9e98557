"""Building an ONNX graph node by node, and then writing it or running it."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any, Callable, Sequence

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_tensor_value_info
from onnxruntime import InferenceSession, SessionOptions

from skipthought.version import VERSION

_IR_VERSION = 7
_OPSET = 13
MAX_EMBEDDED_BYTES = 2_000_000_000  # a protocol buffer ends at 2 GiB
_SMALL_BYTES = 1024  # shapes and axes must stay in the model's own file
Compiled = Callable[..., np.ndarray]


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

    def write(self, file: Path, inputs: Sequence[Any], outputs: dict[str, Any]) -> None:
        file.write_bytes(self.serialized(inputs, outputs, file))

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
