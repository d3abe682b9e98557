"""The initial embedding: a row for each token of the vocabulary."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, Iterator

import numpy as np

from skipthought.config.schema import Config
from skipthought.corpus.store import Corpus
from skipthought.files.word_vectors import WordVectors, require_gensim
from skipthought.files.writing import write_array, write_json
from skipthought.system.console import counted, forecasting, log
from skipthought.system.errors import UserError
from skipthought.text.vocab import MAX_TOKENS, SPECIAL_TOKENS

_TOKENS_TO_READ = 30_000_000
_MAX_EPOCHS = 30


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
    require_gensim("embedding.init word2vec")
    from gensim.models import Word2Vec

    tokens = corpus.statistics["train"]["tokens"]
    epochs = int(np.clip(round(_TOKENS_TO_READ / tokens), 1, _MAX_EPOCHS))
    side = " on the targets" if is_target else ""
    log.info(f"Training word2vec{side} for {counted(epochs, 'epoch')}")
    first_word = len(SPECIAL_TOKENS)
    # One worker: with more, the vectors differ from run to run.
    model = Word2Vec(vector_size=size, min_count=1, workers=1, seed=seed, sg=1)
    model.build_vocab_from_freq(dict(enumerate(corpus.counts[first_word:].tolist(), first_word)))
    with forecasting("word2vec", epochs * len(corpus.train)) as advance:
        model.train(_Passes(corpus, advance), total_examples=len(corpus.train), epochs=epochs)
    rows = {corpus.vocabulary.tokens[word]: row for word, row in model.wv.key_to_index.items()}
    return WordVectors(rows, model.wv.vectors)


class _Passes:
    """The sentences as lists of ids, which gensim takes as words, as often as it asks."""

    def __init__(self, corpus: Corpus, advance: Callable[[int], None]) -> None:
        self._corpus = corpus
        self._advance = advance

    def __iter__(self) -> Iterator[list[int]]:
        for rows in self._corpus.train.row_blocks():
            yield from map(np.ndarray.tolist, self._corpus.sentences.each(rows, MAX_TOKENS))
            self._advance(len(rows))
