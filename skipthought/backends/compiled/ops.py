"""The array ops, with each recurrent step as one product and one compiled loop."""

from __future__ import annotations

from typing import Any, Callable, Dict, Iterator, Tuple

import numpy as np

from skipthought.backends.arrays.ops import ArrayOps, Tokens, by_walking
from skipthought.backends.arrays.packing import Batch
from skipthought.backends.compiled.gates import gru_gates, lstm_gates
from skipthought.backends.compiled.products import Weights
from skipthought.modeling.cells import Cell, Gru
from skipthought.system.compiling import compiled
from skipthought.system.threads import in_parallel
from skipthought.text.bags import Bag

Product = Callable[[np.ndarray], np.ndarray]
# By where a matrix is in memory. Each holds its matrix, so that no other can take that place.
Products = Dict[Tuple[Any, ...], Tuple[np.ndarray, Product]]

_BATCH_SENTENCES = 128  # so that a step's gates stay in the cache
_JOB_ROWS = 512


class CompiledOps(ArrayOps):
    def __init__(self, products: Products, batch_size: int | None, is_quantized: bool) -> None:
        """`products` keeps the weights between calls. Quantized, a step uses eight bits."""
        super().__init__(np, batch_size or _BATCH_SENTENCES, is_quantized)
        self._products = products

    def recur(self, cell: Cell, inputs: Tokens, backward: bool = False) -> Tokens:
        size, gates = cell.recurrent.shape
        times_recurrent = self._product(cell.recurrent, self._is_quantized)
        bias = np.array(cell.recurrent_bias) if isinstance(cell, Gru) else None
        by_word = None
        if inputs.by_word is not None:
            by_word = self._linear(inputs.by_word, cell.input, cell.input_bias)

        def walk(batch: Batch) -> Iterator[tuple[int, Any]]:
            rows = len(batch.words[0])
            hidden = np.zeros((0, size), np.float32)
            memory = np.zeros((rows, size), np.float32)
            for position in reversed(batch.steps) if backward else batch.steps:
                given = by_word
                places = batch.words[position]
                if by_word is None:
                    given = self._linear(inputs.at(batch, position), cell.input, cell.input_bias)
                    places = np.arange(len(places))
                before = self._resize_state(hidden, len(places))
                if len(hidden):
                    recurrent = times_recurrent(before)
                else:  # a state of zeros needs no product
                    recurrent = np.zeros((len(places), gates), np.float32)
                hidden = np.empty_like(before)
                if isinstance(cell, Gru):
                    compiled(gru_gates)(given, places, recurrent, bias, before, hidden)
                else:
                    compiled(lstm_gates)(given, places, recurrent, memory, hidden)
                yield position, hidden

        return by_walking(inputs.sentences, size, walk)

    def project(self, vectors: Any, origin: Any, matrix: Any) -> Any:
        return self._linear(vectors, matrix, np.zeros(matrix.shape[1], np.float32), origin)

    def _bag_sums(self, rows: Any, bag: Bag, shares: np.ndarray) -> Any:
        sums = np.zeros((len(bag.sizes), rows.shape[1]), np.float32)
        bounds = np.append(0, np.cumsum(bag.sizes))

        def fill(start: int) -> None:
            end = start + _JOB_ROWS
            compiled(_add_rows)(rows, bag.ids, shares, bounds[start : end + 1], sums[start:end])

        in_parallel(fill, range(0, len(sums), _JOB_ROWS))
        return sums

    def _linear(self, rows: Any, matrix: Any, bias: Any, origin: Any = 0) -> np.ndarray:
        times = self._product(matrix)
        sums = np.empty((len(rows), len(bias)), np.float32)

        def fill(start: int) -> None:
            block = slice(start, start + _JOB_ROWS)
            np.add(times(rows[block] - origin)[:, : len(bias)], bias, out=sums[block])

        in_parallel(fill, range(0, len(rows), _JOB_ROWS))
        return sums

    def _product(self, matrix: np.ndarray, is_quantized: bool = False) -> Product:
        key = matrix.ctypes.data, matrix.shape, is_quantized
        if key not in self._products and is_quantized:
            from skipthought.backends.onnx.steps import quantized_product  # it needs an extra

            self._products[key] = matrix, quantized_product(matrix)
        elif key not in self._products:
            self._products[key] = matrix, Weights(matrix).times
        return self._products[key][1]


def _add_rows(
    rows: np.ndarray, ids: np.ndarray, shares: np.ndarray, bounds: np.ndarray, sums: np.ndarray
) -> None:
    for text in range(len(sums)):
        total = sums[text]
        for entry in range(bounds[text], bounds[text + 1]):
            row = rows[ids[entry]]
            share = shares[entry]
            for column in range(len(total)):
                total[column] += share * np.float32(row[column])
