"""Repeated texts in a user's task, which a probe must not both train on and be tested on."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import numpy as np

from skipthought.evaluation.tasks import Task
from skipthought.system.console import counted, log
from skipthought.system.errors import UserError
from skipthought.text.terms import folded, words_of

_LEAST_TEXTS = 3  # of the commonest label, for nested folds


def with_repeats_grouped(task: Task, encode: Callable[[Sequence[str]], Any]) -> Task:
    """Texts are the same if they have the same words, or if the model gives them one vector."""
    texts = [text for (text,) in task.test.texts]
    keys = [folded(" ".join(words_of(text))) or text for text in texts]
    _, firsts, by_words = np.unique(_numbered(keys), return_index=True, return_inverse=True)
    vectors = encode(texts)[firsts]
    marks = vectors @ np.random.RandomState(0).standard_normal((vectors.shape[1], 4))
    by_vector = _numbered([row.tobytes() for row in marks.round(3) + 0.0])[by_words]
    for groups in (by_vector, by_words):  # a model that knows few of the words merges too many
        distinct = task.test.gold[np.unique(groups, return_index=True)[1]]
        if np.unique(distinct, return_counts=True)[1].max() >= _LEAST_TEXTS:
            break
    else:
        raise UserError(
            f"{task.name} has only {counted(len(distinct), 'different text')}. Add more."
        )
    if len(distinct) == len(texts):
        return task
    log.warning(
        f"{task.name} has {counted(len(texts) - len(distinct), 'repeated row')}, whose text the "
        "model reads as that of another. Such rows share a fold, and count once."
    )
    return task._replace(groups=groups)


def _numbered(keys: Sequence[Any]) -> np.ndarray:
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
