"""`encode` as an ONNX graph, from padded ids to vectors and any labels' probabilities."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from onnx import TensorProto
from onnx.helper import make_tensor_value_info

from skipthought.model.layout import Layout, join_members
from skipthought.model.lexicon import Lexicon
from skipthought.model.runtime import Classifying, Runtime
from skipthought.model.shared_ids import SharedIds
from skipthought.network.onnx import Graph, OnnxOps, OnnxTokens
from skipthought.network.ops import NO_ID, Texts
from skipthought.network.weights import stored_source
from skipthought.text.vocab import END, MAX_TOKENS, PAD


class _Texts(Texts):
    """One member's view of the input. Each form adds its nodes only if a channel asks for it."""

    def __init__(
        self, op: Graph, shared: SharedIds, lexicon: Lexicon, ids: str, is_real: str
    ) -> None:
        self._op = op
        self._shared = shared
        self._lexicon = lexicon
        self._ids = ids
        self._is_real = is_real  # [texts, time], and the last column is never real
        self._sentences: OnnxTokens | None = None

    @property
    def sentences(self) -> OnnxTokens:
        self._sentences = self._sentences or self._split_sentences()
        return self._sentences

    @property
    def words(self) -> str:
        marked = self._member_ids(self._shared.word_ids(self._lexicon))
        return self._op("Where", self._op("Equal", marked, END), NO_ID, marked)

    @property
    def terms(self) -> str:
        return self._member_ids(self._shared.term_rows(self._lexicon))

    @property
    def with_extra_terms(self) -> str:
        return self._member_ids(self._shared.term_rows(self._lexicon, with_extra=True))

    def _member_ids(self, by_shared_id: np.ndarray) -> str:
        return self._op("Where", self._is_real, self._op("Gather", by_shared_id, self._ids), NO_ID)

    def _split_sentences(self) -> OnnxTokens:
        op = self._op
        marked = self._member_ids(self._shared.word_ids(self._lexicon))
        # The last column becomes each text's closing </s>, and all the texts are joined.
        marked = op("Pad", op("Slice", marked, [0], [-1], [1]), [0, 0, 0, 1], END)
        cells = op("Transpose", op("NonZero", op("Greater", marked, NO_ID)))  # [tokens, 2]
        joined = op("GatherND", marked, cells)
        ends = op("Reshape", op("NonZero", op("Equal", joined, END)), [-1])  # [sentences]
        starts = op("Slice", op("Pad", op("Add", ends, 1), [1, 0]), [0], [-1])
        lengths = op("Add", op("Sub", ends, starts), 1)
        time = op("Unsqueeze", op("Range", 0, op("ReduceMax", lengths, keepdims=0), 1), [1])
        sentences = OnnxTokens(
            op("Gather", joined, op("Min", op("Add", starts, time), ends)), lengths
        )
        if not self._shared.sentence_mark:
            return sentences
        texts = op("Unsqueeze", op("Range", 0, op("Gather", op("Shape", marked), 0), 1), [1])
        owners = op("Equal", texts, op("Gather", op("Gather", cells, ends), 0, axis=1))
        return sentences._replace(owners=op.as_float(owners))


def write_onnx(runtime: Runtime, classifier: Classifying | None, file: Path) -> None:
    shared = runtime.shared_ids
    op = Graph()
    ops = OnnxOps(op)
    vectors = []
    kept = "ids" if shared.sentence_mark else op("Slice", "ids", [0], [MAX_TOKENS], [1])
    # Two more columns. One has room for </s>, and the other keeps a blank text from being empty.
    # One more row, because ONNX Runtime's recurrent operators abort on a batch of none.
    padded = op("Pad", kept, [0, 0, 1, 2])
    time = op("Gather", op("Shape", padded), 1)
    lengths = op("Unsqueeze", op("Min", op("Pad", "lengths", [0, 1]), op("Sub", time, 2)), [1])
    is_real = op("Less", op("Range", 0, time, 1), lengths)
    ids = op("Where", is_real, padded, PAD)
    for member in runtime.members:
        manifest, tensors = member.with_whole_tables()
        texts = _Texts(op, shared, member.lexicon, ids, is_real)
        source = stored_source(tensors)
        vectors.append(Layout(manifest, source).vectors(ops, texts))
    inputs = [
        make_tensor_value_info("ids", TensorProto.INT64, ["batch", "time"]),
        make_tensor_value_info("lengths", TensorProto.INT64, ["batch"]),
    ]
    results = [("vectors", join_members(ops, vectors), runtime.dimension)]
    if classifier:
        has_tokens = op.as_float(op("Greater", lengths, 0))
        for name, value in classifier.graph_outputs(ops, source, texts).items():
            value = value if name == "probabilities" else op("Mul", value, has_tokens)
            results.append((name, value, 1 if name == "familiarity" else len(classifier.labels)))
    outputs = {}
    for name, value, size in results:
        output = make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
        outputs[op("Slice", value, [0], [-1], [0])] = output
    file.write_bytes(op.serialized(inputs, outputs, file))
