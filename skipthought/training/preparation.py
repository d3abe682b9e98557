"""What training starts from: the corpus as ids, a teacher's targets, the word channel, vectors.

Each part gives the Cache its name, its inputs and a function that builds it. The inputs are stored
in made-from.json, and always begin with those of the corpus.
"""

from __future__ import annotations

import hashlib
from functools import partial
from pathlib import Path
from typing import Any, Iterator

import numpy as np

from skipthought.base.devices import Device, device_module, release_freed_memory
from skipthought.base.reading import read_json
from skipthought.base.schemas import as_list
from skipthought.base.word_vectors import WordVectors, read_vectors
from skipthought.base.writing import remove
from skipthought.config.schema import DEFAULT_SIZE, WORD_CHANNEL, Config, DataConfig
from skipthought.corpus.building import build_corpus
from skipthought.corpus.store import SIDES, Corpus
from skipthought.documents.given import as_path
from skipthought.documents.reading import identified_texts, read
from skipthought.model.member import Member
from skipthought.model.storage.bundle import Bundle, Fitted
from skipthought.model.storage.loading import load_bundles
from skipthought.model.storage.run import Run
from skipthought.model.storage.run_migrations import RULES_VERSION
from skipthought.network.network import EMBEDDING, TARGET_EMBEDDING
from skipthought.network.weights import Tensors
from skipthought.teachers.distilling import TeacherTargets, make_teacher_targets, teachers_words
from skipthought.teachers.reading import read_teacher
from skipthought.text.sentences import LATEST_VERSION
from skipthought.text.tokenizers import AnyTokenizer, new_tokenizer, stored_form
from skipthought.training.cache import EMBEDDING_PART, WORD_CHANNEL_PART, Cache, Inputs
from skipthought.training.embedding import build_embedding, check_size
from skipthought.training.sources import Sources, check_same_corpus
from skipthought.training.starting import starting_model
from skipthought.word_channel.fitting import (
    Limits,
    open_word_channel,
    train_word_channel,
    word_vectors,
)
from skipthought.word_channel.queries import Queries, read_queries

_EMBEDDING_FOLDERS = {EMBEDDING: EMBEDDING_PART, TARGET_EMBEDDING: "target-embedding"}
_NOT_IN_THE_CORPUS = {
    *("corpus", "dev", "max_length", "id_field", "queries"),
    *("label_field", "label_separator", "classes"),
}
_TARGETS = "lessons"
_UNFINISHED_TARGETS = "unfinished-lessons"


def prepared_parts(run: Run, config: Config) -> tuple[Corpus, Tensors, TeacherTargets | None]:
    """What a Plan is made of: the corpus, the first embeddings and a teacher's targets."""
    embeddings = {
        name: np.load(run.prepared / folder / "embedding.npy", mmap_mode="r")
        for name, folder in _EMBEDDING_FOLDERS.items()
        if (run.prepared / folder).exists()
    }
    targets = TeacherTargets.open(run.prepared / _TARGETS) if config.distils else None
    return Corpus.of_run(run.prepared), embeddings, targets


