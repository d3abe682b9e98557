"""Scores and times `topics` on public sets, by NMI with their classes, and beside BERTopic."""

import argparse
import csv
import json
import random
import shutil
import sys
from pathlib import Path

from labelled_sets import SETS, read_set, write_table
from measuring import measure, print_table
from sklearn.metrics import normalized_mutual_info_score

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
VARIANTS = ["told", "told-teacher", "untold", "untold-teacher", "seeds", "bertopic", "large"]
# BERTopic's outliers go to their nearest topic, so that every text has one, as ours do.
BERTOPIC = f"""
import json, sys
from bertopic import BERTopic
from sentence_transformers import SentenceTransformer
texts = [json.loads(line)["text"] for line in open(sys.argv[1])]
vectors = SentenceTransformer("{MINILM}").encode(texts)
model = BERTopic()
found, _ = model.fit_transform(texts, vectors)
found = model.reduce_outliers(texts, found, strategy="embeddings", embeddings=vectors)
json.dump(list(map(int, found)), open(sys.argv[2], "w"))
"""


def found_topics(table: Path, *options: str) -> tuple[list[str], list[str]]:
    """Each row's topic, and the seconds and the MB that it took."""
    folder = table.with_suffix("")
    shutil.rmtree(folder, ignore_errors=True)
    cost = measure(
        sys.executable, "-m", "skipthought", "topics", table, "--output", folder, *options
    )
    with open(folder / "documents.csv", encoding="utf-8", newline="") as stream:
        topics = [row["topic"] for row in csv.DictReader(stream)]
    return topics, [f"{cost.seconds:.0f}", f"{cost.peak_mb:.0f}"]


def trial(variant: str, table: Path, labels: list[str], python: str | None) -> list[str]:
    if variant == "bertopic":
        cost = measure(python, "-c", BERTOPIC, table, table.with_suffix(".json"))
        topics = json.loads(table.with_suffix(".json").read_text())
        costs = [f"{cost.seconds:.0f}", f"{cost.peak_mb:.0f}"]
    else:
        options = [f"--count={len(set(labels))}"] if variant.startswith("told") else []
        options += [f"--teacher=hf:{MINILM}"] if variant.endswith("teacher") else []
        topics, costs = found_topics(table, *options)
    if variant == "seeds":
        labels, _ = found_topics(table, "--seed=2")
    return [
        f"{100 * normalized_mutual_info_score(labels, topics):.1f}",
        str(len(set(topics))),
        *costs,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a folder that holds the sets: see labelled_sets.py"
    )
    parser.add_argument("--work", type=Path, required=True, help="a scratch folder")
    usual_sets = ["agnews", "stackoverflow", "banking77"]
    parser.add_argument("--sets", nargs="+", choices=SETS, default=usual_sets)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS[:5])
    parser.add_argument("--bertopic", help="a Python with BERTopic, for that variant")
    options = parser.parse_args()
    if "bertopic" in options.variants and not options.bertopic:
        parser.error("the variant `bertopic` needs --bertopic")
    options.work.mkdir(parents=True, exist_ok=True)
    csv.field_size_limit(10**8)
    results = []
    for variant in options.variants:
        for name in options.sets:
            rows = read_set(options.data, name, "train")
            chance = random.Random(0)
            if variant == "large":  # 100,000 texts, each of which joins two of the set's
                pairs = (chance.sample(rows, 2) for _ in range(100_000))
                rows = [(f"{first} {second}", label) for (first, label), (second, _) in pairs]
            elif name == "stackoverflow":
                rows = chance.sample(rows, 8000)
            table = write_table(options.work / f"{name}-{variant}.jsonl", rows)
            labels = [label for _, label in rows]
            results.append([variant, name, *trial(variant, table, labels, options.bertopic)])
            print(*results[-1], sep=" | ", file=sys.stderr)
    print_table(["Variant", "Set", "NMI", "Topics", "Seconds", "MB"], results)


if __name__ == "__main__":
    main()
