"""The conditional decoders: teacher forcing, greedy decoding and beam search, by dynamic_decode."""

from __future__ import annotations

from typing import Any, Callable, Mapping, NamedTuple, Sequence

import numpy as np

from skipthought.estimator.losses import logits
from skipthought.network.architecture import Direction
from skipthought.network.cells import Cell, State
from skipthought.network.decoder import IMPOSSIBLE, Decoder
from skipthought.network.network import Encoded, Network
from skipthought.network.ops import Table
from skipthought.network.tensorflow.compat import seq2seq, tf, without_autograph
from skipthought.network.tensorflow.ops import MATH, CellLayer, GraphOps, Sentences
from skipthought.network.weights import Tensor
from skipthought.text.vocab import END, START


class Decoding(NamedTuple):
    directions: Sequence[Direction]
    max_length: int
    beam_size: int | None = None  # greedy without one


def teacher_forced(cell: Any, inputs: Tensor, lengths: Tensor, state: Any) -> Tensor:
    """Runs a cell over its inputs by TrainingHelper and dynamic_decode, from a first state.

    The inputs and the outputs are [batch, time, size], and `lengths` is [batch].
    """
    helper = seq2seq.TrainingHelper(inputs, lengths)
    return seq2seq.dynamic_decode(seq2seq.BasicDecoder(cell, helper, state)).rnn_output


def unroll(
    cell: Cell, products: Tensor, rows: Tensor, lengths: Tensor, state: State, condition: Tensor
) -> Tensor:
    """The cell's output at each real token, sentence after sentence: [tokens, size].

    `rows` [batch, time] picks each token's row of `products`. `condition` may be None.
    """
    layer = CellLayer(cell, takes_products=True)
    first = layer.state_from(state, condition)
    # dynamic_decode cannot stack zero steps, as when no sentence of a batch has this neighbour.
    outputs = teacher_forced(layer, tf.gather(products, rows), tf.maximum(lengths, 1), first)
    return tf.gather_nd(outputs, tf.where(tf.sequence_mask(lengths)))


class Predictor(NamedTuple):
    """A cell that reads its own words."""

    cell: Any
    state: State  # the first, with a row for each source
    embed: Callable[[Tensor], Tensor]
    logits_of: Callable[[Tensor], Tensor]  # from the cell's outputs
    words: int

    def greedy(self, max_length: int) -> tuple[Tensor, Tensor]:
        """The ids and their log-probabilities, each [batch, 1, time]."""
        helper = seq2seq.GreedyEmbeddingHelper(self.embed, self._start_tokens(), END)
        decoder = seq2seq.BasicDecoder(_LogitLayer(self), helper, self.state)
        steps = seq2seq.dynamic_decode(decoder, max_length)
        log_probs = tf.reduce_max(tf.nn.log_softmax(steps.rnn_output), axis=2)
        return steps.sample_id[:, None], log_probs[:, None]

    def beam(self, max_length: int, width: int) -> tuple[Tensor, Tensor]:
        """The ids and their log-probabilities, each [batch, width, time], best first."""
        state = seq2seq.tile_batch(self.state, width)
        decoder = seq2seq.BeamSearchDecoder(
            _LogitLayer(self), self.embed, self._start_tokens(), END, state, width
        )
        steps = seq2seq.dynamic_decode(decoder, max_length)
        ids, totals = _trace_back(steps.predicted_ids, steps.scores, steps.parent_ids)
        return ids, totals - tf.pad(totals, [[0, 0], [0, 0], [1, 0]])[:, :, :-1]

    def _start_tokens(self) -> Tensor:
        return tf.fill(tf.shape(tf.nest.flatten(self.state)[0])[:1], START)


class _LogitLayer(seq2seq.Layer):
    """A predictor's cell, with logits as its output."""

    def __init__(self, predictor: Predictor) -> None:
        super().__init__()
        self._predictor = lambda: predictor  # Keras would wrap a tuple that it could see

    @property
    def state_size(self) -> Any:
        return self._predictor().cell.state_size

    @property
    def output_size(self) -> tf.TensorShape:
        return tf.TensorShape([self._predictor().words])

    get_initial_state = CellLayer.get_initial_state

    @without_autograph
    def call(self, inputs: Tensor, state: Any, training: bool | None = None) -> tuple[Tensor, Any]:
        outputs, state = self._predictor().cell(inputs, state)
        return self._predictor().logits_of(outputs), state


