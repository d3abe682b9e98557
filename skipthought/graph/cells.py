"""The conditional GRU, and its plain run through TrainingHelper and dynamic_decode."""

from __future__ import annotations

from typing import Any, Callable, Tuple

from skipthought.architecture import Gru
from skipthought.graph.compat import Layer, Tensor, teacher_forced, tf

# The hidden state [batch, size], and the thought vector's share of the gates [batch, 3 * size].
# The second never changes. It is in the state so that beam search tiles and reorders it.
State = Tuple[Tensor, Tensor]


class ConditionalGruCell(Layer):
    """A reset-after GRU. Its input is the word's share of the gates, made outside the loop."""

    def __init__(
        self, gru: Gru, project: Callable[[Tensor], Tensor] = tf.identity, outputs: int = 0
    ) -> None:
        """It emits its hidden state, or `project` of it, which has `outputs` columns."""
        super().__init__()
        self._recurrent = tf.identity(gru.recurrent)  # read once, not at every step
        self._recurrent_bias = tf.identity(gru.recurrent_bias)
        self._project = project
        size = int(gru.recurrent.shape[0])
        self._sizes = size, outputs or size

    @property
    def state_size(self) -> tuple[int, int]:
        return self._sizes[0], 3 * self._sizes[0]

    @property
    def output_size(self) -> tf.TensorShape:
        return tf.TensorShape([self._sizes[1]])

    def get_initial_state(self, *_: Any, **__: Any) -> State:
        """Never called, but seq2seq checks that it is there."""
        raise NotImplementedError("The thought vector sets the first state.")

    def call(
        self, word: Tensor, state: State, training: bool | None = None
    ) -> tuple[Tensor, State]:
        hidden, condition = state
        reset_in, update_in, candidate_in = tf.split(word + condition, 3, axis=1)
        reset_own, update_own, candidate_own = tf.split(hidden @ self._recurrent, 3, axis=1)
        reset = tf.sigmoid(reset_in + reset_own)
        update = tf.sigmoid(update_in + update_own)
        candidate = tf.tanh(candidate_in + reset * (candidate_own + self._recurrent_bias))
        hidden = update * hidden + (1 - update) * candidate
        return self._project(hidden), (hidden, condition)


def unroll(gru: Gru, products: Tensor, words: Tensor, lengths: Tensor, state: State) -> Tensor:
    """The hidden state at each real token, sentence after sentence: [tokens, size].

    `words` [batch, time] picks rows of `products` [distinct words, 3 * size].
    """
    # dynamic_decode cannot stack no steps, as when no sentence of a batch has this neighbour.
    steps = tf.maximum(lengths, 1)
    outputs = teacher_forced(ConditionalGruCell(gru), tf.gather(products, words), steps, state)
    return tf.gather_nd(outputs, tf.where(tf.sequence_mask(lengths)))
