"""A trained model as a step of a scikit-learn pipeline."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skipthought.base.devices import Device
from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike
from skipthought.model.api import Model, as_runtime


class SkipThoughtTransformer(TransformerMixin, BaseEstimator):
    """A scikit-learn step that turns texts into vectors, by a model or its path."""

    def __init__(
        self, model: Model | PathLike, *, thought_only: bool = False, device: Device | None = None
    ) -> None:
        self.model = model
        self.thought_only = thought_only
        self.device = device

    def fit(self, X: Any, y: Any = None) -> SkipThoughtTransformer:
        """Only loads the model, which a pickle then holds."""
        self.model_ = Model.running(as_runtime(self.model, self.device))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Returns the vectors of texts, or of a table of one column."""
        check_is_fitted(self)
        return self.model_.encode(one_column(X), thought_only=self.thought_only)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Returns a name for each dimension."""
        check_is_fitted(self)
        size = self.model_.encode([], thought_only=self.thought_only).shape[1]
        return np.array([f"skipthought{column}" for column in range(size)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _more_tags(self) -> dict[str, Any]:  # the same, before scikit-learn 1.6
        return {"X_types": ["string"], "preserves_dtype": []}


def one_column(given: Any) -> Any:
    if isinstance(given, str):
        raise UserError("Give a list of sentences, not one string.")
    is_a_table = getattr(given, "ndim", 1) == 2
    return np.asarray(given)[:, 0] if is_a_table and given.shape[1] == 1 else given


def __getattr__(name: str) -> Any:
    if name != "SkipThoughtClassifier":  # which stored pickles look for here
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(sys.modules["skipthought"], name)