class Preparation:
    """Making one prepares the corpus. The other parts are made when they are asked for."""

    def __init__(
        self, run: Run, config: Config, sources: Sources, device: Device, is_resumed: bool
    ) -> None:
        """A run that is resumed keeps the parts that it was trained on."""
        self._run = run
        self.config = config
        self.cache = Cache(run)
        self.xp = device_module(device)
        self._sources = sources
        self._is_resumed = is_resumed
        self._teacher: Bundle | None = None
        self._vectors: WordVectors | None = None
        self.corpus_inputs = self.cache.inputs_of(SIDES[0])
        trained = None
        if not self._was_trained_on(SIDES[0]):
            if is_resumed and run.model.exists():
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

    def teacher_targets(self) -> TeacherTargets | None:
        if not self.config.distils:
            return None
        size = self.config.distilled_size

        def build(folder: Path) -> None:
            shards = self.cache.unfinished_part(_UNFINISHED_TARGETS, self.corpus_inputs)
            budget = self.config.teacher.budget
            teacher = Member(self.teacher(), self.xp)
            make_teacher_targets(folder, shards, teacher, self.corpus, budget, size)

        inputs = {**self.corpus_inputs, "size": size}
        part = self.cache.part(_TARGETS, inputs, build)
        remove(self._run.prepared / _UNFINISHED_TARGETS)
        return TeacherTargets.open(part)

    def word_channel(self) -> Fitted | None:
        config = self.config
        if not config.trains_word_channel or not self.corpus.has_forms:
            return None
        if config.train.start_from and self._was_trained_on(WORD_CHANNEL_PART):
            return open_word_channel(self._run.prepared / WORD_CHANNEL_PART)
        earlier = starting_model(config)
        targets = self.teacher_targets()

        def build(folder: Path) -> None:
            queries = _corpus_queries(config.data) if config.data.queries else None
            train_word_channel(folder, self.corpus, config, earlier, targets, queries)
            release_freed_memory()

        inputs = {
            **self.corpus_inputs,
            "seed": config.seed,
            "size": config.embedding.size or DEFAULT_SIZE,
            "limits": list(Limits.of(config)),
            "start": earlier and earlier.fingerprint(),
            "data.queries": self._sources.queries_digest,
            "data.id_field": config.data.id_field,
        }
        return open_word_channel(self.cache.part(WORD_CHANNEL_PART, inputs, build))

    def prepare_network(self) -> None:
        """Prepares all that a network needs."""
        self.teacher_targets()
        for name, side in zip(_EMBEDDING_FOLDERS.values(), (self.corpus, self.corpus.targets)):
            if side and not self._was_trained_on(name):
                build = partial(self._build_embedding, side)
                self.cache.part(name, self._embedding_inputs(), build)
        self._vectors = None  # a file of them can be gigabytes

    def coverage(self) -> dict[str, Any]:
        """The size of the network's first word vectors, and how much of the corpus they cover."""
        folder = self._run.prepared / EMBEDDING_PART
        size = np.load(folder / "embedding.npy", mmap_mode="r").shape[1]
        return {"size": size, **read_json(folder / "coverage.json")}

    def _was_trained_on(self, name: str) -> bool:
        return self._is_resumed and (self._run.prepared / name).exists()

    def _new_corpus_inputs(self, tokenizer: AnyTokenizer) -> Inputs:
        config = self.config
        teacher = None
        if config.teacher.model:
            fingerprint = self.teacher().fingerprint()
            teacher = [fingerprint, config.teacher.keep, config.teacher.budget]
        return {
            "rules": RULES_VERSION,
            **self._sources.texts.digests,
            **config.data.model_dump(exclude=_NOT_IN_THE_CORPUS),
            "tokenizer": hashlib.sha256(repr(stored_form(tokenizer)).encode()).hexdigest(),
            "for": [config.trains_word_channel, config.trains_network],
            "by_rows": bool(config.data.label_field) or None,
            "teacher": teacher,
        }

    def _prepare_corpus(self, tokenizer_version: int) -> None:
        config = self.config
        texts = self._sources.texts
        tokenizer = new_tokenizer(config.data.tokenizer, config.data.lowercase, tokenizer_version)
        # The teacher and the vectors are read now, so that a bad one is met early.
        self.corpus_inputs = self._new_corpus_inputs(tokenizer)
        if not self.cache.holder(EMBEDDING_PART, self._embedding_inputs()):
            self._file_vectors()
        words = None
        if config.distils:
            words = partial(teachers_words, self.teacher().lexicon.teacher)  # type: ignore[arg-type]
        for side, name in enumerate(SIDES if config.data.format == "pairs" else SIDES[:1]):
            build = partial(
                build_corpus,
                config,
                tokenizer,
                texts.files,
                texts.dev_files,
                texts.reading,
                side,
                words,
            )
            tokenizer = Corpus(self.cache.part(name, self.corpus_inputs, build)).tokenizer
        self.cache.keep_only(self.corpus_inputs)

    def _embedding_inputs(self) -> Inputs:
        config = self.config
        earlier = starting_model(config)
        return {
            **self.corpus_inputs,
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


def _corpus_queries(data: DataConfig) -> Queries:
    def documents() -> Iterator[tuple[str, str]]:
        """They have the ids that `index` would give them."""
        paths = list(map(as_path, as_list(data.corpus)))
        found = identified_texts(read(paths, data.reading, "data.corpus", is_logged=False))
        return ((each.id, each.text) for each in found if each.text)

    return read_queries(data, documents)
