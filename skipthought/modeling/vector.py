"""The recipe of the sentence vector. NumPy, CuPy, SavedModel and ONNX all follow it."""

from __future__ import annotations

from typing import Mapping, Sequence

from skipthought.modeling.architecture import Design
from skipthought.modeling.channels import CHANNELS
from skipthought.modeling.network import Network
from skipthought.modeling.ops import Ops, Texts
from skipthought.modeling.weights import Source, Spec, Tensor, declared


class Recipe:
    """Channels, each scaled by the root of its share and joined.

    A cosine of two vectors is then the channels' cosines, averaged by their shares.
    """

    def __init__(
        self, design: Design, source: Source, shares: Mapping[str, float] | None = None
    ) -> None:
        """Without `shares`, it has the design's own."""
        shares = shares or design.channels
        names = [name for name in CHANNELS if name in shares]
        self._channels = [CHANNELS[name][0](design, source) for name in names]
        self._scales = [shares[name] ** 0.5 for name in names]
        self.size = sum(channel.size for channel in self._channels)

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        blocks = [channel.vectors(ops, texts) for channel in self._channels]
        return ops.normalize(ops.join(blocks, self._scales)) if blocks[1:] else blocks[0]


def combined(ops: Ops, vectors: Sequence[Tensor]) -> Tensor:
    """The vectors of a model's members, joined with equal shares."""
    return ops.join(vectors, [len(vectors) ** -0.5] * len(vectors))


def stored_specs(design: Design) -> dict[str, Spec]:
    """Every tensor that a bundle holds. Channels with no share serve as controls."""

    def build(source: Source) -> None:
        if design.architecture:
            Network(design.architecture, source, design.expansion)
        for channel, needed in CHANNELS.values():
            if getattr(design, needed):
                channel(design, source)

    return declared(build)
