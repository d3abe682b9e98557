"""`prepare` and `train`."""

from __future__ import annotations

import glob
import pickle
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Iterable, Mapping, Sequence

from skipthought.apps.classify.parts import NETWORK
from skipthought.apps.classify.plan import LabelPlan
from skipthought.base.cluster import Cluster, configured_cluster
from skipthought.base.console import log, showing_log
from skipthought.base.devices import Device, device_module, release_freed_memory
from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike
from skipthought.base.threads import choose_kernels
from skipthought.base.writing import remove, write_text
from skipthought.config.parsing import config_yaml
from skipthought.config.schema import Config
from skipthought.estimator.plan import Plan
from skipthought.model.api import Model, load
from skipthought.model.storage.loading import load_bundles
from skipthought.model.storage.outputs import check_output
from skipthought.model.storage.run import Run
from skipthought.model.storage.saving import check_bundle_target, save_bundles
from skipthought.network.tensorflow import require_tensorflow
from skipthought.network.weights import Tensors
from skipthought.training.bundler import Bundler
from skipthought.training.expansion import expand_vocabulary
from skipthought.training.preparation import Preparation, prepared_plan
from skipthought.training.samples import decoded_samples
from skipthought.training.settings import (
    ConfigSource,
    has_started,
    locked_with_config,
    saved_config,
)
from skipthought.training.starting import first_weights
from skipthought.training.statement import log_model
from skipthought.training.summary import log_corpus, log_embedding, log_labels, summarize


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
    run = _run_in(run_dir)
    with locked_with_config(config, overrides or {}, run, labels) as settings:
        preparation = _prepared_corpus(run, settings)
        settings = preparation.config
        embedding = None
        if settings.distils:  # a folder with no config would go at a stop, with the teacher's work
            _write_first_config(run, settings)
            preparation.teacher_targets()
        if settings.trains_network:
            preparation.plan()
            embedding = preparation.coverage()
            log_embedding(embedding, settings)
        _write_first_config(run, settings)
        return summarize(preparation.corpus, settings, embedding)


@showing_log()
def train(
    config: ConfigSource = None,
    run_dir: PathLike = "",
    *,
    overrides: Mapping[str, Any] | None = None,
    labels: Iterable[Any] | None = None,
    device: Device = "cpu",
    hooks: Sequence[Any] = (),
) -> Model:
    """Prepares the corpus if need be, trains or resumes in `run_dir`, and returns the best model.

    `config` is a YAML file, a recipe's name or a mapping. `overrides` is `--set`, as in
    {"train.max_steps": 100}. data.corpus may be the texts themselves, such as a pandas column.
    `labels` is then a column with a label, or None, for each of them, to train a classifier.
    `device` is where a teacher runs. TensorFlow finds its own GPUs. `hooks` are your own
    `tf.train.SessionRunHook`s. If one asks to stop, the run saves that step and ends.
    """
    choose_kernels()
    device_module(device)  # so that a missing GPU is met before the work
    cluster = configured_cluster()
    run = _run_in(run_dir)
    if cluster and not cluster.is_chief:
        _follow(run, cluster, hooks)
        return load(run_dir)
    leading = cluster.leading() if cluster else nullcontext()
    with leading, locked_with_config(config, overrides or {}, run, labels) as settings:
        _train(run, settings, cluster, device, hooks)
        return load(run.path)


def train_classifier(texts: Any, labels: Any, overrides: Mapping[str, Any]) -> Model:
    """The recipe `classify`, with no report, in a folder that is then removed."""
    choose_kernels()
    with TemporaryDirectory() as folder:
        run = Run(Path(folder) / "run")
        overrides = {**overrides, "data.corpus": texts}
        with locked_with_config("classify", overrides, run, labels) as settings:
            if not _train(run, settings, None, "cpu", is_checked=False):
                raise KeyboardInterrupt
        return pickle.loads(pickle.dumps(load(run.path)))  # a copy that maps none of the files


