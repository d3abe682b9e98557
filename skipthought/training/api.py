"""`prepare` and `train`."""

from __future__ import annotations

import glob
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Iterator, Mapping

from skipthought.backends.tensorflow import require_tensorflow
from skipthought.config.parsing import config_yaml
from skipthought.config.schema import Config
from skipthought.files.reading import PathLike
from skipthought.files.writing import write_text
from skipthought.model import Model, as_model, load
from skipthought.storage.loading import load_bundles
from skipthought.storage.run import Run
from skipthought.storage.saving import check_bundle_target, save_bundles
from skipthought.system.console import log, showing_log
from skipthought.system.devices import Device, device_module
from skipthought.system.errors import UserError
from skipthought.training.bundler import Bundler, word_channel_bundle
from skipthought.training.cluster import Cluster, configured_cluster
from skipthought.training.expansion import expanded
from skipthought.training.plan import Plan
from skipthought.training.preparation import Preparation
from skipthought.training.settings import ConfigSource, has_started, locked_with_config
from skipthought.training.summary import log_corpus, log_embedding, summarize


@showing_log()
def prepare(
    config: ConfigSource = None,
    run_dir: PathLike = "",
    *,
    overrides: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Makes the token ids, vocabulary and initial word vectors, and returns their statistics."""
    run = _run_in(run_dir)
    with _prepared_corpus(config, run, overrides) as (settings, preparation):
        if settings.distils:  # a folder with no config would go at a stop, with the teacher's work
            _write_first_config(run, settings)
            preparation.lessons()
        prepared = preparation.embeddings() if settings.trains_network else None
        _write_first_config(run, settings)
        summary = summarize(preparation.corpus, settings, prepared)
        log_embedding(summary, settings)
        return summary


@showing_log()
def train(
    config: ConfigSource = None,
    run_dir: PathLike = "",
    *,
    overrides: Mapping[str, Any] | None = None,
    device: Device = "cpu",
) -> Model:
    """Prepares the corpus if need be, trains or resumes in `run_dir`, and returns the best model.

    `config` is a YAML file, a recipe's name or a mapping. `overrides` is `--set`, as in
    {"train.max_steps": 100}. data.corpus may be the texts themselves, such as a pandas column.
    `device` is where a teacher runs. TensorFlow finds its own GPUs.
    """
    device_module(device)  # so that a missing GPU is met before the work
    cluster, run = configured_cluster(), _run_in(run_dir)
    if cluster and not cluster.is_chief:
        require_tensorflow("Training in a cluster")
        cluster.wait_for_chief()
        from skipthought.training.follower import follow

        follow(run, cluster)
        return load(run_dir)
    with cluster.leading() if cluster else nullcontext():
        return _train(config, run, overrides, cluster, device)


def _train(
    config: ConfigSource,
    run: Run,
    overrides: Mapping[str, Any] | None,
    cluster: Cluster | None,
    device: Device,
) -> Model:
    with _prepared_corpus(config, run, overrides, True, device) as (settings, preparation):
        check_bundle_target(run.model, "Move your own files out of it: training replaces it.")
        _write_first_config(run, settings)
        words, plan = preparation.word_channel(), None
        kept = preparation.teacher if settings.teacher.keep else None
        if words and not run.progress().step:
            save_bundles(
                [word_channel_bundle(words, preparation.corpus, settings, kept)], run.model
            )
            later = " You can use it while the network trains." if settings.trains_network else ""
            log.info(f"The word channel is ready, as the model in {run.model}.{later}")
        if settings.trains_network:
            plan = Plan(settings, preparation.embeddings())
            log_embedding(summarize(plan.corpus, settings, plan.prepared), settings)
            if not _train_network(run, plan, Bundler(plan, words, kept), cluster):
                return load(run.path)
        else:
            write_text(run.config, config_yaml(settings))
        from skipthought.training.check import log_checks  # scikit-learn is slow to import

        model = load(run.path)
        log_checks(as_model(model, device), run, plan)
        return model


def _train_network(run: Run, plan: Plan, bundler: Bundler, cluster: Cluster | None) -> bool:
    """Returns False if it was interrupted."""
    from skipthought.training.loop import TrainingLoop

    write_text(run.config, config_yaml(plan.config))
    loop = TrainingLoop(run, plan, bundler, cluster)
    loop.run()
    if loop.interruption.requested:
        return False
    embedding = plan.config.embedding
    (best,) = load_bundles(run.model)
    if embedding.expand and not best.manifest.expansion:
        save_bundles([expanded(best, embedding.init, "embedding.init")], run.model)
    return True


def _write_first_config(run: Run, settings: Config) -> None:
    if not has_started(run):
        write_text(run.config, config_yaml(settings))


def _run_in(folder: PathLike) -> Run:
    if not folder:
        raise UserError("Name a folder for the run, as run_dir.")
    run = Run(Path(folder).expanduser())
    if glob.escape(str(run.path)) != str(run.path):  # TensorFlow finds checkpoints by a glob
        raise UserError(f"The run folder's path, {run.path}, cannot hold *, ? or [.")
    return run


@contextmanager
def _prepared_corpus(
    source: ConfigSource,
    run: Run,
    overrides: Mapping[str, Any] | None,
    for_training: bool = False,
    device: Device = "cpu",
) -> Iterator[tuple[Config, Preparation]]:
    with locked_with_config(source, overrides or {}, run) as config:
        if for_training and config.trains_network:
            require_tensorflow("Training a network", " The recipe `search` needs none.")
        preparation = Preparation(run, config, device)
        log_corpus(summarize(preparation.corpus, config), config)
        yield config, preparation
