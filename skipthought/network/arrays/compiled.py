"""The array ops for a long job on a CPU, with a recurrent cell and its pooling as one loop.

The loop has the equations of network/cells.py. Each of its constants must be a float32, or it would
run in double precision.
"""

from __future__ import annotations

from typing import Any, Dict, Iterator, Tuple

import numpy as np
from numba.extending import register_jitable

from skipthought.base.compiling import add_rows, compiled
from skipthought.base.threads import in_parallel
from skipthought.network.arrays.ops import ArrayOps, ArrayTokens, by_walking
from skipthought.network.arrays.packing import SentenceBatch
from skipthought.network.arrays.products import (
    BLOCK_ROWS,
    HAS_VNNI,
    WIDTH,
    eight_bit_panels,
    float_panels,
    multiply,
    product,
    quantize,
)
from skipthought.network.cells import Cell, Gru, Lstm
from skipthought.network.ops import Pooling
from skipthought.text.bags import Bag

# By where a matrix is in memory. Each holds its matrix, so that no other can take that place.
Panels = Dict[Tuple[Any, ...], Tuple[np.ndarray, np.ndarray]]

_BATCH_SENTENCES = 2048
_JOB_ROWS = 512
# LLVM inlines these. Numba's own inlining would take twice as long to compile.
_inner = register_jitable(fastmath=True, error_model="numpy", forceinline=True)
_HALF = np.float32(0.5)
_ONE = np.float32(1)
_SATURATED = np.float32(9)  # from here, tanh is 1 in single precision
# Fitted for the least greatest error up to there.
_TOP = tuple(map(np.float32, [1.33803174e-01, 3.49475806e-03, 2.05960729e-05, 1.33380307e-08]))
_BOTTOM = tuple(map(np.float32, [4.67136348e-01, 2.58737912e-02, 3.28430381e-04, 7.76944974e-07]))


class CompiledOps(ArrayOps):
    frees_python = True

    def __init__(self, panels: Panels, batch_size: int | None, is_quantized: bool) -> None:
        """`panels` keeps the weights between calls. Quantized, a step uses eight bits."""
        super().__init__(np, batch_size or _BATCH_SENTENCES, is_quantized)
        self._panels = panels

    def recur(self, cell: Cell, inputs: ArrayTokens, backward: bool = False) -> ArrayTokens:
        if type(cell) not in (Gru, Lstm):  # the loop has only their equations
            return super().recur(cell, inputs, backward)
        size = len(cell.recurrent)
        is_quantized = self.is_quantized and HAS_VNNI
        panels = self._panels_of(cell.recurrent, is_quantized)
        bias = np.array(cell.recurrent_bias if isinstance(cell, Gru) else [], np.float32)
        by_word = None
        if inputs.by_word is not None:
            by_word = self._affine(inputs.by_word, cell.input, cell.input_bias)

        def run(batch: SentenceBatch, keeps_states: bool) -> tuple[np.ndarray, list[np.ndarray]]:
            given = by_word
            places = np.concatenate(batch.words)
            if by_word is None:
                vectors = np.vstack([inputs.at(batch, position) for position in batch.steps])
                given = self._affine(vectors, cell.input, cell.input_bias)
                places = np.arange(len(places))
            bounds = np.cumsum([0, *map(len, batch.words)])
            codes = np.zeros((BLOCK_ROWS, size + -size % 4), np.uint8) if is_quantized else None
            pools = np.zeros((4, bounds[1], size), np.float32)
            pools[-1] = -1  # no state is lower
            states = np.empty((len(places) if keeps_states else 0, size), np.float32)
            compiled(recur)(given, places, bounds, backward, panels, bias, codes, pools, states)
            return pools, np.split(states, bounds[1:-1]) if keeps_states else []

        def pools(batch: SentenceBatch) -> dict[Pooling, Any]:
            (first, last, sums, maxima), _ = run(batch, keeps_states=False)
            if backward:
                first, last = last, first
            return {"first": first, "last": last, "mean": sums, "max": maxima}

        def walk(batch: SentenceBatch) -> Iterator[tuple[int, Any]]:
            return enumerate(run(batch, keeps_states=True)[1])

        return by_walking(inputs.sentences, size, walk)._replace(pools=pools)

    def project(self, vectors: Any, origin: Any, matrix: Any) -> Any:
        return self._affine(vectors, matrix, np.zeros(matrix.shape[1], np.float32), origin)

    def _bag_sums(self, rows: Any, bag: Bag, shares: np.ndarray) -> Any:
        sums = np.zeros((len(bag.sizes), rows.shape[1]), np.float32)
        bounds = np.append(0, np.cumsum(bag.sizes))

        def fill(start: int) -> None:
            end = start + _JOB_ROWS
            compiled(add_rows)(rows, bag.ids, shares, bounds[start : end + 1], sums[start:end])

        in_parallel(fill, range(0, len(sums), _JOB_ROWS))
        return sums

    def _affine(self, rows: Any, matrix: Any, bias: Any, origin: Any = 0) -> np.ndarray:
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


