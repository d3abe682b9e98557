"""The ops in a TensorFlow graph, a cell as a layer, and the variables that they read."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from skipthought.base.errors import UserError
from skipthought.network.cells import Cell, State
from skipthought.network.ops import (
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
from skipthought.network.tensorflow.compat import Tensor, seq2seq, tf, without_autograph
from skipthought.network.tensorflow.precision import FLOAT32, Matmul
from skipthought.network.weights import Affine, Source, Spec, Tensors

MATH: Any = SimpleNamespace(
    sigmoid=tf.sigmoid, tanh=tf.tanh, split=lambda values, parts: tf.split(values, parts, axis=1)
)
# Runs a cell over sentences: `kernel.unroll`, or the plain `unroll` of estimator/decoders.py.
Unroll = Callable[[Cell, Tensor, Tensor, Tensor, State, Tensor], Tensor]


class CellLayer(seq2seq.Layer):
    """A GRU or an LSTM, in the form that the seq2seq library runs.

    Its state is the cell's own, and last the thought vector's share of the gates. That share never
    changes. It is in the state so that beam search tiles and reorders it.
    """

    def __init__(self, cell: Cell, takes_products: bool = False) -> None:
        """With `takes_products`, an input has been multiplied by the input weights already."""
        super().__init__()
        # The weights are read once, not at every step. Keras would wrap a tuple that it could see.
        read = type(cell)(*map(tf.identity, cell))
        self._cell = lambda: read
        self._takes_products = takes_products
        self._size, self._gates = map(int, cell.recurrent.shape)

    @property
    def state_size(self) -> tuple[int, ...]:
        return (*[self._size] * self._cell().state_parts, self._gates)

    @property
    def output_size(self) -> tf.TensorShape:
        return tf.TensorShape([self._size])

    def state_from(self, state: State, condition: Tensor | None) -> State:
        if condition is None:
            condition = tf.zeros([tf.shape(state[0])[0], self._gates])
        return (*state, condition)

    def get_initial_state(self, *_: Any, **__: Any) -> State:
        """The seq2seq library checks that this method exists, but never calls it."""
        raise NotImplementedError("The thought vector sets the first state.")

    @without_autograph
    def call(
        self, inputs: Tensor, state: State, training: bool | None = None
    ) -> tuple[Tensor, State]:
        cell = self._cell()
        *before, condition = state
        products = inputs if self._takes_products else input_products(cell, inputs)
        after, _ = cell.step(MATH, products + condition, before[0] @ cell.recurrent, tuple(before))
        return after[0], (*after, condition)


def input_products(cell: Cell, inputs: Tensor, matmul: Matmul = FLOAT32) -> Tensor:
    """[rows, gates * size]: the inputs' share of the gates."""
    return tf.nn.bias_add(matmul(inputs, cell.input), cell.input_bias)


class Sentences(NamedTuple):
    ids: Tensor  # [batch, time]
    lengths: Tensor  # [batch]
    owners: Tensor = None  # [batch]: the text of each, if texts were split


class GraphTokens(NamedTuple):
    values: Tensor  # [rows, size]
    lengths: Tensor  # [batch]
    # [batch, time]: each token's row. None if the real tokens have one each, in their order.
    rows: Tensor = None

    def places(self) -> Tensor:
        """[batch, time]: each token's row. Padding gets some other token's."""
        if self.rows is not None:
            return self.rows
        starts = tf.cumsum(self.lengths, exclusive=True)[:, None]
        places = starts + tf.range(tf.reduce_max(self.lengths))
        return tf.minimum(places, tf.shape(self.values)[0] - 1)

    def in_order(self) -> Tensor:
        """[real tokens, size], sentence after sentence."""
        if self.rows is None:
            return self.values
        is_real = tf.sequence_mask(self.lengths, tf.shape(self.rows)[1])
        return tf.gather(self.values, tf.boolean_mask(self.rows, is_real))


class Bag(NamedTuple):
    ids: Tensor  # [entries], with repeats
    owners: Tensor  # [entries]: the text that each stands in
    texts: Tensor  # how many there are


