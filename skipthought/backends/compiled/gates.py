"""The rest of a recurrent step, in one pass. The equations are those of modeling/cells.py.

Each row's gates are inputs[places[row]] and recurrent[row]. Every constant must be a float32, or
the loop would run in double precision.
"""

from __future__ import annotations

import numpy as np
from numba.extending import register_jitable

_HALF = np.float32(0.5)
_ONE = np.float32(1)
_SATURATED = np.float32(9)  # from here, tanh is 1 in single precision
# Fitted for the least greatest error up to there.
_TOP = tuple(map(np.float32, [1.33803174e-01, 3.49475806e-03, 2.05960729e-05, 1.33380307e-08]))
_BOTTOM = tuple(map(np.float32, [4.67136348e-01, 2.58737912e-02, 3.28430381e-04, 7.76944974e-07]))


@register_jitable(inline="always")
def _tanh(value: np.float32) -> np.float32:
    """A ratio of polynomials, within 4e-7. A call of exp would keep the loop from using vectors."""
    value = min(max(value, -_SATURATED), _SATURATED)
    square = value * value
    top = _TOP[0] + square * (_TOP[1] + square * (_TOP[2] + square * _TOP[3]))
    bottom = _BOTTOM[0] + square * (_BOTTOM[1] + square * (_BOTTOM[2] + square * _BOTTOM[3]))
    return value * (_ONE + square * top) / (_ONE + square * bottom)


@register_jitable(inline="always")
def _sigmoid(value: np.float32) -> np.float32:
    return _HALF + _HALF * _tanh(_HALF * value)


def gru_gates(
    inputs: np.ndarray,
    places: np.ndarray,
    recurrent: np.ndarray,
    bias: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
) -> None:
    size = after.shape[1]
    for row in range(len(places)):
        given = inputs[places[row]]
        fed_back = recurrent[row]
        for unit in range(size):
            second = np.uint64(size + unit)  # unsigned, so that Numba does not check its sign
            third = np.uint64(2 * size + unit)
            reset = _sigmoid(given[unit] + fed_back[unit])
            update = _sigmoid(given[second] + fed_back[second])
            candidate = _tanh(given[third] + reset * (fed_back[third] + bias[unit]))
            after[row, unit] = candidate + update * (before[row, unit] - candidate)


def lstm_gates(
    inputs: np.ndarray,
    places: np.ndarray,
    recurrent: np.ndarray,
    memory: np.ndarray,
    after: np.ndarray,
) -> None:
    """It changes the memory in place."""
    size = after.shape[1]
    for row in range(len(places)):
        given = inputs[places[row]]
        fed_back = recurrent[row]
        for unit in range(size):
            second = np.uint64(size + unit)
            third = np.uint64(2 * size + unit)
            fourth = np.uint64(3 * size + unit)
            input_gate = _sigmoid(given[unit] + fed_back[unit])
            forget_gate = _sigmoid(given[second] + fed_back[second])
            candidate = _tanh(given[third] + fed_back[third])
            output_gate = _sigmoid(given[fourth] + fed_back[fourth])
            kept = forget_gate * memory[row, unit] + input_gate * candidate
            memory[row, unit] = kept
            after[row, unit] = output_gate * _tanh(kept)
