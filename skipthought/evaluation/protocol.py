"""One encoder's predictions on one task, by the protocol of Kiros et al. (2015)."""

from __future__ import annotations

import itertools
import warnings
from functools import partial
from typing import Any, Callable, Iterator, Sequence

import numpy as np
from scipy import sparse
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import normalize

from skipthought.evaluation.metrics import pearson
from skipthought.evaluation.probes import fit_and_predict
from skipthought.evaluation.tasks import Examples, Task
from skipthought.system.console import counted, log
from skipthought.system.devices import ArrayModule
from skipthought.system.errors import UserError
from skipthought.text.terms import folded, words_of

Encoder = Callable[[Sequence[str]], Any]  # to a dense or a sparse matrix
# `fit_and_predict`, given targets and rows
Fit = Callable[[np.ndarray, np.ndarray], Iterator[np.ndarray]]

FOLDS = 10
STRENGTHS = 2.0 ** np.arange(9)  # C
_RELATEDNESS_SCORES = np.arange(1, 6)
LEAST_FOR_FOLDS = 3  # texts of the commonest label, for nested folds


def predict(task: Task, encode: Encoder, xp: ArrayModule = np) -> np.ndarray:
    """A label or a score for each test example."""
    texts = task.all_texts()
    vectors, rows = normalize(encode(texts)), {text: row for row, text in enumerate(texts)}
    parts = [part for part in (task.train, task.dev, task.test) if part]
    columns = zip(*(row for part in parts for row in part.texts))
    first, *second = (vectors[[rows[text] for text in column]] for column in columns)
    del vectors
    if task.kind == "similarity":
        return np.asarray(_product(first, *second).sum(axis=1)).ravel()
    features = _pair_features(first, *second) if second else first
    fit = partial(fit_and_predict, features, strengths=STRENGTHS, xp=xp)
    gold = np.concatenate([part.gold for part in parts])
    if task.kind == "relatedness":
        return _relatedness(fit, gold, parts)
    classes, labels = np.unique(gold, return_inverse=True)
    if task.train is None:
        return classes[_cross_validated(fit, labels, task.groups)]
    if task.dev is None:
        return classes[_tuned_by_folds(fit, labels, len(task.train.gold))]
    return classes[_tuned_on_dev(fit, labels, parts)]


def _product(first: Any, second: Any) -> Any:
    return first.multiply(second) if sparse.issparse(first) else first * second


def _pair_features(first: Any, second: Any) -> Any:
    join = sparse.hstack if sparse.issparse(first) else np.hstack
    return join([_product(first, second), abs(first - second)])


def _classify(fit: Fit, labels: np.ndarray, trains_on: Sequence[np.ndarray]) -> np.ndarray:
    """[rows, row sets, strengths]"""
    targets = np.eye(labels.max() + 1)[labels]
    fitted = fit(targets, np.stack(trains_on, axis=1))
    return np.stack([chances.argmax(axis=1).astype(np.int16) for chances in fitted], axis=1)


def folds_of(labels: np.ndarray) -> np.ndarray:
    """The fold of each row."""
    folds = np.zeros(len(labels), int)
    splitter = StratifiedKFold(min(FOLDS, np.bincount(labels).max()), shuffle=True, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a rare label is simply missing from some folds
        for fold, (_, rows) in enumerate(splitter.split(labels, labels)):
            folds[rows] = fold
    return folds


def _cross_validated(fit: Fit, labels: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Nested: each fold's strength is chosen by cross-validation over the other folds.

    The model that leaves out folds i and j serves twice, judged on j for i and on i for j.
    """
    if groups is None:
        folds = folds_of(labels)
    else:
        folds = folds_of(labels[np.unique(groups, return_index=True)[1]])[groups]
    count = folds.max() + 1
    left_out = list(itertools.combinations_with_replacement(range(count), 2))
    guesses = _classify(fit, labels, [(folds != i) & (folds != j) for i, j in left_out])
    right = np.zeros((count, guesses.shape[2]))
    for model, (i, j) in enumerate(left_out):
        for outer, inner in [(i, j), (j, i)] if i != j else []:
            right[outer] += (guesses[folds == inner, model] == labels[folds == inner, None]).sum(0)
    outer_models = np.array([left_out.index((fold, fold)) for fold in range(count)])
    return guesses[np.arange(len(labels)), outer_models[folds], right.argmax(axis=1)[folds]]


def _tuned_by_folds(fit: Fit, labels: np.ndarray, train_size: int) -> np.ndarray:
    folds = folds_of(labels[:train_size])
    of_all = np.append(folds, np.full(len(labels) - train_size, -1))
    # The last set leaves nothing out.
    sets = [(of_all >= 0) & (of_all != fold) for fold in range(folds.max() + 2)]
    guesses = _classify(fit, labels, sets)
    right = guesses[np.arange(train_size), folds] == labels[:train_size, None]
    return guesses[train_size:, -1, right.sum(axis=0).argmax()]


def _tuned_on_dev(fit: Fit, labels: np.ndarray, parts: list[Examples]) -> np.ndarray:
    train, dev, test = _masks(parts)
    guesses = _classify(fit, labels, [train])[:, 0]
    return guesses[test, (guesses[dev] == labels[dev, None]).sum(axis=0).argmax()]


def _relatedness(fit: Fit, scores: np.ndarray, parts: list[Examples]) -> np.ndarray:
    train, dev, test = _masks(parts)
    # A score is spread over the whole numbers on either side of it.
    targets = np.maximum(0, 1 - np.abs(np.clip(scores, 1, 5)[:, None] - _RELATEDNESS_SCORES))
    (chances,) = fit(targets, train[:, None])
    guesses = np.einsum("rks,k->sr", chances, _RELATEDNESS_SCORES)
    return max(guesses, key=lambda guess: pearson(scores[dev], guess[dev]))[test]


def _masks(parts: list[Examples]) -> list[np.ndarray]:
    owner = np.repeat(range(len(parts)), [len(part.gold) for part in parts])
    return [owner == index for index in range(len(parts))]


def with_repeats_grouped(task: Task, encode: Encoder) -> Task:
    """Texts are the same if they have the same words, or if the model gives them one vector."""
    texts = [text for (text,) in task.test.texts]
    keys = [folded(" ".join(words_of(text))) or text for text in texts]
    _, firsts, by_words = np.unique(_numbered(keys), return_index=True, return_inverse=True)
    vectors = encode(texts)[firsts]
    marks = vectors @ np.random.RandomState(0).standard_normal((vectors.shape[1], 4))
    by_vector = _numbered([row.tobytes() for row in marks.round(3) + 0.0])[by_words]
    for groups in (by_vector, by_words):  # a model that knows few of the words merges too many
        distinct = task.test.gold[np.unique(groups, return_index=True)[1]]
        if np.unique(distinct, return_counts=True)[1].max() >= LEAST_FOR_FOLDS:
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
