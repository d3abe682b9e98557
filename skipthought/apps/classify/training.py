"""Trains a classifier: the framework's training, with the labels read first and learnt last."""

from __future__ import annotations

import hashlib
import pickle
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Mapping, Sequence

from skipthought.apps.classify.classes import topic_classes
from skipthought.apps.classify.features import teacher_vectors
from skipthought.apps.classify.fitting import ClassifierFitter
from skipthought.apps.classify.label_reading import read_labelled
from skipthought.apps.classify.labelled import Labelled
from skipthought.apps.classify.parts import NETWORK, TEACHER_PART
from skipthought.apps.classify.plan import LabelPlan
from skipthought.base.cluster import Cluster
from skipthought.base.console import counted, listed, log
from skipthought.base.devices import Device
from skipthought.base.errors import UserError
from skipthought.base.schemas import as_list
from skipthought.base.threads import choose_kernels
from skipthought.base.writing import write_json, write_text
from skipthought.config.parsing import config_yaml
from skipthought.config.resolving import with_overrides
from skipthought.config.schema import Config
from skipthought.documents.document import Reading
from skipthought.documents.files import content_digest
from skipthought.documents.reading import read
from skipthought.estimator.plan import Plan
from skipthought.model.api import Model, load
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.loading import load_bundles
from skipthought.model.storage.run import Run
from skipthought.model.storage.run_migrations import MADE_FROM, RULES_VERSION, restamp
from skipthought.model.storage.saving import check_bundle_target
from skipthought.network.weights import Tensors
from skipthought.text.repeats import text_key
from skipthought.training.bundler import Bundler, with_teacher
from skipthought.training.cache import Cache, Inputs
from skipthought.training.preparation import prepared_parts
from skipthought.training.settings import has_started, locked_with_config, saved_config
from skipthought.training.sources import check_sources, find_sources, find_texts
from skipthought.training.starting import starting_model
from skipthought.training.trainer import Trainer


class ClassifierTrainer(Trainer):
    def __init__(self, run: Run, config: Config, device: Device = "cpu") -> None:
        data = config.data
        texts = find_texts(data)
        given = [*as_list(data.corpus), *as_list(data.dev or [])]
        named = {Path(path).expanduser() for path in given}
        files = [*texts.files, *texts.dev_files]
        reading = texts.reading._replace(in_folders=frozenset(files) - named)
        inputs = {
            "label_field": data.label_field,
            "labels": content_digest([*files, *([Path(data.classes)] if data.classes else [])]),
            "separator": data.label_separator,
        }
        corpora = {"data.corpus": texts.files, "data.dev": texts.dev_files}
        digests = {key: _texts_digest(paths, reading) for key, paths in corpora.items()}
        _migrate_labels(run, texts.digests, digests, inputs)
        texts = texts._replace(reading=reading, digests=digests)
        before = Cache(run).inputs_of(run.labelled.name)
        is_same = all(before.get(key) == value for key, value in inputs.items())
        labelled = None
        if not is_same:
            labelled = read_labelled(*texts[:2], data, reading, topic_classes(data))
            if before and has_started(run):
                check_sources(run, data, find_sources(config, texts), is_resumed=True)
                _check_lost_labels(run, config, labelled)
                config = _start_again(run, config)
        super().__init__(run, config, device, texts)

        def build(folder: Path) -> None:
            (labelled or read_labelled(*texts[:2], data, reading, topic_classes(data))).save(folder)

        inputs = {**self.preparation.corpus_inputs, **inputs}
        self.labelled = Labelled.open(self.preparation.cache.part(run.labelled.name, inputs, build))
        _log_labels(self.labelled)

    def fit_words(self, bundler: Bundler) -> None:
        teacher = self.config.teacher
        is_asked = teacher.model and (teacher.keep or self.labelled.pool)
        vectors = partial(teacher_vectors, self.preparation) if is_asked else None
        words = bundler.without_network() if bundler.words else None
        self._fitter = ClassifierFitter(words, self.labelled, self.run, vectors, teacher.keep)
        if self.config.trains_network and not self.run.progress().step:
            # Beside the labelled rows, where every worker of a cluster finds the guesses.
            self._fitter.rows_for_network().save(self.run.labelled)

    def train_network(
        self, plan: Plan, bundler: Bundler, cluster: Cluster | None, hooks: Sequence[Any]
    ) -> bool:
        from skipthought.apps.classify.network import out_of_fold_logits

        run = self.run
        is_validated = run.progress().step and NETWORK in run.out_of_fold_logits()
        if isinstance(plan, LabelPlan) and plan.is_cross_validated and not is_validated:
            run.add_out_of_fold_logits(out_of_fold_logits(plan, self.first_weights))
        return super().train_network(plan, bundler, cluster, hooks)

    def finished(self, bundle: Bundle, is_best: bool = True) -> Bundle:
        fitted = self._fitter.fit(bundle, is_best)
        if TEACHER_PART in fitted.entries["classifier"]["parts"]:
            bundle = with_teacher(bundle, self.preparation.teacher())
        provenance = {**bundle.manifest.provenance, **fitted.provenance}
        return bundle.changed(fitted.files, fitted.tensors, **fitted.entries, provenance=provenance)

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


