"""The table of term vectors during training: its first values, its updates and its stored form.

It is held as blocks of columns. Each fits the cache better than whole rows do, and is one job for
a thread, so the result does not depend on the number of cores.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_matrix, diags

from skipthought.base.compiling import add_rows, compiled
from skipthought.base.reading import in_blocks
from skipthought.base.threads import in_parallel
from skipthought.network.weights import Tensors
from skipthought.word_channel.channel import OWN, TermVectors

_BLOCK_COLUMNS = 64
_BLOCK_ROWS = 8192
_POWER_ITERATIONS = 2
_NOISE = 0.3
_EARLIER_SHARE = 0.6  # about how much of a context's squared length its main axes hold
_LEARNING_RATE = 0.6
_CONTEXT_LENGTH = 3  # beside a teacher's table, a sum of length 1 counts in full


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
        compiled(add_rows)(_dense(vectors), self.texts, self.values, self.starts, sums)
        return sums

    def adagrad_step(
        self, d_sums: np.ndarray, table: np.ndarray, squares: np.ndarray, rate: float
    ) -> None:
        """Updates the table and each row's sum of squares, from the gradient of `times(table)`."""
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


class _Texts:
    """A matrix [texts, terms] of sparse rows, and then dense ones."""

    def __init__(self, sparse: csr_matrix, dense: np.ndarray) -> None:
        self._sparse = ByTerm.of(sparse)
        self._dense = dense

    def __len__(self) -> int:
        return self._sparse.text_count + len(self._dense)

    def times(self, columns: np.ndarray) -> np.ndarray:
        return np.vstack([self._sparse.times(columns), self._dense @ columns])

    def transposed_times(self, columns: np.ndarray) -> np.ndarray:
        of_sparse, of_dense = np.split(columns, [self._sparse.text_count])
        product = self._sparse.transposed_times(of_sparse)
        return product + self._dense.T @ of_dense if len(of_dense) else product

    def gram_times(self, columns: np.ndarray) -> np.ndarray:
        return self.times(self.transposed_times(columns))


class TermTable:
    def __init__(self, blocks: list[np.ndarray], rate: float) -> None:
        """A row's first step moves it by `rate`."""
        self._blocks = blocks
        self._rate = rate
        self._squared_gradients = np.zeros((len(blocks), len(blocks[0])), np.float32)

    @classmethod
    def of(cls, vectors: np.ndarray, rate: float) -> TermTable:
        blocks = [np.array(block, np.float32, order="C") for block in _column_blocks(vectors)]
        return cls(blocks, rate)

    @classmethod
    def from_contexts(
        cls,
        contexts: csr_matrix,
        size: int,
        random: np.random.Generator,
        earlier: Any = None,
        earlier_contexts: float = 0,
    ) -> TermTable:
        """Starts from the main axes of `contexts`, which is [contexts, terms] and weighted.

        Those axes keep the contexts' cosines far better than random directions do. Some noise
        keeps apart the terms that always occur together, and gives unseen terms a vector.
        The columns of an `earlier` table [terms, size] stand for the contexts that it learnt from.
        """
        terms = contexts.shape[1]
        unit = (diags(1 / _lengths(contexts)) @ contexts).tocsr()
        is_seen = unit.getnnz(axis=0)[:, None] > 0
        if earlier is not None:
            wanted_norm = np.sqrt(_EARLIER_SHARE * earlier_contexts)
            earlier *= np.float32(wanted_norm / np.linalg.norm(earlier))
            is_seen |= earlier.any(axis=1, keepdims=True)
        texts = _Texts(unit, np.zeros((0, terms), np.float32) if earlier is None else earlier.T)
        loadings = _main_axes(texts, size, random)
        loadings *= np.sqrt(is_seen.sum() / size)  # for rows of about unit length
        blocks = in_parallel(texts.transposed_times, _column_blocks(loadings))
        noise = (np.where(is_seen, _NOISE, 1) / np.sqrt(size)).astype(np.float32)
        for block in blocks:
            block += random.standard_normal(block.shape, np.float32) * noise
        return cls(blocks, _LEARNING_RATE)

    def restarted(self, share: float) -> TermTable:
        """A copy, in which a row's first step moves it by that share of the median row's length."""
        squares = sum(np.einsum("ij,ij->i", block, block) for block in self._blocks)
        rate = share * float(np.median(squares)) ** 0.5
        return TermTable([block.copy() for block in self._blocks], rate)

    def sums(self, texts: ByTerm) -> np.ndarray:
        return np.hstack(in_parallel(texts.times, self._blocks))

    def update(self, texts: ByTerm, d_sums: np.ndarray) -> None:
        """One step of Adagrad, on only the rows that `texts` use."""
        rate = self._rate / np.sqrt(len(self._blocks))
        parts = _column_blocks(d_sums)

        def update_block(at: int) -> None:
            texts.adagrad_step(parts[at], self._blocks[at], self._squared_gradients[at], rate)

        in_parallel(update_block, range(len(self._blocks)))

    def tensors(self, contexts: csr_matrix) -> Tensors:
        """The stored table, rotated so that the contexts' strongest directions come first.

        It is scaled so that the median context's sum has a known length.
        """
        vectors = self.sums(ByTerm.of(contexts))
        lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        vectors /= lengths
        scale = np.float32(_CONTEXT_LENGTH / np.median(lengths))
        axes = np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1] * scale

        def stored_rows(start: int) -> Tensors:
            rows = slice(start, start + _BLOCK_ROWS)
            rotated = np.hstack([block[rows] for block in self._blocks]) @ axes
            return TermVectors.tensors(OWN, rotated)

        parts = in_parallel(stored_rows, range(0, contexts.shape[1], _BLOCK_ROWS))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _main_axes(texts: _Texts, size: int, random: np.random.Generator) -> np.ndarray:
    """[contexts, size], such that texts.T @ it projects onto the main axes, by randomised SVD."""

    def by_gram(matrix: np.ndarray) -> np.ndarray:
        return np.hstack(in_parallel(texts.gram_times, _column_blocks(matrix)))

    basis = random.standard_normal((len(texts), min(len(texts), size)), np.float32)
    for _ in range(_POWER_ITERATIONS):
        basis = qr(by_gram(basis), mode="economic")[0]  # NumPy's would work in float64
    eigenvalues, axes = np.linalg.eigh(basis.T @ by_gram(basis))
    is_real = eigenvalues > 1e-5 * eigenvalues.max()
    # A random rotation spreads the strong axes over all the blocks.
    rotation = np.linalg.qr(random.standard_normal((size, size), np.float32))[0][: is_real.sum()]
    return basis @ (axes[:, is_real] / np.sqrt(eigenvalues[is_real])) @ rotation


def _column_blocks(matrix: np.ndarray) -> list[np.ndarray]:
    return in_blocks(matrix, _BLOCK_COLUMNS, axis=1)


def _lengths(matrix: csr_matrix) -> np.ndarray:
    return np.sqrt(np.asarray(matrix.multiply(matrix).sum(axis=1))[:, 0] + np.float32(1e-12))
