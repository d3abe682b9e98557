"""Trains the word channel, and keeps it in a part of the run's prepared folder."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Any, NamedTuple, Sequence

import numpy as np
from safetensors.numpy import load_file, save

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.corpus.store import Corpus
from skipthought.files.word_vectors import WordVectors
from skipthought.files.writing import atomic_file, write_json, write_text
from skipthought.modeling.architecture import Design, TermShape
from skipthought.modeling.channels.terms import TAUGHT, TERM_WEIGHTS, TermsChannel, TermVectors
from skipthought.modeling.weights import Tensors, stored
from skipthought.storage.bundle import Bundle
from skipthought.storage.manifest import TERMS, WEIGHTS
from skipthought.system.console import counted, duration, log, progress_bar
from skipthought.system.memory import release_freed_memory
from skipthought.system.threads import one_blas_thread
from skipthought.text.terms import Terms
from skipthought.text.vocab import read_tokens
from skipthought.training.teaching.lessons import Lessons
from skipthought.training.word_channel.earlier import Earlier

_BATCH_PASSAGES = 256
_EPOCHS, _LEAST_STEPS, _MOST_STEPS = 10, 200, 2000
_SAMPLE_PASSAGES = 8000  # for the first vectors
_LOG_SECONDS = 10
_FACTS = "facts.json"
_OWN_VALUE, _TAUGHT_VALUE = 0.1, 0.25  # the usual size of a number in a network's first embedding


class Limits(NamedTuple):
    steps: int | None = None
    minutes: float | None = None


class WordChannel(NamedTuple):
    shape: TermShape
    terms: list[str]
    tensors: Tensors
    facts: dict[str, Any]  # how it was trained

    @classmethod
    def open(cls, folder: Path) -> WordChannel:
        facts = json.loads((folder / _FACTS).read_text("utf-8"))
        shape = TermShape(**facts.pop("shape"))
        tensors = load_file(str(folder / WEIGHTS))
        return cls(shape, read_tokens(folder / TERMS), tensors, facts)

    @property
    def provenance(self) -> dict[str, Any]:
        facts = dict(self.facts)
        teacher = facts.pop("teacher", None)
        return {"word_channel": facts, **({"teacher": teacher} if teacher else {})}

    def word_vectors(self, words: Sequence[str]) -> WordVectors:
        """For a network to start from. Its decoders need common words as strong as rare ones."""
        channel = TermsChannel(
            Design(terms=self.shape, channels={"terms": 1}), stored(self.tensors)
        )
        bag = Terms(self.terms, self.shape.spare_rows).bag(words)
        with one_blas_thread():
            sums = channel.sums(ArrayOps(), bag, channel.taught or channel.own)
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        rows = {word: row for row, word in enumerate(words) if lengths[row]}
        value = _OWN_VALUE
        if channel.taught:  # the teacher's lengths say how much a word counts in a sentence
            usual = np.median(lengths[lengths > 0]) if rows else 1
            value, lengths = _TAUGHT_VALUE, np.sqrt(usual * lengths)
        scales = value * np.sqrt(sums.shape[1]) / np.maximum(lengths, 1e-6)
        return WordVectors(rows, sums * scales)


def train_word_channel(
    folder: Path,
    corpus: Corpus,
    size: int,
    seed: int,
    limits: Limits,
    start: Bundle | None = None,
    lessons: Lessons | None = None,
) -> None:
    with one_blas_thread():  # the result would otherwise depend on the number of cores
        channel = _train(corpus, size, seed, limits, Earlier.of(start, size), lessons)
    release_freed_memory()
    write_text(folder / TERMS, "".join(f"{term}\n" for term in channel.terms))
    write_json(folder / _FACTS, {"shape": channel.shape.model_dump(), **channel.facts})
    with atomic_file(folder / WEIGHTS) as stream:
        stream.write(save(channel.tensors))


def _train(
    corpus: Corpus,
    size: int,
    seed: int,
    limits: Limits,
    earlier: Earlier | None,
    lessons: Lessons | None,
) -> WordChannel:
    # SciPy is slow to import, and opening a trained channel does not need it.
    from scipy.sparse import vstack

    from skipthought.training.word_channel.examples import Examples
    from skipthought.training.word_channel.loss import loss_and_gradient
    from skipthought.training.word_channel.table import TermTable
    from skipthought.training.word_channel.taught import taught_vectors

    start, random = time.perf_counter(), np.random.default_rng([seed, 2])
    examples = Examples(corpus, earlier, corpus.for_teacher()[1] if lessons else ())
    steps = max(_EPOCHS * len(examples) // _BATCH_PASSAGES, min(_LEAST_STEPS, len(examples) - 1))
    steps = min(steps, _MOST_STEPS, limits.steps or steps)
    log.info(
        f"Training the word channel for {counted(steps, 'step')}: {len(examples.terms.known):,} "
        f"terms of size {size}, from {counted(len(examples), 'passage')}"
    )
    sample = examples.weighted(examples.passage_counts(examples.sample(_SAMPLE_PASSAGES)))
    # The earlier text weighs as much, beside the sample, as it does beside the whole corpus.
    weight = earlier.passages * sample.shape[0] / len(examples) if earlier else 0
    table = TermTable.from_passages(
        sample, size, random, earlier and earlier.table(examples.terms), weight
    )
    first_step = logged = time.perf_counter()
    step = 0
    with progress_bar("Word channel", total=steps, unit=" steps") as bar:
        for step in range(1, steps + 1):
            batch = examples.batch(_BATCH_PASSAGES, random)
            texts = examples.weighted(vstack(batch, "csr"))
            loss, gradient = loss_and_gradient(table.sums(texts), examples.bm25(batch))
            table.update(texts, gradient)
            bar.update()
            now = time.perf_counter()
            if bar.disable and now - logged > _LOG_SECONDS:
                left, logged = duration((now - first_step) / step * (steps - step)), now
                log.info(f"Word channel, step {step:,}: loss {loss:.3f}; about {left} left")
            if limits.minutes and now - start > 60 * limits.minutes:
                break
    terms, tensors = examples.terms, {**table.tensors(sample), TERM_WEIGHTS: examples.weights}
    shape = TermShape(known=len(terms.known), spare_rows=terms.spare_rows, size=size)
    facts: dict[str, Any] = {"steps": step, "passages": examples.passages_seen}
    if lessons:
        tensors.update(TermVectors.tensors(TAUGHT, taught_vectors(lessons, examples, random)))
        shape = shape.model_copy(update={"taught_size": lessons.vectors.shape[1]})
        facts["teacher"] = lessons.teacher
    facts["seconds"] = round(time.perf_counter() - start, 1)
    return WordChannel(shape, list(terms.known), tensors, facts)
