"""What training starts from: the corpus as ids, a teacher's targets, the word channel, vectors.

Each part gives the Cache its name, its inputs and a function that builds it. The inputs are stored
in made-from.json, and always begin with those of the corpus.
"""

from __future__ import annotations

import hashlib
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

import numpy as np
from safetensors.numpy import load_file, save_file

from skipthought.apps.classify.label_reading import read_labelled
from skipthought.apps.classify.labelled import LABELLED_PART, Labelled
from skipthought.apps.classify.plan import LabelPlan
from skipthought.apps.classify.teacher_vectors import save_teacher_vectors, stored_teacher_vectors
from skipthought.apps.classify.topic_labels import topic_classes
from skipthought.base.console import log
from skipthought.base.devices import Device, device_module, release_freed_memory
from skipthought.base.reading import read_json
from skipthought.base.schemas import as_list
from skipthought.base.word_vectors import WordVectors, read_vectors
from skipthought.base.writing import remove, write_text
from skipthought.config.parsing import config_yaml
from skipthought.config.resolving import settings_of, with_overrides
from skipthought.config.schema import DEFAULT_SIZE, FILE_KEYS, WORD_CHANNEL, Config, DataConfig
from skipthought.corpus.building import build_corpus
from skipthought.corpus.store import SIDES, Corpus
from skipthought.documents.files import RULES_VERSION
from skipthought.documents.given import as_path
from skipthought.documents.reading import identified_texts, read
from skipthought.estimator.plan import Plan
from skipthought.model.member import Member
from skipthought.model.storage.bundle import Bundle, Fitted
from skipthought.model.storage.loading import load_bundles
from skipthought.model.storage.manifest import WEIGHTS
from skipthought.model.storage.outputs import check_not_read
from skipthought.model.storage.run import Run
from skipthought.model.storage.saving import check_bundle_target
from skipthought.network.network import EMBEDDING, TARGET_EMBEDDING
from skipthought.network.weights import Tensors
from skipthought.teachers.distilling import TeacherTargets, make_teacher_targets, teachers_words
from skipthought.teachers.keeping import read_teacher
from skipthought.text.sentences import LATEST_VERSION
from skipthought.text.tokenizers import AnyTokenizer, new_tokenizer, stored_form
from skipthought.training.cache import Cache, Inputs
from skipthought.training.embedding import build_embedding, check_size
from skipthought.training.resuming import check_lost_labels, check_same_corpus, check_same_sources
from skipthought.training.settings import cannot_resume, has_started
from skipthought.training.sources import Sources, find_sources
from skipthought.training.starting import starting_model
from skipthought.word_channel.fitting import (
    Limits,
    open_word_channel,
    train_word_channel,
    word_vectors,
)
from skipthought.word_channel.queries import Queries, read_queries

_EMBEDDING_FOLDERS = {EMBEDDING: "embedding", TARGET_EMBEDDING: "target-embedding"}
_NOT_IN_THE_CORPUS = {
    *("corpus", "dev", "max_length", "id_field", "queries"),
    *("label_field", "label_separator", "classes"),
}
_WORD_CHANNEL = "word-channel"
_TEACHER_VECTORS = "teacher-vectors"
_PRETRAINED = "pretrained-network"
# Files count by their content, and the limits by the number of steps that they come to.
_NOT_OF_PRETRAINING = {
    *FILE_KEYS,
    *("data.label_field", "data.label_separator", "data.id_field", "embedding.expand"),
    *("train.max_steps", "train.max_epochs", "train.decay_steps", "train.patience"),
    *("train.checkpoint_every", "train.keep_checkpoints", "train.log_every"),
}
_TARGETS = "lessons"
_UNFINISHED_TARGETS = "unfinished-lessons"


