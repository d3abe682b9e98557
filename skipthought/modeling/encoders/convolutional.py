"""Convolutions of several widths, side by side, as in Gan et al. (2017)."""

from __future__ import annotations

from skipthought.modeling.ops import Ops, Pooling, Tokens
from skipthought.modeling.weights import Source, glorot, zeros

WIDTHS = (3, 4, 5)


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
