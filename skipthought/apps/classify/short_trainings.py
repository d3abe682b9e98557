"""Short trainings of a classifier, with no checkpoints: on the text alone, and for each fold."""

from __future__ import annotations

from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, Callable

import numpy as np

import skipthought.apps.classify.objective  # noqa: F401  (it registers itself)
from skipthought.apps.classify.labelled import SPARE_ROWS
from skipthought.apps.classify.parts import NETWORK
from skipthought.apps.classify.plan import LabelPlan
from skipthought.base.cluster import outside_cluster
from skipthought.base.console import counted, forecasting, log
from skipthought.base.devices import release_freed_memory
from skipthought.base.errors import TrainingError
from skipthought.config.resolving import with_overrides
from skipthought.estimator.collected import exported_weights
from skipthought.estimator.input_fn import train_input_fn
from skipthought.estimator.model_fn import Params, make_estimator
from skipthought.estimator.plan import Plan
from skipthought.model.lexicon import ArrayTexts
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.network import Network
from skipthought.network.tensorflow.compat import quiet, tf
from skipthought.network.weights import Tensors, stored_source

_FOLD_TOKENS = 130_000


def pretrain(plan: LabelPlan) -> Tensors:
    """Skip-thought first and the labels afterwards, as Dai and Le (2015) have it."""
    steps = plan.pretraining_steps
    log.info(f"Training the network on the text alone, for {counted(steps, 'step')}")
    config = with_overrides(plan.config, {"objective.labels": 0, "train.decay_steps": steps})
    text_plan = Plan(config, plan.corpus, plan.embeddings, plan.teacher_targets)
    return _train(text_plan, steps, text_plan.untrained_weights)


def out_of_fold_logits(
    plan: LabelPlan, first_weights: Callable[[Plan], Tensors]
) -> dict[str, np.ndarray]:
    """Of each scored row by a network that never saw its label, and of the spare rows by each."""
    steps = plan.label_steps(_FOLD_TOKENS)
    steps = min(plan.last_step or steps, steps)
    overrides = {f"objective.{name}": 0 for name in plan.objective_weights if name != "labels"}
    if steps != plan.last_step:
        overrides["train.decay_steps"] = steps
    config = with_overrides(plan.config, overrides)
    folds = list(plan.labelled.by_fold())
    log.info(f"Cross-validating the network: {len(folds)} trainings of {counted(steps, 'step')}")
    spare = [plan.labelled.pool[row] for row in plan.labelled.spare]
    logits = []
    with forecasting("Cross-validation", len(folds)) as advance:
        for fold in folds:
            fold_plan = LabelPlan(fold, config, plan.corpus, plan.embeddings, plan.teacher_targets)
            weights = _train(fold_plan, steps, partial(first_weights, fold_plan))
            network = Network(fold_plan.architecture, stored_source(weights))
            assert network.label_layer
            sentences = ArrayTexts(plan.lexicon, fold.dev.texts + spare).sentences
            thoughts = ArrayOps().average(network.encode(ArrayOps(), sentences).thought, sentences)
            logits.append(thoughts @ network.label_layer.weights + network.label_layer.bias)
            advance()
    scored, of_spare = zip(*(np.split(each, [len(each) - len(spare)]) for each in logits))
    return {NETWORK: np.vstack(scored), SPARE_ROWS: np.stack(of_spare)}


def _train(plan: Plan, steps: int, first_weights: Callable[[], Tensors]) -> Tensors:
    hook = _LastWeights(plan)
    with quiet(), outside_cluster(), tf.Graph().as_default(), TemporaryDirectory() as folder:
        trainer = make_estimator(Params(plan.architecture, plan, first_weights), folder)
        try:
            trainer.train(lambda: train_input_fn(plan, 0), [hook], steps)
        except tf.train.NanLossDuringTrainingError:
            raise TrainingError("Training diverged. Lower train.learning_rate.") from None
    release_freed_memory()
    return hook.weights


class _LastWeights(tf.train.SessionRunHook):
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def begin(self) -> None:
        self._variables = exported_weights(self._plan.architecture)

    def end(self, session: Any) -> None:
        self.weights = session.run(self._variables)
