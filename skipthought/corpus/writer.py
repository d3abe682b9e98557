"""Appends a corpus's sentences to the files of a prepared folder, as they are read."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Iterable

import numpy as np

from skipthought.base.console import progress_bar
from skipthought.corpus.splitting import Numbered, Paragraph, split_paragraphs
from skipthought.corpus.store import FORM_FILES, OFFSET_TYPE, TOKEN_FILES, TOKEN_TYPE
from skipthought.text.tokenizers import AnyTokenizer

ALL_TEXT = "sentences.txt"  # kept only until the held-out sentences have been chosen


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


def read_texts(folder: Path, rows: np.ndarray) -> dict[int, str]:
    """Those sentences as they were written, by their rows."""
    wanted = set(rows.tolist())
    with open(folder / ALL_TEXT, "rb") as lines:
        return {row: line[:-1].decode() for row, line in enumerate(lines) if row in wanted}
