"""Greedy search and sampling, which each follow one path down the tree."""

from __future__ import annotations

from typing import Callable, Sequence

import numpy as np

from skipthought.base.reading import in_chunks
from skipthought.generation.options import Options
from skipthought.generation.tree import FORBIDDEN, Node, Tree

_WALKS_AT_ONCE = 256


def greedy_search(tree: Tree, starts: Sequence[Node]) -> list[list[Node]]:
    return _follow_paths(tree, starts, lambda _, scores: int(scores.argmax()))


def _follow_paths(
    tree: Tree, starts: Sequence[Node], pick: Callable[[int, np.ndarray], int]
) -> list[list[Node]]:
    """Each source's leaves, in the order of their starts. A dead end gives none."""
    leaves = {}
    for chunk in in_chunks(enumerate(starts), _WALKS_AT_ONCE):
        walks = dict(chunk)
        while walks:
            steps = zip(walks, tree.expand(list(walks.values())))
            walks = {}
            for walk, choices in steps:
                if choices.scores.max() > FORBIDDEN:
                    child = choices.child(pick(walk, choices.scores))
                    if tree.is_leaf(child):
                        leaves[walk] = child
                    else:
                        walks[walk] = child
    found: list[list[Node]] = [[] for _ in tree.roots]
    for walk in sorted(leaves):
        found[leaves[walk].source].append(leaves[walk])
    return found


def sample_paths(tree: Tree, seed: Sequence[int]) -> list[list[Node]]:
    """Each sample has its own random stream, so it does not depend on the batch."""
    options = tree.options
    starts = [root for root in tree.roots for _ in range(options.samples)]
    streams = [
        np.random.default_rng([number, draw, *seed])
        for number in tree.numbers
        for draw in range(options.samples)
    ]
    return _follow_paths(
        tree, starts, lambda walk, scores: _draw_token(scores, options, streams[walk].random())
    )


def _draw_token(scores: np.ndarray, options: Options, chance: float) -> int:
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
