"""Joins a classifier's parts: their scales, its threshold, its familiarity, and its teacher."""

from __future__ import annotations

from typing import Any

import numpy as np

from skipthought.apps.classify.calibration import calibrated_scales, review_thresholds, scaled_sum
from skipthought.apps.classify.familiarity import fit_familiarity
from skipthought.apps.classify.features import Features, Logits, TeacherVectors
from skipthought.apps.classify.heads import Head, f1_scores
from skipthought.apps.classify.labelled import Labelled
from skipthought.apps.classify.linear import LinearFitter
from skipthought.apps.classify.parts import NETWORK, TEACHER_PART, ClassifierShape
from skipthought.base.devices import release_freed_memory
from skipthought.base.errors import UserError
from skipthought.base.threads import one_blas_thread
from skipthought.model.member import Member, text_chunks
from skipthought.model.storage.bundle import Bundle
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
        self._gold = labelled.head.targets(labelled.scored.labels) > 0
        self._run = run
        self._keeps_teacher = keeps_teacher
        with one_blas_thread():  # the result would otherwise depend on the number of cores
            self._features = Features(bundle, labelled, teacher_vectors)
            self._layers, logits, self.guessed = LinearFitter(labelled, self._features).fit()
        release_freed_memory()
        run.add_out_of_fold_logits(logits)

    def fit(self, bundle: Bundle, is_best: bool = True) -> Bundle:
        """The bundle with a classifier, of which its network is a part if it learnt the labels."""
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
        is_right = (head.chosen(probabilities) == self._gold).all(axis=1)
        thresholds = review_thresholds(head.confidences(probabilities), is_right)
        linear = self._features.stored(
            {part: layer for part, layer in self._layers.items() if part in parts}
        )
        familiarity, tensors = fit_familiarity(bundle, labelled, probabilities)
        shape = ClassifierShape(
            **linear.entries,
            labels=labelled.names,
            head=labelled.head_name,
            parts=scales,
            threshold=head.threshold,
            review_thresholds=thresholds if labelled.sampled else [],
            familiarity=familiarity,
        )
        files = {**linear.files, **self._features.unspelt(bundle)}
        return bundle.changed(
            files,
            {**linear.tensors, **tensors},
            classifier=shape.model_dump(),
            provenance={**bundle.manifest.provenance, **provenance},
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
        self, logits: Logits, parts: list[str]
    ) -> tuple[dict[str, float], Head, np.ndarray]:
        """The parts' scales, a head with its threshold, and the scored rows' probabilities."""
        head = self._labelled.head
        scales = calibrated_scales({part: logits[part] for part in parts}, self._gold, head)
        probabilities = head.probabilities(ArrayOps(), scaled_sum(logits, scales))
        return scales, head.tuned(probabilities, self._gold), probabilities

    def _teachers_worth(self, logits: Logits, parts: list[str]) -> tuple[bool, dict[str, Any]]:
        """Whether to keep it, and the scores that decided. With nothing to score, it is kept."""
        if self._keeps_teacher != "auto":
            return bool(self._keeps_teacher), {}
        others = [part for part in parts if part != TEACHER_PART]
        if not self._labelled.folds or not others:
            return True, {"teacher_scores": {}}
        scores = {}
        for name, chosen in [("kept", parts), ("dropped", others)]:
            _, head, probabilities = self._calibrated(logits, chosen)
            micro_f1, _ = f1_scores(self._gold, head.chosen(probabilities))
            scores[name] = round(100 * micro_f1, 1)
        is_kept = scores["kept"] - scores["dropped"] > _MOST_LOST_WITHOUT_TEACHER
        return is_kept, {"teacher_scores": scores}


def _network_logits(bundle: Bundle, texts: list[str]) -> np.ndarray:
    member = Member(bundle)
    layer = member.network.label_layer
    assert layer
    thoughts = np.vstack([member.thoughts(chunk, ArrayOps()) for chunk in text_chunks(texts)])
    return thoughts @ layer.weights + layer.bias
