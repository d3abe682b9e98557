"""Brings a run's `prepared/` folder up to date: the token ids and the initial embedding."""

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, NamedTuple

import numpy as np

from skipthought.config.schema import Config
from skipthought.console import counted, log
from skipthought.corpus.building import build_corpus
from skipthought.corpus.sources import content_digest, find_files
from skipthought.corpus.store import Corpus
from skipthought.run import Run
from skipthought.training.settings import cannot_resume
from skipthought.wordvecs.embedding import DEFAULT_SIZE, build_embedding, check_size
from skipthought.wordvecs.files import locate_vectors, read_vectors
from skipthought.writing import atomic_folder, write_json

_MADE_FROM = "made-from.json"
# Raise this when the same files and settings would be prepared differently, so that new runs
# stop borrowing from old ones.
_RULES_VERSION = 1


class Prepared(NamedTuple):
    corpus: Corpus
    embedding: np.ndarray  # [vocabulary, size]
    coverage: dict[str, Any]

    @classmethod
    def open(cls, run: Run) -> Prepared:
        folder = run.prepared / "embedding"
        return cls(
            Corpus(run.prepared / "corpus"),
            np.load(folder / "embedding.npy", mmap_mode="r"),
            json.loads((folder / "coverage.json").read_text("utf-8")),
        )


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

    corpus_inputs = {
        "rules": _RULES_VERSION,
        **{key: contents[key] for key in ("data.corpus", "data.dev")},
        **data.model_dump(exclude={"corpus", "dev", "max_length"}),
    }
    embedding_inputs = {**corpus_inputs, **contents, "seed": config.seed}
    vectors = None
    if vector_file:  # read first, so that a bad file is met before the slow part
        vectors = read_vectors(vector_file)
        check_size(config, vectors)
    else:
        embedding_inputs["size"] = config.embedding.size or DEFAULT_SIZE

    with atomic_folder(run.prepared) as folder:
        _borrow_or_build(
            run,
            folder / "corpus",
            corpus_inputs,
            lambda part: build_corpus(part, data, files, dev_files),
        )
        _borrow_or_build(
            run,
            folder / "embedding",
            embedding_inputs,
            lambda part: build_embedding(part, config, Corpus(folder / "corpus"), vectors),
        )
    return Prepared.open(run)


def _borrow_or_build(
    run: Run, part: Path, inputs: dict[str, Any], build: Callable[[Path], None]
) -> None:
    """Take a part from this run or one beside it, if it was made from the same inputs."""
    part.mkdir()
    for other in [run, *_runs_beside(run)]:
        if _made_from(other.prepared / part.name) == inputs:
            log.info(f"Reusing the {part.name} prepared in {other.path}")
            for file in (other.prepared / part.name).iterdir():
                try:
                    os.link(file, part / file.name)
                except OSError:  # not every file system has hard links
                    shutil.copyfile(file, part / file.name)
            return
    build(part)
    write_json(part / _MADE_FROM, inputs)


def _runs_beside(run: Run) -> list[Run]:
    with suppress(OSError):
        return [Run(path) for path in sorted(run.path.absolute().parent.iterdir())]
    return []


def _made_from(part: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads((part / _MADE_FROM).read_text("utf-8")))
    return {}


def summarize(prepared: Prepared, config: Config) -> dict[str, Any]:
    """What was found, cut and unknown."""
    statistics = prepared.corpus.statistics
    summary = {**statistics, "vocab_size": len(prepared.corpus.vocabulary)}
    for split in ("train", "dev"):
        summary[split] = dict(statistics[split])
        lengths = summary[split].pop("sentences_by_length")
        summary[split]["cut_sentences"] = sum(lengths[config.data.max_length + 1 :])
    return {**summary, "embedding": {"size": prepared.embedding.shape[1], **prepared.coverage}}


def log_summary(summary: dict[str, Any], config: Config) -> None:
    found = (
        f"Found {counted(summary['documents'], 'document')} in {counted(summary['files'], 'file')}"
    )
    lone = summary["one_sentence_documents"]
    log.info(found + (f"; {lone:,} of one sentence have no pairs and are left out" if lone else ""))
    for split, label in [("train", "Training"), ("dev", "Dev" if config.data.dev else "Held out")]:
        part = summary[split]
        log.info(
            f"{label}: {part['sentences']:,} sentences, {part['tokens']:,} tokens; "
            f"{part['cut_sentences']:,} ({part['cut_sentences'] / part['sentences']:.1%}) "
            f"sentences cut at {config.data.max_length} tokens; "
            f"{part['unknown_tokens'] / part['tokens']:.1%} of tokens unknown"
        )
    log.info(
        f"Vocabulary: {summary['vocab_size']:,} tokens, from {summary['distinct_words']:,} "
        "distinct words"
    )
    if summary["train"]["cut_sentences"] > summary["train"]["sentences"] / 2:
        log.warning(
            "most sentences are cut. Raise data.max_length or, if the text has a sentence a line "
            "and no full stops, set data.format to sentences."
        )
    embedding = summary["embedding"]
    if config.embedding.init == "random":
        log.info(f"Embedding: random, size {embedding['size']}")
        return
    log.info(
        f"Embedding: {Path(config.embedding.init).name}, size {embedding['size']}; coverage "
        f"{embedding['words']:,} words, {embedding['share_of_tokens']:.1%} of the known tokens"
    )
    if embedding["share_of_tokens"] < 0.8:
        log.warning(
            "the word vectors' coverage is low, and the other words start at random. Check their "
            "language and data.lowercase, or set embedding.init to word2vec."
        )
