"""A decoder as one step function, and scoring by teacher forcing."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np

from skipthought.architecture import Architecture, Direction, Gru, Weights
from skipthought.inference.gru import by_step, gru_step, word_products
from skipthought.inference.workers import in_parallel, longest_first
from skipthought.text.vocab import START

_BATCH_SIZE = 128


class State(NamedTuple):
    hidden: np.ndarray  # [rows, size]
    condition: np.ndarray  # [rows, 3 * size]: the thought vector's share of the gates

    def take(self, rows: np.ndarray | slice) -> State:
        return State(self.hidden[rows], self.condition[rows])


class Decoder:
    def __init__(self, architecture: Architecture, weights: Weights, direction: Direction) -> None:
        self._weights, self._scope = weights, f"decoder/{direction}"
        self._gru = Gru.named(self._scope, weights)
        self._conditional = architecture.conditional

    def start(self, thoughts: np.ndarray) -> State:
        hidden = np.tanh(thoughts @ self._weights[f"{self._scope}/start"])
        if self._conditional:
            return State(hidden, thoughts @ self._weights[f"{self._scope}/condition"])
        return State(hidden, np.zeros((len(hidden), 3 * hidden.shape[1]), np.float32))

    def step(self, ids: np.ndarray, state: State) -> tuple[np.ndarray, State]:
        """Read a token a row. Returns the next one's log-probabilities [rows, vocabulary]."""
        inputs = word_products(self._gru, self._weights["embedding"][ids]) + state.condition
        hidden = gru_step(self._gru, inputs, state.hidden)
        logits = hidden @ self._weights["output/weights"].T
        logits += self._weights["output/bias"]
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return logits, State(hidden, state.condition)

    def log_probs(
        self, thoughts: np.ndarray, targets: Sequence[Sequence[int]]
    ) -> list[list[float]]:
        """Of each token of each target. A whole target ends in </s>."""
        scored: list[list[float]] = [[] for _ in targets]

        def score_batch(rows: np.ndarray) -> None:
            state, previous = self.start(thoughts[rows]), np.full(len(rows), START)
            for labels in by_step([targets[row] for row in rows]):
                live = slice(len(labels))
                log_probs, state = self.step(previous[live], state.take(live))
                for row, value in zip(rows, log_probs[np.arange(len(labels)), labels].tolist()):
                    scored[row].append(value)
                previous = labels

        in_parallel(score_batch, longest_first(targets, _BATCH_SIZE))
        return scored
