"""Sentences, laid out so that arrays compute nothing for padding."""

from __future__ import annotations

import itertools
from typing import Any, Sequence

import numpy as np

from skipthought.base.devices import ArrayModule
from skipthought.text.vocab import END


class Packed:
    """Sentences to be read a position at a time."""

    per_text: np.ndarray | None = None  # how many each text has

    def __init__(self, ids: np.ndarray, lengths: np.ndarray) -> None:
        """`ids` stand sentence after sentence."""
        is_met = np.bincount(ids) > 0
        self.words = np.flatnonzero(is_met)  # the ids met, in order
        self._places = (np.cumsum(is_met) - 1)[ids]
        self.lengths = lengths
        self._starts = np.cumsum(self.lengths) - self.lengths

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]]) -> Packed:
        ids = np.fromiter(itertools.chain.from_iterable(sentences), np.int64)
        return cls(ids, np.fromiter(map(len, sentences), np.int64))

    def by_step(self, rows: np.ndarray, xp: ArrayModule = np) -> list[np.ndarray]:
        """For each position, the places among `words` of those rows that reach it.

        `rows` come longest first, so those still going are always the first ones.
        """
        lengths = self.lengths[rows]
        is_live = np.arange(lengths.max(initial=0))[:, None] < lengths  # [steps, rows]
        steps, ranks = np.nonzero(is_live)
        places = xp.asarray(self._places[self._starts[rows][ranks] + steps])
        ends = np.cumsum(is_live.sum(axis=1)).tolist()
        return [places[start:end] for start, end in zip([0, *ends], ends)]


class SentenceBatch:
    """Some rows of packed sentences, longest first, and what has been computed for them."""

    def __init__(self, sentences: Packed, rows: np.ndarray, xp: ArrayModule) -> None:
        self.lengths = sentences.lengths[rows]
        self.words = sentences.by_step(rows, xp)
        self.steps = range(len(self.words))
        self.computed: dict[object, Any] = {}


def pack_sentences(sentences: Sequence[Sequence[int]]) -> Packed:
    """The encoder reads `w1 … wn </s>`, so even a blank line has a token."""
    return Packed.of([[*sentence, END] for sentence in sentences])


def longest_first(lengths: np.ndarray, rows: int, cells: float = np.inf) -> list[np.ndarray]:
    """Batches of similar length. Each has at most `rows` rows and, if padded, `cells` cells."""
    order = np.argsort(-lengths, kind="stable")
    batches = []
    while len(order):
        count = int(max(1, min(rows, cells / max(1, lengths[order[0]]))))
        batches.append(order[:count])
        order = order[count:]
    return batches
