"""Products of a sparse matrix of terms, which are most of the word channel's training."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from skipthought.base.compiling import compiled


class ByTerm(NamedTuple):
    """A matrix [texts, terms], kept term by term. So a product reads each row of a table once."""

    starts: np.ndarray  # [terms + 1]: where each term's entries start
    texts: np.ndarray  # [entries]
    values: np.ndarray  # [entries]
    text_count: int

    @classmethod
    def of(cls, matrix: csr_matrix) -> ByTerm:
        columns = matrix.tocsc()
        # A loop is compiled again for each new type of an argument, so the types are fixed.
        starts = columns.indptr.astype(np.int64)
        texts = columns.indices.astype(np.uint32)
        return cls(starts, texts, _dense(columns.data), columns.shape[0])

    def times(self, table: np.ndarray) -> np.ndarray:
        """[terms, size] to [texts, size]"""
        sums = np.zeros((self.text_count, table.shape[1]), np.float32)
        compiled(_add_to_texts)(self, _dense(table), sums)
        return sums

    def transposed_times(self, vectors: np.ndarray) -> np.ndarray:
        """[texts, size] to [terms, size]"""
        sums = np.zeros((len(self.starts) - 1, vectors.shape[1]), np.float32)
        compiled(_add_to_terms)(self, _dense(vectors), sums)
        return sums

    def adagrad_step(
        self, d_sums: np.ndarray, table: np.ndarray, squares: np.ndarray, rate: float
    ) -> None:
        """In place. `d_sums` is the gradient of `times(table)`, and `squares` has one a row."""
        compiled(_adagrad_step)(self, _dense(d_sums), table, squares, rate)

    def matches(self, queries: ByTerm) -> np.ndarray:
        """[queries, texts]: the sum of a text's values of the terms that a query has."""
        sums = np.zeros((queries.text_count, self.text_count), np.float32)
        compiled(_add_matches)(self, queries, sums)
        return sums


def _dense(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)


def _add_to_texts(matrix: ByTerm, table: np.ndarray, sums: np.ndarray) -> None:
    for term in range(len(table)):
        for entry in range(matrix.starts[term], matrix.starts[term + 1]):
            text = matrix.texts[entry]
            value = matrix.values[entry]
            for column in range(table.shape[1]):
                sums[text, column] += value * table[term, column]


def _add_to_terms(matrix: ByTerm, vectors: np.ndarray, sums: np.ndarray) -> None:
    for term in range(len(sums)):
        for entry in range(matrix.starts[term], matrix.starts[term + 1]):
            text = matrix.texts[entry]
            value = matrix.values[entry]
            for column in range(sums.shape[1]):
                sums[term, column] += value * vectors[text, column]


def _adagrad_step(
    matrix: ByTerm, d_sums: np.ndarray, table: np.ndarray, squares: np.ndarray, rate: float
) -> None:
    size = table.shape[1]
    gradient = np.zeros(size, np.float32)
    for term in range(len(table)):
        if matrix.starts[term] == matrix.starts[term + 1]:
            continue
        for entry in range(matrix.starts[term], matrix.starts[term + 1]):
            text = matrix.texts[entry]
            value = matrix.values[entry]
            for column in range(size):
                gradient[column] += value * d_sums[text, column]
        square = squares[term]
        for column in range(size):
            square += gradient[column] * gradient[column]
        squares[term] = square
        step = np.float32(rate / math.sqrt(square + 1e-20))
        for column in range(size):
            table[term, column] -= step * gradient[column]
            gradient[column] = 0


def _add_matches(matrix: ByTerm, queries: ByTerm, sums: np.ndarray) -> None:
    values = np.zeros(matrix.text_count, np.float32)
    for term in range(len(matrix.starts) - 1):
        if queries.starts[term] == queries.starts[term + 1]:
            continue
        values[:] = 0
        for entry in range(matrix.starts[term], matrix.starts[term + 1]):
            values[matrix.texts[entry]] = matrix.values[entry]
        for entry in range(queries.starts[term], queries.starts[term + 1]):
            query = queries.texts[entry]
            for text in range(len(values)):
                sums[query, text] += values[text]
