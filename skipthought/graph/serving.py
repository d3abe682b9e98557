"""The SavedModel: tokens in, vectors and decoded sentences out, by stock operations only."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

import numpy as np

from skipthought.bundle.contents import Bundle
from skipthought.config.schema import MAX_TOKENS
from skipthought.graph.compat import Tensor, quiet, tf
from skipthought.graph.decoding import Decoding, decode
from skipthought.graph.inputs import source_features
from skipthought.graph.network import Encoded, Network, fill
from skipthought.inference.channels import SHORTEST
from skipthought.inference.words import whole_tables
from skipthought.text.vocab import END, SPECIAL_TOKENS, UNKNOWN

_MAX_LENGTH = 50
_BEAM_SIZES = {"greedy": None, "beam": 5}


def write(members: Sequence[Bundle], folder: Path) -> list[str]:
    """Returns the signatures' names. A combined model only encodes."""
    with quiet(), tf.Graph().as_default(), _session() as session:
        sentences = tf.placeholder(tf.string, [None], "sentences")
        count = tf.size(sentences, out_type=tf.int64)
        rows = tf.maximum(count, 1)  # dynamic_decode cannot run on no sentences
        split = tf.strings.split(tf.concat([sentences, [""]], axis=0))
        tokens = tf.sparse.slice(split, [0, 0], [rows, MAX_TOKENS])
        parts = []
        for number, bundle in enumerate(members, 1):
            with tf.variable_scope(f"member{number}"):
                parts.append(_Member(bundle, tokens, session))
        vectors = tf.concat([part.vectors for part in parts], axis=1) / len(parts) ** 0.5
        outputs = {name: {"vectors": vectors} for name in ("serving_default", "encode")}
        if len(members) == 1 and members[0].architecture.decoders:
            outputs.update({name: parts[0].decoded(size) for name, size in _BEAM_SIZES.items()})
        builder = tf.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            [tf.saved_model.SERVING],
            {
                name: tf.saved_model.predict_signature_def(
                    {"sentences": sentences}, {key: value[:count] for key, value in tensors.items()}
                )
                for name, tensors in outputs.items()
            },
            main_op=tf.tables_initializer(),
            clear_devices=True,
            strip_default_attrs=True,
        )
        builder.save()
    return list(outputs)


def encode(folder: Path, sentences: list[str]) -> np.ndarray:
    """By what was written, and nothing else."""
    with quiet(), tf.Graph().as_default(), _session() as session:
        loaded = tf.saved_model.loader.load(session, [tf.saved_model.SERVING], str(folder))
        signature = loaded.signature_def["encode"]
        fed = {signature.inputs["sentences"].name: sentences}
        return session.run(signature.outputs["vectors"].name, fed)


def _session() -> Any:
    # A GPU may multiply in TensorFloat-32, which would fail the check.
    return tf.Session(config=tf.ConfigProto(device_count={"GPU": 0}))


class _Member:
    def __init__(self, bundle: Bundle, tokens: Any, session: Any) -> None:
        self._bundle, self._session = bundle, session
        self._tables = tables = whole_tables(bundle)
        self._network = network = Network(bundle.architecture, embedding_rows=len(tables.embedding))
        network.fill(session, {**bundle.weights, "embedding": tables.embedding})

        words = bundle.vocabulary.words
        numbers = tf.range(len(SPECIAL_TOKENS), len(bundle.vocabulary), dtype=tf.int64)
        table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(tf.constant(words), numbers), UNKNOWN
        )
        ids, rows = table.lookup(tokens.values), tokens.indices[:, 0]  # [tokens] each
        batch = tokens.dense_shape[0]
        lengths = tf.unsorted_segment_sum(tf.ones_like(ids, tf.int32), rows, batch)
        features = source_features(tf.cast(ids, tf.int32), lengths)
        self._source: Encoded = network.encode(features["source"], features["source_length"])

        self.vectors = self._whitened(self._source.thought, "thought")
        share = bundle.channels.word_share
        if share:
            channel = self._whitened(self._averaged_words(ids, rows, batch), "words")
            channels = [(1 - share) ** 0.5 * self.vectors, share**0.5 * channel]
            self.vectors = _unit_length(tf.concat(channels, axis=1))

    def decoded(self, beam_size: int | None) -> dict[str, Tensor]:
        """For each direction, [batch, hypotheses], best first."""
        architecture = self._bundle.architecture
        names = tf.constant(self._bundle.decoder_vocabulary.tokens[: architecture.output_size])
        decoding = Decoding(architecture.decoders, _MAX_LENGTH, beam_size)
        found, outputs = decode(self._network, self._source, decoding), {}
        for direction in architecture.decoders:
            ids, log_probs = found[f"{direction}_ids"], found[f"{direction}_log_probs"]
            is_end = tf.equal(ids, END)
            is_scored = tf.equal(tf.cumsum(tf.cast(is_end, tf.int32), axis=2, exclusive=True), 0)
            words = tf.where_v2(is_scored & ~is_end, tf.gather(names, ids), "")
            total = tf.reduce_sum(tf.where_v2(is_scored, log_probs, 0.0), axis=2)
            own = {
                "tokens": tf.strings.strip(tf.strings.reduce_join(words, axis=2, separator=" ")),
                "log_prob": total,
                "finished": tf.reduce_any(is_end, axis=2),
            }
            outputs.update({f"{direction}_{name}": value for name, value in own.items()})
        return outputs

    def _averaged_words(self, ids: Tensor, rows: Tensor, batch: Tensor) -> Tensor:
        tables, size = self._tables, len(self._bundle.vocabulary)
        distinct, _ = tf.unique(rows * size + ids)  # each word counts once in its sentence
        rows, ids = distinct // size, distinct % size
        table = self._network.variables["embedding"]
        if tables.word_vectors is not None:
            table = self._stored("word_vectors", tables.word_vectors)
        shares = tf.gather(self._stored("word_weights", tables.word_weights), ids)[:, None]
        total = tf.unsorted_segment_sum(shares * tf.gather(table, ids), rows, batch)
        return total / tf.maximum(tf.unsorted_segment_sum(tf.ones_like(shares), rows, batch), 1.0)

    def _whitened(self, vectors: Tensor, channel: str) -> Tensor:
        names = (f"whitening/{channel}/{field}" for field in ("mean", "matrix"))
        mean, matrix = (self._stored(name, self._bundle.weights[name]) for name in names)
        return _unit_length(tf.matmul(vectors - mean, matrix))

    def _stored(self, name: str, value: np.ndarray) -> Any:
        zeros = tf.zeros_initializer()
        variable = tf.get_variable(name, value.shape, initializer=zeros, use_resource=True)
        fill(self._session, variable, value)
        return variable


def _unit_length(vectors: Tensor) -> Tensor:
    return vectors / tf.maximum(tf.norm(vectors, axis=1, keepdims=True), SHORTEST)
