"""A decoder in the graph, set to one batch of sources."""

from __future__ import annotations

from functools import partial
from typing import Callable

from skipthought.backends.tensorflow.cells import MATH, CellLayer, real_outputs
from skipthought.backends.tensorflow.compat import Tensor, partly_self_fed, tf
from skipthought.backends.tensorflow.ops import GraphOps, Sentences
from skipthought.backends.tensorflow.softmax import logits
from skipthought.modeling.decoder import IMPOSSIBLE, Decoder
from skipthought.modeling.network import Encoded
from skipthought.modeling.ops import Table


class GraphDecoder:
    def __init__(self, ops: GraphOps, weights: Decoder, source: Encoded) -> None:
        self._ops, self.weights = ops, weights
        self.start = weights.begin(MATH, source.thought)
        if weights.attention:
            states = ops.join_tokens(source.states)
            self._mask = tf.sequence_mask(states.lengths)  # [batch, time]
            self._keys, self._values = (
                _unpacked(tf.matmul(states.values, matrix), self._mask)
                for matrix in (weights.attention.keys, weights.attention.values)
            )

    def forced_outputs(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """By teacher forcing: [tokens, size], for the real tokens only."""
        embedded = self._ops.look_up(Table(self.weights.embedding), _sentences(inputs, mask))
        states = self._ops.recur(self.weights.cell, embedded, start=self.start).values
        return self._token_outputs(states, mask)

    def scheduled_outputs(
        self, inputs: Tensor, mask: Tensor, chance: Tensor, seed: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """The same, but with that chance the decoder reads a word drawn from its own prediction.

        `seed` gives a stateless seed for each whole number, so that the draws can be repeated.
        """

        def choose(time: Tensor, states: Tensor) -> Tensor:
            batch = tf.shape(states)[:1]
            is_chosen = tf.random.stateless_uniform(batch, seed(2 * time)) < chance
            # Only chosen rows need the whole vocabulary. The first keeps the product from being
            # empty, on which oneDNN aborts.
            rows = tf.where(is_chosen | tf.equal(tf.range(batch[0]), 0))
            outputs = tf.stop_gradient(tf.gather_nd(self.step_outputs(states), rows))
            words = tf.random.stateless_categorical(
                logits(self.weights.output, outputs), 1, seed(2 * time + 1), tf.int32
            )
            words = tf.scatter_nd(rows, words[:, 0], tf.cast(batch, tf.int64))
            return tf.where_v2(is_chosen, words, -1)

        def embed(ids: Tensor) -> Tensor:
            return tf.stop_gradient(self.embed(ids))  # keeps the table's gradient sparse

        layer, run = CellLayer(self.weights.cell), partial(partly_self_fed, choose, embed)
        lengths, first = _sentences(inputs, mask).lengths, layer.state_from(*self.start)
        return self._token_outputs(
            real_outputs(run, layer, self.embed(inputs), lengths, first), mask
        )

    def embed(self, ids: Tensor) -> Tensor:
        return tf.gather(self.weights.embedding, ids)

    def step_outputs(self, states: Tensor) -> Tensor:
        """For one step's states, [batch * hypotheses, size]."""
        if not self.weights.attention:
            return states
        size = int(self.weights.attention.own.shape[0])
        context = self._context(tf.reshape(states, [tf.shape(self._mask)[0], -1, size]))
        return self.weights.attention.output(MATH, states, tf.reshape(context, [-1, size]))

    def _token_outputs(self, states: Tensor, mask: Tensor) -> Tensor:
        if not self.weights.attention:
            return states
        context = tf.gather_nd(self._context(_unpacked(states, mask)), tf.where(mask))
        return self.weights.attention.output(MATH, states, context)

    def _context(self, states: Tensor) -> Tensor:
        """The source's values, weighted for each state. Both are [batch, any, size]."""
        matches = tf.matmul(states, self._keys, transpose_b=True)  # [batch, any, time]
        matches += IMPOSSIBLE * tf.cast(~self._mask, tf.float32)[:, None]
        return tf.matmul(tf.nn.softmax(matches), self._values)


def _sentences(ids: Tensor, mask: Tensor) -> Sentences:
    return Sentences(ids, tf.reduce_sum(tf.cast(mask, tf.int32), axis=1))


def _unpacked(tokens: Tensor, mask: Tensor) -> Tensor:
    """[tokens, size] to [batch, time, size], with zeros for padding."""
    batch, time = tf.unstack(tf.shape(mask, out_type=tf.int64))
    return tf.scatter_nd(tf.where(mask), tokens, [batch, time, int(tokens.shape[1])])
