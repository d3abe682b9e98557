"""The teacher's vectors of some texts. They are made once, in shards that survive a kill."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

import numpy as np

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.corpus.store import Corpus
from skipthought.corpus.teacher_targets import TeacherTargets
from skipthought.files.writing import write_array
from skipthought.member import Member
from skipthought.system.console import counted, forecasting, log
from skipthought.system.devices import to_cpu
from skipthought.system.threads import one_blas_thread
from skipthought.training.distillation.texts import target_texts

_SHARD_TEXTS = 4096


def make_teacher_targets(
    folder: Path, shards: Path, teacher: Member, corpus: Corpus, budget: int, size: int
) -> None:
    """`shards` is a folder that outlives a kill, and holds the work done so far on these inputs."""
    shape = teacher.manifest.teacher
    tokenizer = teacher.lexicon.teacher
    assert shape and tokenizer
    ops = learning_ops(teacher)
    cost = lru_cache(maxsize=2)(lambda text: len(tokenizer.ids(text)))
    texts, words = target_texts(*corpus.for_teacher(), cost, budget)
    files = [shards / f"{start}.npy" for start in range(0, len(texts), _SHARD_TEXTS)]
    missing = [file for file in files if not file.exists()]
    done = f"; {1 - len(missing) / len(files):.0%} were done before" if missing != files else ""
    log.info(f"Asking {shape.name} about {counted(len(texts), 'text')}{done}")
    with forecasting("Teacher", len(missing)) as advance:
        # Mixed, because short and long texts stand apart, and the forecast should be even.
        for at in np.random.RandomState(0).permutation(len(missing)):
            start = int(missing[at].stem)
            shard = texts[start : start + _SHARD_TEXTS]
            write_array(missing[at], to_cpu(teacher.vectors(shard, ops)).astype(np.float16))
            advance()
    with one_blas_thread():
        moments = np.zeros((shape.size,) * 2, np.float32)
        for vectors in (np.load(file).astype(np.float32) for file in files):
            moments += vectors.T @ vectors
        axes = np.linalg.eigh(moments)[1][:, ::-1] @ np.eye(len(moments), size, dtype="f4")
        parts = [ArrayOps().normalize(np.load(file) @ axes).astype(np.float16) for file in files]
    facts = {"name": shape.name, "licence": shape.licence, "texts": len(texts)}
    TeacherTargets(texts, np.vstack(parts), words, facts).save(folder)


def learning_ops(teacher: Member) -> ArrayOps:
    """Eight bits are faster on a CPU, and will do to learn from."""
    return ArrayOps(teacher.xp, is_quantized=teacher.xp is np)
