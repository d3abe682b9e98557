"""The teacher's vectors of some texts. They are made once, in shards that survive a kill."""

from __future__ import annotations

import json
import time
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.backends.teacher import Teacher
from skipthought.corpus.store import Corpus
from skipthought.files.writing import write_array, write_json
from skipthought.system.console import counted, duration, log, progress_bar
from skipthought.system.threads import one_blas_thread
from skipthought.training.teaching.texts import lesson_texts

_SHARD_TEXTS, _LOG_SECONDS = 4096, 10
_TEXTS, _VECTORS = "texts.json", "vectors.npy"
_DEV_EVERY, _MOST_DEV = 50, 2000


class Lessons(NamedTuple):
    texts: list[str]
    vectors: np.ndarray  # [texts, directions]: float16, along the teacher's strongest directions
    words: int  # how many of the first texts are single words
    teacher: dict[str, Any]  # its name and licence, and how much it read

    @classmethod
    def open(cls, folder: Path) -> Lessons:
        content = json.loads((folder / _TEXTS).read_text("utf-8"))
        return cls(vectors=np.load(folder / _VECTORS, mmap_mode="r"), **content)

    def split(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the texts that a network trains on, and of those held out from it."""
        numbers = np.arange(len(self.texts))
        longer = numbers[min(self.words, len(numbers) - 1) :]
        dev = longer[:: max(_DEV_EVERY, len(longer) // _MOST_DEV)]
        return np.setdiff1d(numbers, dev), dev


def make_lessons(
    folder: Path, shards: Path, teacher: Teacher, corpus: Corpus, budget: int, size: int
) -> None:
    """`shards` is a folder that outlives a kill, and holds the work done so far on these inputs."""
    cost = lru_cache(maxsize=2)(lambda text: len(teacher.ids([text])[0]))
    texts, words = lesson_texts(*corpus.for_teacher(), cost, budget)
    files = [shards / f"{start}.npy" for start in range(0, len(texts), _SHARD_TEXTS)]
    missing = [file for file in files if not file.exists()]
    log.info(
        f"Asking {teacher.shape.name} about {counted(len(texts), 'text')}"
        + f"; {1 - len(missing) / len(files):.0%} were done before" * (missing != files)
    )
    rough, start = teacher.roughly(), time.perf_counter()
    logged = start
    with progress_bar("Teacher", total=len(missing), bar_format="{l_bar}{bar}| {remaining}") as bar:
        # Mixed, because short and long texts stand apart, and the forecast should be even.
        for done, at in enumerate(np.random.RandomState(0).permutation(len(missing)), 1):
            own = texts[int(missing[at].stem) :][:_SHARD_TEXTS]
            write_array(missing[at], ArrayOps().normalize(rough.vectors(own)).astype(np.float16))
            bar.update()
            now = time.perf_counter()
            if bar.disable and now - logged > _LOG_SECONDS:
                left, logged = duration((now - start) / done * (len(missing) - done)), now
                log.info(f"Teacher: {done / len(missing):.0%} done; about {left} left")
    with one_blas_thread():
        moments = np.zeros((teacher.shape.size,) * 2, np.float32)
        for vectors in (np.load(file).astype(np.float32) for file in files):
            moments += vectors.T @ vectors
        axes = np.linalg.eigh(moments)[1][:, ::-1] @ np.eye(len(moments), size, dtype="f4")
        parts = [ArrayOps().normalize(np.load(file) @ axes).astype(np.float16) for file in files]
    write_array(folder / _VECTORS, np.vstack(parts))
    facts = {"name": teacher.shape.name, "licence": teacher.shape.licence, "texts": len(texts)}
    write_json(folder / _TEXTS, {"texts": texts, "words": words, "teacher": facts})
