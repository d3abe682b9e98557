"""A teacher labels the unlabelled rows, by label spreading (Zhou et al. 2004) on its vectors."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.preprocessing import normalize

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.corpus.labelled import Labelled, Rows
from skipthought.evaluation.controls import word_pair_tfidf
from skipthought.evaluation.probes import fit_weights
from skipthought.files.reading import in_blocks, in_chunks
from skipthought.member import Member
from skipthought.system.console import counted, forecasting, log
from skipthought.system.devices import to_cpu
from skipthought.system.threads import one_blas_thread
from skipthought.training.distillation.targets import learning_ops

_NEIGHBORS, _ROUNDS, _BLOCK = 10, 20, 1000
_SPREADS = (0.9, 0.7, 0.0)  # how much of a row's answer comes from its neighbours
_MOST_LABELLED = 20_000  # with more than this, the unlabelled rows add too little


def with_guessed_labels(labelled: Labelled, unlabelled: list[str], teacher: Member) -> Labelled:
    """The guesses are kept only if, on the held-out rows, they beat what TF-IDF learns alone."""
    given, dev = labelled.given, labelled.dev
    if not unlabelled or len(given.texts) > _MOST_LABELLED:
        return labelled
    texts, ops = [*given.texts, *dev.texts, *unlabelled], learning_ops(teacher)
    parts = []
    with forecasting("Teacher", len(texts)) as advance:
        for chunk in in_chunks(texts, _BLOCK):
            parts.append(to_cpu(teacher.vectors(chunk, ops)))
            advance(len(chunk))
    vectors, ends = np.vstack(parts), np.cumsum([len(given.texts), len(dev.texts)])

    def probe(features: Any) -> np.ndarray:
        weights, bias = fit_weights(features[: ends[0]], given.labels, len(labelled.names))
        return softmax(features @ weights + bias, axis=1)

    def accuracy(chances: np.ndarray) -> float:
        return float(np.mean(chances[ends[0] : ends[1]].argmax(axis=1) == dev.labels))

    with one_blas_thread():
        first, graph = probe(vectors), _neighbor_graph(vectors)
        spread = (_spread(first, given.labels, graph, share) for share in _SPREADS)
        best, alone = max(spread, key=accuracy), accuracy(probe(word_pair_tfidf(texts[: ends[1]])))
    scores = f"{accuracy(best):.1%} right on the held-out rows, against {alone:.1%} for TF-IDF"
    if accuracy(best) <= alone:
        log.info(f"The teacher's labels are not used: they are {scores}")
        return labelled
    log.info(f"The teacher labelled {counted(len(unlabelled), 'row')}. It is {scores}")
    return labelled._replace(guessed=Rows(unlabelled, best[ends[1] :].argmax(axis=1).tolist()))


def _neighbor_graph(vectors: np.ndarray) -> csr_matrix:
    """[texts, texts]: each row has the weights of a text's nearest, which sum to 1."""
    unit, count = ArrayOps().normalize(vectors - vectors.mean(axis=0)), len(vectors)
    nearest, neighbors, weights = min(_NEIGHBORS, count - 1), [], []
    for rows in in_blocks(np.arange(count), _BLOCK):
        cosines = unit[rows] @ unit.T
        cosines[np.arange(len(rows)), rows] = -1
        neighbors.append(np.argpartition(cosines, -nearest, axis=1)[:, -nearest:].copy())
        weights.append(np.maximum(np.take_along_axis(cosines, neighbors[-1], axis=1), 0) ** 3)
    ends = np.arange(count + 1) * nearest
    graph = csr_matrix(
        (np.vstack(weights).ravel(), np.vstack(neighbors).ravel(), ends), (count, count)
    )
    return normalize(graph + graph.T, "l1")


def _spread(first: np.ndarray, labels: list[int], graph: csr_matrix, share: float) -> np.ndarray:
    chances = first.copy()
    for _ in range(_ROUNDS):
        chances[: len(labels)] = np.eye(first.shape[1], dtype=np.float32)[labels]
        chances = share * (graph @ chances) + (1 - share) * first
    return chances
