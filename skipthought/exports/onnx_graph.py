"""`encode` as ONNX operators."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any, Sequence

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from skipthought.architecture import Gru, Weights
from skipthought.bundle.contents import Bundle
from skipthought.config.schema import MAX_TOKENS
from skipthought.inference.channels import SHORTEST, Whitening
from skipthought.inference.ids import SharedIds
from skipthought.inference.words import whole_tables
from skipthought.text.vocab import END, PAD
from skipthought.version import VERSION

_IR_VERSION, _OPSET = 7, 13
MAX_EMBEDDED_BYTES = 2_000_000_000  # a protocol buffer ends at 2 GiB
_SMALL_BYTES = 1024  # shapes and axes must stay in the model's own file


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[str, np.ndarray] = {}
        self._names = (f"v{number}" for number in itertools.count())

    def constant(self, value: Any) -> str:
        array, name = np.asarray(value), next(self._names)
        kind = np.float32 if array.dtype.kind == "f" else np.int64
        self.constants[name] = array.astype(kind, order="C", copy=False)
        return name

    def __call__(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """Adds a node, and returns its output's name. An input that is no name is a constant."""
        given = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        names = list(itertools.islice(self._names, outputs))
        self.nodes.append(helper.make_node(operator, given, names, **attributes))
        return names[0] if outputs == 1 else names


def write_onnx(members: Sequence[Bundle], shared: SharedIds, file: Path) -> None:
    op = _Graph()
    # One more column, so that each sentence has room for </s>.
    padded = op("Pad", op("Slice", "ids", [0], [MAX_TOKENS], [1]), [0, 0, 0, 1])
    time = op("Gather", op("Shape", padded), 1)
    lengths = op("Unsqueeze", op("Min", "lengths", op("Sub", time, 1)), [1])  # [batch, 1]
    positions = op("Range", 0, time, 1)
    words = op("Where", op("Less", positions, lengths), padded, PAD)  # [batch, time]
    vectors = []
    for member in members:
        own = op("Gather", shared.to_member(member), words) if len(members) > 1 else words
        vectors.append(_sentence_vectors(op, member, own, lengths, positions))
    scaled = op("Mul", op("Concat", *vectors, axis=1), len(members) ** -0.5)
    op.nodes.append(helper.make_node("Identity", [scaled], ["vectors"]))

    describe, dimension = helper.make_tensor_value_info, sum(each.dimension for each in members)
    inputs = [
        describe("ids", TensorProto.INT64, ["batch", "time"]),
        describe("lengths", TensorProto.INT64, ["batch"]),
    ]
    output = describe("vectors", TensorProto.FLOAT, ["batch", dimension])
    model = helper.make_model(
        helper.make_graph(op.nodes, "skipthought", inputs, [output]),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        producer_name="skipthought",
        producer_version=VERSION,
    )
    is_large = sum(array.nbytes for array in op.constants.values()) > MAX_EMBEDDED_BYTES
    for name, array in op.constants.items():
        goes_beside = is_large and array.nbytes > _SMALL_BYTES
        model.graph.initializer.append(
            _stored_beside(file, array, name)
            if goes_beside
            else numpy_helper.from_array(array, name)
        )
    file.write_bytes(model.SerializeToString())


def _sentence_vectors(op: _Graph, bundle: Bundle, words: str, lengths: str, positions: str) -> str:
    weights, share = bundle.weights, bundle.channels.word_share
    tables = whole_tables(bundle)
    embedding = op.constant(tables.embedding)
    ended = op("Where", op("Equal", positions, lengths), END, words)
    embedded = op("Gather", embedding, op("Transpose", ended))  # [time, batch, embedding]
    thoughts = _thoughts(op, bundle, embedded, op("Add", lengths, 1), positions)
    whitened = _whitened(op, thoughts, "thought", weights)
    if not share:
        return whitened

    # Sorted, a word's repeats follow it, and the padding comes last.
    ordered, _ = op("TopK", words, op("Shape", positions), outputs=2)
    before = op("Slice", op("Pad", ordered, [0, 1, 0, 0]), [0], [-1], [1])
    is_first = op("And", op("Not", op("Equal", ordered, before)), op("Less", positions, lengths))
    counted = op("Cast", is_first, to=TensorProto.FLOAT)  # [batch, time]
    shares = op("Mul", counted, op("Gather", tables.word_weights, ordered))
    table = embedding if tables.word_vectors is None else tables.word_vectors
    weighted = op("Mul", op("Gather", table, ordered), op("Unsqueeze", shares, [2]))
    count = op("Max", op("ReduceSum", counted, [1]), 1.0)
    mean = op("Div", op("ReduceSum", weighted, [1], keepdims=0), count)
    channels = [
        op("Mul", whitened, (1 - share) ** 0.5),
        op("Mul", _whitened(op, mean, "words", weights), share**0.5),
    ]
    return _unit_length(op, op("Concat", *channels, axis=1))


def _thoughts(op: _Graph, bundle: Bundle, embedded: str, lengths: str, positions: str) -> str:
    architecture = bundle.architecture
    grus = [Gru.named(f"encoder/{reading}", bundle.weights) for reading in architecture.encoders]
    size = len(grus[0].recurrent)
    gates = np.r_[size : 2 * size, :size, 2 * size : 3 * size]  # ONNX has update before reset
    states, last = op(
        "GRU",
        embedded,
        [gru.input.T[gates] for gru in grus],
        [gru.recurrent.T[gates] for gru in grus],
        [np.r_[gru.input_bias[gates], np.zeros(2 * size), gru.recurrent_bias] for gru in grus],
        op("Cast", op("Squeeze", lengths, [1]), to=TensorProto.INT32),
        outputs=2,  # [time, readings, batch, size], and [readings, batch, size]
        direction="bidirectional" if architecture.bidirectional else "forward",
        hidden_size=size,
        linear_before_reset=1,
    )
    is_real = op("Unsqueeze", op("Transpose", op("Less", positions, lengths)), [1, 3])

    def mean() -> str:
        total = op("ReduceSum", op("Where", is_real, states, 0.0), [0], keepdims=0)
        return op("Div", total, op("Cast", lengths, to=TensorProto.FLOAT))

    pools = {
        "last": lambda: last,
        "mean": mean,
        "max": lambda: op("ReduceMax", op("Where", is_real, states, -1.0), axes=[0], keepdims=0),
    }
    pooled = op("Concat", *(pools[name]() for name in architecture.pooling), axis=0)
    return op("Flatten", op("Transpose", pooled, perm=[1, 0, 2]))


def _whitened(op: _Graph, vectors: str, channel: str, weights: Weights) -> str:
    mean, matrix = Whitening.named(channel, weights)
    return _unit_length(op, op("MatMul", op("Sub", vectors, mean), matrix))


def _unit_length(op: _Graph, vectors: str) -> str:
    return op("Div", vectors, op("Max", op("ReduceL2", vectors, axes=[1]), SHORTEST))


def _stored_beside(file: Path, array: np.ndarray, name: str) -> Any:
    location = f"{file.name}.data"
    with open(file.with_name(location), "ab") as stream:
        stream.write(bytes(-stream.tell() % 4096))  # on a page, so that it can be mapped
        place = {"location": location, "offset": stream.tell(), "length": array.nbytes}
        stream.write(array.data)
    return TensorProto(
        name=name,
        dims=array.shape,
        data_type=TensorProto.FLOAT if array.dtype.kind == "f" else TensorProto.INT64,
        data_location=TensorProto.EXTERNAL,
        external_data=[{"key": key, "value": str(value)} for key, value in place.items()],
    )
