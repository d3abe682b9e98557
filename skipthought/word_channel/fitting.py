"""Trains the word channel, and keeps it in a part of the run's prepared folder."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Sequence

import numpy as np
from safetensors.numpy import load_file, save
from scipy.sparse import csr_matrix, diags, vstack

from skipthought.base.console import counted, forecasting, log, progress_bar
from skipthought.base.reading import in_blocks, read_json
from skipthought.base.threads import one_blas_thread, side_by_side
from skipthought.base.word_vectors import WordVectors
from skipthought.base.writing import atomic_file, write_json, write_lines
from skipthought.config.schema import DEFAULT_SIZE, Config
from skipthought.corpus.store import Corpus
from skipthought.model.storage.bundle import Bundle, Fitted
from skipthought.model.storage.manifest import WEIGHTS
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.weights import stored_source
from skipthought.teachers.distilling import TeacherTargets
from skipthought.text.bags import idf
from skipthought.text.forms import TERMS_VERSION
from skipthought.text.stems import latin_language_of
from skipthought.text.vocab import read_tokens
from skipthought.word_channel.channel import (
    DISTILLED,
    TERM_WEIGHTS,
    TERMS,
    TermShape,
    TermVectors,
    WordChannel,
)
from skipthought.word_channel.examples import (
    BUCKETS,
    Earlier,
    PairExamples,
    TermBatch,
    TermExamples,
)
from skipthought.word_channel.loss import imitation_gradient, loss_and_gradient
from skipthought.word_channel.queries import Queries, learn_queries
from skipthought.word_channel.table import ByTerm, TermTable
from skipthought.word_channel.terms import Terms

_BATCH_CONTEXTS = 256
_EPOCHS = 10
_LEAST_STEPS = 200
_MOST_STEPS = 2000
_STEPS_WITH_LABELS = 200
_SAMPLE_CONTEXTS = 8000  # for the first vectors
_FACTS = "facts.json"
# The usual size of a number in a network's first embedding.
_CORPUS_VALUE = 0.1
_DISTILLED_VALUE = 0.25


class Limits(NamedTuple):
    steps: int | None = None
    minutes: float | None = None

    @classmethod
    def of(cls, config: Config) -> Limits:
        """With a network, the limits of `train` are the network's."""
        train = config.train
        steps = None if train.max_steps == "auto" else train.max_steps
        limits = cls() if config.trains_network else cls(steps, train.max_minutes)
        if config.data.label_field:  # a classifier reads the terms, and hardly their vectors
            steps = min(limits.steps or _STEPS_WITH_LABELS, _STEPS_WITH_LABELS)
            return limits._replace(steps=steps)
        return limits


def open_word_channel(folder: Path) -> Fitted:
    facts = read_json(folder / _FACTS)
    shape = TermShape(**facts.pop("shape"))
    teacher = facts.pop("teacher", None)
    return Fitted(
        load_file(str(folder / WEIGHTS)),
        {"terms": shape},
        {TERMS: read_tokens(folder / TERMS)},
        {"word_channel": facts, "teacher": teacher} if teacher else {"word_channel": facts},
    )


def word_vectors(fitted: Fitted, words: Sequence[str]) -> WordVectors:
    """A network's first word vectors. Its decoders need common words as strong as rare ones."""
    shape = fitted.entries["terms"]
    channel = WordChannel(shape, stored_source(fitted.tensors))
    bag = Terms(fitted.files[TERMS], shape.spare_rows, shape.version).bag(words)
    with one_blas_thread():
        sums = channel.sums(ArrayOps(), bag, channel.distilled or channel.own)
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    rows = {word: row for row, word in enumerate(words) if lengths[row]}
    value = _CORPUS_VALUE
    if channel.distilled:  # the teacher's lengths say how much a word counts in a sentence
        usual = np.median(lengths[lengths > 0]) if rows else 1
        value = _DISTILLED_VALUE
        lengths = np.sqrt(usual * lengths)
    scales = value * np.sqrt(sums.shape[1]) / np.maximum(lengths, 1e-6)
    return WordVectors(rows, sums * scales)


