"""Scores a classifier on labelled texts: beside other classifiers, and by where it goes wrong."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import numpy as np
from scipy.special import softmax
from sklearn.metrics import f1_score

from skipthought.corpus.labelled import Labelled, Rows
from skipthought.evaluation.controls import word_pair_tfidf
from skipthought.evaluation.metrics import Outcome, share_right
from skipthought.evaluation.probes import USUAL_STRENGTH
from skipthought.evaluation.protocol import LEAST_FOR_FOLDS, Encoder, predict
from skipthought.evaluation.tasks import Examples, Task
from skipthought.model import Model, members_of
from skipthought.modeling.classifier import NETWORK
from skipthought.system.console import log
from skipthought.system.errors import UserError

HELD_OUT = "HeldOutRows"
_BINS, _CONFUSIONS, _EXAMPLES = 10, 10, 3
_SHARES_ANSWERED = np.arange(1, 21) / 20


def labelled_task(name: str, test: Examples, labelled: Labelled | None) -> Task:
    """The other classifiers learn from the run's own rows or, without a run, by folds of `test`."""
    if not labelled:
        return Task(name, "classes", test, is_models_own=True)
    learnt = set(labelled.given.texts)
    seen = sum(text in learnt for (text,) in test.texts)
    if seen:
        log.warning(
            f"the model learnt from {seen:,} of the {len(test.texts):,} texts of {name}, which "
            "makes its scores there too good."
        )
    train, dev = (as_examples(rows, labelled.names) for rows in (labelled.given, labelled.dev))
    return Task(name, "classes", test, train, dev, is_models_own=True)


def as_examples(rows: Rows, names: Sequence[str]) -> Examples:
    return Examples([(text,) for text in rows.texts], np.array(names)[rows.labels])


def score_classifiers(
    task: Task, model: Model, others: Mapping[str, tuple[Model, Encoder]], controls: bool
) -> tuple[dict[str, Outcome], dict[str, Any]]:
    """Each classifier's outcome by its column, and the details of the model's own."""
    (member,), texts, gold = (
        members_of(model),
        [text for (text,) in task.test.texts],
        task.test.gold,
    )
    assert member.classifier
    scales, names = member.classifier.shape.parts, np.array(model.labels)
    logits = {part: scales[part] * own for part, own in member.part_logits(texts).items()}  # type: ignore[index]
    chances = softmax(sum(logits.values()), axis=1)
    confidence, guesses = chances.max(axis=1), {"model": names[chances.argmax(axis=1)]}
    can_learn = task.train or np.unique(gold, return_counts=True)[1].max() >= LEAST_FOR_FOLDS
    if controls and can_learn:
        guesses["tfidf"] = predict(task, word_pair_tfidf, member.xp, np.array([USUAL_STRENGTH]))
    if controls and NETWORK in logits and len(logits) > 1:
        del logits[NETWORK]
        guesses["word_channel"] = names[np.sum(list(logits.values()), axis=0).argmax(axis=1)]
    for name, (other, encode) in others.items():
        if other.labels == model.labels:
            guesses[name] = np.array([best.label for (best,) in other.classify(texts)])
        elif can_learn:
            guesses[name] = predict(task, encode, member.xp)
        else:
            raise UserError(f"{task.name} has too few rows for {name} to learn its labels from.")
    outcomes = {name: _outcome(gold, own) for name, own in guesses.items()}
    is_right = guesses["model"] == gold
    outcomes["model"].scores["ece"] = calibration_error(confidence, is_right)
    return outcomes, {
        "others_learnt_from": "the run's labelled rows" if task.train else "folds of this file",
        "answered": _accuracy_by_share(confidence, is_right),
        "confusions": _confusions(texts, gold, guesses["model"], confidence),
    }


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