def _train(
    run: Run,
    config: Config,
    cluster: Cluster | None,
    device: Device,
    hooks: Sequence[Any] = (),
    is_checked: bool = True,
) -> bool:
    """Returns False if it was interrupted."""
    if hooks and not config.trains_network:
        raise UserError("hooks need a network, and model.word_share=1 trains none.")
    if config.trains_network:
        require_tensorflow("Training a network", " The recipe `search` needs none.")
    preparation = _prepared_corpus(run, config, device)
    config = preparation.config
    check_bundle_target(run.model, "Move your own files out of it: training replaces it.")
    _write_first_config(run, config)
    if not config.trains_network:
        log_model(config, None)
    bundler = Bundler(preparation, run)
    keeps_earlier = config.trains_network and run.has_earlier_model()
    if bundler.words and not run.progress().step and not keeps_earlier:
        save_bundles([bundler.without_network()], run.model)
        remove(run.earlier)
        later = " You can use it while the network trains." if config.trains_network else ""
        log.info(f"The word channel is ready, as the model in {run.model}.{later}")
    plan = None
    if config.trains_network:
        if bundler.classifier:
            preparation.keep_guesses(bundler.classifier.rows_for_network())
        plan = preparation.plan()
        log_embedding(preparation.coverage(), config)
        log_model(config, plan)
        if not _train_network(run, preparation, plan, bundler, cluster, hooks):
            return False
    else:
        write_text(run.config, config_yaml(config))
    from skipthought.training.check import log_checks  # scikit-learn is slow to import

    del preparation, bundler  # or the checks would load the model beside all that they hold
    release_freed_memory()
    if is_checked:
        log_checks(run, plan, device)
    return True


def _train_network(
    run: Run,
    preparation: Preparation,
    plan: Plan,
    bundler: Bundler,
    cluster: Cluster | None,
    hooks: Sequence[Any],
) -> bool:
    """Returns False if it was interrupted."""
    release_freed_memory()
    from skipthought.apps.classify.short_trainings import out_of_fold_logits, pretrain
    from skipthought.estimator.train import train_network
    from skipthought.network.tensorflow.compat import RUNTIME

    def export(weights: Tensors, metrics: dict[str, Any], is_best: bool, losses: Any) -> list[str]:
        bundle = bundler.with_network(plan, weights, {"runtime": RUNTIME, **metrics}, is_best)
        save_bundles([bundle], run.model_at(metrics["step"]))
        if is_best:
            save_bundles([bundle], run.model)
        return decoded_samples(Model(bundle), plan, losses)

    write_text(run.config, config_yaml(plan.config))
    pretrained = None
    if isinstance(plan, LabelPlan) and plan.pretraining_steps and not run.progress().step:
        pretrained = preparation.pretrained(plan, partial(pretrain, plan))
    weights_for = partial(first_weights, pretrained=pretrained)
    is_validated = run.progress().step and NETWORK in run.out_of_fold_logits()
    if isinstance(plan, LabelPlan) and plan.is_cross_validated and not is_validated:
        run.add_out_of_fold_logits(out_of_fold_logits(plan, weights_for))
    if not train_network(run, plan, partial(weights_for, plan), export, cluster, hooks):
        return False
    embedding = plan.config.embedding
    if embedding.expand:
        (best,) = load_bundles(run.model)
        if not best.manifest.expansion:
            save_bundles([expand_vocabulary(best, embedding.init, "embedding.init")], run.model)
    return True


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

    plan = prepared_plan(run, saved_config(run))
    follow_chief(run, plan, partial(first_weights, plan), cluster, hooks)


def _write_first_config(run: Run, settings: Config) -> None:
    if not has_started(run):
        write_text(run.config, config_yaml(settings))


def _run_in(folder: PathLike) -> Run:
    if not folder:
        raise UserError("Name a folder for the run, as run_dir.")
    run = Run(Path(folder).expanduser())
    if glob.escape(str(run.path)) != str(run.path):  # TensorFlow finds checkpoints by a glob
        raise UserError(f"The run folder's path, {run.path}, cannot hold *, ? or [.")
    check_output(run.path)
    return run


def _prepared_corpus(run: Run, config: Config, device: Device = "cpu") -> Preparation:
    preparation = Preparation(run, config, device)
    log_corpus(summarize(preparation.corpus, config), config)
    labelled = preparation.labelled()
    if labelled:
        log_labels(labelled)
    return preparation
