"""Brings the parts of a run's `prepared/` folder up to date, each whole or not at all."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable, NamedTuple

import numpy as np

from skipthought.config.schema import DEFAULT_SIZE, WORD_CHANNEL, Config
from skipthought.corpus.building import build_corpus
from skipthought.corpus.sources import content_digest, find_files
from skipthought.corpus.store import SIDES, Corpus
from skipthought.files.word_vectors import WordVectors, locate_vectors, read_vectors
from skipthought.files.writing import atomic_folder, remove, remove_partials, write_json
from skipthought.modeling.network import EMBEDDING, TARGET_EMBEDDING
from skipthought.modeling.weights import Tensors
from skipthought.storage.bundle import Bundle
from skipthought.storage.loading import load_bundles
from skipthought.storage.pretrained import read_pretrained
from skipthought.storage.run import Run
from skipthought.system.console import log
from skipthought.system.devices import Device, device_module
from skipthought.text.sentences import LATEST_VERSION
from skipthought.text.tokenizers import new_tokenizer, stored_form
from skipthought.training.embedding import build_embedding, check_size
from skipthought.training.settings import cannot_resume, has_started
from skipthought.training.starting import earlier_model
from skipthought.training.teaching.lessons import Lessons, make_lessons
from skipthought.training.teaching.texts import teachers_words
from skipthought.training.word_channel.fitting import Limits, WordChannel, train_word_channel

_MADE_FROM = "made-from.json"
# Raise this when the same files and settings would be prepared differently, so that new runs
# stop borrowing from old ones.
_RULES_VERSION = 3
_EMBEDDING_FOLDERS = {EMBEDDING: "embedding", TARGET_EMBEDDING: "target-embedding"}
_WORD_CHANNEL, _LESSONS, _UNFINISHED_LESSONS = "word-channel", "lessons", "unfinished-lessons"


class Prepared(NamedTuple):
    """What the network's training starts from."""

    corpus: Corpus
    embeddings: Tensors  # by their names in the model: [vocabulary, size]
    coverage: dict[str, Any]
    lessons: Lessons | None = None

    @property
    def embedding(self) -> np.ndarray:
        return self.embeddings[EMBEDDING]

    @classmethod
    def open(cls, run: Run) -> Prepared:
        folders = {name: run.prepared / folder for name, folder in _EMBEDDING_FOLDERS.items()}
        embeddings = {
            name: np.load(folder / "embedding.npy", mmap_mode="r")
            for name, folder in folders.items()
            if folder.exists()
        }
        coverage = json.loads((folders[EMBEDDING] / "coverage.json").read_text("utf-8"))
        lessons = (
            Lessons.open(run.prepared / _LESSONS) if (run.prepared / _LESSONS).exists() else None
        )
        return cls(Corpus.of_run(run.prepared), embeddings, coverage, lessons)