def train_word_channel(
    folder: Path,
    corpus: Corpus,
    config: Config,
    start: Bundle | None,
    targets: TeacherTargets | None,
    queries: Queries | None,
) -> None:
    size = config.embedding.size or DEFAULT_SIZE
    started = time.perf_counter()
    earlier = Earlier.of(start, size)
    random = np.random.default_rng([config.seed, 2])
    kind = PairExamples if corpus.targets and corpus.targets.has_forms else TermExamples
    others = [*(queries.texts if queries else ()), *(corpus.for_teacher()[1] if targets else ())]
    examples = kind(corpus, earlier, others)
    known = len(examples.terms.known)
    shape = TermShape(known=known, spare_rows=BUCKETS, size=size, version=TERMS_VERSION)
    facts: dict[str, Any] = {"passages": examples.contexts_seen}
    with one_blas_thread():  # the result would otherwise depend on the number of cores
        sample = examples.weighted(examples.context_counts(examples.sample(_SAMPLE_CONTEXTS)))
        table, facts["steps"] = _train_table(
            examples, sample, size, Limits.of(config), earlier, random
        )
        if queries:
            table, facts["queries"] = learn_queries(table, examples, queries, random)
        tensors = table.tensors(sample)
        if targets:
            vectors = distilled_vectors(targets, examples, random)
            tensors.update(TermVectors.tensors(DISTILLED, vectors))
            shape.taught_size = vectors.shape[1]
            facts["teacher"] = targets.teacher
    facts["seconds"] = round(time.perf_counter() - started, 1)
    facts["language"] = latin_language_of(examples.terms.known)
    write_lines(folder / TERMS, examples.stored_terms(config.data.min_count))
    write_json(folder / _FACTS, {"shape": shape.model_dump(), **facts})
    with atomic_file(folder / WEIGHTS) as stream:
        stream.write(save({**tensors, TERM_WEIGHTS: examples.weights}))


def _train_table(
    examples: TermExamples,
    sample: csr_matrix,
    size: int,
    limits: Limits,
    earlier: Earlier | None,
    random: np.random.Generator,
) -> tuple[TermTable, int]:
    """The table, and how many steps it took."""
    started = time.perf_counter()
    steps = max(_EPOCHS * len(examples) // _BATCH_CONTEXTS, min(_LEAST_STEPS, len(examples) - 1))
    steps = min(steps, _MOST_STEPS, limits.steps or steps)
    log.info(
        f"Training the word channel for {counted(steps, 'step')}: {len(examples.terms.known):,} "
        f"terms of size {size}, from {counted(len(examples), 'context')}"
    )
    # The earlier text weighs as much, beside the sample, as it does beside the whole corpus.
    weight = earlier.contexts * sample.shape[0] / len(examples) if earlier else 0
    table = TermTable.from_contexts(
        sample, size, random, earlier and earlier.table(examples.terms), weight
    )

    def prepare_batch(batch: TermBatch) -> tuple[ByTerm, np.ndarray]:
        return ByTerm.of(examples.weighted(vstack(batch, "csr"))), examples.bm25(batch)

    batches = (prepare_batch(examples.batch(_BATCH_CONTEXTS, random)) for _ in range(steps))
    step = 0
    following = next(batches, None)
    with forecasting("Word channel", steps) as advance:
        while following:
            step += 1
            texts, bm25 = following
            loss = partial(loss_and_gradient, table.sums(texts), bm25, examples.trust_in(bm25))
            following, (_, gradient) = side_by_side(partial(next, batches, None), loss)
            table.update(texts, gradient)
            advance()
            if limits.minutes and time.perf_counter() - started > 60 * limits.minutes:
                break
    return table, step


_DISTILLING_EPOCHS = 2
_DISTILLING_BATCH = 2048
_DISTILLING_RATE = 0.2
_MAX_IDF = 9.0


def distilled_vectors(
    targets: TeacherTargets, examples: TermExamples, random: np.random.Generator
) -> np.ndarray:
    """[terms, directions]. A term starts at the mean of the teacher's vectors of its words."""
    texts = examples.weighted_terms(targets.texts)
    # They learn better if each term weighs by its idf among the targets, not in the corpus.
    longer = texts[targets.words :]
    idfs = np.minimum(idf(longer.shape[0], longer.getnnz(axis=0)), _MAX_IDF)
    ratios = (examples.kinds * idfs / examples.weights).astype(np.float32)
    texts = texts @ diags(ratios)
    words = texts[: targets.words]
    vectors = targets.vectors[: targets.words].astype(np.float32)
    vectors -= vectors.mean(axis=0) if len(vectors) else 0  # or a sum would be mostly that mean
    totals = np.maximum(np.asarray(words.sum(axis=0)).T, np.float32(1e-6))
    table = TermTable.of(words.T @ vectors / totals, _DISTILLING_RATE)
    order = np.concatenate([random.permutation(texts.shape[0]) for _ in range(_DISTILLING_EPOCHS)])
    batches = in_blocks(order, _DISTILLING_BATCH)
    for rows in progress_bar("Learning from the teacher", iterable=batches, unit=" steps"):
        batch = ByTerm.of(texts[rows])
        table.update(batch, imitation_gradient(table.sums(batch), targets.vectors[rows]))
    return table.sums(ByTerm.of(diags(ratios, format="csr")))
