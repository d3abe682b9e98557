"""The initial embedding: a row for each token of the vocabulary."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from skipthought.base.errors import UserError
from skipthought.base.word_vectors import WordVectors
from skipthought.base.writing import write_array, write_json
from skipthought.config.schema import Config
from skipthought.corpus.store import Corpus
from skipthought.text.vocab import SPECIAL_TOKENS
from skipthought.training.word2vec import train_word2vec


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
