"""Passages to tokenised sentences, on every core and in order."""

from __future__ import annotations

import itertools
import signal
from collections import deque
from typing import Iterable, Iterator, NamedTuple

import loky
import numpy as np

from skipthought.corpus.formats import Passage
from skipthought.reading import in_text_chunks
from skipthought.text.sentences import split_sentences
from skipthought.text.tokens import Tokenizer

_JOB_CHARACTERS = 250_000


class Tokenized(NamedTuple):
    """The sentences of some passages. Each job numbers its own words, to send less back."""

    words: list[str]
    tokens: np.ndarray  # [tokens], indices into `words`
    lengths: np.ndarray  # [sentences]
    document_starts: np.ndarray  # indices into `lengths`
    characters: int


def tokenize_passages(passages: Iterable[Passage], tokenizer: Tokenizer) -> Iterator[Tokenized]:
    jobs = in_text_chunks(
        passages, _JOB_CHARACTERS, _JOB_CHARACTERS, lambda passage: len(passage.text)
    )
    first_jobs = list(itertools.islice(jobs, 3))
    if len(first_jobs) < 3:  # not worth starting processes for
        yield from (_tokenize(job, tokenizer) for job in first_jobs)
        return
    workers = loky.cpu_count()
    # Unlike multiprocessing, loky neither forks TensorFlow's threads nor reruns the user's script.
    # The timeout ends the workers of a parent that was killed.
    with loky.ProcessPoolExecutor(workers, timeout=10, initializer=_ignore_interrupts) as pool:
        running: deque[loky.Future] = deque()
        for job in itertools.chain(first_jobs, jobs):
            running.append(pool.submit(_tokenize, job, tokenizer))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _tokenize(passages: list[Passage], tokenizer: Tokenizer) -> Tokenized:
    numbers: dict[str, int] = {}
    tokens: list[int] = []
    lengths: list[int] = []
    document_starts = []
    for passage in passages:
        if passage.starts_document:
            document_starts.append(len(lengths))
        sentences = [passage.text] if passage.is_one_sentence else split_sentences(passage.text)
        for sentence in map(tokenizer.tokenize, sentences):
            if sentence or passage.is_paired:
                tokens += [numbers.setdefault(token, len(numbers)) for token in sentence]
                lengths.append(len(sentence))
    return Tokenized(
        list(numbers),
        np.array(tokens, np.int32),
        np.array(lengths, np.int64),
        np.array(document_starts, np.int64),
        sum(len(passage.text) for passage in passages),
    )
