"""Finds the labels that are probably wrong, by classifiers that never saw them."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from skipthought.apps.classify.calibration import calibrated_scales, scaled_sum
from skipthought.apps.classify.classifier import Classifier
from skipthought.apps.classify.features import Features
from skipthought.apps.classify.heads import Head
from skipthought.apps.classify.labelled import Labelled, Rows, folds_of_every_row
from skipthought.apps.classify.mistakes import doubtful_rows
from skipthought.base.errors import UserError, check_count
from skipthought.base.reading import PathLike
from skipthought.base.threads import in_parallel, one_blas_thread
from skipthought.model.api import Model, as_runtime
from skipthought.model.storage.bundle import Bundle
from skipthought.network.arrays.ops import ArrayOps


def audit(model: Model | PathLike, *, count: int = 50) -> list[dict[str, Any]]:
    """Returns the training rows whose labels are likeliest to be wrong, the likeliest first.

    `model` is a run folder, or a model that was loaded from one. Each row has its `id`, its `text`,
    its `label`, the one that the other rows have `suggested`, and the `place` that the label came
    from. A row on which the two agree is not listed, so there may be fewer than `count`.
    """
    check_count("count", count)
    runtime = as_runtime(model)
    classifier = Classifier(runtime)
    labelled = classifier.labelled_rows()
    if not labelled:
        raise UserError(
            "audit needs the run folder, which holds the labelled rows. A bundle has none."
        )
    (bundle,) = runtime.bundles
    if not bundle.manifest.terms:
        raise UserError("audit needs the word channel, which model.word_share=0 leaves out.")
    checked = cross_validated(bundle, labelled, classifier.head)
    if not checked:
        raise UserError("This run has too few labelled rows to check.")
    rows, (probabilities,) = checked
    return doubtful_rows(labelled, rows, probabilities, classifier.head, count)


def cross_validated(
    bundle: Bundle, labelled: Labelled, head: Head, steps: Sequence[int] = (1,)
) -> tuple[Rows, list[np.ndarray]] | None:
    """Every learnt row and, for each step, its probabilities by every so many of the others."""
    rows = labelled.rows.picked(labelled.learnt)
    folds = folds_of_every_row(rows) if rows.texts else []
    if not folds:
        return None
    tested = rows.picked(np.concatenate([fold.test for fold in folds]))
    targets = head.targets(tested.labels)
    found = []
    with one_blas_thread():
        features = Features(bundle, labelled._replace(pool=[]))
        for step in steps:
            examples = [features.examples(fold.train[::step]) for fold in folds]
            logits = features.out_of_fold_logits(in_parallel(features.regressions, examples), folds)
            joined = scaled_sum(logits, calibrated_scales(logits, targets, head))
            found.append(head.probabilities(ArrayOps(), joined))
    return tested, found
