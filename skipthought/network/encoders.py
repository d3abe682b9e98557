"""The encoders, by the names that model.encoder takes. docs/extending.md says what one is.

These return their states in parts, each with the end at which it has read the sentence.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from skipthought.base.registry import Registry
from skipthought.network.cells import Cell, Gru, Lstm
from skipthought.network.ops import Ops, Pooling, Tokens
from skipthought.network.weights import Source, glorot, zeros

ENCODERS: Registry[Any] = Registry("encoder")
BUILT_IN = ("cnn", "gru", "lstm")
WIDTHS = (3, 4, 5)


class RecurrentLayer:
    """A recurrent cell that reads a sentence forward, or one for each direction."""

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


@ENCODERS.register("cnn")
class ConvolutionalLayer:
    """Convolutions of several widths, side by side, as in Gan et al. (2017)."""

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


ENCODERS.register("gru")(partial(RecurrentLayer, Gru))
ENCODERS.register("lstm")(partial(RecurrentLayer, Lstm))
