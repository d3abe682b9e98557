"""Times what a user waits for, in this checkout and in another."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
from pathlib import Path

from measuring import measure, metrics_of, print_table

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, "-m", "skipthought"]  # Python takes it from the working folder
DEV_TASKS = ("Neighbors", "STSBenchmark", "TREC")


def prepare(run: Path, options: argparse.Namespace) -> list[str]:
    settings = [f"data.corpus={options.large}", "embedding.init=random"]
    return [seconds([*COMMAND, "prepare", "--run-dir", run, *(f"--set={s}" for s in settings)])]


def demo(run: Path, _: argparse.Namespace) -> list[str]:
    train = [*COMMAND, "train", "--config=configs/demo.yaml", "--run-dir", run]
    return [seconds(train, [sys.executable, "-m", "examples.demo", run])]


def train(run: Path, options: argparse.Namespace) -> list[str]:
    data = [f"--set=data.corpus={options.corpus}", f"--set=data.dev={options.dev}"]
    taken = seconds([*COMMAND, "train", "--run-dir", run, *data])
    tasks = ["--tasks", options.tasks, "--only", ",".join(DEV_TASKS), "--split=dev"]
    measure(*COMMAND, "evaluate", run, *tasks, "--no-controls")
    scores = json.loads((run / "evaluation" / "results.json").read_text())["model"]
    best = min((row for row in metrics_of(run) if "dev_loss" in row), key=lambda r: r["dev_loss"])
    figures = {"perplexity": best["dev_perplexity"]}
    figures.update((task, next(iter(scores[task].values()))) for task in DEV_TASKS)
    return [taken, ", ".join(f"{name} {figure:.1f}" for name, figure in figures.items())]


def seconds(*commands: list[object]) -> str:
    return f"{sum(measure(*command).seconds for command in commands):.0f}"


def main() -> None:
    jobs = {job.__name__: job for job in (prepare, demo, train)}
    parser = argparse.ArgumentParser(description=__doc__)
    for name, meaning in [
        ("other", "another checkout, such as an earlier release"),
        ("large", "a folder of text, to prepare"),
        ("corpus", "a few megabytes of text, to train on"),
        ("dev", "more text, to evaluate on"),
        ("tasks", "SentEval's folder"),
        ("work", "a scratch folder"),
    ]:
        parser.add_argument(f"--{name}", type=lambda p: Path(p).resolve(), help=meaning)
    parser.add_argument("--only", nargs="+", choices=list(jobs), default=list(jobs))
    options = parser.parse_args()
    rows = []
    for name in options.only:
        for checkout in filter(None, (options.other, ROOT)):
            os.chdir(checkout)
            alone = options.work / checkout.name / name  # so that the run borrows nothing
            shutil.rmtree(alone, ignore_errors=True)
            rows.append([name, checkout.name, *jobs[name](alone / "run", options)])
            print(*rows[-1], file=sys.stderr, flush=True)
    print_table(["Job", "Checkout", "Seconds", "Dev scores"], rows)


if __name__ == "__main__":
    main()
