"""A teacher's vectors of a run's rows, kept so that it reads each text only once."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np

from skipthought.base.console import forecasting
from skipthought.base.devices import to_cpu
from skipthought.base.reading import in_chunks
from skipthought.base.writing import write_array
from skipthought.model.member import Member
from skipthought.teachers.distilling import learning_ops
from skipthought.text.repeats import text_key

_KEYS = "keys.npy"
_VECTORS = "vectors.npy"
_BLOCK = 1000


def save_teacher_vectors(folder: Path, teacher: Member, texts: Sequence[str]) -> None:
    distinct = {_key(text): text for text in texts}
    write_array(folder / _KEYS, np.array(list(distinct), np.uint64))
    write_array(folder / _VECTORS, _encoded(teacher, list(distinct.values())))


def stored_teacher_vectors(folder: Path, teacher: Member, texts: Sequence[str]) -> np.ndarray:
    """The teacher reads any text that the folder lacks."""
    found = dict(zip(np.load(folder / _KEYS).tolist(), np.load(folder / _VECTORS)))
    missing = {_key(text): text for text in texts if _key(text) not in found}
    if missing:
        found.update(zip(missing, _encoded(teacher, list(missing.values()))))
    return np.array([found[_key(text)] for text in texts], np.float32)


def _key(text: str) -> int:
    return int.from_bytes(text_key(text), "little")


def _encoded(teacher: Member, texts: list[str]) -> np.ndarray:
    ops = learning_ops(teacher)
    parts = []
    with forecasting("Teacher", len(texts)) as advance:
        for chunk in in_chunks(texts, _BLOCK):
            parts.append(to_cpu(teacher.vectors(chunk, ops)).astype(np.float16))
            advance(len(chunk))
    return np.vstack(parts)
