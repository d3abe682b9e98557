"""Times encoding from raw text on the CPU, beside PyTorch from ids, with the same threads."""

from __future__ import annotations

import argparse
import pickle
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any, Callable

import numpy as np
from measuring import measure, print_table, ratios, spread

import skipthought
from skipthought.documents.document import Reading
from skipthought.documents.reading import read
from skipthought.model.member import Member
from skipthought.text.vocab import END

CHECKED_LINES = 2000
PROBES = Path(__file__).with_name("probes.py")


def pytorch_peer(
    python: str, member: Member, ids: list[list[int]], folder: Path, device: str
) -> Callable[[], dict[str, Any]]:
    """Runs the bundle's own weights in PyTorch. The job is plain lists, which any NumPy reads."""
    (layer,) = member.network.encoder.layers
    state = {}
    for own, name in zip(layer.cells.values(), ["l0", "l0_reverse"]):
        state[f"weight_ih_{name}"] = own.input.T
        state[f"weight_hh_{name}"] = own.recurrent.T
        state[f"bias_ih_{name}"] = own.input_bias
        state[f"bias_hh_{name}"] = np.pad(own.recurrent_bias, (2 * len(own.recurrent), 0))
    np.save(folder / "table.npy", member.with_whole_tables()[1]["embedding"])
    job = {
        "table": str(folder / "table.npy"),
        "state": {name: value.tolist() for name, value in state.items()},
        "pooling": member.manifest.shape.pooling,
        "ids": [[*sentence, END] for sentence in ids],
        "checked": CHECKED_LINES,
    }
    (folder / "job").write_bytes(pickle.dumps(job))
    script = Path(__file__).parent / "peers" / "pytorch_encoder.py"
    return lambda: measure(python, script, folder / "job", device).result


def flops_of(member: Member, ids: list[list[int]]) -> float:
    """Of the recurrent products and the whitening, which no way of encoding can avoid."""
    (layer,) = member.network.encoder.layers
    a_step = sum(cell.recurrent.size for cell in layer.cells.values())
    return 2.0 * (a_step * sum(map(len, ids)) + member.manifest.shape.thought_size**2 * len(ids))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="one layer of GRUs")
    parser.add_argument("corpus", type=Path, help="text, whose first sentences are encoded")
    parser.add_argument("--pytorch", required=True, help="a Python with PyTorch")
    parser.add_argument("--before", help="a checkout of an earlier release, to time beside")
    parser.add_argument("--sentences", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    model = skipthought.load(options.model)
    (member,) = model.runtime.members
    paragraphs = (each for file in read(options.corpus, Reading()) for each in file.paragraphs)
    sentences = (each for paragraph in paragraphs for each in model.split(paragraph))
    lines = [line for line, _ in zip(sentences, range(options.sentences))]
    ids = member.lexicon.sentence_ids(lines)
    rates = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lines.txt").write_text("\n".join(lines), "utf-8")
        (folder / "line.txt").write_text(lines[0], "utf-8")
        probe = [sys.executable, PROBES, "encode", options.model, folder / "lines.txt"]
        jobs = {
            "Exact": lambda: measure(*probe).result,
            "Approximate": lambda: measure(*probe, "approximate").result,
            "PyTorch": pytorch_peer(options.pytorch, member, ids, folder, "cpu"),
        }
        if options.before:
            jobs["Before"] = lambda: measure("env", f"PYTHONPATH={options.before}", *probe).result
        one_line = [
            sys.executable,
            "-m",
            "skipthought",
            "encode",
            options.model,
            folder / "line.txt",
        ]
        others = defaultdict(list)
        for _ in range(options.repeats):
            for job, run in jobs.items():
                rates[job].append(run()["rate"])
                print(f"{job}: {rates[job][-1]:,.0f}/s", file=sys.stderr, flush=True)
            others["line"].append(measure(*one_line).seconds)
            others["start"].append(measure(sys.executable, PROBES, "start").result["rate"])
            others["peak"].append(measure(sys.executable, PROBES, "peak").result["rate"])
    rows = [[job, spread(each), ratios(rates["Exact"], each)] for job, each in rates.items()]
    print(f"{len(lines):,} sentences of {np.mean(list(map(len, ids))):.1f} tokens")
    print_table(["Job", "Sentences/s, with the start-up", "Exact is, times faster"], rows)
    used = [flops_of(member, ids) * rate / len(ids) / 1e9 for rate in rates["Exact"]]
    print(f"Starting Numba: {spread(others['start'], 2)} s")
    print(f"A process that encodes one line: {spread(others['line'], 2)} s")
    print(f"Matrix products alone: {spread(others['peak'])} GFLOP/s")
    print(f"The whole job's share of that: {ratios(used, others['peak'])}")


if __name__ == "__main__":
    main()
