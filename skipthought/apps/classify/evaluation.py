"""Scores a classifier on labelled texts: beside other classifiers, and by where it goes wrong."""

from __future__ import annotations

import itertools
from functools import partial
from typing import Any, Callable, Mapping, NamedTuple

import numpy as np
from scipy.stats import binomtest

from skipthought.apps.classify.baselines import tfidf_features, tuned_decisions, vector_features
from skipthought.apps.classify.calibration import calibrated_scales, cross_fitted, scaled_sum
from skipthought.apps.classify.classifier import NETWORK
from skipthought.apps.classify.heads import Head, SeveralLabels, f1_scores
from skipthought.apps.classify.labelled import Fold, Labelled
from skipthought.apps.classify.mistakes import (
    accuracy_by_share,
    calibration_error,
    class_scores,
    confusions,
    doubtful_rows,
)
from skipthought.base.console import log
from skipthought.base.devices import ArrayModule
from skipthought.base.errors import UserError
from skipthought.evaluation.metrics import Outcome, resampled, share_right
from skipthought.evaluation.sentence_tasks import LEAST_FOR_FOLDS, folds_of
from skipthought.evaluation.tasks import MODEL, ComparedModels, Sample, Scored, labelled_sample
from skipthought.model.runtime import Runtime
from skipthought.network.arrays.ops import ArrayOps
from skipthought.text.repeats import wording

HELD_OUT = "HeldOutRows"
_DOUBTFUL = 10
_LEAST_LIKELY = 0.1


class ClassifierTask(NamedTuple):
    """Texts with the labels that the model itself gives."""

    name: str
    texts: list[str]
    gold: np.ndarray  # [texts, names] of bools
    names: list[str]  # the model's labels, and then any others that the texts have
    labelled: Labelled | None  # the run's rows, which the other classifiers learn from
    out_of_fold: Mapping[str, np.ndarray] = {}  # each part's logits, if the model learnt the texts

    def score(self, compared: ComparedModels) -> Scored:
        runtime = compared.runtime
        classifier = runtime.checked_classifier()
        head = classifier.head
        logits = self._scaled_logits(runtime)
        ops = ArrayOps()
        probabilities = classifier.probabilities(ops, sum(logits.values()))
        decided = {MODEL: head.decisions(ops, probabilities)}
        if compared.has_controls:
            decided["tfidf"] = self._baseline(tfidf_features, head, runtime.xp)
        if compared.has_controls and NETWORK in logits and len(logits) > 1:
            without_network = head.probabilities(ops, self._without_network(runtime, logits))
            decided["word_channel"] = head.decisions(ops, without_network)
        for name, other in compared.others.items():
            if other.classifier and other.labels == runtime.labels:
                decided[name] = other.classifier.head.decisions(
                    ops, other.probabilities(self.texts)
                )
                continue
            featurize = partial(vector_features, compared.encoders[name])
            decided[name] = self._baseline(featurize, head, runtime.xp)
            if decided[name] is None:
                raise UserError(
                    f"{self.name} has too few rows for {name} to learn its labels from."
                )
        decisions = {
            name: np.pad(found > 0, [(0, 0), (0, len(self.names) - found.shape[1])])
            for name, found in decided.items()
            if found is not None
        }
        outcomes = {name: _outcome(self.gold, found, head) for name, found in decisions.items()}
        details, error = self._details(probabilities, decisions[MODEL], head)
        outcomes[MODEL].scores["ece"] = error
        if self.name == HELD_OUT:
            provenance = runtime.bundles[0].manifest.provenance
            details["expected_accuracy"] = provenance.get("expected_accuracy")
        return Scored(outcomes, {"examples": len(self.gold)}, classification=details)

    def sample(self) -> Sample:
        return labelled_sample(self.name, self.texts, self.gold.argmax(axis=1))

    def _details(
        self, probabilities: np.ndarray, decisions: np.ndarray, head: Head
    ) -> tuple[dict[str, Any], float]:
        """Also the calibration error. A row is right if it gets all its labels, and no other."""
        is_right = (decisions == self.gold).all(axis=1)
        has_rows = self.gold.any(axis=0)
        learnt_from = "the run's labelled rows" if self.labelled else "folds of this file"
        is_held_out = self.name == HELD_OUT
        details = {
            "interval": _wilson_interval(is_right),
            "cross_validated": bool(
                is_held_out and self.labelled and self.labelled.cross_validation
            ),
            "unchecked_labels": [name for name, has in zip(self.names, has_rows) if not has],
            "others_learnt_from": learnt_from,
            "classes": class_scores(self.names, self.gold, decisions),
        }
        if is_held_out and self.labelled:
            rows = self.labelled.scored
            details["doubtful"] = doubtful_rows(rows, probabilities, self.names, head, _DOUBTFUL)
        if not head.is_exclusive:  # nearly every label is plainly absent, so only the others count
            is_likely = probabilities >= _LEAST_LIKELY
            is_present = self.gold[:, : head.count][is_likely]
            return details, calibration_error(probabilities[is_likely], is_present)
        confidence = probabilities.max(axis=1)
        gold, guesses = (
            np.array(self.names)[each.argmax(axis=1)] for each in (self.gold, decisions)
        )
        details["answered"] = accuracy_by_share(confidence, is_right)
        details["confusions"] = confusions(self.texts, gold, guesses, confidence)
        return details, calibration_error(confidence, is_right)

    def _scaled_logits(self, runtime: Runtime) -> dict[str, np.ndarray]:
        classifier = runtime.checked_classifier()
        scales = classifier.shape.parts
        by_part = self.out_of_fold or runtime.members[0].part_logits(self.texts)
        if self.name != HELD_OUT:
            return {part: scale * by_part[part] for part, scale in scales.items()}
        # The model's own scales were fitted on these very rows.
        logits = np.stack([by_part[part] for part in scales])
        return dict(zip(scales, cross_fitted(logits, self.gold, classifier.head)))

    def _without_network(self, runtime: Runtime, logits: dict[str, np.ndarray]) -> np.ndarray:
        """The sum of the other parts, at the scales that they would have by themselves."""
        classifier = runtime.checked_classifier()
        parts = [part for part in logits if part != NETWORK]
        scaled = np.stack([logits[part] for part in parts])
        stored = runtime.run.out_of_fold_logits() if runtime.run else {}
        if not self.labelled or not stored.keys() >= set(parts):
            return scaled.sum(axis=0)
        if self.name == HELD_OUT:
            unscaled = np.stack([stored[part] for part in parts])
            return cross_fitted(unscaled, self.gold, classifier.head).sum(axis=0)
        targets = classifier.head.targets(self.labelled.scored.labels)
        scales = calibrated_scales(np.stack([stored[p] for p in parts]), targets, classifier.head)
        return scaled_sum(scaled, np.divide(scales, [classifier.shape.parts[p] for p in parts]))

    def _baseline(
        self, featurize: Callable[..., list[Any]], head: Head, xp: ArrayModule
    ) -> np.ndarray | None:
        """Another classifier's decisions for the texts, or None if it has too few rows."""
        labelled = self.labelled
        if labelled:
            new = [] if self.name == HELD_OUT else self.texts
            features = featurize(labelled.rows.texts + new)
            targets = head.targets(labelled.rows.labels)
            return tuned_decisions(features, targets, labelled.folds, head, xp, len(new))
        classes = np.unique(self.gold.argmax(axis=1), return_inverse=True)[1]
        if not classes.any() or np.bincount(classes).max() < LEAST_FOR_FOLDS:
            return None
        fold_of = folds_of(classes)
        folds = [
            Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
            for fold in np.unique(fold_of)
        ]
        head = type(head)(len(self.names))
        found = tuned_decisions(featurize(self.texts), self.gold, folds, head, xp)
        return found[np.argsort(np.concatenate([fold.test for fold in folds]))]


