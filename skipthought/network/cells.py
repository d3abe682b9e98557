"""The recurrent cells: their weights, and the equations of one step.

A cell's gates stand side by side in its weights, in the order that cuDNN and PyTorch use.
"""

from __future__ import annotations

from typing import Dict, NamedTuple, Sequence, Tuple, Type, Union

import numpy as np
from typing_extensions import Protocol

from skipthought.network.weights import Shape, Source, Tensor, glorot, orthogonal, zeros

State = Tuple[Tensor, ...]  # [rows, size] each; the first is also the cell's output


class Math(Protocol):
    """What the equations need beside Python's operators. Arrays and TensorFlow both offer it."""

    def sigmoid(self, values: Tensor) -> Tensor: ...

    def tanh(self, values: Tensor) -> Tensor: ...

    def split(self, values: Tensor, parts: int) -> Sequence[Tensor]:
        """Equal blocks of columns."""


class Gru(NamedTuple):
    """The reset gate acts after the recurrent product. The gates are reset, update, candidate."""

    input: Tensor  # [input size, 3 * size]
    input_bias: Tensor  # [3 * size]
    recurrent: Tensor  # [size, 3 * size]
    recurrent_bias: Tensor  # [size]: the candidate's, which the reset gate multiplies

    @classmethod
    def take(cls, source: Source, scope: str, input_size: int, size: int) -> Gru:
        return cls(
            source.take(f"{scope}/input", (input_size, 3 * size), glorot),
            source.take(f"{scope}/input_bias", (3 * size,), zeros),
            source.take(f"{scope}/recurrent", (size, 3 * size), orthogonal),
            source.take(f"{scope}/recurrent_bias", (size,), zeros),
        )

    @property
    def state_parts(self) -> int:
        return 1

    @property
    def biases(self) -> State:
        """The biases that act inside a step."""
        return (self.recurrent_bias,)

    def step(
        self, math: Math, inputs: Tensor, recurrent: Tensor, state: State
    ) -> tuple[State, State]:
        """The next state, and the gates' values, from which a gradient can be worked out.

        `inputs` is the input's product with its bias, and `recurrent` is state[0] @ self.recurrent.
        """
        reset_in, update_in, candidate_in = math.split(inputs, 3)
        reset_recurrent, update_recurrent, candidate_recurrent = math.split(recurrent, 3)
        reset = math.sigmoid(reset_in + reset_recurrent)
        update = math.sigmoid(update_in + update_recurrent)
        candidate_recurrent = candidate_recurrent + self.recurrent_bias
        candidate = math.tanh(reset * candidate_recurrent + candidate_in)
        hidden = (state[0] - candidate) * update + candidate
        return (hidden,), (reset, update, candidate, candidate_recurrent)


class Lstm(NamedTuple):
    """The gates are input, forget, candidate, output. The state is the output and the memory."""

    input: Tensor  # [input size, 4 * size]
    input_bias: Tensor  # [4 * size]
    recurrent: Tensor  # [size, 4 * size]

    @classmethod
    def take(cls, source: Source, scope: str, input_size: int, size: int) -> Lstm:
        return cls(
            source.take(f"{scope}/input", (input_size, 4 * size), glorot),
            source.take(f"{scope}/input_bias", (4 * size,), _open_forget_gate),
            source.take(f"{scope}/recurrent", (size, 4 * size), orthogonal),
        )

    @property
    def state_parts(self) -> int:
        return 2

    @property
    def biases(self) -> State:
        return ()

    def step(
        self, math: Math, inputs: Tensor, recurrent: Tensor, state: State
    ) -> tuple[State, State]:
        """As `Gru.step`."""
        input_gate, forget_gate, candidate, output_gate = math.split(inputs + recurrent, 4)
        input_gate = math.sigmoid(input_gate)
        forget_gate = math.sigmoid(forget_gate)
        output_gate = math.sigmoid(output_gate)
        candidate = math.tanh(candidate)
        memory = forget_gate * state[1] + input_gate * candidate
        tanh_memory = math.tanh(memory)
        hidden = output_gate * tanh_memory
        return (hidden, memory), (input_gate, forget_gate, candidate, output_gate, tanh_memory)


Cell = Union[Gru, Lstm]
CELLS: Dict[str, Type[Cell]] = {"gru": Gru, "lstm": Lstm}


def _open_forget_gate(shape: Shape, _: np.random.RandomState) -> np.ndarray:
    """An LSTM learns sooner if it starts by keeping its memory."""
    return np.repeat([0.0, 1.0, 0.0, 0.0], shape[0] // 4)
