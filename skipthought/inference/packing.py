"""Sentences laid out to be read a position at a time, with no padding."""

from __future__ import annotations

import itertools
from typing import Sequence

import numpy as np

from skipthought.devices import ArrayModule


class Packed:
    def __init__(self, sentences: Sequence[Sequence[int]], xp: ArrayModule = np) -> None:
        ids = np.fromiter(itertools.chain.from_iterable(sentences), np.int64)
        self.words, self._places = np.unique(ids, return_inverse=True)  # the ids met, in order
        self.lengths = np.fromiter(map(len, sentences), np.int64)
        self._starts, self._xp = np.cumsum(self.lengths) - self.lengths, xp

    def by_step(self, rows: np.ndarray, backward: bool = False) -> list[np.ndarray]:
        """Each position's places among `words`.

        `rows` come longest first, so those still going are always the first ones.
        """
        lengths = self.lengths[rows]
        is_live = np.arange(lengths.max(initial=0))[:, None] < lengths  # [steps, rows]
        steps, ranks = np.nonzero(is_live)
        positions = lengths[ranks] - 1 - steps if backward else steps
        places = self._xp.asarray(self._places[self._starts[rows][ranks] + positions])
        ends = np.cumsum(is_live.sum(axis=1)).tolist()
        return [places[start:end] for start, end in zip([0, *ends], ends)]