def held_out_task(runtime: Runtime) -> ClassifierTask | None:
    """None without a run's labelled rows, and while its cross-validation is unfinished."""
    labelled = _scored_rows(runtime)
    if not labelled or not runtime.run or not runtime.classifier:
        return None
    logits = runtime.run.out_of_fold_logits()
    if not logits.keys() >= runtime.classifier.shape.parts.keys():
        if runtime.classifier.shape.familiarity:
            return None
        logits = {}  # a model of format 4 never learnt its held-out rows
    texts, labels, _ = labelled.scored
    gold = labelled.head.targets(labels) > 0
    return ClassifierTask(HELD_OUT, texts, gold, labelled.names, labelled, logits)


def table_task(
    name: str, texts: list[str], labels: list[list[str]], runtime: Runtime
) -> ClassifierTask:
    rows = runtime.labelled_rows()
    learnt = set(map(wording, rows.rows.picked(rows.learnt).texts if rows else ()))
    seen = sum(wording(text) in learnt for text in texts) if learnt else 0
    if seen:
        log.warning(
            f"the model learnt from {seen:,} of the {len(texts):,} texts of {name}, which makes "
            "its scores there too good."
        )
    names = list(dict.fromkeys(itertools.chain(runtime.labels, *labels)))
    places = {label: place for place, label in enumerate(names)}
    gold = SeveralLabels(len(names)).targets([[places[label] for label in row] for row in labels])
    return ClassifierTask(name, texts, gold > 0, names, _scored_rows(runtime))


def _scored_rows(runtime: Runtime) -> Labelled | None:
    labelled = runtime.labelled_rows()
    return labelled if labelled and labelled.folds else None


def _wilson_interval(is_right: np.ndarray) -> list[float]:
    """The 95% interval of an accuracy. Unlike a bootstrap's, it has some width at 100%."""
    interval = binomtest(int(is_right.sum()), len(is_right)).proportion_ci(method="wilson")
    return [round(100 * end, 1) for end in interval]


def _outcome(gold: np.ndarray, decisions: np.ndarray, head: Head) -> Outcome:
    micro_f1, macro_f1 = f1_scores(gold, decisions)
    outcome = share_right((gold == decisions).all(axis=1))
    if head.is_exclusive:
        return outcome._replace(scores={**outcome.scores, "macro_f1": 100 * macro_f1})
    right = (gold & decisions).sum(axis=1)
    sizes = gold.sum(axis=1) + decisions.sum(axis=1)
    return Outcome(
        {"micro_f1": 100 * micro_f1, "macro_f1": 100 * macro_f1, **outcome.scores},
        resampled(lambda rows: 200 * right[rows].sum() / max(sizes[rows].sum(), 1), len(gold)),
    )
