"""What training starts from: the corpus as ids, a teacher's targets, the word channel, vectors."""

from __future__ import annotations

import hashlib
import os
from functools import partial
from pathlib import Path
from typing import Any, Iterator

import numpy as np

from skipthought.config.schema import DEFAULT_SIZE, WORD_CHANNEL, Config, DataConfig, PairFiles
from skipthought.corpus.building import build_corpus
from skipthought.corpus.labelled import LABELLED_PART, Labelled, read_labelled
from skipthought.corpus.queries import Queries, read_queries
from skipthought.corpus.store import SIDES, Corpus
from skipthought.corpus.teacher_targets import TeacherTargets
from skipthought.documents.finding import RULES_VERSION, FileFinder, content_digest
from skipthought.documents.reading import read
from skipthought.estimator.plan import Plan
from skipthought.files.reading import read_json
from skipthought.files.word_vectors import WordVectors, locate_vectors, read_vectors
from skipthought.files.writing import remove
from skipthought.member import Member
from skipthought.modeling.network import EMBEDDING, TARGET_EMBEDDING
from skipthought.search.entries import Entries
from skipthought.storage.bundle import Bundle
from skipthought.storage.loading import load_bundles
from skipthought.storage.run import Run
from skipthought.system.console import log
from skipthought.system.devices import Device, device_module
from skipthought.system.errors import UserError
from skipthought.system.memory import release_freed_memory
from skipthought.text.sentences import LATEST_VERSION
from skipthought.text.tokenizers import new_tokenizer, stored_form
from skipthought.training.cache import Cache
from skipthought.training.channels import Fitted
from skipthought.training.channels.teacher import read_teacher
from skipthought.training.channels.word.fitting import (
    Limits,
    open_word_channel,
    train_word_channel,
    word_vectors,
)
from skipthought.training.distillation.spreading import with_guessed_labels
from skipthought.training.distillation.targets import make_teacher_targets
from skipthought.training.distillation.texts import teachers_words
from skipthought.training.embedding import build_embedding, check_size
from skipthought.training.settings import cannot_resume, has_started
from skipthought.training.starting import earlier_model

_EMBEDDING_FOLDERS = {EMBEDDING: "embedding", TARGET_EMBEDDING: "target-embedding"}
_NOT_IN_THE_CORPUS = {"corpus", "dev", "max_length", "label_field", "id_field", "queries"}
_WORD_CHANNEL = "word-channel"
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
    labelled = Labelled.open(run.prepared / LABELLED_PART) if config.data.label_field else None
    return Plan(config, Corpus.of_run(run.prepared), embeddings, targets, labelled)


