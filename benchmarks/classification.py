"""Scores and times the `classify` recipe on SST-2, TREC and Banking77."""

from __future__ import annotations

import argparse
import csv
import json
import random
import shutil
import sys
from collections import Counter
from pathlib import Path
from typing import List, Tuple

from measuring import measure, print_table, ratios, spread

COMMAND = [sys.executable, "-m", "skipthought"]
TEACHER = "teacher.model=hf:sentence-transformers/all-MiniLM-L6-v2"
SETS = ["sst2", "trec", "banking77"]
VARIANTS = ["plain", "vectors", "teacher", "500", "500-labels-only", "ten-each"]

Rows = List[Tuple[str, str]]


def read_set(name: str, split: str, senteval: Path, banking: Path) -> Rows:
    if name == "sst2":
        lines = (senteval / "SST" / "binary" / f"sentiment-{split}").read_text("utf-8").splitlines()
        return [tuple(line.split("\t")) for line in lines]
    if name == "trec":
        file = senteval / "TREC" / ("train_5500.label" if split == "train" else "TREC_10.label")
        lines = file.read_text("latin-1").splitlines()
        return [(line.partition(" ")[2], line.partition(":")[0]) for line in lines]
    with open(banking / f"{split}.csv", encoding="utf-8", newline="") as stream:
        return [(row["text"], row["category"]) for row in csv.DictReader(stream)]


def with_fewer_labels(rows: Rows, variant: str) -> Rows:
    if variant.startswith("500"):
        kept = set(random.Random(0).sample(range(len(rows)), 500))
        return [(text, label if at in kept else "") for at, (text, label) in enumerate(rows)]
    if variant != "ten-each":
        return rows
    seen = Counter()
    fewer = []
    for text, label in rows:
        seen[label] += 1
        fewer.append((text, label if seen[label] <= 10 else ""))
    return fewer


def write_table(path: Path, rows: Rows) -> Path:
    with open(path, "w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("text", "label"), *rows])
    return path


def beside_minilm(run: Path, texts: list[str], python: str) -> None:
    lines = run.parent / "lines.txt"
    script = Path(__file__).with_name("probes.py")
    lines.write_text("\n".join(" ".join(text.split()) for text in texts), "utf-8")
    jobs = [(sys.executable, run), (python, TEACHER.partition("hf:")[2])]
    rounds = (
        [measure(own, script, "classify", model, lines).result["rate"] for own, model in jobs]
        for _ in range(3)
    )
    ours, theirs = zip(*rounds)
    print(f"{run.parent.name}: {spread(ours)} texts/s, or {ratios(ours, theirs)} times MiniLM's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("senteval", type=Path)
    parser.add_argument("banking77", type=Path, help="a folder with train.csv and test.csv")
    parser.add_argument("--vectors", required=True, help="a file of English word vectors")
    parser.add_argument("--work", type=Path, required=True, help="a scratch folder")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--minilm", help="a Python with sentence-transformers, to time beside")
    options = parser.parse_args()
    settings = {
        "vectors": [f"embedding.init={options.vectors}"],
        "teacher": [TEACHER],
        "500-labels-only": ["objective.decoders=0"],
        "ten-each": [TEACHER],
    }
    table = []
    for variant in options.variants:
        for name in options.sets:
            folder = (
                options.work / f"{name}-{variant}"
            )  # apart, so that no run borrows from another
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            train, test = (
                read_set(name, split, options.senteval, options.banking77)
                for split in ("train", "test")
            )
            corpus = write_table(folder / "train.csv", with_fewer_labels(train, variant))
            own = [f"data.corpus={corpus}", "data.label_field=label", *settings.get(variant, [])]
            run = folder / "run"
            assignments = (f"--set={each}" for each in own)
            trained = measure(
                *COMMAND, "train", "--config=classify", *assignments, "--run-dir", run
            )
            measure(*COMMAND, "evaluate", run, "--tasks", write_table(folder / "test.csv", test))
            if options.minilm:
                beside_minilm(run, [text for text, _ in test], options.minilm)
            results = json.loads((run / "evaluation" / "results.json").read_text())
            model = results["model"]["test"]
            controls = results["controls"]
            others = (controls[each]["test"]["accuracy"] for each in ("word_channel", "tfidf"))
            figures = (model["accuracy"], *others, model["ece"])
            table.append([variant, name, *(f"{x:.1f}" for x in figures), f"{trained.seconds:.0f}"])
    header = ["Variant", "Set", "Accuracy", "Without the network", "TF-IDF", "ECE", "Seconds"]
    print_table(header, table)


if __name__ == "__main__":
    main()
