"""gensim's word2vec, trained on the training sentences of a prepared corpus."""

from __future__ import annotations

import time
from typing import Iterator

import numpy as np
from tqdm import tqdm

from skipthought.corpus.store import Corpus
from skipthought.files.word_vectors import WordVectors, require_gensim
from skipthought.system.console import counted, duration, log, progress_bar
from skipthought.text.vocab import MAX_TOKENS, SPECIAL_TOKENS

_TOKENS_TO_READ = 30_000_000
_MAX_EPOCHS = 30
_LOG_SECONDS = 10


def train_word2vec(corpus: Corpus, size: int, seed: int) -> WordVectors:
    require_gensim("embedding.init word2vec")
    from gensim.models import Word2Vec

    tokens = corpus.statistics["train"]["tokens"]
    epochs = int(np.clip(round(_TOKENS_TO_READ / tokens), 1, _MAX_EPOCHS))
    log.info(f"Training word2vec for {counted(epochs, 'epoch')}")
    first_word = len(SPECIAL_TOKENS)
    # One worker: with more, the vectors differ from run to run.
    model = Word2Vec(vector_size=size, min_count=1, workers=1, seed=seed, sg=1)
    model.build_vocab_from_freq(dict(enumerate(corpus.counts[first_word:].tolist(), first_word)))
    with progress_bar("word2vec", total=epochs * len(corpus.train), unit=" sentences") as bar:
        model.train(_Passes(corpus, bar, epochs), total_examples=len(corpus.train), epochs=epochs)
    rows = {corpus.vocabulary.tokens[word]: row for word, row in model.wv.key_to_index.items()}
    return WordVectors(rows, model.wv.vectors)


class _Passes:
    """The sentences as lists of ids, which gensim takes as words, as often as it asks."""

    def __init__(self, corpus: Corpus, bar: tqdm, epochs: int) -> None:
        self._corpus, self._bar, self._total = corpus, bar, epochs * len(corpus.train)
        self._done, self._started = 0, time.perf_counter()
        self._logged = self._started

    def __iter__(self) -> Iterator[list[int]]:
        for rows in self._corpus.train.row_blocks():
            yield from map(np.ndarray.tolist, self._corpus.sentences.each(rows, MAX_TOKENS))
            self._bar.update(len(rows))
            self._done, now = self._done + len(rows), time.perf_counter()
            if self._bar.disable and now - self._logged > _LOG_SECONDS:
                share, self._logged = self._done / self._total, now
                left = duration((now - self._started) * (1 / share - 1))
                log.info(f"word2vec: {share:.0%} done; about {left} left")
