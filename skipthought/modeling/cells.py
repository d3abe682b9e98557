"""The recurrent cells: their weights, and the equations of one step.

A cell's gates stand side by side in its weights, in the order that cuDNN and PyTorch use.
"""

from __future__ import annotations

from typing import Dict, NamedTuple, Sequence, Tuple, Type, Union

import numpy as np
from typing_extensions import Protocol

from skipthought.modeling.weights import Shape, Source, Tensor, glorot, orthogonal, zeros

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

    def step(self, math: Math, inputs: Tensor, own: Tensor, state: State) -> tuple[State, State]:
        """The next state, and the gates' values, from which a gradient can be worked out.

        `inputs` is the input's product with its bias, and `own` is state[0] @ recurrent.
        """
        reset_in, update_in, candidate_in = math.split(inputs, 3)
        reset_own, update_own, candidate_own = math.split(own, 3)
        reset = math.sigmoid(reset_in + reset_own)
        update = math.sigmoid(update_in + update_own)
        candidate_own = candidate_own + self.recurrent_bias
        candidate = math.tanh(reset * candidate_own + candidate_in)
        hidden = (state[0] - candidate) * update + candidate
        return (hidden,), (reset, update, candidate, candidate_own)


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

    def step(self, math: Math, inputs: Tensor, own: Tensor, state: State) -> tuple[State, State]:
        """As `Gru.step`."""
        write, forget, candidate, show = math.split(inputs + own, 4)
        write, forget, show = map(math.sigmoid, (write, forget, show))
        candidate = math.tanh(candidate)
        memory = forget * state[1] + write * candidate
        squashed = math.tanh(memory)
        return (show * squashed, memory), (write, forget, candidate, show, squashed)


Cell = Union[Gru, Lstm]
CELLS: Dict[str, Type[Cell]] = {"gru": Gru, "lstm": Lstm}


def _open_forget_gate(shape: Shape, _: np.random.RandomState) -> np.ndarray:
    """An LSTM learns sooner if it starts by keeping its memory."""
    return np.repeat([0.0, 1.0, 0.0, 0.0], shape[0] // 4)
