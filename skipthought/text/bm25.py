"""BM25's two factors, which the word channel, the index and the control share."""

from __future__ import annotations

from typing import Any

import numpy as np

K1 = 1.5
B = 0.75


def idf(texts: int, texts_with_term: Any) -> Any:
    return np.log(1 + (texts - texts_with_term + 0.5) / (texts_with_term + 0.5))


def damping(relative_lengths: np.ndarray) -> np.ndarray:
    """A term counts count / (count + this) times in a text of that length, over the mean length."""
    return K1 * (1 - B + B * relative_lengths)
