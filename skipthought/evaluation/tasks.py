"""What every kind of task has: it scores a model, and whatever is set beside it."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable, NamedTuple, Optional, Sequence

import numpy as np
from typing_extensions import Protocol

from skipthought.base.registry import Registry
from skipthought.evaluation.metrics import Outcome
from skipthought.model.runtime import Runtime

# The controls' titles in a table, by their names in results.json.
TITLES = {
    "word_mean": "Mean of word vectors",
    "whitened_sif": "Whitened SIF",
    "tfidf": "TF-IDF",
    "untrained": "Untrained model",
    "bm25": "BM25",
    "word_channel": "Without the network",
    "teacher": "Teacher alone",
    "without_teacher": "Without the teacher",
}
Encoder = Callable[..., Any]  # from texts, and perhaps a prompt's name, to a dense or sparse matrix
MODEL = "model"  # the name of its own column
# Each takes a search task, a model, its encoder and a depth, and gives each query's best documents.
RANKERS: Registry[Callable[..., list[list[int]]]] = Registry("ranker")


class ComparedModels(NamedTuple):
    """A model and all that is scored beside it, each as a column of the results."""

    runtime: Runtime
    encoders: dict[str, Encoder]  # the model's, then its controls' and the other models'
    others: dict[str, Runtime]
    has_controls: bool
    has_hybrid: bool = True  # whether a search task is also ranked as an index would


class Scored(NamedTuple):
    outcomes: dict[str, Outcome]  # by column
    counts: dict[str, int]  # by their names in the results' protocol, such as examples
    protocol: dict[str, Any] = {}  # what else that says of this task
    hybrid: Outcome | None = None  # of an index's own ranking
    classification: dict[str, Any] = {}


class Sample(NamedTuple):
    """Some texts for the report's map."""

    texts: Sequence[str]
    description: str
    groups: Any = None  # a number for each, which gives its colour


class Task(Protocol):
    @property
    def name(self) -> str: ...

    def score(self, compared: ComparedModels) -> Scored: ...

    def sample(self) -> Sample: ...


# Reads a task, given whether to score its dev split. It gives None if there is no such split.
TaskReader = Callable[[bool], Optional[Task]]
# The applications' own tasks. Each gives None for a model, or a table, that is not for it. A check
# needs only the model's run. A table's reader takes its path, its encoding and the chosen columns.
CHECKS: Registry[Callable[[Runtime], Task | None]] = Registry("check")
TABLE_TASKS: Registry[Callable[[Runtime, Path, str, Sequence[str]], Task | None]] = Registry("task")


def labelled_sample(name: str, texts: Sequence[str], labels: np.ndarray) -> Sample:
    groups = np.unique(labels, return_inverse=True)[1]
    return Sample(texts, f"sentences of {name}, coloured by label", groups)
