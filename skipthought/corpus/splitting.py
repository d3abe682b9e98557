"""Passages to tokenised sentences, on every core and in order."""

from __future__ import annotations

import itertools
import os
import signal
import threading
import time
from collections import deque
from typing import Iterable, Iterator, NamedTuple

import loky
import numpy as np

from skipthought.corpus.formats import Passage
from skipthought.files.reading import in_text_chunks
from skipthought.text.sentences import split_sentences
from skipthought.text.tokenizers import AnyTokenizer
from skipthought.text.tokens import MAX_CHARACTERS

_JOB_CHARACTERS = 250_000


class Tokenized(NamedTuple):
    """The sentences of some passages. Each job numbers its own words, to send less back."""

    words: list[str]
    tokens: np.ndarray  # [tokens], indices into `words`
    lengths: np.ndarray  # [sentences]
    document_starts: np.ndarray  # indices into `lengths`
    characters: int
    texts: list[str]  # each sentence on one line


def tokenize_passages(passages: Iterable[Passage], tokenizer: AnyTokenizer) -> Iterator[Tokenized]:
    jobs = in_text_chunks(
        passages, _JOB_CHARACTERS, _JOB_CHARACTERS, lambda passage: len(passage.text)
    )
    first_jobs = list(itertools.islice(jobs, 3))
    if len(first_jobs) < 3:  # not worth starting processes for
        yield from (_tokenize(job, tokenizer) for job in first_jobs)
        return
    workers = loky.cpu_count()
    # Unlike multiprocessing, loky neither forks TensorFlow's threads nor reruns the user's script.
    with loky.ProcessPoolExecutor(workers, initializer=_serve, initargs=[os.getpid()]) as pool:
        running: deque[loky.Future] = deque()
        for job in itertools.chain(first_jobs, jobs):
            running.append(pool.submit(_tokenize, job, tokenizer))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end if it is killed: no one would read the results."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _tokenize(passages: list[Passage], tokenizer: AnyTokenizer) -> Tokenized:
    numbers: dict[str, int] = {}
    tokens: list[int] = []
    lengths: list[int] = []
    document_starts, texts = [], []
    for passage in passages:
        if passage.starts_document:
            document_starts.append(len(lengths))
        sentences = [passage.text] if passage.is_one_sentence else split_sentences(passage.text)
        for text in sentences:
            sentence = tokenizer.tokenize(text)
            if sentence or passage.is_paired:
                tokens += [numbers.setdefault(token, len(numbers)) for token in sentence]
                lengths.append(len(sentence))
                texts.append(" ".join(text[:MAX_CHARACTERS].split()))
    return Tokenized(
        list(numbers),
        np.array(tokens, np.int32),
        np.array(lengths, np.int64),
        np.array(document_starts, np.int64),
        sum(len(passage.text) for passage in passages),
        texts,
    )
