"""Batches of similar length, run on a thread a core."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Callable, Sequence, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")


def longest_first(lengths: np.ndarray, batch_size: int) -> list[np.ndarray]:
    order = np.argsort(-lengths, kind="stable")
    return [order[start : start + batch_size] for start in range(0, len(order), batch_size)]


def in_parallel(work: Callable[[Job], Result], jobs: Sequence[Job], threads: bool) -> list[Result]:
    """BLAS would share out only the products; a thread a job shares out the gates as well."""
    if len(jobs) < 2 or not threads:
        return list(map(work, jobs))
    blas = _blas()
    cores = min((library["num_threads"] for library in blas.info()), default=os.cpu_count())
    with blas.limit(limits=1), ThreadPoolExecutor(cores) as pool:
        return list(pool.map(work, jobs))


@lru_cache(maxsize=None)
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
