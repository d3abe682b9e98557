"""The initial embedding: a row for each token, from a file of vectors or by word2vec."""

from __future__ import annotations

import math
from importlib.util import find_spec
from pathlib import Path
from typing import Callable, Iterator

import numpy as np

from skipthought.base.compiling import compiled
from skipthought.base.console import counted, forecasting, log
from skipthought.base.errors import UserError
from skipthought.base.word_vectors import WordVectors
from skipthought.base.writing import write_array, write_json
from skipthought.config.schema import Config
from skipthought.corpus.store import Corpus
from skipthought.text.subwords import LEARNT
from skipthought.text.vocab import MAX_TOKENS, SPECIAL_TOKENS

_TOKENS_TO_READ = 30_000_000
_MAX_EPOCHS = 30
_MAX_SUBWORD_EPOCHS = 15  # an epoch meets a subword about twice as often as a word
_FIRST_WORD = len(SPECIAL_TOKENS)
# These are gensim's defaults.
_WINDOW = 5
_NEGATIVES = 5
_SUBSAMPLING = 1e-3
_FIRST_RATE = 0.025
_LAST_RATE = 0.0001
_NOISE_WORDS = 1 << 20
Advance = Callable[[int], None]


def check_size(config: Config, vectors: WordVectors) -> WordVectors:
    size = vectors.matrix.shape[1]
    if config.embedding.size not in (None, size):
        raise UserError(
            f"embedding.size is {config.embedding.size}, but the vectors in "
            f"{config.embedding.init} have size {size}. Leave embedding.size out."
        )
    return vectors


def build_embedding(
    folder: Path,
    config: Config,
    corpus: Corpus,
    vectors: WordVectors | None,
    size: int,
    is_target: bool,
) -> None:
    """`vectors` are those of the file that embedding.init names, or of the word channel."""
    size = vectors.matrix.shape[1] if vectors else size
    if is_target:  # a file is of the sources' language
        vectors = None
    if config.embedding.init == "word2vec":
        vectors = train_word2vec(corpus, size, config.seed, is_target)
    random = np.random.RandomState([config.seed, 1])
    embedding = random.uniform(-0.1, 0.1, (len(corpus.vocabulary), size)).astype(np.float32)
    found = np.zeros(len(embedding), bool)
    if vectors:
        known = vectors.matching(config.data.lowercase)
        rows = np.array([known.get(token, -1) for token in corpus.vocabulary.tokens])
        found = rows >= 0
        found[: len(SPECIAL_TOKENS)] = False
        embedding[found] = vectors.matrix[rows[found]]
    write_array(folder / "embedding.npy", embedding)
    coverage = {
        "words": int(found.sum()),
        "share_of_tokens": corpus.counts[found].sum() / corpus.counts[len(SPECIAL_TOKENS) :].sum(),
    }
    write_json(folder / "coverage.json", coverage)


def train_word2vec(corpus: Corpus, size: int, seed: int, is_target: bool) -> WordVectors:
    """Skip-gram with negative sampling (Mikolov et al. 2013)."""
    """On one core, because with more the vectors would differ from run to run."""
    tokens = corpus.statistics["train"]["tokens"]
    most = _MAX_SUBWORD_EPOCHS if corpus.tokenizer.name == LEARNT else _MAX_EPOCHS
    epochs = int(np.clip(round(_TOKENS_TO_READ / tokens), 1, most))
    side = " on the targets" if is_target else ""
    log.info(f"Training word2vec{side} for {counted(epochs, 'epoch')}")
    train = by_gensim if find_spec("gensim") else by_numba  # gensim has no wheel for Python 3.14
    with forecasting("word2vec", epochs * len(corpus.train)) as advance:
        matrix = train(corpus, size, seed, epochs, advance)
    return WordVectors({word: row for row, word in enumerate(corpus.vocabulary.words)}, matrix)


def by_gensim(corpus: Corpus, size: int, seed: int, epochs: int, advance: Advance) -> np.ndarray:
    from gensim.models import Word2Vec

    counts = dict(enumerate(np.maximum(corpus.counts[_FIRST_WORD:], 1).tolist(), _FIRST_WORD))
    model = Word2Vec(vector_size=size, min_count=0, workers=1, seed=seed, sg=1)
    model.build_vocab_from_freq(counts)
    model.train(_Passes(corpus, advance), total_examples=len(corpus.train), epochs=epochs)
    return model.wv[list(counts)]


class _Passes:
    """The sentences as lists of ids, which gensim takes as words, as often as it asks."""

    def __init__(self, corpus: Corpus, advance: Advance) -> None:
        self._corpus = corpus
        self._advance = advance

    def __iter__(self) -> Iterator[list[int]]:
        for rows in self._corpus.train.row_blocks():
            yield from map(np.ndarray.tolist, self._corpus.sentences.each(rows, MAX_TOKENS))
            self._advance(len(rows))


def by_numba(corpus: Corpus, size: int, seed: int, epochs: int, advance: Advance) -> np.ndarray:
    random = np.random.RandomState(seed)
    shares = np.append(np.zeros(_FIRST_WORD), corpus.counts[_FIRST_WORD:])
    shares /= shares.sum()
    rarity = np.divide(_SUBSAMPLING, shares, out=np.zeros_like(shares), where=shares > 0)
    keep_probabilities = np.sqrt(rarity) + rarity
    noise = random.choice(len(shares), _NOISE_WORDS, p=shares**0.75 / np.sum(shares**0.75))
    inputs = random.uniform(-1 / size, 1 / size, (len(shares), size)).astype(np.float32)
    outputs = np.zeros_like(inputs)
    done = 0
    for _ in range(epochs):
        for rows in corpus.train.row_blocks():
            ids = corpus.sentences.read(rows, MAX_TOKENS).astype(np.int64)
            lengths = np.minimum(corpus.sentences.lengths(rows), MAX_TOKENS).astype(np.int64)
            is_kept = random.rand(len(ids)) < keep_probabilities[ids]
            sentences = np.repeat(np.arange(len(rows)), lengths)[is_kept]
            progress = (done + sentences) / (epochs * len(corpus.train))
            rates = _FIRST_RATE + (_LAST_RATE - _FIRST_RATE) * progress
            windows = random.randint(1, _WINDOW + 1, len(sentences))
            drawn = np.roll(noise, random.randint(_NOISE_WORDS))
            compiled(_learn_pairs)(ids[is_kept], sentences, windows, rates, drawn, inputs, outputs)
            done += len(rows)
            advance(len(rows))
    return inputs[_FIRST_WORD:]


def _learn_pairs(
    ids: np.ndarray,
    sentences: np.ndarray,
    windows: np.ndarray,
    rates: np.ndarray,
    noise: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Each word in a token's window learns to tell that token from words of the noise."""
    size = inputs.shape[1]
    change = np.zeros(size, np.float32)
    draws = 0
    for token in range(len(ids)):
        for near in range(max(0, token - windows[token]), token + windows[token] + 1):
            if near == token or near >= len(ids) or sentences[near] != sentences[token]:
                continue
            vector = inputs[ids[near]]
            for sample in range(_NEGATIVES + 1):
                is_true = sample == 0
                target = outputs[ids[token] if is_true else noise[draws % len(noise)]]
                draws += 1
                logit = np.float32(0)
                for column in range(size):
                    logit += vector[column] * target[column]
                probability = 0.5 + 0.5 * math.tanh(logit / 2)
                step = np.float32(rates[token] * (is_true - probability))
                for column in range(size):
                    change[column] += step * target[column]
                    target[column] += step * vector[column]
            for column in range(size):
                vector[column] += change[column]
                change[column] = 0
