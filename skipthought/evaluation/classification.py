"""Scores a classifier on labelled texts: beside other classifiers, and by where it goes wrong."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Iterable, Mapping, NamedTuple, Sequence

import numpy as np
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from skipthought.corpus.labelled import Fold, Labelled
from skipthought.evaluation.baselines import tfidf_features, tuned_guesses, vector_features
from skipthought.evaluation.calibration import cross_fitted
from skipthought.evaluation.metrics import Outcome, share_right
from skipthought.evaluation.protocol import LEAST_FOR_FOLDS, Encoder, folds_of
from skipthought.evaluation.tasks import Examples
from skipthought.member import Member
from skipthought.model import Model, members_of
from skipthought.modeling.classifier import NETWORK
from skipthought.storage.run import Run
from skipthought.system.console import log
from skipthought.system.devices import ArrayModule
from skipthought.system.errors import UserError

HELD_OUT = "HeldOutRows"
_BINS, _CONFUSIONS, _EXAMPLES = 10, 10, 3
_SHARES_ANSWERED = np.arange(1, 21) / 20


class ClassifierTask(NamedTuple):
    """Texts with the labels that the model itself gives."""

    name: str
    texts: list[str]
    gold: np.ndarray
    labelled: Labelled | None  # the run's rows, which the other classifiers learn from
    out_of_fold: Mapping[str, np.ndarray] = {}  # each part's logits, if the model learnt the texts


def held_out_task(labelled: Labelled, run: Run, parts: Iterable[str]) -> ClassifierTask | None:
    """None while a cross-validation is unfinished."""
    texts, labels = labelled.scored
    logits = run.out_of_fold_logits() if labelled.cross_validation else {}
    if labelled.cross_validation and not logits.keys() >= set(parts):
        return None
    return ClassifierTask(HELD_OUT, texts, np.array(labelled.names)[labels], labelled, logits)


def table_task(name: str, test: Examples, labelled: Labelled | None) -> ClassifierTask:
    texts = [text for (text,) in test.texts]
    learnt = set(labelled.given.texts if labelled else ())
    seen = sum(text in learnt for text in texts)
    if seen:
        log.warning(
            f"the model learnt from {seen:,} of the {len(texts):,} texts of {name}, which makes "
            "its scores there too good."
        )
    return ClassifierTask(name, texts, test.gold, labelled)


def score_classifiers(
    task: ClassifierTask, model: Model, others: Mapping[str, tuple[Model, Encoder]], controls: bool
) -> tuple[dict[str, Outcome], dict[str, Any]]:
    """Each classifier's outcome by its column, and the details of the model's own."""
    (member,) = members_of(model)
    names = np.array(model.labels)
    logits = _scaled_logits(task, member)
    chances = softmax(sum(logits.values()), axis=1)
    confidence = chances.max(axis=1)
    guesses = {"model": names[chances.argmax(axis=1)]}
    if controls:
        guesses["tfidf"] = _baseline(task, tfidf_features, member.xp)
    if controls and NETWORK in logits and len(logits) > 1:
        del logits[NETWORK]
        guesses["word_channel"] = names[np.sum(list(logits.values()), axis=0).argmax(axis=1)]
    for name, (other, encode) in others.items():
        if other.labels == model.labels:
            guesses[name] = np.array([best.label for (best,) in other.classify(task.texts)])
            continue
        guesses[name] = _baseline(task, partial(vector_features, encode), member.xp)
        if not len(guesses[name]):
            raise UserError(f"{task.name} has too few rows for {name} to learn its labels from.")
    outcomes = {name: _outcome(task.gold, found) for name, found in guesses.items() if len(found)}
    is_right = guesses["model"] == task.gold
    outcomes["model"].scores["ece"] = calibration_error(confidence, is_right)
    return outcomes, {
        "interval": _wilson_interval(is_right),
        "cross_validated": bool(task.out_of_fold),
        "unchecked_labels": sorted(set(model.labels) - set(task.gold)),
        "others_learnt_from": "the run's labelled rows" if task.labelled else "folds of this file",
        "answered": _accuracy_by_share(confidence, is_right),
        "confusions": _confusions(task.texts, task.gold, guesses["model"], confidence),
    }


def _scaled_logits(task: ClassifierTask, member: Member) -> dict[str, np.ndarray]:
    assert member.classifier
    scales = member.classifier.shape.parts
    by_part = task.out_of_fold or member.part_logits(task.texts)
    if not task.labelled or task.name != HELD_OUT:
        return {part: scale * by_part[part] for part, scale in scales.items()}
    # The model's own scales were fitted on these very rows.
    logits = np.stack([by_part[part] for part in scales])
    return dict(zip(scales, cross_fitted(logits, task.labelled.scored.labels)))


def _baseline(task: ClassifierTask, featurize: Callable[..., list[Any]], xp: ArrayModule) -> Any:
    """Another classifier's labels for the task's texts, or none if it has too few rows to learn."""
    if task.labelled:
        rows = task.labelled.rows
        new = [] if task.name == HELD_OUT else task.texts
        features = featurize(rows.texts + new)
        found = tuned_guesses(features, np.array(rows.labels), task.labelled.folds, xp, len(new))
        return np.array(task.labelled.names)[found]
    names, labels = np.unique(task.gold, return_inverse=True)
    if len(names) < 2 or np.bincount(labels).max() < LEAST_FOR_FOLDS:
        return []
    fold_of = folds_of(labels)
    folds = [Fold(*map(np.flatnonzero, (fold_of != n, fold_of == n))) for n in np.unique(fold_of)]
    found = tuned_guesses(featurize(task.texts), labels, folds, xp)
    return names[found[np.argsort(np.concatenate([fold.test for fold in folds]))]]


def _wilson_interval(is_right: np.ndarray) -> list[float]:
    """The 95% interval of an accuracy. Unlike a bootstrap's, it has some width at 100%."""
    interval = binomtest(int(is_right.sum()), len(is_right)).proportion_ci(method="wilson")
    return [round(100 * end, 1) for end in interval]


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width, × 100."""
    bins = np.minimum((confidence * _BINS).astype(np.int64), _BINS - 1)
    return 100 * float(np.abs(np.bincount(bins, confidence - is_right)).sum()) / len(bins)


def _outcome(gold: np.ndarray, guesses: np.ndarray) -> Outcome:
    outcome = share_right(gold == guesses)
    mean = f1_score(gold, guesses, labels=np.unique(gold), average="macro", zero_division=0)
    outcome.scores["macro_f1"] = 100 * mean
    return outcome


def _accuracy_by_share(confidence: np.ndarray, is_right: np.ndarray) -> list[dict[str, float]]:
    """What a user gets by answering only the texts at or over some probability."""
    ranks = np.ceil(_SHARES_ANSWERED * len(confidence) - 1e-9).astype(np.int64) - 1
    thresholds = np.unique(np.floor(np.sort(confidence.astype(float))[::-1][ranks] * 1e4) / 1e4)
    return [
        {
            "probability": float(least),
            "share": round(100 * float(np.mean(confidence >= least)), 1),
            "accuracy": round(100 * float(is_right[confidence >= least].mean()), 1),
        }
        for least in thresholds
    ]


def _confusions(
    texts: Sequence[str], gold: np.ndarray, guesses: np.ndarray, confidence: np.ndarray
) -> list[dict[str, Any]]:
    """The commonest mistakes, each with the texts on which the model was surest."""
    wrong: dict[tuple[str, str], list[str]] = {}
    for row in np.argsort(-confidence, kind="stable"):
        if gold[row] != guesses[row]:
            wrong.setdefault((str(gold[row]), str(guesses[row])), []).append(texts[row][:300])
    commonest = sorted(wrong.items(), key=lambda item: -len(item[1]))[:_CONFUSIONS]
    return [
        {"label": label, "predicted": guess, "count": len(own), "examples": own[:_EXAMPLES]}
        for (label, guess), own in commonest
    ]
