"""Sampling: each token is drawn by its probability."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from skipthought.generation.greedy import follow_paths
from skipthought.generation.options import Options
from skipthought.generation.tree import FORBIDDEN, Node, Tree


def sample(tree: Tree, seed: Sequence[int]) -> list[list[Node]]:
    """Each sample has its own random stream, so it does not depend on the batch."""
    options = tree.options
    starts = [root for root in tree.roots for _ in range(options.samples)]
    streams = [
        np.random.default_rng([number, draw, *seed])
        for number in tree.numbers
        for draw in range(options.samples)
    ]
    return follow_paths(
        tree, starts, lambda walk, scores: _draw(scores, options, streams[walk].random())
    )


def _draw(scores: np.ndarray, options: Options, chance: float) -> int:
    """Temperature, then top-k, then top-p."""
    ids = np.flatnonzero(scores > FORBIDDEN)
    if options.top_k and options.top_k < len(ids):
        ids = np.sort(ids[np.argpartition(-scores[ids], options.top_k)[: options.top_k]])
    if options.top_p < 1:
        ids = ids[np.argsort(-scores[ids], kind="stable")]
    kept = scores[ids].astype(float)
    running = np.cumsum(np.exp((kept - kept.max()) / options.temperature))
    mass = running[np.searchsorted(running, options.top_p * running[-1])]
    return int(ids[np.searchsorted(running, chance * mass, side="right")])
