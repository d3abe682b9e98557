"""The check that needs no labels: is a held-out sentence's true neighbour its nearest?"""

from __future__ import annotations

from typing import Sequence

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

from skipthought.evaluation.metrics import Outcome, share_right
from skipthought.evaluation.tasks import ComparedModels, Encoder, Sample, Scored

NAME = "Neighbors"
CANDIDATES = 100
_BLOCK = 256


class NeighborCheck:
    name = NAME

    def __init__(self, documents: Sequence[Sequence[str]]) -> None:
        self.texts = [sentence for document in documents for sentence in document]
        self.documents = np.repeat(range(len(documents)), list(map(len, documents)))
        self._queries = np.flatnonzero(self.documents[:-1] == self.documents[1:])
        rivals = max(0, min(CANDIDATES - 1, len(self.texts) - 3))
        random = np.random.RandomState(0)
        candidates = []
        for query in self._queries:
            # Its own document's sentences come first, and others' only when those run out.
            order = random.rand(len(self.texts)) + (self.documents != self.documents[query])
            order[max(0, query - 1) : query + 2] = np.inf
            candidates.append([query + 1, *np.argpartition(order, max(0, rivals - 1))[:rivals]])
        self._candidates = np.array(candidates)  # the true one first

    def score(self, compared: ComparedModels) -> Scored:
        outcomes = {name: self.run(encode) for name, encode in compared.encoders.items()}
        return Scored(outcomes, {}, {"neighbor_check": self.protocol()})

    def sample(self) -> Sample:
        description = "held-out sentences, coloured by their stretch of text"
        return Sample(self.texts, description, self.documents)

    def protocol(self) -> dict[str, float]:
        is_same = self.documents[self._candidates] == self.documents[self._queries, None]
        return {
            "sentences": len(self._queries),
            "candidates": self._candidates.shape[1],
            "share_from_same_document": round(float(is_same.mean()), 3),
        }

    def run(self, encode: Encoder) -> Outcome:
        vectors = normalize(encode(self.texts))
        cosines = np.empty(self._candidates.shape)
        for start in range(0, len(cosines), _BLOCK):
            block = slice(start, start + _BLOCK)
            with_all = safe_sparse_dot(vectors[self._queries[block]], vectors.T, dense_output=True)
            cosines[block] = np.take_along_axis(with_all, self._candidates[block], axis=1)
        nearest = cosines >= cosines.max(axis=1, keepdims=True) - 1e-6
        return share_right(nearest[:, 0] / nearest.sum(axis=1))  # a tie is shared