class GraphDecoder:
    """A decoder, set to one batch of sources."""

    def __init__(self, ops: GraphOps, weights: Decoder, source: Encoded) -> None:
        self._ops = ops
        self.weights = weights
        self.start = weights.conditioning.begin(MATH, source.thought)
        if weights.attention:
            states = ops.join_tokens(source.states)
            self._mask = tf.sequence_mask(states.lengths)  # [batch, time]
            self._keys = _unpacked(tf.matmul(states.values, weights.attention.keys), self._mask)
            self._values = _unpacked(tf.matmul(states.values, weights.attention.values), self._mask)

    def forced_outputs(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """By teacher forcing, with `unroll` or the fast kernel: [real tokens, size]."""
        embedded = self._ops.look_up(Table(self.weights.embedding), _sentences(inputs, mask))
        states = self._ops.recur(self.weights.cell, embedded, start=self.start).values
        return self._token_outputs(states, mask)

    def scheduled_outputs(
        self, inputs: Tensor, mask: Tensor, chance: Tensor, seed: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """The same, but with that chance the decoder reads a word drawn from its own prediction.

        `seed` gives a stateless seed for each whole number, so that the draws can be repeated.
        """

        def sample(time: Tensor, outputs: Tensor, state: State) -> Tensor:
            """The id that each row reads next, or -1 for its true input."""
            batch = tf.shape(outputs)[:1]
            is_chosen = tf.random.stateless_uniform(batch, seed(2 * time)) < chance
            # Only chosen rows need the whole vocabulary. The first keeps the product from being
            # empty, on which oneDNN aborts.
            rows = tf.where(is_chosen | tf.equal(tf.range(batch[0]), 0))
            outputs = tf.stop_gradient(tf.gather_nd(self._step_outputs(outputs), rows))
            words = tf.random.stateless_categorical(
                logits(self.weights.output, outputs), 1, seed(2 * time + 1), tf.int32
            )
            words = tf.scatter_nd(rows, words[:, 0], tf.cast(batch, tf.int64))
            return tf.where_v2(is_chosen, words, -1)

        def embed(ids: Tensor) -> Tensor:
            return tf.stop_gradient(self._embed(ids))  # keeps the table's gradient sparse

        lengths = tf.maximum(_sentences(inputs, mask).lengths, 1)
        helper = seq2seq.ScheduledEmbeddingTrainingHelper(
            self._embed(inputs), lengths, embed, sample
        )
        cell = CellLayer(self.weights.cell)
        steps = seq2seq.dynamic_decode(
            seq2seq.BasicDecoder(cell, helper, cell.state_from(*self.start))
        )
        return self._token_outputs(tf.gather_nd(steps.rnn_output, tf.where(mask)), mask)

    def predictor(self) -> Predictor:
        output = self.weights.output
        cell = CellLayer(self.weights.cell)
        return Predictor(
            cell,
            cell.state_from(*self.start),
            self._embed,
            lambda states: logits(output, self._step_outputs(states)),
            int(output.bias.shape[0]),
        )

    def _embed(self, ids: Tensor) -> Tensor:
        return tf.gather(self.weights.embedding, ids)

    def _step_outputs(self, states: Tensor) -> Tensor:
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
        matches = tf.where_v2(self._mask[:, None], matches, IMPOSSIBLE)
        return tf.matmul(tf.nn.softmax(matches), self._values)


def decode(network: Network, source: Encoded, decoding: Decoding) -> dict[str, Tensor]:
    """Each direction's ids and their log-probabilities: [batch, hypotheses, time], best first."""
    predictions = {}
    for direction in decoding.directions:
        decoder = GraphDecoder(GraphOps(unroll), network.decoders[direction], source)
        if decoding.beam_size:
            ids, log_probs = decoder.predictor().beam(decoding.max_length, decoding.beam_size)
        else:
            ids, log_probs = decoder.predictor().greedy(decoding.max_length)
        predictions[f"{direction}_ids"] = ids
        predictions[f"{direction}_log_probs"] = log_probs
    return predictions


def read_hypotheses(
    prediction: Mapping[str, np.ndarray], direction: Direction
) -> list[tuple[list[int], list[float]]]:
    """One input's hypotheses, each up to and with its </s> if it has one."""
    hypotheses = []
    for ids, log_probs in zip(prediction[f"{direction}_ids"], prediction[f"{direction}_log_probs"]):
        length = ids.tolist().index(END) + 1 if END in ids else len(ids)
        # A beam wider than the choices is filled with impossible ones.
        if (log_probs[:length] > IMPOSSIBLE / 2).all():
            hypotheses.append((ids[:length].tolist(), log_probs[:length].tolist()))
    return hypotheses


def _trace_back(ids: Tensor, totals: Tensor, parents: Tensor) -> tuple[Tensor, Tensor]:
    """Follow each final beam through its parents: [batch, time, beam] to [batch, beam, time]."""

    def earlier(later: tuple[Tensor, ...], step: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return tuple(tf.gather(values, later[2], batch_dims=1) for values in step)

    steps = tuple(tf.transpose(values, [1, 0, 2]) for values in (ids, totals, parents))
    last_beams = tf.zeros_like(parents[:, 0]) + tf.range(tf.shape(parents)[2])
    ids, totals, _ = tf.scan(earlier, steps, (ids[:, 0], totals[:, 0], last_beams), reverse=True)
    return tf.transpose(ids, [1, 2, 0]), tf.transpose(totals, [1, 2, 0])


def _sentences(ids: Tensor, mask: Tensor) -> Sentences:
    return Sentences(ids, tf.reduce_sum(tf.cast(mask, tf.int32), axis=1))


def _unpacked(tokens: Tensor, mask: Tensor) -> Tensor:
    """[tokens, size] to [batch, time, size], with zeros for padding."""
    batch, time = tf.unstack(tf.shape(mask, out_type=tf.int64))
    return tf.scatter_nd(tf.where(mask), tokens, [batch, time, int(tokens.shape[1])])
