"""A prepared corpus: token ids on disk, memory-mapped."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

import numpy as np

from skipthought.base.reading import read_json
from skipthought.base.writing import write_json, write_text
from skipthought.text.bags import ranges
from skipthought.text.tokenizers import (
    DEFINITION_FILE,
    AnyTokenizer,
    TokenizerEntry,
    stored_form,
    stored_tokenizer,
)
from skipthought.text.vocab import Vocabulary, read_tokens

TOKEN_TYPE = np.dtype("<i4")
OFFSET_TYPE = np.dtype("<i8")
# Each pair holds the ids of all sentences, joined, and where each sentence starts.
TOKEN_FILES = ("tokens.bin", "offsets.bin")
FORM_FILES = ("forms.bin", "form-offsets.bin")
FORM_LIST = "forms.txt"
DOCUMENTS = "documents.npy"
FOR_TEACHER = "for-teacher.json"
ALL_TEXT = "sentences.txt"  # kept only until the held-out sentences have been chosen
TOKENIZER_ENTRY = "tokenized-by.json"
SIDES = ("corpus", "target-corpus")  # the folders of a run's prepared/


class Sentences:
    """All sentences, training and dev, whole and in their order. A row is one sentence."""

    def __init__(self, folder: Path, files: tuple[str, str] = TOKEN_FILES) -> None:
        self.tokens = np.memmap(folder / files[0], TOKEN_TYPE, "r")
        self.offsets = np.memmap(folder / files[1], OFFSET_TYPE, "r")  # [rows + 1]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def lengths(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.offsets[rows + 1] - self.offsets[rows])

    def read(self, rows: np.ndarray, max_length: int) -> np.ndarray:
        """The rows' ids, each cut to `max_length`, joined."""
        kept = np.minimum(self.lengths(rows), max_length)
        return np.asarray(self.tokens[ranges(self.offsets[rows], kept)])

    def each(self, rows: np.ndarray, max_length: int) -> list[np.ndarray]:
        ends = np.cumsum(np.minimum(self.lengths(rows), max_length))
        return np.split(self.read(rows, max_length), ends[:-1])


class Split:
    """Documents over those sentences. They are numbered through, from 0 to len(split)."""

    def __init__(self, spans: np.ndarray) -> None:
        self.spans = spans  # [documents, 2]: first row, and the row after the last
        self._ends = np.cumsum(spans[:, 1] - spans[:, 0])

    def __len__(self) -> int:
        return int(self._ends[-1])

    def locate(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and the document of each numbered sentence."""
        documents = np.searchsorted(self._ends, numbers, side="right")
        return self.spans[documents, 1] - self._ends[documents] + numbers, documents

    def row_blocks(self, size: int = 20_000) -> Iterator[np.ndarray]:
        for start in range(0, len(self), size):
            yield self.locate(np.arange(start, min(start + size, len(self))))[0]


class Corpus:
    def __init__(self, folder: Path, targets: Corpus | None = None) -> None:
        self.folder = folder
        self.targets = targets  # of pairs: the same rows, in the other language
        self.sentences = Sentences(folder)
        self.train = Split(np.load(folder / "train.npy"))
        self.dev = Split(np.load(folder / "dev.npy"))
        self.vocabulary = Vocabulary.listed(read_tokens(folder / "vocab.txt"))
        self.counts = np.load(folder / "counts.npy")  # [vocabulary], in the training sentences
        self.statistics = read_json(folder / "statistics.json")

    @classmethod
    def of_run(cls, prepared: Path) -> Corpus:
        sources, targets = (prepared / name for name in SIDES)
        return cls(sources, cls(targets) if targets.exists() else None)

    @property
    def tokenizer(self) -> AnyTokenizer:
        entry = TokenizerEntry.model_validate_json((self.folder / TOKENIZER_ENTRY).read_bytes())
        files = self.folder.glob(DEFINITION_FILE)
        return stored_tokenizer(entry, {file.name: [file.read_text("utf-8")] for file in files})

    @property
    def has_forms(self) -> bool:
        return (self.folder / FORM_LIST).exists()

    def forms(self) -> tuple[Sentences, list[str]]:
        """What the word channel reads: the same rows as ids of forms, and each id's form."""
        return Sentences(self.folder, FORM_FILES), read_tokens(self.folder / FORM_LIST)

    def for_teacher(self) -> tuple[list[str], list[str]]:
        """Some training sentences as they were written, and the words that the teacher knows."""
        content = read_json(self.folder / FOR_TEACHER)
        return content["sentences"], content["words"]

    def documents(self) -> np.ndarray:
        """The spans of the corpus's documents, before any sentences were held out of them."""
        return np.load(self.folder / DOCUMENTS)

    @property
    def decoded(self) -> Corpus:
        """The side that the decoders write."""
        return self.targets or self


def save_tokenizer(tokenizer: AnyTokenizer, folder: Path) -> None:
    entry, files = stored_form(tokenizer)
    write_json(folder / TOKENIZER_ENTRY, entry.model_dump())
    for name, lines in files.items():
        write_text(folder / name, "\n".join(lines))


def read_texts(folder: Path, rows: np.ndarray) -> dict[int, str]:
    """Those sentences as they were written, by their rows."""
    wanted = set(rows.tolist())
    with open(folder / ALL_TEXT, "rb") as lines:
        return {row: line[:-1].decode() for row, line in enumerate(lines) if row in wanted}
