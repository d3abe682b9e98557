"""A trained model as a step of a scikit-learn pipeline."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from skipthought.files.reading import PathLike
from skipthought.model import Model, as_runtime
from skipthought.system.devices import Device
from skipthought.system.errors import UserError


class SkipThoughtTransformer(TransformerMixin, BaseEstimator):
    """A scikit-learn step that turns texts into vectors.

    `model` is a loaded model, or anything that `load` takes.
    """

    def __init__(
        self, model: Model | PathLike, *, thought_only: bool = False, device: Device | None = None
    ) -> None:
        self.model = model
        self.thought_only = thought_only
        self.device = device

    def fit(self, X: Any, y: Any = None) -> SkipThoughtTransformer:
        """Learns nothing. It loads the model, whose weights a pickle then holds."""
        self.model_ = Model.running(as_runtime(self.model, self.device))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Returns the vectors of `X`, which is texts, or a table with one column of them."""
        check_is_fitted(self)
        if isinstance(X, str):
            raise UserError("Give a list of sentences, not one string.")
        if getattr(X, "ndim", 1) == 2 and X.shape[1] == 1:
            X = np.asarray(X)[:, 0]
        return self.model_.encode(X, thought_only=self.thought_only)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Returns a name for each dimension."""
        size = self.transform([]).shape[1]
        return np.array([f"skipthought{column}" for column in range(size)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _more_tags(self) -> dict[str, Any]:  # the same, before scikit-learn 1.6
        return {"X_types": ["string"], "preserves_dtype": []}
