"""Train a sentence encoder on your own text. The names in `__all__` are the public API."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from skipthought.base.errors import ExportError, TrainingError, UserError
from skipthought.results import Hit, Hypothesis, Neighbor, Prediction, Score, StoredDocument, Topic
from skipthought.version import VERSION as __version__

if TYPE_CHECKING:
    from skipthought.apps.classify.auditing import audit
    from skipthought.apps.classify.scikit_learn import SkipThoughtClassifier
    from skipthought.apps.classify.suggesting import suggest
    from skipthought.apps.search.api import Index, index, load_index
    from skipthought.apps.topics.api import Topics, topics
    from skipthought.evaluation.api import evaluate
    from skipthought.model.api import Model, load
    from skipthought.model.exports.api import combine, expand, export
    from skipthought.plugins import register_encoder, register_objective
    from skipthought.scikit_learn import SkipThoughtTransformer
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
    "register_encoder",
    "register_objective",
    "suggest",
    "topics",
    "train",
]

# Imported on first use, so that the command is ready for Ctrl-C before anything slow loads.
_LATE = {
    **dict.fromkeys(["Model", "load"], "model.api"),
    **dict.fromkeys(["prepare", "train"], "training.api"),
    **dict.fromkeys(["register_encoder", "register_objective"], "plugins"),
    "evaluate": "evaluation.api",
    **dict.fromkeys(["combine", "expand", "export"], "model.exports.api"),
    "SkipThoughtTransformer": "scikit_learn",
    "SkipThoughtClassifier": "apps.classify.scikit_learn",
    "audit": "apps.classify.auditing",
    "suggest": "apps.classify.suggesting",
    **dict.fromkeys(["Index", "index", "load_index"], "apps.search.api"),
    **dict.fromkeys(["Topics", "topics"], "apps.topics.api"),
}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module 'skipthought' has no attribute {name!r}")
    return getattr(import_module(f"skipthought.{_LATE[name]}"), name)


class _EarlierModule(ModuleType):
    """Stands for a module that earlier pickles name."""

    def __getattr__(self, name: str) -> Any:
        if name in ("Architecture", "Bundle", "Channels", "Expansion", "unpickled_bundle"):
            return getattr(import_module("skipthought.model.storage.old_pickles"), name)
        if name == "SkipThoughtTransformer":
            return __getattr__(name)
        raise AttributeError(name)


_EARLIER_MODULES = "architecture bundle bundle.contents bundle.manifest storage.bundle transformer"
for _name in _EARLIER_MODULES.split():
    sys.modules[f"skipthought.{_name}"] = _EarlierModule(f"skipthought.{_name}")
