"""As much of tf.estimator as this project uses, for a TensorFlow that has none.

Each method builds a graph from the input_fn and the model_fn, and runs it in a MonitoredSession.
"""

from __future__ import annotations

import inspect
import os
from contextlib import nullcontext
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

from skipthought.base.devices import release_freed_memory, reuse_freed_memory
from skipthought.network.tensorflow.importing import Tensor, tf

InputFn = Callable[..., Any]  # gives a dataset of features, or of features and labels
_STEPS_TO_RELEASE = 25
_BATCHES_TO_RELEASE = 2  # in evaluation, which runs beside a training's memory


class ModeKeys:
    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"


class EstimatorSpec(NamedTuple):
    mode: str
    predictions: Mapping[str, Tensor] = {}
    loss: Tensor = None
    train_op: Any = None
    eval_metric_ops: Mapping[str, tuple[Tensor, Any]] = {}
    scaffold: Any = None


class RunConfig(NamedTuple):
    save_checkpoints_secs: float | None = 600
    save_summary_steps: int = 100
    log_step_count_steps: int | None = 100
    session_config: Any = None
    train_distribute: Any = None


class Estimator:
    def __init__(
        self,
        model_fn: Callable[..., EstimatorSpec],
        model_dir: str | os.PathLike[str],
        config: RunConfig | None = None,
        params: Any = None,
    ) -> None:
        self._model_fn = model_fn
        self.model_dir = os.fspath(model_dir)
        self.config = config or RunConfig()
        self.params = params or {}

    def train(
        self,
        input_fn: InputFn,
        hooks: Sequence[Any] = (),
        steps: int | None = None,
        max_steps: int | None = None,
    ) -> Estimator:
        """Goes on from the latest checkpoint, for `steps` more or up to step `max_steps`."""
        latest = tf.train.latest_checkpoint(self.model_dir)
        if max_steps and latest and tf.train.load_variable(latest, "global_step") >= max_steps:
            return self
        strategy = self.config.train_distribute
        with tf.Graph().as_default(), strategy.scope() if strategy else nullcontext():
            tf.train.create_global_step()
            spec = self._replicated(input_fn) if strategy else self._build(input_fn, ModeKeys.TRAIN)
            tf.add_to_collection(tf.GraphKeys.LOSSES, spec.loss)
            tf.summary.scalar("loss", spec.loss)
            hooks = [*hooks, tf.train.NanTensorHook(spec.loss)]
            if steps or max_steps:
                hooks.append(tf.train.StopAtStepHook(steps, max_steps))
            master, session_config = _session_target(strategy, self.config.session_config)
            with tf.train.MonitoredTrainingSession(
                master,
                checkpoint_dir=self.model_dir,
                scaffold=spec.scaffold,
                hooks=hooks,
                save_checkpoint_secs=self.config.save_checkpoints_secs or 0,
                save_summaries_steps=self.config.save_summary_steps,
                log_step_count_steps=self.config.log_step_count_steps,
                config=session_config,
            ) as session:
                _run_to_the_end(session, spec.train_op, _STEPS_TO_RELEASE)
        return self

    def evaluate(self, input_fn: InputFn, *, checkpoint_path: str | None = None) -> dict[str, Any]:
        """The metrics and the mean loss over the whole input."""
        with tf.Graph().as_default():
            step = tf.train.create_global_step()
            spec = self._build(input_fn, ModeKeys.EVAL)
            metrics = {**spec.eval_metric_ops, "loss": tf.metrics.mean(spec.loss)}
            values = {name: value for name, (value, _) in metrics.items()}
            updates = tf.group([update for _, update in metrics.values()])
            final = tf.train.FinalOpsHook({**values, "global_step": step})
            with self._session(spec, checkpoint_path, [final]) as session:
                _run_to_the_end(session, updates, _BATCHES_TO_RELEASE)
        return final.final_ops_values

    def predict(
        self, input_fn: InputFn, *, checkpoint_path: str | None = None
    ) -> Iterator[dict[str, Any]]:
        """The predictions of each example."""
        with tf.Graph().as_default():
            tf.train.create_global_step()
            spec = self._build(input_fn, ModeKeys.PREDICT)
            session = self._session(spec, checkpoint_path, [])
        with session:
            while not session.should_stop():
                batch = session.run(spec.predictions)
                reuse_freed_memory()
                yield from (dict(zip(batch, example)) for example in zip(*batch.values()))

    def _build(self, input_fn: InputFn, mode: str) -> EstimatorSpec:
        iterator = tf.data.make_initializable_iterator(input_fn())
        # The session runs this collection after it has set the variables.
        tf.add_to_collection(tf.GraphKeys.TABLE_INITIALIZERS, iterator.initializer)
        return self._call_model_fn(iterator.get_next(), mode)

    def _replicated(self, input_fn: InputFn) -> EstimatorSpec:
        """One copy of the model on each device. The loss is the sum of theirs."""
        strategy = self.config.train_distribute
        iterator = strategy.make_input_fn_iterator(input_fn)
        tf.add_to_collection(tf.GraphKeys.TABLE_INITIALIZERS, tf.group(iterator.initializer))
        arguments = (iterator.get_next(), ModeKeys.TRAIN)
        spec = strategy.extended.call_for_each_replica(self._call_model_fn, arguments)
        return spec._replace(
            loss=strategy.reduce(tf.distribute.ReduceOp.SUM, spec.loss, axis=None),
            train_op=strategy.group(spec.train_op),
            scaffold=strategy.experimental_local_results(spec.scaffold)[0],
        )

    def _call_model_fn(self, batch: Any, mode: str) -> EstimatorSpec:
        features, labels = batch if isinstance(batch, tuple) else (batch, None)
        offered = {"labels": labels, "mode": mode, "params": self.params, "config": self.config}
        wanted = inspect.signature(self._model_fn).parameters
        return self._model_fn(features, **{key: offered[key] for key in offered if key in wanted})

    def _session(self, spec: EstimatorSpec, checkpoint_path: str | None, hooks: list[Any]) -> Any:
        """Leaving its `with` at the end of the input is no error."""
        creator = tf.train.ChiefSessionCreator(
            spec.scaffold,
            config=self.config.session_config,
            checkpoint_filename_with_path=(
                checkpoint_path or tf.train.latest_checkpoint(self.model_dir)
            ),
        )
        return tf.train.MonitoredSession(creator, hooks)


def _run_to_the_end(session: Any, operation: Any, runs_to_release: int) -> None:
    """Tensors of ever new sizes leave holes in the heap, which are given back now and then."""
    runs = 0
    while not session.should_stop():
        session.run(operation)
        runs += 1
        reuse_freed_memory()
        if runs % runs_to_release == 0:
            release_freed_memory()


def _session_target(strategy: Any, config: Any) -> tuple[str, Any]:
    """Where a session runs, and its settings. A worker of a cluster starts its server here."""
    if not strategy:
        return "", config
    config = strategy.update_config_proto(config or tf.ConfigProto())
    worker = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    if not worker.cluster_spec():
        return "", config
    server_config = tf.ConfigProto()
    server_config.CopyFrom(config)
    del server_config.device_filters[:]  # a session sees only this worker, but its server sees all
    server = tf.distribute.Server(
        worker.cluster_spec(), worker.task_type, worker.task_id, config=server_config
    )
    return server.target, config