class Preparation:
    """Making one prepares the corpus. The other parts are made when they are asked for."""

    def __init__(self, run: Run, config: Config, device: Device = "cpu") -> None:
        self._run = run
        self.config = config
        self._cache = Cache(run)
        self._xp = device_module(device)
        self._has_started = has_started(run)
        self._teacher: Member | None = None
        self._vectors: WordVectors | None = None
        made_from = self._cache.inputs_of(SIDES[0]) if self._has_started else {}
        rules = made_from.get("rules", 0) if made_from else RULES_VERSION
        self._files = files, dev_files = _corpus_files(config, rules)
        self._queries = None
        if config.data.queries:
            self._queries = content_digest([Path(config.data.queries)])
        contents = {"data.corpus": content_digest(files), "data.dev": content_digest(dev_files)}
        self._vector_file = None
        self._init = config.embedding.init
        if config.has_pretrained_vectors:
            self._vector_file = locate_vectors(self._init, "embedding.init")
            self._init = content_digest([self._vector_file])
        if self._has_started:
            self._check_contents({**contents, "embedding.init": self._init})
            if (
                self._cache.inputs_of(_WORD_CHANNEL).get("data.queries") != self._queries
                and (run.prepared / _WORD_CHANNEL).exists()
            ):
                raise cannot_resume(run, "data.queries has changed")
        trained = None
        if self._has_started and (run.prepared / SIDES[0]).exists():
            self._inputs = self._cache.inputs_of(SIDES[0])
        else:
            if self._has_started and run.model.exists():
                (trained,) = load_bundles(run.model)
            version = trained.manifest.tokenizer.version if trained else LATEST_VERSION
            self._prepare_corpus(files, dev_files, contents, version)
        self.corpus = Corpus.of_run(run.prepared)
        if trained:
            self._check_against(trained)

    def teacher(self) -> Member:
        if not self._teacher:
            self._teacher = Member(read_teacher(self.config), self._xp)
        return self._teacher

    def labelled(self) -> Labelled | None:
        data = self.config.data
        if not data.label_field:
            return None

        def build(folder: Path) -> None:
            labelled, unlabelled = read_labelled(*self._files, data)
            if self.config.teacher.model:
                labelled = with_guessed_labels(labelled, unlabelled, self.teacher())
            labelled.save(folder)

        inputs = {**self._inputs, "label_field": data.label_field}
        return Labelled.open(self._cache.part(LABELLED_PART, inputs, build))

    def teacher_targets(self) -> TeacherTargets | None:
        if not self.config.distils:
            return None
        budget = self.config.teacher.budget
        size = self.config.distilled_size

        def build(folder: Path) -> None:
            shards = self._cache.unfinished_part(_UNFINISHED_TARGETS, self._inputs)
            make_teacher_targets(folder, shards, self.teacher(), self.corpus, budget, size)

        part = self._cache.part(_TARGETS, {**self._inputs, "size": size}, build)
        remove(self._run.prepared / _UNFINISHED_TARGETS)
        return TeacherTargets.open(part)

    def word_channel(self) -> Fitted | None:
        config = self.config
        if not config.trains_word_channel or not self.corpus.has_forms:
            return None
        start = config.train.start_from
        part = self._run.prepared / _WORD_CHANNEL
        if start and self._has_started and part.exists():
            return open_word_channel(part)
        earlier = earlier_model(start) if start else None
        targets = self.teacher_targets()

        def build(folder: Path) -> None:
            queries = _corpus_queries(config.data) if config.data.queries else None
            train_word_channel(folder, self.corpus, config, earlier, targets, queries)
            release_freed_memory()

        inputs = {
            **self._inputs,
            "seed": config.seed,
            "size": config.embedding.size or DEFAULT_SIZE,
            "limits": list(Limits.of(config)),
            "start": earlier and earlier.fingerprint(),
            "data.queries": self._queries,
            "data.id_field": config.data.id_field,
        }
        return open_word_channel(self._cache.part(_WORD_CHANNEL, inputs, build))

    def plan(self) -> Plan:
        """Prepares all that a network needs."""
        self.teacher_targets()
        self.labelled()
        for name, side in zip(_EMBEDDING_FOLDERS.values(), (self.corpus, self.corpus.targets)):
            if side and not (self._has_started and (self._run.prepared / name).exists()):
                build = partial(self._build_embedding, side)
                self._cache.part(name, self._embedding_inputs(), build)
        self._vectors = None  # a file of them can be gigabytes
        return prepared_plan(self._run, self.config)

    def coverage(self) -> dict[str, Any]:
        """The size of the network's first word vectors, and how much of the corpus they cover."""
        folder = self._run.prepared / _EMBEDDING_FOLDERS[EMBEDDING]
        size = np.load(folder / "embedding.npy", mmap_mode="r").shape[1]
        return {"size": size, **read_json(folder / "coverage.json")}

    def _prepare_corpus(
        self, files: list[Path], dev_files: list[Path], contents: dict[str, str], version: int
    ) -> None:
        config = self.config
        data = self.config.data
        teacher = self.config.teacher
        tokenizer = new_tokenizer(data.tokenizer, data.lowercase, version)
        words = None
        self._inputs = {
            "rules": RULES_VERSION,
            **contents,
            **data.model_dump(exclude=_NOT_IN_THE_CORPUS),
            "tokenizer": hashlib.sha256(repr(stored_form(tokenizer)).encode()).hexdigest(),
            "for": [config.trains_word_channel, config.trains_network],
            "teacher": None,
        }
        # The teacher, the labels and the vectors are read now, so that a bad one is met early.
        if teacher.model:
            fingerprint = self.teacher().bundle.fingerprint()
            self._inputs["teacher"] = [fingerprint, teacher.keep, teacher.budget]
        self.labelled()
        if config.distils:
            words = partial(teachers_words, self.teacher().lexicon.teacher)  # type: ignore[arg-type]
        if not self._cache.holder(_EMBEDDING_FOLDERS[EMBEDDING], self._embedding_inputs()):
            self._file_vectors()
        for side, name in enumerate(SIDES if data.format == "pairs" else SIDES[:1]):
            build = partial(build_corpus, config, tokenizer, files, dev_files, side, words)
            self._cache.part(name, self._inputs, build)
        self._cache.keep_only(self._inputs)

    def _build_embedding(self, side: Corpus, folder: Path) -> None:
        config = self.config
        vectors = self._file_vectors()
        channel = self.word_channel() if config.embedding.init == WORD_CHANNEL else None
        if channel:
            vectors = word_vectors(channel, side.vocabulary.words)
        size = config.embedding.size or DEFAULT_SIZE
        start = config.train.start_from
        earlier = earlier_model(start).manifest.architecture if start else None
        if earlier and (earlier.projection or config.distils):
            size = earlier.embedding_size  # it is not the word channel's
        build_embedding(folder, config, side, vectors, size, side is not self.corpus)

    def _embedding_inputs(self) -> dict[str, Any]:
        return {
            **self._inputs,
            "embedding.init": self._init,
            "seed": self.config.seed,
            "size": self.config.embedding.size or (None if self._vector_file else DEFAULT_SIZE),
            "start": self.config.train.start_from,
            "data.queries": self._queries,
            "limits": Limits.of(self.config).steps if self.config.data.label_field else None,
        }

    def _file_vectors(self) -> WordVectors | None:
        if self._vector_file and self._vectors is None:
            self._vectors = check_size(self.config, read_vectors(self._vector_file))
        return self._vectors

    def _check_contents(self, contents: dict[str, str]) -> None:
        before = self._cache.inputs_of(SIDES[0])
        before.update(self._cache.inputs_of(_EMBEDDING_FOLDERS[EMBEDDING]))
        changed = [key for key, content in contents.items() if before.get(key, content) != content]
        if changed:
            raise cannot_resume(self._run, f"the content of {' and '.join(changed)} has changed")

    def _check_against(self, trained: Bundle) -> None:
        """`prepared/` was made again. It must be of the text that the model was trained on."""
        lexicon = trained.lexicon
        recorded = trained.manifest.provenance["corpus"]["train"]
        sides = [
            (self.corpus, lexicon.vocabulary),
            (self.corpus.decoded, lexicon.decoder_vocabulary),
        ]
        has_other_words = trained.manifest.architecture and any(
            theirs.tokens[: len(side.vocabulary)]
            not in (side.vocabulary.tokens, side.vocabulary.stored_tokens(side.counts))
            for side, theirs in sides
        )
        if has_other_words or recorded["tokens"] != self.corpus.statistics["train"]["tokens"]:
            remove(self._run.prepared)
            raise cannot_resume(self._run, "data.corpus now gives another vocabulary or length")


