"""Best-first search: always expand the node that could still score most."""

from __future__ import annotations

import heapq
import itertools

import numpy as np

from skipthought.generation.paths import greedy_search
from skipthought.generation.tree import FINISHED_GREEDILY, FORBIDDEN, Choices, Node, Tree
from skipthought.text.vocab import END


def best_first_search(tree: Tree) -> tuple[list[list[Node]], int]:
    """Each source's best leaves, and how many sources ran out of expansions.

    For the others the result is exact. For those, the most promising nodes are finished greedily.
    """
    frontiers = [_Frontier(tree) for _ in tree.roots]
    nodes = tree.roots
    for left in reversed(range(tree.options.max_expansions)):
        for choices in tree.expand(nodes):
            frontiers[choices.parent.source].add(choices, left + FINISHED_GREEDILY)
        nodes = [best for node in nodes for best in frontiers[node.source].pop(1)]
        if not nodes:
            break
    more = [best for node in nodes for best in frontiers[node.source].pop(FINISHED_GREEDILY - 1)]
    found = zip(frontiers, greedy_search(tree, nodes + more))
    return [tree.best_leaves(frontier.leaves + leaves) for frontier, leaves in found], len(nodes)


class _Frontier:
    """One source's open nodes. Of each node's children, only the best left is on the heap."""

    def __init__(self, tree: Tree) -> None:
        self.leaves: list[Node] = []
        self._tree = tree
        self._heap: list[tuple[float, int, Choices, int]] = []
        self._arrivals = itertools.count()

    def add(self, choices: Choices, most: int) -> None:
        """No more than `most` of the children can ever be taken."""
        tree = self._tree
        length = len(choices.parent.ids) + 1
        if choices.scores[END] > FORBIDDEN:
            self.leaves = tree.best_leaves([*self.leaves, choices.child(END)])
        floor = tree.to_beat(self.leaves) * tree.largest_divisor(length) - choices.parent.total
        ids = np.flatnonzero(choices.scores > max(floor, FORBIDDEN))
        ids = ids[ids != END]
        ids = ids[np.argsort(-choices.scores[ids], kind="stable")]
        if length == tree.options.max_length:
            cut = map(choices.child, ids[: tree.options.n_best])
            self.leaves = tree.best_leaves([*self.leaves, *cut])
        else:
            self._push(choices.only(ids[:most]), 0)

    def pop(self, count: int) -> list[Node]:
        """The best open nodes, as long as they could beat a leaf."""
        nodes: list[Node] = []
        to_beat = self._tree.to_beat(self.leaves)
        while len(nodes) < count and self._heap and -self._heap[0][0] > to_beat:
            _, _, siblings, place = heapq.heappop(self._heap)
            self._push(siblings, place + 1)
            nodes.append(siblings.child(place))
        return nodes

    def _push(self, siblings: Choices, place: int) -> None:
        if place < len(siblings.ids):
            total = siblings.parent.total + float(siblings.scores[place])
            bound = total / self._tree.largest_divisor(len(siblings.parent.ids) + 2)
            heapq.heappush(self._heap, (-bound, next(self._arrivals), siblings, place))
