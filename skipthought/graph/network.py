"""The encoder and the two decoders, as functions of the model's variables."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import numpy as np

from skipthought.architecture import IMPOSSIBLE, Architecture, Attention, Direction, Gru, Weights
from skipthought.graph import cells
from skipthought.graph.compat import Tensor, tf

Unroll = Callable[[Gru, Tensor, Tensor, Tensor, cells.State], Tensor]


class Encoded(NamedTuple):
    thought: Tensor  # [batch, thought]
    mask: Tensor  # [batch, time]
    keys: Tensor = None  # with attention: [batch, time, decoder]
    values: Tensor = None


class Network:
    def __init__(
        self,
        architecture: Architecture,
        train_embedding: bool = True,
        unroll: Unroll = cells.unroll,
        embedding_rows: int | None = None,
    ) -> None:
        """The variables start at zero; `fill` or a checkpoint sets them."""
        self.architecture = architecture
        self._unroll = unroll
        shapes = architecture.shapes()
        shapes["embedding"] = (
            embedding_rows or architecture.vocab_size,
            architecture.embedding_size,
        )
        self.variables = {
            name: tf.get_variable(
                name,
                shape,
                initializer=tf.zeros_initializer(),
                trainable=train_embedding or name != "embedding",
                use_resource=True,
            )
            for name, shape in shapes.items()
        }

    def fill(self, session: Any, weights: Weights) -> None:
        for name, variable in self.variables.items():
            fill(session, variable, weights[name])

    def encode(self, ids: Tensor, lengths: Tensor) -> Encoded:
        """`ids` are [batch, time]."""
        batch, mask = tf.shape(ids)[0], tf.sequence_mask(lengths)
        readings = []
        for reading in self.architecture.encoders:
            gru = Gru.named(f"encoder/{reading}", self.variables)
            size = int(gru.recurrent.shape[0])
            words = ids if reading == "forward" else tf.reverse_sequence(ids, lengths, seq_axis=1)
            state = tf.zeros([batch, size]), tf.zeros([batch, 3 * size])
            readings.append(self._states(gru, "embedding", words, lengths, state))
        states = tf.concat(readings, axis=1)  # [tokens, hidden]
        sentence = tf.where(mask)[:, 0]  # [tokens]
        pools = {
            "last": lambda: tf.gather(states, tf.cumsum(lengths) - 1),
            "mean": lambda: tf.segment_mean(states, sentence),
            "max": lambda: tf.segment_max(states, sentence),
        }
        thought = tf.concat([pools[name]() for name in self.architecture.pooling], axis=1)
        if not self.architecture.attention:
            return Encoded(thought, mask)
        # Each backward state goes beside the forward state of the same token.
        mirrored = tf.gather(2 * tf.cumsum(lengths) - lengths - 1, sentence) - tf.range(
            tf.size(sentence)
        )
        states = tf.concat([readings[0], *(tf.gather(back, mirrored) for back in readings[1:])], 1)
        keys, values, _ = Attention.named(self.variables)
        return Encoded(
            thought, mask, *(_unpacked(tf.matmul(states, each), mask) for each in (keys, values))
        )

    def decoder_states(
        self, direction: Direction, source: Encoded, inputs: Tensor, mask: Tensor
    ) -> Tensor:
        """By teacher forcing: [tokens, decoder], for the real tokens only."""
        lengths = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)
        first, table = (
            self.first_state(direction, source.thought),
            self.architecture.decoder_embedding,
        )
        states = self._states(self.decoder(direction), table, inputs, lengths, first)
        if not self.architecture.attention:
            return states
        return self._attended(
            states, tf.gather_nd(_context(source, _unpacked(states, mask)), tf.where(mask))
        )

    def step_logits(self, source: Encoded, states: Tensor) -> Tensor:
        """For one step's states [batch * hypotheses, decoder]."""
        if self.architecture.attention:
            size = self.architecture.decoder_size
            context = _context(source, tf.reshape(states, [tf.shape(source.mask)[0], -1, size]))
            states = self._attended(states, tf.reshape(context, [-1, size]))
        return self.logits(states)

    def decoder(self, direction: Direction) -> Gru:
        return Gru.named(f"decoder/{direction}", self.variables)

    def first_state(self, direction: Direction, thought: Tensor) -> cells.State:
        hidden = tf.tanh(tf.matmul(thought, self.variables[f"decoder/{direction}/start"]))
        if self.architecture.conditional:
            return hidden, tf.matmul(thought, self.variables[f"decoder/{direction}/condition"])
        return hidden, tf.zeros([tf.shape(thought)[0], 3 * self.architecture.decoder_size])

    def word_products(self, gru: Gru, table: str, ids: Tensor) -> Tensor:
        """Each word's share of a GRU's gates: […, 3 * size]."""
        embedded = tf.gather(self.variables[table], ids)
        return tf.nn.bias_add(tf.tensordot(embedded, gru.input, 1), gru.input_bias)

    def logits(self, states: Tensor, words: Tensor = None) -> Tensor:
        """[tokens, vocabulary], or [tokens, words] for only some words."""
        weights, bias = self.variables["output/weights"], self.variables["output/bias"]
        if words is not None:
            weights, bias = tf.gather(weights, words), tf.gather(bias, words)
        return tf.nn.bias_add(tf.matmul(states, weights, transpose_b=True), bias)

    def label_logits(self, states: Tensor, labels: Tensor) -> Tensor:
        """[tokens]: each state's logit for its own label."""
        weights = tf.gather(self.variables["output/weights"], labels)
        bias = tf.gather(self.variables["output/bias"], labels)
        return tf.reduce_sum(states * weights, axis=1) + bias

    def _attended(self, states: Tensor, context: Tensor) -> Tensor:
        return tf.tanh(tf.matmul(states, Attention.named(self.variables).own) + context)

    def _states(
        self, gru: Gru, table: str, ids: Tensor, lengths: Tensor, state: cells.State
    ) -> Tensor:
        # A batch holds about a third as many distinct words as tokens.
        distinct, words = tf.unique(tf.reshape(ids, [-1]))
        products = self.word_products(gru, table, distinct)
        return self._unroll(gru, products, tf.reshape(words, tf.shape(ids)), lengths, state)


def fill(session: Any, variable: Any, value: np.ndarray) -> None:
    """Fed, not a constant: that would be copied into the graph, which fails at 2 GB."""
    for copy in getattr(variable, "values", [variable]):  # one on each device, if mirrored
        session.run(copy.initializer, {copy.initializer.inputs[1]: value})


def _context(source: Encoded, states: Tensor) -> Tensor:
    """The source's values, weighted for each state: both [batch, any, decoder]."""
    matches = tf.matmul(states, source.keys, transpose_b=True)  # [batch, any, time]
    matches += IMPOSSIBLE * tf.cast(~source.mask, tf.float32)[:, None]
    return tf.matmul(tf.nn.softmax(matches), source.values)


def _unpacked(tokens: Tensor, mask: Tensor) -> Tensor:
    """[tokens, size] to [batch, time, size], with zeros for padding."""
    batch, time = tf.unstack(tf.shape(mask, out_type=tf.int64))
    return tf.scatter_nd(tf.where(mask), tokens, [batch, time, int(tokens.shape[1])])
