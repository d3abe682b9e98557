"""`prepare` and `train`."""

from __future__ import annotations

import glob
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Iterable, Mapping, Sequence

from skipthought.base.cluster import Cluster, configured_cluster
from skipthought.base.console import showing_log
from skipthought.base.devices import Device, device_module, release_freed_memory
from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike
from skipthought.base.threads import choose_kernels
from skipthought.model.api import Model, load
from skipthought.model.storage.loading import with_topics_run
from skipthought.model.storage.outputs import check_output
from skipthought.model.storage.run import Run
from skipthought.network.tensorflow import require_tensorflow
from skipthought.training import TRAINERS
from skipthought.training.settings import (
    ConfigSource,
    locked_with_config,
    saved_config,
)
from skipthought.training.trainer import prepared_plan, trainer_for


@showing_log()
def prepare(
    config: ConfigSource = None,
    run_dir: PathLike = "",
    *,
    overrides: Mapping[str, Any] | None = None,
    labels: Iterable[Any] | None = None,
) -> dict[str, Any]:
    """Makes the token ids, vocabulary and initial word vectors, and returns their statistics."""
    choose_kernels()
    run = run_in(run_dir)
    with locked_with_config(config, overrides or {}, run, labels) as settings:
        return trainer_for(settings)(run, settings).prepare()


@showing_log()
def train(
    config: ConfigSource = None,
    run_dir: PathLike = "",
    *,
    overrides: Mapping[str, Any] | None = None,
    labels: Iterable[Any] | None = None,
    add: Any = None,
    device: Device = "cpu",
    hooks: Sequence[Any] = (),
) -> Model:
    """Prepares the corpus if need be, trains or resumes in `run_dir`, and returns the best model.

    `config` is a YAML file, a recipe's name or a mapping. `overrides` is `--set`, as in
    {"train.max_steps": 100}. data.corpus may be the texts themselves, such as a pandas column.
    `labels` is then a column with a label, or None, for each of them, to train a classifier.
    `add` is more files, or texts, for a classifier's run, which keeps all that it had.
    `device` is where a teacher runs. TensorFlow finds its own GPUs. `hooks` are your own
    `tf.train.SessionRunHook`s. If one asks to stop, the run saves that step and ends.
    """
    choose_kernels()
    device_module(device)  # so that a missing GPU is met before the work
    cluster = configured_cluster()
    run = run_in(run_dir)
    adding = None if add is None else TRAINERS["adding"]()
    if adding:
        run, config, overrides = adding.with_additions(run, config, overrides or {}, add)
    if cluster and not cluster.is_chief:
        _follow(run, cluster, hooks)
        return load(run_dir)
    leading = cluster.leading() if cluster else nullcontext()
    with leading, locked_with_config(config, overrides or {}, run, labels) as settings:
        trainer_class = adding or trainer_for(settings)
        trainer = trainer_class(run, settings, device)
        if trainer.train(cluster, hooks):
            plan = trainer.plan
            del trainer  # or the checks would load the model beside all that it holds
            release_freed_memory()
            trainer_class.report(run, plan, device)
        return load(run.path)


def _follow(run: Run, cluster: Cluster, hooks: Sequence[Any]) -> None:
    """A worker takes the chief's settings, whatever it was given."""
    require_tensorflow("Training in a cluster")
    cluster.wait_for_chief()
    if not run.exists() or not run.config.exists():
        raise UserError(
            f"The chief has started, but its run is not in {run.path}. Give every worker the "
            "same --run-dir, on a file system that they share."
        )
    from skipthought.estimator.train import follow_chief

    config = saved_config(run)
    plan = prepared_plan(run, config)
    follow_chief(run, plan, partial(trainer_for(config).first_weights, plan), cluster, hooks)


def run_in(folder: PathLike) -> Run:
    if not folder:
        raise UserError("Name a folder for the run, as run_dir.")
    run = Run(with_topics_run(Path(folder)).expanduser())
    if glob.escape(str(run.path)) != str(run.path):  # TensorFlow finds checkpoints by a glob
        raise UserError(f"The run folder's path, {run.path}, cannot hold *, ? or [.")
    check_output(run.path)
    return run
