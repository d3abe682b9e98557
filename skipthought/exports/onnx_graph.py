"""`encode` as an ONNX graph, from padded ids to vectors."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple, Sequence

from onnx import TensorProto
from onnx.helper import make_tensor_value_info

from skipthought.backends.onnx.graph import Graph
from skipthought.backends.onnx.ops import NO_ID, OnnxOps, Tokens
from skipthought.modeling.vector import Recipe, combined
from skipthought.modeling.weights import stored
from skipthought.storage.bundle import Bundle
from skipthought.text.shared_ids import SharedIds
from skipthought.text.vocab import END, MAX_TOKENS, PAD


class _Texts(NamedTuple):
    sentences: Tokens
    words: str


def write_onnx(members: Sequence[Bundle], shared: SharedIds, file: Path) -> None:
    op = Graph()
    ops, vectors = OnnxOps(op), []
    # One more column, so that each sentence has room for </s>.
    padded = op("Pad", op("Slice", "ids", [0], [MAX_TOKENS], [1]), [0, 0, 0, 1])
    time = op("Gather", op("Shape", padded), 1)
    lengths = op("Min", "lengths", op("Sub", time, 1))
    positions, ends = op("Range", 0, time, 1), op("Unsqueeze", lengths, [1])
    is_real = op("Less", positions, ends)  # [batch, time]
    for member in members:
        words = op("Gather", shared.to_member(member.lexicon), op("Where", is_real, padded, PAD))
        ended = op("Transpose", op("Where", op("Equal", positions, ends), END, words))
        texts = _Texts(Tokens(ended, op("Add", lengths, 1)), op("Where", is_real, words, NO_ID))
        design, tensors = member.with_whole_tables()
        vectors.append(Recipe(design, stored(tensors)).vectors(ops, texts))
    inputs = [
        make_tensor_value_info("ids", TensorProto.INT64, ["batch", "time"]),
        make_tensor_value_info("lengths", TensorProto.INT64, ["batch"]),
    ]
    dimension = sum(member.recipe.size for member in members)
    output = make_tensor_value_info("vectors", TensorProto.FLOAT, ["batch", dimension])
    op.write(file, inputs, output, combined(ops, vectors))
