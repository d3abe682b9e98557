"""The tree of sentences that every search walks: its nodes, their children and their scores."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple, Sequence

import numpy as np

from skipthought.base.devices import module_of, to_cpu
from skipthought.generation.rules import Ids, Rules
from skipthought.network.arrays.decoder import Stepper
from skipthought.network.decoder import IMPOSSIBLE
from skipthought.text.vocab import END, SPECIAL_TOKENS, START

FORBIDDEN = IMPOSSIBLE / 2  # any score at or below this
FINISHED_GREEDILY = 8  # how many nodes, when best-first search runs out of expansions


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

    def score(self, length_penalty: float) -> float:
        return self.total / len(self.ids) ** length_penalty


class Candidates(NamedTuple):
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

    def only(self, places: np.ndarray) -> Candidates:
        return self._replace(
            ids=self.ids[places], log_probs=self.log_probs[places], scores=self.scores[places]
        )


class Tree:
    """The tree of a batch of sources. `numbers` are their places in the whole input."""

    def __init__(self, decoder: Stepper, rules: Rules, numbers: Sequence[int]) -> None:
        self._decoder = decoder
        self.rules = rules
        self.options = rules.options
        self.numbers = numbers
        self.roots = [Node(source, state) for source, state in enumerate(decoder.first_state)]

    def expand(self, nodes: Sequence[Node]) -> list[Candidates]:
        """The tokens stand in the order of their ids, so the special ones have their own places."""
        step = self._decoder.step(
            np.array([node.source for node in nodes]),
            np.array([node.ids[-1] if node.ids else START for node in nodes]),
            np.stack([node.state for node in nodes]),
        )
        ids, log_probs = self._shortlist(nodes, step.log_probs)
        return [
            Candidates(
                node,
                step.state[row],
                () if step.attention is None else (step.attention[row],),
                ids,
                log_probs[row],
                self.rules.scores(self.numbers[node.source], node.ids, log_probs[row], ids),
            )
            for row, node in enumerate(nodes)
        ]

    def _shortlist(self, nodes: Sequence[Node], log_probs: Any) -> tuple[np.ndarray, np.ndarray]:
        """Some ids and their columns. A GPU sends only those that the search could choose."""
        xp = module_of(log_probs)
        size = log_probs.shape[1]
        options = self.options
        wanted = {
            "greedy": 1,
            "beam": 2 * options.beam_size,
            "best-first": options.max_expansions + options.n_best + FINISHED_GREEDILY,
            "sample": options.top_k or size,
        }[options.method]
        # The rules can lower only the special and banned tokens, and those already written.
        count = wanted + len(SPECIAL_TOKENS) + max(len(node.ids) for node in nodes)
        if self.rules.is_banned is not None:
            count += int(self.rules.is_banned.sum()) - 1
        if xp is np or self.rules.allowed or count >= size:
            return np.arange(size), to_cpu(log_probs)
        best = to_cpu(xp.argpartition(log_probs, size - count, axis=1)[:, size - count :])
        named = [range(len(SPECIAL_TOKENS)), self.rules.prefix, *self.rules.phrases]
        others = itertools.chain(*named, *(node.ids for node in nodes))
        ids = np.union1d(best, np.fromiter(others, np.int64))
        return ids, to_cpu(log_probs[:, xp.asarray(ids)])

    def is_leaf(self, node: Node) -> bool:
        return node.finished or len(node.ids) == self.options.max_length

    def score(self, leaf: Node) -> float:
        return leaf.score(self.options.length_penalty)

    def best_leaves(self, leaves: list[Node]) -> list[Node]:
        return sorted(leaves, key=self.score, reverse=True)[: self.options.n_best]

    def to_beat(self, best_leaves: list[Node]) -> float:
        return self.score(best_leaves[-1]) if len(best_leaves) == self.options.n_best else -np.inf

    def max_length_divisor(self, length: int) -> float:
        """A node's total over this is the most that any leaf at or below it can score."""
        penalty = self.options.length_penalty
        return max(length**penalty, self.options.max_length**penalty)
