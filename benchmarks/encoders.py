"""A short run of each kind of network, with its dev scores and speeds."""

from __future__ import annotations

import argparse
import json
import shutil
import statistics
import sys
from pathlib import Path

from measuring import measure, metrics_of, print_table

HERE = Path(__file__).resolve().parent
COMMAND = [sys.executable, "-m", "skipthought"]
NETWORKS = {
    "GRU": [],
    "LSTM, with LSTM decoders": ["model.encoder=lstm", "model.decoder=lstm"],
    "CNN": ["model.encoder=cnn", "model.pooling=max"],
    "GRU, two layers": ["model.layers=2"],
    "GRU, scheduled sampling 0.25": ["train.scheduled_sampling=0.25"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "dev", "vectors", "tasks", "work"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--pytorch", required=True, help="a Python with torch and safetensors")
    options = parser.parse_args()
    rows = []
    common = [
        f"data.corpus={options.corpus}",
        f"data.dev={options.dev}",
        f"embedding.init={options.vectors}",
        "embedding.expand=false",
        "train.log_every=20",
        *(f"train.{key}={options.steps}" for key in ("max_steps", "decay_steps")),
    ]
    for number, (name, settings) in enumerate(NETWORKS.items()):
        run = options.work / f"network-{number}"
        lines = options.work / "lines.txt"
        shutil.rmtree(run, ignore_errors=True)
        assignments = [f"--set={each}" for each in (*common, *settings)]
        measure(*COMMAND, "train", "--config=books", *assignments, "--run-dir", run)
        scoring = ["--only=STSBenchmark,Neighbors", "--split=dev", "--no-controls"]
        measure(*COMMAND, "evaluate", run, "--tasks", options.tasks, *scoring)
        scores = json.loads((run / "evaluation" / "results.json").read_text())["model"]
        shutil.copyfile(run / "prepared" / "corpus" / "held-out.txt", lines)
        encoding = measure(sys.executable, HERE / "probes.py", "encode", run, lines).result["rate"]
        measure(sys.executable, HERE / "probes.py", "thoughts", run, lines)
        peer = measure(options.pytorch, HERE / "peers" / "pytorch_layers.py", run).result
        *steps, dev = metrics_of(run)
        training = statistics.median(row["sentences_per_s"] for row in steps)
        figures = [
            dev["dev_perplexity"],
            scores["Neighbors"]["accuracy"],
            scores["STSBenchmark"]["spearman"],
        ]
        speeds = (f"{rate:,.0f}" for rate in (training, encoding))
        rows.append(
            [name, *(f"{each:.1f}" for each in figures), *speeds, f"{peer['difference']:.0e}"]
        )
        print(rows[-1], file=sys.stderr, flush=True)
    scored = ["Dev perplexity", "Neighbours", "STS Benchmark dev"]
    print_table(["Network", *scored, "Training/s", "Encoding/s", "From PyTorch"], rows)


if __name__ == "__main__":
    main()
