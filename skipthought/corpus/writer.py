"""Appends a corpus's sentences to the files of a prepared folder, as they are read."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Iterable, Iterator

import numpy as np

from skipthought.corpus.splitting import Numbered, Paragraph, split_paragraphs
from skipthought.corpus.store import FORM_FILES, OFFSET_TYPE, TOKEN_FILES, TOKEN_TYPE
from skipthought.system.console import progress_bar
from skipthought.text.tokenizers import AnyTokenizer

ALL_TEXT = "sentences.txt"  # kept only until the held-out sentences have been chosen


class IdWriter:
    """Numbers each word as it is first met."""

    def __init__(self, ids: IO[bytes], offsets: IO[bytes]) -> None:
        self.numbers: dict[str, int] = {}
        self._ids = ids
        self._offsets = offsets
        self._count = 0
        offsets.write(np.zeros(1, OFFSET_TYPE).tobytes())

    def add(self, part: Numbered) -> None:
        own = [self.numbers.setdefault(word, len(self.numbers)) for word in part.words]
        self._ids.write(np.array(own, TOKEN_TYPE)[part.ids].tobytes())
        self._offsets.write((self._count + np.cumsum(part.lengths)).astype(OFFSET_TYPE).tobytes())
        self._count += len(part.ids)


class CorpusWriter:
    def __init__(self, tokenizer: AnyTokenizer, texts: IO[bytes], *writers: IdWriter) -> None:
        self._tokenizer = tokenizer
        self._texts = texts
        self._row_count = 0
        self.tokens = writers[0]
        self.forms = writers[1] if len(writers) > 1 else None

    def add(self, paragraphs: Iterable[Paragraph], key: str, size: int) -> np.ndarray:
        """Writes their sentences, and returns the spans of their documents. `size` is in bytes."""
        starts = []
        with progress_bar(f"Reading {key}", total=size, unit="B", unit_scale=True) as bar:
            for part in split_paragraphs(paragraphs, self._tokenizer, bool(self.forms)):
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


@contextmanager
def corpus_writer(
    folder: Path, tokenizer: AnyTokenizer, with_forms: bool
) -> Iterator[CorpusWriter]:
    with ExitStack() as stack:

        def opened(name: str) -> IO[bytes]:
            return stack.enter_context(open(folder / name, "wb"))

        streams = [TOKEN_FILES, FORM_FILES] if with_forms else [TOKEN_FILES]
        writers = (IdWriter(*map(opened, names)) for names in streams)
        yield CorpusWriter(tokenizer, opened(ALL_TEXT), *writers)


def read_texts(folder: Path, rows: np.ndarray) -> dict[int, str]:
    """Those sentences as they were written, by their rows."""
    wanted = set(rows.tolist())
    with open(folder / ALL_TEXT, "rb") as lines:
        return {row: line[:-1].decode() for row, line in enumerate(lines) if row in wanted}
