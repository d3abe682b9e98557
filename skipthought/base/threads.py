"""Using the CPU well: a thread for each core, and the right kernels of OpenBLAS."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, Callable, Iterator, Sequence, TypeVar

from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

_LOCK = threading.RLock()
_CORES: list[int] = []  # BLAS's threads at each depth of the holder's nested limits
_KERNEL_SETTING = "OPENBLAS_CORETYPE"
_FALLBACKS = (b"Katmai", b"Prescott")
# The best first, each with the CPU's flags that it needs.
_KERNELS = {
    "SkylakeX": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    "Haswell": {"avx2", "fma"},
}


def in_parallel(
    work: Callable[[Job], Result], jobs: Sequence[Job], threads: bool = True
) -> list[Result]:
    """BLAS shares out only matrix products. A thread for each job shares out all of the work."""
    if len(jobs) < 2 or not threads:
        return list(map(work, jobs))
    results: list[Any] = [None] * len(jobs)
    waiting = deque(enumerate(jobs))

    def take_jobs() -> None:
        try:
            while True:
                try:
                    place, job = waiting.popleft()
                except IndexError:
                    return
                results[place] = work(job)
        finally:
            waiting.clear()  # so that after an error the other threads stop too

    with one_blas_thread() as cores:
        helpers = []
        with suppress(RuntimeError):  # Python closes the pool once the main thread has ended
            for _ in range(min(cores, len(jobs)) - 1):
                helpers.append(_pool(os.getpid()).submit(take_jobs))
        try:
            take_jobs()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return results


def side_by_side(*calls: Callable[[], Any]) -> list[Any]:
    return in_parallel(lambda call: call(), calls)


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Limits BLAS to one thread, and yields how many the caller may use in its place.

    The limit holds for the whole process, so only one thread at a time sets and lifts it. Any other
    goes on with one thread, because the cores are busy already.
    """
    if not _LOCK.acquire(blocking=False):
        yield 1
        return
    blas = _libraries("blas", len(sys.modules))
    counts = (library["num_threads"] for library in blas.info())
    _CORES.append(min(counts, default=os.cpu_count() or 1))
    try:
        with blas.limit(limits=1):
            yield _CORES[0]
    finally:
        _CORES.pop()
        _LOCK.release()


def one_openmp_thread() -> Any:
    """Limits scikit-learn's loops, in the calling thread.

    Their threads wait for each other by spinning, which is ten times as slow on a busy machine.
    """
    return _libraries("openmp", len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=2)
def _libraries(api: str, module_count: int) -> ThreadpoolController:
    """They are looked for again after any import, which may have loaded another."""
    return ThreadpoolController().select(user_api=api)


@lru_cache(maxsize=None)
def _pool(process: int) -> ThreadPoolExecutor:
    """The pool is kept, since starting threads would slow each search. A fork needs another."""
    return ThreadPoolExecutor(os.cpu_count())


@lru_cache(maxsize=None)
def choose_kernels() -> None:
    """Gives NumPy's OpenBLAS the kernels of this CPU, if it did not recognise it.

    TensorFlow holds NumPy at a version whose OpenBLAS falls back, on a newer CPU, to kernels that
    are six times slower. OpenBLAS reads its setting only as it starts, so this starts it again.
    """
    # A product that another thread is making would not survive the change.
    is_alone = len(sys._current_frames()) == 1  # which counts daemons too
    if sys.platform != "linux" or _KERNEL_SETTING in os.environ or not is_alone:
        return
    for info in ThreadpoolController().select(internal_api="openblas").info():
        library = ctypes.PyDLL(info["filepath"])
        if not hasattr(library, "gotoblas_dynamic_quit"):  # it was built for one CPU
            continue
        library.gotoblas_corename.restype = ctypes.c_char_p
        for name, needed in _KERNELS.items():  # an old OpenBLAS may lack the first
            if library.gotoblas_corename() in _FALLBACKS and needed <= _cpu_flags():
                os.environ[_KERNEL_SETTING] = name
                library.gotoblas_dynamic_quit()
                library.gotoblas_dynamic_init()
                del os.environ[_KERNEL_SETTING]


def _cpu_flags() -> set[str]:
    with suppress(OSError), open("/proc/cpuinfo") as lines:
        return set(next((line for line in lines if line.startswith("flags")), "").split())
    return set()