def _corpus_queries(data: DataConfig) -> Queries:
    def documents() -> Iterator[tuple[str, str]]:
        """They have the ids that `index` would give them."""
        entries = Entries(read(data.corpus, data.reading, "data.corpus", is_logged=False))
        return ((entry.id, entry.text) for entry in entries if entry.passages)

    return read_queries(data, documents)


def _corpus_files(config: Config, rules: int) -> tuple[list[Path], list[Path]]:
    """Dev files inside the corpus are not trained on, by whatever name they are reached."""
    data = config.data
    files = _files_named(data.corpus, "data.corpus", data.encoding, rules)
    dev_files = _files_named(data.dev or [], "data.dev", data.encoding, rules)
    dev_places = set(map(_identity, dev_files))
    others = [file for file in files if _identity(file) not in dev_places]
    if not others:
        log.warning("data.dev is the training text itself, so its scores will be too good.")
    return files if not others or data.format == "pairs" else others, dev_files


def _files_named(paths: list[str] | PairFiles, key: str, encoding: str, rules: int) -> list[Path]:
    if isinstance(paths, list):
        return FileFinder(key, encoding, rules).find(paths)
    for side, path in paths:
        if not os.path.isfile(path):
            raise UserError(f"{key}.{side}: there is no file {path}.")
    return [Path(paths.source), Path(paths.target)]


def _identity(file: Path) -> object:
    facts = file.stat()
    return (facts.st_dev, facts.st_ino) if facts.st_ino else file.resolve()