def prepared_plan(run: Run, config: Config) -> Plan:
    """From what is in the folder already. It writes nothing."""
    embeddings = {
        name: np.load(run.prepared / folder / "embedding.npy", mmap_mode="r")
        for name, folder in _EMBEDDING_FOLDERS.items()
        if (run.prepared / folder).exists()
    }
    targets = TeacherTargets.open(run.prepared / _TARGETS) if config.distils else None
    corpus = Corpus.of_run(run.prepared)
    arguments = (config, corpus, embeddings, targets, run.progress().method)
    if config.data.label_field:
        return LabelPlan(Labelled.open(run.labelled), *arguments)
    return Plan(*arguments)


class Preparation:
    """Making one prepares the corpus. The other parts are made when they are asked for."""

    def __init__(self, run: Run, config: Config, device: Device = "cpu") -> None:
        self._run = run
        self.config = config
        self._cache = Cache(run)
        self._xp = device_module(device)
        self._has_started = has_started(run)
        self._teacher: Bundle | None = None
        self._labelled: Labelled | None = None
        self._vectors: WordVectors | None = None
        self._corpus_inputs = self._cache.inputs_of(SIDES[0]) if self._has_started else {}
        self._rules = self._corpus_inputs.get("rules", 0) if self._corpus_inputs else RULES_VERSION
        self._sources = self._found_sources()
        for part in (run.prepared, run.checkpoints):  # training removes what it does not know there
            check_not_read(part, [*self._sources.files, *self._sources.dev_files])
        if self._has_started:
            self._check_sources()
        if self._has_started and self._have_labels_changed():
            self._start_again()
        trained = None
        if not self._was_trained_on(SIDES[0]):
            if self._has_started and run.model.exists():
                (trained,) = load_bundles(run.model)
            self._prepare_corpus(trained.manifest.tokenizer.version if trained else LATEST_VERSION)
        self.corpus = Corpus.of_run(run.prepared)
        if trained:
            check_same_corpus(run, self.corpus, trained)

    def teacher(self) -> Bundle:
        """Each job runs it as a Member of its own, so that ONNX Runtime's memory is then freed."""
        if not self._teacher:
            self._teacher = read_teacher(self.config)
        return self._teacher

    def labelled(self) -> Labelled | None:
        if not self.config.data.label_field:
            return None

        def build(folder: Path) -> None:
            (self._labelled or self._read_labelled()).save(folder)

        part = self._cache.part(LABELLED_PART, self._label_inputs(), build)
        self._labelled = self._labelled or Labelled.open(part)
        return self._labelled

    def keep_guesses(self, labelled: Labelled) -> None:
        """Beside the labelled rows, where every worker of a cluster finds them."""
        if not self._has_started or self._sources.labels_digest:  # an earlier release's stay
            labelled.save(self._run.labelled)

    def teacher_vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Those of the first call are kept, because other labels bring much the same texts."""

        teacher = Member(self.teacher(), self._xp)

        def build(folder: Path) -> None:
            save_teacher_vectors(folder, teacher, texts)

        part = self._cache.part(_TEACHER_VECTORS, self._corpus_inputs, build)
        return stored_teacher_vectors(part, teacher, texts)

    def pretrained(self, plan: LabelPlan, train: Callable[[], Tensors]) -> Tensors:
        """The network's weights after it has trained on the text alone."""
        settings = settings_of(plan.config).items()
        inputs = {
            **self._embedding_inputs(),
            **{key: value for key, value in settings if key not in _NOT_OF_PRETRAINING},
            "steps": plan.pretraining_steps,
        }
        part = self._cache.part(
            _PRETRAINED, inputs, lambda at: save_file(train(), str(at / WEIGHTS))
        )
        return load_file(str(part / WEIGHTS))

    def teacher_targets(self) -> TeacherTargets | None:
        if not self.config.distils:
            return None
        size = self.config.distilled_size

        def build(folder: Path) -> None:
            shards = self._cache.unfinished_part(_UNFINISHED_TARGETS, self._corpus_inputs)
            budget = self.config.teacher.budget
            teacher = Member(self.teacher(), self._xp)
            make_teacher_targets(folder, shards, teacher, self.corpus, budget, size)

        inputs = {**self._corpus_inputs, "size": size}
        part = self._cache.part(_TARGETS, inputs, build)
        remove(self._run.prepared / _UNFINISHED_TARGETS)
        return TeacherTargets.open(part)

    def word_channel(self) -> Fitted | None:
        config = self.config
        if not config.trains_word_channel or not self.corpus.has_forms:
            return None
        if config.train.start_from and self._was_trained_on(_WORD_CHANNEL):
            return open_word_channel(self._run.prepared / _WORD_CHANNEL)
        earlier = starting_model(config)
        targets = self.teacher_targets()

        def build(folder: Path) -> None:
            queries = _corpus_queries(config.data) if config.data.queries else None
            train_word_channel(folder, self.corpus, config, earlier, targets, queries)
            release_freed_memory()

        inputs = {
            **self._corpus_inputs,
            "seed": config.seed,
            "size": config.embedding.size or DEFAULT_SIZE,
            "limits": list(Limits.of(config)),
            "start": earlier and earlier.fingerprint(),
            "data.queries": self._sources.queries_digest,
            "data.id_field": config.data.id_field,
        }
        return open_word_channel(self._cache.part(_WORD_CHANNEL, inputs, build))

    def plan(self) -> Plan:
        """Prepares all that a network needs."""
        self.teacher_targets()
        self.labelled()
        for name, side in zip(_EMBEDDING_FOLDERS.values(), (self.corpus, self.corpus.targets)):
            if side and not self._was_trained_on(name):
                build = partial(self._build_embedding, side)
                self._cache.part(name, self._embedding_inputs(), build)
        self._vectors = None  # a file of them can be gigabytes
        return prepared_plan(self._run, self.config)

    def coverage(self) -> dict[str, Any]:
        """The size of the network's first word vectors, and how much of the corpus they cover."""
        folder = self._run.prepared / _EMBEDDING_FOLDERS[EMBEDDING]
        size = np.load(folder / "embedding.npy", mmap_mode="r").shape[1]
        return {"size": size, **read_json(folder / "coverage.json")}

    def _found_sources(self) -> Sources:
        sources = find_sources(self.config, self._rules)
        before = self._cache.inputs_of(LABELLED_PART).get("labels")
        if self._rules < RULES_VERSION and before and before == sources.labels_digest:
            # The files are unchanged, though a later release may read other text in them.
            digests = {key: self._corpus_inputs[key] for key in sources.text_digests}
            return sources._replace(text_digests=digests)
        return sources

    def _read_labelled(self) -> Labelled:
        data = self.config.data
        files, dev_files, reading, *_ = self._sources
        return read_labelled(files, dev_files, data, reading, topic_classes(data))

    def _label_inputs(self) -> Inputs:
        data = self.config.data
        inputs = {**self._corpus_inputs, "label_field": data.label_field}
        if self._sources.labels_digest:
            inputs.update(labels=self._sources.labels_digest, separator=data.label_separator)
        elif data.classes or data.label_separator != "auto":
            raise cannot_resume(self._run, "an earlier release read its labels")
        return inputs

    def _have_labels_changed(self) -> bool:
        before = self._cache.inputs_of(LABELLED_PART)
        return "labels" in before and before != self._label_inputs()

    def _start_again(self) -> None:
        """Forgets what was learnt from the labels, once the new ones have been read."""
        self._labelled = self._read_labelled()
        check_lost_labels(self._run, self.config, self._labelled)
        check_bundle_target(self._run.model, "Move your own files out of it: training replaces it.")
        log.info("The labels have changed. Learning them again, and keeping all that needs none")
        if self.config.train.decay_steps == self._run.progress().step:
            self.config = with_overrides(self.config, {"train.decay_steps": None})  # worked out
        self._run.discard_training()
        write_text(self._run.config, config_yaml(self.config))
        self._has_started = False

    def _was_trained_on(self, name: str) -> bool:
        return self._has_started and (self._run.prepared / name).exists()

    def _new_corpus_inputs(self, tokenizer: AnyTokenizer) -> Inputs:
        config = self.config
        teacher = None
        if config.teacher.model:
            fingerprint = self.teacher().fingerprint()
            teacher = [fingerprint, config.teacher.keep, config.teacher.budget]
        return {
            "rules": self._rules,
            **self._sources.text_digests,
            **config.data.model_dump(exclude=_NOT_IN_THE_CORPUS),
            "tokenizer": hashlib.sha256(repr(stored_form(tokenizer)).encode()).hexdigest(),
            "for": [config.trains_word_channel, config.trains_network],
            "by_rows": bool(config.data.label_field) or None,
            "teacher": teacher,
        }

    def _prepare_corpus(self, tokenizer_version: int) -> None:
        config = self.config
        sources = self._sources
        tokenizer = new_tokenizer(config.data.tokenizer, config.data.lowercase, tokenizer_version)
        # The teacher, the labels and the vectors are read now, so that a bad one is met early.
        self._corpus_inputs = self._new_corpus_inputs(tokenizer)
        self.labelled()
        if not self._cache.holder(_EMBEDDING_FOLDERS[EMBEDDING], self._embedding_inputs()):
            self._file_vectors()
        words = None
        if config.distils:
            words = partial(teachers_words, self.teacher().lexicon.teacher)  # type: ignore[arg-type]
        for side, name in enumerate(SIDES if config.data.format == "pairs" else SIDES[:1]):
            build = partial(
                build_corpus,
                config,
                tokenizer,
                sources.files,
                sources.dev_files,
                sources.reading,
                side,
                words,
            )
            self._cache.part(name, self._corpus_inputs, build)
        self._cache.keep_only(self._corpus_inputs)

    def _embedding_inputs(self) -> Inputs:
        config = self.config
        earlier = starting_model(config)
        return {
            **self._corpus_inputs,
            "embedding.init": self._sources.init,
            "seed": config.seed,
            "size": config.embedding.size or (None if self._sources.vector_file else DEFAULT_SIZE),
            "start": earlier and earlier.fingerprint(),
            "data.queries": self._sources.queries_digest,
            "data.id_field": config.data.id_field,
            "limits": list(Limits.of(config)) if config.embedding.init == WORD_CHANNEL else None,
        }

    def _build_embedding(self, side: Corpus, folder: Path) -> None:
        config = self.config
        vectors = self._file_vectors()
        channel = self.word_channel() if config.embedding.init == WORD_CHANNEL else None
        if channel:
            vectors = word_vectors(channel, side.vocabulary.words)
        size = config.embedding.size or DEFAULT_SIZE
        earlier = starting_model(config)
        shape = earlier.manifest.architecture if earlier else None
        was_distilled = earlier and earlier.manifest.terms and earlier.manifest.terms.taught_size
        if shape and (shape.projection or was_distilled or config.distils):
            size = shape.embedding_size  # it is not the word channel's
        is_target = side is not self.corpus
        build_embedding(folder, config, side, vectors, size, is_target)

    def _file_vectors(self) -> WordVectors | None:
        if self._sources.vector_file and self._vectors is None:
            self._vectors = check_size(self.config, read_vectors(self._sources.vector_file))
        return self._vectors

    def _check_sources(self) -> None:
        before = {**self._corpus_inputs, **self._cache.inputs_of(_EMBEDDING_FOLDERS[EMBEDDING])}
        check_same_sources(self._run, self._sources, before)
        queries_before = self._cache.inputs_of(_WORD_CHANNEL).get("data.queries")
        if self._was_trained_on(_WORD_CHANNEL) and queries_before != self._sources.queries_digest:
            raise cannot_resume(self._run, "data.queries has changed")


def _corpus_queries(data: DataConfig) -> Queries:
    def documents() -> Iterator[tuple[str, str]]:
        """They have the ids that `index` would give them."""
        paths = list(map(as_path, as_list(data.corpus)))
        found = identified_texts(read(paths, data.reading, "data.corpus", is_logged=False))
        return ((each.id, each.text) for each in found if each.text)

    return read_queries(data, documents)
