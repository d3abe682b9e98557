"""Brings a run's `prepared/` folder up to date: the token ids and the initial embedding."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Callable, NamedTuple

import numpy as np

from skipthought.config.schema import Config
from skipthought.corpus.building import build_corpus
from skipthought.corpus.sources import content_digest, find_files
from skipthought.corpus.store import SIDES, Corpus
from skipthought.files.word_vectors import WordVectors, locate_vectors, read_vectors
from skipthought.files.writing import atomic_folder, write_json
from skipthought.modeling.network import EMBEDDING, TARGET_EMBEDDING
from skipthought.modeling.weights import Tensors
from skipthought.storage.run import Run
from skipthought.system.console import log
from skipthought.text.tokenizers import new_tokenizer, stored_form
from skipthought.training.embedding import DEFAULT_SIZE, build_embedding, check_size
from skipthought.training.settings import cannot_resume

_MADE_FROM = "made-from.json"
# Raise this when the same files and settings would be prepared differently, so that new runs
# stop borrowing from old ones.
_RULES_VERSION = 2
_EMBEDDING_FOLDERS = {EMBEDDING: "embedding", TARGET_EMBEDDING: "target-embedding"}


class Prepared(NamedTuple):
    corpus: Corpus
    embeddings: Tensors  # by their names in the model: [vocabulary, size]
    coverage: dict[str, Any]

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
        return cls(Corpus.of_run(run.prepared), embeddings, coverage)


def prepare_run(run: Run, config: Config) -> Prepared:
    data, init = config.data, config.embedding.init
    files = find_files(data.corpus, "data.corpus", data.encoding)
    dev_files = find_files(data.dev, "data.dev", data.encoding) if data.dev else []
    if set(files) > set(dev_files):  # a dev folder inside the corpus folder is not trained on
        files = [file for file in files if file not in dev_files]
    vector_file = None if init in ("word2vec", "random") else locate_vectors(init, "embedding.init")

    contents = {
        "data.corpus": content_digest(files),
        "data.dev": content_digest(dev_files),
        "embedding.init": content_digest([vector_file]) if vector_file else init,
    }
    if run.progress().step and (run.prepared / "embedding").exists():
        before = _made_from(run.prepared / "embedding")
        changed = [key for key, content in contents.items() if before.get(key) != content]
        if changed:
            raise cannot_resume(run, f"the content of {' and '.join(changed)} has changed")
        return Prepared.open(run)

    tokenizer = new_tokenizer(data.tokenizer, data.lowercase)
    corpus_inputs = {
        "rules": _RULES_VERSION,
        **{key: contents[key] for key in ("data.corpus", "data.dev")},
        **data.model_dump(exclude={"corpus", "dev", "max_length"}),
        "tokenizer": hashlib.sha256(repr(stored_form(tokenizer)).encode()).hexdigest(),
    }
    embedding_inputs = {
        **corpus_inputs,
        **contents,
        "seed": config.seed,
        "size": config.embedding.size or (None if vector_file else DEFAULT_SIZE),
    }

    @lru_cache(maxsize=None)
    def file_vectors() -> WordVectors | None:
        return check_size(config, read_vectors(vector_file)) if vector_file else None

    if not _lender(run, "embedding", embedding_inputs):
        file_vectors()  # now, so that a bad file is met before the slow part

    def prepare_side(folder: Path, side: int) -> None:
        corpus, embedding = folder / SIDES[side], folder / [*_EMBEDDING_FOLDERS.values()][side]
        _borrow_or_build(
            run,
            corpus,
            corpus_inputs,
            lambda: build_corpus(corpus, data, tokenizer, files, dev_files, side),
        )
        _borrow_or_build(
            run,
            embedding,
            embedding_inputs,
            lambda: build_embedding(embedding, config, Corpus(corpus), file_vectors(), bool(side)),
        )

    with atomic_folder(run.prepared) as folder:
        for side in range(2 if data.format == "pairs" else 1):
            prepare_side(folder, side)
    return Prepared.open(run)


def _borrow_or_build(
    run: Run, part: Path, inputs: dict[str, Any], build: Callable[[], None]
) -> None:
    part.mkdir()
    lender = _lender(run, part.name, inputs)
    if not lender:
        build()
        write_json(part / _MADE_FROM, inputs)
        return
    log.info(f"Reusing the {part.name} prepared in {lender.path}")
    for file in (lender.prepared / part.name).iterdir():
        try:
            os.link(file, part / file.name)
        except OSError:  # not every file system has hard links
            shutil.copyfile(file, part / file.name)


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
