"""The network: an embedding, a stack of encoder layers, and the decoders."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from skipthought.base.errors import UserError
from skipthought.base.threads import one_blas_thread
from skipthought.network.architecture import Architecture, Direction, Expansion, NetworkEntry
from skipthought.network.arrays.ops import ArrayOps, ArrayTokens
from skipthought.network.arrays.packing import Packed
from skipthought.network.decoder import IMPOSSIBLE, Decoder, take_decoders
from skipthought.network.encoders import BUILT_IN, ENCODERS
from skipthought.network.ops import Ops, Pooling, Sentences, Table, Tokens, check_option
from skipthought.network.weights import (
    Affine,
    Source,
    Tensor,
    Tensors,
    draw_weights,
    glorot,
    stored_source,
    zeros,
)
from skipthought.text.vocab import PAD, START, word_shares

# The tables that have a row for each word. The second is where a trained embedding started.
EMBEDDING = "embedding"
WORD_VECTORS = "word_vectors"
TARGET_EMBEDDING = "target_embedding"
EXTRA_VECTORS = "extra/vectors"
_OUTPUT_SPREAD = 0.12


class Encoded(NamedTuple):
    thought: Tensor  # [sentences, thought size]
    states: list[Tokens]  # the top layer's, in parts


class Encoder:
    def __init__(self, shape: Architecture, source: Source) -> None:
        self._pooling = shape.pooling
        layer = ENCODERS[shape.encoder]
        settings = [layer.Settings(**shape.encoder_settings)] if hasattr(layer, "Settings") else []
        self.layers = [
            layer(
                source,
                f"encoder/layer{depth + 1}" if depth else "encoder",
                shape.hidden_size if depth else shape.embedding_size,
                shape.hidden_size,
                shape.bidirectional,
                *settings,
            )
            for depth in range(shape.layers)
        ]

    def __call__(self, ops: Ops, embedding: Table, sentences: Sentences) -> Encoded:
        return self.read(ops, ops.look_up(embedding, sentences))

    def read(self, ops: Ops, words: Tokens) -> Encoded:
        """The thought vector holds each pooling in turn, and within it each part of the states."""
        parts = _in_parts(self.layers[0](ops, words))
        for layer in self.layers[1:]:
            parts = _in_parts(layer(ops, ops.join_tokens([states for states, _ in parts])))
        pooled = [
            (states, end if pooling == "last" else pooling)
            for pooling in self._pooling
            for states, end in parts
        ]
        return Encoded(ops.pool(pooled), [states for states, _ in parts])


def _in_parts(states: Any) -> list[tuple[Tokens, Pooling]]:
    parts: list[Any] = states if isinstance(states, list) else [(states, "last")]
    for _, end in parts:
        check_option("The end of an encoder's part", end, Pooling)
    return parts


def check_encoder(shape: Architecture) -> None:
    """Runs a plug-in's layer on one token. In a graph, its mistakes would surface far from it."""
    if shape.encoder in BUILT_IN:
        return
    weights = draw_weights(lambda source: Encoder(shape, source), 0)
    layer = Encoder(shape, stored_source(weights)).layers[0]
    ops = ArrayOps()
    word = ops.look_up(Table(np.ones((1, shape.embedding_size), np.float32)), Packed.of([[0]]))
    parts = _in_parts(layer(ops, word))
    if not all(isinstance(states, ArrayTokens) for states, _ in parts):
        raise UserError(
            f"The encoder {shape.encoder} must return what one of the ops returned. Tokens take "
            "no arithmetic of their own, such as + or *."
        )
    size = ops.pool(parts).shape[1]
    if size != shape.hidden_size:
        raise UserError(
            f"The encoder {shape.encoder} gives each token a vector of {size}, and "
            f"model.hidden_size is {shape.hidden_size}. A layer must give the `size` that it gets."
        )


class Network:
    def __init__(
        self, shape: Architecture, source: Source, expansion: Expansion | None = None
    ) -> None:
        self.embedding = take_table(source, EMBEDDING, shape, expansion)
        self.encoder = Encoder(shape, source)
        self.decoders: dict[Direction, Decoder] = {}
        if shape.decoders:
            name = TARGET_EMBEDDING if shape.target_vocab_size else EMBEDDING
            embedding = source.take(name, (shape.output_size, shape.embedding_size))
            self.decoders = take_decoders(shape, source, embedding)
        self.label_layer = take_label_layer(shape, source)

    def encode(self, ops: Ops, sentences: Sentences) -> Encoded:
        return self.encoder(ops, self.embedding, sentences)


def take_label_layer(shape: Architecture, source: Source) -> Affine | None:
    """From a text's thought vector to its labels' logits."""
    if not shape.labels:
        return None
    return Affine(
        source.take("labels/weights", (shape.thought_size, shape.labels), glorot),
        source.take("labels/bias", (shape.labels,), zeros),
    )


def take_table(
    source: Source, name: str, shape: Architecture, expansion: Expansion | None
) -> Table:
    trained = source.take(name, (shape.vocab_size, shape.embedding_size))
    if not expansion:
        return Table(trained)
    extra = source.take(EXTRA_VECTORS, (expansion.words, expansion.size))
    if name not in expansion.mapped:
        return Table(trained, extra)
    mapping = source.take(mapping_name(name), (expansion.size + 1, shape.embedding_size))
    return Table(trained, extra, mapping)


def first_embedding(entry: NetworkEntry, source: Source) -> Table:
    name = WORD_VECTORS if entry.origin.embedding_was_trained else EMBEDDING
    return take_table(source, name, entry.shape, entry.expansion)


def mapping_name(table: str) -> str:
    return f"extra/to_{table}"


def initial_weights(
    shape: Architecture, embeddings: Tensors, counts: np.ndarray, seed: int
) -> Tensors:
    """The decoders start as a unigram model of `counts`, in which like words have like outputs."""
    tensors = {**embeddings, **draw_weights(lambda source: Network(shape, source), seed)}
    decoder = Network(shape, stored_source(tensors)).decoders.get("next")
    if decoder:  # which shares these with any other
        decoder.output.bias[:] = np.log(word_shares(counts))
        decoder.output.bias[[PAD, START]] = IMPOSSIBLE
        components = _principal_components(decoder.embedding, shape.decoder_size)
        decoder.output.weights[:, : components.shape[1]] += _OUTPUT_SPREAD * components
    return tensors


def _principal_components(vectors: np.ndarray, count: int) -> np.ndarray:
    """[rows, at most count], with a standard deviation of 1 over all."""
    centred = vectors - vectors.mean(axis=0)
    with one_blas_thread():  # LAPACK's threads wait for each other by spinning
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count]
    components = centred @ (axes * np.sign(axes.sum(axis=0)))  # the same signs with any LAPACK
    return components / max(components.std(), 1e-6)
