"""As much of tf.contrib.seq2seq as this project uses, for a TensorFlow that has no such library.

A helper gives a decoder its first inputs and, after each step, its next ones. Both come with
[batch] flags of the rows that have finished.
"""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from skipthought.network.tensorflow.importing import Tensor, tf

Embed = Callable[[Tensor], Tensor]


class Layer:
    """The base of a cell."""

    call: Callable[..., Any]

    def __call__(self, inputs: Tensor, state: Any) -> Any:
        return self.call(inputs, state)


class TrainingHelper:
    """Feeds the true inputs, [batch, time, size], whatever the cell gives."""

    def __init__(self, inputs: Tensor, lengths: Tensor) -> None:
        by_time = tf.transpose(inputs, [1, 0, 2])
        self._steps = tf.shape(by_time)[0]
        self._inputs = tf.TensorArray(
            inputs.dtype, self._steps, element_shape=by_time.shape[1:], clear_after_read=False
        ).unstack(by_time)
        self._lengths = lengths

    def initialize(self) -> tuple[Tensor, Tensor]:
        return tf.equal(self._lengths, 0), self._inputs.read(0)

    def sample(self, time: Tensor, outputs: Tensor, state: Any) -> Tensor:
        return tf.argmax(outputs, axis=1, output_type=tf.int32)

    def next_inputs(self, time: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        return time + 1 >= self._lengths, self._inputs.read(tf.minimum(time + 1, self._steps - 1))


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """`sample` gives the id that each row reads next, or -1 for its true input."""

    def __init__(self, inputs: Tensor, lengths: Tensor, embed: Embed, sample: Any) -> None:
        super().__init__(inputs, lengths)
        self._embed = embed
        self.sample = sample  # type: ignore[method-assign]

    def next_inputs(self, time: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        finished, true_inputs = super().next_inputs(time, ids)
        sampled_inputs = self._embed(tf.maximum(ids, 0))
        return finished, tf.where_v2(ids[:, None] >= 0, sampled_inputs, true_inputs)


class GreedyEmbeddingHelper:
    """Feeds each row's likeliest word, until that is `end`."""

    def __init__(self, embed: Embed, start: Tensor, end: int) -> None:
        self._embed = embed
        self._start = start
        self._end = end

    def initialize(self) -> tuple[Tensor, Tensor]:
        return tf.zeros_like(self._start, tf.bool), self._embed(self._start)

    def sample(self, time: Tensor, outputs: Tensor, state: Any) -> Tensor:
        return tf.argmax(outputs, axis=1, output_type=tf.int32)

    def next_inputs(self, time: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        return tf.equal(ids, self._end), self._embed(ids)


class BasicDecoderOutput(NamedTuple):
    rnn_output: Tensor
    sample_id: Tensor


class BasicDecoder:
    def __init__(self, cell: Any, helper: Any, state: Any) -> None:
        self._cell = cell
        self._helper = helper
        self._state = state
        self.output_dtype = BasicDecoderOutput(tf.float32, tf.int32)
        self.output_size = BasicDecoderOutput(cell.output_size, tf.TensorShape([]))

    def initialize(self) -> tuple[Tensor, Tensor, Any]:
        finished, inputs = self._helper.initialize()
        return finished, inputs, self._state

    def step(self, time: Tensor, finished: Tensor, inputs: Tensor, state: Any) -> tuple[Any, ...]:
        outputs, state = self._cell(inputs, state)
        ids = self._helper.sample(time, outputs, state)
        ended, inputs = self._helper.next_inputs(time, ids)
        return BasicDecoderOutput(outputs, ids), finished | ended, inputs, state


class BeamSearchDecoderOutput(NamedTuple):
    scores: Tensor  # each beam's total log-probability
    predicted_ids: Tensor
    parent_ids: Tensor  # the beam of the step before, that each one continues


class BeamSearchDecoder:
    """The cell's rows are [batch * width], so `state` must come from `tile_batch`."""

    def __init__(
        self, cell: Any, embed: Embed, start: Tensor, end: int, state: Any, width: int
    ) -> None:
        self._cell = cell
        self._embed = embed
        self._start = start
        self._end = end
        self._state = state
        self._width = width
        self.output_dtype = BeamSearchDecoderOutput(tf.float32, tf.int32, tf.int32)
        self.output_size = BeamSearchDecoderOutput(*[tf.TensorShape([width])] * 3)

    def initialize(self) -> tuple[Tensor, Tensor, Any]:
        """Only the first beam is alive, or they would all take the same word."""
        is_copy = tf.tile([tf.range(self._width) > 0], [tf.size(self._start), 1])  # [batch, width]
        scores = tf.where_v2(is_copy, float("-inf"), 0.0)
        return is_copy, self._embed(tile_batch(self._start, self._width)), (self._state, scores)

    def step(self, time: Tensor, finished: Tensor, inputs: Tensor, state: Any) -> tuple[Any, ...]:
        cell_state, scores = state
        logits, cell_state = self._cell(inputs, cell_state)
        words = int(logits.shape[1])
        log_probs = tf.reshape(tf.nn.log_softmax(logits), [-1, self._width, words])
        # A finished beam goes on with end tokens, at no cost.
        only_end = tf.one_hot(self._end, words, on_value=0.0, off_value=tf.float32.min)
        totals = scores[:, :, None] + tf.where_v2(finished[:, :, None], only_end, log_probs)
        scores, choices = tf.nn.top_k(tf.reshape(totals, [-1, self._width * words]), self._width)
        ids = choices % words
        parents = choices // words
        rows = tf.reshape(parents + self._width * tf.range(tf.shape(parents)[0])[:, None], [-1])
        cell_state = tf.nest.map_structure(lambda part: tf.gather(part, rows), cell_state)
        finished = tf.gather(finished, parents, batch_dims=1) | tf.equal(ids, self._end)
        inputs = self._embed(tf.reshape(ids, [-1]))
        return BeamSearchDecoderOutput(scores, ids, parents), finished, inputs, (cell_state, scores)


def tile_batch(tensors: Any, copies: int) -> Any:
    """Each row, that many times in succession."""
    return tf.nest.map_structure(lambda tensor: tf.repeat(tensor, copies, axis=0), tensors)


def dynamic_decode(decoder: Any, max_length: int | None = None) -> Any:
    """The outputs of every step until all rows have finished, as [batch, time, …]."""

    def is_unfinished(time: Tensor, arrays: Any, finished: Tensor, *_: Any) -> Tensor:
        return ~tf.reduce_all(finished)

    def step(time: Tensor, arrays: Any, *carried: Any) -> tuple[Any, ...]:
        outputs, *after = decoder.step(time, *carried)
        arrays = tf.nest.map_structure(lambda array, x: array.write(time, x), arrays, outputs)
        return (time + 1, arrays, *after)

    def new_array(dtype: Any, size: Any) -> Any:
        shape = tf.TensorShape([None]).concatenate(size)
        return tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=shape)

    def with_any_batch(tensor: Tensor) -> Tensor:
        """A loop's values must keep their static shapes, and a step may not know the batch's."""
        return tf.placeholder_with_default(tensor, [None, *tensor.shape.as_list()[1:]])

    def stacked(array: Any) -> Tensor:
        by_time = array.stack()
        return tf.transpose(by_time, [1, 0, *range(2, len(by_time.shape))])

    arrays = tf.nest.map_structure(new_array, decoder.output_dtype, decoder.output_size)
    first = (0, arrays, *tf.nest.map_structure(with_any_batch, decoder.initialize()))
    _, arrays, *_ = tf.while_loop(is_unfinished, step, first, maximum_iterations=max_length)
    return tf.nest.map_structure(stacked, arrays)
