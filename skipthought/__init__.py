"""Train a sentence encoder on your own text. The names in `__all__` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from skipthought.exports.api import combine, expand, export
from skipthought.model import Model, load
from skipthought.results import Hit, Hypothesis, Neighbor, Prediction, Score, StoredDocument, Topic
from skipthought.search.api import Index, index, load_index
from skipthought.storage.old_pickles import register_old_names
from skipthought.system.blas import choose_kernels
from skipthought.system.errors import ExportError, TrainingError, UserError
from skipthought.version import VERSION as __version__

if TYPE_CHECKING:
    from skipthought.evaluation.api import evaluate
    from skipthought.labelling.auditing import audit
    from skipthought.labelling.suggesting import suggest
    from skipthought.scikit_learn import SkipThoughtClassifier, SkipThoughtTransformer
    from skipthought.topic_finding.api import Topics, topics
    from skipthought.training.api import prepare, train

__all__ = [
    "ExportError",
    "Hit",
    "Hypothesis",
    "Index",
    "Model",
    "Neighbor",
    "Prediction",
    "Score",
    "SkipThoughtClassifier",
    "SkipThoughtTransformer",
    "StoredDocument",
    "Topic",
    "Topics",
    "TrainingError",
    "UserError",
    "__version__",
    "audit",
    "combine",
    "evaluate",
    "expand",
    "export",
    "index",
    "load",
    "load_index",
    "prepare",
    "suggest",
    "topics",
    "train",
]

register_old_names()
choose_kernels()

# Imported on first use, so that encoding starts quickly.
_LATE = {
    "SkipThoughtClassifier": "scikit_learn",
    "audit": "labelling.auditing",
    "suggest": "labelling.suggesting",
    "SkipThoughtTransformer": "scikit_learn",
    "evaluate": "evaluation.api",
    "prepare": "training.api",
    "train": "training.api",
    "Topics": "topic_finding.api",
    "topics": "topic_finding.api",
}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module 'skipthought' has no attribute {name!r}")
    return getattr(import_module(f"skipthought.{_LATE[name]}"), name)
