"""Greedy search, which follows one path down the tree."""

from __future__ import annotations

from typing import Callable, Sequence

import numpy as np

from skipthought.files.reading import in_chunks
from skipthought.generation.tree import FORBIDDEN, Node, Tree

_WALKS_AT_ONCE = 256


def greedy(tree: Tree) -> list[list[Node]]:
    return greedy_from(tree, tree.roots)


def greedy_from(tree: Tree, starts: Sequence[Node]) -> list[list[Node]]:
    return follow_paths(tree, starts, lambda _, scores: int(scores.argmax()))


def follow_paths(
    tree: Tree, starts: Sequence[Node], pick: Callable[[int, np.ndarray], int]
) -> list[list[Node]]:
    """Each source's leaves, in the order of their starts. A dead end gives none."""
    leaves = {}
    for chunk in in_chunks(enumerate(starts), _WALKS_AT_ONCE):
        walks = dict(chunk)
        while walks:
            steps, walks = zip(walks, tree.expand(list(walks.values()))), {}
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
