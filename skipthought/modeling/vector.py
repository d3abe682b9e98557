"""The recipe of the sentence vector. NumPy, CuPy, SavedModel and ONNX all follow it."""

from __future__ import annotations

from typing import Mapping, Sequence

import numpy as np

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

    def axes(self) -> list[tuple[float, np.ndarray]]:
        """Each channel's share, and its directions as columns, the strongest first."""
        return [(scale**2, each.axes()) for scale, each in zip(self._scales, self._channels)]

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        blocks = [channel.vectors(ops, texts) for channel in self._channels]
        return ops.normalize(ops.join(blocks, self._scales)) if blocks[1:] else blocks[0]


def combined(ops: Ops, vectors: Sequence[Tensor]) -> Tensor:
    """The vectors of a model's members, joined with equal shares."""
    return ops.join(vectors, [len(vectors) ** -0.5] * len(vectors))


def strongest_axes(recipes: Sequence[Recipe]) -> np.ndarray:
    """A rotation of the joined vector. Its first columns draw on each channel by its share."""
    channels = [channel for recipe in recipes for channel in recipe.axes()]
    size = sum(len(axes) for _, axes in channels)
    rotation, turns, start = np.zeros((size, size), np.float32), [], 0
    for share, axes in channels:
        rotation[start : start + len(axes), start : start + len(axes)] = axes
        turns.append(np.arange(1, len(axes) + 1) / share)
        start += len(axes)
    return rotation[:, np.argsort(np.concatenate(turns), kind="stable")]


def stored_specs(design: Design) -> dict[str, Spec]:
    """Every tensor that a bundle holds. Channels with no share serve as controls."""

    def build(source: Source) -> None:
        if design.architecture:
            Network(design.architecture, source, design.expansion)
        for channel, needed in CHANNELS.values():
            if getattr(design, needed):
                channel(design, source)

    return declared(build)
