"""Splits and tokenises a corpus on every core, and appends it in order to a prepared folder."""

from __future__ import annotations

import itertools
import multiprocessing
import os
import signal
import threading
import time
from collections import defaultdict, deque
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Callable, Iterable, Iterator, NamedTuple, Sequence

import loky
import numpy as np

from skipthought.base.console import progress_bar
from skipthought.base.reading import in_text_chunks
from skipthought.corpus.store import ALL_TEXT, FORM_FILES, OFFSET_TYPE, TOKEN_FILES, TOKEN_TYPE
from skipthought.text.bags import ranges
from skipthought.text.forms import chunk_forms
from skipthought.text.sentences import split_sentences
from skipthought.text.tokenizers import AnyTokenizer
from skipthought.text.tokens import MAX_CHARACTERS, Tokenizer

_JOB_CHARACTERS = 1_500_000  # a job takes each distinct word apart once, so larger ones do less


class Paragraph(NamedTuple):
    text: str
    starts_document: bool
    is_one_sentence: bool
    is_paired: bool = False  # then it keeps its row even if it has no tokens
    with_placeholders: str | None = None  # a side of a pair, as a translator's network reads it


class Numbered(NamedTuple):
    """Sentences as ids. Each job numbers its own words, to send less back."""

    words: list[str]
    ids: np.ndarray  # indices into `words`, sentence after sentence
    lengths: np.ndarray  # [sentences]

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]]) -> Numbered:
        numbers: dict[str, int] = defaultdict(itertools.count().__next__)
        ids = np.fromiter(
            map(numbers.__getitem__, itertools.chain.from_iterable(sentences)), np.int32
        )
        return cls(list(numbers), ids, np.fromiter(map(len, sentences), np.int64))

    def expanded(self, parts_of: Callable[[str], Sequence[str]]) -> Numbered:
        """The sentences with each word replaced by its parts, which are found only once."""
        parts = Numbered.of(list(map(parts_of, self.words)))
        sizes = parts.lengths[self.ids]
        starts = np.cumsum(parts.lengths) - parts.lengths
        ends = np.append(0, np.cumsum(sizes))[np.append(0, np.cumsum(self.lengths))]
        return Numbered(parts.words, parts.ids[ranges(starts[self.ids], sizes)], np.diff(ends))


class SplitText(NamedTuple):
    """The sentences of some paragraphs."""

    texts: list[str]  # each on one line
    tokens: Numbered
    forms: Numbered  # for the word channel
    document_starts: np.ndarray  # indices into `texts`
    characters: int


def split_paragraphs(
    paragraphs: Iterable[Paragraph], tokenizer: AnyTokenizer, with_forms: bool
) -> Iterator[SplitText]:
    split = partial(_split, tokenizer, with_forms)
    jobs = in_text_chunks(
        paragraphs, _JOB_CHARACTERS, _JOB_CHARACTERS, lambda paragraph: len(paragraph.text)
    )
    first_jobs = list(itertools.islice(jobs, 3))
    # A daemonic process may start no others, and nor may one whose main thread has ended.
    may_start = not multiprocessing.current_process().daemon and threading.main_thread().is_alive()
    if len(first_jobs) < 3 or not may_start:
        yield from map(split, itertools.chain(first_jobs, jobs))
        return
    workers = loky.cpu_count()
    # Unlike multiprocessing, loky neither forks TensorFlow's threads nor reruns the user's script.
    with loky.ProcessPoolExecutor(
        workers, initializer=_set_up_worker, initargs=[os.getpid()]
    ) as pool:
        running: deque[loky.Future] = deque()
        for job in itertools.chain(first_jobs, jobs):
            running.append(pool.submit(split, job))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _set_up_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end if it is killed: no one would read the results."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _split(tokenizer: AnyTokenizer, with_forms: bool, paragraphs: list[Paragraph]) -> SplitText:
    sentences: list[list[str]] = []
    for_network: list[str] = []
    starts = []
    for paragraph in paragraphs:
        if paragraph.starts_document:
            starts.append(len(sentences))
        whole = paragraph.text
        texts = [whole] if paragraph.is_one_sentence else split_sentences(whole, tokenizer.version)
        for text in texts:
            sentences.append(text[:MAX_CHARACTERS].split())
            for_network.append(paragraph.with_placeholders or text)
    chunks = Numbered.of(sentences)
    texts = list(map(" ".join, sentences))
    if isinstance(tokenizer, Tokenizer):
        tokens = chunks.expanded(tokenizer.chunk_tokens)
    else:
        tokens = Numbered.of(list(map(tokenizer.tokenize, for_network)))
    forms = chunks.expanded(chunk_forms if with_forms else lambda _: ())
    is_kept = (tokens.lengths > 0) | paragraphs[0].is_paired
    return SplitText(
        list(itertools.compress(texts, is_kept)),
        tokens._replace(lengths=tokens.lengths[is_kept]),
        Numbered(forms.words, forms.ids[np.repeat(is_kept, forms.lengths)], forms.lengths[is_kept]),
        np.append(0, np.cumsum(is_kept))[np.array(starts, np.int64)],
        sum(len(paragraph.text) for paragraph in paragraphs),
    )


class IdWriter:
    """Numbers each word as it is first met."""

    def __init__(self, folder: Path, files: tuple[str, str], stack: ExitStack) -> None:
        self.numbers: dict[str, int] = {}
        self._ids = stack.enter_context((folder / files[0]).open("wb"))
        self._offsets = stack.enter_context((folder / files[1]).open("wb"))
        self._count = 0
        self._offsets.write(np.zeros(1, OFFSET_TYPE).tobytes())

    def add(self, part: Numbered) -> None:
        numbers = [self.numbers.setdefault(word, len(self.numbers)) for word in part.words]
        self._ids.write(np.array(numbers, TOKEN_TYPE)[part.ids].tobytes())
        self._offsets.write((self._count + np.cumsum(part.lengths)).astype(OFFSET_TYPE).tobytes())
        self._count += len(part.ids)


class CorpusWriter:
    def __init__(
        self, folder: Path, tokenizer: AnyTokenizer, with_forms: bool, stack: ExitStack
    ) -> None:
        """`stack` closes the files."""
        self._tokenizer = tokenizer
        self._texts = stack.enter_context((folder / ALL_TEXT).open("wb"))
        self._row_count = 0
        self.tokens = IdWriter(folder, TOKEN_FILES, stack)
        self.forms = IdWriter(folder, FORM_FILES, stack) if with_forms else None

    def add(self, paragraphs: Iterable[Paragraph], key: str, size: int) -> np.ndarray:
        """Writes their sentences, and returns the spans of their documents. `size` is in bytes."""
        starts = []
        with progress_bar(f"Reading {key}", total=size, unit="B", unit_scale=True) as bar:
            for part in split_paragraphs(paragraphs, self._tokenizer, with_forms=bool(self.forms)):
                self.tokens.add(part.tokens)
                if self.forms:
                    self.forms.add(part.forms)
                lines = "".join(f"{text}\n" for text in part.texts)
                self._texts.write(lines.encode("utf-8", "replace"))
                starts.append(self._row_count + part.document_starts)
                self._row_count += len(part.texts)
                bar.update(part.characters)
        bounds = np.unique(np.concatenate([*starts, [self._row_count]])).astype(np.int64)
        return np.stack([bounds[:-1], bounds[1:]], axis=1)
