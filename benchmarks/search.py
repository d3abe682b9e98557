"""Times beam 10 on a batch of 128, against one sentence at a time and against TensorFlow."""

from __future__ import annotations

import argparse
import itertools
import time
from pathlib import Path
from typing import Callable

from measuring import print_table, ratios, spread

import skipthought

BATCH = 128


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("lines", type=Path, help=f"its first {BATCH} lines are the sources")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    model = skipthought.load(arguments.model)
    with open(arguments.lines, encoding="utf-8") as stream:
        sources = list(itertools.islice(stream, BATCH))
    options = {"method": "beam", "beam_size": 10, "max_length": 30}
    ways: dict[str, Callable[[list[str]], object]] = {
        "Batch of 128": lambda lines: model.generate(lines, **options),
        "One at a time": lambda lines: [model.generate(line, **options) for line in lines],
        "TensorFlow": lambda lines: model.generate(lines, engine="tensorflow", **options),
    }
    for way in ways.values():  # imports, and the weights' first reading
        way(sources[:2])
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(arguments.repeats):
        for name, way in ways.items():
            start = time.perf_counter()
            way(sources)
            seconds[name].append(time.perf_counter() - start)
    print_table(
        ["Beam 10", "Seconds", "The batch is, times faster"],
        [
            [name, spread(each, 2), ratios(each, seconds["Batch of 128"])]
            for name, each in seconds.items()
        ],
    )


if __name__ == "__main__":
    main()
