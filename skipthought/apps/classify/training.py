"""Trains a classifier: the framework's training, with the labels read first and learnt last."""

from __future__ import annotations

import glob
import hashlib
import json
import pickle
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Mapping

import numpy as np

from skipthought.apps.classify.classes import edited_topics
from skipthought.apps.classify.features import teacher_vectors
from skipthought.apps.classify.fitting import ClassifierFitter
from skipthought.apps.classify.label_reading import Addition
from skipthought.apps.classify.labelled import MANY_TEXTS, Labelled
from skipthought.apps.classify.parts import TEACHER_PART
from skipthought.apps.classify.plan import LabelPlan
from skipthought.base.cluster import configured_cluster
from skipthought.base.console import counted, log
from skipthought.base.devices import Device
from skipthought.base.errors import UserError
from skipthought.base.reading import text_codec
from skipthought.base.schemas import as_list
from skipthought.base.threads import choose_kernels
from skipthought.base.writing import remove, write_json, write_text
from skipthought.config.parsing import config_yaml, flatten, mapping_settings, read_layers
from skipthought.config.resolving import resolve, settings_of, with_overrides
from skipthought.config.schema import WORD_CHANNEL, Config
from skipthought.corpus.store import SIDES
from skipthought.documents.files import LEE, content_digest
from skipthought.documents.given import are_texts, as_path
from skipthought.estimator.plan import Plan
from skipthought.model.api import Model, load
from skipthought.model.runtime import load_runtime
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.loading import is_model, load_bundles
from skipthought.model.storage.run import Run
from skipthought.model.storage.run_migrations import MADE_FROM, restamp
from skipthought.model.storage.saving import check_bundle_target
from skipthought.network.weights import Tensors
from skipthought.training.bundler import Bundler, with_teacher
from skipthought.training.cache import Cache
from skipthought.training.preparation import prepared_parts
from skipthought.training.settings import ConfigSource, locked_with_config, saved_config
from skipthought.training.sources import Texts, check_inputs, files_named
from skipthought.training.starting import starting_model
from skipthought.training.trainer import Trainer

_RECIPE = "classify"
_NO_NETWORK = {"model.word_share": 1, "embedding.init": WORD_CHANNEL, "embedding.expand": False}


class Intake:
    """Reads the files that the settings name into the run's pile. The run must be locked.

    If that changes what there is to learn, the run as it was is kept, and training starts again.
    """

    def __init__(self, run: Run, config: Config, needs_labels: bool, reads_corpus: bool) -> None:
        data = config.data
        saved = saved_config(run) if run.config.exists() else None
        corpus = as_list(data.corpus) if reads_corpus else []
        known = as_list(saved.data.corpus) if saved else []
        if run.pile.exists() or run.labelled.exists():  # it no longer needs what it has read
            corpus = [path for path in corpus if path not in known or _is_there(path)]
        dev_files = files_named(data.dev or [], "data.dev", data)
        files = files_named(corpus, "data.corpus", data, dev_files)
        check_inputs(run, [*files, *dev_files])
        named = set(map(Path, [*corpus, *as_list(data.dev or [])]))
        reading = data.reading._replace(in_folders=frozenset([*files, *dev_files]) - named)
        addition = Addition(run.path, data)
        is_old = run.labelled.exists() and not run.pile.exists()
        if is_old:
            addition.adopt(Labelled.open(run.labelled))
        addition.read(
            files, reading, needs_labels and not addition.rows, saved.data if saved else None
        )
        if not addition.rows:
            raise UserError("data.corpus has no row with a text.")
        labelled = addition.labelled(dev_files, reading, needs_labels, _asks_for_network(config))
        self.labelled = labelled
        self.digest = _digest(labelled and labelled._replace(places={}))
        digests = {"data.corpus": _digest([*addition.rows]), "data.dev": content_digest(dev_files)}
        reading = reading._replace(id_field=None).without_labels()
        self.texts = Texts([addition.pile.texts_file], dev_files, reading, digests)
        before = Cache(run).inputs_of(run.labelled.name)
        classes = [Path(data.classes)] if data.classes else []
        if is_old and _has_same_files(before, files, dev_files + classes):
            restamp(run.prepared, digests)
            before = {**Cache(run).inputs_of(SIDES[0]), "labels": self.digest}
            write_json(run.labelled / MADE_FROM, before)
        self.is_same = {**digests, "labels": self.digest}.items() <= before.items()
        if not self.is_same or (config != saved and not run.progress().step):
            check_bundle_target(run.model, "Move your own files out of it: training replaces it.")
            was_worked_out = config.train.decay_steps == run.progress().step
            run.discard_training()
            if was_worked_out:
                config = with_overrides(config, {"train.decay_steps": None})
                write_text(run.config, config_yaml(config))
        addition.write()
        self.config = config


