"""Labels messy piles by the manual's route, and checks what the classifier claims of them."""

import random
from pathlib import Path
from typing import NamedTuple

from labelled_sets import Rows, read_set

OTHER = "other"
_CLASSES = 25
_ROWS = 2500
_OFF_TOPIC_SHARE = 1 / 8


class Pile(NamedTuple):
    rows: Rows
    later: Rows  # other texts in the same shares, as next month's would be


def messy_pile(data: Path, name: str, seed: int) -> Pile:
    """Some of a set's classes in falling shares, and off-topic texts from all its others.

    A set with few classes gives three quarters of them. A fifth of the texts are kept for later.
    """
    chance = random.Random(seed)
    rows = list(dict(read_set(data, name, "train") + read_set(data, name, "test")).items())
    chance.shuffle(rows)
    by_class: dict = {}
    for text, label in rows:
        by_class.setdefault(label, []).append((text, label))
    names = chance.sample(sorted(by_class), min(_CLASSES, 3 * len(by_class) // 4))
    weights = [1 / (rank + 2) ** 0.7 for rank in range(len(names))]
    most = 1.25 * _ROWS / sum(weights)
    chosen = [
        row for name, weight in zip(names, weights) for row in by_class[name][: int(most * weight)]
    ]
    others = [(text, OTHER) for text, label in rows if label not in names]
    chosen += others[: int(_OFF_TOPIC_SHARE * len(chosen))]
    chance.shuffle(chosen)
    later = len(chosen) // 5
    return Pile(chosen[later:], chosen[:later])