def train_classifier(texts: Any, labels: Any, overrides: Mapping[str, Any]) -> Model:
    """The recipe `classify`, with no report, in a folder that is then removed."""
    choose_kernels()
    with TemporaryDirectory() as folder:
        run = Run(Path(folder) / "run")
        overrides = {**overrides, "data.corpus": texts}
        with locked_with_config("classify", overrides, run, labels) as config:
            if not ClassifierTrainer(run, config).train():
                raise KeyboardInterrupt
        return pickle.loads(pickle.dumps(load(run.path)))  # a copy that maps none of the files


def _migrate_labels(run: Run, of_bytes: Inputs, of_texts: Inputs, inputs: Inputs) -> None:
    """An earlier release took its digests of the same files in another way."""
    before = Cache(run).inputs_of(run.labelled.name)
    if before and "labels" not in before and of_bytes.items() <= before.items():
        write_json(run.labelled / MADE_FROM, {**before, **inputs})
        restamp(run.prepared, of_texts)
    elif before.get("labels") == inputs["labels"] and before["rules"] < RULES_VERSION:
        restamp(run.prepared, of_texts)


def _start_again(run: Run, config: Config) -> Config:
    """Forgets what was learnt from the labels."""
    check_bundle_target(run.model, "Move your own files out of it: training replaces it.")
    log.info("The labels have changed. Learning them again, and keeping all that needs none")
    if config.train.decay_steps == run.progress().step:
        config = with_overrides(config, {"train.decay_steps": None})  # it was worked out
    run.discard_training()
    write_text(run.config, config_yaml(config))
    return config


def _check_lost_labels(run: Run, config: Config, labelled: Labelled) -> None:
    before = Labelled.open(run.labelled).rows.texts
    if len(labelled.rows.texts) >= len(before):
        return
    lost = counted(len(set(before) - set(labelled.rows.texts)), "text")
    named = as_list(config.data.corpus)
    earlier = as_list(saved_config(run).data.corpus)
    dropped = [Path(path).name for path in earlier if path not in named]
    if dropped and set(named) & set(earlier):
        raise UserError(
            f"data.corpus no longer names {listed(dropped)}, so {lost} would lose labels. "
            "Name every file, or choose another --run-dir."
        )
    log.warning(f"{lost} had a label, and no longer do.")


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


def _texts_digest(files: Sequence[Path], reading: Reading) -> str:
    """It changes with the texts, but not with their labels, their order or their repeats."""
    documents = read(files, reading.without_labels(), is_logged=False)
    keys = {text_key(document.text) for document in documents if not document.is_blank}
    return hashlib.sha256(b"".join(sorted(keys))).hexdigest()
