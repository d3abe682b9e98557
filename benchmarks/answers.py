"""Checks which texts of a later batch a classifier withholds or marks, on messy piles."""

import argparse
import random
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from labelled_sets import read_set, write_table
from measuring import print_table
from piles import OTHER, messy_pile

import skipthought
from skipthought.apps.classify.commands import UNUSUAL, are_many
from skipthought.apps.classify.pile import key_of

_LABELS = 400
_NEW = 150
_PRECISION = 0.95
_NAMES = ["Maria Gonzalez", "John Okafor", "Wei Zhang", "Priya Raman", "Anna Kowalska", "Sarah"]
_LETTERS = [
    "Hi, {} Thanks, {}",
    "Hello team, {} Kind regards, {}",
    "Dear Sir or Madam, {} Yours sincerely, {}",
    "Good morning. {} Best wishes, {}",
]


def trial(data: Path, name: str, seed: int, folder: Path) -> dict:
    """Three classes are kept out of the pile, as the new kinds. The labels are of random rows."""
    chance = random.Random(seed)
    pile = messy_pile(data, name, seed)
    sizes = Counter(label for _, label in pile.rows if label != OTHER)
    kept_out = chance.sample([label for label, _ in sizes.most_common()[4:]], 3)
    rows = sorted((row for row in pile.rows if row[1] not in kept_out), key=lambda x: key_of(x[0]))
    later, labels = zip(*(row for row in pile.later if row[1] not in kept_out))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    table = [(text, label if at < _LABELS else None) for at, (text, label) in enumerate(rows)]
    corpus = write_table(folder / "pile.jsonl", table)
    model = skipthought.train("classify", folder / "run", overrides={"data.corpus": corpus})
    batches = {
        "Ordinary": later,
        "With a number": [f"{text} Ref {chance.randrange(10**7, 10**8)}" for text in later],
        "With a greeting": [
            chance.choice(_LETTERS).format(x, chance.choice(_NAMES)) for x in later
        ],
        "New kinds": [text for text, label in pile.rows if label in kept_out][:_NEW],
        "TREC's questions": [text for text, _ in read_set(data, "trec", "test")[:_NEW]],
        "News": [text for text, _ in read_set(data, "agnews", "test")[:_NEW]],
    }
    found = {key: model.answer(texts, precision=_PRECISION) for key, texts in batches.items()}
    figures = {}
    for key, texts in batches.items():
        figures[f"{key}: withheld"] = np.mean([not each["answer"] for each in model.answer(texts)])
        figures[f"{key}: marked"] = np.mean([each["review"] for each in found[key]])
    kept = [
        x["answer"] == [label] for x, label in zip(found["Ordinary"], labels) if not x["review"]
    ]
    figures["Right, of the ordinary that are not marked"] = np.mean(kept) if kept else np.nan
    figures["Piles where 95% of those are right"] = np.mean(kept) >= _PRECISION if kept else np.nan
    for key in ("Ordinary", "New kinds"):
        batch = [each for part in {"Ordinary", key} for each in found[part]]
        unusual = sum(each["familiarity"] < UNUSUAL for each in batch)
        figures[f"{key}: batches with a warning"] = are_many(unusual, len(batch))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of the sets: see labelled_sets.py")
    parser.add_argument("--work", type=Path, required=True, help="a scratch folder")
    parser.add_argument("--sets", nargs="+", default=["banking77", "stackoverflow"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(200, 205))
    options = parser.parse_args()
    trials = []
    for seed in options.seeds:
        for name in options.sets:
            trials.append(trial(options.data, name, seed, options.work / f"{name}-{seed}"))
            print(name, seed, *(f"{x:.3f}" for x in trials[-1].values()), file=sys.stderr)
    means = [[key, f"{100 * np.nanmean([each[key] for each in trials]):.1f}"] for key in trials[0]]
    print_table([f"Of {len(trials)} piles", "Mean, %"], means)


if __name__ == "__main__":
    main()
