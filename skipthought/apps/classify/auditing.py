"""Finds the labels that are probably wrong, by classifiers that never saw them."""

from __future__ import annotations

from typing import Any

import numpy as np

from skipthought.apps.classify.calibration import calibrated_scales, scaled_sum
from skipthought.apps.classify.classifier import Classifier
from skipthought.apps.classify.features import Features
from skipthought.apps.classify.labelled import folds_of_every_row
from skipthought.apps.classify.linear import LinearFitter
from skipthought.apps.classify.mistakes import doubtful_rows
from skipthought.base.errors import UserError, check_count
from skipthought.base.reading import PathLike
from skipthought.base.threads import in_parallel, one_blas_thread
from skipthought.model.api import Model, as_runtime
from skipthought.network.arrays.ops import ArrayOps


def audit(model: Model | PathLike, *, count: int = 50) -> list[dict[str, Any]]:
    """Returns the training rows whose labels are likeliest to be wrong, the likeliest first.

    `model` is a run folder, or a model that was loaded from one. Each row has its `id`, its `text`,
    its `label`, and the one that the other rows have `suggested`. A row on which the two agree is
    not listed, so there may be fewer than `count`.
    """
    check_count("count", count)
    runtime = as_runtime(model)
    classifier = Classifier(runtime)
    head = classifier.head
    labelled = classifier.labelled_rows()
    if not labelled:
        raise UserError(
            "audit needs the run folder, which holds the labelled rows. A bundle has none."
        )
    (bundle,) = runtime.bundles
    if not bundle.manifest.terms:
        raise UserError("audit needs the word channel, which model.word_share=0 leaves out.")
    rows = labelled.rows.picked(labelled.learnt)
    folds = folds_of_every_row(rows) if rows.texts else []
    if not folds:
        raise UserError("This run has too few labelled rows to check.")
    with one_blas_thread():
        features = Features(bundle, labelled._replace(pool=[]))
        trains = features.training_rows(labelled.learnt, folds)[:-1]
        by_fold = in_parallel(LinearFitter(features, head).from_labels, trains)
        logits = np.stack(list(features.out_of_fold_logits(by_fold, folds).values()))
    tested = rows.picked(np.concatenate([fold.test for fold in folds]))
    targets = head.targets(tested.labels)
    joined = scaled_sum(logits, calibrated_scales(logits, targets, head))
    probabilities = head.probabilities(ArrayOps(), joined)
    return doubtful_rows(tested, probabilities, labelled.names, head, count)
