"""The labelled sets that `classification.py` reads, from one folder.

It has `senteval/` in SentEval's layout, and a folder for each other set with a table for `train`
and one for `test`. A table has `text`, and `label`, `labels` or `category`.
"""

import csv
import json
from pathlib import Path
from typing import Any, List, Tuple

SETS = [
    "sst2",
    "trec",
    "banking77",
    "agnews",
    "stackoverflow",
    "newsgroups",
    "reuters",
    "goemotions",
]

Rows = List[Tuple[str, Any]]


def read_set(folder: Path, name: str, split: str) -> Rows:
    senteval = folder / "senteval"
    if name == "sst2":
        lines = (senteval / "SST" / "binary" / f"sentiment-{split}").read_text("utf-8").splitlines()
        return [tuple(line.split("\t")) for line in lines]
    if name == "trec":
        file = senteval / "TREC" / ("train_5500.label" if split == "train" else "TREC_10.label")
        lines = file.read_text("latin-1").splitlines()
        return [(line.partition(" ")[2], line.partition(":")[0]) for line in lines]
    (file,) = (folder / name).glob(f"{split}.*")
    csv.field_size_limit(10**8)
    with open(file, encoding="utf-8", newline="") as stream:
        rows = list(map(json.loads, stream) if file.suffix == ".jsonl" else csv.DictReader(stream))
    (key,) = rows[0].keys() & {"label", "labels", "category"}
    return [(row["text"], row[key]) for row in rows]


def write_table(path: Path, rows: Rows) -> Path:
    lines = (json.dumps({"text": text, "label": label}) for text, label in rows)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path
