"""The kinds of task, whichever file they came from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from typing_extensions import Literal

# classes: a probe predicts labels.  relatedness: a probe predicts a score from 1 to 5.
# similarity: nothing is fitted; the cosine should follow the score.
Kind = Literal["classes", "relatedness", "similarity"]


class Examples(NamedTuple):
    texts: list[tuple[str, ...]]  # one text each, or two
    gold: np.ndarray  # labels or scores


class Task(NamedTuple):
    """Without `train`, a probe is cross-validated on `test`; without `dev`, tuned by folds."""

    name: str
    kind: Kind
    test: Examples
    train: Examples | None = None
    dev: Examples | None = None
    reports_f1: bool = False
    groups: np.ndarray | None = None  # numbers the test examples, and repeated ones alike

    def all_texts(self) -> list[str]:
        parts = filter(None, (self.train, self.dev, self.test))
        return list(dict.fromkeys(text for part in parts for row in part.texts for text in row))


def as_number(text: str) -> float | None:
    """With a decimal point or a decimal comma."""
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if np.isfinite(number) else None
