"""Held-out text: the default dev set, and the part of it that the neighbour check reads."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

DEV_SHARE = 0.05
MAX_DEV_SENTENCES = 2000
_MAX_STRETCH = 200
CHECK_FILE = "held-out.txt"
_CHECK_SENTENCES = 4000
_CHECK_STRETCH = 400


def hold_out(spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split documents into training and dev spans.

    What stands before and after a stretch become two documents, so no pair crosses it.
    The dev spans are empty when the corpus cannot spare any.
    """
    sizes = spans[:, 1] - spans[:, 0]
    total = int(sizes.sum())
    wanted = max(2, min(int(total * DEV_SHARE), MAX_DEV_SENTENCES))
    stretch = max(2, min(wanted // 4, _MAX_STRETCH))
    # Each document is a row of slots, and a stretch fills one. The last slot takes the remainder.
    slots = np.maximum(sizes // stretch, 1)
    slot_ends = np.cumsum(slots)
    slot_count = int(slot_ends[-1])
    # A fixed seed, so that runs with different seeds are judged on the same sentences.
    chosen = np.random.RandomState(0).permutation(slot_count)[: slot_count - 1]
    dev = []
    for slot in chosen:
        if wanted < 2:
            break
        document = np.searchsorted(slot_ends, slot, side="right")
        slots_after = slot_ends[document] - 1 - slot
        first, last = spans[document]
        start = first + (slots[document] - 1 - slots_after) * stretch
        end = min(start + stretch if slots_after else last, start + wanted)
        dev.append((start, end))
        wanted -= end - start
    held = np.array(sorted(dev), np.int64).reshape(-1, 2)
    rest = without(spans, held)
    # A sentence that a stretch has cut off from all its neighbours is not a document of its own.
    is_whole = np.isin(rest[:, 0], spans[sizes == 1, 0])
    return rest[is_whole | (rest[:, 1] - rest[:, 0] >= 2)], held


def without(spans: np.ndarray, held: np.ndarray) -> np.ndarray:
    """What is left of the spans when those of `held` are cut out of them."""
    starts = np.sort(np.concatenate([spans[:, 0], held[:, 1]]))
    ends = np.sort(np.concatenate([spans[:, 1], held[:, 0]]))
    return np.stack([starts, ends], axis=1)[starts < ends]


def check_spans(dev: np.ndarray) -> np.ndarray:
    """Stretches spread evenly through the dev documents, a few thousand sentences in all."""
    stretches = np.array(
        [
            (start, min(start + _CHECK_STRETCH, end))
            for first, end in dev
            for start in range(first, end - 1, _CHECK_STRETCH)
        ]
    )
    if not len(stretches):
        return stretches
    return stretches[:: math.ceil(np.diff(stretches).sum() / _CHECK_SENTENCES)]


def read_check_text(corpus_folder: Path) -> list[list[str]]:
    """Each stretch's sentences."""
    path = corpus_folder / CHECK_FILE
    stretches = path.read_text("utf-8").strip().split("\n\n") if path.exists() else []
    return [stretch.split("\n") for stretch in stretches]
