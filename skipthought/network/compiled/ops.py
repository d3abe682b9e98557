"""The array ops for a long job on a CPU, with a recurrent cell and its pooling as one loop."""

from __future__ import annotations

from typing import Any, Dict, Iterator, Tuple

import numpy as np

from skipthought.base.compiling import compiled
from skipthought.base.threads import in_parallel
from skipthought.network.arrays.ops import ArrayOps, Tokens, by_walking
from skipthought.network.arrays.packing import Batch
from skipthought.network.cells import Cell, Gru
from skipthought.network.compiled.products import (
    BLOCK_ROWS,
    HAS_VNNI,
    eight_bit_panels,
    float_panels,
    product,
)
from skipthought.network.compiled.recurrence import recur
from skipthought.network.ops import Pooling
from skipthought.text.bags import Bag

# By where a matrix is in memory. Each holds its matrix, so that no other can take that place.
Panels = Dict[Tuple[Any, ...], Tuple[np.ndarray, np.ndarray]]

_BATCH_SENTENCES = 2048
_JOB_ROWS = 512


class CompiledOps(ArrayOps):
    frees_python = True

    def __init__(self, panels: Panels, batch_size: int | None, is_quantized: bool) -> None:
        """`panels` keeps the weights between calls. Quantized, a step uses eight bits."""
        super().__init__(np, batch_size or _BATCH_SENTENCES, is_quantized)
        self._panels = panels

    def recur(self, cell: Cell, inputs: Tokens, backward: bool = False) -> Tokens:
        size = len(cell.recurrent)
        is_quantized = self._is_quantized and HAS_VNNI
        panels = self._panels_of(cell.recurrent, is_quantized)
        bias = np.array(cell.recurrent_bias if isinstance(cell, Gru) else [], np.float32)
        by_word = None
        if inputs.by_word is not None:
            by_word = self._linear(inputs.by_word, cell.input, cell.input_bias)

        def run(batch: Batch, keeps_states: bool) -> tuple[np.ndarray, list[np.ndarray]]:
            given = by_word
            places = np.concatenate(batch.words)
            if by_word is None:
                vectors = np.vstack([inputs.at(batch, position) for position in batch.steps])
                given = self._linear(vectors, cell.input, cell.input_bias)
                places = np.arange(len(places))
            bounds = np.cumsum([0, *map(len, batch.words)])
            codes = np.zeros((BLOCK_ROWS, size + -size % 4), np.uint8) if is_quantized else None
            pools = np.zeros((4, bounds[1], size), np.float32)
            pools[-1] = -1  # no state is lower
            states = np.empty((len(places) if keeps_states else 0, size), np.float32)
            compiled(recur)(given, places, bounds, backward, panels, bias, codes, pools, states)
            return pools, np.split(states, bounds[1:-1]) if keeps_states else []

        def pools(batch: Batch) -> dict[Pooling, Any]:
            (first, last, sums, maxima), _ = run(batch, keeps_states=False)
            if backward:
                first, last = last, first
            return {"first": first, "last": last, "mean": sums, "max": maxima}

        def walk(batch: Batch) -> Iterator[tuple[int, Any]]:
            return enumerate(run(batch, keeps_states=True)[1])

        return by_walking(inputs.sentences, size, walk)._replace(pools=pools)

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
        panels = self._panels_of(matrix)
        sums = np.empty((len(rows), len(bias)), np.float32)

        def fill(start: int) -> None:
            block = slice(start, start + _JOB_ROWS)
            np.add(product(rows[block] - origin, panels)[:, : len(bias)], bias, out=sums[block])

        in_parallel(fill, range(0, len(rows), _JOB_ROWS))
        return sums

    def _panels_of(self, matrix: np.ndarray, is_quantized: bool = False) -> np.ndarray:
        key = matrix.ctypes.data, matrix.shape, is_quantized
        if key not in self._panels:
            self._panels[key] = matrix, (eight_bit_panels if is_quantized else float_panels)(matrix)
        return self._panels[key][1]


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
