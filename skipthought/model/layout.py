"""The layout of the sentence vector. NumPy, CuPy, SavedModel and ONNX all follow it."""

from __future__ import annotations

from typing import Iterable, Sequence

import numpy as np

from skipthought.model.storage.manifest import CHANNELS, Manifest
from skipthought.network.ops import Ops, Texts
from skipthought.network.weights import Source, Tensor


class Layout:
    """Channels, each scaled by the root of its share and joined.

    A cosine of two vectors is then the channels' cosines, averaged by their shares.
    """

    def __init__(self, manifest: Manifest, source: Source) -> None:
        self.shares = {
            name: manifest.channels[name] for name in CHANNELS if name in manifest.channels
        }
        entries = manifest.entries()
        self.channels = {name: CHANNELS[name](entries[name], source) for name in self.shares}
        self.size = sum(channel.size for channel in self.channels.values())

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        blocks = [channel.vectors(ops, texts) for channel in self.channels.values()]
        return join_channels(ops, blocks, self.shares.values())


def join_channels(ops: Ops, blocks: Sequence[Tensor], shares: Iterable[float]) -> Tensor:
    if len(blocks) == 1:
        return blocks[0]
    return ops.normalize(ops.join(blocks, [share**0.5 for share in shares]))


def join_members(ops: Ops, vectors: Sequence[Tensor]) -> Tensor:
    """The vectors of a model's members, joined with equal shares."""
    return ops.join(vectors, [len(vectors) ** -0.5] * len(vectors))


def strongest_axes(layouts: Sequence[Layout]) -> np.ndarray:
    """A rotation of the joined vector. Its first columns draw on each channel by its share."""
    channels = [
        (each.shares[name], channel.axes())
        for each in layouts
        for name, channel in each.channels.items()
    ]
    size = sum(len(axes) for _, axes in channels)
    rotation = np.zeros((size, size), np.float32)
    turns = []
    start = 0
    for share, axes in channels:
        block = slice(start, start + len(axes))
        rotation[block, block] = axes
        turns.append(np.arange(1, len(axes) + 1) / share)
        start += len(axes)
    return rotation[:, np.argsort(np.concatenate(turns), kind="stable")]