class Preparation:
    """Making one prepares the corpus. The other parts are made when they are asked for."""

    def __init__(self, run: Run, config: Config, device: Device = "cpu") -> None:
        self._device: Device = device
        self._teacher: Bundle | None = None
        self._run, self._config, data = run, config, config.data
        self._has_started = has_started(run)
        files, dev_files = _corpus_files(config)
        contents = {"data.corpus": content_digest(files), "data.dev": content_digest(dev_files)}
        self._vector_file, init = None, config.embedding.init
        if config.has_pretrained_vectors:
            self._vector_file = locate_vectors(init, "embedding.init")
        self._init = content_digest([self._vector_file]) if self._vector_file else init
        self._vectors: WordVectors | None = None
        remove_partials(run.prepared)
        if self._has_started:
            self._check_contents({**contents, "embedding.init": self._init})
        trained = None
        if self._has_started and (run.prepared / SIDES[0]).exists():
            self._inputs = _made_from(run.prepared / SIDES[0])
        else:
            if self._has_started and run.model.exists():
                (trained,) = load_bundles(run.model)
            version = trained.manifest.tokenizer.version if trained else LATEST_VERSION
            tokenizer = new_tokenizer(data.tokenizer, data.lowercase, version)
            self._inputs = {
                "rules": _RULES_VERSION,
                **contents,
                **data.model_dump(exclude={"corpus", "dev", "max_length"}),
                "tokenizer": hashlib.sha256(repr(stored_form(tokenizer)).encode()).hexdigest(),
                "for": [config.trains_word_channel, config.trains_network],
            }
            words = None
            if self.teacher:  # now, so that a bad one is met before the slow part
                self._inputs["teacher"] = [
                    self.teacher.fingerprint(),
                    config.teacher.keep,
                    config.teacher.budget,
                ]
                words = partial(teachers_words, self.teacher.teacher) if config.distils else None  # type: ignore[arg-type]
            if not _lender(run, _EMBEDDING_FOLDERS[EMBEDDING], self._embedding_inputs()):
                self._file_vectors()  # now, so that a bad file is met before the slow part
            for side, name in enumerate(SIDES[: 2 if data.format == "pairs" else 1]):
                build = partial(build_corpus, config, tokenizer, files, dev_files, side, words)
                self._part(name, self._inputs, build)
            for part in run.prepared.iterdir():
                if any(_made_from(part).get(key) != value for key, value in self._inputs.items()):
                    remove(part)  # it was made from another corpus
        self.corpus = Corpus.of_run(run.prepared)
        if trained:
            self._check_against(trained)

    @property
    def teacher(self) -> Bundle | None:
        source = self._config.teacher.model
        if source and not self._teacher:
            xp = device_module(self._device)
            self._teacher = read_pretrained(source, "teacher.model").moved(xp)
        return self._teacher

    def lessons(self) -> Lessons | None:
        if not self._config.distils:
            return None
        shards, size = self._run.prepared / _UNFINISHED_LESSONS, self._config.taught_size

        def build(folder: Path) -> None:
            assert self.teacher and self.teacher.teacher
            write_json(shards / _MADE_FROM, self._inputs)  # shards of other inputs are gone by now
            budget = self._config.teacher.budget
            make_lessons(folder, shards, self.teacher.teacher, self.corpus, budget, size)

        part = self._part(_LESSONS, {**self._inputs, "size": size}, build)
        remove(shards)
        return Lessons.open(part)

    def word_channel(self) -> WordChannel | None:
        """None if the model has no trained one, as in a run that format 1 began."""
        config = self._config
        if not config.trains_word_channel or not self.corpus.has_forms:
            return None
        size, limits = config.embedding.size or DEFAULT_SIZE, Limits()
        if not config.trains_network:  # otherwise the limits are the network's
            limits = Limits(config.train.max_steps, config.train.max_minutes)

        start, part = config.train.start_from, self._run.prepared / _WORD_CHANNEL
        if start and self._has_started and part.exists():
            return WordChannel.open(part)
        earlier, lessons = earlier_model(start) if start else None, self.lessons()

        def build(folder: Path) -> None:
            train_word_channel(folder, self.corpus, size, config.seed, limits, earlier, lessons)

        inputs = {**self._inputs, "seed": config.seed, "size": size, "limits": list(limits)}
        inputs["start"] = earlier and earlier.fingerprint()
        return WordChannel.open(self._part(_WORD_CHANNEL, inputs, build))

    def embeddings(self) -> Prepared:
        self.lessons()
        for name, side in zip(_EMBEDDING_FOLDERS.values(), (self.corpus, self.corpus.targets)):
            if side and not (self._has_started and (self._run.prepared / name).exists()):
                self._part(name, self._embedding_inputs(), partial(self._build_embedding, side))
        self._vectors = None  # a file of them can be gigabytes
        return Prepared.open(self._run)

    def _build_embedding(self, side: Corpus, folder: Path) -> None:
        config, vectors = self._config, self._file_vectors()
        channel = self.word_channel() if config.embedding.init == WORD_CHANNEL else None
        if channel:
            vectors = channel.word_vectors(side.vocabulary.words)
        earlier = (
            earlier_model(config.train.start_from).manifest if config.train.start_from else None
        )
        size = config.embedding.size or DEFAULT_SIZE
        if earlier and earlier.architecture and earlier.architecture.projection:
            size = earlier.architecture.embedding_size  # it is not the word channel's
        build_embedding(folder, config, side, vectors, size, side is not self.corpus)

    def _embedding_inputs(self) -> dict[str, Any]:
        size = self._config.embedding.size or (None if self._vector_file else DEFAULT_SIZE)
        return {
            **self._inputs,
            "embedding.init": self._init,
            "seed": self._config.seed,
            "size": size,
            **({"start": self._config.train.start_from} if self._config.train.start_from else {}),
        }

    def _file_vectors(self) -> WordVectors | None:
        if self._vector_file and self._vectors is None:
            self._vectors = check_size(self._config, read_vectors(self._vector_file))
        return self._vectors

    def _check_contents(self, contents: dict[str, str]) -> None:
        parts = (SIDES[0], _EMBEDDING_FOLDERS[EMBEDDING])
        before = {
            key: value
            for part in parts
            for key, value in _made_from(self._run.prepared / part).items()
        }
        changed = [key for key, content in contents.items() if before.get(key, content) != content]
        if changed:
            raise cannot_resume(self._run, f"the content of {' and '.join(changed)} has changed")

    def _check_against(self, trained: Bundle) -> None:
        """`prepared/` was made again. It must be of the text that the model was trained on."""
        lexicon, recorded = trained.lexicon, trained.manifest.provenance["corpus"]["train"]
        sides = [
            (self.corpus, lexicon.vocabulary),
            (self.corpus.decoded, lexicon.decoder_vocabulary),
        ]
        has_other_words = trained.manifest.architecture and any(
            side.vocabulary.tokens != theirs.tokens[: len(side.vocabulary)]
            for side, theirs in sides
        )
        if has_other_words or recorded["tokens"] != self.corpus.statistics["train"]["tokens"]:
            remove(self._run.prepared)
            raise cannot_resume(self._run, "data.corpus now gives another vocabulary or length")

    def _part(self, name: str, inputs: dict[str, Any], build: Callable[[Path], None]) -> Path:
        """Keeps the part, or borrows it from a run beside this one, or builds it."""
        part, lender = self._run.prepared / name, _lender(self._run, name, inputs)
        if lender is self._run:
            return part
        with atomic_folder(part) as folder:
            if not lender:
                build(folder)
                write_json(folder / _MADE_FROM, inputs)
                return part
            log.info(f"Reusing the {name} prepared in {lender.path}")
            for file in (lender.prepared / name).iterdir():
                try:
                    os.link(file, folder / file.name)
                except OSError:  # not every file system has hard links
                    shutil.copyfile(file, folder / file.name)
        return part


