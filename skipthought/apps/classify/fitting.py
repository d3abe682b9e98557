"""Joins a classifier's parts: their scales, its threshold, its familiarity, and its teacher."""

from __future__ import annotations

from typing import Any

import numpy as np

from skipthought.apps.classify.calibration import calibrated_scales, review_thresholds, scaled_sum
from skipthought.apps.classify.familiarity import fit_familiarity
from skipthought.apps.classify.features import Features, TeacherVectors
from skipthought.apps.classify.heads import Head, f1_scores
from skipthought.apps.classify.labelled import Labelled
from skipthought.apps.classify.linear import (
    LinearFitter,
    with_class_shares,
    with_guesses,
    with_naive_bayes,
)
from skipthought.apps.classify.parts import NETWORK, TEACHER_PART, ClassifierShape
from skipthought.base.devices import release_freed_memory
from skipthought.base.errors import UserError
from skipthought.base.threads import one_blas_thread
from skipthought.model.member import Member, text_chunks
from skipthought.model.storage.bundle import Bundle, Fitted
from skipthought.model.storage.run import Run
from skipthought.network.arrays.ops import ArrayOps

_MOST_LOST_WITHOUT_TEACHER = 1.0  # points


class ClassifierFitter:
    """The linear parts are fitted once, and then joined with the network of each checkpoint."""

    def __init__(
        self,
        bundle: Bundle | None,
        labelled: Labelled,
        run: Run,
        teacher_vectors: TeacherVectors | None,
        keeps_teacher: bool | str,
    ) -> None:
        """`bundle` has the word channel, if the model has one. `keeps_teacher` is teacher.keep."""
        self._labelled = labelled
        self._head = labelled.head
        self._run = run
        self._keeps_teacher = keeps_teacher
        with one_blas_thread():  # the result would otherwise depend on the number of cores
            self._features = Features(bundle, labelled, teacher_vectors)
            by_fold = LinearFitter(self._features, self._head).fit(labelled.learnt, labelled.folds)
            self._guessed = with_guesses(labelled, self._features, by_fold)
            by_fold = [each.layers for each in self._guessed] or by_fold
            logits = self._features.out_of_fold_logits(by_fold, labelled.folds)
            layers, logits = with_naive_bayes(
                labelled, self._features, self._guessed, by_fold[-1], logits
            )
            self._layers, logits = with_class_shares(labelled, self._features, layers, logits)
        release_freed_memory()
        run.add_out_of_fold_logits(logits)

    def rows_for_network(self) -> Labelled:
        """It learns from the same guesses as the linear parts."""
        guesses = [each.rows for each in self._guessed]
        # With held-out rows, it must not learn from guesses that they had a part in.
        return self._labelled._replace(guesses=guesses[:1] if self._labelled.dev.texts else guesses)

    def fit(self, bundle: Bundle, is_best: bool = True) -> Fitted:
        """With the bundle's network, if it has learnt the labels."""
        labelled = self._labelled
        parts = self._parts(bundle)
        logits = self._run.out_of_fold_logits()
        if NETWORK in parts and labelled.dev.texts:
            logits[NETWORK] = _network_logits(bundle, labelled.dev.texts)
            if is_best:  # the run's report is of that one
                self._run.add_out_of_fold_logits(logits)
        if not labelled.folds:
            logits = self._features.logits(self._layers, slice(0))
        provenance: dict[str, Any] = {}
        if TEACHER_PART in parts:
            is_kept, provenance = self._teachers_worth(logits, parts)
            parts = [part for part in parts if is_kept or part != TEACHER_PART]
        scales, head, probabilities = self._calibrated(logits, parts)
        gold = head.targets(labelled.scored.labels) > 0
        is_right = ((head.decisions(ArrayOps(), probabilities) > 0) == gold).all(axis=1)
        thresholds = review_thresholds(head.confidences(probabilities), is_right)
        linear = self._features.stored(
            {part: layer for part, layer in self._layers.items() if part in parts}
        )
        familiarity, tensors = fit_familiarity(bundle, labelled, probabilities)
        shape = ClassifierShape(
            **linear.entries,
            labels=labelled.names,
            head=labelled.head_name,
            parts=dict(zip(parts, scales)),
            threshold=head.threshold,
            review_thresholds=thresholds if labelled.sampled else [],
            familiarity=familiarity,
        )
        files = {**linear.files, **self._features.unspelt(bundle)}
        return Fitted(
            {**linear.tensors, **tensors}, {"classifier": shape.model_dump()}, files, provenance
        )

    def _parts(self, bundle: Bundle) -> list[str]:
        """The network is the first, if it has learnt the labels."""
        architecture = bundle.manifest.architecture
        if architecture and architecture.labels:
            return [NETWORK, *self._layers]
        if not self._layers:
            raise UserError("With no labelled rows, a classifier needs model.word_share above 0.")
        return list(self._layers)

    def _calibrated(
        self, logits: dict[str, np.ndarray], parts: list[str]
    ) -> tuple[list[float], Head, np.ndarray]:
        """The parts' scales, a head with its threshold, and the scored rows' probabilities."""
        stacked = np.stack([logits[part] for part in parts])
        targets = self._head.targets(self._labelled.scored.labels)
        scales = calibrated_scales(stacked, targets, self._head)
        probabilities = self._head.probabilities(ArrayOps(), scaled_sum(stacked, scales))
        threshold = self._head.fitted_threshold(probabilities, targets)
        return scales, type(self._head)(self._head.count, threshold), probabilities

    def _teachers_worth(
        self, logits: dict[str, np.ndarray], parts: list[str]
    ) -> tuple[bool, dict[str, Any]]:
        """Whether to keep it, and the scores that decided. With nothing to score, it is kept."""
        labelled = self._labelled
        if self._keeps_teacher != "auto":
            return bool(self._keeps_teacher), {}
        others = [part for part in parts if part != TEACHER_PART]
        if not labelled.folds or not others:
            return True, {"teacher_scores": {}}
        gold = self._head.targets(labelled.scored.labels) > 0
        scores = {}
        for name, chosen in [("kept", parts), ("dropped", others)]:
            _, head, probabilities = self._calibrated(logits, chosen)
            micro_f1, _ = f1_scores(gold, head.decisions(ArrayOps(), probabilities) > 0)
            scores[name] = round(100 * micro_f1, 1)
        is_kept = scores["kept"] - scores["dropped"] > _MOST_LOST_WITHOUT_TEACHER
        return is_kept, {"teacher_scores": scores}


def _network_logits(bundle: Bundle, texts: list[str]) -> np.ndarray:
    member = Member(bundle)
    layer = member.network.label_layer
    assert layer
    thoughts = np.vstack([member.thoughts(chunk, ArrayOps()) for chunk in text_chunks(texts)])
    return thoughts @ layer.weights + layer.bias
