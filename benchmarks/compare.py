"""Times this project beside Google's TensorFlow package and PyTorch.

This process stays small: a child's peak memory is never reported below its parent's.
"""

from __future__ import annotations

import argparse
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, Callable

from measuring import Measured, measure, metrics_of, print_table, ratios, spread

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
# Each environment's Python version, and its pip commands.
ENVIRONMENTS = {
    "google": ("3.7", [["tensorflow==1.15.5", "protobuf<3.21"], ["--no-deps", "skip-thoughts"]]),
    "pytorch": ("3.11", [["torch==2.13.0", "numpy"]]),
    "tf1": ("3.7", [["-c", f"{ROOT}/constraints/python3.7.txt", "-e", str(ROOT)]]),
}
PYTORCH_LEARNING_RATES = (0.002, 0.004, 0.008)
SHARES_OF_PYTORCH_STEPS = (0.55, 0.7, 0.85, 1.0)
OURS = "This project"
OURS_BESIDE = "This project, by --beside"
OURS_TF1 = "This project, TF 1.15"


class Rates:
    """Each round's sentences a second, and the peak memory, by job and by who did it."""

    def __init__(self) -> None:
        self.rounds: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._peaks: dict[tuple[str, str], float] = defaultdict(float)

    def add(self, job: str, who: str, rate: float, peak_mb: float) -> None:
        print(f"{job}, {who}: {rate:,.1f}/s", file=sys.stderr, flush=True)
        self.rounds[job, who].append(rate)
        self._peaks[job, who] = max(self._peaks[job, who], peak_mb)

    def add_probe(self, job: str, who: str, measured: Measured) -> None:
        self.add(job, who, measured.result["rate"], measured.peak_mb)

    def show(self) -> None:
        print_table(
            ["Job", "Who", "Sentences/s", "This project is, times faster", "Peak MB"],
            [
                [
                    job,
                    who,
                    spread(each),
                    "" if who == OURS else ratios(self.rounds[job, OURS], each),
                ]
                + [f"{self._peaks[job, who]:,.0f}"]
                for (job, who), each in sorted(self.rounds.items())
            ],
        )


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.work = options.work.resolve()
        self.data = [
            f"--config={ROOT}/configs/benchmark.yaml",
            f"--set=data.corpus={options.corpus}",
            f"--set=data.dev={options.dev}",
            f"--set=embedding.init={options.vectors}",
        ]
        prepared = self.work / "prepared"
        measure(sys.executable, "-m", "skipthought", "prepare", *self.data, "--run-dir", prepared)
        self.flops = measure(
            sys.executable, HERE / "export_workload.py", prepared, self.work
        ).result

    def python(self, name: str) -> Path:
        folder = self.work / f"venv-{name}"
        if not (folder / "installed").exists():
            version, installs = ENVIRONMENTS[name]
            finder = ["sh", str(ROOT / "scripts" / "find-python.sh"), version]
            measure(subprocess.check_output(finder, text=True).strip(), "-m", "venv", folder)
            for packages in [["--upgrade", "pip"], *installs]:
                measure(folder / "bin" / "python", "-m", "pip", "install", *packages)
            (folder / "installed").touch()
        return folder / "bin" / "python"

    def peer(self, name: str, *arguments: object) -> Measured:
        script = HERE / "peers" / f"{name}_peer.py"
        return measure(self.python(name), script, self.work / "workload.npz", *arguments)

    def train(
        self, python: object, settings: dict[str, object], enough: Callable[[Any], bool] | None
    ) -> tuple[Measured, list[dict[str, float]]]:
        """The real command, stopped at the first row of metrics that is `enough`."""
        run = self.work / "run"
        shutil.rmtree(run, ignore_errors=True)
        options = [f"--set=train.{key}={value}" for key, value in settings.items()]
        command = [python, "-m", "skipthought", "train", *self.data, *options, "--run-dir", run]
        until = enough and (lambda: any(map(enough, metrics_of(run))))
        return measure(*command, until=until), metrics_of(run)

    def training_rate(self, python: object, softmax: str, to_the_end: bool) -> tuple[float, float]:
        """Over the steps after the first row of metrics, which holds the start-up."""
        every, last = (4, 20) if softmax == "sampled" else (1, 4)
        settings = {"softmax": softmax, "log_every": every, "max_steps": last}
        enough = None if to_the_end else lambda row: row["step"] == last
        measured, rows = self.train(python, settings, enough)
        rates = [row["sentences_per_s"] for row in rows[1:] if "sentences_per_s" in row]
        return statistics.harmonic_mean(rates), measured.peak_mb

    def training(self) -> None:
        rates = Rates()
        matrix_rates = []
        for repeat in range(self.options.repeats):
            first = repeat == 0  # goes on through saving and evaluation, for the peak memory
            matrix_rates.append(
                measure(sys.executable, HERE / "probes.py", "matrix").result["rate"]
            )
            for softmax, theirs in [("sampled", "--steps=10"), ("full", "--softmax=full")]:
                rates.add(softmax, OURS, *self.training_rate(sys.executable, softmax, first))
                rates.add_probe(softmax, "PyTorch", self.peer("pytorch", "train", theirs))
                if self.options.bfloat16:
                    with_casts = self.peer("pytorch", "train", theirs, "--bfloat16")
                    rates.add_probe(softmax, "PyTorch, bfloat16", with_casts)
                if self.options.beside:
                    beside = self.training_rate(self.options.beside, softmax, first)
                    rates.add(softmax, OURS_BESIDE, *beside)
                if self.options.tensorflow_1:
                    tf1 = self.python("tf1")
                    rates.add(softmax, OURS_TF1, *self.training_rate(tf1, softmax, False))
            if self.options.tensorflow_1:  # Google's package has only the full softmax
                rates.add_probe("full", "Google", self.peer("google", "train"))
        rates.show()
        print(f"Matrix products: {spread(matrix_rates)} GFLOP/s")
        for softmax, flops in self.flops.items():
            used = [rate * flops / 1e9 for rate in rates.rounds[softmax, OURS]]
            print(f"Share of that used, {softmax} softmax: {ratios(used, matrix_rates)}")

    def quality(self) -> None:
        def pytorch(rate: float, minutes: float) -> dict[str, float]:
            options = [f"--learning-rate={rate}", f"--minutes={minutes}"]
            result = self.peer("pytorch", "learn", *options).result
            print(f"PyTorch adaptive, rate {rate}, {minutes:g} min: {result}", flush=True)
            return result

        minutes = self.options.minutes
        trials = {rate: pytorch(rate, minutes / 10) for rate in PYTORCH_LEARNING_RATES}
        best_rate = min(trials, key=lambda rate: trials[rate]["dev_perplexity"])
        goal = pytorch(best_rate, minutes)
        # Each attempt has PyTorch's learning rate, which likewise decays as its steps run out.
        for share in SHARES_OF_PYTORCH_STEPS:
            steps = max(1, round(share * goal["steps"]))
            settings = dict.fromkeys(["max_steps", "decay_steps", "checkpoint_every"], steps)
            settings.update(learning_rate=best_rate, max_minutes="null")
            measured, rows = self.train(sys.executable, settings, lambda row: "dev_loss" in row)
            perplexity = rows[-1]["dev_perplexity"]
            print(
                f"This project, {steps} steps: dev perplexity {perplexity:.1f} after "
                f"{measured.seconds:.0f} s, the whole process, which is "
                f"{measured.seconds / 60 / minutes:.2f} of that time; "
                f"peak {measured.peak_mb:,.0f} MB",
                flush=True,
            )
            if perplexity <= goal["dev_perplexity"]:
                return


def main() -> None:
    parts = ["training", "quality"]
    parser = argparse.ArgumentParser(description=__doc__)
    for name, meaning in [
        ("corpus", "a folder of text files"),
        ("dev", "more text, to measure perplexity on"),
        ("vectors", "word vectors of size 300"),
        ("work", "a scratch folder; the peers' environments are kept there"),
    ]:
        parser.add_argument(f"--{name}", type=Path, required=True, help=meaning)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument(
        "--tensorflow-1", action="store_true", help="also time Google's package, and ours, on 1.15"
    )
    parser.add_argument("--bfloat16", action="store_true", help="also time PyTorch in bfloat16")
    parser.add_argument("--beside", help="a Python with another runtime or release, to time too")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=10, help="PyTorch's time to learn")
    options = parser.parse_args()
    benchmark = Benchmark(options)
    for part in options.only:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