class ClassifierTrainer(Trainer):
    needs_labels = True  # otherwise the model only encodes, until there are two classes

    def __init__(
        self, run: Run, config: Config, device: Device = "cpu", quick: Intake | None = None
    ) -> None:
        """With `quick`, it learns that without a network."""
        needs_labels = run.labelled.exists() or (self.needs_labels and not run.pile.exists())
        intake = quick or Intake(run, config, needs_labels, reads_corpus=True)
        self.labelled = labelled = intake.labelled
        is_resumed = bool(run.progress().step)
        chosen: dict[str, Any] = {}
        if quick or not labelled:
            chosen = _NO_NETWORK
        elif config.model.word_share == "auto":
            has_network = is_resumed or _asks_for_network(config) or _gains_by_network(labelled)
            chosen = {"model.word_share": 0.5 if has_network else 1}
        self._asked = {key: settings_of(intake.config)[key] for key in chosen}
        config = with_overrides(intake.config, chosen)
        super().__init__(run, config, device, intake.texts, is_resumed)
        if not labelled:
            remove(run.labelled)
            return
        if not is_resumed:
            labelled.save(run.labelled)
            inputs = {**self.preparation.corpus_inputs, "labels": intake.digest}
            write_json(run.labelled / MADE_FROM, inputs)
        self.labelled = Labelled.open(run.labelled) if is_resumed else labelled
        _log_labels(self.labelled)

    def write_config(self, config: Config) -> None:
        super().write_config(with_overrides(config, self._asked))

    def fit_words(self, bundler: Bundler) -> None:
        if not self.labelled:
            return
        teacher = self.config.teacher
        is_asked = teacher.model and (teacher.keep or self.labelled.pool)
        vectors = partial(teacher_vectors, self.preparation) if is_asked else None
        words = bundler.without_network() if bundler.words else None
        self._fitter = ClassifierFitter(words, self.labelled, self.run, vectors, teacher.keep)
        if self.config.trains_network and not self.run.progress().step:
            # Beside the labelled rows, where every worker of a cluster finds the guesses.
            self.labelled._replace(guessed=self._fitter.guessed).save(self.run.labelled)

    def finished(self, bundle: Bundle, is_best: bool = True) -> Bundle:
        if not self.labelled:
            return super().finished(bundle)
        bundle = self._fitter.fit(bundle, is_best)
        has_teacher = TEACHER_PART in (bundle.manifest.classifier or {})["parts"]
        return with_teacher(bundle, self.preparation.teacher()) if has_teacher else bundle

    @staticmethod
    def prepared_plan(run: Run, config: Config) -> Plan:
        parts = prepared_parts(run, config)
        return LabelPlan(Labelled.open(run.labelled), config, *parts, run.progress().method)

    @staticmethod
    def first_weights(plan: Plan) -> Tensors:
        """With other labels than the earlier model's, their layer starts afresh."""
        assert isinstance(plan, LabelPlan)
        weights = Trainer.first_weights(plan)
        earlier = starting_model(plan.config)
        classifier = earlier.manifest.classifier if earlier else None
        if classifier and classifier["labels"] != plan.labelled.names:
            fresh = plan.untrained_weights()
            weights.update({name: fresh[name] for name in fresh if name.startswith("labels/")})
        return weights

    @staticmethod
    def report(run: Run, plan: Plan | None, device: Device) -> None:
        from skipthought.apps.classify.evaluation import HELD_OUT  # scikit-learn is slow to import
        from skipthought.evaluation.comparison import as_text
        from skipthought.training.check import log_checks

        (bundle,) = load_bundles(run.model)
        provenance = bundle.manifest.provenance
        if not bundle.manifest.classifier:
            log.info(
                "It cannot classify until there are labels of two classes. `label` serves a page "
                "for that, and `suggest` writes a table to fill in and give back by --add. If "
                "your table has labels, name their column with --set data.label_field=NAME"
            )
            return
        if "teacher_scores" in provenance:
            _log_teachers_fate(provenance["teacher_scores"], bool(bundle.manifest.teacher))
        results = log_checks(run, plan, device, shows_scores=False)
        if results and HELD_OUT in results["model"]:
            log.info(as_text(results))
        else:
            log.info(
                "No labelled row was scored, so the accuracy is unknown. Without a teacher, names "
                "alone give a weak model. `suggest` picks rows to label"
            )


