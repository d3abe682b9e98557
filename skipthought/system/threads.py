"""Running jobs on a thread for each core."""

from __future__ import annotations

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Callable, Iterator, Sequence, TypeVar

from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Job], Result], jobs: Sequence[Job], threads: bool = True
) -> list[Result]:
    """BLAS shares out only matrix products. A thread for each job shares out all of the work."""
    if len(jobs) < 2 or not threads:
        return list(map(work, jobs))
    with one_blas_thread() as cores, ThreadPoolExecutor(cores) as pool:
        return list(pool.map(work, jobs))


class _BlasLimit:
    """The limit holds for the whole process, so only the last of its users may lift it."""

    def __init__(self) -> None:
        self._lock, self._limit = threading.Lock(), ExitStack()
        self._users, self._cores = 0, 1

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Yields the number of threads that BLAS had before."""
        with self._lock:
            if not self._users:
                counts = (library["num_threads"] for library in _blas().info())
                self._cores = min(counts, default=os.cpu_count() or 1)
                self._limit.enter_context(_blas().limit(limits=1))
            self._users += 1
        try:
            yield self._cores
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.close()


one_blas_thread = _BlasLimit()


@lru_cache(maxsize=None)
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
