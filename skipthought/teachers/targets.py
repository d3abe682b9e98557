"""A teacher's vectors of some texts, which a distilled model learns to give."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skipthought.base.reading import read_json
from skipthought.base.writing import write_array, write_json

_TEXTS = "texts.json"
_VECTORS = "vectors.npy"
_DEV_EVERY = 50
_MOST_DEV = 2000


class TeacherTargets(NamedTuple):
    texts: list[str]
    vectors: np.ndarray  # [texts, directions]: float16, along the teacher's strongest directions
    words: int  # how many of the first texts are single words
    teacher: dict[str, Any]  # its name and licence, and how much it read

    @classmethod
    def open(cls, folder: Path) -> TeacherTargets:
        content = read_json(folder / _TEXTS)
        return cls(vectors=np.load(folder / _VECTORS, mmap_mode="r"), **content)

    def save(self, folder: Path) -> None:
        write_array(folder / _VECTORS, self.vectors)
        content = {"texts": self.texts, "words": self.words, "teacher": self.teacher}
        write_json(folder / _TEXTS, content)

    def split(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the texts that a network trains on, and of those held out from it."""
        numbers = np.arange(len(self.texts))
        longer = numbers[min(self.words, len(numbers) - 1) :]
        dev = longer[:: max(_DEV_EVERY, len(longer) // _MOST_DEV)]
        return np.setdiff1d(numbers, dev), dev
