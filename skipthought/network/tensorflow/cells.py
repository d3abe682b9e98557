"""The conditional cell, as a layer."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, Callable

from skipthought.network.cells import Cell, State
from skipthought.network.tensorflow.compat import Tensor, seq2seq, tf
from skipthought.network.tensorflow.precision import FLOAT32, Matmul

MATH: Any = SimpleNamespace(
    sigmoid=tf.sigmoid, tanh=tf.tanh, split=lambda values, parts: tf.split(values, parts, axis=1)
)


class CellLayer(seq2seq.Layer):
    """A GRU or an LSTM, in the form that the seq2seq library runs.

    Its state is the cell's own, and last the thought vector's share of the gates. That share never
    changes. It is in the state so that beam search tiles and reorders it.
    """

    def __init__(
        self,
        cell: Cell,
        takes_products: bool = False,
        project: Callable[[Tensor], Tensor] = tf.identity,
        outputs: int = 0,
    ) -> None:
        """With `takes_products`, an input has been multiplied by the input weights already.

        The layer emits `project` of the cell's output, which has `outputs` columns if it is given.
        """
        super().__init__()
        # The weights are read once, not at every step. Keras would wrap a tuple that it could see.
        read = type(cell)(*map(tf.identity, cell))
        self._cell = lambda: read
        self._takes_products = takes_products
        self._project = project
        self._size, self._gates = map(int, cell.recurrent.shape)
        self._outputs = outputs or self._size

    @property
    def state_size(self) -> tuple[int, ...]:
        return (*[self._size] * self._cell().state_parts, self._gates)

    @property
    def output_size(self) -> tf.TensorShape:
        return tf.TensorShape([self._outputs])

    def state_from(self, state: State, condition: Tensor | None) -> State:
        if condition is None:
            condition = tf.zeros([tf.shape(state[0])[0], self._gates])
        return (*state, condition)

    def get_initial_state(self, *_: Any, **__: Any) -> State:
        """The seq2seq library checks that this method exists, but never calls it."""
        raise NotImplementedError("The thought vector sets the first state.")

    def call(
        self, inputs: Tensor, state: State, training: bool | None = None
    ) -> tuple[Tensor, State]:
        cell = self._cell()
        *before, condition = state
        products = inputs if self._takes_products else input_products(cell, inputs)
        after, _ = cell.step(MATH, products + condition, before[0] @ cell.recurrent, tuple(before))
        return self._project(after[0]), (*after, condition)


def input_products(cell: Cell, inputs: Tensor, matmul: Matmul = FLOAT32) -> Tensor:
    """[rows, gates * size]: the inputs' share of the gates."""
    return tf.nn.bias_add(matmul(inputs, cell.input), cell.input_bias)
