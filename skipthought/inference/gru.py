"""The GRU on arrays."""

from __future__ import annotations

import numpy as np

from skipthought.architecture import Gru
from skipthought.devices import module_of


def gru_step(gru: Gru, inputs: np.ndarray, hidden: np.ndarray | None) -> np.ndarray:
    """The next state [rows, size]. `inputs` [rows, 3 * size] is all that the gates get besides.

    None stands for a state of zeros, which needs no product.
    """
    size = len(gru.recurrent)
    own = module_of(inputs).zeros_like(inputs) if hidden is None else hidden @ gru.recurrent
    gates = _squash(own[:, : 2 * size] + inputs[:, : 2 * size], 1)
    candidate = own[:, 2 * size :] + gru.recurrent_bias
    candidate *= gates[:, :size]
    candidate += inputs[:, 2 * size :]
    candidate = _squash(candidate, 2)
    candidate -= 1
    state = -candidate if hidden is None else hidden - candidate
    state *= gates[:, size:]
    state += candidate
    return state


def _squash(values: np.ndarray, scale: int) -> np.ndarray:
    """scale * sigmoid(scale * x), in place. At 2 it is tanh + 1, and faster than NumPy's tanh."""
    xp = module_of(values)
    values *= -scale
    with np.errstate(over="ignore"):  # infinity gives the right result, 0
        xp.exp(values, out=values)
    values += 1
    return xp.divide(scale, values, out=values)


def word_products(gru: Gru, embedded: np.ndarray) -> np.ndarray:
    products = embedded @ gru.input
    products += gru.input_bias
    return products
