"""Tasks on single sentences or on pairs, which judge a frozen encoder's vectors.

A probe is tuned and tested by the protocol of Kiros et al. (2015).
"""

from __future__ import annotations

import dataclasses
import itertools
import warnings
from abc import ABC, abstractmethod
from collections import Counter
from functools import partial
from typing import Any, Callable, Iterator, NamedTuple, Sequence

import numpy as np
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import normalize

from skipthought.base.console import counted, log
from skipthought.base.devices import ArrayModule
from skipthought.base.errors import UserError
from skipthought.evaluation.metrics import (
    Metric,
    Outcome,
    correlation_outcome,
    mean_squared_error,
    pearson,
    share_right,
    spearman,
)
from skipthought.evaluation.regression import fit_and_predict
from skipthought.evaluation.tasks import (
    ComparedModels,
    Encoder,
    Sample,
    Scored,
    labelled_sample,
)
from skipthought.text.repeats import wording

# `fit_and_predict`, given targets and rows
Fit = Callable[[np.ndarray, np.ndarray], Iterator[np.ndarray]]

FOLDS = 10
C_GRID = 2.0 ** np.arange(9)
_RELATEDNESS_SCORES = np.arange(1, 6)
_LEAST_FOR_ONE_INNER_FOLD = 2000  # rows, of which a tenth is enough to choose C
LEAST_FOR_FOLDS = 3  # texts of the commonest label, for nested folds


def _classify(fit: Fit, labels: np.ndarray, trains_on: Sequence[np.ndarray]) -> np.ndarray:
    """[rows, row sets, Cs]"""
    targets = np.eye(labels.max() + 1)[labels]
    fitted = fit(targets, np.stack(trains_on, axis=1))
    return np.stack(
        [probabilities.argmax(axis=1).astype(np.int16) for probabilities in fitted], axis=1
    )


