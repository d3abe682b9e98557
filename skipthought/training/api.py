"""`prepare` and `train`."""

from __future__ import annotations

import glob
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Mapping

from skipthought.backends.tensorflow import require_tensorflow
from skipthought.config.parsing import config_yaml
from skipthought.config.schema import Config
from skipthought.files.reading import PathLike
from skipthought.files.writing import write_text
from skipthought.model import Model, load
from skipthought.storage.loading import load_bundles
from skipthought.storage.run import Run
from skipthought.storage.saving import check_bundle_target, save_bundles
from skipthought.system.console import showing_log
from skipthought.system.errors import UserError
from skipthought.training.cluster import configured_cluster
from skipthought.training.expansion import expanded
from skipthought.training.plan import Plan
from skipthought.training.preparation import Prepared, prepare_run
from skipthought.training.settings import ConfigSource, resolve_config
from skipthought.training.summary import log_summary, summarize


@showing_log()
def prepare(
    config: ConfigSource = None,
    run_dir: PathLike = "",
    *,
    overrides: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Make the token ids, vocabulary and initial word vectors, and return their statistics."""
    with _prepared_run(config, run_dir, overrides) as (run, settings, prepared):
        if not run.progress().step:
            write_text(run.config, config_yaml(settings))
        return summarize(prepared, settings)


@showing_log()
def train(
    config: ConfigSource = None,
    run_dir: PathLike = "",
    *,
    overrides: Mapping[str, Any] | None = None,
) -> Model:
    """Prepare the corpus if need be, train or resume in `run_dir`, and return the best model.

    `config` is a YAML file or a mapping. `overrides` is `--set`: {"train.max_steps": 100}.
    """
    require_tensorflow("Training")
    cluster = configured_cluster()
    if cluster and not cluster.is_chief:
        from skipthought.training.follower import follow

        follow(_run_in(run_dir), cluster)
        return load(run_dir)
    with _prepared_run(config, run_dir, overrides) as (run, settings, prepared):
        check_bundle_target(run.model, "Move your own files out of it: training replaces it.")
        from skipthought.training.loop import TrainingLoop

        plan = Plan(settings, prepared)
        write_text(run.config, config_yaml(plan.config))
        loop = TrainingLoop(run, plan, cluster)
        loop.run()
        if loop.interruption.requested:
            return load(run.path)
        (best,) = load_bundles(run.model)
        if settings.embedding.expand and not best.manifest.expansion:
            save_bundles([expanded(best, settings.embedding.init, "embedding.init")], run.model)
        from skipthought.training.check import log_checks  # scikit-learn is slow to import

        model = load(run.path)
        log_checks(model, plan)
        return model


def _run_in(folder: PathLike) -> Run:
    if not folder:
        raise UserError("Name a folder for the run, as run_dir.")
    run = Run(Path(folder).expanduser())
    if glob.escape(str(run.path)) != str(run.path):  # TensorFlow finds checkpoints by a glob
        raise UserError(f"The run folder's path, {run.path}, cannot hold *, ? or [.")
    return run


@contextmanager
def _prepared_run(
    source: ConfigSource, run_dir: PathLike, overrides: Mapping[str, Any] | None
) -> Iterator[tuple[Run, Config, Prepared]]:
    run = _run_in(run_dir)
    config = resolve_config(source, overrides or {}, run)
    with run.locked():
        prepared = prepare_run(run, config)
        log_summary(summarize(prepared, config), config)
        yield run, config, prepared
