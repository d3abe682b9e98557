"""Ids to thought vectors."""

from __future__ import annotations

from typing import Iterator, Sequence

import numpy as np

from skipthought.architecture import Architecture, Gru, Weights
from skipthought.devices import module_of
from skipthought.inference.gru import gru_step, word_products
from skipthought.inference.packing import Packed
from skipthought.inference.words import word_rows
from skipthought.inference.workers import in_parallel, longest_first
from skipthought.text.vocab import END

# On a CPU a batch should stay in the cache. On a GPU each step has a fixed cost to spread.
_CPU_BATCH, _GPU_BATCH = 256, 8192


def thought_vectors(
    architecture: Architecture,
    weights: Weights,
    sentences: Sequence[Sequence[int]],
    batch_size: int | None = None,
) -> np.ndarray:
    """[sentences, thought]: each pooling in turn, and within it forward before backward."""
    xp = module_of(weights["embedding"])
    packed = Packed([[*sentence, END] for sentence in sentences], xp)
    embedded = word_rows(weights, "embedding", packed.words)
    batches = longest_first(packed.lengths, batch_size or (_CPU_BATCH if xp is np else _GPU_BATCH))
    poolings = architecture.pooling
    size = architecture.hidden_size // len(architecture.encoders)
    pooled = xp.empty((len(sentences), len(poolings), len(architecture.encoders), size), xp.float32)

    def read(side: int, gru: Gru) -> None:
        products = word_products(gru, embedded)  # once, and only for the words met

        def read_batch(rows: np.ndarray) -> None:
            last = xp.zeros((len(rows), size), xp.float32)
            total, peak = xp.zeros_like(last), xp.full_like(last, -np.inf)
            for state in _states(gru, products, packed.by_step(rows, backward=side == 1)):
                live = len(state)
                if "last" in poolings:
                    last[:live] = state
                if "mean" in poolings:
                    total[:live] += state
                if "max" in poolings:
                    xp.maximum(peak[:live], state, out=peak[:live])
            total /= xp.asarray(packed.lengths[rows, None], xp.float32)
            pools = {"last": last, "mean": total, "max": peak}
            pooled[xp.asarray(rows), :, side] = xp.stack([pools[name] for name in poolings], axis=1)

        in_parallel(read_batch, batches, threads=xp is np)

    for side, reading in enumerate(architecture.encoders):
        read(side, Gru.named(f"encoder/{reading}", weights))
    return pooled.reshape(len(sentences), architecture.thought_size)


def token_states(
    architecture: Architecture, weights: Weights, sentences: Sequence[Sequence[int]]
) -> np.ndarray:
    """What attention reads: [sentences, longest + 1, hidden], with zeros past each </s>."""
    xp = module_of(weights["embedding"])
    packed = Packed([[*sentence, END] for sentence in sentences], xp)
    embedded = word_rows(weights, "embedding", packed.words)
    (rows,) = longest_first(packed.lengths, len(sentences))
    readings = []
    for reading in architecture.encoders:
        gru, backward = Gru.named(f"encoder/{reading}", weights), reading == "backward"
        products = word_products(gru, embedded)
        states = xp.zeros((len(rows), packed.lengths.max(), len(gru.recurrent)), xp.float32)
        for step, state in enumerate(_states(gru, products, packed.by_step(rows, backward))):
            live = rows[: len(state)]
            positions = packed.lengths[live] - 1 - step if backward else np.full(len(live), step)
            states[xp.asarray(live), xp.asarray(positions)] = state
        readings.append(states)
    return xp.concatenate(readings, axis=2)


def _states(gru: Gru, products: np.ndarray, steps: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """After each step, the states of the rows still going: [live rows, size]."""
    state = None
    for words in steps:
        state = gru_step(gru, products[words], None if state is None else state[: len(words)])
        yield state
