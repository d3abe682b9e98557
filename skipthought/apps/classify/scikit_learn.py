"""A scikit-learn classifier that trains its own model."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from skipthought.apps.classify.classifier import Classifier
from skipthought.apps.classify.training import train_classifier
from skipthought.base.console import listed
from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike
from skipthought.documents.document import Reading
from skipthought.documents.given import check_aligned, given_documents
from skipthought.documents.labels import as_label, is_list, label_key
from skipthought.scikit_learn import one_column

_UNUSED_SEPARATOR = "\x1f"  # it splits no label, but any separator makes the model multi-label


class SkipThoughtClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier of texts, which trains by the recipe `classify`.

    `teacher` is teacher.model, and `settings` are any others, as {"model.word_share": 1}. After
    `fit`, `model_` is the trained model.
    """

    def __init__(
        self, teacher: PathLike | None = None, *, settings: Mapping[str, Any] | None = None
    ) -> None:
        self.teacher = teacher
        self.settings = settings

    def fit(self, X: Any, y: Any) -> SkipThoughtClassifier:
        """Trains on the texts of `X`. A missing value in `y` leaves its text unlabelled.

        For several labels a text, `y` holds lists of labels, or is a matrix of zeros and ones.
        """
        if y is None:
            raise UserError("This classifier requires y to be passed, but the target y is None.")
        check_aligned(X, y)
        y = _as_targets(y)
        self._is_matrix = getattr(y, "ndim", 1) == 2
        if self._is_matrix:
            if not np.isin(y, (0, 1)).all():
                raise UserError("y has several columns, so each should hold only zeros and ones.")
            width = y.shape[1]
            y = [np.flatnonzero(row).tolist() for row in np.asarray(y)]
        labels = list(y)
        values = _by_name(labels)
        settings = {"teacher.model": self.teacher, "data.label_separator": None}
        if any(map(is_list, labels)):  # then even rows of one label each may have several
            settings["data.label_separator"] = _UNUSED_SEPARATOR
        # Inside a list, a label such as "[1]" is not taken for a list itself.
        lists = [each if is_list(each) else [each] if as_label(each) else None for each in labels]
        texts = iter(_texts(X))  # a list could be taken for paths
        self.model_ = train_classifier(texts, lists, {**settings, **(self.settings or {})})
        learnt = [values[label_key(label)] for label in self.model_.labels]
        self.classes_ = np.arange(width) if self._is_matrix else np.array(sorted(learnt))
        if self.classes_.dtype.kind == "U" and not isinstance(labels[0], np.str_):
            self.classes_ = self.classes_.astype(object)
        self._columns = np.searchsorted(self.classes_, learnt)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Returns the probabilities, as (texts, classes)."""
        check_is_fitted(self)
        classifier = Classifier(self.model_.runtime)
        found = classifier.probabilities(_texts(X))
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, self._columns] = found
        if classifier.head.is_exclusive:
            # They sum to one in single precision, and scikit-learn checks that in double.
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def predict(self, X: Any) -> np.ndarray:
        """Returns each text's likeliest label or, for several labels, what `y` had for a text.

        It answers for every text. `model_.answer` leaves an unfamiliar one without an answer.
        """
        probabilities = self.predict_proba(X)
        head = Classifier(self.model_.runtime).head
        if head.is_exclusive:
            return self.classes_[probabilities.argmax(axis=1)]
        decisions = head.chosen(probabilities).astype(int)
        if self._is_matrix:
            return decisions
        lists = np.empty(len(decisions), object)
        for row, flags in enumerate(decisions):
            lists[row] = self.classes_[flags > 0].tolist()
        return lists

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns the share of the labelled texts that get just their own labels."""
        y = _as_targets(y, self._is_matrix)
        found = self.predict(X)
        if self._is_matrix:
            return float(np.average((found == np.asarray(y)).all(axis=1), weights=sample_weight))
        labels = list(y)
        check_consistent_length(found, labels)
        rows = [row for row, label in enumerate(labels) if is_list(label) or as_label(label)]
        are_right = [_as_set(found[row]) == _as_set(labels[row]) for row in rows]
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(np.average(are_right, weights=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags

    def _more_tags(self) -> dict[str, Any]:  # the same, before scikit-learn 1.6
        return {"X_types": ["string"], "multilabel": True}


def _as_targets(y: Any, may_be_a_matrix: bool = True) -> Any:
    """Lists of one length that hold only zeros and ones are the rows of a matrix."""
    y = y.toarray() if hasattr(y, "toarray") else one_column(y)
    if getattr(y, "ndim", 1) == 2:
        return y
    rows = list(y)
    are_lists = all(isinstance(row, (list, tuple, np.ndarray)) for row in rows)
    if not may_be_a_matrix or not are_lists or len(set(map(len, rows))) != 1 or len(rows[0]) < 2:
        return rows
    return np.array(rows) if all(flag in (0, 1) for row in rows for flag in row) else rows


def _texts(given: Any) -> list[str]:
    """A missing one is blank."""
    return [document.text for document in given_documents(one_column(given), Reading())]


def _by_name(labels: list[Any]) -> dict[str, Any]:
    """Each label as it was given, by the name that the model knows it by."""
    values: dict[str, Any] = {}
    for label in labels:
        for value in filter(as_label, _as_set(label)):
            earlier = values.setdefault(label_key(as_label(value)), value)
            if earlier != value:
                raise UserError(
                    f"The labels {earlier!r} and {value!r} would be one. Rename either."
                )
    try:
        sorted(values.values())
    except TypeError:
        kinds = {type(value): repr(value) for value in values.values()}
        raise UserError(
            f"The labels are of different types, such as {listed(list(kinds.values()))}. Make them "
            "all strings, or all numbers."
        ) from None
    return values


def _as_set(label: Any) -> set[Any]:
    return set(label) if is_list(label) else {label}
