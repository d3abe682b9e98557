"""The table of the word channel that learns the teacher's vectors."""

from __future__ import annotations

import numpy as np
from scipy.sparse import diags

from skipthought.base.console import progress_bar
from skipthought.base.reading import in_blocks
from skipthought.teachers.targets import TeacherTargets
from skipthought.text.bm25 import idf
from skipthought.word_channel.examples import TermExamples
from skipthought.word_channel.loss import imitation_gradient
from skipthought.word_channel.sparse import ByTerm
from skipthought.word_channel.table import TermTable

_EPOCHS = 2
_BATCH = 2048
_LEARNING_RATE = 0.2
_MAX_IDF = 9.0


def distilled_vectors(
    targets: TeacherTargets, examples: TermExamples, random: np.random.Generator
) -> np.ndarray:
    """[terms, directions]. A term starts at the mean of the teacher's vectors of its words."""
    texts = examples.weighted_terms(targets.texts)
    # They learn better if each term weighs by its idf among the targets, not in the corpus.
    longer = texts[targets.words :]
    idfs = np.minimum(idf(longer.shape[0], longer.getnnz(axis=0)), _MAX_IDF)
    ratios = (examples.kinds * idfs / examples.weights).astype(np.float32)
    texts = texts @ diags(ratios)
    words = texts[: targets.words]
    vectors = targets.vectors[: targets.words].astype(np.float32)
    vectors -= vectors.mean(axis=0) if len(vectors) else 0  # or a sum would be mostly that mean
    totals = np.maximum(np.asarray(words.sum(axis=0)).T, np.float32(1e-6))
    table = TermTable.of(words.T @ vectors / totals, _LEARNING_RATE)
    order = np.concatenate([random.permutation(texts.shape[0]) for _ in range(_EPOCHS)])
    batches = in_blocks(order, _BATCH)
    for rows in progress_bar("Learning from the teacher", iterable=batches, unit=" steps"):
        batch = ByTerm.of(texts[rows])
        table.update(batch, imitation_gradient(table.sums(batch), targets.vectors[rows]))
    return table.sums(ByTerm.of(diags(ratios, format="csr")))
