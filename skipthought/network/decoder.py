"""A decoder's weights, and how the thought vector and attention enter it."""

from __future__ import annotations

from typing import NamedTuple, Optional

from skipthought.network.architecture import Architecture, Direction
from skipthought.network.cells import CELLS, Cell, Math, State
from skipthought.network.weights import Source, Tensor, glorot, zeros

# The output bias of <pad> and <s>. The model itself never predicts them, so no search has to
# mask them and renormalise.
IMPOSSIBLE = -1e9
OUTPUT_WEIGHTS = "output/weights"


class OutputLayer(NamedTuple):
    weights: Tensor  # [vocabulary, size]
    bias: Tensor  # [vocabulary]


class Attention(NamedTuple):
    """Luong's attention, applied to the cell's output and not fed back into it."""

    keys: Tensor  # [encoder size, size]
    values: Tensor  # [encoder size, size]
    own: Tensor  # [size, size]

    def output(self, math: Math, states: Tensor, context: Tensor) -> Tensor:
        """`context` is the source's values, weighted by how well their keys match `states`."""
        return math.tanh(states @ self.own + context)


class Conditioning(NamedTuple):
    """How the thought vector enters a decoder's cell."""

    start: Tensor  # [thought size, state parts * size]
    condition: Tensor  # [thought size, gates * size], or None
    state_parts: int

    @classmethod
    def take(
        cls, source: Source, scope: str, cell: Cell, thought_size: int, at_every_step: bool
    ) -> Conditioning:
        size, gates = map(int, cell.recurrent.shape)
        start = source.take(f"{scope}/start", (thought_size, cell.state_parts * size), glorot)
        condition = None
        if at_every_step:
            condition = source.take(f"{scope}/condition", (thought_size, gates), glorot)
        return cls(start, condition, cell.state_parts)

    def begin(self, math: Math, thought: Tensor) -> tuple[State, Tensor]:
        """The first state, and what the thought vector adds to the gates at each step, or None."""
        state = math.split(math.tanh(thought @ self.start), self.state_parts)
        return tuple(state), None if self.condition is None else thought @ self.condition


class Decoder(NamedTuple):
    cell: Cell
    conditioning: Conditioning
    # The decoders of a model share the rest.
    embedding: Tensor  # [vocabulary, embedding size]
    output: OutputLayer
    attention: Optional[Attention]


def take_decoders(
    shape: Architecture, source: Source, embedding: Tensor
) -> dict[Direction, Decoder]:
    size = shape.decoder_size
    unshared = {}
    for direction in shape.decoders:
        scope = f"decoder/{direction}"
        cell = CELLS[shape.decoder].take(source, scope, shape.embedding_size, size)
        conditioning = Conditioning.take(source, scope, cell, shape.thought_size, shape.conditional)
        unshared[direction] = cell, conditioning
    output = OutputLayer(
        source.take(OUTPUT_WEIGHTS, (shape.output_size, size), glorot),
        source.take("output/bias", (shape.output_size,), zeros),
    )
    attention = None
    if shape.attention:
        attention = Attention(
            source.take("attention/keys", (shape.hidden_size, size), glorot),
            source.take("attention/values", (shape.hidden_size, size), glorot),
            source.take("attention/own", (size, size), glorot),
        )
    return {
        direction: Decoder(*weights, embedding, output, attention)
        for direction, weights in unshared.items()
    }
