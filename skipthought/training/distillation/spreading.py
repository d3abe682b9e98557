"""A teacher labels the unlabelled rows, by label spreading (Zhou et al. 2004) on its vectors."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.corpus.labelled import Labelled, Rows
from skipthought.evaluation.baselines import tfidf_features, tuned_guesses
from skipthought.files.reading import in_blocks, in_chunks
from skipthought.member import Member
from skipthought.regression.solver import fit_weights
from skipthought.system.console import counted, forecasting, log
from skipthought.system.devices import to_cpu
from skipthought.system.threads import one_blas_thread
from skipthought.training.distillation.targets import learning_ops

_NEIGHBORS = 10
_ROUNDS = 20
_BLOCK = 1000
_SPREADS = (0.9, 0.7, 0.0)  # how much of a row's answer comes from its neighbours
_MOST_LABELLED = 20_000  # with more than this, the unlabelled rows add too little


def with_guessed_labels(labelled: Labelled, unlabelled: list[str], teacher: Member) -> Labelled:
    """The guesses are kept only if, on the held-out rows, they beat what TF-IDF learns alone."""
    if not unlabelled or len(labelled.given.texts) > _MOST_LABELLED:
        return labelled
    rows = labelled.given.joined(labelled.dev)
    labels = np.array(rows.labels)
    vectors = _teacher_vectors(teacher, [*rows.texts, *unlabelled])

    def guesses(train: np.ndarray, share: float) -> np.ndarray:
        weights, bias = fit_weights(vectors[train], labels[train], labelled.head)
        first = labelled.head.probabilities(ArrayOps(), vectors @ weights + bias)
        chances = first.copy()
        for _ in range(_ROUNDS if share else 0):
            chances[train] = labelled.head.targets(labels[train].tolist())
            chances = share * (graph @ chances) + (1 - share) * first
        return chances.argmax(axis=1)

    def accuracy(share: float) -> float:
        right = [guesses(train, share)[test] == labels[test] for train, test in labelled.folds]
        return float(np.concatenate(right).mean())

    with one_blas_thread():
        graph = _neighbor_graph(vectors)
        scores = {share: accuracy(share) for share in _SPREADS}
        best = max(_SPREADS, key=scores.__getitem__)
        by_tfidf = tuned_guesses(tfidf_features(rows.texts), labels, labelled.folds, np)
        alone = np.mean(by_tfidf == labelled.scored.labels)
        finding = f"{scores[best]:.1%} right on the held-out rows, against {alone:.1%} for TF-IDF"
        if scores[best] <= alone:
            log.info(f"The teacher's labels are not used: they are {finding}")
            return labelled
        log.info(f"The teacher labelled {counted(len(unlabelled), 'row')}. It is {finding}")
        trains = [
            np.arange(len(labelled.given.texts)),
            *(f.train for f in labelled.cross_validation),
        ]
        of_all, *by_fold = (guesses(train, best)[len(labels) :].tolist() for train in trains)
    return labelled._replace(guessed=Rows(unlabelled, of_all), fold_guesses=by_fold)


def _teacher_vectors(teacher: Member, texts: list[str]) -> np.ndarray:
    ops = learning_ops(teacher)
    parts = []
    with forecasting("Teacher", len(texts)) as advance:
        for chunk in in_chunks(texts, _BLOCK):
            parts.append(to_cpu(teacher.vectors(chunk, ops)))
            advance(len(chunk))
    return np.vstack(parts)


def _neighbor_graph(vectors: np.ndarray) -> csr_matrix:
    """[texts, texts]: each row has the weights of a text's nearest, which sum to 1."""
    unit = ArrayOps().normalize(vectors - vectors.mean(axis=0))
    count = len(vectors)
    nearest = min(_NEIGHBORS, count - 1)
    neighbors = []
    weights = []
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