def folds_of(labels: np.ndarray) -> np.ndarray:
    """The fold of each row."""
    folds = np.zeros(len(labels), int)
    splitter = StratifiedKFold(min(FOLDS, np.bincount(labels).max()), shuffle=True, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a rare label is simply missing from some folds
        for fold, (_, rows) in enumerate(splitter.split(labels, labels)):
            folds[rows] = fold
    return folds


def cross_validated(
    fit: Fit, labels: np.ndarray, groups: np.ndarray | None = None, is_quick: bool = False
) -> np.ndarray:
    """Nested: each fold's C is chosen by cross-validation over the other folds.

    The model that leaves out folds i and j serves twice, judged on j for i and on i for j. If it
    `is_quick`, each fold is paired with only one other.
    """
    if groups is None:
        folds = folds_of(labels)
    else:
        folds = folds_of(labels[np.unique(groups, return_index=True)[1]])[groups]
    count = folds.max() + 1
    left_out = list(itertools.combinations_with_replacement(range(count), 2))
    if is_quick and count % 2 == 0:
        left_out = [(i, j) for i, j in left_out if i // 2 == j // 2]
    guesses = _classify(fit, labels, [(folds != i) & (folds != j) for i, j in left_out])
    right = np.zeros((count, guesses.shape[2]))
    for model, (i, j) in enumerate(left_out):
        if i == j:
            continue
        for outer, inner in [(i, j), (j, i)]:
            right[outer] += (guesses[folds == inner, model] == labels[folds == inner, None]).sum(0)
    outer_models = np.array([left_out.index((fold, fold)) for fold in range(count)])
    return guesses[np.arange(len(labels)), outer_models[folds], right.argmax(axis=1)[folds]]


def tuned_by_folds(fit: Fit, labels: np.ndarray, train_size: int) -> np.ndarray:
    folds = folds_of(labels[:train_size])
    fold_of_row = np.append(folds, np.full(len(labels) - train_size, -1))
    # The last set leaves nothing out.
    sets = [(fold_of_row >= 0) & (fold_of_row != fold) for fold in range(folds.max() + 2)]
    guesses = _classify(fit, labels, sets)
    right = guesses[np.arange(train_size), folds] == labels[:train_size, None]
    return guesses[train_size:, -1, right.sum(axis=0).argmax()]


def tuned_on_dev(fit: Fit, labels: np.ndarray, train: np.ndarray, dev: np.ndarray) -> np.ndarray:
    test = ~train & ~dev
    guesses = _classify(fit, labels, [train])[:, 0]
    return guesses[test, (guesses[dev] == labels[dev, None]).sum(axis=0).argmax()]


def relatedness(fit: Fit, scores: np.ndarray, train: np.ndarray, dev: np.ndarray) -> np.ndarray:
    test = ~train & ~dev
    # A score is spread over the whole numbers on either side of it.
    targets = np.maximum(0, 1 - np.abs(np.clip(scores, 1, 5)[:, None] - _RELATEDNESS_SCORES))
    (probabilities,) = fit(targets, train[:, None])
    guesses = np.einsum("rks,k->sr", probabilities, _RELATEDNESS_SCORES)
    return max(guesses, key=lambda guess: pearson(scores[dev], guess[dev]))[test]


class Examples(NamedTuple):
    texts: list[tuple[str, ...]]  # one text each, or two
    gold: np.ndarray  # labels or scores


@dataclasses.dataclass
class SentenceTask(ABC):
    name: str
    test: Examples
    train: Examples | None = None
    dev: Examples | None = None

    @abstractmethod
    def predict(self, encode: Encoder, xp: ArrayModule = np) -> np.ndarray:
        """A label or a score for each test example."""

    @abstractmethod
    def judge(self, predictions: np.ndarray) -> Outcome: ...

    def score(self, compared: ComparedModels) -> Scored:
        outcomes = {
            name: self.judge(self.predict(encode, compared.runtime.xp))
            for name, encode in compared.encoders.items()
        }
        return Scored(outcomes, {"examples": len(self.test.gold)})

    def sample(self) -> Sample:
        return Sample([row[0] for row in self.test.texts], f"sentences of {self.name}")

    @property
    def _parts(self) -> list[Examples]:
        return [part for part in (self.train, self.dev, self.test) if part]

    def _vectors(self, encode: Encoder) -> list[Any]:
        """The vectors of all the examples' first texts, and of any second ones."""
        rows = [row for part in self._parts for row in part.texts]
        distinct = dict.fromkeys(text for row in rows for text in row)
        places = {text: place for place, text in enumerate(distinct)}
        vectors = normalize(encode(list(distinct)))
        return [vectors[[places[text] for text in column]] for column in zip(*rows)]

    def _probe(self, encode: Encoder, xp: ArrayModule) -> tuple[Fit, np.ndarray]:
        """A function that fits probes on all the examples' features, and the examples' gold."""
        features, *second = self._vectors(encode)
        if second:
            join = sparse.hstack if sparse.issparse(features) else np.hstack
            features = join([_product(features, *second), abs(features - second[0])])
        fit = partial(fit_and_predict, features, Cs=C_GRID, xp=xp)
        return fit, np.concatenate([part.gold for part in self._parts])

    def _train_and_dev(self) -> list[np.ndarray]:
        owners = np.repeat(range(3), [len(part.gold) for part in self._parts])
        return [owners == 0, owners == 1]


class SimilarityTask(SentenceTask):
    """Nothing is fitted. The cosine should follow the score."""

    def predict(self, encode: Encoder, xp: ArrayModule = np) -> np.ndarray:
        return np.asarray(_product(*self._vectors(encode)).sum(axis=1)).ravel()

    def judge(self, predictions: np.ndarray) -> Outcome:
        metrics: dict[str, Metric] = {"spearman": spearman, "pearson": pearson}
        return correlation_outcome(metrics, self.test.gold, predictions)


class RelatednessTask(SentenceTask):
    """A probe predicts a score from 1 to 5."""

    def predict(self, encode: Encoder, xp: ArrayModule = np) -> np.ndarray:
        return relatedness(*self._probe(encode, xp), *self._train_and_dev())

    def judge(self, predictions: np.ndarray) -> Outcome:
        metrics: dict[str, Metric] = {
            "pearson": pearson,
            "spearman": spearman,
            "mse": mean_squared_error,
        }
        return correlation_outcome(metrics, self.test.gold, predictions)


@dataclasses.dataclass
class ClassesTask(SentenceTask):
    """A probe predicts labels. Cross-validation stands in for a missing `train` or `dev`."""

    reports_f1: bool = False
    is_own_table: bool = False  # and not a standard task, whose protocol is fixed
    groups: np.ndarray | None = None  # numbers the test examples, and repeated ones alike

    def score(self, compared: ComparedModels) -> Scored:
        if self.is_own_table:
            self.groups = self._groups_of_repeats()
        scored = super().score(compared)
        if self.groups is not None:
            scored.counts["repeated_rows"] = len(self.groups) - int(self.groups.max()) - 1
        return scored

    def predict(self, encode: Encoder, xp: ArrayModule = np) -> np.ndarray:
        fit, gold = self._probe(encode, xp)
        classes, labels = np.unique(gold, return_inverse=True)
        if self.train is None:
            is_quick = self.is_own_table and len(labels) >= _LEAST_FOR_ONE_INNER_FOLD
            return classes[cross_validated(fit, labels, self.groups, is_quick)]
        if self.dev is None:
            return classes[tuned_by_folds(fit, labels, len(self.train.gold))]
        return classes[tuned_on_dev(fit, labels, *self._train_and_dev())]

    def judge(self, predictions: np.ndarray) -> Outcome:
        right = self.test.gold == predictions
        if self.groups is not None:
            right = np.bincount(self.groups, right) / np.bincount(self.groups)
        outcome = share_right(right)
        if self.reports_f1:
            f1 = f1_score(self.test.gold == "1", predictions == "1", zero_division=0)
            outcome.scores["f1"] = 100 * f1
        return outcome

    def sample(self) -> Sample:
        return labelled_sample(self.name, [row[0] for row in self.test.texts], self.test.gold)

    def _groups_of_repeats(self) -> np.ndarray | None:
        numbers: dict[tuple[str, ...], int] = {}
        groups = [numbers.setdefault(wording(text), len(numbers)) for (text,) in self.test.texts]
        _, firsts = np.unique(groups, return_index=True)
        if max(Counter(self.test.gold[firsts]).values()) < LEAST_FOR_FOLDS:
            distinct = counted(len(firsts), "different text")
            raise UserError(f"{self.name} has only {distinct}. Add more.")
        if len(firsts) == len(groups):
            return None
        repeats = counted(len(groups) - len(firsts), "repeated row")
        log.warning(f"{self.name} has {repeats}. Rows of one text share a fold, and count once.")
        return np.array(groups)


def _product(first: Any, second: Any) -> Any:
    return first.multiply(second) if sparse.issparse(first) else first * second