@_inner
def _tanh(value: np.float32) -> np.float32:
    """A ratio of polynomials, within 4e-7. A call of exp would keep the loop from using vectors."""
    value = min(max(value, -_SATURATED), _SATURATED)
    square = value * value
    top = _TOP[0] + square * (_TOP[1] + square * (_TOP[2] + square * _TOP[3]))
    bottom = _BOTTOM[0] + square * (_BOTTOM[1] + square * (_BOTTOM[2] + square * _BOTTOM[3]))
    return value * (_ONE + square * top) / (_ONE + square * bottom)


@_inner
def _sigmoid(value: np.float32) -> np.float32:
    return _HALF + _HALF * _tanh(_HALF * value)


@_inner
def _gru_gates(
    given: np.ndarray, fed_back: np.ndarray, bias: np.ndarray, state: np.ndarray
) -> None:
    size = len(state)
    for unit in range(size):
        second = np.uint64(size + unit)  # unsigned, so that Numba does not check its sign
        third = np.uint64(2 * size + unit)
        reset = _sigmoid(given[unit] + fed_back[unit])
        update = _sigmoid(given[second] + fed_back[second])
        candidate = _tanh(given[third] + reset * (fed_back[third] + bias[unit]))
        state[unit] = candidate + update * (state[unit] - candidate)


@_inner
def _lstm_gates(
    given: np.ndarray, fed_back: np.ndarray, memory: np.ndarray, state: np.ndarray
) -> None:
    size = len(state)
    for unit in range(size):
        second = np.uint64(size + unit)
        third = np.uint64(2 * size + unit)
        fourth = np.uint64(3 * size + unit)
        input_gate = _sigmoid(given[unit] + fed_back[unit])
        forget_gate = _sigmoid(given[second] + fed_back[second])
        candidate = _tanh(given[third] + fed_back[third])
        output_gate = _sigmoid(given[fourth] + fed_back[fourth])
        memory[unit] = forget_gate * memory[unit] + input_gate * candidate
        state[unit] = output_gate * _tanh(memory[unit])


@_inner
def _pool(state: np.ndarray, sums: np.ndarray, maxima: np.ndarray) -> None:
    for unit in range(len(state)):
        sums[unit] += state[unit]
        maxima[unit] = max(maxima[unit], state[unit])


@_inner
def _copy(state: np.ndarray, target: np.ndarray) -> None:
    for unit in range(len(state)):  # a slice takes seconds longer to compile
        target[unit] = state[unit]


def recur(
    inputs: np.ndarray,
    places: np.ndarray,
    bounds: np.ndarray,
    backward: bool,
    panels: np.ndarray,
    gru_bias: np.ndarray,
    codes: np.ndarray | None,
    pools: np.ndarray,
    states: np.ndarray,
) -> None:
    """Fills `pools`, and `states` unless it is empty. An LSTM has an empty `gru_bias`.

    The tokens stand position after position, between their `bounds`. A token's gates start from
    inputs[places[token]]. `codes` is room for a block's states in eight bits, if `panels` are so.
    `pools` are each row's first state as it is read, its last, their sum and their maximum.
    """
    firsts, lasts, sums, maxima = pools[0], pools[1], pools[2], pools[3]
    steps = len(bounds) - 1
    for block in range(0, len(lasts), BLOCK_ROWS):
        hidden = lasts[block : block + BLOCK_ROWS]
        memory = np.zeros(hidden.shape, np.float32)
        fed_back = np.zeros((len(hidden), len(panels) * WIDTH), np.float32)
        started = 0  # the other rows' states are still zeros, which need no product
        for step in range(steps):
            position = steps - 1 - step if backward else step
            start = bounds[position] + block
            live = max(0, min(bounds[position + 1] - start, BLOCK_ROWS))
            started = min(started, live)
            if codes is None:
                multiply(hidden[:started], panels, fed_back)
            else:
                quantize(hidden[:started], codes)
                multiply(codes[:started].view(np.int32), panels, fed_back)
            for row in range(live):
                given = inputs[places[start + row]]
                state = hidden[row]
                if len(gru_bias):
                    _gru_gates(given, fed_back[row], gru_bias, state)
                else:
                    _lstm_gates(given, fed_back[row], memory[row], state)
                _pool(state, sums[block + row], maxima[block + row])
                if row >= started:
                    _copy(state, firsts[block + row])
                if len(states):
                    _copy(state, states[start + row])
            started = live
