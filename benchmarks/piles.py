"""Labels messy piles by the manual's route, and checks what the classifier claims of them."""

import argparse
import logging
import random
import shutil
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from labelled_sets import Rows, read_set, write_table
from measuring import print_table

import skipthought
from skipthought.apps.classify import loop
from skipthought.apps.classify.classifier import Classifier
from skipthought.apps.classify.pile import Pile as RunsPile
from skipthought.apps.classify.pile import key_of
from skipthought.model.runtime import load_runtime

OTHER = "other"
_CLASSES = 25
_ROWS = 2500
_OFF_TOPIC_SHARE = 1 / 8
_RARE_SHARE = 0.02  # of a pile, at most, for a class to be rare


class Pile(NamedTuple):
    rows: Rows
    later: Rows  # other texts in the same shares, as next month's would be


def messy_pile(data: Path, name: str, seed: int) -> Pile:
    """Some of a set's classes in falling shares, and off-topic texts from all its others.

    A set with few classes gives three quarters of them. A fifth of the texts are kept for later.
    """
    chance = random.Random(seed)
    rows = list(dict(read_set(data, name, "train") + read_set(data, name, "test")).items())
    chance.shuffle(rows)
    by_class: dict = {}
    for text, label in rows:
        by_class.setdefault(label, []).append((text, label))
    names = chance.sample(sorted(by_class), min(_CLASSES, 3 * len(by_class) // 4))
    weights = [1 / (rank + 2) ** 0.7 for rank in range(len(names))]
    most = 1.25 * _ROWS / sum(weights)
    chosen = [
        row for name, weight in zip(names, weights) for row in by_class[name][: int(most * weight)]
    ]
    others = [(text, OTHER) for text, label in rows if label not in names]
    chosen += others[: int(_OFF_TOPIC_SHARE * len(chosen))]
    chance.shuffle(chosen)
    later = len(chosen) // 5
    return Pile(chosen[later:], chosen[:later])


class Judged(NamedTuple):
    """Each has an item for every text of the pile that has no label."""

    is_right: np.ndarray
    confidence: np.ndarray
    is_rare: np.ndarray  # whether its answer is a rare class


def judged(run: Path, rows: Rows) -> Judged:
    labelled = RunsPile(run).labels()
    texts, labels = zip(*(row for row in rows if key_of(row[0]) not in labelled))
    classifier = Classifier(load_runtime(run))
    probabilities = classifier.probabilities(texts)
    answers = np.array(classifier.labels)[probabilities.argmax(axis=1)]
    names, counts = np.unique([label for _, label in rows], return_counts=True)
    rare = names[counts <= _RARE_SHARE * len(rows)]
    return Judged(answers == labels, probabilities.max(axis=1), np.isin(answers, rare))


def claims(run: Path, rows: Rows, interval: list) -> dict:
    """How true the run's claims are of those rows. NaN is for a figure that has no rows."""
    is_right, confidence, is_rare = judged(run, rows)
    pairs = Classifier(load_runtime(run)).shape.review_thresholds
    is_kept = confidence >= min((least for own, least in pairs if own >= 0.95), default=2)
    return {
        "Accuracy": is_right.mean(),
        "Piles inside the interval": interval[0] <= 100 * is_right.mean() <= interval[1],
        "Right at 0.9": _mean(is_right[confidence >= 0.9]),
        "Rare and right at 0.9": _mean(is_right[(confidence >= 0.9) & is_rare]),
        "Kept at a precision of 0.95": is_kept.mean(),
        "Piles where it holds": is_right[is_kept].mean() >= 0.95 if is_kept.any() else np.nan,
    }


def trial(pile: Pile, folder: Path, seed: int) -> dict:
    """It labels as the page of `label` asks, in rounds of 50. The labels are the set's own."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    rows = pile.rows
    truth = {key_of(text): label for text, label in rows}
    table = str(write_table(folder / "pile.jsonl", [(text, None) for text, _ in rows]))
    run, by_chance = (loop.add(folder / name, [table]) for name in ("run", "random"))
    found = loop.learn(run)
    figures: dict = {}
    for count in range(50, 401, 50):
        for key, _ in found.next_rows:
            RunsPile(run).label(key, [truth[key]])
        found = loop.learn(run)
        for part, texts in (("rest", rows), ("later", pile.later)) if count in (200, 400) else ():
            checked = claims(run, texts, found.scores["interval"])
            figures.update({f"{name}; {count} labels, {part}": x for name, x in checked.items()})
    for key in random.Random(seed).sample(sorted(truth), 200):
        RunsPile(by_chance).label(key, [truth[key]])
    loop.learn(by_chance)
    figures["Accuracy; 200 at random, rest"] = judged(by_chance, rows).is_right.mean()
    return figures


def _mean(values: np.ndarray) -> float:
    return values.mean() if len(values) else np.nan


def seconds_of_a_round(data: Path, folder: Path) -> str:
    """On Banking77's 10,003 rows after 450 labels have become 500."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    rows = sorted(read_set(data, "banking77", "train"), key=lambda row: key_of(row[0]))
    table = [(text, label if at < 450 else None) for at, (text, label) in enumerate(rows)]
    run = loop.add(folder / "run", [str(write_table(folder / "pile.jsonl", table))])
    loop.learn(run)
    for text, label in rows[450:500]:
        RunsPile(run).label(key_of(text), [label])
    more = [write_table(folder / "more.jsonl", rows[500:550])]
    started = time.perf_counter()
    loop.learn(run)
    between = time.perf_counter()
    skipthought.train(run_dir=run, add=more)
    return (
        f"{between - started:.1f} s on the page, and {time.perf_counter() - between:.1f} by --add"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of the sets: see labelled_sets.py")
    parser.add_argument("--work", type=Path, required=True, help="a scratch folder")
    parser.add_argument("--sets", nargs="+", default=["banking77", "stackoverflow"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(110, 115))
    parser.add_argument("--time", action="store_true", help="only time a round on 10,000 rows")
    options = parser.parse_args()
    logging.basicConfig(level=logging.ERROR)
    if options.time:
        print(seconds_of_a_round(options.data, options.work / "timed"))
        return
    trials = []
    for seed in options.seeds:
        for name in options.sets:
            pile = messy_pile(options.data, name, seed)
            trials.append(trial(pile, options.work / f"{name}-{seed}", seed))
            print(name, seed, *(f"{x:.3f}" for x in trials[-1].values()), file=sys.stderr)
    means = [[key, f"{100 * np.nanmean([each[key] for each in trials]):.1f}"] for key in trials[0]]
    print_table([f"Of {len(trials)} piles", "Mean, %"], means)


if __name__ == "__main__":
    main()