class GraphOps(Ops):
    def __init__(
        self,
        unroll: Unroll,
        matmul: Matmul = FLOAT32,
        dropout: Callable[[Tensor], Tensor] = tf.identity,
    ) -> None:
        """`matmul` makes the products that have a row for every token or word.

        `dropout` is for the word vectors.
        """
        self._unroll = unroll
        self.matmul = matmul
        self._dropout = dropout

    def look_up(self, table: Table, sentences: Sentences) -> GraphTokens:
        # A batch holds about a third as many distinct words as tokens.
        distinct, rows = tf.unique(tf.reshape(sentences.ids, [-1]))
        rows = tf.reshape(rows, tf.shape(sentences.ids))
        return GraphTokens(self._dropout(tf.gather(table.own, distinct)), sentences.lengths, rows)

    def add_positions(self, table: Tensor, inputs: GraphTokens) -> GraphTokens:
        positions = tf.minimum(token_positions(inputs.lengths)[1], int(table.shape[0]) - 1)
        return GraphTokens(inputs.in_order() + tf.gather(table, positions), inputs.lengths)

    def linear(
        self, layer: Affine, inputs: GraphTokens, activation: TokenActivation | None = None
    ) -> GraphTokens:
        values = tf.nn.bias_add(self.matmul(inputs.values, layer.weights), layer.bias)
        if activation == "gelu":
            values = values * (tf.math.erf(values * 0.5**0.5) + 1) * 0.5
        elif activation is not None:
            check_option("An activation", activation, TokenActivation)
            values = getattr(tf.nn, activation)(values)
        return inputs._replace(values=values)

    def layer_norm(
        self, norm: Affine, inputs: GraphTokens, epsilon: float = NORM_EPSILON
    ) -> GraphTokens:
        mean, variance = tf.nn.moments(inputs.values, [1], keepdims=True)
        unit = (inputs.values - mean) * tf.rsqrt(variance + epsilon)
        return inputs._replace(values=unit * norm.weights + norm.bias)

    def attend(self, joined: GraphTokens, heads: int, scale: float | None = None) -> GraphTokens:
        size = head_size(int(joined.values.shape[1]), heads)
        places = joined.places()
        batch, time = tf.unstack(tf.shape(places))
        parts = tf.reshape(tf.gather(joined.values, places), [batch, time, 3, heads, size])
        queries, keys, values = tf.unstack(tf.transpose(parts, [2, 0, 3, 1, 4]))
        queries *= size**-0.5 if scale is None else scale
        scores = tf.matmul(queries, keys, transpose_b=True)  # [batch, heads, time, time]
        is_real = tf.sequence_mask(joined.lengths, time)
        shares = tf.nn.softmax(scores + tf.where_v2(is_real, 0.0, -1e30)[:, None, None])
        read = tf.transpose(tf.matmul(shares, values), [0, 2, 1, 3])
        read = tf.reshape(tf.gather_nd(read, tf.where(is_real)), [-1, heads * size])
        return GraphTokens(read, joined.lengths)

    def add_tokens(self, parts: Sequence[GraphTokens]) -> GraphTokens:
        return GraphTokens(tf.add_n([part.in_order() for part in parts]), parts[0].lengths)

    def recur(
        self,
        cell: Cell,
        inputs: GraphTokens,
        backward: bool = False,
        start: tuple[State, Tensor] | None = None,
    ) -> GraphTokens:
        """A decoder gives its first state and its condition as `start`."""
        lengths = inputs.lengths
        places = inputs.places()
        if start is None:
            zeros = tf.zeros([tf.size(lengths), int(cell.recurrent.shape[0])])
            start = (zeros,) * cell.state_parts, None
        if backward:
            places = tf.reverse_sequence(places, lengths, seq_axis=1)
        products = input_products(cell, inputs.values, self.matmul)
        states = self._unroll(cell, products, places, lengths, *start)
        if backward:  # each state goes back to its own token's place
            mirrors = tf.gather(2 * tf.cumsum(lengths) - lengths - 1, token_positions(lengths)[0])
            states = tf.gather(states, mirrors - tf.range(tf.size(mirrors)))
        return GraphTokens(states, lengths)

    def convolve(self, kernel: Tensor, bias: Tensor, inputs: GraphTokens) -> GraphTokens:
        places = inputs.places()
        sentences, positions = token_positions(inputs.lengths)
        total = bias
        for back, tap in enumerate(reversed(tf.unstack(kernel))):
            rows = tf.gather_nd(places, tf.stack([sentences, tf.maximum(positions - back, 0)], 1))
            products = tf.gather(self.matmul(inputs.values, tap), rows)
            total = total + tf.where_v2(positions[:, None] >= back, products, 0.0)
        return GraphTokens(tf.tanh(total), inputs.lengths)

    def join_tokens(self, parts: Sequence[GraphTokens]) -> GraphTokens:
        return GraphTokens(tf.concat([part.in_order() for part in parts], axis=1), parts[0].lengths)

    def pool(self, parts: Sequence[tuple[GraphTokens, Pooling]]) -> Tensor:
        lengths = parts[0][0].lengths
        sentences = token_positions(lengths)[0]
        ends = tf.cumsum(lengths)
        pools = {
            "first": lambda values: tf.gather(values, ends - lengths),
            "last": lambda values: tf.gather(values, ends - 1),
            "mean": lambda values: tf.segment_mean(values, sentences),
            "max": lambda values: tf.segment_max(values, sentences),
        }
        return tf.concat([pools[kind](tokens.in_order()) for tokens, kind in parts], axis=1)

    def average(self, vectors: Tensor, sentences: Sentences) -> Tensor:
        if sentences.owners is None:
            return vectors
        words = tf.cast(sentences.lengths - 1, tf.float32)[:, None]
        totals = tf.segment_sum(words, sentences.owners)
        return tf.segment_sum(vectors * words, sentences.owners) / tf.maximum(totals, 1.0)

    def sum_bag(
        self, table: Table, weights: Tensor, bag: Bag, saturation: float, unit: bool = False
    ) -> Tensor:
        size = int(table.own.shape[0])
        keys, _, counts = tf.unique_with_counts(bag.owners * size + bag.ids)
        ids = keys % size
        owners = keys // size
        counts = tf.cast(counts, tf.float32)
        shares = tf.gather(weights, ids) * counts / (counts + saturation)
        if unit:
            lengths = tf.sqrt(tf.unsorted_segment_sum(tf.square(shares), owners, bag.texts))
            shares /= tf.gather(tf.maximum(lengths, SHORTEST), owners)
        rows = tf.cast(tf.gather(table.own, ids), tf.float32)
        return tf.unsorted_segment_sum(shares[:, None] * rows, owners, bag.texts)

    def project(self, vectors: Tensor, origin: Tensor, matrix: Tensor) -> Tensor:
        return tf.matmul(vectors - origin, matrix)

    def normalize(self, vectors: Tensor, shortest: float = SHORTEST) -> Tensor:
        return vectors / tf.maximum(tf.norm(vectors, axis=1, keepdims=True), shortest)

    def join(self, blocks: Sequence[Tensor], scales: Sequence[float]) -> Tensor:
        return tf.concat([block * scale for block, scale in zip(blocks, scales)], axis=1)

    def add(self, parts: Sequence[Tensor], scales: Sequence[float]) -> Tensor:
        return sum(part * scale for part, scale in zip(parts, scales))

    def activate(self, function: Activation, values: Tensor) -> Tensor:
        if function == "hardmax":
            return tf.one_hot(tf.argmax(values, axis=1), tf.shape(values)[1])
        if function == "step":
            return tf.cast(values > 0, tf.float32)
        if function in ("max", "mean"):
            return getattr(tf, f"reduce_{function}")(values, axis=1, keepdims=True)
        return getattr(tf.math, function)(values)


def variables(frozen: Sequence[str] = (), like: Tensors | None = None) -> Source:
    """Variables that start at zero, until `fill` or a checkpoint sets them.

    With `like`, each has that tensor's shape and type, where a table may have more rows.
    """

    def make(name: str, spec: Spec) -> Any:
        return tf.get_variable(
            name,
            like[name].shape if like else spec.shape,
            like[name].dtype if like else tf.float32,
            tf.zeros_initializer(),
            trainable=not like and name not in frozen,
            use_resource=True,
        )

    return Source(make)


def fill_variables(session: Any, source: Source, tensors: Any) -> None:
    """The values are fed. Constants would be copied into the graph, which fails at 2 GB."""
    for name, variable in source.taken.items():
        if name not in tensors:
            raise UserError(f"The weight {name} has no first value. Give `take` one, as `glorot`.")
        for copy in getattr(variable, "values", [variable]):  # one on each device, if mirrored
            session.run(copy.initializer, {copy.initializer.inputs[1]: np.asarray(tensors[name])})


def token_positions(lengths: Tensor) -> list[Tensor]:
    """The sentence and the position of each real token."""
    return tf.unstack(tf.cast(tf.where(tf.sequence_mask(lengths)), tf.int32), axis=1)
