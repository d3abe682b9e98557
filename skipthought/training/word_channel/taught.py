"""The table of the word channel that learns the teacher's vectors."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix, diags, vstack

from skipthought.files.reading import in_chunks
from skipthought.system.console import progress_bar
from skipthought.text.bm25 import rarity
from skipthought.training.teaching.lessons import Lessons
from skipthought.training.word_channel.examples import Examples
from skipthought.training.word_channel.loss import imitation_gradient
from skipthought.training.word_channel.table import TermTable

_EPOCHS, _BATCH, _LEARNING_RATE = 2, 2048, 0.2
_MOST_RARITY = 9.0


def _lesson_terms(lessons: Lessons, examples: Examples) -> csr_matrix:
    """[texts, terms], weighted."""
    parts = []
    for texts in in_chunks(lessons.texts, 20_000):
        ids, counts, sizes = examples.terms.bag(texts)
        shape = len(texts), len(examples.terms)
        parts.append(
            examples.weighted(csr_matrix((counts, ids, np.append(0, sizes.cumsum())), shape))
        )
    return vstack(parts, "csr")


def taught_vectors(lessons: Lessons, examples: Examples, random: np.random.Generator) -> np.ndarray:
    """[terms, directions]. A term starts at the mean of the teacher's vectors of its words."""
    texts = _lesson_terms(lessons, examples)
    # They learn better if each term weighs by its rarity among the lessons, not in the corpus.
    longer = texts[lessons.words :]
    rarities = np.minimum(rarity(longer.shape[0], longer.getnnz(axis=0)), _MOST_RARITY)
    ratios = (examples.kinds * rarities / examples.weights).astype(np.float32)
    texts = texts @ diags(ratios)
    words, vectors = texts[: lessons.words], lessons.vectors[: lessons.words].astype(np.float32)
    vectors -= vectors.mean(axis=0) if len(vectors) else 0  # or a sum would be mostly that mean
    totals = np.maximum(np.asarray(words.sum(axis=0)).T, np.float32(1e-6))
    table = TermTable.of(words.T @ vectors / totals, _LEARNING_RATE)
    order = np.concatenate([random.permutation(texts.shape[0]) for _ in range(_EPOCHS)])
    batches = np.split(order, range(_BATCH, len(order), _BATCH))
    for rows in progress_bar("Learning from the teacher", iterable=batches, unit=" steps"):
        batch = texts[rows]
        table.update(batch, imitation_gradient(table.sums(batch), lessons.vectors[rows]))
    return table.sums(diags(ratios, format="csr"))