def _corpus_files(config: Config) -> tuple[list[Path], list[Path]]:
    """Dev files inside the corpus are not trained on, by whatever name they are reached."""
    data = config.data
    files = find_files(data.corpus, "data.corpus", data.encoding)
    dev_files = find_files(data.dev, "data.dev", data.encoding) if data.dev else []
    dev_places = set(map(_identity, dev_files))
    others = [file for file in files if _identity(file) not in dev_places]
    if not others:
        log.warning("data.dev is the training text itself, so its scores will be too good.")
    return files if not others or data.format == "pairs" else others, dev_files


def _identity(file: Path) -> object:
    facts = file.stat()
    return (facts.st_dev, facts.st_ino) if facts.st_ino else file.resolve()


def _lender(run: Run, part: str, inputs: dict[str, Any]) -> Run | None:
    """This run or one beside it, if it made that part from the same inputs."""
    runs = [run, *_runs_beside(run)]
    return next((other for other in runs if _made_from(other.prepared / part) == inputs), None)


def _runs_beside(run: Run) -> list[Run]:
    with suppress(OSError):
        return [Run(path) for path in sorted(run.path.absolute().parent.iterdir())]
    return []


def _made_from(part: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads((part / _MADE_FROM).read_text("utf-8")))
    return {}