class AddingTrainer(ClassifierTrainer):
    """That of `train --add`."""

    needs_labels = False

    @staticmethod
    def with_additions(
        run: Run, source: ConfigSource, overrides: Mapping[str, Any], added: Any
    ) -> tuple[Run, ConfigSource, dict[str, Any]]:
        """The run, the config and the overrides that add files, or texts, to data.corpus."""
        overrides = flatten(overrides)
        corpus: list[Any] = []
        if not run.exists() and is_model(str(run.model)):
            runtime = load_runtime(run.path)
            topics = edited_topics(run.path, runtime)
            if topics:
                run = Run(run.path / "run")
                log.info(f"The classifier of these topics is the run {run.path}")
            if topics and not run.config.exists():
                corpus = sorted(run.path.parent.glob("documents.*"))[:1]
                fields = list(runtime.reading.text_field)
                overrides = {"data.classes": topics[0], "data.text_field": fields, **overrides}
        if run.exists() and run.config.exists():
            data = saved_config(run).data
            if not data.label_field:
                raise UserError(f"{run.path} is not a classifier's run. Choose another --run-dir.")
            corpus = as_list(data.corpus)
            encoding = str(overrides.get("data.encoding", data.encoding))
            if not are_texts(added) and added and text_codec(encoding) != text_codec(data.encoding):
                log.info("The run keeps the rows of its earlier files, and no longer reads them")
                corpus = []
        elif source is None:
            source = _RECIPE
        if are_texts(added):
            if "data.corpus" in overrides:
                raise UserError("Give the texts as data.corpus or as add, and not both.")
            return run, source, {**overrides, "data.corpus": added}
        named = overrides.get("data.corpus", corpus)
        named, added = ([x] if isinstance(x, (str, Path)) else list(x) for x in (named, added))
        if not named and not added:
            raise UserError(f"{run.path} is a new run. Name the files that hold its texts.")
        for path in filter(lambda path: not _is_there(str(path)), added):
            raise UserError(f"No file or folder matches {path}.")
        if not run.config.exists():
            log.info(f"There is no run in {run.path} yet, so this makes a new one")
        paths = mapping_settings({"data.corpus": named + added})["data.corpus"]
        return run, source, {**overrides, "data.corpus": list(map(as_path, dict.fromkeys(paths)))}


def train_classifier(texts: Any, labels: Any, overrides: Mapping[str, Any]) -> Model:
    """The recipe `classify`, with no report, in a folder that is then removed."""
    choose_kernels()
    with TemporaryDirectory() as folder:
        run = Run(Path(folder) / "run")
        overrides = {**overrides, "data.corpus": texts}
        with locked_with_config(_RECIPE, overrides, run, labels) as config:
            if not ClassifierTrainer(run, config).train():
                raise KeyboardInterrupt
        return pickle.loads(pickle.dumps(load(run.path)))  # a copy that maps none of the files


def _asks_for_network(config: Config) -> bool:
    """By a setting that only a network has."""
    if config.model.word_share != "auto":
        return config.trains_network
    usual = settings_of(resolve({}, *read_layers(_RECIPE), {"data.corpus": "-"}))
    sections = ("model.", "objective.", "train.", "embedding.init", "embedding.trainable")
    is_asked = any(
        key.startswith(sections) and value != usual.get(key)
        for key, value in settings_of(config).items()
    )
    return is_asked or bool(configured_cluster())


def _gains_by_network(labelled: Labelled) -> bool:
    """With few labels it takes minutes and gains next to nothing."""
    has_many = len(labelled.learnt) >= MANY_TEXTS
    if has_many and not find_spec("tensorflow"):
        log.warning("TensorFlow is not installed, so no network is trained. It would add a point.")
        return False
    return has_many


def _is_there(pattern: str) -> bool:
    path = Path(pattern).expanduser()
    return pattern == LEE or path.exists() or bool(glob.glob(str(path), recursive=True))


def _has_same_files(before: Mapping[str, Any], files: list[Path], others: list[Path]) -> bool:
    """By the digests that formats 4 and 5 took."""
    if "labels" in before:
        return bool(before["labels"] == content_digest(files + others))
    return [before.get("data.corpus"), before.get("data.dev")] == [
        *map(content_digest, (files, others))
    ]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=np.ndarray.tolist).encode()).hexdigest()


def _log_labels(labelled: Labelled) -> None:
    scoring = f"{len(labelled.dev.texts):,} held out"
    if labelled.cross_validation:
        scoring = "cross-validation"
    kinds = f"{len(labelled.names):,} kinds"
    if not labelled.head.is_exclusive:
        kinds += ", any number a text"
    sources = counted(len(labelled.learnt), "row")
    if labelled.described.texts:
        sources += f" and {counted(len(labelled.described.texts), 'text')} by data.classes"
    log.info(
        f"Labels: {kinds}; learning from {sources}, with {scoring} and "
        f"{labelled.unlabelled:,} unlabelled"
    )


def _log_teachers_fate(scores: dict[str, float], is_kept: bool) -> None:
    reason = "no labelled rows show that it can do without"
    if scores:
        reason = "it scores {kept} with it, and {dropped} without".format(**scores)
    if not is_kept:
        log.info(f"The model does not keep its teacher: {reason}")
        return
    log.info(
        f"The model keeps its teacher: {reason}. For a faster model that can be exported as ONNX "
        "or a SavedModel, train with teacher.keep=false"
    )
