"""The sentences and batches that compare.py hands to a peer. It needs only NumPy."""

from __future__ import annotations

import argparse
import json
import time
from typing import Callable

import numpy as np

VOCABULARY = 20_000
EMBEDDING = 300
HIDDEN = 512
BATCH = 128
MAX_LENGTH = 30
START = 1
END = 2
WARM_UP_STEPS = 1


class Workload:
    def __init__(self, path: str) -> None:
        with np.load(path) as arrays:
            self._tokens = arrays["tokens"]
            self._offsets = arrays["offsets"]
            # [sentences, 3]: the previous, centre and next row, or -1 where there is none
            self.train = arrays["train"]
            self.dev = arrays["dev"]
            self.embedding = arrays["embedding"]

    def batch(self, step: int) -> np.ndarray:
        return self.train[np.arange(step * BATCH, (step + 1) * BATCH) % len(self.train)]

    def source(self, row: int) -> list[int]:
        return [*self._words(row)[:MAX_LENGTH], END]

    def target(self, row: int) -> list[int]:
        words = self._words(row) if row >= 0 else []
        return [*words, END] if 0 < len(words) <= MAX_LENGTH else words[:MAX_LENGTH]

    def _words(self, row: int) -> list[int]:
        return self._tokens[self._offsets[row] : self._offsets[row + 1]].tolist()


def peer_parser(*jobs: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser()
    parser.add_argument("workload", type=Workload)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--steps", type=int, default=3)
    return parser


def print_rate(make_step: Callable[[int], Callable[[], object]], steps: int, size: int) -> None:
    """Batches are made before the clock starts, so input never counts against a peer."""
    prepared = [make_step(step) for step in range(WARM_UP_STEPS + steps)]
    for step in prepared[:WARM_UP_STEPS]:
        step()
    start = time.perf_counter()
    for step in prepared[WARM_UP_STEPS:]:
        step()
    print(json.dumps({"rate": steps * size / (time.perf_counter() - start)}))
