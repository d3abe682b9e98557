"""Checks a GPU's results against the CPU's, and times encoding beside PyTorch's cuDNN GRU.

PyTorch runs in an environment of its own, because its CUDA libraries can break CuPy's. This exits
with 1 if a check fails.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from encoding import CHECKED_LINES, pytorch_peer
from measuring import print_table, ratios, spread

import skipthought
from skipthought.base.devices import to_cpu
from skipthought.base.reading import in_chunks, read_lines
from skipthought.model.member import CHUNK_SENTENCES
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.arrays.packing import pack_sentences

DEVICE = "cuda"


def scores(results: dict[str, Any]) -> list[float]:
    encoders = [results["model"], *results["controls"].values()]
    return [score for tasks in encoders for task in tasks.values() for score in task.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="one layer of GRUs, and not a combined model")
    parser.add_argument("lines", type=Path, help="sentences, best 100,000 or more")
    parser.add_argument("--tasks", required=True)
    parser.add_argument("--pytorch", required=True, help="a Python with a CUDA build of PyTorch")
    arguments = parser.parse_args()
    cpu, gpu = (skipthought.load(arguments.model, device=device) for device in ("cpu", "gpu"))
    lines = list(read_lines(arguments.lines))
    (on_cpu,) = cpu.runtime.members
    (member,) = gpu.runtime.members
    scratch = tempfile.TemporaryDirectory()
    few = lines[:CHECKED_LINES]
    ids = member.lexicon.sentence_ids(lines)
    peer = pytorch_peer(arguments.pytorch, on_cpu, ids, Path(scratch.name), DEVICE)

    def ours(chunk: list[list[int]]) -> np.ndarray:
        return to_cpu(member.network.encode(ArrayOps(member.xp), pack_sentences(chunk)).thought)

    def log_probs(model: skipthought.Model) -> list[float]:
        return [each.log_prob for each in model.score(few[:200], few[:200][::-1])]

    checks = {
        "Vectors": (1e-4, cpu.encode(few), gpu.encode(few)),
        "PyTorch's thought vectors": (1e-4, ours(ids[:CHECKED_LINES]), peer()["thoughts"]),
        "Evaluation scores": (
            0.2,
            *(scores(skipthought.evaluate(model, arguments.tasks)) for model in (cpu, gpu)),
        ),
    }
    if member.network.decoders:
        checks["Log-probabilities"] = (1e-2, log_probs(cpu), log_probs(gpu))
    rows = [
        [name, np.abs(np.subtract(*results)).max(), limit]
        for name, (limit, *results) in checks.items()
    ]
    print_table(["Against the CPU", "Largest difference", "Limit"], rows)

    ways = {
        "Ids to thought vectors": lambda: list(map(ours, in_chunks(ids, CHUNK_SENTENCES))),
        "Raw text to final vectors": lambda: gpu.encode(lines),
    }
    rates: dict[str, list[float]] = {name: [] for name in (*ways, "The ids by PyTorch")}
    for _ in range(5):
        rates["The ids by PyTorch"].append(peer()["rate"])
        for name, way in ways.items():
            start = time.perf_counter()
            way()  # ends with a copy to the CPU, and so waits for the GPU
            rates[name].append(len(lines) / (time.perf_counter() - start))
    print_table(
        ["On the GPU", "Sentences/s", "Over PyTorch's"],
        [
            [name, spread(each), ratios(each, rates["The ids by PyTorch"])]
            for name, each in rates.items()
        ],
    )
    sys.exit(not all(difference <= limit + 1e-9 for _, difference, limit in rows))


if __name__ == "__main__":
    main()
