"""A round of labelling, for the page: it adds texts, learns quickly, and picks the next rows."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np

from skipthought.apps.classify.auditing import cross_validated
from skipthought.apps.classify.classifier import Classifier
from skipthought.apps.classify.evaluation import held_out_task
from skipthought.apps.classify.labelled import MOST_UNLABELLED
from skipthought.apps.classify.mistakes import class_scores, doubtful_rows
from skipthought.apps.classify.pile import Pile, key_of
from skipthought.apps.classify.suggesting import picked_rows
from skipthought.apps.classify.training import AddingTrainer, ClassifierTrainer, Intake
from skipthought.base.console import log
from skipthought.base.errors import UserError
from skipthought.base.threads import choose_kernels
from skipthought.base.writing import write_text
from skipthought.config.parsing import config_yaml
from skipthought.documents.given import as_path
from skipthought.model.runtime import load_runtime
from skipthought.training.api import run_in
from skipthought.training.settings import locked_with_config

_LISTED = 50


class Round(NamedTuple):
    names: list[str]  # of the classes. There are none until two have rows
    keys: list[str]
    probabilities: np.ndarray  # [keys, names]
    next_rows: list[tuple[str, bool]]  # each key, with whether it is drawn at random
    doubtful: list[dict[str, Any]]
    scores: dict[str, Any]


def add(folder: Path, inputs: Sequence[str], overrides: Mapping[str, Any] | None = None) -> Path:
    """As `train --add`, but it learns nothing. It returns the run, which may be new."""
    paths = list(map(as_path, inputs))
    run, recipe, settings = AddingTrainer.with_additions(
        run_in(folder), None, overrides or {}, paths
    )
    try:
        with locked_with_config(recipe, settings, run) as config:
            intake = Intake(run, config, needs_labels=False, reads_corpus=True)
            write_text(run.config, config_yaml(intake.config))
    except UserError as error:
        if inputs or overrides or not run.pile.exists():
            raise
        log.warning(str(error))  # labels that cannot be learnt are mended on the page
    return run.path


def learn(folder: Path) -> Round:
    """With no network and no report. If nothing has changed, it keeps the run's model."""
    choose_kernels()
    run = run_in(folder)
    with locked_with_config(None, {}, run) as config:
        intake = Intake(run, config, needs_labels=False, reads_corpus=False)
        if not intake.is_same or not run.model.exists() or run.has_earlier_model():
            ClassifierTrainer(run, config, quick=intake).train()
        runtime = load_runtime(run.path)
        task = held_out_task(runtime)
    pile = Pile(run.path)
    rows = pile.rows()
    known = [row.text for row in rows if row.key in pile.current]
    unlabelled = [row for row in rows if row.key not in pile.current][:MOST_UNLABELLED]
    texts = [row.text for row in unlabelled]
    classifier = Classifier(runtime) if runtime.has_classifier else None
    names = classifier.labels if classifier else []
    probabilities = np.zeros((len(texts), len(names)))
    if classifier and texts:
        probabilities = classifier.probabilities(texts)
    keys = [row.key for row in unlabelled]
    picks = picked_rows(runtime, texts, known, _LISTED, probabilities)
    found = Round(names, keys, probabilities, [(keys[at], x) for at, x in picks], [], {})
    if not classifier or not task or not task.labelled:
        return found
    labelled = task.labelled
    found.scores.update(task.pile_scores(classifier, task.probabilities(classifier)) or {})
    (bundle,) = runtime.bundles
    head = classifier.head
    checked = cross_validated(bundle, labelled, head, (1, 2)) if bundle.manifest.terms else None
    if checked:
        tested, (by_all, by_half) = checked
        gold = head.targets(tested.labels) > 0
        now, before = head.chosen(by_all), head.chosen(by_half)
        gain = (now == gold).all(axis=1).mean() - (before == gold).all(axis=1).mean()
        found.scores.update(classes=class_scores(names, gold, now), gain=round(100 * gain, 1))
        for row in doubtful_rows(labelled, tested, by_all, head, _LISTED):
            found.doubtful.append({**row, "key": key_of(row["text"])})
    return found
