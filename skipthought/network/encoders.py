"""The encoders, by the names that model.encoder takes.

Each is one layer. It is made from (source, scope, input_size, size, bidirectional), and called with
(ops, tokens). It returns its states in parts, each with the end at which it has read the sentence.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Dict

from skipthought.network.cells import Cell, Gru, Lstm
from skipthought.network.ops import Ops, Pooling, Tokens
from skipthought.network.weights import Source, glorot, zeros

WIDTHS = (3, 4, 5)


class RecurrentLayer:
    def __init__(
        self,
        cell: type[Cell],
        source: Source,
        scope: str,
        input_size: int,
        size: int,
        bidirectional: bool,
    ) -> None:
        directions = ["forward", "backward"] if bidirectional else ["forward"]
        cell_size = size // len(directions)
        self.cells = {
            direction: cell.take(source, f"{scope}/{direction}", input_size, cell_size)
            for direction in directions
        }

    def __call__(self, ops: Ops, inputs: Tokens) -> list[tuple[Tokens, Pooling]]:
        parts: list[tuple[Tokens, Pooling]] = [(ops.recur(self.cells["forward"], inputs), "last")]
        if "backward" in self.cells:
            parts.append((ops.recur(self.cells["backward"], inputs, backward=True), "first"))
        return parts


class ConvolutionalLayer:
    def __init__(
        self, source: Source, scope: str, input_size: int, size: int, bidirectional: bool
    ) -> None:
        """The widths share `size` filters among them. A window has no direction."""
        counts = {width: len(range(rank, size, len(WIDTHS))) for rank, width in enumerate(WIDTHS)}
        self.filters = [
            (
                source.take(f"{scope}/width{width}/kernel", (width, input_size, count), glorot),
                source.take(f"{scope}/width{width}/bias", (count,), zeros),
            )
            for width, count in counts.items()
            if count
        ]

    def __call__(self, ops: Ops, inputs: Tokens) -> list[tuple[Tokens, Pooling]]:
        return [(ops.convolve(kernel, bias, inputs), "last") for kernel, bias in self.filters]


ENCODERS: Dict[str, Callable[..., Any]] = {
    "gru": partial(RecurrentLayer, Gru),
    "lstm": partial(RecurrentLayer, Lstm),
    "cnn": ConvolutionalLayer,
}
