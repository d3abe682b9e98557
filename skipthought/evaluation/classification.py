"""Scores a classifier on labelled texts: beside other classifiers, and by where it goes wrong."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Mapping, NamedTuple, Sequence

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.corpus.labelled import LABELLED_PART, Fold, Labelled
from skipthought.evaluation.baselines import tfidf_features, tuned_guesses, vector_features
from skipthought.evaluation.metrics import Outcome, share_right
from skipthought.evaluation.protocol import LEAST_FOR_FOLDS, folds_of
from skipthought.evaluation.tasks import MODEL, Contest, Sample, Scored, labelled_sample
from skipthought.modeling.classifier import NETWORK
from skipthought.regression.calibration import cross_fitted
from skipthought.runtime import Runtime
from skipthought.system.console import log
from skipthought.system.devices import ArrayModule
from skipthought.system.errors import UserError

HELD_OUT = "HeldOutRows"
_BINS = 10
_CONFUSIONS = 10
_EXAMPLES = 3
_SHARES_ANSWERED = np.arange(1, 21) / 20


class ClassifierTask(NamedTuple):
    """Texts with the labels that the model itself gives."""

    name: str
    texts: list[str]
    gold: np.ndarray
    labelled: Labelled | None  # the run's rows, which the other classifiers learn from
    out_of_fold: Mapping[str, np.ndarray] = {}  # each part's logits, if the model learnt the texts

    def score(self, contest: Contest) -> Scored:
        runtime = contest.runtime
        names = np.array(runtime.labels)
        assert runtime.classifier
        head = runtime.classifier.head
        logits = self._scaled_logits(runtime)
        ops = ArrayOps()

        def likeliest_labels(probabilities: np.ndarray) -> np.ndarray:
            return names[head.decisions(ops, probabilities).argmax(axis=1)]

        probabilities = head.probabilities(ops, sum(logits.values()))
        confidence = probabilities.max(axis=1)
        guesses = {MODEL: likeliest_labels(probabilities)}
        if contest.has_controls:
            guesses["tfidf"] = self._baseline(tfidf_features, runtime.xp)
        if contest.has_controls and NETWORK in logits and len(logits) > 1:
            del logits[NETWORK]
            without_network = head.probabilities(ops, sum(logits.values()))
            guesses["word_channel"] = likeliest_labels(without_network)
        for name, other in contest.others.items():
            if other.labels == runtime.labels:
                guesses[name] = likeliest_labels(other.probabilities(self.texts))
                continue
            featurize = partial(vector_features, contest.encoders[name])
            guesses[name] = self._baseline(featurize, runtime.xp)
            if not len(guesses[name]):
                raise UserError(
                    f"{self.name} has too few rows for {name} to learn its labels from."
                )
        outcomes = {
            name: _outcome(self.gold, found) for name, found in guesses.items() if len(found)
        }
        is_right = guesses[MODEL] == self.gold
        outcomes[MODEL].scores["ece"] = calibration_error(confidence, is_right)
        learnt_from = "the run's labelled rows" if self.labelled else "folds of this file"
        details = {
            "interval": _wilson_interval(is_right),
            "cross_validated": bool(self.out_of_fold),
            "unchecked_labels": sorted(set(runtime.labels) - set(self.gold)),
            "others_learnt_from": learnt_from,
            "answered": _accuracy_by_share(confidence, is_right),
            "confusions": _confusions(self.texts, self.gold, guesses[MODEL], confidence),
        }
        return Scored(outcomes, {"examples": len(self.gold)}, classification=details)

    def sample(self) -> Sample:
        return labelled_sample(self.name, self.texts, self.gold)

    def _scaled_logits(self, runtime: Runtime) -> dict[str, np.ndarray]:
        assert runtime.classifier
        scales = runtime.classifier.shape.parts
        by_part = self.out_of_fold or runtime.members[0].part_logits(self.texts)
        if not self.labelled or self.name != HELD_OUT:
            return {part: scale * by_part[part] for part, scale in scales.items()}
        # The model's own scales were fitted on these very rows.
        logits = np.stack([by_part[part] for part in scales])
        scaled = cross_fitted(logits, self.labelled.scored.labels, runtime.classifier.head)
        return dict(zip(scales, scaled))

    def _baseline(self, featurize: Callable[..., list[Any]], xp: ArrayModule) -> Any:
        """Another classifier's labels for the texts, or none if it has too few rows."""
        if self.labelled:
            rows = self.labelled.rows
            new = [] if self.name == HELD_OUT else self.texts
            features = featurize(rows.texts + new)
            labels = np.array(rows.labels)
            found = tuned_guesses(features, labels, self.labelled.folds, xp, len(new))
            return np.array(self.labelled.names)[found]
        names, labels = np.unique(self.gold, return_inverse=True)
        if len(names) < 2 or np.bincount(labels).max() < LEAST_FOR_FOLDS:
            return []
        fold_of = folds_of(labels)
        folds = [
            Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
            for fold in np.unique(fold_of)
        ]
        found = tuned_guesses(featurize(self.texts), labels, folds, xp)
        return names[found[np.argsort(np.concatenate([fold.test for fold in folds]))]]


def held_out_task(runtime: Runtime) -> ClassifierTask | None:
    """None without a run's labelled rows, and while its cross-validation is unfinished."""
    labelled = _labelled_rows(runtime)
    if not labelled or not runtime.run or not runtime.classifier:
        return None
    logits = runtime.run.out_of_fold_logits() if labelled.cross_validation else {}
    if labelled.cross_validation and not logits.keys() >= runtime.classifier.shape.parts.keys():
        return None
    texts, labels = labelled.scored
    return ClassifierTask(HELD_OUT, texts, np.array(labelled.names)[labels], labelled, logits)


def table_task(name: str, texts: list[str], gold: np.ndarray, runtime: Runtime) -> ClassifierTask:
    labelled = _labelled_rows(runtime)
    learnt = set(labelled.given.texts if labelled else ())
    seen = sum(text in learnt for text in texts)
    if seen:
        log.warning(
            f"the model learnt from {seen:,} of the {len(texts):,} texts of {name}, which makes "
            "its scores there too good."
        )
    return ClassifierTask(name, texts, gold, labelled)


def _labelled_rows(runtime: Runtime) -> Labelled | None:
    folder = runtime.run.prepared / LABELLED_PART if runtime.run else None
    return Labelled.open(folder) if folder and folder.exists() else None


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
        {"label": label, "predicted": guess, "count": len(missed), "examples": missed[:_EXAMPLES]}
        for (label, guess), missed in commonest
    ]
