"""Times the whole `train` command to a quality, in this checkout and in another.

The other checkout sets the goal. This one tries each number of steps in turn, until it reaches that
dev perplexity. Train once in each beforehand, so that neither waits for Numba to compile.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from measuring import measure, print_table

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, "-m", "skipthought"]  # Python takes it from the working folder


class Job(NamedTuple):
    recipe: str
    settings: dict[str, object]
    their_steps: int | None  # None is the recipe's own
    our_steps: list[int | None]


def jobs_of(options: argparse.Namespace) -> dict[str, Job]:
    novels = {
        "data.corpus": options.novels / "train",
        "data.dev": options.novels / "dev",
        "embedding.init": options.vectors,
        "model.word_share": 0,
        "train.dropout": 0,
    }
    pairs = {
        f"data.{key}.{side}": options.multi30k / f"{name}.{language}"
        for key, name in [("corpus", "train"), ("dev", "val")]
        for side, language in [("source", "de"), ("target", "en")]
    }
    return {
        "novels": Job("skip-thought", novels, 900, [300, 350, 450, 600]),
        "default": Job(
            "skip-thought", {"data.corpus": options.novels / "dev"}, None, [300, 360, 420]
        ),
        "translation": Job("translation", pairs, None, [None]),
    }


def trained(
    checkout: Path, job: Job, steps: int | None, options: argparse.Namespace
) -> list[float]:
    """The steps, the seconds, the dev perplexity, and the passage check or else BLEU."""
    os.chdir(checkout)
    shutil.rmtree(options.work / "learning", ignore_errors=True)  # so that it borrows nothing
    run = options.work / "learning" / "run"
    limits = {"train.max_steps": steps, "train.decay_steps": steps} if steps else {}
    settings = [f"--set={key}={value}" for key, value in {**job.settings, **limits}.items()]
    seconds = measure(
        *COMMAND, "train", "--config", job.recipe, "--run-dir", run, *settings
    ).seconds
    facts = json.loads((run / "model" / "model.json").read_text())["provenance"]
    if job.recipe == "translation":
        score = bleu(run, options.multi30k)
    else:
        results = json.loads((run / "evaluation" / "results.json").read_text())
        score = results["model"]["Passages"]["ndcg@10"]
    return [facts["step"], round(seconds), round(facts["dev_perplexity"], 1), round(score, 1)]


def bleu(run: Path, multi30k: Path) -> float:
    """In lower case, which is logged first."""
    search = ["--method=beam", "--length-penalty=1", "--references", multi30k / "test.en"]
    command = [*COMMAND, "generate", run, multi30k / "test.de", *search]
    log = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stderr
    return float(re.findall(r"BLEU\D*(\d+\.\d+)", log)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, meaning in [
        ("other", "another checkout, such as an earlier release"),
        ("novels", "a folder with the folders train and dev"),
        ("vectors", "a file of word vectors"),
        ("multi30k", "a folder with train, val and test, each as .de and .en"),
        ("work", "a scratch folder"),
    ]:
        parser.add_argument(
            f"--{name}", type=lambda p: Path(p).resolve(), required=True, help=meaning
        )
    names = ["novels", "default", "translation"]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    rows = []

    def add_row(name: str, checkout: Path, steps: int | None) -> float:
        figures = trained(checkout, jobs_of(options)[name], steps, options)
        rows.append([name, checkout.name, *figures])
        print(*rows[-1], file=sys.stderr, flush=True)
        return figures[2]

    for name in options.only:
        job = jobs_of(options)[name]
        goal = add_row(name, options.other, job.their_steps)
        for steps in job.our_steps:
            if add_row(name, ROOT, steps) <= goal:
                break
    print_table(["Job", "Checkout", "Steps", "Seconds", "Dev perplexity", "Passages or BLEU"], rows)


if __name__ == "__main__":
    main()
