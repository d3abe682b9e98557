"""Checks a GPU's results against the CPU's, and times encoding beside PyTorch's cuDNN GRU.

It needs CuPy and a CUDA build of PyTorch, and exits with 1 if a check fails.
"""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path
from typing import Any, Callable

import numpy as np
import torch
from measuring import print_table, ratios, spread
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import skipthought
from skipthought.backends.arrays.ops import ArrayOps
from skipthought.backends.arrays.packing import ended
from skipthought.files.reading import in_chunks, read_lines
from skipthought.model import CHUNK_SENTENCES, bundles_of
from skipthought.storage.bundle import Bundle
from skipthought.system.devices import to_cpu
from skipthought.text.vocab import END

DEVICE = "cuda"
CHECKED_LINES = 2000


def pytorch_encoder(bundle: Bundle) -> Callable[[list[list[int]]], np.ndarray]:
    """Ids to thought vectors, with the bundle's own weights."""
    shape, (layer,) = bundle.manifest.architecture, bundle.network.encoder.layers
    size = shape.hidden_size // len(layer.cells)
    gru = torch.nn.GRU(shape.embedding_size, size, bidirectional=shape.bidirectional)
    state = {}
    for own, name in zip(layer.cells.values(), ["l0", "l0_reverse"]):
        state[f"weight_ih_{name}"], state[f"weight_hh_{name}"] = own.input.T, own.recurrent.T
        state[f"bias_ih_{name}"] = own.input_bias
        state[f"bias_hh_{name}"] = np.pad(own.recurrent_bias, (2 * size, 0))
    gru.load_state_dict({name: torch.tensor(value) for name, value in state.items()})
    gru.to(DEVICE)
    table = torch.tensor(bundle.with_whole_tables()[1]["embedding"], device=DEVICE)

    @torch.inference_mode()
    def encode(sentences: list[list[int]]) -> np.ndarray:
        lengths = torch.tensor([len(sentence) + 1 for sentence in sentences])
        ids = np.full((len(sentences), int(lengths.max())), END)
        for row, sentence in zip(ids, sentences):
            row[: len(sentence)] = sentence
        packed = pack_padded_sequence(torch.from_numpy(ids).to(DEVICE), lengths, True, False)
        states, last = gru(packed._replace(data=table[packed.data]))
        pools = {
            "last": lambda: torch.cat(list(last), dim=1),
            "mean": lambda: pad_packed_sequence(states)[0].sum(0) / lengths.to(DEVICE)[:, None],
            "max": lambda: pad_packed_sequence(states, padding_value=-1)[0].amax(0),
        }
        return torch.cat([pools[name]() for name in shape.pooling], dim=1).cpu().numpy()

    return encode


def scores(results: dict[str, Any]) -> list[float]:
    encoders = [results["model"], *results["controls"].values()]
    return [score for tasks in encoders for task in tasks.values() for score in task.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="one layer of GRUs, and not a combined model")
    parser.add_argument("lines", type=Path, help="sentences, best 100,000 or more")
    parser.add_argument("--tasks", required=True)
    arguments = parser.parse_args()
    cpu, gpu = (skipthought.load(arguments.model, device=device) for device in ("cpu", "gpu"))
    lines = list(read_lines(arguments.lines))
    few, ids = lines[:CHECKED_LINES], cpu.tokenize(lines, ids=True)
    torch.backends.cudnn.allow_tf32 = False  # float32, like CuPy
    (bundle,), peer = bundles_of(gpu), pytorch_encoder(*bundles_of(cpu))

    def log_probs(model: skipthought.Model) -> list[float]:
        return [each.log_prob for each in model.score(few[:200], few[:200][::-1])]

    checks = {
        "Vectors": (1e-4, cpu.encode(few), gpu.encode(few)),
        "PyTorch's thought vectors": (
            1e-4,
            cpu.encode(few, thought_only=True),
            peer(ids[:CHECKED_LINES]),
        ),
        "Evaluation scores": (
            0.2,
            *(scores(skipthought.evaluate(model, arguments.tasks)) for model in (cpu, gpu)),
        ),
    }
    if bundle.network.decoders:
        checks["Log-probabilities"] = (1e-2, log_probs(cpu), log_probs(gpu))
    rows = [
        [name, np.abs(np.subtract(*results)).max(), limit]
        for name, (limit, *results) in checks.items()
    ]
    print_table(["Against the CPU", "Largest difference", "Limit"], rows)

    def ours(chunk: list[list[int]]) -> np.ndarray:
        return to_cpu(bundle.network.encode(ArrayOps(bundle.xp), ended(chunk)).thought)

    ways = {
        "Ids to thought vectors": lambda: list(map(ours, in_chunks(ids, CHUNK_SENTENCES))),
        "The same by PyTorch": lambda: list(map(peer, in_chunks(ids, CHUNK_SENTENCES))),
        "Raw text to final vectors": lambda: gpu.encode(lines),
    }
    rates: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(5):
        for name, way in ways.items():
            start = time.perf_counter()
            way()  # ends with a copy to the CPU, and so waits for the GPU
            rates[name].append(len(lines) / (time.perf_counter() - start))
    print_table(
        ["On the GPU", "Sentences/s", "Over PyTorch's"],
        [
            [name, spread(each), ratios(each, rates["The same by PyTorch"])]
            for name, each in rates.items()
        ],
    )
    sys.exit(not all(difference <= limit + 1e-9 for _, difference, limit in rows))


if __name__ == "__main__":
    main()
