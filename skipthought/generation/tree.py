"""The tree of sentences that every search walks: its nodes, their children and their scores."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np

from skipthought.backends.arrays.decoder import Stepper
from skipthought.generation.rules import Ids, Rules
from skipthought.modeling.decoder import IMPOSSIBLE
from skipthought.text.vocab import END, START

FORBIDDEN = IMPOSSIBLE / 2  # any score at or below this


class Node(NamedTuple):
    """A hypothesis, whole or not."""

    source: int  # in the batch
    state: np.ndarray  # the decoder's, before it reads the last of `ids`
    ids: Ids = ()
    log_probs: tuple[float, ...] = ()
    attention: tuple[np.ndarray, ...] = ()
    total: float = 0.0  # of the tokens' scores

    @property
    def finished(self) -> bool:
        return self.ids[-1:] == (END,)


class Choices(NamedTuple):
    """The tokens that could follow a node."""

    parent: Node
    state: np.ndarray
    attention: tuple[np.ndarray, ...]  # this step's, if the decoder has any
    ids: np.ndarray
    log_probs: np.ndarray
    scores: np.ndarray

    def child(self, place: int) -> Node:
        parent = self.parent
        return Node(
            parent.source,
            self.state,
            (*parent.ids, int(self.ids[place])),
            (*parent.log_probs, float(self.log_probs[place])),
            parent.attention + self.attention,
            parent.total + float(self.scores[place]),
        )

    def only(self, places: np.ndarray) -> Choices:
        return self._replace(
            ids=self.ids[places], log_probs=self.log_probs[places], scores=self.scores[places]
        )


class Tree:
    """One for a batch of sources. `numbers` are their places in the whole input."""

    def __init__(self, decoder: Stepper, rules: Rules, numbers: Sequence[int]) -> None:
        self._decoder = decoder
        self.rules, self.options, self.numbers = rules, rules.options, numbers
        self.roots = [Node(source, state) for source, state in enumerate(decoder.first_state)]

    def expand(self, nodes: Sequence[Node]) -> list[Choices]:
        """The whole vocabulary for each node, so that a token's place is its id."""
        step = self._decoder.step(
            np.array([node.source for node in nodes]),
            np.array([node.ids[-1] if node.ids else START for node in nodes]),
            np.stack([node.state for node in nodes]),
        )
        ids = np.arange(step.log_probs.shape[1])
        return [
            Choices(
                node,
                step.state[row],
                () if step.attention is None else (step.attention[row],),
                ids,
                step.log_probs[row],
                self.rules.scores(self.numbers[node.source], node.ids, step.log_probs[row]),
            )
            for row, node in enumerate(nodes)
        ]

    def is_leaf(self, node: Node) -> bool:
        return node.finished or len(node.ids) == self.options.max_length

    def score(self, leaf: Node) -> float:
        return leaf.total / len(leaf.ids) ** self.options.length_penalty

    def best_leaves(self, leaves: list[Node]) -> list[Node]:
        return sorted(leaves, key=self.score, reverse=True)[: self.options.n_best]

    def to_beat(self, best_leaves: list[Node]) -> float:
        return self.score(best_leaves[-1]) if len(best_leaves) == self.options.n_best else -np.inf

    def kindest_divisor(self, length: int) -> float:
        """A node's total over this is the most that any leaf at or below it can score."""
        penalty = self.options.length_penalty
        return max(length**penalty, self.options.max_length**penalty)
